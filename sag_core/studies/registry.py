"""Stored studies, their participants' links, and what the participants did."""

import re
import secrets
from dataclasses import dataclass, field
from itertools import chain, count
from pathlib import Path
from string import ascii_uppercase

import sqlalchemy as sa

from sag_core.errors import ConflictError, SagError
from sag_core.records import Span
from sag_core.store.database import schema
from sag_core.store.database.codec import from_json, to_json
from sag_core.store.database.deletion import mark_deleted
from sag_core.store.database.engine import open_engine
from sag_core.store.datasets import Dataset, list_datasets, select_answers
from sag_core.store.handle import checked_name, insert_row, replace_row, update_row
from sag_core.store.visitor import workspace_by_id
from sag_core.studies.page_text import PageText, page_text
from sag_core.studies.protocol import Protocol, Seat

_TOKEN_BYTES = 24
_ADDRESS = re.compile(r"https?://[^\s/?#]+(/[^\s?#]*)?")
_studies, _participants, _responses = schema.studies, schema.participants, schema.responses


@dataclass(frozen=True)
class Study:
    """A stored study of a data set."""

    dataset: Dataset
    id: int
    name: str
    protocol: Protocol = field(compare=False, repr=False)
    address: str | None = field(default=None, compare=False)
    """Where participants reach the server, if the organiser has said so."""
    dataset_revision: int = field(default=0, compare=False)
    """The revision of the data set from which the study copied its answers and true scores."""


@dataclass(frozen=True)
class Participant:
    """Whoever holds the link to one seat of a study. `number` counts the seats from 0."""

    study: Study
    id: int
    number: int
    token: str | None
    """The secret in their link; None while it is revoked."""

    @property
    def code(self) -> str:
        """The name that the organiser sees, such as P01."""
        return _seat_code(self.number)

    @property
    def annotator(self) -> str:
        return annotator_name(self.study.name, self.number)

    @property
    def seat(self) -> Seat:
        return self.study.protocol.seats[self.number]

    @property
    def text(self) -> PageText:
        """The words of their pages, in the study's language."""
        return page_text(self.study.protocol.design.language)


@dataclass(frozen=True)
class Response:
    """What a participant did at one step. Times are seconds since 1970."""

    shown: float
    finished: float | None = None
    was_interrupted: bool = False
    """The step was opened again after a reload, so its time is not one sitting's."""
    score: float | None = None
    spans: tuple[Span, ...] = ()
    ratings: tuple[int, ...] = ()

    @property
    def seconds(self) -> float | None:
        return None if self.finished is None else self.finished - self.shown


def _seat_code(seat: int) -> str:
    return f"P{seat + 1:02}"


def annotator_name(study_name: str, seat: int) -> str:
    """Return the name under which a participant's annotations are stored."""
    return f"{study_name} {_seat_code(seat)}"


def _taken_names(connection: sa.Connection, dataset: Dataset) -> set[str]:
    """Return the names of studies, also in the trash, and those that annotators are named after."""
    studies = connection.scalars(
        sa.select(_studies.c.name).where(_studies.c.dataset_pk == dataset.id)
    )
    annotators = connection.scalars(
        sa.select(schema.annotations.c.annotator)
        .select_from(schema.annotations.join(schema.answers).join(schema.questions))
        .where(schema.questions.c.dataset_pk == dataset.id)
        .distinct()
    )
    matches = (re.fullmatch(r"(.+) P\d+", annotator) for annotator in annotators)
    return {*studies, *(match[1] for match in matches if match)}


def unused_study_name(dataset: Dataset) -> str:
    with dataset.workspace.reading() as connection:
        taken = _taken_names(connection, dataset)
    names = (f"Study {ending}" for ending in chain(ascii_uppercase, count(27)))
    return next(name for name in names if name not in taken)


def create_study(dataset: Dataset, name: str, protocol: Protocol) -> Study:
    """Store a study with a link for each seat, at the address of the workspace's latest study."""
    name = checked_name(name, "study")
    with dataset.changing() as connection:
        if name in _taken_names(connection, dataset):
            raise SagError(
                f"The name “{name}” is taken by a study, which may be in the trash, or by its "
                "annotations. Choose another."
            )
        texts = {a.key: a.text for a in select_answers(connection, dataset.id, protocol.questions)}
        if any(texts.get(item.answer.key) != item.answer.text for item in protocol.items):
            raise ConflictError("No study was made: answers that it would show have been removed.")
        address = connection.scalar(
            sa.select(_studies.c.address)
            .where(schema.owned_by(_studies, dataset.workspace.id), _studies.c.address.is_not(None))
            .order_by(_studies.c.id.desc())
        )
        revision = connection.execute(
            sa.select(schema.datasets.c.revision).where(schema.datasets.c.id == dataset.id)
        ).scalar_one()
        study_pk = insert_row(
            connection,
            _studies,
            dataset_pk=dataset.id,
            name=name,
            dataset_revision=revision,
            protocol=to_json(protocol),
            address=address,
        )
        for seat in range(len(protocol.seats)):
            insert_row(connection, _participants, study_pk=study_pk, seat=seat, token=_new_token())
    return Study(dataset, study_pk, name, protocol, address, revision)


