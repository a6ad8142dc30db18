"""How well annotators agree with each other: the most that a method can be expected to reach."""

from collections import defaultdict
from dataclasses import dataclass
from itertools import permutations

from sag_core.analysis.alignment import Alignment, Pair, mean_over_pairs
from sag_core.metrics.estimate import Estimate
from sag_core.metrics.reliability import krippendorff_alpha
from sag_core.records import AnswerKey

_ONE_ANNOTATOR = "no answer has two annotators"


@dataclass(frozen=True)
class Ceiling:
    """How well annotators agree: mean Jaccard, F1 and kappa, and Krippendorff's alpha."""

    jaccard: Estimate
    f1: Estimate
    alpha: Estimate
    kappa: Estimate

    def as_json(self) -> dict[str, object]:
        return {
            "n": self.jaccard.n,
            "answers": self.alpha.n,
            **self.jaccard.as_json("jaccard"),
            **self.f1.as_json("f1"),
            **self.kappa.as_json("kappa"),
            **self.alpha.as_json("alpha"),
        }


def _votes_by_word(pairs: list[Pair]) -> list[tuple[int, int]]:
    """Return (annotators who marked it, all annotators) for each content word of one answer."""
    words = pairs[0].case.passage.content
    return [(sum(word in pair.marked for pair in pairs), len(pairs)) for word in words]


def human_ceiling(alignment: Alignment) -> Ceiling:
    """Return the agreement between the annotators of the alignment's answers.

    Each annotator is scored like a method, against each other one who marked something.
    """
    by_answer: dict[AnswerKey, list[Pair]] = defaultdict(list)
    for pair in alignment.all_pairs:
        by_answer[pair.case.answer.key].append(pair)
    couples = [
        (other.marked, pair)
        for pairs in by_answer.values()
        for other, pair in permutations(pairs, 2)
        if pair.marked
    ]
    pairs = [pair for _, pair in couples]
    overlaps = [alignment.overlap(pair.case, selected, pair.marked) for selected, pair in couples]
    units = [_votes_by_word(pairs) for pairs in by_answer.values()]
    return Ceiling(
        mean_over_pairs([overlap.jaccard for overlap in overlaps], pairs, _ONE_ANNOTATOR),
        mean_over_pairs([overlap.f1 for overlap in overlaps], pairs, _ONE_ANNOTATOR),
        krippendorff_alpha(units),
        mean_over_pairs([pair.kappa(words) for words, pair in couples], pairs, _ONE_ANNOTATOR),
    )
