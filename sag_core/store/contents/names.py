"""What is stored of the names that imports leave out: keyed hashes of their words.

They are kept with the import that brought them, and with no answer. So they go into backups, to
the trash and out of it with that import, and nothing says which answer is whose.
"""

from collections.abc import Collection

import sqlalchemy as sa

from sag_core.formats.people.name_hashes import NameHashes
from sag_core.records import AnswerKey
from sag_core.store.database import schema
from sag_core.store.datasets import Dataset
from sag_core.store.handle import update_row


def load_name_hashes(dataset: Dataset) -> NameHashes:
    """Return the hashes of all the names that the data set's imports left out."""
    imports, datasets = schema.imports.c, schema.datasets.c
    with dataset.workspace.reading() as connection:
        key = connection.scalar(sa.select(datasets.id_key).where(datasets.id == dataset.id))
        lists = connection.scalars(
            sa.select(imports.name_hashes).where(imports.dataset_pk == dataset.id)
        )
        return NameHashes(key or "", frozenset().union(*lists))


def add_to_earlier_import(
    connection: sa.Connection, dataset_pk: int, answers: set[AnswerKey], hashes: Collection[str]
) -> None:
    """Keep the hashes with the first import that added any of these answers.

    This is for a file that changes nothing else, and so is not listed as an import itself.
    """
    table = schema.imports
    query = table.select().where(table.c.dataset_pk == dataset_pk).order_by(table.c.id)
    for row in connection.execute(query).all():
        if not answers.isdisjoint(map(tuple, row.reversal["removed_answers"])):
            update_row(connection, table, row.id, name_hashes=sorted({*row.name_hashes, *hashes}))
            return
