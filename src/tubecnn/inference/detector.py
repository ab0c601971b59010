"""Finding action tubes in a video of any length."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from tubecnn.data.frames import ClipBatch
from tubecnn.data.sources import ClipSource
from tubecnn.data.video import aspect_and_rate, footage_at
from tubecnn.errors import UserError
from tubecnn.inference.playback import UNCHANGED, Playback, adaptation
from tubecnn.inference.tube_features import TubeFeatures
from tubecnn.models.checkpoint import load_for_inference
from tubecnn.models.tcnn import TCNN
from tubecnn.ops.linking import Linker, Window, join_pieces
from tubecnn.ops.trellis import Proposals, top_tubes
from tubecnn.ops.tubes import boxes_at, tube_nms
from tubecnn.settings import MIN_SCORE
from tubecnn.structures import Footage, Size, Tube, VideoRecord


class Detector:
    """Encodes each clip once, proposes, links, and classifies a tube as soon as it ends.

    Tubes go in and come out in the pixels of the original video, whose ``size`` the methods take.
    """

    def __init__(self, network: TCNN) -> None:
        self.network = network
        self.settings = network.settings

    @classmethod
    def load(cls, path: str | Path, device: str | torch.device | None = None) -> "Detector":
        """Open a ``model.ckpt``, by default on the GPU if there is one."""
        network = load_for_inference(path, device)
        if not isinstance(network, TCNN):
            raise UserError(f"{path} is a JDD checkpoint, which labels whole videos. Open it with tubecnn.Classifier.")
        return cls(network)

    def __call__(self, video: str | Path, min_score: float = MIN_SCORE, fps: float | None = None) -> list[Tube]:
        """The tubes in a video file or a folder of frames, best first.

        Args:
            min_score: The default suits a person. Scoring by mAP wants every tube, and 0.
            fps: The rate of a folder of frames, without which its tubes have no ``seconds``.
        """
        return self.watch(self.playback(footage_at(Path(video).expanduser()), fps), min_score)

    def playback(self, footage: Footage, fps: float | None = None) -> Playback:
        return Playback(footage, self.settings.clip, self.network.encoder.description, self.network.habitat, fps)

    def watch(self, playback: Playback, min_score: float = 0.0, classify: bool = True) -> list[Tube]:
        """Play a video once; its tubes are in its own pixels and frames."""
        if "tpn" not in self.network.heads:
            raise UserError("This model labels whole videos and finds no tubes. Open it with tubecnn.Classifier.")
        return playback.restore(self.detect(playback.clips(), self.settings.clip.size, min_score, classify))

    def in_dataset(self, video: VideoRecord, source: ClipSource, classify: bool = True) -> list[Tube]:
        """What ``watch`` would find, from the cache unless the video has to be adapted to the model."""
        assert video.footage is not None
        if adaptation(self.network.habitat, *aspect_and_rate(video.footage, video.size, video.fps)) != UNCHANGED:
            return self.watch(self.playback(video.footage, video.fps), classify=classify)
        return self.detect(source.stream(video), video.size, classify=classify)

    @torch.no_grad()
    def detect(
        self, clips: Iterable[ClipBatch], size: Size, min_score: float = 0.0, classify: bool = True
    ) -> list[Tube]:
        """One tube for each linked proposal and plausible class; with no recognition head, the proposals."""
        if not classify or "recognition" not in self.network.heads:
            return [tube for tube in self.propose(clips, size) if (tube.score or 0) >= min_score]
        features: dict[int, TubeFeatures] = defaultdict(lambda: TubeFeatures(self.network.recognition))
        tubes = []
        for window, tops, finished in self._link(self._proposals(clips)):
            self._pool(tops, window.start, window.pieces, features)
            for key, tube in finished.items():
                tubes += self._label(tube.resized(self.settings.clip.size, size), features.pop(key), min_score)
        return tube_nms(tubes, self.settings.linking.nms_iou)

    @torch.no_grad()
    def label_whole(self, clips: Iterable[ClipBatch]) -> dict[str, float]:
        """Each class's probability, best first, with the whole video as the tube of interest."""
        features, (height, width) = TubeFeatures(self.network.recognition), self.settings.clip.size
        top = self.network.encoder.description.top
        for batch in clips:
            whole = VideoRecord("", width, height, sum(batch.lengths)).whole()
            self._pool(list(self.network.encoder.encode(batch.inputs, [top])[top]), 0, {0: whole}, {0: features})
        scores = zip(self.network.classes, features.probabilities().tolist(), strict=False)
        return dict(sorted(scores, key=lambda item: -item[1]))

    @torch.no_grad()
    def propose(self, clips: Iterable[ClipBatch], size: Size, whole_video: int = 0) -> list[Tube]:
        """Distinct linked proposals, followed by the paper's ``whole_video`` best paths by Eq. 2."""
        seen: list[Proposals] = []

        def remembered() -> Iterator[tuple[Proposals, Tensor]]:
            for proposals, top in self._proposals(clips):
                if whole_video:
                    seen.append(proposals)
                yield proposals, top

        tubes = [tube for _, _, finished in self._link(remembered()) for tube in finished.values()]
        tubes = tube_nms(tubes, self.settings.linking.nms_iou)
        if whole_video:
            tubes += top_tubes(seen, whole_video)
        return [tube.resized(self.settings.clip.size, size) for tube in tubes]

    @torch.no_grad()
    def classify(self, clips: Iterable[ClipBatch], size: Size, tubes: Sequence[Tube]) -> list[Tube]:
        """Like ``detect``, for tubes that are already known."""
        features = {key: TubeFeatures(self.network.recognition) for key in range(len(tubes))}
        resized = dict(enumerate(tube.resized(size, self.settings.clip.size) for tube in tubes))
        top, start = self.network.encoder.description.top, 0
        for batch in clips:
            self._pool(list(self.network.encoder.encode(batch.inputs, [top])[top]), start, resized, features)
            start += sum(batch.lengths)
        labelled = [new for key, tube in enumerate(tubes) for new in self._label(tube, features[key])]
        return tube_nms(labelled, self.settings.linking.nms_iou)

    def _proposals(self, clips: Iterable[ClipBatch]) -> Iterator[tuple[Proposals, Tensor]]:
        """Each clip's proposals and top cube (C, t, h, w)."""
        encoder = self.network.encoder
        for batch in clips:
            cubes = encoder.encode(batch.inputs)
            yield from zip(self.network.tpn(cubes, batch.lengths), cubes[encoder.description.top], strict=True)

    def _link(
        self, clips: Iterable[tuple[Proposals, Tensor]]
    ) -> Iterator[tuple[Window, list[Tensor], dict[int, Tube]]]:
        """Each settled window, its clips' top cubes, and the tubes that end with it."""
        linker = Linker(self.settings.linking, self.network.encoder.description.frame_step)
        tops: list[Tensor] = []
        pieces: dict[int, list[Tube]] = defaultdict(list)

        def windows() -> Iterator[Window | None]:
            for proposals, top in clips:
                tops.append(top)
                yield linker.push(proposals)
            yield linker.finish()

        for window in filter(None, windows()):
            for key, piece in window.pieces.items():
                pieces[key].append(piece)
            ended = sorted(set(pieces) - window.unfinished)
            finished = {key: join_pieces(pieces.pop(key), self.settings.linking.prior_frames) for key in ended}
            count = len(range(window.start, window.stop, self.settings.clip.length))
            yield window, tops[:count], finished
            del tops[:count]

    def _pool(self, tops: list[Tensor], start: int, tubes: dict[int, Tube], features: dict[int, TubeFeatures]) -> None:
        """Give each tube its slices from the consecutive clips that begin at frame ``start``."""
        length = self.settings.clip.length
        cubes = torch.stack(tops)
        frames = start + np.arange(len(tops) * length).reshape(-1, length)
        for key, tube in tubes.items():
            inside = slice(max(0, (tube.start - start) // length), max(0, (tube.stop - 1 - start) // length + 1))
            if len(frames[inside]):
                boxes, present = (x.to(cubes.device) for x in boxes_at([tube], frames[inside]))
                slices, present = self.network.recognition.pool(cubes[inside], boxes, present)
                features[key].add(slices[present])

    def _label(self, tube: Tube, features: TubeFeatures, min_score: float = 0.0) -> list[Tube]:
        """The tube once for each class, scored by class probability times its own score."""
        scores = features.probabilities()[:-1] * (1.0 if tube.score is None else tube.score)
        return [
            replace(tube, label=label, score=score)
            for label, score in zip(self.network.classes, scores.tolist(), strict=True)
            if score >= max(min_score, self.settings.linking.min_score)
        ]
