"""What a person says of one answer: its total, its points for each item, and the words for them."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from sag_core.records import Annotation, Answer, Span


@dataclass(frozen=True)
class Mark:
    """One answer's total, its items' points, or both."""

    score: float | None = None
    items: Mapping[str, float] = field(default_factory=dict, hash=False)
    """The points by `Idea.item`. Nothing is known of an item that is left out."""
    spans: tuple[Span, ...] = ()
    """The words that state an item, each with that `Span.item`."""

    @classmethod
    def of(cls, answer: Answer, annotations: Iterable[Annotation] = ()) -> "Mark":
        """Return the answer's scores, with the words that its annotations give to an item."""
        spans = (span for annotation in annotations for span in annotation.spans if span.item)
        return cls(answer.score, answer.item_scores, tuple(spans))

    def __bool__(self) -> bool:
        return self.score is not None or bool(self.items or self.spans)
