from sag_core.results.audit import AuditResults
from sag_core.ui.audit import sections, stability
from sag_core.ui.common import frame

run = frame.begin("Audit", "Whether the grader can be gamed, and what else moves its scores.").run
seeds = stability.stored_stability(run)
if audit := sections.wait_for_audit(run, sections.choose_question(run)):
    results = AuditResults(run, audit, seeds)
    sections.show_verdict(results)
    sections.show_findings(results)
stability.show_stability(run, seeds)
