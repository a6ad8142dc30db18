"""Which words people marked as the justification of an item."""

from collections.abc import Sequence

from sag_core.common.grouping import grouped
from sag_core.graders.base import WHOLE_ANSWER
from sag_core.records import Annotation, AnswerKey, Source
from sag_core.text import Passage


def preferred_source(annotations: Sequence[Annotation]) -> Source:
    """Return `human` unless all annotations are model-labelled. The two are never pooled."""
    return "model" if annotations and all(a.source == "model" for a in annotations) else "human"


def of_one_source(annotations: Sequence[Annotation]) -> list[Annotation]:
    """Return the annotations of the `preferred_source`."""
    source = preferred_source(annotations)
    return [annotation for annotation in annotations if annotation.source == source]


def by_answer(
    annotations: Sequence[Annotation], source: Source | None = None
) -> dict[AnswerKey, list[Annotation]]:
    """Return the annotations of one source, by default the preferred one, grouped by answer."""
    source = source or preferred_source(annotations)
    return dict(grouped((a for a in annotations if a.source == source), lambda a: a.answer_key))


def justifying_words(
    passage: Passage, annotations: Sequence[Annotation], item: str
) -> frozenset[int]:
    """Return the words that at least half of the annotators marked for the item.

    For the whole answer, that is every mark that is not negative.
    """
    votes = [
        passage.marked(
            span
            for span in annotation.spans
            if (span.polarity != "negative" if item == WHOLE_ANSWER else span.item == item)
        )
        for annotation in annotations
    ]
    candidates = frozenset[int]().union(*votes)
    return frozenset(i for i in candidates if 2 * sum(i in vote for vote in votes) >= len(votes))
