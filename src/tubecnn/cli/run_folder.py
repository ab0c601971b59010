"""The folder that a training run writes."""

import json
import shutil
import uuid
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, cast

from filelock import FileLock, Timeout
from omegaconf import OmegaConf

from tubecnn.cli.config import Config, flatten
from tubecnn.cli.provenance import provenance
from tubecnn.errors import UserError
from tubecnn.files import write_json, write_text
from tubecnn.settings import LinkingSettings

# Settings that change how a run goes, but not what it computes.
INCIDENTAL = ("output", "resume", "objective", "logger", "upload.", "callbacks.gpu", "data.workers", "data.cache_gb")
# Settings that a stored run may lack: the value that it ran with, and a setting that is always beside it.
IMPLIED = {
    "linking.link_cost": (LinkingSettings.model_fields["link_cost"].default, "linking.trim"),
    "dataset.speed": (0, "dataset.unrelated"),
}

# A model's main validation metric is the first of these that it has.
MAIN_VALIDATION = ("val/video_map_50", "val/cv_accuracy", "val/accuracy", "val/proposal_video_ap_50_95")


class RunFolder:
    """A run is finished once it has ``metrics.json``, which is written last."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.config = path / "config.yaml"
        self.record = path / "run.json"
        self.model = path / "model.ckpt"
        self.predictions = path / "predictions.json"
        self.report = path / "report.html"
        self.metrics = path / "metrics.json"
        self.progress = path / "progress"

    @contextmanager
    def locked(self, wait: bool) -> Iterator[None]:
        try:
            lock = FileLock(self.path / ".lock").acquire(timeout=-1 if wait else 0)
        except Timeout:
            raise UserError(f"Another run is writing to {self.path}. Choose another output=.") from None
        with lock:
            yield

    def start(self, config: Config, groups: Mapping[str, str], sweep: str | None) -> None:
        """Claim the folder for a new run, with the options that its ``groups`` chose."""
        if self.metrics.exists():
            raise UserError(f"{self.path} holds a finished run. Choose another output=, or delete it first.")
        if self.model.exists() or self.predictions.exists() or any(self.progress.rglob("*.ckpt")):
            raise UserError(
                f"{self.path} holds an unfinished run. Go on with resume={self.path}, or choose another output=."
            )
        record = {"id": uuid.uuid4().hex[:12], "sweep": sweep, "groups": dict(groups), **provenance(), "resumed": []}
        write_json(self.record, record)
        write_text(self.config, OmegaConf.to_yaml(config))

    def holds(self, config: Config) -> bool:
        """Whether a run with these settings has been started here. One that finished with others is an error."""
        if not self.config.is_file():
            return False
        old, new = essential(self.read_config()), essential(config)
        changed = [key for key in {**old, **new} if old.get(key) != new.get(key)]
        if changed and self.metrics.exists():
            raise UserError(
                f"{self.path} holds a finished run with {changed[0]}={old.get(changed[0])}, where this job has "
                f"{new.get(changed[0])}. Choose another output=, or delete it first."
            )
        return not changed

    def to_resume(self, overrides: Sequence[str]) -> Config:
        """The config that the run was started with."""
        if others := [item for item in overrides if not item.startswith(("resume=", "output="))]:
            raise UserError(f"resume= goes on with the settings in {self.config}. Leave out {others[0]}.")
        if not self.config.is_file():
            raise UserError(f"There is no run to resume in {self.path}: it has no {self.config.name}.")
        if self.metrics.exists():
            raise UserError(f"The run in {self.path} has finished. To train it further, pass init={self.model}.")
        return self.read_config()

    def note_resumption(self) -> None:
        record = self.read_record()
        write_json(self.record, {**record, "resumed": [*record["resumed"], provenance()]})

    def read_config(self) -> Config:
        return cast(Config, OmegaConf.to_container(OmegaConf.load(self.config)))

    def read_record(self) -> dict[str, Any]:
        return json.loads(self.record.read_bytes())

    def read_metrics(self) -> dict[str, float]:
        return json.loads(self.metrics.read_bytes())

    def finish(self, metrics: dict[str, float]) -> None:
        write_json(self.metrics, metrics)
        shutil.rmtree(self.progress, ignore_errors=True)


def essential(config: Config) -> dict[str, Any]:
    """The settings that shape a run's results, by their keys on the command line."""
    settings = {key: value for key, value in flatten(config).items() if not key.startswith(INCIDENTAL)}
    return settings | {key: settings.get(key, value) for key, (value, beside) in IMPLIED.items() if beside in settings}
