"""Time the pages and the commands at the usual size, and at ten times that.

python benchmarks/speed.py [WORKLOAD…] [--only WORDS] [--keep FOLDER]

Times are processor seconds on one thread. A command's includes starting Python. A page is timed in
a new process that has imported the app: the first time, with any job that it starts, and then for
each further click. `peers` times other libraries on the same work.
"""

import argparse
import importlib
import logging
import multiprocessing
import os
import pkgutil
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import chdir
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TypeVar

os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", SAG_EXAMPLES="false")

import workloads
from streamlit.testing.v1 import AppTest

import sag_core.ui
from sag_core.jobs.work import carry_out
from sag_core.store.jobs import active_jobs, take_job
from sag_core.store.workspace import open_workspace
from sag_core.ui.grade.sections import TAB_KEY, TABS

Result = TypeVar("Result")
ROOT = Path(__file__).resolve().parents[1]
CLICKS = 3
PAGE_SCRIPT = """
import app, streamlit as st, unittest.mock as mock
def only_one(sections, **_):
    return navigation([p for pages in sections.values() for p in pages if p.url_path == {page!r}])
navigation = st.navigation
with mock.patch("streamlit.navigation", only_one), mock.patch("streamlit.page_link"):
    app.main()
"""


@dataclass(frozen=True)
class Workload:
    """A kind of workspace, and what is timed on it."""

    make: Callable[[int], None]
    usual_size: int
    unit: str
    commands: Sequence[str] = ()
    pages: Sequence[str] = ()
    """Each is a file in `pages/`, or `grade/TAB`, or "" for the overview."""


EVERY_PAGE = ["", *sorted(file.stem for file in (ROOT / "pages").glob("*.py"))]
EVERY_COMMAND = [
    *("list", "export data answers", "evaluate run", "grade run new.csv", "compare run 0"),
    *(
        "hand-back data --out files --no-find-ideas",
        "scores data",
        "cues data",
        "rubric data --question 1",
    ),
    *("agreement data", "versus run other", "explain run", "align run", "audit run"),
    *("report run --out report.html", "backup backup.zip", "import copy graded.csv"),
    *("attach data --predictions outputs.csv", "train data --grader quick"),
]
GRADE_TABS = [f"grade/{tab}" for tab in TABS]
MAIN_TABS = ["grade/Mark", "grade/Students", "grade/Hand back"]
HAND_BACK = ["hand-back data --out files"]
WORKLOADS = {
    "answers": Workload(workloads.trained, 120, "answers", EVERY_COMMAND, EVERY_PAGE),
    "rationales": Workload(
        workloads.rationales, 2000, "rationales", ["evaluate run", "quotes run"], ["scores"]
    ),
    "questions": Workload(workloads.questions, 100, "questions", ["evaluate run"], ["scores"]),
    "runs": Workload(
        workloads.runs, 20, "runs", ["list", "versus --dataset data"], ["studies", "", "versus"]
    ),
    "class": Workload(workloads.marked_class, 30, "students", HAND_BACK, GRADE_TABS),
    "from-run": Workload(workloads.class_from_a_run, 30, "students", HAND_BACK, MAIN_TABS),
    "next-term": Workload(workloads.second_class, 30, "students", HAND_BACK, MAIN_TABS),
    "course": Workload(
        partial(workloads.marked_class, 300), 5, "questions, 300 students", HAND_BACK, MAIN_TABS
    ),
}


def in_new_process(folder: Path, work: Callable[[], Result]) -> Result:
    """Return what `work` gives in a copy of this process, on the workspace in this folder."""
    os.environ["SAG_HOME"] = str(folder / "home")
    forking = multiprocessing.get_context("fork")
    with chdir(folder), ProcessPoolExecutor(1, forking) as pool:
        return pool.submit(work).result()


