"""Generated ids for answers whose file gives none.

Those that are made from names are hashed again with a secret key when they are imported.
"""

import hashlib
import json
from collections import Counter
from collections.abc import Collection, Iterable, Sequence

from sag_core.formats.bundle import MadeId
from sag_core.formats.files.sheets import Sheet


def short_hash(items: Iterable[object]) -> str:
    """Return the first eight hex digits of the SHA-256 of the items as a JSON array."""
    digest = hashlib.sha256(b"[")
    for place, item in enumerate(items):
        digest.update(f"{', ' if place else ''}{json.dumps(item)}".encode())
    digest.update(b"]")
    return digest.hexdigest()[:8]


class IdMaker:
    """Makes one sheet's ids from who answered and what, so they hold when it is sorted or grows.

    `names` are the columns that say who answered.
    """

    def __init__(self, sheet: Sheet, names: Collection[int]) -> None:
        self._titles = {index: sheet.column_title(index) for index in sorted(names)}
        self._seen = Counter[tuple[str, str]]()

    def next(
        self, cells: Sequence[str], question_id: str, text: str, by_position: str = ""
    ) -> tuple[str, MadeId]:
        """Return the next answer's id and how it was made. Without names, it is `by_position`."""
        if by_position and not self._titles:
            return by_position, MadeId({}, is_by_position=True)
        digest = short_hash([text, *(cells[index].strip() for index in self._titles)])
        self._seen[question_id, digest] += 1
        names = {title: cells[index].strip() for index, title in self._titles.items()}
        return f"{digest}-{self._seen[question_id, digest]}", MadeId(names)
