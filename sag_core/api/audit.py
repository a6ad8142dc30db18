"""The audit of a run, for `Run.audit` and `sag audit`."""

from collections.abc import Callable
from functools import partial
from typing import TypeVar

import pandas as pd

from sag_core.api.arguments import Name, as_names, one_question
from sag_core.api.messages import option_text, print_notes, progress_bar
from sag_core.api.results import Results
from sag_core.api.stability import computed_stability
from sag_core.audit.auditing import AuditPlan
from sag_core.audit.counterfactuals import are_renewable, store_counterfactuals
from sag_core.audit.findings import Audit, Counterfactuals
from sag_core.audit.stored import load_audit, load_counterfactuals
from sag_core.errors import NoScoreError, SagError
from sag_core.explain.explainer import Explainer
from sag_core.results.audit import AuditResults
from sag_core.results.stability import StabilityResults
from sag_core.store.handle import not_found
from sag_core.store.results.runs import Run, load_unscored
from sag_core.training.grading import check_callable, why_not_callable

Findings = TypeVar("Findings", Audit, Counterfactuals)


class RunAudit(Results):
    """The tables and charts of the Audit page, and its verdict.

    Attributes:
        verdict: What the audit found, in a few sentences.
        shortcuts: The words that are shortcuts, the strongest first.
    """

    def __init__(self, results: AuditResults) -> None:
        super().__init__(results, StabilityResults(results.stability))
        self.verdict = " ".join(statement.text for statement in results.statements)
        self.shortcuts = [shortcut.word for shortcut in results.audit.shortcuts]

    def __repr__(self) -> str:
        return f"{self.verdict}\n{super().__repr__()}"


def audit_results(run: Run, question_id: Name | None, again: bool) -> RunAudit:
    """Return the stored audit, or a new one if there is none, if it is outdated, or if `again`.

    An audit in which some calls failed is completed, if those calls are free or allowed.
    """
    name = None if question_id is None else one_question(question_id, run.record.questions)
    name = name if len(run.record.questions) > 1 else None
    audit = load_audit(run, name)
    if again and audit and not audit.uncallable:
        check_callable(run)  # or a function's audit would give way to one with less in it
    if not audit or again or _is_renewable(run, audit):
        audit = _new_audit(run, name)
    elif not audit.is_complete:
        audit = _completed(audit, partial(_new_audit, run, name), run)
    results = AuditResults(run, audit, computed_stability(run))
    if results.is_outdated:
        print_notes(f"{results.describe_age()} {option_text('again')} makes a new audit.")
    return RunAudit(results)


def _new_audit(run: Run, question_id: str | None) -> Audit:
    with progress_bar() as progress:
        return AuditPlan(run, question_id).carry_out(progress)


def _completed(stored: Findings, try_again: Callable[[], Findings], run: Run) -> Findings:
    """Return what another try finds or, if there can be none, the incomplete stored findings."""
    try:
        check_callable(run)
        return try_again()
    except SagError as error:
        print_notes(f"The stored result is incomplete, and could not be completed now. {error}")
        return stored


def audit_for_report(run: Run) -> None:
    """Store an audit of the whole run, if it lacks one and that costs no expensive calls."""
    audit = load_audit(run)
    is_wanted = _is_renewable(run, audit) if audit else not run.record.call_cost
    try:
        if is_wanted:
            _new_audit(run, None)
        elif audit and not audit.is_complete and not run.record.call_cost:
            _completed(audit, partial(_new_audit, run, None), run)
        computed_stability(run)
    except SagError as error:  # stored results make a report even if the model is lost
        print_notes(f"The run could not be audited for the report. {error}")


def counterfactuals_frame(
    run: Run, answer_id: Name, question_id: Name | None, again: bool = False
) -> pd.DataFrame:
    """Return a test answer's deletion and addition, a row each. They are stored, for Compare.

    A search in which some calls failed is made again, if its calls are free or allowed.
    """
    [name] = as_names([answer_id])
    cases = Explainer(run.dataset, run).test_cases(as_names(question_id))
    if not (matching := [case for case in cases if case.answer.answer_id == name]):
        for unscored in load_unscored(run, as_names(question_id) or None):
            if unscored.answer.answer_id == name:
                reason = unscored.prediction.reason
                raise NoScoreError(f"The grader gave answer {name} no score. {reason}", reason)
        raise not_found("test answer", name, [case.answer.answer_id for case in cases])
    if len(matching) > 1:
        raise SagError(f"Several questions have an answer {name}. Give a `question_id`.")
    found = load_counterfactuals(run, matching[0].answer.key)
    search = partial(store_counterfactuals, run, matching[0])
    if not found or again or are_renewable(run, found):
        found = search()
    elif not found.is_complete:
        found = _completed(found, search, run)
    if found.no_scores:
        print_notes(found.no_scores.describe("edit"))
    edits = {"deletion": found.deletion, "addition": found.addition}
    rows = [
        {"undefined": edit}
        if isinstance(edit, str)
        else {"words": edit.words, **vars(edit.example)}
        for edit in edits.values()
    ]
    frame = pd.DataFrame(rows, list(edits), ["words", "text", "before", "after", "undefined"])
    frame.attrs["unscored"] = found.no_scores.count
    return frame


def _is_renewable(run: Run, audit: Audit) -> bool:
    """Return whether a new audit would differ, and would be free and no less complete."""
    if why_not_callable(run):
        return bool(audit.uncallable) and audit.revision != run.dataset.revision
    is_outdated = audit.revision != run.dataset.revision and not run.record.call_cost
    return is_outdated or bool(audit.uncallable)
