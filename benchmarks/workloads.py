"""The workspaces that `speed.py` times, each made at a given size from the data in `SAG_DATA`.

Each function fills the workspace in `SAG_HOME` with the data set `data`. Any run is named `run`.
"""

import os
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd

import sag_core as sag

_OPENINGS = ["", "I think ", "Well, ", "My answer: ", "In short, ", "We saw that ", "Basically "]
_OPENINGS += ["Probably ", "I would say ", "As we learnt, "]
"""With these, the 30 or more real answers to a question give 300 different texts."""
_MARKS = 10


def _table(name: str) -> pd.DataFrame:
    return pd.read_csv(Path(os.environ["SAG_DATA"]) / name, keep_default_na=False)


def _asap_answers(count: int) -> pd.DataFrame:
    """Return answers to the three prompts of ASAP-SAS that have a rubric, each another text."""
    real = _table("asap-sas/answers.csv").query("question_id in (1, 5, 6)")
    answers = real.sample(count, replace=count > len(real), random_state=0)
    times = answers.groupby("answer_id").cumcount().to_numpy()
    texts = [f"{text} ({n})" if n else text for text, n in zip(answers.text, times, strict=True)]
    return answers.assign(answer_id=range(count), text=texts, split="test").reset_index(drop=True)


def _load_asap(answers: pd.DataFrame) -> sag.Dataset:
    questions = _table("asap-sas/questions.csv").query("question_id in (1, 5, 6)")
    return sag.load(answers, questions, _table("asap-sas/rubric.csv"), name="data")


def _outputs(answers: pd.DataFrame, seed: int = 0, highest: int = 3) -> pd.DataFrame:
    """Return a made-up grader's scores, of which most are right."""
    draw, count = np.random.default_rng(seed), len(answers)
    guesses = draw.integers(highest + 1, size=count)
    scores = np.where(draw.random(count) < 0.6, answers.score, guesses)
    confidence = draw.uniform(0.3, 1, count).round(3)
    return answers[["question_id", "answer_id"]].assign(predicted=scores, confidence=confidence)


def trained(answers: int) -> None:
    """Make a `quick` run and an attached one, on answers that two people have highlighted."""
    table = _asap_answers(answers)
    table["split"] = ["test" if n % 3 == 0 else "train" for n in range(answers)]
    highlights = [
        {"question_id": row["question_id"], "answer_id": row["answer_id"], "annotator": name}
        | {"start": 0, "end": len(" ".join(row["text"].split(" ")[:words]))}
        for row in table.query("split == 'test'").to_dict("records")
        for name, words in (("A", 4), ("B", 6))
    ]
    data = _load_asap(table)
    sag.load(annotations=pd.DataFrame(highlights), name="data")
    data.attach("other", predictions=_outputs(table.query("split == 'test'")))
    data.train("quick", name="run")
    table[["question_id", "answer_id", "text"]].to_csv("new.csv", index=False)
    table.to_csv("graded.csv", index=False)
    _outputs(table.query("split == 'test'"), 1).to_csv("outputs.csv", index=False)


def rationales(answers: int) -> None:
    """Attach scores with GPT-3.5's rationales, each of which also quotes its answer."""
    table = _asap_answers(answers)
    real = _table("asap-llm/predictions.csv").rationale.sample(
        answers, replace=True, random_state=0
    )
    quoting = [
        f'The student writes "{" ".join(text.split()[1:7])}". {rationale}'
        for text, rationale in zip(table.text, real, strict=True)
    ]
    _load_asap(table).attach("run", predictions=_outputs(table).assign(rationale=quoting))


def questions(count: int) -> None:
    """Attach scores for this many questions, with ten answers and two raters each."""
    table = _asap_answers(10 * count).assign(question_id=np.arange(10 * count) // 10)
    scales = pd.DataFrame({"question_id": range(count), "prompt": "Why?", "max_score": 3})
    sag.load(table, scales, name="data").attach("run", predictions=_outputs(table))


def runs(count: int) -> None:
    """Attach this many graders' scores for 800 answers to 20 questions, with three raters."""
    files = [Path(os.environ["SAG_DATA"]) / "khan" / f"{n}.csv" for n in ("answers", "questions")]
    data, table = sag.load(*files, name="data"), _table("khan/answers.csv")
    for seed in range(count):
        outputs = _outputs(table, seed, highest=1)
        data.attach(f"run {seed}" if seed < count - 1 else "run", predictions=outputs)


def _class_tables(students: int, question_count: int) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return a class's answers with their true scores, and its questions from SciEntsBank."""
    real, stated = _table("scientsbank/answers.csv"), _table("scientsbank/questions.csv")
    enough = stated.question_id.map(real.question_id.value_counts()) >= 30
    stated = stated[enough].head(question_count)
    rows = []
    for name in stated.question_id:
        given = real[real.question_id == name].to_dict("records")
        for student in range(students):
            opening, answer = divmod(student, len(given))
            text = _OPENINGS[opening] + given[answer]["text"]
            rows.append([name, f"s{student}", text, given[answer]["score"]])
    return pd.DataFrame(rows, columns=["question_id", "answer_id", "text", "score"]), stated


def _mark(data: sag.Dataset, table: pd.DataFrame, grader: str | None = None) -> None:
    """Give ten answers to each question their true score, and accept the other proposals."""
    scores = {(r["question_id"], r["answer_id"]): r["score"] for r in table.to_dict("records")}
    for name in table.question_id.unique():
        marking = data.marking(name, grader=grader)
        for answer_id in marking.queue().answer_id[:_MARKS]:
            marking.mark(answer_id, scores[name, answer_id])
        with suppress(sag.SagError):  # where ten marks are too few, the question stays open
            marking.accept()


def marked_class(students: int, question_count: int = 5) -> None:
    """Mark a class from its model answers."""
    table, stated = _class_tables(students, question_count)
    _mark(sag.load(table.drop(columns="score"), stated, name="data"), table)


def class_from_a_run(students: int) -> None:
    """Mark a class whose proposals start from an attached grader's scores."""
    table, stated = _class_tables(students, 5)
    data = sag.load(table.drop(columns="score"), stated, name="data")
    data.attach("run", predictions=_outputs(table, highest=2))
    _mark(data, table, "run")


def second_class(students: int) -> None:
    """Mark a class that starts from the marks of an earlier one of the same size."""
    table, stated = _class_tables(students, 5)
    _mark(sag.load(table.drop(columns="score"), stated, name="earlier"), table)
    table = table.assign(text=table.text + " That is all.")
    _mark(
        sag.load(table.drop(columns="score"), stated, name="data", earlier_class="earlier"), table
    )
