"""How long a class takes to get its proposals, and to follow a mark or a tick.

python benchmarks/marking_speed.py [--set scientsbank-train] [--students 30] [--questions 5]

The page's reading job runs in this process. Its time includes importing torch and loading the
models, which have to be downloaded already. Ticks are timed in the library and in Chromium.
"""

import argparse
import os
import statistics
import sys
import tempfile
import time
from itertools import cycle, islice
from pathlib import Path

import pandas as pd
from reference_sets import load_answers
from streamlit.testing.v1 import AppTest

import sag_core as sag
from sag_core.common.sampling import seeded
from sag_core.config import limit_thread_spinning
from sag_core.jobs.work import carry_out
from sag_core.store.jobs import active_jobs, take_job

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from browsing import chromium, server, settle, visit  # type: ignore[import-not-found]

MARKS = 20
# From pressing a key until the page has the server's sum, which comes with the class's new counts.
TIME_A_TICK = """sum => new Promise((done) => {
  const start = performance.now();
  window.dispatchEvent(new KeyboardEvent("keydown", { key: "a" }));
  new MutationObserver(() => sum.matches(".waiting") || done((performance.now() - start) / 1000))
    .observe(sum, { attributes: true });
})"""
SCRIPT = f"""
import streamlit as st
from sag_core.ui.sign_in import routing
routing.serve({{"": [st.Page({str(Path(__file__).parents[1] / "pages/grade.py")!r})]}})
"""


def load_class(name: str, students: int, count: int) -> sag.Dataset:
    """Random questions of the set. A question with too few answers gets others' as well."""
    whole = load_answers(name)
    others = [answer for _, group in whole for answer in group]
    answers, questions = [], []
    for question, group in seeded("speed").sample(whole, count):
        assert question.scale
        key = question.question_id
        levels = " ".join(map(str, question.scale.levels))
        questions.append([key, question.prompt, question.reference, levels])
        answers += [[key, answer.text] for answer in islice(cycle([*group, *others]), students)]
    return sag.load(
        pd.DataFrame(answers, columns=["question_id", "text"]),
        pd.DataFrame(questions, columns=["question_id", "prompt", "reference", "levels"]),
        name="class",
    )


def report(what: str, seconds: list[float]) -> None:
    slowest = [round(took * 1000) for took in sorted(seconds)[-2:]]
    median = statistics.median(seconds) * 1000
    print(f"{len(seconds)} {what}: median {median:.0f} ms, slowest two {slowest} ms", flush=True)


def time_ticks(data: sag.Dataset) -> None:
    """Tick the first idea of the first question's answers, in the library and then on the page."""
    marking, seconds = data.marking(data.questions().question_id[0]), []
    for row in marking.ideas().drop_duplicates("answer_id").head(MARKS // 2).to_dict("records"):
        start = time.perf_counter()
        marking.mark(row["answer_id"], items={row["item"]: row["points"]})
        marking.ideas()
        seconds.append(time.perf_counter() - start)
    report("ticks in the library, each until the class's ideas are a DataFrame", seconds)
    with server({}) as address, chromium() as browser:
        page, seconds = visit(browser, f"{address}/grade"), []
        for _ in range(MARKS):
            page.locator(".sum").wait_for()
            settle(page)
            seconds.append(page.locator(".sum").evaluate(TIME_A_TICK))
    report("ticks in the browser, each until it shows the class's ideas", seconds)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--set", default="scientsbank-train")
    parser.add_argument("--students", type=int, default=30)
    parser.add_argument("--questions", type=int, default=5)
    arguments = parser.parse_args()
    limit_thread_spinning()
    data = load_class(arguments.set, arguments.students, arguments.questions)
    workspace, page = data.stored.workspace, AppTest.from_string(SCRIPT, default_timeout=120)
    page.run()
    assert "torch" not in sys.modules
    start = time.perf_counter()
    for job in filter(None, map(take_job, active_jobs(workspace))):
        carry_out(job)
    page.run()
    print(f"proposals for all answers: {time.perf_counter() - start:.1f} s", flush=True)
    time_ticks(data)
    seconds = []
    for name in data.questions().question_id:
        page.selectbox(key="choice_question").select(name).run()
        for _ in range(MARKS):
            confirm = next((b for b in page.button if b.label.startswith("Confirm")), None)
            if not confirm:
                break
            start = time.perf_counter()
            confirm.click().run()
            seconds.append(time.perf_counter() - start)
            if page.exception:
                sys.exit(page.exception[0].message)
    report("marks, each until the page is drawn again", seconds)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as home:
        os.environ.update(SAG_HOME=home, SAG_EXAMPLES="false")
        main()
