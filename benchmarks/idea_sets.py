"""The questions on which the ideas are fitted and measured, read from the folder `SAG_DATA`.

`idea_labels.csv` says which ideas each of some training answers states, by their number in
`ideas_of`. The labels are model-labelled: a language model read the answers before it saw any
finding. The column `use` says whether a question fits the shipped weights, was only looked at
while choosing the design, or was held out of both.
"""

import csv
import os
import random
from collections import defaultdict
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from sag_core.formats import Upload, read_files
from sag_core.formats.bundle import Bundle
from sag_core.graders.reference import ideas_of
from sag_core.records import Answer, Question, Rubric
from sag_core.store.merging.inference import infer_question

_ANSWERS = 180
_FILES = {
    "asap-sas": ("answers-corrected.csv", "questions.csv", "rubric.csv"),
    "ists": ("answers.csv", "rubric.csv", "highlights.jsonl"),
    "saf": ("training/*.xml", "rubric.csv"),
}


@dataclass(frozen=True)
class Labelled:
    """A question with some of its answers, and which ideas each of them states."""

    name: str
    use: str
    question: Question
    answers: list[Answer]
    stated: NDArray[np.bool_]
    """By (answer, idea)."""


def bundle_of(name: str) -> Bundle:
    """Return all that a set's files hold."""
    folder = Path(os.environ["SAG_DATA"]) / name
    patterns = _FILES.get(name, ("answers.csv", "questions.csv"))
    files = [file for pattern in patterns for file in sorted(folder.glob(pattern))]
    return read_files(Upload(file.name, file.read_bytes()) for file in files)


@cache
def questions_of(name: str) -> dict[str, tuple[Question, list[Answer]]]:
    """Return a set's questions by id, each with its rubric, if it has one, and its answers."""
    bundle = bundle_of(name)
    answers, rows = defaultdict(list), defaultdict(list)
    for entry in bundle.answers:
        answers[entry.record.question_id].append(entry.record)
    for question_id, row in (entry.record for entry in bundle.rubric):
        rows[question_id].append(row)
    stated = {key: Question(key) for key in answers}
    stated |= {e.record.question_id: e.record for e in bundle.questions or bundle.implied_questions}
    return {
        key: infer_question(replace(stated[key], rubric=Rubric(tuple(rows[key]))), answers[key])
        for key in answers
    }


def labelled_questions() -> list[Labelled]:
    """Return the questions of `idea_labels.csv`."""
    labels: dict[tuple[str, str, str], dict[str, list[str]]] = defaultdict(dict)
    with Path(__file__).with_name("idea_labels.csv").open(encoding="utf-8") as file:
        for row in csv.DictReader(file):
            key = row["set"], row["question_id"], row["use"]
            labels[key][row["answer_id"]] = row["stated"].split()
    questions = []
    for (name, question_id, use), by_id in labels.items():
        question, answers = questions_of(name)[question_id]
        answers = [answer for answer in answers if answer.answer_id in by_id]
        numbers = [str(n + 1) for n in range(len(ideas_of(question)))]
        stated = np.array([np.isin(numbers, by_id[answer.answer_id]) for answer in answers])
        questions.append(Labelled(f"{name} {question_id}", use, question, answers, stated))
    return questions


def asap_classes(split: str = "train") -> list[tuple[Question, list[Answer]]]:
    """Return the three ASAP-SAS prompts that have key elements, with random answers of a split."""
    classes = []
    for question, answers in questions_of("asap-sas").values():
        if question.rubric:
            listed = [answer for answer in answers if answer.split == split]
            classes.append((question, random.Random(1).sample(listed, min(len(listed), _ANSWERS))))
    return classes
