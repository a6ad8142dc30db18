"""A stored run's models, loaded and used on new answers."""

import threading
from collections import defaultdict
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

from sag_core.errors import SagError
from sag_core.graders import Grader, mean_prediction
from sag_core.graders.external.function import LIVE_FUNCTIONS
from sag_core.progress import SILENT, Progress
from sag_core.records import Answer, NoScore, Prediction, Question
from sag_core.store.datasets import Dataset
from sag_core.store.disk.model_files import find_damage
from sag_core.store.results.runs import Run
from sag_core.training.calls import MeteredGrader, require_calls
from sag_core.training.pipeline import model_folders
from sag_core.training.recipe_options import may_call
from sag_core.training.trainer import get_trainer, is_attached
from sag_core.training.unseen import reads_question

_ANSWERS_AT_ONCE = 512
_LOADING = threading.Lock()


def load_grader(run: Run, model: int) -> Grader:
    """Return one of the run's models. The error for a missing or damaged file names that file.

    An expensive grader's calls fail outside `allow_calls`.
    """
    check_callable(run)
    grader = LIVE_FUNCTIONS.get(run.folder) or load_stored_grader(run, model)
    return MeteredGrader(grader, run.record.call_cost) if run.record.call_cost else grader


def load_stored_grader(run: Run, model: int) -> Grader:
    """Return the grader in the model's folder. If the run scores no new text, it only looks up."""
    # A handle changes with every write, so it would have other graders loaded again and again.
    dataset = run.dataset if run.record.call_cost else None
    with _LOADING:  # or each of several users would load a copy
        try:
            return _load(run.record.settings.grader, run.folder, model, dataset)
        except _DamagedError as error:
            again = "attach" if is_attached(run.record.settings.grader) else "train"
            raise SagError(
                f"The run “{run.name}” cannot be used: {error} (in {run.folder}). "
                f"Restore it from a backup, or {again} it again."
            ) from error


def why_not_callable(run: Run) -> str:
    """Return why the run's grader cannot score a new text, as a sentence; empty if it can."""
    if run.record.scores_new_text:
        return ""
    if run.record.is_function:
        return (
            f"The run “{run.name}” is a Python function, which scores new text only in the "
            "notebook or script that attached it. Weights that run.explain(…) computes there "
            "are stored."
        )
    return f"The run “{run.name}” has only stored predictions, and scores no new text."


def check_callable(run: Run, calls: int = 0) -> None:
    """Raise SagError unless the run's grader may now score this many texts."""
    if reason := why_not_callable(run):
        raise SagError(reason)
    if run.record.call_cost and not may_call(run.dataset.workspace, run.record.settings):
        raise SagError(f"The grader of “{run.name}” cannot be called in this demo.")
    require_calls(run.record.call_cost, calls)


def models_of(run: Run, question_id: str) -> list[int]:
    """Return the numbers of the run's models that grade the question: one, or one for each fold."""
    return [i for i, model in enumerate(run.record.models) if question_id in model.question_ids]


class _DamagedError(Exception):
    """A model's files cannot be loaded. The message says why."""


@lru_cache(maxsize=2)
def _load(grader: str, run_folder: Path, model: int, dataset: Dataset | None) -> Grader:
    if damage := find_damage(run_folder, [model]):
        raise _DamagedError(damage)
    trainer = get_trainer(grader)
    try:
        return trainer.load(model_folders(run_folder, model, dataset))
    except (SagError, MemoryError):
        raise
    except Exception as error:  # each library has its own, for a file that is not what it expects
        cause = str(error).partition("\n")[0].rstrip(".")[:300]
        raise _DamagedError(
            f"model-{model} could not be loaded, with {type(error).__name__}: {cause}"
        ) from error


def run_question(run: Run, question_id: str) -> Question:
    """Return the question as it was when the run was trained."""
    if question_id not in run.record.questions:
        known = ", ".join(list(run.record.questions)[:15])
        hint = " A new one needs its prompt, reference and scale." if reads_question(run) else ""
        raise SagError(
            f"the run “{run.name}” has no question {question_id}; it grades {known}.{hint}"
        )
    return run.record.questions[question_id]


def grade(
    run: Run, answers: Sequence[Answer], progress: Progress = SILENT
) -> list[Prediction | NoScore]:
    """Score new answers. A cross-validated question gets the mean of its folds' models.

    An expensive grader is called once for each answer, so only its first fold's model is used.
    Where the recipe can pool its folds' models into one, that one is used. An answer that any of
    the models gives no score gets none, as the mean of the rest would be another grader's.
    """
    positions = defaultdict(list)
    for position, answer in enumerate(answers):
        positions[run_question(run, answer.question_id).question_id].append(position)
    check_callable(run, len(answers))
    folds = range(len(run.record.models)) if run.record.cross_validated else ()
    trainer = get_trainer(run.record.settings.grader)
    pooled = trainer.pool(load_grader(run, index) for index in folds) if folds else None
    tasks = sorted(
        (index, name, indices[start : start + _ANSWERS_AT_ONCE])
        for name, indices in positions.items()
        for index in models_of(run, name)[: 1 if pooled or run.record.call_cost else None]
        for start in range(0, len(indices), _ANSWERS_AT_ONCE)
    )
    votes: list[list[Prediction | NoScore]] = [[] for _ in answers]
    for done, (index, name, chunk) in enumerate(tasks):
        progress.step(done / len(tasks), "grading")
        chosen = [answers[position] for position in chunk]
        grader = pooled or load_grader(run, index)
        predictions = grader.predict(run.record.questions[name], chosen)
        for position, prediction in zip(chunk, predictions, strict=True):
            votes[position].append(prediction)
    results: list[Prediction | NoScore] = []
    for answer, vote in zip(answers, votes, strict=True):
        scored = [prediction for prediction in vote if isinstance(prediction, Prediction)]
        failed = [result for result in vote if isinstance(result, NoScore)]
        question = run.record.questions[answer.question_id]
        results.append(failed[0] if failed else mean_prediction(question, scored))
    return results
