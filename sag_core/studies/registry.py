"""Stored studies, their participants' links, and what the participants did."""

import secrets
from dataclasses import dataclass, field
from pathlib import Path

import sqlalchemy as sa

from sag_core.errors import SagError
from sag_core.records import Span
from sag_core.store import schema
from sag_core.store.codec import from_json, to_json
from sag_core.store.database import open_engine
from sag_core.store.datasets import Dataset, list_datasets, load_annotations
from sag_core.store.marking import remove_annotator
from sag_core.store.workspace import checked_name, insert_row, workspace_by_id
from sag_core.studies.protocol import Protocol, Seat

_TOKEN_BYTES = 24
_participants, _responses = schema.participants, schema.responses


@dataclass(frozen=True)
class Study:
    dataset: Dataset
    id: int
    name: str
    protocol: Protocol = field(compare=False, repr=False)


@dataclass(frozen=True)
class Participant:
    study: Study
    id: int
    number: int
    token: str | None
    """The secret in their link; None while it is revoked."""

    @property
    def code(self) -> str:
        return f"P{self.number + 1:02}"

    @property
    def annotator(self) -> str:
        return f"{self.study.name} {self.code}"

    @property
    def seat(self) -> Seat:
        return self.study.protocol.seats[self.number]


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


def create_study(dataset: Dataset, name: str, protocol: Protocol) -> Study:
    name = checked_name(name, "study")
    annotators = {annotation.annotator for annotation in load_annotations(dataset)}
    is_in_use = any(annotator.startswith(f"{name} P") for annotator in annotators)
    if is_in_use or name in {study.name for study in list_studies(dataset)}:
        raise SagError(
            f"A study, or its annotations, already has the name “{name}”. Choose another."
        )
    with dataset.changing() as connection:
        study_pk = insert_row(
            connection,
            schema.studies,
            dataset_pk=dataset.id,
            name=name,
            dataset_revision=dataset.revision,
            protocol=to_json(protocol),
        )
        for seat in range(len(protocol.seats)):
            insert_row(connection, _participants, study_pk=study_pk, seat=seat, token=_new_token())
    return Study(dataset, study_pk, name, protocol)


def _new_token() -> str:
    return secrets.token_hex(_TOKEN_BYTES)


def list_studies(dataset: Dataset) -> list[Study]:
    """Newest first. The operator's studies, with their links, are not for visitors."""
    if dataset.is_prepared:
        return []
    table = schema.studies
    query = table.select().where(table.c.dataset_pk == dataset.id).order_by(table.c.id.desc())
    with dataset.workspace.reading() as connection:
        return [
            Study(dataset, r.id, r.name, from_json(Protocol, r.protocol))
            for r in connection.execute(query)
        ]


def delete_study(study: Study) -> None:
    """Its links and records go. The annotations that it collected stay in the data set."""
    with study.dataset.changing() as connection:
        connection.execute(schema.studies.delete().where(schema.studies.c.id == study.id))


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
    """The only way in that needs no workspace: the token stands for one seat of one study."""
    query = (
        sa.select(_participants, schema.studies.c.dataset_pk, schema.datasets.c.workspace_pk)
        .select_from(_participants.join(schema.studies).join(schema.datasets))
        .where(_participants.c.token == token)
    )
    with open_engine(home).connect() as connection:
        row = connection.execute(query).first()
    if not row or not (workspace := workspace_by_id(home, row.workspace_pk)):
        return None
    [dataset] = [d for d in list_datasets(workspace) if d.id == row.dataset_pk]
    [study] = [study for study in list_studies(dataset) if study.id == row.study_pk]
    return Participant(study, row.id, row.seat, row.token)


def _set_token(connection: sa.Connection, participant: Participant, token: str | None) -> None:
    connection.execute(
        _participants.update().where(_participants.c.id == participant.id).values(token=token)
    )


def revoke_link(participant: Participant) -> None:
    with participant.study.dataset.changing() as connection:
        _set_token(connection, participant, None)


def renew_link(participant: Participant) -> None:
    """A new link to the same seat and its progress. The old one stops working."""
    with participant.study.dataset.changing() as connection:
        _set_token(connection, participant, _new_token())


def erase_participant(participant: Participant) -> None:
    """Delete all that they did, and revoke their link. A new link passes the seat on."""
    dataset = participant.study.dataset
    with dataset.changing() as connection:
        _set_token(connection, participant, None)
        connection.execute(_responses.delete().where(_responses.c.participant_pk == participant.id))
        remove_annotator(connection, dataset.id, participant.annotator)


def select_responses(connection: sa.Connection, participant: Participant) -> dict[int, Response]:
    rows = connection.execute(
        _responses.select().where(_responses.c.participant_pk == participant.id)
    )
    return {row.step: from_json(Response, row.content) for row in rows}


def load_responses(participant: Participant) -> dict[int, Response]:
    """By the number of the step."""
    with participant.study.dataset.workspace.reading() as connection:
        return select_responses(connection, participant)


def write_response(
    connection: sa.Connection, participant: Participant, step: int, response: Response
) -> None:
    # Checked in the writing transaction, so that nothing comes back after an erasure.
    token = connection.scalar(
        sa.select(_participants.c.token).where(_participants.c.id == participant.id)
    )
    if not token or token != participant.token:
        raise SagError("This link no longer works.")
    own = sa.and_(_responses.c.participant_pk == participant.id, _responses.c.step == step)
    connection.execute(_responses.delete().where(own))
    insert_row(
        connection, _responses, participant_pk=participant.id, step=step, content=to_json(response)
    )
