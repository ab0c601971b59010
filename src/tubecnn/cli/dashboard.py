"""``tubecnn dashboard``: saves the workspace to a user's Weights & Biases project."""

import logging
import os

from omegaconf import DictConfig

from tubecnn.cli.config import resolved
from tubecnn.errors import UserError
from tubecnn.reporting.dashboard import build_dashboard

log = logging.getLogger(__name__)


def job(composed: DictConfig) -> None:
    config = resolved(composed)
    os.environ.setdefault("WANDB_ERROR_REPORTING", "false")
    workspace = build_dashboard(str(config["entity"]), str(config["project"]))
    try:
        workspace.save()
    except Exception as error:  # the client has many errors for a missing login, project or network
        raise UserError(
            f"Cannot save the dashboard: {error}\nRun `wandb login`, and check entity= and project=."
        ) from error
    log.info("The dashboard is at %s", workspace.url)
