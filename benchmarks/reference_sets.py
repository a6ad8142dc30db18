"""The public sets on which the reference grader is fitted and measured, with their readings.

They are read from the folder `SAG_DATA`. The networks' vectors are cached in `SAG_READINGS`.
"""

import csv
import os
import random
from collections import defaultdict
from dataclasses import replace
from functools import cache
from pathlib import Path

from platformdirs import user_cache_path

from sag_core.formats import Upload, read_files
from sag_core.graders.reference import Reading, read_answers
from sag_core.records import Answer, Question, Scale
from sag_core.store.merging.inference import infer_question

CACHE = Path(os.environ.get("SAG_READINGS") or user_cache_path("sag-lens") / "readings")

_SEMEVAL_TEST = "semeval-2013/test/3way/sciEntsBank"
_EXAMPLES = Path(__file__).parents[1] / "sag_core" / "examples"
SETS = {
    "scientsbank-train": ("semeval-2013/training/3way/sciEntsBank", None, None),
    "beetle-train": ("semeval-2013/training/3way/beetle", 19, 30),
    "saf-train": ("saf/training", 10, 30),
    "beetle-train-whole": ("semeval-2013/training/3way/beetle", None, None),
    "beetle-unseen-questions": ("semeval-2013/test/3way/beetle/test-unseen-questions", None, None),
    "saf-train-whole": ("saf/training", None, None),
    "scientsbank-unseen-questions": (f"{_SEMEVAL_TEST}/test-unseen-questions", None, None),
    "scientsbank-unseen-domains": (f"{_SEMEVAL_TEST}/test-unseen-domains", None, None),
    "saf-unseen-questions": ("saf/unseen_questions", None, None),
    "sprag": ("sprag", None, None),
    "german": ("languages/de", None, 25),
    "chinese": ("languages/zh", 8, 25),
    "scientsbank-classes": (f"{_SEMEVAL_TEST}/test-unseen-questions", None, 30),
    "sprag-classes": ("sprag", 57, 30),
    "nn-exam": ("nn-exam", 20, 30),
    "alice": ("alice", None, 30),
    "khan": ("khan", None, 30),
    # Model-written and model-labelled: each question has several short model answers.
    "short-answers": (str(Path(__file__).with_name("short_answers")), None, None),
    "english-example": (str(_EXAMPLES / "english"), None, 60),
    "japanese-example": (str(_EXAMPLES / "japanese"), None, 60),
}
"""By name, a set's folder, and how many questions and answers to each are used; None is all."""
_STRIDE = 7919
"""A prime. Questions are taken in steps of it, which spreads them over a set's topics."""
TRAINING = ("scientsbank-train", "beetle-train", "saf-train")

_FIVE_WAY = "scientsbank/as-published/data/flat_semeval5way_train.csv"
_PARTIAL_CREDIT = {"correct": 2.0, "partially_correct_incomplete": 1.0}


def load_answers(name: str) -> list[tuple[Question, list[Answer]]]:
    """A set's questions with their answers. SemEval's are scored two-way: correct 1, else 0."""
    folder, most_questions, most = SETS[name]
    place = Path(os.environ["SAG_DATA"]) / folder
    files = sorted(place.glob("*.xml")) or [place / "answers.csv", place / "questions.csv"]
    bundle = read_files(Upload(file.name, file.read_bytes()) for file in files)
    by_question = defaultdict(list)
    for entry in bundle.answers:
        by_question[entry.record.question_id].append(entry.record)
    loaded = []
    for stated in bundle.questions or bundle.implied_questions:
        question, answers = infer_question(stated.record, by_question[stated.record.question_id])
        if folder.startswith("semeval"):
            question = replace(question, max_score=1.0, scale=Scale((0.0, 1.0)))
            answers = [replace(a, score=float(a.extra["label"] == "correct")) for a in answers]
        if most and len(answers) > most:
            answers = random.Random(question.question_id).sample(answers, most)
        loaded.append((question, answers))
    spread = sorted(range(len(loaded)), key=lambda place: place * _STRIDE % len(loaded))
    return [loaded[place] for place in sorted(spread[:most_questions])]


def load_set(name: str) -> list[tuple[Question, list[Answer], list[Reading]]]:
    """A set's questions, each with its answers and their readings."""
    return [
        (question, answers, read_answers(question, [answer.text for answer in answers], CACHE))
        for question, answers in load_answers(name)
    ]


def with_partial_credit(question: Question, answers: list[Answer]) -> tuple[Question, list[Answer]]:
    """A SemEval training question scored 0 to 2 by its five-way labels; any other as it is."""
    if "label" not in answers[0].extra:
        return question, answers
    labels = [_five_way_labels()[question.prompt.strip(), a.text.strip()] for a in answers]
    return replace(question, max_score=2.0, scale=Scale((0.0, 1.0, 2.0))), [
        # The same text can have two labels, so the answer's own decides whether it is correct.
        replace(answer, score=2.0 if answer.score else min(1.0, _PARTIAL_CREDIT.get(label, 0.0)))
        for answer, label in zip(answers, labels, strict=True)
    ]


@cache
def _five_way_labels() -> dict[tuple[str, str], str]:
    with (Path(os.environ["SAG_DATA"]) / _FIVE_WAY).open(encoding="utf-8") as file:
        return {
            (row["question_text"].strip(), row["student_answers"].strip()): row["label"]
            for row in csv.DictReader(file)
        }