def time_command(folder: Path, command: str) -> list[float]:
    """Return the seconds that `sag` takes for this command."""
    program = [sys.executable, "-c", "from sag_core.cli import main; main()", *command.split()]
    variables = {**os.environ, "SAG_HOME": str(folder / "home")}
    before = os.times()
    done = subprocess.run(program, cwd=folder, env=variables, capture_output=True, text=True)
    if done.returncode:
        sys.exit(f"sag {command}: {done.stderr}")
    after = os.times()
    return [sum(after[2:4]) - sum(before[2:4])]


def time_page(name: str) -> list[float]:
    """Return the seconds that the page takes the first time, and the median for a click."""
    path, _, tab = name.partition("/")
    page = AppTest.from_string(PAGE_SCRIPT.format(page=path), default_timeout=1200)

    def seconds_to_draw() -> float:
        start = time.process_time()
        if tab:
            page.session_state[TAB_KEY] = tab
        page.run()
        while jobs := active_jobs(open_workspace()):
            for job in filter(None, map(take_job, jobs)):
                carry_out(job)
            page.run()
        assert not (page.exception or page.error), [*page.exception, *page.error]
        return time.process_time() - start

    return [seconds_to_draw(), statistics.median(seconds_to_draw() for _ in range(CLICKS))]


def made(name: str, size: int, keep: Path) -> Path:
    """Return the folder of a workload at this size, which is made unless it was kept."""
    folder = keep / f"{name}-{size}"
    if not (folder / "finished").exists():
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        in_new_process(folder, partial(WORKLOADS[name].make, size))
        (folder / "finished").touch()
    return folder


def on_a_copy(folder: Path, timing: Callable[[Path], list[float]]) -> list[float]:
    """Return the timing on a copy, so that nothing that one stores can help the next."""
    with tempfile.TemporaryDirectory() as copy:
        return timing(Path(shutil.copytree(folder, copy, dirs_exist_ok=True)))


def report(name: str, keep: Path, only: str) -> None:
    """Print a table of the workload's times at both sizes."""
    workload = WORKLOADS[name]
    sizes = workload.usual_size, 10 * workload.usual_size
    folders = [made(name, size, keep) for size in sizes]
    print(f"\n| {name} | {sizes[0]:,} {workload.unit} | {sizes[1]:,} | times |")
    print("| --- | --- | --- | --- |")
    timings: dict[str, Callable[[Path], list[float]]] = {
        **{f"`sag {c}`": partial(time_command, command=c) for c in workload.commands},
        **{
            f"page {page or 'overview'}": partial(in_new_process, work=partial(time_page, page))
            for page in workload.pages
        },
    }
    for title, timing in timings.items():
        if only in title:
            usual, large = (on_a_copy(folder, timing) for folder in folders)
            times = max(b / a for a, b in zip(usual, large, strict=True))
            cells = ("; ".join(f"{took:.2f}" for took in seconds) for seconds in (usual, large))
            print(f"| {title} | {' | '.join(cells)} | {times:.1f} |", flush=True)


def main() -> None:
    every = [*WORKLOADS, "peers"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="WORKLOAD", help=", ".join(every))
    parser.add_argument("--only", default="", help="Time only the rows that have these words.")
    parser.add_argument("--keep", type=Path, help="Keep the workspaces here, for the next time.")
    arguments = parser.parse_args()
    names = arguments.names or every
    if unknown := set(names) - set(every):
        parser.error(f"there is no workload {min(unknown)}")
    logging.disable(logging.WARNING)  # Streamlit warns that it has no browser
    sys.path.append(str(ROOT))
    for module in pkgutil.walk_packages(sag_core.ui.__path__, "sag_core.ui."):
        importlib.import_module(module.name)
    with tempfile.TemporaryDirectory() as scratch:
        for name in filter(names.__contains__, WORKLOADS):
            report(name, (arguments.keep or Path(scratch)).resolve(), arguments.only)
    if "peers" in names:
        import peers  # last, as the pages are timed without torch

        peers.report()


if __name__ == "__main__":
    main()
