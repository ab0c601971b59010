"""The steps of a T-CNN run."""

from functools import partial

from tubecnn.cli.stages import run_stages
from tubecnn.cli.trainers import Session
from tubecnn.data.cache import shared_cache
from tubecnn.data.datamodule import VideoDataModule
from tubecnn.data.tubes_json import write_tubes
from tubecnn.models.checkpoint import save_checkpoint
from tubecnn.models.jdd import JDD
from tubecnn.settings import DetectorSettings, RunSettings, TcnnTraining
from tubecnn.structures import PROPOSAL, Annotations
from tubecnn.tasks.assembly import new_network
from tubecnn.tasks.schedule import plan_stages, stage_module


def train_tcnn(
    session: Session, annotations: Annotations, run: RunSettings, detector: DetectorSettings, training: TcnnTraining
) -> dict[str, float]:
    """Train and test; write the model and its predictions, and return the test metrics."""
    folder, start, names = session.folder, session.starting_point(run), training.model.stages
    network = new_network(start.encoder if isinstance(start, JDD) else start, detector, annotations, names)
    stages = plan_stages(names, training.schedule, network, run)
    source = network.to(session.device).encoder.source(shared_cache(run.data.cache_gb), detector.clip)
    data = VideoDataModule(annotations, source, run.data)
    data.fill_cache(flip=any(stage.optimisation.flip for stage in stages))
    validate = bool(annotations.split("val"))
    run_stages(session, network, stages, partial(stage_module, network, data), folder.progress, validate)
    save_checkpoint(network, folder.model)

    module = stage_module(network, data, stages[-1])
    session.trainer().test(module, datamodule=data, verbose=False)
    classes = annotations.classes if stages[-1].head == "recognition" else (PROPOSAL,)
    write_tubes(Annotations(classes, tuple(module.predictions)), folder.predictions)
    return module.scores