def protocols_in_use(dataset: Dataset) -> list[Protocol]:
    """Return the protocols of the data set's studies, and of those in the trash that were begun."""
    is_begun = sa.exists().where(
        _participants.c.study_pk == _studies.c.id, _responses.c.participant_pk == _participants.c.id
    )
    query = sa.select(_studies.c.protocol).where(
        _studies.c.dataset_pk == dataset.id, sa.or_(_studies.c.deleted_at.is_(None), is_begun)
    )
    with dataset.workspace.reading() as connection:
        return [from_json(Protocol, stored) for stored in connection.scalars(query)]


def _new_token() -> str:
    return secrets.token_hex(_TOKEN_BYTES)


def list_studies(dataset: Dataset) -> list[Study]:
    """Return the data set's studies, newest first. A read-only data set shows none.

    Those would give away their participants' links.
    """
    if dataset.is_read_only:
        return []
    query = _studies.select().where(
        _studies.c.dataset_pk == dataset.id, _studies.c.deleted_at.is_(None)
    )
    with dataset.workspace.reading() as connection:
        return [
            Study(
                dataset,
                row.id,
                row.name,
                from_json(Protocol, row.protocol),
                row.address,
                row.dataset_revision,
            )
            for row in connection.execute(query.order_by(_studies.c.id.desc()))
        ]


def save_address(study: Study, address: str) -> None:
    """Store where participants reach the server. An empty address forgets the stored one."""
    address = address.strip().rstrip("/")
    if address and not _ADDRESS.fullmatch(address):
        raise SagError(f"“{address}” is not an address such as https://example.org/sag.")
    update = _studies.update().where(
        _studies.c.id == study.id, _studies.c.address.is_not_distinct_from(study.address)
    )
    with study.dataset.changing() as connection:
        if not connection.execute(update.values(address=address or None)).rowcount:
            raise ConflictError(f"“{address}” was not saved: someone has just changed the address.")


def delete_study(study: Study) -> None:
    """Move it to the trash, where its links do not work. Its annotations stay in the data set."""
    with study.dataset.changing() as connection:
        mark_deleted(connection, _studies, study.id)


def list_participants(study: Study) -> list[Participant]:
    query = (
        _participants.select()
        .where(_participants.c.study_pk == study.id)
        .order_by(_participants.c.seat)
    )
    with study.dataset.workspace.reading() as connection:
        return [
            Participant(study, row.id, row.seat, row.token) for row in connection.execute(query)
        ]


def find_participant(home: Path, token: str) -> Participant | None:
    """Return the participant whose link has this token, or None.

    It is the only way in that needs no workspace: the token stands for one seat of one study.
    """
    query = (
        sa.select(_participants, schema.studies.c.dataset_pk, schema.datasets.c.workspace_pk)
        .select_from(_participants.join(schema.studies).join(schema.datasets))
        .where(_participants.c.token == token)
    )
    with open_engine(home).connect() as connection:
        row = connection.execute(query).first()
    if not row or not (workspace := workspace_by_id(home, row.workspace_pk)):
        return None
    studies = (
        s for d in list_datasets(workspace) if d.id == row.dataset_pk for s in list_studies(d)
    )
    study = next((study for study in studies if study.id == row.study_pk), None)
    return Participant(study, row.id, row.seat, row.token) if study else None


def _has_same_link(connection: sa.Connection, participant: Participant) -> bool:
    seat = connection.execute(
        sa.select(_participants.c.token)
        .join_from(_participants, _studies)
        .where(_participants.c.id == participant.id, _studies.c.deleted_at.is_(None))
    ).first()
    return seat is not None and seat.token == participant.token


def check_link(connection: sa.Connection, participant: Participant) -> None:
    """Raise `ConflictError` unless the seat still has the link that the organiser saw."""
    if not _has_same_link(connection, participant):
        raise ConflictError(
            f"Nothing changed: since you saw it, {participant.code}'s link has been replaced or "
            "revoked, or the study deleted."
        )


def _replace_token(participant: Participant, token: str | None) -> None:
    with participant.study.dataset.changing() as connection:
        check_link(connection, participant)
        update_row(connection, _participants, participant.id, token=token)


def revoke_link(participant: Participant) -> None:
    _replace_token(participant, None)


def renew_link(participant: Participant) -> None:
    """Give the seat a new link, which keeps its progress. The old one stops working."""
    _replace_token(participant, _new_token())


def select_responses(connection: sa.Connection, participant: Participant) -> dict[int, Response]:
    """Return the participant's responses by step, read within the caller's transaction."""
    rows = connection.execute(
        _responses.select().where(_responses.c.participant_pk == participant.id)
    )
    return {row.step: from_json(Response, row.content) for row in rows}


def load_responses(participant: Participant) -> dict[int, Response]:
    """Return the participant's responses, by the number of the step."""
    with participant.study.dataset.workspace.reading() as connection:
        return select_responses(connection, participant)


def write_response(
    connection: sa.Connection, participant: Participant, step: int, response: Response
) -> None:
    """Store or replace the response to one step. Raises if the link no longer works."""
    # Checked in the writing transaction, so that nothing comes back after an erasure.
    if not participant.token or not _has_same_link(connection, participant):
        raise SagError(participant.text("errors.link"))
    key = {"participant_pk": participant.id, "step": step}
    replace_row(connection, _responses, key, content=to_json(response))
