"""The rule graders of Wang et al., section 3.4: a keyphrase that matches earns its points."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import ClassVar

from sag_core.graders.base import WHOLE_ANSWER, Ability
from sag_core.records import Answer, Prediction, Question
from sag_core.rubric import Cue, find_cues, get_matcher, item_points, score_from_points, word_signal
from sag_core.store.database.codec import read_record, write_record
from sag_core.text import passage_of
from sag_core.wording import number

_RULE_FILE = "rule.json"


@dataclass(frozen=True)
class Matching:
    """A matcher's name, and the similarity at which its matches count."""

    matcher: str
    threshold: float


@dataclass(frozen=True)
class RuleGrader:
    """A grader that adds up the points of the keyphrases that match."""

    matcher: str
    threshold: float | None
    """None is the matcher's own threshold for earning points."""
    reliability: dict[str, dict[str, float]] = field(default_factory=dict)
    """By question and predicted score, how often the rule was right on graded answers."""
    by_question: dict[str, Matching] = field(default_factory=dict)
    """For the questions in it, this takes the place of `matcher` and `threshold`."""

    abilities: ClassVar[frozenset[Ability]] = frozenset({"justification"})

    def cues(self, question: Question, answer: Answer) -> list[Cue]:
        """Return the matches that earn points in this answer."""
        matching = self.by_question.get(question.question_id, self)
        matcher = get_matcher(matching.matcher, question.language)
        passage = passage_of(answer, question.language)
        threshold = matching.threshold or matcher.credit_threshold
        cues = find_cues(passage, question.rubric, matcher, threshold)
        return [cue for cue in cues if not cue.lacks_number]

    def predict(self, question: Question, answers: Sequence[Answer]) -> list[Prediction]:
        reliability = self.reliability.get(question.question_id, {})
        predictions = []
        for answer in answers:
            points = item_points(question.rubric, self.cues(question, answer))
            score = score_from_points(question, sum(points.values()))
            predictions.append(Prediction(score, score, reliability.get(number(score)), (), points))
        return predictions

    def justify(
        self, question: Question, answers: Sequence[Answer]
    ) -> list[dict[str, tuple[float, ...]]]:
        justifications = []
        for answer in answers:
            passage, cues = passage_of(answer, question.language), self.cues(question, answer)
            by_item = {
                item: [cue for cue in cues if cue.item == item] for item in question.rubric.items
            }
            justifications.append(
                {
                    item: tuple(float(signal > 0) for signal in word_signal(passage, found))
                    for item, found in {**by_item, WHOLE_ANSWER: cues}.items()
                }
            )
        return justifications

    def save(self, folder: Path) -> None:
        write_record(folder / _RULE_FILE, self)

    @classmethod
    def load(cls, folder: Path) -> "RuleGrader":
        return read_record(folder / _RULE_FILE, cls)
