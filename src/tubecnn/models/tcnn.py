"""T-CNN: one encoder under two heads."""

from collections.abc import Sequence
from typing import Any

from torch import nn

from tubecnn.models.encoder import Encoder
from tubecnn.models.recognition import RecognitionNetwork
from tubecnn.models.tpn import TubeProposalNetwork
from tubecnn.settings import DetectorSettings, Habitat


class TCNN(nn.Module):
    """The weights and settings of a detector. A model that trains one head alone lacks the other.

    Attributes:
        habitat: What its training videos were like; other videos are brought nearer to that.
        notes: Plain data about its training, such as the pool of hard negatives.
    """

    def __init__(
        self,
        encoder: Encoder,
        settings: DetectorSettings,
        classes: Sequence[str],
        heads: Sequence[str] = ("tpn", "recognition"),
    ) -> None:
        super().__init__()
        description = encoder.description
        encoder.check_clip(settings.clip)
        self.encoder = encoder
        self.settings = settings
        self.classes = tuple(classes)
        self.habitat: Habitat | None = None
        self.notes: dict[str, Any] = {}
        self.heads = nn.ModuleDict()
        if "tpn" in heads:
            self.heads["tpn"] = TubeProposalNetwork(description, settings.clip, settings.tpn)
            self.tpn.refine.dense.start_from(encoder.dense_layers)
        if "recognition" in heads:
            self.heads["recognition"] = RecognitionNetwork(description, settings.recognition, len(classes))
            self.recognition.dense.start_from(encoder.dense_layers)

    @property
    def tpn(self) -> TubeProposalNetwork:
        head = self.heads["tpn"]
        assert isinstance(head, TubeProposalNetwork)
        return head

    @property
    def recognition(self) -> RecognitionNetwork:
        head = self.heads["recognition"]
        assert isinstance(head, RecognitionNetwork)
        return head
