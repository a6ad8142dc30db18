"""The plain values that the whole library passes around.

Every offset is a half-open range of code points in an answer's text, exactly as it was given.
"""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

from sag_core.wording import number, plural

Language = str
"""An ISO 639-1 code, such as "de"."""
Split = Literal["train", "dev", "test"]
Polarity = Literal["positive", "negative"]
Source = Literal["human", "model"]
AnswerKey = tuple[str, str]
"""(question_id, answer_id)"""

DEFAULT_QUESTION_ID = "q1"
RATER_PREFIX = "rater:"
"""What starts the name of a column of one rater's scores."""

_FURTHER_REFERENCE = re.compile(r"reference(\d{1,6})")
CRITERIA_COLUMN = re.compile(r"criteria(?:\s*[:：]\s*(?P<level>.+))?", re.IGNORECASE)
"""Matches `criteria`, and `criteria:LEVEL` for the description of one score."""
_LISTED_REFERENCES = "other references"
"""The column in which release 0.1 stored Beetle's further references, one a line."""


@dataclass(frozen=True)
class Scale:
    """The scores that an answer can get, in rising order."""

    levels: tuple[float, ...]

    @property
    def lowest(self) -> float:
        return self.levels[0]

    @property
    def highest(self) -> float:
        return self.levels[-1]

    @property
    def width(self) -> float:
        """The highest score less the lowest, or 1 for a scale of one score. Scores divide by it."""
        return self.highest - self.lowest or 1.0

    def nearest(self, value: float) -> float:
        return min(self.levels, key=lambda level: abs(level - value))

    @property
    def is_range(self) -> bool:
        """Whether it has several scores, which are all the whole numbers between its ends."""
        whole = all(float(level).is_integer() for level in self.levels)
        return whole and len(self.levels) == self.highest - self.lowest + 1 > 1

    def __str__(self) -> str:
        if self.is_range:
            return f"{number(self.lowest)} to {number(self.highest)}"
        return ", ".join(map(number, self.levels))


@dataclass(frozen=True)
class RubricRow:
    """One keyphrase, in the syntax of docs/reference/rubrics.md, and what it earns."""

    keyphrase: str
    item: str = ""
    step: str = ""
    points: float = 1.0
    exclude: str = ""
    extra: Mapping[str, str] = field(default_factory=dict, hash=False)

    @property
    def item_name(self) -> str:
        """The item's name. A row with no item is an item of its own, named by its keyphrase."""
        return self.item or self.keyphrase


@dataclass(frozen=True)
class Rubric:
    """A question's keyphrases, grouped into items. It is false when it has no rows."""

    rows: tuple[RubricRow, ...] = ()

    @property
    def items(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(row.item_name for row in self.rows))

    def __bool__(self) -> bool:
        return bool(self.rows)


