"""The tables of a grader's quotations, for `Run` and `sag quotes`."""

from collections.abc import Sequence

import pandas as pd

from sag_core.analysis.held_out import explained_held_out, held_out_cases
from sag_core.analysis.quote_deletion import QuoteDeletion
from sag_core.analysis.quotes import QuotationShares, quotation_records, quotation_shares
from sag_core.api.frames import records_frame
from sag_core.api.messages import option_text, print_notes, progress_bar
from sag_core.api.results import Results
from sag_core.errors import SagError
from sag_core.explain.explainer import Explainer
from sag_core.store.results.runs import Run
from sag_core.views.exhibit import with_provenance
from sag_core.views.provenance import run_provenance
from sag_core.views.quotes import deletion_table, origins_table


def quotations_frame(run: Run, question_ids: Sequence[str]) -> pd.DataFrame:
    """A row a quotation, with the run's shares in `attrs`."""
    explainer = Explainer(run.dataset, run)
    shares = _shares(run, explainer, question_ids)
    columns = ["question_id", "answer_id", "text", "origin", "spans"]
    frame = records_frame(quotation_records(explainer, question_ids), columns)
    provenance = run_provenance(run, question_ids, explained_held_out(explainer, question_ids))
    frame.attrs.update(shares.as_json(), provenance=provenance.as_json())
    return frame


def quotation_results(run: Run, question_ids: Sequence[str], deletion: bool) -> Results:
    """The quotations' origins, and the deletion test if it is asked for or was done before."""
    explainer = Explainer(run.dataset, run)
    shares = _shares(run, explainer, question_ids)
    test = QuoteDeletion(run, held_out_cases(explainer, question_ids))
    if deletion:
        with progress_bar() as progress:
            test.compute(progress)
    if no_scores := test.no_scores():
        print_notes(f"{no_scores.describe('answer')} {option_text('deletion')} tries those again.")
    result = test.result()
    provenance = run_provenance(run, question_ids, explained_held_out(explainer, question_ids))
    makers = {"origins": lambda: origins_table(shares)}
    if is_tested := deletion or bool(result.difference.n):
        noted = provenance.noting(partial=[no_scores.describe("answer")])
        makers["deletion"] = lambda: with_provenance(deletion_table(result), noted)
    tested = result.as_json() if is_tested else None
    return Results(
        makers,
        json=lambda: {"run": run.name, **shares.as_json(), "deletion": tested},
        provenance=provenance,
    )


def _shares(run: Run, explainer: Explainer, question_ids: Sequence[str]) -> QuotationShares:
    if not (shares := quotation_shares(explainer, question_ids)):
        raise SagError(f"The grader of “{run.name}” gives no rationales and no quotes.")
    return shares
