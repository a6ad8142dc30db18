"""Which answers a question trains on, tunes on and is tested on."""

from collections.abc import Sequence
from dataclasses import dataclass

from sag_core.common.sampling import stratified_order
from sag_core.records import Answer

FOLDS = 5
_DEV_SHARE = 0.1


@dataclass(frozen=True)
class Fold:
    """One question's answers, as one model gets them."""

    train: list[Answer]
    dev: list[Answer]
    test: list[Answer]


def is_cross_validated(answers: Sequence[Answer]) -> bool:
    """Return whether a question has graded answers but no test split."""
    graded = any(answer.score is not None for answer in answers)
    return graded and not any(answer.split == "test" for answer in answers)


def divide(
    answers: Sequence[Answer],
    *,
    fold: int = 0,
    folds: int = 1,
    seed: int = 0,
    train_size: int | None = None,
    only_trains: bool = False,
) -> Fold:
    """Return one question's answers, for the model numbered `fold`.

    Over all folds, each test answer turns up once. Folds do not depend on the seed, so two runs
    hold out the same answers; samples do, and a smaller one is part of a larger one.
    With `only_trains`, a question with no test split is not cross-validated, and tests nothing.
    """
    graded = [answer for answer in answers if answer.score is not None]
    if not graded:
        return Fold([], [], list(answers[fold::folds]))
    if is_cross_validated(answers) and not only_trains:
        # A slice, not every fifth: with five equally common scores, that would be one score.
        start, end = (len(graded) * edge // folds for edge in (fold, fold + 1))
        test = stratified_order(graded, "folds")[start:end]
        held_out = {answer.key for answer in test}
        rest = [answer for answer in graded if answer.key not in held_out]
    else:
        test = [answer for answer in answers if answer.split == "test"][fold::folds]
        rest = [answer for answer in graded if answer.split != "test"]
    dev = stratified_order([answer for answer in rest if answer.split == "dev"], "dev", seed)
    train = stratified_order([answer for answer in rest if answer.split != "dev"], "train", seed)
    if not dev and len(train) > 1:
        taken = max(1, round(len(train) * _DEV_SHARE))
        dev, train = train[:taken], train[taken:]
    return Fold(train[:train_size], dev, test)
