"""Generated ids for answers whose file gives none.

Those that are made from names are hashed again with a secret key when they are imported.
"""

import hashlib
import json
from collections import Counter
from collections.abc import Collection, Iterable, Sequence

from sag_core.formats.bundle import MadeId
from sag_core.formats.files.sheets import Sheet
from sag_core.formats.people.personal import plainly_personal_columns


def short_hash(items: Iterable[object]) -> str:
    """The first eight hex digits of the SHA-256 of the items as a JSON array."""
    digest = hashlib.sha256(b"[")
    for place, item in enumerate(items):
        digest.update(f"{', ' if place else ''}{json.dumps(item)}".encode())
    digest.update(b"]")
    return digest.hexdigest()[:8]


class IdMaker:
    """Makes one sheet's ids from who answered and what, so they hold when it is sorted or grows.

    `names` are the columns that say who answered. `fixed` are those of them that the layout gives.
    """

    def __init__(self, sheet: Sheet, names: Collection[int], fixed: Collection[int] = ()) -> None:
        self._titles = {index: sheet.column_title(index) for index in sorted(names)}
        self._plain = sorted({*plainly_personal_columns(sheet), *fixed}.intersection(names))
        self._ids, self._unkeyed_ids = Counter[tuple[str, str]](), Counter[tuple[str, str]]()

    def next(
        self, cells: Sequence[str], question_id: str, text: str, by_position: str = ""
    ) -> tuple[str, MadeId]:
        """The next answer's id, and how it was made. `by_position` serves if there are no names."""

        def counted(columns: Collection[int], seen: Counter[tuple[str, str]]) -> str:
            if by_position and not columns:
                return by_position
            digest = short_hash([text, *(cells[index].strip() for index in columns)])
            seen[question_id, digest] += 1
            return f"{digest}-{seen[question_id, digest]}"

        names = {title: cells[index].strip() for index, title in self._titles.items()}
        made = MadeId(
            names,
            counted(self._plain, self._unkeyed_ids),
            bool(by_position) and not self._plain,
            bool(self._plain),
        )
        return counted(self._titles, self._ids), made
