"""The results on where a grader's quotations are from, and whether its score rests on them."""

from dataclasses import dataclass
from functools import cached_property

from sag_core.analysis.held_out import explained_held_out, held_out_cases
from sag_core.analysis.quote_deletion import QuoteDeletion, can_be_tested
from sag_core.analysis.quotes import QuotationShares, quotation_shares
from sag_core.explain.explainer import Explainer
from sag_core.explain.quotations import Origin
from sag_core.results.result_set import ResultSet
from sag_core.store.results.runs import Run
from sag_core.views.exhibit import Exhibit, with_provenance
from sag_core.views.provenance import Provenance, run_provenance
from sag_core.views.tables import Cell, ResultTable
from sag_core.wording import plural

_OTHER_ORIGINS: dict[Origin, str] = {
    "rubric": "of which from the rubric",
    "reference": "of which from the reference answer",
    "question": "of which from the question",
    "material": "of which from the material",
    "nowhere": "of which found nowhere",
}


@dataclass
class QuotationResults(ResultSet):
    """The results on a grader's quotations. A grader that gives no reasons has none."""

    run: Run
    explainer: Explainer
    question_ids: tuple[str, ...] = ()

    @cached_property
    def provenance(self) -> Provenance:
        held_out = explained_held_out(self.explainer, self.question_ids)
        return run_provenance(self.run, self.question_ids, held_out)

    @cached_property
    def shares(self) -> QuotationShares | None:
        return quotation_shares(self.explainer, self.question_ids)

    @cached_property
    def deletion(self) -> QuoteDeletion:
        """The test that grades the answers again without the quoted words."""
        return QuoteDeletion(self.run, held_out_cases(self.explainer, self.question_ids))

    def is_tested(self) -> bool:
        """Return whether the deletion test has figures, or no answer that it could try."""
        if not can_be_tested(self.run):
            return False
        is_done = self.run.record.scores_new_text and not self.deletion.pending()
        return is_done or bool(self.deletion.result().difference.n)

    def as_json(self) -> dict[str, object]:
        assert self.shares
        tested = self.deletion.result().as_json() if self.is_tested() else None
        return {"run": self.run.name, **self.shares.as_json(), "deletion": tested}


@QuotationResults.declare("origins", when=lambda results: results.shares, is_main=True)
def origins_table(results: QuotationResults) -> Exhibit:
    """Return a table of how many quotations are in the answer, and where the others are from."""
    found = results.shares
    assert found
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


@QuotationResults.declare("deletion", when=QuotationResults.is_tested, is_main=True)
def deletion_table(results: QuotationResults) -> Exhibit:
    """Return a table of how far the score falls without the quoted words, and without others."""
    result, failed = results.deletion.result(), results.deletion.no_scores()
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
    exhibit = Exhibit(
        "Does the score rest on what the grader quoted?",
        f"{verdict} Each answer is graded again without its quoted words, and without as many "
        "others. The figures are the mean fall in score points."
        + (f" Answers left out: {left_out}." if left_out else ""),
        table=ResultTable(
            ["Answers", "Fall without the quoted words", "Fall without others", "Difference"],
            [[result.difference.n, result.quoted, result.others, result.difference]],
        ),
    )
    untested = len(results.deletion.pending()) - failed.count
    waiting = f"Not tested yet: {plural(untested, 'answer')}." if untested else ""
    partial = [failed.describe("answer"), waiting]
    return with_provenance(exhibit, results.provenance.noting(partial=partial))
