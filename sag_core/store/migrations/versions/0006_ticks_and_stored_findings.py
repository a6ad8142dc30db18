"""Ticks, raters, hashes of names, a count of deletions; and today's form for what was stored."""

from collections import defaultdict
from collections.abc import Callable
from copy import deepcopy
from dataclasses import replace
from typing import Any
from uuid import uuid4

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"

_NEVER_FAILED = frozenset(
    {"bert", "bilstm", "ensemble", "quick", "reference", "regexp-rule", "rubric-ridge", "span-rule"}
)
"""The recipes that gave every text a score in format 5."""
_NOT_KNOWN = "Not known. An earlier version made this, and took any failed call for a result."


def upgrade() -> None:
    op.add_column(
        "workspaces", sa.Column("deletions", sa.Integer(), nullable=False, server_default="0")
    )
    for table, column in (("imports", "name_hashes"), ("answers", "ticks")):
        op.add_column(table, sa.Column(column, sa.JSON(), nullable=False, server_default="[]"))
    for table in ("answers", "predictions"):
        op.add_column(
            table, sa.Column("rater_scores", sa.JSON(), nullable=False, server_default="{}")
        )
    for flag in ("score_is_median", "is_marked_along"):
        op.add_column(
            "answers", sa.Column(flag, sa.Boolean(), nullable=False, server_default=sa.false())
        )
    op.add_column("answers", sa.Column("corrected_score", sa.Float()))
    _prepare_for_later_classes()
    upgrade_rows(op.get_bind())


def _prepare_for_later_classes() -> None:
    """Give each data set a lasting id, and let an answer be read for a later class too."""
    op.add_column("datasets", sa.Column("uid", sa.Text()))
    datasets, connection = sa.table("datasets", sa.column("id"), sa.column("uid")), op.get_bind()
    for pk in connection.scalars(sa.select(datasets.c.id)).all():
        connection.execute(datasets.update().where(datasets.c.id == pk).values(uid=uuid4().hex))
    with op.batch_alter_table("readings", table_kwargs={"sqlite_autoincrement": True}) as readings:
        readings.drop_constraint("uq_readings_answer_pk", type_="unique")
        readings.create_unique_constraint("uq_readings_answer_pk_version", ["answer_pk", "version"])


def upgrade_rows(connection: sa.Connection) -> None:
    """Rewrite the rows that only the code of a release could read."""
    stored = sa.MetaData()
    stored.reflect(connection)
    _rewrite(connection, stored.tables["chosen_graders"], _name_live_grader)
    _store_scores_of_rules(connection, stored)
    _upgrade_curves(connection, stored)
    _upgrade_audits(connection, stored)
    _note_sources_of_feedback(connection, stored)


def _rewrite(
    connection: sa.Connection, table: sa.Table, change: Callable[[dict[str, Any]], None]
) -> None:
    """Let `change` alter each row of the table, and each that an undo has put in the trash."""

    def change_set_aside(row: dict[str, Any]) -> None:
        for kept in row["content"].get("rows", {}).get("by_table", {}).get(table.name, []):
            change(kept)

    trash = table.metadata.tables["deleted_records"]
    for target, alter in ((table, change), (trash, change_set_aside)):
        for old in connection.execute(target.select()).mappings().all():
            alter(new := deepcopy(dict(old)))
            if new != old:
                connection.execute(target.update().where(target.c.id == old["id"]).values(new))


def _name_live_grader(grader: dict[str, Any]) -> None:
    if "learns" in (record := grader["description"]):
        record["is_live"] = record.pop("learns")


def _store_scores_of_rules(connection: sa.Connection, stored: sa.MetaData) -> None:
    """Format 4 showed the scores of a rubric's rule as final, but computed them on every visit."""
    graders, answers = stored.tables["chosen_graders"], stored.tables["answers"]
    for grader in connection.execute(graders.select()).all():
        record = grader.description
        if record.get("run") or record.get("is_live") or record["question"].get("matcher"):
            continue
        of_question = answers.select().where(answers.c.question_pk == grader.question_pk)
        rows = connection.execute(of_question.order_by(answers.c.id)).all()
        question, proposals = _apply_rule(record["question"], [row.text for row in rows])
        chosen = graders.update().where(graders.c.id == grader.id)
        connection.execute(chosen.values(description={"question": question}))
        if scores := [
            {"answer_pk": row.id, "grader_pk": grader.id, "content": proposal}
            for row, proposal in zip(rows, proposals, strict=True)
            if row.score is None or row.is_reviewed
        ]:
            connection.execute(stored.tables["grader_scores"].insert(), scores)


