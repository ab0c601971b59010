"""Checked, plain-data settings. Their values and meanings are in ``conf/``."""

import re
from pathlib import Path
from typing import Annotated, Literal, get_args

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    FilePath,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    field_validator,
    model_validator,
)

MIN_SCORE = 0.3  # of the tubes that are shown to a person

Fraction = Annotated[float, Field(ge=0, le=1)]
Amount = Annotated[float, Field(ge=0, allow_inf_nan=False)]
Side = Annotated[int, Field(ge=32, le=4096)]
Sampling = Literal["max", "align"]
Reduction = Literal["max", "mean"]
JointMapping = Literal["coordinate", "ratio"]
Aggregation = Literal["mean", "max_min", "moments"]
ClipLayout = Literal["overlapping", "three", "adjacent"]
ScoringProtocol = Literal["voc", "act"]
StageName = Literal["tpn_init", "recognition_init", "tpn_update", "recognition_final"]


def is_address(weights: str) -> bool:
    """Whether ``encoder.weights`` is to be downloaded."""
    return weights.lower().startswith(("http://", "https://"))


class Settings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class ClipSettings(Settings):
    length: Annotated[int, Field(ge=1, le=256)]
    size: tuple[Side, Side]


class TpnSettings(Settings):
    anchors: PositiveInt
    channels: PositiveInt
    dilations: Annotated[tuple[PositiveInt, ...], Field(min_length=1)]
    proposals: PositiveInt
    nms_iou: Fraction
    sampling: Sampling
    margin: Amount
    top_size: PositiveInt
    skip_zoom: PositiveInt
    fused_channels: PositiveInt
    hidden: tuple[PositiveInt, ...]


class RecognitionSettings(Settings):
    sampling: Sampling
    reduction: Reduction | Literal["moments", "trend"]
    bins: PositiveInt
    size: PositiveInt
    margin: Amount
    normalize: Literal["none", "l2", "standard"]
    hidden: tuple[PositiveInt, ...]
    dropout: Annotated[float, Field(ge=0, lt=1)]


class LinkingSettings(Settings):
    trim: bool
    min_actionness: Fraction
    min_overlap: Fraction
    link_cost: Amount = 1.0  # a checkpoint may lack it
    distinct_iou: Fraction
    max_paths: PositiveInt
    active_ratio: Fraction
    max_gap: NonNegativeInt
    min_frames: PositiveInt
    prior_frames: NonNegativeInt
    window: PositiveInt
    lookahead: PositiveInt
    nms_iou: Fraction
    min_score: Fraction


class Habitat(Settings):
    """The least and greatest aspect (width over height) and frame rate among a model's training videos."""

    aspect: tuple[PositiveFloat, PositiveFloat]
    fps: tuple[PositiveFloat, PositiveFloat] | None


class DetectorSettings(Settings):
    """What a checkpoint needs, beside the encoder, to rebuild a T-CNN."""

    clip: ClipSettings
    tpn: TpnSettings
    recognition: RecognitionSettings
    linking: LinkingSettings


class Optimisation(Settings):
    steps: PositiveInt
    batch: PositiveInt
    optimizer: Literal["sgd", "adamw"]
    lr: Amount
    weight_decay: Amount
    warmup: Fraction
    decay: Literal["step", "cosine", "constant"]
    validations: PositiveInt
    flip: bool


class TpnTraining(Optimisation):
    positive_iou: Fraction
    negative_iou: Fraction
    negatives: PositiveInt
    refined: PositiveInt
    jitter: Amount


class RecognitionTraining(Optimisation):
    proposals: NonNegativeInt
    foreground_iou: Fraction
    max_clips: PositiveInt
    loss: Literal["cross_entropy", "squared"]
    jitter: Amount


class ScheduleSettings(Settings):
    tpn: TpnTraining
    recognition: RecognitionTraining
    update_steps: Annotated[float, Field(gt=0, allow_inf_nan=False)]
    tpn_update_lr: Amount


class DataSettings(Settings):
    validation: Annotated[float, Field(ge=0, lt=1)]
    max_videos: PositiveInt | None
    workers: NonNegativeInt | Literal["auto"]
    cache_gb: Amount


class Scoring(Settings):
    protocol: ScoringProtocol = "voc"
    thresholds: Annotated[tuple[Annotated[float, Field(gt=0, le=1)], ...], Field(max_length=100)] = ()


