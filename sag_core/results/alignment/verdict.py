"""The verdict with which the results on alignment open."""

from sag_core.analysis.verdict import ranked, sign_of
from sag_core.results.alignment.subject import AlignmentResults
from sag_core.views.exhibit import Exhibit
from sag_core.views.tables import Cell, ResultTable

_AGAINST_CHANCE = {1: "above", 0: "unclear", -1: "below"}


@AlignmentResults.declare(
    "verdict", when=lambda results: results.methods, is_main=True, on_request=True
)
def verdict(results: AlignmentResults) -> Exhibit:
    """Return the verdict in words, with the methods in the order of their kappa."""
    rows: list[list[Cell]] = [
        [method.title, method.kappa, _AGAINST_CHANCE[sign_of(method.kappa)]]
        for method in ranked(results.summary)
    ]
    table = ResultTable(["Method", "Kappa", "Against chance"], rows)
    return Exhibit("Verdict", " ".join(results.verdict()), table=table)
