"""The steps of a T-CNN run."""

from collections.abc import Sequence
from functools import partial

from tubecnn.callbacks.mining import HardNegativeMining
from tubecnn.cli.results import Outcome
from tubecnn.cli.session import Session
from tubecnn.cli.stages import run_stages
from tubecnn.data.cache import shared_cache
from tubecnn.data.datamodule import VideoDataModule
from tubecnn.inference.answers import as_predictions
from tubecnn.models.checkpoint import save_checkpoint
from tubecnn.models.jdd import JDD
from tubecnn.ranks import from_first
from tubecnn.settings import DetectorSettings, RunSettings, ScheduleSettings, StageName
from tubecnn.structures import Annotations
from tubecnn.tasks.assembly import new_network
from tubecnn.tasks.schedule import plan_stages, stage_module


def train_tcnn(
    session: Session,
    annotations: Annotations,
    run: RunSettings,
    detector: DetectorSettings,
    names: Sequence[StageName],
    schedule: ScheduleSettings,
) -> Outcome:
    """Train the stages ``names``, write the model, and answer for the test videos."""
    folder, start = session.folder, session.starting_point(run)
    network = new_network(start.encoder if isinstance(start, JDD) else start, detector, annotations, names)
    mining = any(isinstance(callback, HardNegativeMining) for callback in session.callbacks())
    stages = plan_stages(names, schedule, network, run, mining)
    source = network.to(session.device).encoder.source(shared_cache(run.data.cache_gb), detector.clip)
    data = VideoDataModule(annotations, source, run.data)
    data.fill_cache(flip=any(stage.optimisation.flip for stage in stages))
    validation = run_stages(session, network, stages, partial(stage_module, network, data), folder.progress)
    from_first(lambda: save_checkpoint(network, folder.model))
    module = stage_module(network, data, stages[-1])
    session.trainer(descends=False).test(module, datamodule=data, verbose=False)
    return Outcome(as_predictions(network, module.predictions), validation, stages)
