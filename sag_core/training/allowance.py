"""What a demo's visitor may train: listed encoders only, and nothing from the server's disk."""

from collections.abc import Iterable

from sag_core.config import read_config
from sag_core.errors import SagError
from sag_core.records import Question
from sag_core.settings import TrainSettings
from sag_core.store.workspace import Workspace
from sag_core.training.trainer import encoder_name, get_trainer


def completed(
    workspace: Workspace, settings: TrainSettings, questions: Iterable[Question]
) -> TrainSettings:
    """The settings with their defaults filled in, if this workspace may train with them."""
    trainer, questions = get_trainer(settings.grader), list(questions)
    if not workspace.is_visitor:
        return trainer.complete(settings, questions)
    listed = read_config().allowed_encoders
    refusal = SagError(f"This demo trains only these encoders: {', '.join(listed)}. Choose one.")
    # Before the defaults too, so that no path of the visitor's is ever looked at.
    if settings.word_vectors:
        raise SagError("A word2vec file cannot be used in this demo.")
    if settings.encoder not in (None, *listed):
        raise refusal
    settings = trainer.complete(settings, questions)
    if settings.encoder not in (None, *map(encoder_name, listed)):
        raise refusal
    return settings
