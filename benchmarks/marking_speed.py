"""How long a class takes to get its proposals, and the Grade page to follow a mark.

python benchmarks/marking_speed.py [--set scientsbank-train] [--students 30] [--questions 5]

The page's reading job runs in this process. Its time includes importing torch and loading the
models, which have to be downloaded already.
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

MARKS = 20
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
    print(
        f"{len(seconds)} marks, each until the page is drawn again: median "
        f"{statistics.median(seconds) * 1000:.0f} ms, slowest two "
        f"{[round(took * 1000) for took in sorted(seconds)[-2:]]} ms"
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as home:
        os.environ.update(SAG_HOME=home, SAG_EXAMPLES="false")
        main()