@dataclass(frozen=True)
class Question:
    """A question, with its reference answer, its scale and its rubric."""

    question_id: str
    prompt: str = ""
    reference: str = ""
    material: str = ""
    min_score: float | None = None
    max_score: float | None = None
    levels: tuple[float, ...] = ()
    stated_language: Language | None = None
    points_to_score: tuple[tuple[float, float], ...] = ()
    """(at least this many points, score), by rising points."""
    rubric: Rubric = Rubric()
    extra: Mapping[str, str] = field(default_factory=dict, hash=False)
    labels: tuple[str, ...] = ()
    """The names of the scores 0, 1, 2 and so on, where scores came as words."""
    matcher: str | None = None
    """The matcher that was saved with the rubric."""
    threshold: float | None = None
    """The saved similarity at which a keyphrase earns its points. None is the matcher's own."""
    # The next three are worked out on import, from the fields above and the answers.
    scale: Scale | None = None
    language: Language = "en"
    split_is_drawn: bool = False
    earlier: tuple[tuple[str, str], ...] = field(default=(), repr=False)
    """The classes that answered it before, the newest first: `Dataset.uid`, and its id there."""

    @property
    def scale_is_inferred(self) -> bool:
        return not self.levels and self.max_score is None

    @property
    def references(self) -> tuple[str, ...]:
        """The model answers: `reference`, then the columns `reference2`, `reference3` and so on."""
        numbered = sorted(
            (int(found[1]), text)
            for column, text in self.extra.items()
            if (found := _FURTHER_REFERENCE.fullmatch(column))
        )
        listed = self.extra.get(_LISTED_REFERENCES, "").splitlines()
        texts = [self.reference, *(text for _, text in numbered), *listed]
        return tuple(dict.fromkeys(text for text in texts if text.strip()))

    def with_references(self, texts: Sequence[str]) -> "Question":
        """Return the question with these model answers for its own. Blank ones are dropped."""
        first, *further = [text for text in texts if text.strip()] or [""]
        extra = {
            column: text
            for column, text in self.extra.items()
            if column != _LISTED_REFERENCES and not _FURTHER_REFERENCE.fullmatch(column)
        }
        extra |= {f"reference{place}": text for place, text in enumerate(further, 2)}
        return replace(self, reference=first, extra=extra)

    @property
    def criteria(self) -> str:
        """What earns marks, in prose. It is the column `criteria`."""
        return self.criteria_columns.get("", "")

    @property
    def level_criteria(self) -> tuple[tuple[float, str], ...]:
        """Pairs of a score and what earns it, by rising score, from `criteria:LEVEL`."""
        texts = {self.score_named(level): text for level, text in self.criteria_columns.items()}
        return tuple(sorted((score, text) for score, text in texts.items() if score is not None))

    @property
    def criteria_columns(self) -> dict[str, str]:
        """The text of each filled criteria column by its LEVEL, which is "" for `criteria`."""
        return {
            found["level"] or "": text.strip()
            for column, text in self.extra.items()
            if text.strip() and (found := CRITERIA_COLUMN.fullmatch(column))
        }

    def with_criteria(self, criteria: str, by_level: Iterable[tuple[float, str]]) -> "Question":
        """Return the question with these criteria for its own. Blank ones are dropped."""
        extra = {c: text for c, text in self.extra.items() if not CRITERIA_COLUMN.fullmatch(c)}
        texts = {"criteria": criteria, **{f"criteria:{number(s)}": text for s, text in by_level}}
        return replace(self, extra=extra | {c: t.strip() for c, t in texts.items() if t.strip()})

    @property
    def good_answer(self) -> tuple[object, ...]:
        """The model answers and the criteria, as one value that tells if any has changed."""
        return self.references, self.criteria, self.level_criteria

    @property
    def rule(self) -> tuple[Rubric, str | None, float | None]:
        """The rubric, with the matcher and threshold that apply it."""
        return self.rubric, self.matcher, self.threshold

    @property
    def stated_text(self) -> str:
        """The prompt, references, material, keyphrases and criteria, as one text."""
        texts = [self.prompt, *self.references, self.material]
        texts += [*(row.keyphrase for row in self.rubric.rows), *self.criteria_columns.values()]
        return "\n".join(filter(None, texts))

    def score_name(self, score: float) -> str:
        """Return the score's label if the scale has labels, and else its number."""
        is_named = float(score).is_integer() and 0 <= score < len(self.labels)
        return self.labels[int(score)] if is_named else number(score)

    def score_named(self, name: str) -> float | None:
        """Return the score that a label or a number names, or None if it is neither."""
        labels = [label.casefold() for label in self.labels]
        if name.casefold() in labels:
            return float(labels.index(name.casefold()))
        return float(name.replace(",", ".")) if re.fullmatch(r"-?\d+([.,]\d+)?", name) else None


@dataclass(frozen=True)
class Span:
    """A marked range of an answer's text, and what the mark means."""

    start: int
    end: int
    polarity: Polarity | None = None
    item: str | None = None


@dataclass(frozen=True)
class Tick:
    """What a teacher decided about one idea in one answer: that it is stated, or that it is not."""

    item: str
    step: str = ""
    """The idea's step, where a rubric's item has several."""
    wording: str = ""
    """The idea's wording that was ticked, which sets the points. Empty if it is not stated."""
    spans: tuple[Span, ...] = ()
    """The words that the teacher chose as stating it."""
    share: float = 1.0
    """How much of the wording's points it earns, which is less where it is stated in part."""


@dataclass(frozen=True)
class Answer:
    """One student's answer, with the scores that people gave it.

    `score` is the target of graders and figures, `score2` is a second rater's, and `extra` holds a
    file's other columns.
    """

    question_id: str
    answer_id: str
    text: str
    score: float | None = None
    score2: float | None = None
    split: Split | None = None
    item_scores: Mapping[str, float] = field(default_factory=dict, hash=False)
    word_ends: tuple[int, ...] = ()
    """Where each word ends, for a corpus that brings its own word boundaries."""
    extra: Mapping[str, str] = field(default_factory=dict, hash=False)
    is_reviewed: bool = field(default=False, repr=False)
    """Whether `score` was given on the Grade page, and so is in no imported file."""
    score_revision: int = field(default=0, repr=False, compare=False)
    """The data set's revision when the score was last changed on the Grade page."""
    ticks: tuple[Tick, ...] = field(default=(), repr=False)
    """The ideas as ticked on the Grade page. They set `item_scores` once there is a `score`."""
    rater_scores: Mapping[str, float] = field(default_factory=dict, hash=False, repr=False)
    """The score of each rater that has a column `rater:NAME`, by that name."""
    score_is_median: bool = field(default=False, repr=False)
    """Whether no file gave `score`, which therefore follows the median of `rater_scores`."""
    corrected_score: float | None = field(default=None, repr=False)
    """The imported score that a mark on the Grade page has replaced, if there was one."""
    is_marked_along: bool = field(default=False, repr=False)
    """Whether its mark was given at once with that of an answer which says the same."""

    @property
    def key(self) -> AnswerKey:
        return (self.question_id, self.answer_id)

    @property
    def given_scores(self) -> dict[str, float]:
        """Every total score that it has, by its column: `score`, `score2` and `rater:NAME`."""
        scores = {"score": self.score, "score2": self.score2}
        scores |= {RATER_PREFIX + name: score for name, score in self.rater_scores.items()}
        return {column: score for column, score in scores.items() if score is not None}

    @property
    def true_scores(self) -> tuple[object, ...]:
        """All that people gave it, in total and by item, for telling whether any has changed."""
        return self.score, self.score2, self.rater_scores, self.item_scores


