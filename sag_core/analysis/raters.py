"""The people who scored the answers: how well they agree, and how severe each one is."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Literal

import numpy as np

from sag_core.common.grouping import grouped
from sag_core.metrics.estimate import Estimate, Floats, mean_estimate
from sag_core.metrics.paired import Positions, Resampled, mean_of_defined, qwk_over_pairs
from sag_core.metrics.reliability import alpha_of_scores
from sag_core.records import Answer
from sag_core.store.datasets import Dataset, load_annotators_scores
from sag_core.wording import plural

FEW_SHARED_ANSWERS = 10
"""The QWK of two raters who share fewer answers is mostly noise."""
MOST_PAIRS = 45
NO_SECOND_RATER = "no second rater"
_FIRST, _SECOND = "score", "score2"
Source = Literal["columns", "annotators"]
# Figures ask once for each question. The cache is never stale, as a handle holds its revision.
_annotators_scores = lru_cache(maxsize=8)(load_annotators_scores)


@dataclass(frozen=True)
class Rater:
    """One rater's figures, on the answers that another rater scored too."""

    name: str
    mean_score: float
    severity: Estimate
    """By how many points the other raters' mean is above this one's score."""
    qwk: Estimate
    """The mean of the QWKs with each other rater."""

    def as_json(self) -> dict[str, object]:
        return {
            "rater": self.name,
            "n": self.severity.n,
            "mean_score": self.mean_score,
            **self.severity.as_json("severity"),
            **self.qwk.as_json("qwk"),
        }


@dataclass(frozen=True)
class Ratings:
    """Each rater's score for each of some answers. An answer has two scores or more, or none."""

    names: Sequence[str]
    scores: Floats
    """As [rater, answer], with NaN for no score."""
    source: Source = "columns"

    @classmethod
    def among(cls, names: Sequence[str], scores: Floats) -> "Ratings":
        """Return the ratings in a table of scores, without those that are an answer's only one."""
        return cls(names, np.where(np.isfinite(scores).sum(axis=0) > 1, scores, np.nan))

    @property
    def is_second_rater(self) -> bool:
        """Whether the raters are `score` and `score2`, so that the first gave the true scores."""
        return self.source == "columns" and list(self.names) == [_FIRST, _SECOND]

    @property
    def title(self) -> str:
        return f"{len(self.names)} raters" if len(self.names) > 2 else "Two raters"

    @cached_property
    def is_rated(self) -> Floats:
        """For each answer, 1 if it has raters and else 0."""
        return np.asarray(np.isfinite(self.scores).any(axis=0), dtype=float)

    @cached_property
    def _shared_answers(self) -> Floats:
        """How many answers each two raters share. Each pair stands once, above the diagonal."""
        is_known = np.isfinite(self.scores).astype(float)
        return np.asarray(np.triu(is_known @ is_known.T, 1))

    @cached_property
    def pairs(self) -> Positions:
        """The pairs of raters that a mean QWK is over, as [2, pair]. `note` says which they are."""
        shared = self._shared_answers
        fewest = max(1.0, min(FEW_SHARED_ANSWERS, self.is_rated.sum() / 2))
        first, second = np.nonzero(shared >= fewest)
        largest = np.argsort(-shared[first, second], kind="stable")[:MOST_PAIRS]
        return np.array([first[largest], second[largest]])

    @property
    def note(self) -> str:
        """Sentences on where the raters' scores are from, and on any pairs that are left out."""
        sentences = []
        if self.names and self.source == "annotators":
            sentences.append("The raters are the annotators, with the scores that they have today.")
        if 0 < (counted := self.pairs.shape[1]) < (every := int((self._shared_answers > 0).sum())):
            sentences.append(
                f"The raters' QWK is over the {counted} of {plural(every, 'pair')} that share the "
                "most answers. Alpha counts every score."
            )
        return " ".join(sentences)

    @property
    def why_undefined(self) -> str:
        """The reason to give for a QWK of these raters that is undefined."""
        if not self.is_rated.any():
            return NO_SECOND_RATER
        return "every score is the same" if self.pairs.size else "no two raters share many answers"

    def of(self, answers: Positions) -> "Ratings":
        """Return the ratings of the answers at these positions."""
        return replace(self, scores=self.scores[:, answers])

    def qwk(
        self, groups: Sequence[Positions] | None = None, among: Floats | None = None
    ) -> Resampled:
        """Return the mean QWK over pairs of raters: pooled, or as the mean over `groups`.

        `among` are a grader's scores, if only the answers that it scored are to count.
        """
        first, second = self.scores[self.pairs]
        return qwk_over_pairs(first if among is None else first + 0 * among, second, groups)

    def qwk_with(self, given: Floats, groups: Sequence[Positions] | None = None) -> Resampled:
        """Return the mean QWK of a grader's scores with each single rater's.

        `given` may have a row for each of the grader's repeats.
        """
        return qwk_over_pairs(self.scores[np.unique(self.pairs), None], given, groups)

    def error_for_a_rater(self, qwk: Resampled) -> float:
        """Return the standard error of a further rater's QWK with these raters, less their own.

        `qwk` is their own. If each of k raters' mistakes add a variance of v to it, it has 4v / k,
        and that difference has v + v / k.
        """
        draws = qwk.draws[np.isfinite(qwk.draws)]
        if not len(draws):
            return 0.0
        raters_an_answer = np.isfinite(self.scores).sum() / self.is_rated.sum()
        return float(draws.std() * np.sqrt((raters_an_answer + 1) / 4))

    def exact_agreement(self) -> Estimate:
        """Return the chance that two of an answer's raters give it the same score."""
        scores = self.scores[:, self.is_rated > 0]
        count = np.isfinite(scores).sum(axis=0)
        alike = [(scores == level).sum(axis=0) for level in np.unique(scores[np.isfinite(scores)])]
        agreeing = sum((same * (same - 1) for same in alike), np.zeros(len(count)))
        return mean_estimate(agreeing / (count * (count - 1)), if_empty=NO_SECOND_RATER)

    def alpha(self) -> Estimate:
        """Return Krippendorff's alpha, with squared differences like QWK's."""
        return alpha_of_scores(self.scores)

    def raters(self) -> list[Rater]:
        """Return each rater's figures."""
        count, total = np.isfinite(self.scores).sum(axis=0), np.nansum(self.scores, axis=0)
        raters = []
        for index, (name, scores) in enumerate(zip(self.names, self.scores, strict=True)):
            own = np.flatnonzero(np.isfinite(scores))
            others = (total[own] - scores[own]) / (count[own] - 1)
            partners = self.pairs[::-1][self.pairs == index]
            qwk = qwk_over_pairs(scores[own], self.scores[np.ix_(partners, own)])
            why = (
                "every score is the same" if partners.size else "too few answers with any one rater"
            )
            severity = mean_estimate(others - scores[own])
            raters.append(Rater(name, float(mean_of_defined(scores)), severity, qwk.estimate(why)))
        return raters

    def as_json(self) -> dict[str, object]:
        """Return the pooled figures, and each rater's."""
        qwk = self.qwk().estimate(self.why_undefined)
        return {
            "n": int(self.is_rated.sum()),
            **qwk.as_json("qwk"),
            **self.alpha().as_json("alpha"),
            **self.exact_agreement().as_json("exact"),
            "each": [rater.as_json() for rater in self.raters()],
        }


