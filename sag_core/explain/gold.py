"""The marks that explanations are compared with, and the K that they imply."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from sag_core.explain.cues import case_cues
from sag_core.explain.explanation import Case, marked_words
from sag_core.explain.selection import Observation, TopK
from sag_core.records import Annotation, AnswerKey, Question, Span
from sag_core.rubric import Matcher, cue_rubric

GOLD_TITLES = {
    "human": "people's highlights",
    "model": "model-labelled highlights",
    "rubric": "the rubric's cues",
}


@dataclass(frozen=True, eq=False)
class Gold:
    """The annotations of one source, people or a model, that methods are compared with."""

    kind: str
    marks: Mapping[AnswerKey, Sequence[Annotation]]
    cases: Sequence[Case]
    """Every marked answer, test answer or not."""

    @property
    def title(self) -> str:
        return GOLD_TITLES[self.kind]

    def of(self, case: Case) -> Sequence[Annotation]:
        return self.marks.get(case.answer.key, ())

    @cached_property
    def top_k(self) -> TopK:
        return TopK(
            Observation(
                case.answer.key,
                case.passage.length,
                len(marked_words(case.passage, annotation) & case.passage.content),
            )
            for case in self.cases
            for annotation in self.marks[case.answer.key]
        )


@dataclass(frozen=True, eq=False)
class CueGold(Gold):
    """The rubric's cues in an annotator's place. The annotations, if any, still set K."""

    matcher: Callable[[Question], Matcher]

    def of(self, case: Case) -> Sequence[Annotation]:
        if not cue_rubric(case.question):
            return ()
        cues = case_cues(case, self.matcher(case.question))
        spans = tuple(Span(cue.start, cue.end, item=cue.item) for cue in cues)
        return (Annotation(*case.answer.key, "rubric", spans, source="model"),)
