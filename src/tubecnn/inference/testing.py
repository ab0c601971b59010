"""Running a checkpoint over a dataset's videos."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from tqdm import tqdm

from tubecnn.data.cache import shared_cache
from tubecnn.data.joint_files import with_joints_for
from tubecnn.inference.answers import as_predictions, jdd_answer, tcnn_answer
from tubecnn.inference.descriptors import Describer
from tubecnn.models.checkpoint import load_for_inference
from tubecnn.models.tcnn import TCNN
from tubecnn.settings import Evaluating
from tubecnn.structures import Annotations, VideoRecord


def answer_for_dataset(settings: Evaluating, dataset: Annotations) -> Annotations:
    """The same answers as a training run's test pass gives."""
    network = load_for_inference(Path(str(settings.checkpoint)), settings.device)
    cache = shared_cache(settings.cache_gb)
    answer: Callable[[VideoRecord], VideoRecord]
    if isinstance(network, TCNN):
        answer = partial(tcnn_answer, network, network.encoder.source(cache, network.settings.clip))
    else:
        if "joints" not in network.heads:
            dataset = with_joints_for(network.joint_names, dataset, settings.joints)
        answer = partial(jdd_answer, Describer(network, network.source(cache)))
    return as_predictions(
        network, [answer(video) for video in tqdm(dataset.videos, "Testing", unit="video", leave=False)]
    )