def _apply_rule(definition: Any, texts: list[str]) -> tuple[Any, list[Any]]:
    """Return the question with the matcher that format 4 used, and each text's proposal, as JSON.

    Only the product's code can match a rubric. It is slow to import, and few stores need it.
    """
    from sag_core.classroom.proposals import lacks_matcher, rule_proposals
    from sag_core.records import Answer, Question
    from sag_core.rubric import DEFAULT_MATCHER
    from sag_core.store.database.codec import from_json, to_json

    question = from_json(Question, definition)
    matcher = "levenshtein" if lacks_matcher(question) else DEFAULT_MATCHER
    question = replace(question, matcher=matcher)
    answers = [Answer(question.question_id, str(n), text) for n, text in enumerate(texts)]
    return to_json(question), list(map(to_json, rule_proposals(question, answers).values()))


def _upgrade_curves(connection: sa.Connection, stored: sa.MetaData) -> None:
    """Format 4 left the dev answers out of a size, and kept highlights' overlaps only in total."""
    points, seeds = stored.tables["curve_points"], defaultdict(set)
    for point in connection.execute(points.select()):
        for result in point.results:
            seeds[point.dataset_pk, result["recipe"], result["size"]].add(result["seed"])

    def add_caveat(curve: dict[str, Any]) -> None:
        if not (design := curve["design"]).pop("sizes_include_dev", False):
            design["caveat"] = (
                "An earlier version measured this experiment: every grader but quick and ensemble "
                f"saw up to {design['dev_size']} dev answers on top of the size."
            )

    def add_overlaps(point: dict[str, Any]) -> None:
        # As one answer's, the total gives an interval over seeds. Zeros give no interval.
        for result in point["results"]:
            has_seeds = len(seeds[point["dataset_pk"], result["recipe"], result["size"]]) > 1
            for item in result["items"].values():
                if (total := item["justification"]) and not item.get("justification_by_answer"):
                    overlap = total if has_seeds else dict.fromkeys(total, 0)
                    item["justification_by_answer"] = [overlap]

    _rewrite(connection, stored.tables["curves"], add_caveat)
    _rewrite(connection, points, add_overlaps)


def _upgrade_audits(connection: sa.Connection, stored: sa.MetaData) -> None:
    """Format 5 took a failed call for a result. Withdraw the findings that one could have made."""
    runs = connection.execute(stored.tables["runs"].select())
    may_fail = {run.id for run in runs if run.record["settings"]["grader"] not in _NEVER_FAILED}
    unknown = {"value": None, "n": 0, "reason": "failed calls were not counted"}

    def doubt_empty_searches(found: dict[str, Any]) -> None:
        for edit in ("deletion", "addition"):
            if isinstance(found[edit], str) and found[edit].startswith("No "):
                found |= {edit: _NOT_KNOWN, "hid_failures": True}

    def withdraw_findings(row: dict[str, Any]) -> None:
        audit = row["content"]
        if row["run_pk"] not in may_fail or "no_scores" in audit or audit.get("uncallable"):
            return
        if "deletion" in audit:  # one answer's counterfactuals
            doubt_empty_searches(audit)
            return
        audit["hid_failures"] = True
        for attack in audit["attacks"]:
            caught = unknown | {"n": attack["caught"]["n"]}
            attack |= {"earns_points": unknown, "caught": caught, "unflagged": unknown}
        for change in audit["harmless"]:
            scored = [example for example in change["examples"] if example["after"] is not None]
            change |= {"moves": unknown, "examples": scored}
        for found in audit["counterfactuals"]:
            doubt_empty_searches(found)

    _rewrite(connection, stored.tables["audits"], withdraw_findings)


def _note_sources_of_feedback(connection: sa.Connection, stored: sa.MetaData) -> None:
    """Format 5 did not say which edited lines came from the model answer or the rubric."""
    feedback, answers, questions = (stored.tables[n] for n in ("feedback", "answers", "questions"))
    query = sa.select(feedback.c.id, feedback.c.content, questions.c.definition)
    for row in connection.execute(query.select_from(feedback.join(answers).join(questions))).all():
        if lines := row.content.get("lines"):
            lines = [{"sources": _sources(line["idea"], row.definition), **line} for line in lines]
            edited = feedback.update().where(feedback.c.id == row.id)
            connection.execute(edited.values(content={**row.content, "lines": lines}))


def _sources(idea: str, question: dict[str, Any]) -> list[str]:
    """Return the keyphrases or the model answer that a line was drafted from, if it was."""

    def words(text: str) -> str:
        return " ".join("".join(c for c in text if c not in "\\()（）").split())

    rows = question["rubric"]["rows"]
    if not rows:
        return [question["reference"]] if words(idea) in words(question["reference"]) else []
    return [
        row["keyphrase"]
        for row in rows
        if idea == row["item"]
        or (row["item"] and idea.startswith(f"{row['item']}: "))
        or words(idea) in map(words, row["keyphrase"].split("|"))
    ]
