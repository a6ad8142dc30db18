"""Carry out a plan: fit each model, predict its test answers, and store the run."""

import hashlib
import json
import platform
import shutil
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

from filelock import FileLock, Timeout

from sag_core.errors import SagError
from sag_core.graders import Grader, Justifier, ModelFolders
from sag_core.progress import SILENT, Epoch, Progress
from sag_core.records import AnswerKey, Prediction
from sag_core.settings import TrainSettings
from sag_core.store.codec import from_json, to_json
from sag_core.store.runs import Graded, ModelRecord, Run, RunRecord, check_run_name, save_run
from sag_core.store.workspace import Workspace
from sag_core.training.justification import choose_gaps
from sag_core.training.plan import Plan, PlannedModel
from sag_core.training.trainer import get_trainer

_LIBRARIES = ("sag-lens", "torch", "transformers", "captum", "rapidfuzz", "nltk", "fugashi")
_SECONDS_TO_KEEP_UNFINISHED = 14 * 24 * 3600
_RESULT_FILE = "result.json"
_PLAN_FILE = "plan.sha256"


@dataclass(frozen=True)
class FittedModel:
    record: ModelRecord
    predictions: list[Prediction]


def model_folders(run_folder: Path, model: int) -> ModelFolders:
    return ModelFolders(run_folder / f"model-{model}", run_folder / "common")


def train(plan: Plan, name: str, progress: Progress = SILENT) -> Run:
    """Train and store a run. After an interruption, the same call keeps the finished models."""
    workspace = plan.dataset.workspace
    name = check_run_name(workspace, name)
    fitted = []
    with _staging(plan, name) as folder:
        for index, model in enumerate(plan.models):
            part = progress.nth(index, len(plan.models), model.label)
            fitted.append(_fit_or_resume(plan.settings, model, folder, index, part))
        record = RunRecord(
            plan.settings,
            dict(plan.questions),
            tuple(model.record for model in fitted),
            plan.cross_validated,
            {"python": platform.python_version()} | {lib: version(lib) for lib in _LIBRARIES},
            tuple(dict.fromkeys([*plan.notes, *(n for m in fitted for n in m.record.notes)])),
        )
        trained_on = [
            {"train": [a.key for a in m.lesson.train], "dev": [a.key for a in m.lesson.dev]}
            for m in plan.models
        ]
        return save_run(plan.dataset, name, record, trained_on, _graded(plan, fitted), folder)


def fit_model(
    settings: TrainSettings, model: PlannedModel, folders: ModelFolders, progress: Progress
) -> tuple[FittedModel, Grader]:
    started = time.monotonic()
    trainer, lesson = get_trainer(settings.grader), model.lesson
    curve: list[Epoch] = []

    def note_epoch(epoch: Epoch) -> None:
        curve.append(epoch)
        progress.epoch(epoch)

    folders.own.mkdir(parents=True)
    folders.common.mkdir(exist_ok=True)
    fit = trainer.fit(settings, lesson, folders, Progress(progress.step, note_epoch).part(0, 0.96))
    progress.step(0.96, "scoring the test answers")
    # Predictions come from the stored model, so they are what anyone who loads it gets.
    grader = trainer.load(folders)
    predictions: dict[AnswerKey, Prediction] = {}
    for name, question in lesson.questions.items():
        if test := [answer for answer in model.test if answer.question_id == name]:
            predictions.update(
                zip([a.key for a in test], grader.predict(question, test), strict=True)
            )
    justifies = "justification" in grader.abilities
    record = ModelRecord(
        model.label,
        tuple(lesson.questions),
        grader.abilities,
        len(lesson.train),
        len(lesson.dev),
        fit.chosen,
        tuple(curve),
        choose_gaps(grader, lesson) if justifies and isinstance(grader, Justifier) else {},
        fit.notes,
        time.monotonic() - started,
    )
    return FittedModel(record, [predictions[answer.key] for answer in model.test]), grader


def _graded(plan: Plan, fitted: Sequence[FittedModel]) -> list[Graded]:
    # Over all folds together: a fold's own commonest score is the one that its test part lacks.
    seen = {answer for model in plan.models for answer in (*model.lesson.train, *model.lesson.dev)}
    counts = Counter(sorted((answer.question_id, answer.score or 0.0) for answer in seen))
    majority = {name: score for (name, score), _ in reversed(counts.most_common())}
    return [
        Graded(answer, prediction, index, majority.get(answer.question_id))
        for index, (model, own) in enumerate(zip(plan.models, fitted, strict=True))
        for answer, prediction in zip(model.test, own.predictions, strict=True)
    ]


def _fit_or_resume(
    settings: TrainSettings, model: PlannedModel, run_folder: Path, index: int, progress: Progress
) -> FittedModel:
    folders = model_folders(run_folder, index)
    result = folders.own / _RESULT_FILE
    if result.exists():
        fitted = from_json(FittedModel, json.loads(result.read_text("utf-8")))
        for epoch in fitted.record.curve:
            progress.epoch(epoch)
        return fitted
    shutil.rmtree(folders.own, ignore_errors=True)
    if index == 0:  # the common files are whole only once a model has finished
        shutil.rmtree(folders.common, ignore_errors=True)
    fitted = fit_model(settings, model, folders, progress)[0]
    partial = result.with_suffix(".partial")
    partial.write_text(json.dumps(to_json(fitted)), "utf-8")
    partial.replace(result)
    shutil.rmtree(folders.scratch, ignore_errors=True)
    return fitted


def _staging_folder(workspace: Workspace, name: str) -> Path:
    return workspace.models_folder / "unfinished" / hashlib.sha256(name.encode()).hexdigest()[:24]


def discard_unfinished(workspace: Workspace, name: str) -> None:
    shutil.rmtree(_staging_folder(workspace, name), ignore_errors=True)


def sweep_unfinished(workspace: Workspace) -> None:
    """Free the disk of trainings that were interrupted long ago and never taken up again."""
    for folder in _staging_folder(workspace, "").parent.glob("*/"):
        if time.time() - folder.stat().st_mtime > _SECONDS_TO_KEEP_UNFINISHED:
            shutil.rmtree(folder, ignore_errors=True)


@contextmanager
def _staging(plan: Plan, name: str) -> Iterator[Path]:
    """A folder that survives a killed process, and is reused only for the very same plan."""
    folder = _staging_folder(plan.dataset.workspace, name)
    folder.parent.mkdir(parents=True, exist_ok=True)
    fingerprint = hashlib.sha256(repr((plan.settings, plan.models)).encode()).hexdigest()
    try:
        lock = FileLock(folder.with_suffix(".lock")).acquire(timeout=5)
    except Timeout as error:
        raise SagError(f"A run “{name}” is being trained already.") from error
    with lock:
        marker = folder / _PLAN_FILE
        if not marker.exists() or marker.read_text() != fingerprint:
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir()
            marker.write_text(fingerprint)
        try:
            yield folder
        except Exception:
            shutil.rmtree(folder, ignore_errors=True)
            raise
