"""Erasing a person's data. It is final, and leaves no copy in the trash or on the disk."""

import sqlalchemy as sa

from sag_core.store.database import schema
from sag_core.store.database.deletion import note_deletion
from sag_core.store.database.reserve import release_reserve
from sag_core.store.datasets import Dataset
from sag_core.store.deleting.wipe_schedule import request_wipe, wipe
from sag_core.store.editing.annotators import remove_annotator
from sag_core.store.handle import update_row
from sag_core.studies.registry import Participant, annotator_name, check_link


def erase_participant(participant: Participant) -> None:
    """Erase all that they did, and revoke their link. A new link passes the seat on.

    Raises `ConflictError` if the seat has another link by now, which may be another person's.
    """
    dataset = participant.study.dataset
    release_reserve(dataset.workspace.home)
    with dataset.changing() as connection:
        check_link(connection, participant)
        _erase(connection, dataset, participant.annotator)
    wipe(dataset.workspace)


def erase_annotator(dataset: Dataset, annotator: str) -> None:
    """Erase an annotator's marks on a data set, and their responses if they are a participant."""
    release_reserve(dataset.workspace.home)
    with dataset.workspace.writing() as connection:
        dataset.check_exists(connection)
        _erase(connection, dataset, annotator)
    wipe(dataset.workspace)


def _erase(connection: sa.Connection, dataset: Dataset, annotator: str) -> None:
    remove_annotator(connection, dataset, annotator)
    note_deletion(connection, dataset.workspace.id)
    request_wipe(dataset.workspace.home)
    if dataset.is_read_only:
        return
    participants, responses = schema.participants, schema.responses
    seats = (  # also of studies in the trash
        sa.select(participants.c.id, schema.studies.c.name, participants.c.seat)
        .join_from(participants, schema.studies)
        .where(schema.studies.c.dataset_pk == dataset.id)
    )
    for pk, study_name, seat in connection.execute(seats).all():
        if annotator_name(study_name, seat) == annotator:
            update_row(connection, participants, pk, token=None)
            connection.execute(responses.delete().where(responses.c.participant_pk == pk))
