"""Saving and loading audits and counterfactuals.

Earlier versions took a failed call for a result, and did not count such calls. What they stored is
left as it is, but it is read without the findings that a failed call could have made.
"""

import json
from dataclasses import replace
from typing import Any

from sag_core.audit.findings import Audit, Counterfactuals
from sag_core.metrics.estimate import Estimate
from sag_core.records import AnswerKey
from sag_core.store.database.codec import from_json, to_json
from sag_core.store.results.audits import load_audit_json, save_audit_json
from sag_core.store.results.runs import Run

HID_FAILURES = "An earlier version made this, and took any failed call for a result."
_NEVER_FAILED = frozenset(
    {"bert", "bilstm", "ensemble", "quick", "reference", "regexp-rule", "rubric-ridge", "span-rule"}
)
"""The recipes that gave every text a score in those versions."""


def save_audit(run: Run, audit: Audit) -> None:
    """Store the audit in place of the run's earlier one of that question, or of them all."""
    save_audit_json(run, _audit_subject(audit.question_id), to_json(audit))


def load_audit(run: Run, question_id: str | None = None) -> Audit | None:
    """The run's stored audit of one question, or of them all."""
    if not (stored := load_audit_json(run, _audit_subject(question_id))):
        return None
    if stored.get("uncallable") or not _hid_failures(run, stored):
        return from_json(Audit, stored)
    # The examples of moved scores included texts with no score.
    audit = from_json(Audit, {**stored, "harmless": list(map(_scored_only, stored["harmless"]))})
    unknown = Estimate.undefined("failed calls were not counted")
    return replace(
        audit,
        attacks=tuple(
            replace(
                attack,
                earns_points=unknown,
                caught=replace(unknown, n=attack.caught.n),
                unflagged=unknown,
            )
            for attack in audit.attacks
        ),
        harmless=tuple(replace(change, moves=unknown) for change in audit.harmless),
        counterfactuals=tuple(map(_found_only, audit.counterfactuals)),
        hid_failures=True,
    )


def save_counterfactuals(run: Run, found: Counterfactuals) -> None:
    """Store an answer's counterfactuals in place of its earlier ones."""
    save_audit_json(run, _answer_subject(found.answer), to_json(found))


def load_counterfactuals(run: Run, answer: AnswerKey) -> Counterfactuals | None:
    """The answer's stored counterfactuals, if it has any."""
    if not (stored := load_audit_json(run, _answer_subject(answer))):
        return None
    found = from_json(Counterfactuals, stored)
    return _found_only(found) if _hid_failures(run, stored) else found


def _hid_failures(run: Run, stored: dict[str, Any]) -> bool:
    return "no_scores" not in stored and run.record.settings.grader not in _NEVER_FAILED


def _scored_only(result: dict[str, Any]) -> dict[str, Any]:
    return {**result, "examples": [e for e in result["examples"] if e["after"] is not None]}


def _found_only(found: Counterfactuals) -> Counterfactuals:
    """The counterfactuals without any claim that a search found nothing. A found edit is real."""
    deletion, addition = (
        f"Not known. {HID_FAILURES}" if isinstance(edit, str) and edit.startswith("No ") else edit
        for edit in (found.deletion, found.addition)
    )
    is_changed = (deletion, addition) != (found.deletion, found.addition)
    return replace(found, deletion=deletion, addition=addition, hid_failures=is_changed)


def _audit_subject(question_id: str | None) -> str:
    return json.dumps(["run"] if question_id is None else ["question", question_id])


def _answer_subject(answer: AnswerKey) -> str:
    return json.dumps(["answer", *answer])
