"""What `evidence` learnt from, for the answers of an alignment."""

from dataclasses import dataclass

from sag_core.analysis.alignment import Alignment
from sag_core.explain.evidence.method import LEARNT_FROM
from sag_core.wording import plural


@dataclass(frozen=True)
class EvidenceOrigin:
    """How many annotated answers there were to learn from, and how many each answer's fit used."""

    source: str
    title: str
    annotated: int
    """The answers of the data set in which this source marks a content word."""
    learnt_from: tuple[int, ...]
    """For each measured answer. It is 0 where that has the built-in weights."""
    is_sampled: bool

    def as_json(self) -> dict[str, object]:
        return {
            "source": self.source,
            "annotated": self.annotated,
            "learnt_from": max(self.learnt_from),
            "learnt_from_fewest": min(self.learnt_from),
        }

    def in_brief(self) -> str:
        """Return a phrase for the provenance of a figure."""
        if not any(self.learnt_from):
            return "built-in weights"
        return f"learnt from {self._used()} other answers with {self.title}"

    def describe(self) -> str:
        """Return sentences on what it learnt from, or on why it did not learn."""
        annotated = f"the {plural(self.annotated, 'answer')} with {self.title}"
        if not any(self.learnt_from):
            return f"Evidence found no pattern in {annotated}, and has its built-in weights."
        sample = "a sample of " if self.is_sampled else ""
        learnt = f"Evidence learnt from {sample}{self._used()} of {annotated}"
        if count := self.learnt_from.count(0):
            return (
                f"{learnt}, never from the one that it explains. It has its built-in weights for "
                f"{plural(count, 'answer')}, where the others showed no pattern."
            )
        return f"{learnt}, never from the one that it explains."

    def _used(self) -> str:
        fewest, most = min(filter(None, self.learnt_from)), max(self.learnt_from)
        return f"{most:,}" if fewest == most else f"{fewest:,} to {most:,}"


def evidence_origin(alignment: Alignment) -> EvidenceOrigin | None:
    """Return what `evidence` learnt from, or None if it has explained none of the answers."""
    found = alignment.explanations("evidence").values()
    if not (counts := tuple(int(one.detail[LEARNT_FROM]) for one in found if one)):
        return None
    learner = alignment.explainer.evidence_learner
    gold = learner.gold
    annotated = len({seen.key for seen in gold.top_k.observations if seen.marked})
    return EvidenceOrigin(gold.kind, gold.title, annotated, counts, learner.is_sampled)
