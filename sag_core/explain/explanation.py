"""An explanation: a weight for each word. Selection, metrics and charts all read this type."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from sag_core.records import Annotation, Answer, Polarity, Question
from sag_core.store.results.runs import Graded
from sag_core.text import Passage, passage_of, rules_of


@dataclass(frozen=True)
class Explanation:
    """A weight for each word of one answer, from a method or an annotator."""

    weights: tuple[float, ...]
    """One for each word of the answer, punctuation included."""
    signed: bool = False
    """Whether a weight above zero raises the score and one below lowers it."""
    chosen: frozenset[int] | None = None
    """The words that the method picks itself. None leaves it to the top K."""
    parts: Mapping[str, tuple[float, ...]] = field(default_factory=dict)
    """The weights again for each rubric item, or for each layer and head."""
    detail: Mapping[str, float] = field(default_factory=dict)
    """Figures of the method's own, such as the steps of Integrated Gradients."""
    warning: str = ""
    """Why these weights may not be trusted, for the user."""
    by_polarity: Mapping[Polarity, "Explanation"] = field(default_factory=dict)
    """The weights and words again for each polarity, if the method predicts them apart."""

    def for_polarity(self, polarity: Polarity | None) -> "Explanation":
        """Return the explanation to hold against marks of this polarity, or against all marks."""
        return self.by_polarity.get(polarity, self) if polarity else self


@dataclass(frozen=True)
class Case:
    """An answer to be explained, with its question and, for a test answer, its prediction."""

    question: Question
    answer: Answer
    graded: Graded | None = None
    counts_negations: bool = False
    """Whether a negation such as "not" is a content word, although it is a stop word."""

    @cached_property
    def usual_passage(self) -> Passage:
        """The answer's words as graders and matchers read them, with the usual stop words."""
        return passage_of(self.answer, self.question.language)

    @cached_property
    def passage(self) -> Passage:
        """The answer's words. Its content words are those that can be selected and are measured."""
        passage = self.usual_passage
        if not self.counts_negations:
            return passage
        words = list(passage.words)
        for position in rules_of(passage.language).negators(passage):
            words[position] = words[position]._replace(is_stop=False)
        return replace(passage, words=tuple(words))


def marked_words(
    passage: Passage, annotation: Annotation, polarity: Polarity | None = None
) -> frozenset[int]:
    """The positions of the marked words: all, or only those with the given polarity."""
    return passage.marked(s for s in annotation.spans if polarity in (None, s.polarity))


def from_annotation(passage: Passage, annotation: Annotation) -> Explanation:
    """An annotation as weights: 1 on marked words, and −1 on those marked as negative."""
    marked = marked_words(passage, annotation)
    negative = marked_words(passage, annotation, "negative")

    def flags(words: frozenset[int]) -> tuple[float, ...]:
        return tuple(float(index in words) for index in range(len(passage.words)))

    items = dict.fromkeys(span.item for span in annotation.spans if span.item)
    return Explanation(
        tuple(-1.0 if index in negative else flag for index, flag in enumerate(flags(marked))),
        signed=any(span.polarity for span in annotation.spans),
        chosen=marked,
        parts={i: flags(passage.marked(s for s in annotation.spans if s.item == i)) for i in items},
    )


def mean_weights(rows: Sequence[Sequence[float]]) -> tuple[float, ...]:
    """Each word's mean weight over the rows."""
    return tuple(sum(column) / len(rows) for column in zip(*rows, strict=True))
