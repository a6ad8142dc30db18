"""Short hashes of what a run learns from, so that two runs can be told apart by their data."""

import hashlib
from collections.abc import Iterable

from sag_core.records import Answer
from sag_core.training.plan import Plan

TRAINING_DATA = "training data"
TRAINING_HIGHLIGHTS = "training highlights"


def data_versions(plan: Plan) -> dict[str, str]:
    """Return a hash of the train and dev answers with their scores, and one of their highlights.

    Neither depends on the order of the answers or on the folds. The second is given only where
    highlights supervise the model.
    """
    versions = {TRAINING_DATA: answers_hash(a for data in plan.per_model for a in data.answers)}
    if plan.settings.supervision == "human":
        versions[TRAINING_HIGHLIGHTS] = _hash(
            a for data in plan.per_model for a in data.annotations
        )
    return versions


def answers_hash(answers: Iterable[Answer]) -> str:
    """Return a hash of the answers' ids, texts and scores, whatever their order."""
    return _hash((a.key, a.text, a.score, sorted(a.item_scores.items())) for a in answers)


def _hash(values: Iterable[object]) -> str:
    lines = sorted({repr(value) for value in values})
    return hashlib.sha256("\n".join(lines).encode()).hexdigest()[:12]