@dataclass(frozen=True)
class Annotation:
    """One annotator's marks on one answer. No spans means "read it and marked nothing"."""

    question_id: str
    answer_id: str
    annotator: str
    spans: tuple[Span, ...] = ()
    score: float | None = None
    source: Source = "human"

    @property
    def answer_key(self) -> AnswerKey:
        return (self.question_id, self.answer_id)


@dataclass(frozen=True)
class Finding:
    """Whether an answer holds one idea of the model answer, and in which words."""

    item: str
    """The rubric item that the idea belongs to; with no rubric, the idea itself."""
    idea: str
    """The idea in the teacher's words."""
    status: Literal["found", "contradicted", "missing"]
    strength: float
    """The chance that the answer states the idea."""
    points: float
    """What the idea earned if it is found, which may be part of its points, or else all of them."""
    spans: tuple[Span, ...] = ()
    """The student's words that state or contradict it."""
    confidence: float | None = None
    """The chance that `status` is right. It is 1 where the teacher ticked the idea."""
    by_words: float | None = None
    """The chance that the answer states the idea, from its words alone and before any mark."""

    @property
    def earned(self) -> float:
        """The points that the idea adds, or takes away if it is a mistake."""
        return self.points if self.status == "found" else 0.0


@dataclass(frozen=True)
class Prediction:
    """A grader's score for one answer, with whatever else the grader says about it."""

    score: float
    """A level of the question's scale."""
    value: float
    """The unrounded score, which attributions explain."""
    confidence: float | None = None
    """The grader's estimate of the chance that `score` is right."""
    probabilities: tuple[float, ...] = ()
    """One for each level, where the grader has them."""
    item_scores: Mapping[str, float] = field(default_factory=dict, hash=False)
    """The score of each analytic item, where the grader has them."""
    rationale: str = ""
    """The grader's own account of the score."""
    quotes: tuple[str, ...] = ()
    """The passages that the grader quotes, as it wrote them. They may not be in the answer."""
    findings: tuple[Finding, ...] = ()
    """What became of each idea of the model answer, for a grader with the ability `ideas`."""
    caveat: str = ""
    """A sentence on why a person should check this score, such as that words were not read."""
    unexplained: str = ""
    """A sentence for the user if the findings do not come to the score."""


@dataclass(frozen=True)
class NoScore:
    """What a grader gives in place of a `Prediction` when it fails, or leaves a text to a person.

    It is counted with `NoScoreCount` and shown. It is never compared with a score, or averaged.
    """

    reason: str
    """Why, as a sentence for the user."""
    withheld: Prediction | None = field(default=None, compare=False)
    """What a model said of a text that is left to a person. Only an audit looks at it."""


@dataclass(frozen=True)
class NoScoreCount:
    """How many of a grader's results were a `NoScore`. It is false when none was."""

    count: int = 0
    total: int = 0
    reason: str = ""
    """The commonest of their reasons."""

    @classmethod
    def among(cls, results: Iterable[object]) -> "NoScoreCount":
        """Return the count among these results, of which all but a `NoScore` are successes."""
        results = list(results)
        reasons = Counter(result.reason for result in results if isinstance(result, NoScore))
        return cls(reasons.total(), len(results), max(reasons, key=reasons.__getitem__, default=""))

    def __bool__(self) -> bool:
        return self.count > 0

    @property
    def is_all(self) -> bool:
        """Whether there were results, and none of them was a score."""
        return self.count == self.total > 0

    def describe(self, noun: str) -> str:
        """Return sentences with the count and the reason, or "". A result is for one `noun`."""
        counted = f"The grader gave no score for {self.count:,} of {plural(self.total, noun)}."
        return f"{counted} {self.reason}".strip() if self else ""


@dataclass(frozen=True)
class CallCost:
    """What it costs to have an expensive grader score one answer."""

    note: str
    """Sentences for the user, such as the price of a call and who receives the answer."""
    seconds: float = 1.0
    tokens: int = 0
    """About how many tokens a call sends and receives, if the grader is an LLM."""
