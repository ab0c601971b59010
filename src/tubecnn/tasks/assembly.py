"""Putting a network and its data together before training."""

import logging
from collections.abc import Sequence

import torch

from tubecnn.data.video import aspect_and_rate
from tubecnn.errors import UserError
from tubecnn.models.encoder import Encoder
from tubecnn.models.tcnn import TCNN
from tubecnn.ops.anchors import fit_anchors
from tubecnn.settings import DetectorSettings, Habitat, StageName
from tubecnn.structures import Annotations

log = logging.getLogger(__name__)


def new_network(
    start: Encoder | TCNN, settings: DetectorSettings, annotations: Annotations, stages: Sequence[StageName]
) -> TCNN:
    """A network with the heads that ``stages`` train, on a fresh encoder or from a trained network.

    A trained TPN is kept even if no stage trains it: recognition then learns from its proposals.
    """
    heads = [name.partition("_")[0] for name in stages]
    inherits_tpn = isinstance(start, TCNN) and "tpn" in start.heads
    encoder = start.encoder if isinstance(start, TCNN) else start
    network = TCNN(encoder, settings, annotations.classes, heads + ["tpn"] * inherits_tpn)
    videos = annotations.split("train")
    seen = [aspect_and_rate(video.footage, video.size, video.fps) for video in videos]
    aspects, rates = [aspect for aspect, _ in seen], [rate for _, rate in seen if rate]
    network.habitat = Habitat(aspect=(min(aspects), max(aspects)), fps=(min(rates), max(rates)) if rates else None)
    if isinstance(start, TCNN):
        _inherit_heads(network, start)
    if isinstance(start, TCNN) and inherits_tpn:
        old = start.settings
        if "tpn" not in heads and (old.clip, old.tpn) != (settings.clip, settings.tpn):
            raise _misfit(start, "tpn")
        network.tpn.anchors.sizes.mul_(torch.tensor(settings.clip.size).flip(0) / torch.tensor(old.clip.size).flip(0))
    if "tpn" in heads and not inherits_tpn:
        tubes = (tube.resized(video.size, settings.clip.size) for video in videos for tube in video.tubes)
        network.tpn.anchors.sizes.copy_(fit_anchors(tubes, settings.clip.length, settings.tpn.anchors))
    return network


def _inherit_heads(network: TCNN, parent: TCNN) -> None:
    """Start from a trained network's heads, anchors included. A class keeps its weights if its name stays."""
    for name, head in parent.heads.items():
        if name not in network.heads:
            continue
        if name == "recognition" and _pooling(network) != _pooling(parent):
            log.info("init= was pooled otherwise in time, so its recognition head starts afresh.")
            continue
        state = head.state_dict()
        try:
            if name == "recognition":
                state.update(_output_rows(network, parent))
            network.heads[name].load_state_dict(state)
        except RuntimeError as error:
            raise _misfit(parent, name) from error


def _pooling(network: TCNN) -> tuple[int, int]:
    """What its features stand for; shapes alone would take two means for a mean and a slope."""
    return network.settings.recognition.bins, network.recognition.extra_bins


def _misfit(parent: TCNN, head: str) -> UserError:
    return UserError(
        f"The {head} head in init= does not fit this config. Pass the experiment= or the settings that it was "
        f"trained with.\n  clip: {parent.settings.clip}\n  {head}: {getattr(parent.settings, head)}"
    )


def _output_rows(network: TCNN, parent: TCNN) -> dict[str, object]:
    """The classifier's last layer for the new classes."""
    old, new = parent.recognition.dense, network.recognition.dense
    rows = {}
    for part, values in new[-1].state_dict().items():
        values, trained = values.clone(), old[-1].state_dict()[part]
        values[-1] = trained[-1]
        for index, name in enumerate(network.classes):
            if name in parent.classes:
                values[index] = trained[parent.classes.index(name)]
        rows[f"dense.{len(old) - 1}.{part}"] = values
    return rows
