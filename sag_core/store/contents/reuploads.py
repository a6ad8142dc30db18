"""Finding a file's answers in the store: under which ids, and in which data set."""

import hmac
import secrets
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress

import sqlalchemy as sa

from sag_core.errors import SagError
from sag_core.formats import Bundle, ReadOptions, Upload, read_files
from sag_core.formats.question_ids import with_known_question_ids
from sag_core.store.database import schema
from sag_core.store.datasets import (
    Dataset,
    load_answers,
    load_questions,
    select_answers,
    select_datasets,
)
from sag_core.store.handle import Workspace
from sag_core.store.merging.answer_ids import recognise

_PROCESS_SECRET = secrets.token_bytes(32)
_TEXTS_LOOKED_UP = 200
_CHANGING_THE_ANSWERS = {"include_unfinished", "names_in_text", "columns"}


def select_id_key(connection: sa.Connection, workspace: Workspace, dataset: Dataset | None) -> str:
    """Return the secret that keys the data set's made ids, or that will once it is saved.

    A workspace's data sets share one, so a file's highlights fit it in any of them. A visitor
    never gets the operator's: a preview would tell them whether a name is in the class.
    """
    columns = schema.datasets.c
    keys = sa.select(columns.id_key).where(
        columns.workspace_pk == workspace.id, columns.id_key.is_not(None)
    )
    own_first = columns.id != (dataset.id if dataset else 0), columns.id
    stored: str | None = connection.scalar(keys.order_by(*own_first).limit(1))
    # Derived and not drawn, so that a preview and its save agree before any key is stored.
    owner = f"{workspace.home} {workspace.id}".encode(errors="replace")
    return stored or hmac.new(_PROCESS_SECRET, owner, "sha256").hexdigest()


def with_stored_ids(dataset: Dataset, bundle: Bundle) -> Bundle:
    """Return the bundle with each made id replaced by the answer's id in the data set."""
    with dataset.workspace.reading() as connection:
        stored = {answer.key: answer for answer in select_answers(connection, dataset.id)}
        key = select_id_key(connection, dataset.workspace, dataset)
    bundle = with_known_question_ids(bundle, load_questions(dataset).values())
    return recognise(bundle, stored, key).bundle


def read_as_imported(dataset: Dataset, uploads: Sequence[Upload], options: ReadOptions) -> Bundle:
    """Return files that were once imported, read with the replies that fit the stored answers.

    The answers have the ids under which they are stored.
    """
    stored = {(answer.key, answer.text) for answer in load_answers(dataset)}

    def fit(bundle: Bundle) -> tuple[bool, int]:
        known = sum((entry.record.key, entry.record.text) in stored for entry in bundle.answers)
        return known == len(bundle.answers), known

    best = with_stored_ids(dataset, read_files(uploads, options))
    for doubt in best.doubts:
        for reply, changes in doubt.replies.items():
            if not _CHANGING_THE_ANSWERS.isdisjoint(changes):
                other = doubt.applied(reply, options)
                with suppress(SagError):  # then the files were not imported that way
                    bundle = with_stored_ids(dataset, read_files(uploads, other))
                    if fit(bundle) > fit(best):
                        best, options = bundle, other
    return best


def find_dataset_with_answers(
    workspace: Workspace, bundle: Bundle, preferred: str = ""
) -> Dataset | None:
    """Return the workspace's own data set that holds this class already.

    Most of the file's answers must be stored, or most of the stored ones be in the file. Of
    several it is the one named `preferred`, else the fullest match, else the newest.
    """
    counts: dict[Dataset, int] = {}
    with workspace.reading() as connection:
        asked = {entry.record.question_id for entry in bundle.answers}
        hits = _questions_with_its_texts(connection, workspace, bundle)
        likely = {dataset_pk for dataset_pk, question_id in hits if question_id in asked}
        for dataset in select_datasets(connection, workspace):
            if dataset.id in likely and (count := _count_if_same(connection, dataset, bundle)):
                counts[dataset] = count
    return max(counts, key=lambda d: (d.name == preferred, counts[d], d.id), default=None)


def likeliest_question(workspace: Workspace, bundle: Bundle) -> str | None:
    """Return the id of the stored question that has the most of the bundle's texts as answers."""
    with workspace.reading() as connection:
        hits = _questions_with_its_texts(connection, workspace, bundle)
    return hits.most_common(1)[0][0][1] if hits else None


def _questions_with_its_texts(
    connection: sa.Connection, workspace: Workspace, bundle: Bundle
) -> Counter[tuple[int, str]]:
    """Count how many of a sample of the texts each (data set, question) has, loading none."""
    step = len(bundle.answers) // _TEXTS_LOOKED_UP + 1
    if not (texts := {entry.record.text for entry in bundle.answers[::step]}):
        return Counter()
    questions, datasets, text = schema.questions.c, schema.datasets.c, schema.answers.c.text
    query = (
        sa.select(questions.dataset_pk, questions.question_id, sa.func.count(text.distinct()))
        .select_from(schema.answers.join(schema.questions).join(schema.datasets))
        .where(datasets.workspace_pk == workspace.id, datasets.deleted_at.is_(None))
        .where(~datasets.is_example, text.in_(texts))
        .group_by(questions.dataset_pk, questions.question_id)
    )
    return Counter({(pk, name): count for pk, name, count in connection.execute(query)})


def _count_if_same(connection: sa.Connection, dataset: Dataset, bundle: Bundle) -> int:
    """Return how many of the bundle's answers the data set has, or 0 if it is another class's."""
    asked = {entry.record.question_id for entry in bundle.answers}
    stored = {a.key: a for a in select_answers(connection, dataset.id) if a.question_id in asked}
    key = select_id_key(connection, dataset.workspace, dataset)
    answers = [entry.record for entry in recognise(bundle, stored, key).bundle.answers]
    agree = [stored[a.key].text == a.text for a in answers if a.key in stored]
    # Two classes that number their answers from 1 share ids, but under them the texts differ.
    is_same = 2 * sum(agree) > min(len(answers), len(stored)) and sum(agree) >= 0.9 * len(agree)
    return sum(agree) if is_same else 0
