"""Tables 1 and 2 of Zeng et al."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from sag_core.analysis.alignment import Alignment, PairScore, Quality, mean_over_pairs, quality_of
from sag_core.metrics.estimate import Estimate
from sag_core.metrics.significance import paired_t_test, unpaired_t_test
from sag_core.records import Polarity

QUALITIES: tuple[Quality | None, ...] = ("low", "high", None)
POLARITIES: tuple[Polarity | None, ...] = ("positive", "negative", None)
GROUPS = ("RANDOM", "ALL", "G1", "G2")
_NO_POLARITY = "the annotations have no polarity"


@dataclass(frozen=True)
class Cell:
    """One cell of Table 2."""

    jaccard: Estimate
    p: float | None = None
    """Against RANDOM: paired for ALL, unpaired for G1 and G2."""


def _has_polarity(alignment: Alignment) -> bool:
    return any(span.polarity for pair in alignment.all_pairs for span in pair.annotation.spans)


def annotation_shares(
    alignment: Alignment,
) -> dict[tuple[Polarity | None, Quality | None], Estimate]:
    """Return Table 1: the share of pairs with a positive, a negative or any span, by quality."""
    everything = alignment.narrowed(replace(alignment.options, polarity=None, quality=None))
    shares = {}
    for polarity in POLARITIES:
        for quality in QUALITIES:
            pairs = [p for p in everything.all_pairs if quality in (None, quality_of(p.case))]
            has_span = [
                any(polarity in (None, s.polarity) for s in p.annotation.spans) for p in pairs
            ]
            share = mean_over_pairs(list(map(float, has_span)), pairs, "no such answers")
            is_known = polarity is None or _has_polarity(everything)
            shares[polarity, quality] = share if is_known else Estimate.undefined(_NO_POLARITY)
    return shares


def group_of(score: PairScore) -> str | None:
    """Return G1 if grader and annotator are both right or both wrong; None with no score."""
    case, given = score.pair.case, score.pair.annotation.score
    if given is None or case.answer.score is None or not case.graded:
        return None
    annotator_is_right = given in (case.answer.score, case.answer.score2)
    grader_is_right = case.graded.prediction.score == case.answer.score
    return "G1" if annotator_is_right == grader_is_right else "G2"


def alignment_by_group(
    alignment: Alignment, method: str
) -> dict[tuple[Quality | None, Polarity | None, str], Cell]:
    """Return Table 2: Jaccard by quality and polarity, for RANDOM, ALL, G1 and G2."""
    everything = Alignment(
        alignment.explainer, replace(alignment.options, polarity=None, quality=None)
    )
    for name in (method, "random"):
        everything.explanations(name)  # read once, for every cell
    cells: dict[tuple[Quality | None, Polarity | None, str], Cell] = {}
    for quality in QUALITIES:
        for polarity in POLARITIES:
            if polarity and not _has_polarity(everything):
                row = [Cell(Estimate.undefined(_NO_POLARITY))] * len(GROUPS)
            else:
                options = replace(alignment.options, polarity=polarity, quality=quality)
                row = _row(everything.narrowed(options), method)
            for group, cell in zip(GROUPS, row, strict=True):
                cells[quality, polarity, group] = cell
    return cells


def _row(alignment: Alignment, method: str) -> list[Cell]:
    def jaccards(scores: Sequence[PairScore]) -> list[float]:
        return [score.jaccard for score in scores]

    method_scores = alignment.scores(method)
    explained = {score.pair.annotation for score in method_scores}
    random = [score for score in alignment.scores("random") if score.pair.annotation in explained]
    row = [
        Cell(alignment.mean(random, method=method)),
        Cell(
            alignment.mean(method_scores, method=method),
            paired_t_test(jaccards(method_scores), jaccards(random)),
        ),
    ]
    for group in GROUPS[2:]:
        if members := [score for score in method_scores if group_of(score) == group]:
            p = unpaired_t_test(jaccards(members), jaccards(random))
            row.append(Cell(alignment.mean(members), p))
        else:
            has_groups = any(map(group_of, method_scores))
            why = "no such pairs" if has_groups else "it needs annotators' and a grader's scores"
            row.append(Cell(Estimate.undefined(why)))
    return row