def load_ratings(dataset: Dataset, answers: Sequence[Answer]) -> Ratings:
    """Return the raters' scores for the answers, in their order.

    An answer's raters are its columns `rater:NAME`, or else `score` and `score2`. If no answer has
    two of those, they are the people who gave a score with their annotation.
    """
    ratings = _ratings([_scores_in_columns(answer) for answer in answers], "columns")
    if ratings.names or not answers:
        return ratings
    by_answer = _annotators_scores(dataset)
    return _ratings([by_answer.get(answer.key, {}) for answer in answers], "annotators")


def _scores_in_columns(answer: Answer) -> Mapping[str, float]:
    if answer.rater_scores or answer.score is None or answer.score2 is None:
        return answer.rater_scores
    return {_FIRST: answer.score, _SECOND: answer.score2}


def _ratings(by_answer: Sequence[Mapping[str, float]], source: Source) -> Ratings:
    rated = {place: scores for place, scores in enumerate(by_answer) if len(scores) > 1}
    names = sorted({name for scores in rated.values() for name in scores}, key=_in_natural_order)
    rows = {name: row for row, name in enumerate(names)}
    table = np.full((len(names), len(by_answer)), np.nan)
    for place, scores in rated.items():
        for name, score in scores.items():
            table[rows[name], place] = score
    return Ratings(names, table, source)


def _in_natural_order(name: str) -> tuple[str, int, str]:
    """Return a key that sorts “r2” before “r10”."""
    return name.rstrip("0123456789"), len(name), name


def positions_by_question(answers: Sequence[Answer]) -> dict[str, Positions]:
    """Return the positions of each question's answers, by its id."""
    groups = grouped(range(len(answers)), lambda place: answers[place].question_id)
    return {name: np.array(places, dtype=np.intp) for name, places in groups.items()}
