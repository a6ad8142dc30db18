"""Exhibits of where a grader's quotations come from, and whether its score rests on them."""

from sag_core.analysis.held_out import held_out_cases
from sag_core.analysis.quote_deletion import DeletionResult, QuoteDeletion
from sag_core.analysis.quotes import QuotationShares, quotation_shares
from sag_core.explain.explainer import Explainer
from sag_core.explain.quotations import Origin
from sag_core.views.exhibit import Exhibit
from sag_core.views.tables import Cell, ResultTable
from sag_core.wording import plural

_OTHER_ORIGINS: dict[Origin, str] = {
    "rubric": "of which from the rubric",
    "reference": "of which from the reference answer",
    "question": "of which from the question",
    "material": "of which from the material",
    "nowhere": "of which found nowhere",
}


def origins_table(found: QuotationShares) -> Exhibit:
    """A table of how many quotations are in the answer, and where the others are from."""
    in_answer = found.counts["answer"]
    rows: list[list[Cell]] = [
        ["In the answer", in_answer, found.shares["answer"]],
        ["Not in the answer", found.not_in_answer.n - in_answer, found.not_in_answer],
    ]
    rows += [
        [label, found.counts[origin], found.shares[origin]]
        for origin, label in _OTHER_ORIGINS.items()
        if found.counts[origin] or origin == "nowhere"
    ]
    return Exhibit(
        "Are the grader's quotations in the answer?",
        f"It quotes something for {found.answers_quoting:,} of "
        f"{plural(found.answers, 'test answer')}, and the answer itself for "
        f"{found.answers_highlighted:,}. A quotation that is found nowhere is reworded, made up, "
        "or from a text that this data set lacks, such as the grader's own instructions.",
        table=ResultTable(["Where", "Quotations", "Share of all"], rows),
    )


def deletion_table(result: DeletionResult) -> Exhibit:
    """A table of how far the score falls without the quoted words, and without others."""
    low, high = result.difference.low, result.difference.high
    if low is None or high is None:
        verdict = "Too few answers are tested to tell."
    elif low > 0:
        verdict = "Yes: at 95%, deleting what it quoted lowers the score more."
    elif high < 0:
        verdict = "No: at 95%, deleting other words lowers the score more."
    else:
        verdict = "Not shown: the interval of the difference includes zero."
    left_out = "; ".join(f"{count:,} where {why}" for why, count in result.left_out.items())
    return Exhibit(
        "Does the score rest on what the grader quoted?",
        f"{verdict} Each answer is graded again without its quoted words, and without as many "
        "others. The figures are the mean fall in score points."
        + (f" Answers left out: {left_out}." if left_out else ""),
        table=ResultTable(
            ["Answers", "Fall without the quoted words", "Fall without others", "Difference"],
            [[result.difference.n, result.quoted, result.others, result.difference]],
        ),
    )


def quotation_exhibits(explainer: Explainer) -> list[Exhibit]:
    """The origins, and the deletion test if it was done. Empty for a grader with no quotations."""
    if not explainer.run or not (shares := quotation_shares(explainer)):
        return []
    exhibits = [origins_table(shares)]
    result = QuoteDeletion(explainer.run, held_out_cases(explainer)).result()
    return [*exhibits, deletion_table(result)] if result.difference.n else exhibits
