"""The results of Zeng et al.: alignment by polarity, by quality, and by who graded right."""

from dataclasses import replace

from sag_core.analysis.alignment import Alignment
from sag_core.analysis.zeng import (
    GROUPS,
    POLARITIES,
    QUALITIES,
    alignment_by_group,
    annotation_shares,
    group_of,
)
from sag_core.explain.methods import METHODS
from sag_core.metrics.estimate import Estimate
from sag_core.metrics.significance import unpaired_t_test
from sag_core.results.alignment.subject import AlignmentResults
from sag_core.results.result_set import Weights
from sag_core.views.alignment_provenance import with_alignment_provenance
from sag_core.views.exhibit import Exhibit
from sag_core.views.tables import Cell, ResultTable, Tested

_GROUPS_EXPLAINED = (
    "G1 has the answers that grader and annotator both scored right or both scored wrong, and G2 "
    "has the rest."
)


def _in_every_group(alignment: Alignment) -> Alignment:
    """Return it without the filters on polarity and quality, as the paper's tables show each."""
    if not (alignment.options.polarity or alignment.options.quality):
        return alignment
    return Alignment(alignment.explainer, replace(alignment.options, polarity=None, quality=None))


def _weights_in_every_group(results: AlignmentResults, method: str) -> Weights:
    unfiltered = _in_every_group(results.alignment)
    return Weights(unfiltered.explainer, [method], unfiltered.cases)


@AlignmentResults.declare("table-1", section="By group")
def shares_table(results: AlignmentResults) -> Exhibit:
    """Return Table 1: the share of answers with marks, by polarity and quality."""
    alignment = results.alignment
    shares = annotation_shares(alignment)
    exhibit = Exhibit(
        "Answers with marks",
        "The share of annotated answers in which the annotator marked such words. Low quality is a "
        "score at or under the middle of the scale. It follows Table 1 of Zeng et al.",
        table=ResultTable(
            ["Spans", "Low quality", "High quality", "All"],
            [[(p or "any").capitalize(), *(shares[p, q] for q in QUALITIES)] for p in POLARITIES],
        ),
    )
    return with_alignment_provenance(exhibit, _in_every_group(alignment))


@AlignmentResults.declare(
    "table-2",
    for_each=AlignmentResults.measured_methods,
    weights=_weights_in_every_group,
    section="By group",
)
def groups_table(results: AlignmentResults, method: str) -> Exhibit:
    """Return Table 2: one method's Jaccard for RANDOM, ALL, G1 and G2."""
    alignment = results.alignment
    cells = alignment_by_group(alignment, method)
    tested = {key: Tested(cell.jaccard, cell.p) for key, cell in cells.items()}
    rows: list[list[Cell]] = [
        [
            (quality or "all").capitalize(),
            (polarity or "all").capitalize(),
            cells[quality, polarity, "ALL"].jaccard.n,
            *(tested[quality, polarity, group] for group in GROUPS),
        ]
        for quality in QUALITIES
        for polarity in POLARITIES
    ]
    exhibit = Exhibit(
        f"Jaccard of {METHODS[method].title} by group",
        "It follows Table 2 of Zeng et al. RANDOM is for words chosen at random, and ALL for the "
        f"method on all answers. {_GROUPS_EXPLAINED} Stars are t-tests against RANDOM, paired for "
        "ALL: * p < 0.01, ** p < 0.001. They treat pairs as independent; the intervals do not.",
        table=ResultTable(["Quality", "Spans", "Pairs", *GROUPS], rows),
    )
    return with_alignment_provenance(exhibit, _in_every_group(alignment), [method])


@AlignmentResults.declare("g1-g2", for_each=AlignmentResults.measured_methods, section="By group")
def g1_against_g2(results: AlignmentResults, method: str) -> Exhibit:
    """Return a table of one method's Jaccard in G1 and in G2, with a test of the difference."""
    alignment, every = results.alignment, results.alignment.scores(method)
    groups = [[score for score in every if group_of(score) == name] for name in ("G1", "G2")]
    undefined = Estimate.undefined("no such pairs have annotators' and a grader's scores")
    means = [alignment.mean(group) if group else undefined for group in groups]
    p = unpaired_t_test([s.jaccard for s in groups[0]], [s.jaccard for s in groups[1]])
    exhibit = Exhibit(
        f"Jaccard of {METHODS[method].title}: G1 against G2",
        f"{_GROUPS_EXPLAINED} p is from an unpaired t-test, which treats pairs as independent.",
        table=ResultTable(["G1", "G2", "p"], [[*means, p]]),
    )
    return with_alignment_provenance(exhibit, alignment, [method])
