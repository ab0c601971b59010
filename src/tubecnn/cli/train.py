"""``tubecnn train``: checks the config and the dataset, then hands over to the model's own procedure."""

import logging
from pathlib import Path
from typing import cast

from filelock import FileLock, Timeout
from hydra.core.hydra_config import HydraConfig
from omegaconf import DictConfig, OmegaConf

from tubecnn.cli.config import Config, build, parse
from tubecnn.cli.run_folder import RunFolder
from tubecnn.data.splits import hold_out, thin
from tubecnn.errors import UserError
from tubecnn.settings import DataSettings, DetectorSettings, RunSettings, TcnnTraining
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
    log.info("\n".join(f"{name:34}{value:.3f}" for name, value in metrics.items()))
    log.info("Results are in %s", folder.path)


def train(config: Config, folder: RunFolder) -> dict[str, float]:
    run = parse(RunSettings, config)
    detector, training = parse(DetectorSettings, config), parse(TcnnTraining, config)
    annotations = read_dataset(config, run.data)

    # Imported late, so that mistakes up to here are reported without waiting for torch.
    from tubecnn.cli.tcnn import train_tcnn
    from tubecnn.cli.trainers import open_session

    with open_session(config, folder, run.seed) as session:
        return train_tcnn(session, annotations, run, detector, training)


def read_dataset(config: Config, settings: DataSettings) -> Annotations:
    annotations: Annotations = hold_out(build(config["dataset"], "dataset"), settings.validation)
    if settings.max_videos is not None:
        annotations = thin(annotations, settings.max_videos)
    train, val, test = (len(annotations.split(name)) for name in ("train", "val", "test"))
    if not train or not test:
        raise UserError(f"The dataset has {train} training and {test} test videos, and needs some of each.")
    log.info(
        "%d classes; %d training, %d validation and %d test videos",
        len(annotations.classes),
        train,
        val,
        test,
    )
    return annotations
