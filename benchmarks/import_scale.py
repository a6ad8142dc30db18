"""The time and memory of `sag import` as a file grows to the stated limits.

    python benchmarks/import_scale.py                  # every shape, at a tenth and at the limit
    python benchmarks/import_scale.py csv zip 0.01 0.1 # some shapes, at other shares of it

Each file is made up, and goes into an empty workspace. The time is the processor's.
"""

import json
import multiprocessing
import os
import subprocess
import sys
import tempfile
import zipfile
from collections.abc import Callable, Iterator
from pathlib import Path

import xlsxwriter

from sag_core.common import limits

SENTENCE = "The water evaporates because the sun warms it, and the wind carries it away. "
BYTES = limits.FILE_MEGABYTES * 10**6


def text(number: int, length: int) -> str:
    """An answer of about this length. Its emoji makes Python hold each letter in four bytes."""
    return f"{number} 🙂 {SENTENCE * (length // len(SENTENCE) + 1)}"[:length]


def rows(count: int, length: int) -> Iterator[list[str]]:
    yield ["question_id", "text", "score", "class", "room"]
    for n in range(count):
        yield [f"q{n % 10}", text(n, length), str(n % 3), f"c{n % 97}", f"r{n % 89}"]


def as_csv(table: Iterator[list[str]]) -> Iterator[str]:
    return ('"' + '","'.join(row) + '"\n' for row in table)


def write(file: Path, lines: Iterator[str]) -> None:
    with file.open("w", encoding="utf-8") as opened:
        opened.writelines(lines)


def table(file: Path, share: float) -> None:
    """As many rows and bytes as are allowed, with no ids."""
    write(file, as_csv(rows(int(limits.ROWS * share), BYTES // limits.ROWS - 30)))


def wide_table(file: Path, share: float) -> None:
    """As many cells as are allowed, in 100 columns."""
    count = int(limits.CELLS * share) // 100
    body = ([text(n, 60), *(f"{n}-{c}" for c in range(99))] for n in range(count))
    write(file, as_csv(iter([["text", *(f"note {c}" for c in range(99))], *body])))


def workbook(file: Path, share: float) -> None:
    """As many rows and as much text as are allowed."""
    with xlsxwriter.Workbook(file, {"constant_memory": True}) as book:
        sheet = book.add_worksheet()
        for place, row in enumerate(rows(int(limits.ROWS * share), BYTES // limits.ROWS - 30)):
            sheet.write_row(place, 0, row)


def highlights(file: Path, share: float) -> None:
    """One array of doccano's records, each with a span, up to the limits on both."""
    count = int(limits.ROWS * share) // 2
    records = (
        {"text": text(n, 2 * BYTES // limits.ROWS - 60), "label": [[0, len(str(n)), "K"]]}
        for n in range(count)
    )
    file.write_text(json.dumps(list(records), ensure_ascii=False), "utf-8")


def xml(file: Path, share: float) -> None:
    """One question with as many answers and bytes as are allowed."""
    length = BYTES // limits.ROWS - 70
    answers = (
        f'<studentAnswer id="{n}" accuracy="correct">{text(n, length)}</studentAnswer>'
        for n in range(int(limits.ROWS * share))
    )
    write(
        file, iter(['<question id="q"><studentAnswers>', *answers, "</studentAnswers></question>"])
    )


def many_files(file: Path, share: float) -> None:
    """As many files as an archive may hold, with five answers each."""
    with zipfile.ZipFile(file, "w") as archive:
        for n in range(int(limits.FILES_IN_AN_ARCHIVE * share)):
            rows = ([f"{n}-{k}", text(n, 60), str(k % 3)] for k in range(5))
            archive.writestr(
                f"{n}.csv", "".join(as_csv(iter([["answer_id", "text", "score"], *rows])))
            )


def long_answers(file: Path, share: float) -> None:
    """An archive of the longest answers, which unpacks to just under the limit."""
    count = int(BYTES * share) // (limits.ANSWER_LENGTH + 40)
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("answers.csv", "".join(as_csv(rows(count, limits.ANSWER_LENGTH))))


SHAPES: dict[str, tuple[str, Callable[[Path, float], None]]] = {
    "csv": (".csv", table),
    "wide": (".csv", wide_table),
    "workbook": (".xlsx", workbook),
    "json": (".json", highlights),
    "xml": (".xml", xml),
    "zip": (".zip", many_files),
    "long": (".zip", long_answers),
}


def measure(shape: str, share: float) -> None:
    suffix, make = SHAPES[shape]
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, f"answers{suffix}")
        # In a process of its own, as a child's peak memory starts at its parent's.
        maker = multiprocessing.Process(target=make, args=(file, share))
        maker.start()
        maker.join()
        importing = subprocess.Popen(
            [sys.executable, "-c", "from sag_core.cli import main; main()", "import", "d", file],
            env={**os.environ, "SAG_HOME": folder, "SAG_EXAMPLES": "false"},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        assert importing.stdout
        output = importing.stdout.read()
        _, status, usage = os.wait4(importing.pid, 0)
        assert status == 0, output
        print(
            f"{shape} at {share:g} of the limit, {file.stat().st_size / 1e6:.0f} MB: "
            f"{usage.ru_utime + usage.ru_stime:.1f} s, {usage.ru_maxrss / 1e6:.2f} GB. "
            + " ".join(line for line in output.splitlines() if line.startswith("Added")),
            flush=True,
        )


if __name__ == "__main__":
    shares = [float(word) for word in sys.argv[1:] if word not in SHAPES]
    for name in [word for word in sys.argv[1:] if word in SHAPES] or SHAPES:
        for part in shares or (0.1, 1.0):
            measure(name, part)
