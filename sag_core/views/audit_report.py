"""The report's section on the audit."""

from sag_core.analysis.stability import seed_stability
from sag_core.audit.findings import Audit
from sag_core.audit.stored import load_audit
from sag_core.audit.verdict import Status, verdict
from sag_core.store.results.runs import Run
from sag_core.views.audit import audit_exhibits, audit_provenance
from sag_core.views.exhibit import Exhibit, with_provenance
from sag_core.views.stability import stability_exhibits
from sag_core.views.tables import ResultTable
from sag_core.wording import moment

_RESULTS: dict[Status, str] = {"pass": "passed", "fail": "failed", "unknown": "unknown"}


def age_note(run: Run, audit: Audit) -> str:
    """When the audit was made, and whether the data set has changed since."""
    changed = "" if audit.revision == run.dataset.revision else " The data set has changed since."
    return f"Audited {moment(audit.created)}.{changed}"


def audit_section(run: Run) -> list[Exhibit]:
    """The stored audit of the whole run, or a sentence on how to get one, and its stability."""
    stability = seed_stability(run)
    seeds = [*stability_exhibits(stability).values()] or [Exhibit("Stability", stability.verdict)]
    if not (audit := load_audit(run)):
        how = "Audit it on the Audit page or with `sag audit`, and make the report again."
        return [Exhibit("Not audited", f"This run has not been audited as a whole. {how}"), *seeds]
    rows = [[_RESULTS[statement.status], statement.text] for statement in verdict(audit, stability)]
    note = f"In brackets: 95% intervals. {age_note(run, audit)}"
    summary = Exhibit("Verdict", note, table=ResultTable(["Result", "Finding"], rows))
    summary = with_provenance(summary, audit_provenance(run, audit))
    return [summary, *audit_exhibits(run, audit).values(), *seeds]