class Upload(Settings):
    footage: bool
    checkpoint: bool


class RunSettings(Scoring):
    seed: Annotated[int, Field(ge=0, lt=2**32)]
    init: FilePath | None
    max_steps: PositiveInt | None
    objective: str | None
    data: DataSettings
    upload: Upload

    @field_validator("objective")
    @classmethod
    def _spares_the_test_videos(cls, name: str | None) -> str | None:
        if name not in (None, "auto") and not str(name).startswith("val/"):
            raise ValueError("a search must optimise a validation metric, such as val/video_map_50")
        return name


class Inference(Settings):
    device: Annotated[str, Field(pattern=r"^(auto|cpu|cuda(:\d+)?)$")]
    joints: Path | None


class Checking(Settings):
    previews: Annotated[int, Field(ge=0, le=10_000)]
    save_videos: bool
    cache_gb: Amount


class Evaluating(Inference, Scoring):
    predictions: Path | None
    checkpoint: Path | None
    truth: Path | None
    cache_gb: Amount


class Prediction(Inference):
    checkpoint: Path
    input: Path
    render: bool
    min_score: Fraction
    fps: Annotated[float, Field(ge=0.01, le=1000)] | None


class TcnnModel(Settings):
    name: Literal["tcnn"]
    part: Literal["boxes"]
    stages: tuple[StageName, ...]

    @field_validator("stages")
    @classmethod
    def _leave_heads_that_fit_the_encoder(cls, stages: tuple[StageName, ...]) -> tuple[StageName, ...]:
        order = get_args(StageName)
        if stages not in (order, order[:2], order[:1], order[1:2]):
            raise ValueError(f"give all of {', '.join(order)}, the first two, or one of those two")
        return stages


class TcnnTraining(Settings):
    model: TcnnModel
    schedule: ScheduleSettings


class JointHeadSettings(Settings):
    channels: PositiveInt
    dilations: tuple[PositiveInt, ...]
    dropout: Annotated[float, Field(ge=0, lt=1)]


class _Pooling(Settings):
    features: Annotated[tuple[str, ...], Field(min_length=1)]
    clips: ClipLayout
    crop: tuple[Side, Side] | None
    mapping: JointMapping
    offscreen: Literal["edge", "zero"]
    invisible: Literal["keep", "zero"]
    aggregation: Aggregation
    classifier: Literal["svm", "hmm"]
    joint_head: JointHeadSettings

    @field_validator("features")
    @classmethod
    def _are_known(cls, features: tuple[str, ...]) -> tuple[str, ...]:
        for name in features:
            if not re.fullmatch(r"(point|cube|box|flat|max):\w+|fc6|fc7|coordinates|pose", name):
                raise ValueError(
                    f"{name} is none of point:LAYER (or cube, box, flat, max), fc6, fc7, coordinates, pose"
                )
        return features


class DescriptorSettings(_Pooling):
    """What a checkpoint needs, beside the encoder, to rebuild a JDD."""

    clip: ClipSettings


class SvmSettings(Settings):
    costs: Annotated[tuple[Annotated[float, Field(gt=0, allow_inf_nan=False)], ...], Field(min_length=1)]
    folds: Annotated[int, Field(ge=2)]


class HmmSettings(Settings):
    components: PositiveInt
    states: PositiveInt
    iterations: NonNegativeInt


class JddModel(_Pooling):
    name: Literal["jdd"]
    part: Literal["joints"]
    joints: str
    flip: bool
    finetune: bool
    protocol: Literal["split", "subjects"]
    svm: SvmSettings
    hmm: HmmSettings

    @property
    def reads_joints(self) -> bool:
        return self.joints == "estimated" or not all(re.match(r"flat:|max:|fc\d", name) for name in self.features)


class JddSchedule(Settings):
    finetune: Optimisation
    joints: Optimisation


class JddTraining(Settings):
    model: JddModel
    clip: ClipSettings
    schedule: JddSchedule

    @model_validator(mode="after")
    def _crop_fits(self) -> "JddTraining":
        crop, size = self.model.crop, self.clip.size
        if crop and (crop[0] > size[0] or crop[1] > size[1]):
            raise ValueError(f"model.crop={list(crop)} does not fit in clip.size={list(size)}")
        return self

    @property
    def descriptor(self) -> DescriptorSettings:
        return DescriptorSettings(clip=self.clip, **{name: getattr(self.model, name) for name in _Pooling.model_fields})
