"""A script: a workbook on standard input, and its sheets' cells as JSON on standard output.

A tiny workbook can name a cell so far out that reading it takes gigabytes, so it is read here, in a
process whose memory is bounded. It imports nothing of ours, to start at once.
"""

import io
import json
import sys

from python_calamine import CalamineError, CalamineWorkbook

_BYTES_A_CELL = 4
"""The quotes and the comma around a cell's text."""


def main(most_cells: int, most_bytes: int, most_text: int) -> None:
    """Write each sheet's name and then its rows, or an error, a line of JSON each.

    Exit with 1 if a limit is passed.
    """
    if sys.platform == "linux":
        import resource

        hard = resource.getrlimit(resource.RLIMIT_AS)[1]
        resource.setrlimit(
            resource.RLIMIT_AS, (most_bytes if hard < 0 else min(most_bytes, hard), hard)
        )
    grids, cells = {}, 0
    try:
        workbook = CalamineWorkbook.from_filelike(io.BytesIO(sys.stdin.buffer.read()))
        for name in workbook.sheet_names:
            sheet = workbook.get_sheet_by_name(name, load_merged_cells=False)
            if sheet.end:
                if (cells := cells + (sheet.end[0] + 1) * (sheet.end[1] + 1)) > most_cells:
                    sys.exit(1)
                grids[name] = sheet.to_python(skip_empty_area=False)
    except CalamineError as error:
        json.dump({"error": str(error)}, sys.stdout)
        return
    # A date or time goes as a list of its text, so that it is not taken for typed text.
    encoder = json.JSONEncoder(ensure_ascii=False, default=lambda moment: [str(moment)])
    written = 0
    for name, grid in grids.items():
        for row in [name, *grid]:
            written += sys.stdout.buffer.write(f"{encoder.encode(row)}\n".encode())
            if written > most_text + _BYTES_A_CELL * cells:
                sys.exit(1)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
