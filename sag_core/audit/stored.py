"""Saving and loading audits and counterfactuals."""

import json

from sag_core.audit.findings import Audit, Counterfactuals
from sag_core.records import AnswerKey
from sag_core.store.database.codec import from_json, to_json
from sag_core.store.results.audits import load_audit_json, save_audit_json
from sag_core.store.results.runs import Run


def save_audit(run: Run, audit: Audit) -> None:
    """Store the audit in place of the run's earlier one of that question, or of them all."""
    save_audit_json(run, _audit_subject(audit.question_id), to_json(audit))


def load_audit(run: Run, question_id: str | None = None) -> Audit | None:
    """Return the run's stored audit of one question, or of them all."""
    stored = load_audit_json(run, _audit_subject(question_id))
    return from_json(Audit, stored) if stored else None


def save_counterfactuals(run: Run, found: Counterfactuals) -> None:
    """Store an answer's counterfactuals in place of its earlier ones."""
    save_audit_json(run, _answer_subject(found.answer), to_json(found))


def load_counterfactuals(run: Run, answer: AnswerKey) -> Counterfactuals | None:
    """Return the answer's stored counterfactuals, if it has any."""
    stored = load_audit_json(run, _answer_subject(answer))
    return from_json(Counterfactuals, stored) if stored else None


def _audit_subject(question_id: str | None) -> str:
    return json.dumps(["run"] if question_id is None else ["question", question_id])


def _answer_subject(answer: AnswerKey) -> str:
    return json.dumps(["answer", *answer])
