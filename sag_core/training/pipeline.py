"""Carry out a plan: fit each model, predict its test answers, and store the run."""

import shutil
import time
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from sag_core.errors import NoScoreError, SagError
from sag_core.graders import Grader, Justifier, ModelFolders
from sag_core.progress import SILENT, Epoch, Progress
from sag_core.records import Answer, AnswerKey, NoScore, NoScoreCount, Prediction
from sag_core.settings import TrainSettings
from sag_core.store.database.codec import read_record, write_record
from sag_core.store.datasets import Dataset
from sag_core.store.disk.model_files import write_checksums
from sag_core.store.disk.unfinished import unfinished_folder
from sag_core.store.results.runs import (
    Graded,
    ModelRecord,
    Run,
    RunRecord,
    Unscored,
    check_run_name,
    save_run,
    tested_answer,
)
from sag_core.training.calls import require_calls, spend_calls
from sag_core.training.data_versions import data_versions
from sag_core.training.justification import choose_gaps
from sag_core.training.parallel import claimed_parts
from sag_core.training.plan import Plan, PlannedModel, count_calls
from sag_core.training.provenance import library_versions, provenance
from sag_core.training.staging import is_staged, training_folder
from sag_core.training.trainer import HasNotes, get_trainer
from sag_core.wording import plural

CALLS_BETWEEN_REPORTS = 32


@dataclass(frozen=True)
class FittedModel:
    """A finished model's record, and its results for its test answers."""

    record: ModelRecord
    predictions: list[Prediction | NoScore]


def model_folders(run_folder: Path, model: int, dataset: Dataset | None = None) -> ModelFolders:
    """Return the folders of a run's model with this number."""
    return ModelFolders(run_folder / f"model-{model}", run_folder / "common", dataset)


def train(plan: Plan, name: str, progress: Progress = SILENT) -> Run:
    """Train and store a run.

    After an interruption, the same call goes on where it stopped. If the data, a setting, a library
    or a pretrained file has changed meanwhile, it starts again. An expensive grader needs
    `allow_calls(plan.calls)` around it.
    """
    workspace = plan.dataset.workspace
    name = check_run_name(workspace, name)
    require_calls(plan.call_cost, plan.calls)
    fingerprint = plan.fingerprint
    if not is_staged(unfinished_folder(workspace, name), fingerprint):
        workspace.check_cost(plan.cost)
    with training_folder(plan.dataset, name, fingerprint) as folder:
        _fit_models(plan, folder, progress, waits=True)
        if plan.fingerprint != fingerprint:
            raise SagError("The encoder or the word vectors changed during training. Train again.")
        fitted = [
            read_record(_result_file(folder, index), FittedModel)
            for index in range(len(plan.models))
        ]
        for claim in folder.glob("*.lock"):
            claim.unlink(missing_ok=True)
        notes = [*plan.notes, *(note for model in fitted for note in model.record.notes)]
        tested = _graded(plan, fitted)
        _refuse_empty_run(tested)
        notes += unscored_notes(sum(isinstance(one, Unscored) for one in tested))
        record = RunRecord(
            plan.settings,
            dict(plan.questions),
            tuple(model.record for model in fitted),
            plan.cross_validated,
            library_versions() | data_versions(plan),
            tuple(dict.fromkeys(notes)),
            get_trainer(plan.settings.grader).scores_new_text,
            plan.call_cost,
        )
        write_checksums(folder)
        return save_run(plan.dataset, name, record, plan.trained_on, tested, folder)


def help_train(plan: Plan, name: str) -> None:
    """Fit models of a run that another process is training, while any are left."""
    if is_staged(folder := unfinished_folder(plan.dataset.workspace, name), plan.fingerprint):
        _fit_models(plan, folder, SILENT, waits=False)


