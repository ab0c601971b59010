"""What Weights & Biases gets beside the metrics."""

import io

from PIL import Image
from pytorch_lightning.loggers import WandbLogger

from tubecnn.cli.session import Session
from tubecnn.metrics.evaluation import Evaluation
from tubecnn.reporting.classes import class_columns
from tubecnn.reporting.figures import png
from tubecnn.reporting.plots import result_figures
from tubecnn.settings import Upload


def upload_results(session: Session, evaluation: Evaluation, upload: Upload) -> None:
    """The per-class table, the curves and the confusion matrix; footage and weights only if ``upload`` says so."""
    for logger in session.loggers:
        if not isinstance(logger, WandbLogger):
            continue
        import wandb

        figures = result_figures(evaluation.board)
        media: dict[str, object] = {
            f"test/{k}": wandb.Image(Image.open(io.BytesIO(png(v)))) for k, v in figures.items()
        }
        if columns := class_columns(evaluation.scores):
            rows = [[name, *(column.get(name) for column in columns.values())] for name in evaluation.board.classes]
            media["test/classes"] = wandb.Table(["class", *columns], rows)
        if upload.footage:
            media["test/report"] = wandb.Html(session.folder.report.read_text("utf-8"), inject=False)
        logger.experiment.log(media)
        if upload.checkpoint:
            logger.experiment.log_model(session.folder.model, name=f"model-{logger.version}")
