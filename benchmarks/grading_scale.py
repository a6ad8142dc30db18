"""The time and memory of `sag grade` as the file grows.

    python benchmarks/grading_scale.py RUN 12500 25000 50000 100000

The answers are the run's own data set's, each with a number added so that no two are the same.
"""

import os
import subprocess
import sys
import tempfile
import time
from itertools import cycle, islice
from pathlib import Path

from sag_core.formats.files.writing import Table
from sag_core.store.datasets import load_answers
from sag_core.store.results.runs import get_run
from sag_core.store.workspace import open_workspace


def main(name: str, *counts: str) -> None:
    run = get_run(open_workspace(), name)
    answers = load_answers(run.dataset, list(run.record.questions))
    for count in map(int, counts):
        rows = [
            [a.question_id, f"{a.text} {n}"] for n, a in enumerate(islice(cycle(answers), count))
        ]
        with tempfile.TemporaryDirectory() as folder:
            (file := Path(folder, "answers.csv")).write_text(
                Table(["question_id", "text"], rows).to_csv(), "utf-8"
            )
            command, start = (
                [sys.executable, "-c", "from sag_core.cli import main; main()"],
                time.monotonic(),
            )
            grading = subprocess.Popen(
                [*command, "grade", name, file],
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
            )
            _, status, usage = os.wait4(grading.pid, 0)
        assert status == 0
        seconds = time.monotonic() - start
        print(
            f"{count:,} answers: {seconds:.0f} s, {1000 * seconds / count:.2f} ms each, "
            f"{usage.ru_maxrss / 1e6:.2f} GB",
            flush=True,
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
