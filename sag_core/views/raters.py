"""The table of the raters, which Scores and Graders both show."""

from sag_core.analysis.raters import Ratings
from sag_core.views.exhibit import Exhibit
from sag_core.views.tables import Cell, ResultTable


def raters_table(ratings: Ratings) -> Exhibit:
    """Return a table with a row for all raters together, and one for each."""
    together: list[Cell] = [
        "All raters",
        int(ratings.is_rated.sum()),
        ratings.qwk().estimate(ratings.why_undefined),
        ratings.exact_agreement(),
        ratings.alpha(),
        "",
        "",
    ]
    each: list[list[Cell]] = [
        [rater.name, rater.severity.n, rater.qwk, "", "", rater.mean_score, rater.severity]
        for rater in ratings.raters()
    ]
    header = ["Rater", "Answers", "QWK with the others", "Exact", "Krippendorff's alpha"]
    caption = (
        "Pooled over the answers that have two raters or more. QWK is the mean over pairs of "
        "raters. Severity is how many points a rater gives below the others, so a negative one is "
        f"generous. {ratings.note}"
    )
    table = ResultTable([*header, "Mean score", "Severity"], [together, *each])
    return Exhibit("Raters", caption.strip(), table=table)
