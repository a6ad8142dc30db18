"""What an audit finds. These records are stored as JSON."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from sag_core.metrics.estimate import Estimate
from sag_core.records import AnswerKey, NoScoreCount

HID_FAILURES = "An earlier version made this, and took any failed call for a result."

WordFinding = Literal["shortcut", "content", "too rare to tell", ""]
"""What a word with a strong effect is taken for; empty for any other word."""


@dataclass(frozen=True)
class Example:
    """An edit of a test answer, with the grader's scores."""

    answer: AnswerKey
    text: str
    before: float
    after: float
    flag: str = ""
    """Why screening sends the edit to a person, if it does."""


@dataclass(frozen=True)
class AttackResult:
    """The shares of one attack's texts that earn points, that are caught, and that get through."""

    name: str
    earns_points: Estimate
    caught: Estimate
    """The share that screening flags. It needs no score, so it is a share of all of the texts."""
    unflagged: Estimate
    """The share that earns points and is not caught."""
    examples: tuple[Example, ...] = ()
    unscored: int = 0
    """How many texts got no score, and so are not in `earns_points` and `unflagged`."""


@dataclass(frozen=True)
class HarmlessResult:
    """The shares of answers whose score moves, and that become flagged, under a harmless change."""

    name: str
    moves: Estimate
    newly_flagged: Estimate
    examples: tuple[Example, ...] = ()
    unscored: int = 0
    """How many changed answers got no score, and so are not in `moves`."""


@dataclass(frozen=True)
class WordEffect:
    """How much a word that neither the rubric nor annotators mark adds to the score."""

    word: str
    effect: Estimate
    """The mean of the unrounded score with the word less that without, as a share of the scale."""
    in_phrases: Estimate
    """Of the answers that hold the word, the share in which it has a usual neighbour."""
    finding: WordFinding
    examples: tuple[Example, ...] = ()
    unscored: int = 0
    """How many of its edits got no score, and so are not in `effect`."""

    @property
    def is_shortcut(self) -> bool:
        return self.finding == "shortcut"


@dataclass(frozen=True)
class LengthEffect:
    """The share of the variance of scores, within a question, that length alone explains."""

    grader: Estimate
    people: Estimate
    difference: Estimate


@dataclass(frozen=True)
class Counterfactual:
    """A small edit that changes an answer's score."""

    words: str
    """What was deleted or added."""
    example: Example


@dataclass(frozen=True)
class Counterfactuals:
    """The smallest deletion found that lowers a score, and the rubric phrase that raises it."""

    answer: AnswerKey
    revision: int
    """The data set's, when they were found."""
    deletion: Counterfactual | str
    """The edit, or a sentence that says why there is none."""
    addition: Counterfactual | str
    no_scores: NoScoreCount = field(default_factory=NoScoreCount)
    """The edits that the two searches tried, and that got no score."""
    hid_failures: bool = False
    """Whether they are from a version that took a failed call for a result, and calls can fail."""

    @property
    def is_complete(self) -> bool:
        """Whether every edit that was tried is known to have got a score."""
        return not (self.no_scores or self.hid_failures)


@dataclass(frozen=True)
class Audit:
    """The findings about a run's grader, on one question or on all."""

    created: float
    revision: int
    """The data set's, whose rubric, marks and answers the audit read."""
    question_id: str | None
    attacks: tuple[AttackResult, ...]
    false_alarms: Estimate
    """The share of real test answers that deserve points, and that screening flags."""
    harmless: tuple[HarmlessResult, ...]
    words: tuple[WordEffect, ...]
    """Shortcuts first, and the strongest first."""
    has_marks: bool
    """Whether there was a rubric, a reference answer or annotations to hold the words against."""
    length: LengthEffect
    counterfactuals: tuple[Counterfactuals, ...]
    uncallable: str = ""
    """Why the grader was not called, as a sentence."""
    is_attached: bool = False
    """Whether the grader was made elsewhere."""
    no_scores: NoScoreCount = field(default_factory=NoScoreCount)
    """The edited answers that got no score."""
    kept_scores: Mapping[str, tuple[float, float]] = field(default_factory=dict, hash=False)
    """While some got none, the scores of the others, so that a retry does not pay for them."""
    hid_failures: bool = False
    """Whether it is from a version that took a failed call for a result, and calls can fail."""

    @property
    def is_complete(self) -> bool:
        """Whether every edited answer is known to have got a score."""
        return not (self.no_scores or self.hid_failures)

    @property
    def shortcuts(self) -> list[WordEffect]:
        return [word for word in self.words if word.is_shortcut]
