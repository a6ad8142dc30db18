"""A stored run's models, loaded and put to new answers."""

import threading
from collections import defaultdict
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

from sag_core.errors import SagError
from sag_core.graders import Grader, mean_prediction
from sag_core.progress import SILENT, Progress
from sag_core.records import Answer, Prediction, Question
from sag_core.store.runs import Run
from sag_core.training.pipeline import model_folders
from sag_core.training.trainer import get_trainer

_ANSWERS_AT_ONCE = 512
_LOADING = threading.Lock()


def load_grader(run: Run, model: int) -> Grader:
    if not model_folders(run.folder, model).own.is_dir():
        raise SagError(f"The model files of the run “{run.name}” are missing from SAG_HOME.")
    with _LOADING:  # or each of several users would load a copy
        return _load(run.record.settings.grader, run.folder, model)


@lru_cache(maxsize=2)
def _load(grader: str, run_folder: Path, model: int) -> Grader:
    return get_trainer(grader).load(model_folders(run_folder, model))


def run_question(run: Run, question_id: str) -> Question:
    if question_id not in run.record.questions:
        known = ", ".join(list(run.record.questions)[:15])
        raise SagError(f"the run “{run.name}” has no question {question_id}; it grades {known}.")
    return run.record.questions[question_id]


def grade(run: Run, answers: Sequence[Answer], progress: Progress = SILENT) -> list[Prediction]:
    """Score new answers. A cross-validated question gets the mean of its folds' models."""
    positions = defaultdict(list)
    for position, answer in enumerate(answers):
        positions[run_question(run, answer.question_id).question_id].append(position)
    tasks = [
        (index, name, positions[name][start : start + _ANSWERS_AT_ONCE])
        for index, model in enumerate(run.record.models)
        for name in model.question_ids
        for start in range(0, len(positions[name]), _ANSWERS_AT_ONCE)
    ]
    votes: list[list[Prediction]] = [[] for _ in answers]
    for done, (index, name, chunk) in enumerate(tasks):
        progress.step(done / len(tasks), "grading")
        chosen = [answers[position] for position in chunk]
        predictions = load_grader(run, index).predict(run.record.questions[name], chosen)
        for position, prediction in zip(chunk, predictions, strict=True):
            votes[position].append(prediction)
    return [
        mean_prediction(run.record.questions[answer.question_id], vote)
        for answer, vote in zip(answers, votes, strict=True)
    ]
