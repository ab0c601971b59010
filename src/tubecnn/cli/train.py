"""``tubecnn train``: checks the config and the dataset, then hands over to the model's own procedure."""

import logging
from functools import partial
from pathlib import Path
from typing import cast

from filelock import FileLock, Timeout
from hydra.core.hydra_config import HydraConfig
from omegaconf import DictConfig, OmegaConf

from tubecnn.cli.config import Config, build, parse
from tubecnn.cli.run_folder import RunFolder
from tubecnn.data.selection import for_jdd, for_tcnn
from tubecnn.errors import UserError
from tubecnn.settings import DetectorSettings, JddTraining, RunSettings, TcnnTraining
from tubecnn.structures import Annotations

log = logging.getLogger(__name__)


def job(composed: DictConfig) -> None:
    hydra = HydraConfig.get()
    folder = RunFolder(Path(hydra.runtime.output_dir))
    try:
        lock = FileLock(folder.path / ".lock").acquire(timeout=0)
    except Timeout:
        raise UserError(f"Another run is writing to {folder.path}. Choose another output=.") from None
    with lock:
        if composed.resume is None:
            config = cast(Config, OmegaConf.to_container(composed, resolve=True, throw_on_missing=True))
            config["output"] = str(folder.path)
            folder.start(config)
        elif Path(str(composed.resume)).resolve() != folder.path.resolve():
            raise UserError("A resumed run stays in its own folder. Leave out output= and --multirun.")
        else:
            config = folder.resume(hydra.overrides.task)
        metrics = train(config, folder)
        folder.finish(metrics)
    log.info("\n".join(f"{name:40} {value:.3f}" for name, value in metrics.items()))
    log.info("Results are in %s", folder.path)


def train(config: Config, folder: RunFolder) -> dict[str, float]:
    run = parse(RunSettings, config)
    # The imports come late, so that mistakes up to there are reported without waiting for torch.
    if config["model"]["name"] == "jdd":
        jdd = parse(JddTraining, config)
        annotations = for_jdd(read_dataset(config), jdd.model, run.data)
        from tubecnn.cli.jdd import train_jdd

        procedure = partial(train_jdd, settings=jdd)
    else:
        detector, training = parse(DetectorSettings, config), parse(TcnnTraining, config)
        annotations = for_tcnn(read_dataset(config), run.data)
        from tubecnn.cli.tcnn import train_tcnn

        procedure = partial(train_tcnn, detector=detector, training=training)
    from tubecnn.cli.trainers import open_session

    with open_session(config, folder, run.seed) as session:
        return procedure(session, annotations, run)


def read_dataset(config: Config) -> Annotations:
    return build(config["dataset"], "dataset")