def fit_model(
    settings: TrainSettings, model: PlannedModel, folders: ModelFolders, progress: Progress
) -> tuple[FittedModel, Grader]:
    """Train one model, load it again and predict each of its test answers once."""
    started = time.monotonic()
    trainer, training_data = get_trainer(settings.grader), model.training_data
    call_cost = trainer.call_cost(settings)
    calls = count_calls(settings, [model])
    spend_calls(call_cost, calls)
    fit_share = 1 - len(model.test) / calls if calls else 0.96
    curve: list[Epoch] = []

    def note_epoch(epoch: Epoch) -> None:
        curve.append(epoch)
        progress.epoch(epoch)

    folders.own.mkdir(parents=True)
    fit = trainer.fit(
        settings, training_data, folders, Progress(progress.step, note_epoch).part(0, fit_share)
    )
    # Predictions come from the stored model, so they are what anyone who loads it gets.
    grader = trainer.load(folders)
    predictions: dict[AnswerKey, Prediction | NoScore] = {}
    for name, question in training_data.questions.items():
        answers = [answer for answer in model.test if answer.question_id == name]
        at_once = CALLS_BETWEEN_REPORTS if calls else max(1, len(answers))
        for test in (answers[at : at + at_once] for at in range(0, len(answers), at_once)):
            share = len(predictions) / len(model.test)
            progress.part(fit_share, 1).step(share, "scoring the test answers")
            predictions.update(
                zip([a.key for a in test], grader.predict(question, test), strict=True)
            )
    gaps = {}
    if "justification" in grader.abilities and isinstance(grader, Justifier) and not call_cost:
        gaps = choose_gaps(grader, training_data)
    notes = (
        grader.notes_on(training_data.questions, model.test) if isinstance(grader, HasNotes) else ()
    )
    record = ModelRecord(
        model.label,
        tuple(training_data.questions),
        grader.abilities,
        len(training_data.train),
        len(training_data.dev),
        {**fit.chosen, **provenance(settings, training_data)},
        tuple(curve),
        gaps,
        (*fit.notes, *notes),
        time.monotonic() - started,
    )
    return FittedModel(record, [predictions[answer.key] for answer in model.test]), grader


def unscored_notes(count: int) -> list[str]:
    """Return a run's note on its test answers that got no score; none if `count` is 0."""
    note = f"The figures leave out {plural(count, 'test answer')} that got no score."
    return [note] if count else []


def commonest_scores(answers: Iterable[Answer]) -> dict[str, float]:
    """Return each question's commonest score. Of equally common ones, it is the lowest."""
    counts = Counter(sorted((answer.question_id, answer.score or 0.0) for answer in answers))
    return {name: score for (name, score), _ in reversed(counts.most_common())}


def _refuse_empty_run(tested: Sequence[Graded | Unscored]) -> None:
    """Raise NoScoreError if the grader gave no score. One for a blank answer does not count."""
    failed = NoScoreCount.among(one.prediction for one in tested if one.answer.text.strip())
    if failed.is_all:
        raise NoScoreError(
            f"No run was saved, as the grader gave no score for any test answer. {failed.reason}",
            failed.reason,
        )


def _graded(plan: Plan, fitted: Sequence[FittedModel]) -> list[Graded | Unscored]:
    # Over all folds together: a fold's own commonest score is the one that its test part lacks.
    majority = commonest_scores({answer for data in plan.per_model for answer in data.answers})
    return [
        tested_answer(answer, prediction, index, majority.get(answer.question_id))
        for index, (model, result) in enumerate(zip(plan.models, fitted, strict=True))
        for answer, prediction in zip(model.test, result.predictions, strict=True)
    ]


def _fit_models(plan: Plan, folder: Path, progress: Progress, *, waits: bool) -> None:
    count, names = len(plan.models), [f"model-{index}" for index in range(len(plan.models))]
    for index, done in claimed_parts(
        folder, names, lambda index: _result_file(folder, index).exists(), progress, waits=waits
    ):
        model, folders = plan.models[index], model_folders(folder, index, plan.dataset)
        shutil.rmtree(folders.own, ignore_errors=True)
        fitted = fit_model(plan.settings, model, folders, progress.nth(done, count, model.label))[0]
        shutil.rmtree(folders.scratch, ignore_errors=True)
        partial = folders.own / "result.partial"
        write_record(partial, fitted)
        partial.replace(_result_file(folder, index))


def _result_file(run_folder: Path, model: int) -> Path:
    return model_folders(run_folder, model).own / "result.json"
