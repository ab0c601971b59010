"""JDD: an encoder, the features that are pooled from it, and one classifier for each."""

import logging
from collections.abc import Sequence
from typing import Any, NamedTuple

from torch import Tensor, nn

from tubecnn.data.cache import ArrayCache
from tubecnn.data.frames import FRAMES, Inputs
from tubecnn.data.sources import ClipSource
from tubecnn.errors import UserError
from tubecnn.models.clip_head import DENSE_LAYERS, ClipHead
from tubecnn.models.encoder import Encoder
from tubecnn.models.joint_head import JointHead
from tubecnn.ops.joints import crop_corner
from tubecnn.settings import DescriptorSettings
from tubecnn.structures import EncoderDescription, Size

log = logging.getLogger(__name__)


class Feature(NamedTuple):
    """One entry of ``model.features``: how to pool, and from which cube, if any."""

    kind: str
    layer: str | None


class JDD(nn.Module):
    """``heads`` may hold "joints" and "clip"; ``classifiers`` is empty until it is fitted."""

    def __init__(
        self, encoder: Encoder, settings: DescriptorSettings, classes: Sequence[str], joint_names: Sequence[str]
    ) -> None:
        super().__init__()
        encoder.check_clip(settings.clip)
        self.encoder = encoder
        self.settings = settings
        self.classes = tuple(classes)
        self.joint_names = tuple(joint_names)
        self.features = [_feature(name, encoder.description) for name in settings.features]
        self.notes: dict[str, Any] = {}
        self.heads = nn.ModuleDict()
        self.classifiers = nn.ModuleList()

    @property
    def size(self) -> Size:
        """Of the clips that the encoder sees."""
        return self.settings.crop or self.settings.clip.size

    @property
    def layers(self) -> list[str]:
        """The cubes that the features read."""
        return sorted({feature.layer for feature in self.features if feature.layer})

    @property
    def joint_head(self) -> JointHead:
        head = self.heads["joints"]
        assert isinstance(head, JointHead)
        return head

    @property
    def clip_head(self) -> ClipHead:
        head = self.heads["clip"]
        assert isinstance(head, ClipHead)
        return head

    def add_joint_head(self, parent: "JDD | None" = None) -> None:
        """Starting from ``parent``'s, if that has one for the same joints."""
        self.heads["joints"] = JointHead(self.encoder.description, self.settings.joint_head, len(self.joint_names))
        if parent is None or "joints" not in parent.heads:
            return
        if (parent.joint_names, parent.settings.joint_head) == (self.joint_names, self.settings.joint_head):
            self.joint_head.load_state_dict(parent.joint_head.state_dict())
        else:
            log.warning("The joint head starts afresh: that of init= has other joints or another model.joint_head.")

    def add_clip_head(self, classes: int) -> None:
        """With the encoder's pretrained dense layers, if it came with any."""
        description, pretrained = self.encoder.description, self.encoder.dense_layers
        if not pretrained and any(feature.kind in DENSE_LAYERS for feature in self.features):
            raise UserError("The features fc6 and fc7 need encoder=c3d with Sports-1M weights.")
        head = ClipHead(description.cubes[description.top].channels, [len(bias) for _, bias in pretrained], classes)
        head.dense.start_from(pretrained)
        self.heads["clip"] = head

    def source(self, cache: ArrayCache) -> ClipSource:
        """Cached features serve only uncropped clips and the cubes that have a role."""
        usable = self.settings.crop is None and set(self.layers) <= set(self.encoder.description.layers)
        return self.encoder.source(cache, self.settings.clip, features=usable)

    def encode(self, inputs: Inputs, layers: Sequence[str]) -> dict[str, Tensor]:
        """The cubes (N, C, t, h, w) of the clips' centre crops."""
        if FRAMES in inputs:
            (top, left), (height, width) = crop_corner(self.settings.clip.size, self.size), self.size
            inputs = {FRAMES: inputs[FRAMES][:, :, top : top + height, left : left + width]}
        return self.encoder.encode(inputs, layers)


def _feature(name: str, encoder: EncoderDescription) -> Feature:
    kind, _, layer = name.partition(":")
    if not layer:
        return Feature(kind, encoder.top if kind in DENSE_LAYERS else None)
    layer = {"top": encoder.top, "skip": encoder.skip}.get(layer) or layer
    if layer not in encoder.cubes:
        raise UserError(f"model.features has {name}, but the encoder's layers are {', '.join(encoder.cubes)}.")
    return Feature(kind, layer)
