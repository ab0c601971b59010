"""Starting a process for each of a job's devices.

Lightning's own ``ddp`` would run the whole command line again in every rank, and under a sweep each rank would
then choose its own settings. Here the ranks are given the first one's finished config.
"""

import logging
import os
import sys
import tempfile
from collections.abc import Callable
from datetime import timedelta
from pathlib import Path

import torch
from torch import distributed, multiprocessing

from tubecnn.cli.config import Config
from tubecnn.cli.devices import take_devices
from tubecnn.cli.nodes import node_rank
from tubecnn.cli.run_folder import essential
from tubecnn.errors import UserError
from tubecnn.ranks import from_first

PATIENCE = timedelta(hours=12)  # ranks wait while the first one downloads weights or fits an SVM


def run_on_devices(config: Config, work: Callable[[Config], None]) -> None:
    """Call ``work`` in each rank, with a config whose ``trainer`` names the devices."""
    if multiprocessing.get_start_method(allow_none=True) == "loky":  # joblib's, which cannot start loaders or ranks
        multiprocessing.set_start_method(None, force=True)
    with take_devices(config) as chosen:
        trainer = {**config["trainer"], **chosen}
        config, devices = {**config, "trainer": trainer}, trainer["devices"]
        count = len(devices) if isinstance(devices, list) else devices
        if count * trainer["num_nodes"] == 1:
            work(config)
            return
        with tempfile.TemporaryDirectory() as scratch:
            try:
                multiprocessing.spawn(_rank, (count, torch.get_num_threads(), config, work, Path(scratch)), count)  # type: ignore[attr-defined]
            except multiprocessing.ProcessExitedException as error:  # type: ignore[attr-defined]
                raise _first_error(Path(scratch)) or UserError(f"A rank has stopped: {error}.") from None
            except multiprocessing.ProcessRaisedException as error:  # type: ignore[attr-defined]
                raise _first_error(Path(scratch)) or error from None


def _rank(local: int, count: int, threads: int, config: Config, work: Callable[[Config], None], scratch: Path) -> None:
    trainer, node = config["trainer"], node_rank(config)
    rank, nodes = node * count + local, trainer["num_nodes"]
    os.environ.update(LOCAL_RANK=str(local), RANK=str(rank), NODE_RANK=str(node))
    torch.set_num_threads(max(1, threads // count))
    if rank == 0:
        file = logging.FileHandler(Path(config["output"]) / "train.log", encoding="utf-8")
        logging.basicConfig(format="%(message)s", handlers=[logging.StreamHandler(sys.stdout), file])
        logging.getLogger("tubecnn").setLevel(logging.INFO)
    else:
        sys.stderr = Path(os.devnull).open("w")  # noqa: SIM115  (progress bars; errors reach the parent)
    on_gpu = trainer["accelerator"] == "cuda"
    if on_gpu:
        torch.cuda.set_device(trainer["devices"][local])
    meeting = "env://" if nodes > 1 else (scratch / "store").as_uri()
    distributed.init_process_group("cpu:gloo,cuda:nccl" if on_gpu else "gloo", meeting, PATIENCE, count * nodes, rank)
    try:
        _require_same(config, count)
        work(config)
        from_first(lambda: None)  # no rank leaves while the first is still writing
    except (UserError, OSError) as error:
        (scratch / f"{rank}.error").write_text(str(error), "utf-8")
        raise
    distributed.destroy_process_group()


def _require_same(config: Config, count: int) -> None:
    own = {**essential(config), "output": config["output"], "trainer.devices": count}
    first = from_first(lambda: own)
    if changed := [key for key in {**first, **own} if own.get(key) != first.get(key)]:
        raise UserError(
            f"This node has {changed[0]}={own.get(changed[0])}, and the first {first.get(changed[0])}. Run the same "
            "command on every node, with an output= that they all share."
        )


def _first_error(scratch: Path) -> UserError | None:
    """The other ranks then fail too, with a lost connection."""
    return next((UserError(path.read_text("utf-8")) for path in sorted(scratch.glob("*.error"))), None)
