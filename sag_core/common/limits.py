"""The most that an import may hold, far above real use. docs/reference/data.md lists these."""

from sag_core.errors import SagError

FILE_MEGABYTES = 200
"""Of one file, and of an import's files together once ZIP archives are unpacked."""
WORKBOOK_FACTOR = 5
"""A workbook's XML may unpack to this many times the limit on a file."""
FILES_IN_AN_ARCHIVE = 20_000
ROWS = 500_000
"""In an import. Each answer, JSON record and span counts as one."""
COLUMNS = 2_000
CELLS = 6_000_000
"""In an import's tables. Each tag and attribute of an XML file counts as one."""
CELLS_A_ROW = 50
"""Where fewer rows than `ROWS` are allowed, this many cells are allowed for each."""
SEPARATORS = 20_000_000
"""The commas, brackets and the like in a text file. They bound its values before it is parsed."""
RECORD_MEGABYTES = 5
"""Of one JSON record."""
ANSWER_LENGTH = 32_000
"""In characters. An Excel cell holds no more, so a longer one could not be exported."""
ID_LENGTH = 200
KEYPHRASES = 1_000
"""In the rubric of one question."""
NESTING = 50
"""The depth of lists and objects in a JSON record."""


def check(count: int, most: int, what: str) -> None:
    """Raise a SagError if `count` is above `most`.

    `what` starts the message and has a place for the count, as in "it has {} rows".
    """
    if count > most:
        raise SagError(f"{what.format(f'{count:,}')}, and the limit is {most:,}.")
