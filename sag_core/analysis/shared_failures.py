"""The answers that most graders get wrong. Their true score is often the one at fault."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import mode

import numpy as np

from sag_core.analysis.common_answers import CommonAnswers
from sag_core.analysis.raters import Ratings
from sag_core.records import Answer


@dataclass(frozen=True)
class SharedFailure:
    """An answer that more than half of the graders, and at least two, gave a wrong score."""

    answer: Answer
    wrong: int
    graders: int
    """How many graders gave it a score."""
    commonest: float
    """The commonest of the wrong scores."""
    ratings: Sequence[float]
    """What its raters gave, if it has several."""

    @property
    def raters_split(self) -> bool | None:
        """Whether its raters gave different scores; None if it has only one."""
        return len(set(self.ratings)) > 1 if self.ratings else None

    def as_json(self) -> dict[str, object]:
        return {
            "question_id": self.answer.question_id,
            "answer_id": self.answer.answer_id,
            "score": self.answer.score,
            "wrong": self.wrong,
            "graders": self.graders,
            "predicted": self.commonest,
            "ratings": list(self.ratings),
            "raters_split": self.raters_split,
        }


def shared_failures(common: CommonAnswers, ratings: Ratings) -> list[SharedFailure]:
    """Return the shared failures, those with the largest share of graders wrong first.

    A grader is wrong if more than half of its repeats are.
    """
    true = common.true_scores
    misses = [np.isfinite(grader.scores) & (grader.scores != true) for grader in common.graders]
    repeats = np.array([np.isfinite(grader.scores).sum(axis=0) for grader in common.graders])
    is_wrong = 2 * np.array([missed.sum(axis=0) for missed in misses]) > repeats
    wrong, graders = is_wrong.sum(axis=0), (repeats > 0).sum(axis=0)
    scores, is_miss = np.vstack([grader.scores for grader in common.graders]), np.vstack(misses)
    failures = [
        SharedFailure(
            common.answers[place],
            int(wrong[place]),
            int(graders[place]),
            mode(sorted(scores[is_miss[:, place], place].tolist())),
            [score for score in ratings.scores[:, place].tolist() if np.isfinite(score)],
        )
        for place in np.flatnonzero((2 * wrong > graders) & (wrong > 1)).tolist()
    ]
    return sorted(failures, key=lambda one: (-one.wrong / one.graders, -one.wrong))


def describe_splits(failures: Sequence[SharedFailure], ratings: Ratings) -> str:
    """Return a sentence on how often the raters split on these answers and on the rest; or ""."""
    if not (splits := [one.raters_split for one in failures if one.ratings]):
        return ""
    scores = ratings.scores[:, ratings.is_rated > 0]
    here, everywhere = splits.count(True), np.sum(np.nanmax(scores, 0) > np.nanmin(scores, 0))
    sentence = f"The raters split on {here:,} of {len(splits):,} ({here / len(splits):.0%})"
    if not (others := scores.shape[1] - len(splits)):
        return f"{sentence}."
    return f"{sentence}, against {(everywhere - here) / others:.0%} of the other answers."
