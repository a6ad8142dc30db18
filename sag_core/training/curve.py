"""Wang et al.'s experiment: how good each recipe is with few training answers."""

import hashlib
import shutil
import uuid
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, replace
from itertools import product
from multiprocessing import get_context
from pathlib import Path

from filelock import FileLock, Timeout

from sag_core.common.grouping import grouped
from sag_core.errors import NoScoreError, ReadOnlyError, SagError
from sag_core.graders import Justifier
from sag_core.graders.base import WHOLE_ANSWER
from sag_core.metrics.overlap import Overlap
from sag_core.options import OptionValue
from sag_core.progress import SILENT, Progress
from sag_core.records import (
    Annotation,
    Answer,
    AnswerKey,
    CallCost,
    NoScore,
    NoScoreCount,
    Question,
    Rubric,
)
from sag_core.settings import CurveDesign, TrainSettings
from sag_core.store.datasets import Dataset, load_annotations, load_answers
from sag_core.store.disk.unfinished import unfinished_folder
from sag_core.store.results.curves import (
    Curve,
    CurveOrigin,
    ItemResult,
    PointResult,
    data_digest,
    forget_incomplete_points,
    has_point,
    save_curve,
    save_point,
)
from sag_core.training.calls import describe_calls, require_calls
from sag_core.training.folds import FOLDS, Fold, divide, is_cross_validated
from sag_core.training.justification import justification_cases, justification_overlap
from sag_core.training.marks import by_answer, of_one_source
from sag_core.training.parallel import claimed_parts
from sag_core.training.pipeline import fit_model, model_folders
from sag_core.training.plan import (
    PlannedModel,
    chosen_questions,
    count_calls,
    plan_model,
    why_untrainable,
)
from sag_core.training.provenance import library_versions, provenance
from sag_core.training.recipe_options import completed_settings, make_settings, options_of
from sag_core.training.staging import curve_folder
from sag_core.training.trainer import get_trainer, trainer_names
from sag_core.wording import duration, plural


@dataclass(frozen=True)
class CurveTask:
    """One model of a learning curve: a recipe at one size, with one seed."""

    recipe: str
    size: int
    settings: TrainSettings
    model: PlannedModel
    test_marks: Mapping[AnswerKey, Sequence[Annotation]]

    @property
    def fingerprint(self) -> str:
        """A hash that changes with anything that the result depends on, and with nothing else."""
        training_data = self.model.training_data
        is_supervisable = "supervision" in get_trainer(self.settings.grader).options
        ignores_rubric = is_supervisable and self.settings.supervision != "rubric"
        questions = [
            replace(q, rubric=Rubric(), matcher=None, threshold=None) if ignores_rubric else q
            for q in training_data.questions.values()
        ]
        answers = (
            training_data.train,
            training_data.dev,
            self.model.test,
            training_data.annotations,
            self.test_marks,
        )
        software = (library_versions(), provenance(self.settings, training_data))
        parts = (software, self.recipe, self.size, self.settings, questions, answers)
        return hashlib.sha256(repr(parts).encode()).hexdigest()


@dataclass(frozen=True)
class CurvePlan:
    """A learning curve before it is trained. `run_curve` carries it out."""

    dataset: Dataset
    design: CurveDesign
    tasks: Sequence[CurveTask]

    @property
    def calls(self) -> int:
        """How many calls its models make to expensive graders."""
        return sum(count_calls(task.settings, [task.model]) for task in self.tasks)

    @property
    def call_cost(self) -> CallCost | None:
        """The notes of all of its expensive graders, with the time of the slowest."""
        found = (get_trainer(t.settings.grader).call_cost(t.settings) for t in self.tasks)
        if not (costs := list(dict.fromkeys(filter(None, found)))):
            return None
        return CallCost(" ".join(c.note for c in costs), max(c.seconds for c in costs))

    def describe(self) -> str:
        """Return its models and its cost in time and calls, as sentences for the user."""
        seconds = sum(
            get_trainer(tasks[0].settings.grader)
            .cost(tasks[0].settings, [task.model.training_data for task in tasks])
            .seconds
            for tasks in self._by_recipe().values()
        )
        calls = f" {describe_calls(cost, self.calls)}" if (cost := self.call_cost) else ""
        return (
            f"{plural(len(self.tasks), 'model')}, about {duration(seconds)}. "
            f"Finished ones are kept.{calls}"
        )

    def save(self) -> Curve:
        """Return the stored experiment with these models, which is made if it is new."""
        settings = {recipe: _recipe_settings(tasks) for recipe, tasks in self._by_recipe().items()}
        digest = data_digest(self.dataset, self.design.question_ids)
        origin = CurveOrigin(self.dataset.revision, digest, settings)
        fingerprints = [task.fingerprint for task in self.tasks]
        return save_curve(self.dataset, self.design, fingerprints, origin)

    def _by_recipe(self) -> dict[str, list[CurveTask]]:
        return grouped(self.tasks, lambda task: task.recipe)


def every_recipe() -> list[str]:
    """Return each grader that can be loaded, also with each supervision, as `bert:rubric`."""
    recipes = []
    for name in trainer_names():
        with suppress(SagError):
            if any(option.is_required for option in options_of(name).values()):
                continue  # a curve has no place for a recipe's own options
            is_supervisable = "supervision" in options_of(name)
            recipes += [name, f"{name}:rubric", f"{name}:human"] if is_supervisable else [name]
    return recipes


def paper_recipes(dataset: Dataset, question_ids: Sequence[str] = ()) -> list[str]:
    """Return the rows of the paper's Table 1 that this data set allows."""
    questions = chosen_questions(dataset, question_ids)
    has_rubric = all(question.rubric for question in questions.values())
    annotated = {a.question_id for a in load_annotations(dataset, questions) if a.spans}
    recipes = ["bilstm"]
    if has_rubric:
        recipes += ["regexp-rule", "span-rule", "bilstm:rubric"]
    if annotated == questions.keys():
        recipes.append("bilstm:human")
    return recipes


def plan_curve(dataset: Dataset, design: CurveDesign) -> CurvePlan:
    """Check the design, and draw the answers of each of its models. Nothing is trained yet."""
    if dataset.is_read_only:
        raise ReadOnlyError(dataset.name)
    _refuse_unused_options(design)
    questions = chosen_questions(dataset, design.question_ids)
    answers = grouped(load_answers(dataset, design.question_ids or None), lambda a: a.question_id)
    annotations = of_one_source(load_annotations(dataset, design.question_ids or None))
    marks = by_answer(annotations)
    recipes = {
        recipe: completed_settings(dataset.workspace, _settings(recipe, design), questions.values())
        for recipe in design.recipes
    }
    tasks = []
    # Seeds go outermost, so that an experiment that is cut short still covers every cell.
    for seed, size in product(range(design.seeds), sorted(set(design.sizes))):
        samples = {name: _sample(name, answers[name], design, size, seed) for name in questions}
        for recipe, settings in recipes.items():
            for group in [list(questions)] if settings.shared else [[name] for name in questions]:
                of_model = {name: questions[name] for name in group}
                model = plan_model("", of_model, [samples[name] for name in group], annotations)
                _refuse_ungradable(recipe, settings, model)
                test_marks = {a.key: marks[a.key] for a in model.test if a.key in marks}
                tasks.append(
                    CurveTask(recipe, size, replace(settings, seed=seed), model, test_marks)
                )
    return CurvePlan(dataset, design, tasks)


def run_curve(plan: CurvePlan, progress: Progress = SILENT, *, processes: int = 1) -> Curve:
    """Train what is not finished yet. Only the results are kept, not the models.

    Small models use a CPU best with one process for each core.
    """
    require_calls(plan.call_cost, plan.calls)
    curve = plan.save()
    forget_incomplete_points(curve)
    with ExitStack() as stack:
        if processes > 1 and not plan.call_cost:
            # If one of these dies, its point is simply taken up here.
            pool = stack.enter_context(get_context("spawn").Pool(processes - 1, _use_one_thread))
            pool.map_async(help_with_curve, [plan] * (processes - 1), chunksize=1)
            _use_one_thread()
        _run_points(plan, curve, progress, waits=True)
    return curve


def help_with_curve(plan: CurvePlan) -> None:
    """Train points that no other process has begun, while any are left."""
    _run_points(plan, plan.save(), SILENT, waits=False)


def is_running(curve: Curve) -> bool:
    """Return whether any process, a job's or a command's, is training this curve's models now."""
    folder = unfinished_folder(curve.dataset.workspace, f"\ncurve {curve.id}")
    for marker in folder.glob("process-*.lock"):
        try:
            with FileLock(marker, timeout=0):
                continue
        except Timeout:
            return True
    return False


def _run_points(plan: CurvePlan, curve: Curve, progress: Progress, *, waits: bool) -> None:
    names = curve.fingerprints

    def is_done(position: int) -> bool:
        return has_point(curve, names[position])

    # The system frees the lock however the process ends, which `is_running` relies on.
    with (
        curve_folder(plan.dataset, curve.id) as folder,
        FileLock(folder / f"process-{uuid.uuid4().hex}.lock"),
    ):
        for position, done in claimed_parts(folder, names, is_done, progress, waits=waits):
            task = plan.tasks[position]
            label = f"{task.recipe}, {task.size} answers, seed {task.settings.seed}"
            progress.step(done / len(names), label)
            results = run_task(task, folder / names[position])
            if task.fingerprint != names[position]:
                raise SagError("The encoder or the word vectors changed during the experiment.")
            save_point(curve, names[position], results)


def _use_one_thread() -> None:
    import torch

    torch.set_num_threads(1)


def run_task(task: CurveTask, folder: Path) -> list[PointResult]:
    """Train and test one model, and return its results for each question.

    `folder` holds the model meanwhile, and its checkpoints if the process is killed.
    """
    folders = model_folders(folder, 0)
    shutil.rmtree(folders.own, ignore_errors=True)
    fitted, grader = fit_model(task.settings, task.model, folders, SILENT)
    shutil.rmtree(folder, ignore_errors=True)
    no_scores = NoScoreCount.among(fitted.predictions)
    if no_scores.is_all:
        problem = f"{task.recipe} could not be measured. {no_scores.describe('test answer')}"
        raise NoScoreError(problem, no_scores.reason)
    predictions = dict(zip([a.key for a in task.model.test], fitted.predictions, strict=True))
    is_model_labelled = any(marks[0].source == "model" for marks in task.test_marks.values())
    is_free = not get_trainer(task.settings.grader).call_cost(task.settings)
    results = []
    for name, question in task.model.training_data.questions.items():
        test = [a for a in task.model.test if a.question_id == name and a.score is not None]
        pairs: dict[str, list[tuple[float, float]]] = defaultdict(list)
        for answer in test:
            if isinstance(prediction := predictions[answer.key], NoScore):
                continue
            pairs[WHOLE_ANSWER].append((answer.score or 0.0, prediction.score))
            for item in sorted(answer.item_scores.keys() & prediction.item_scores.keys()):
                pairs[item].append((answer.item_scores[item], prediction.item_scores[item]))
        overlaps = {}
        if "justification" in grader.abilities and isinstance(grader, Justifier) and is_free:
            marked = [answer for answer in test if answer.key in task.test_marks]
            gaps = fitted.record.justification_gaps
            overlaps = _overlaps(grader, question, marked, task.test_marks, gaps)
        items = {
            item: ItemResult(
                tuple(true for true, _ in found),
                tuple(predicted for _, predicted in found),
                Overlap.pooled(overlaps[item]) if item in overlaps else None,
                tuple(overlaps.get(item, ())),
            )
            for item, found in pairs.items()
        }
        seed = task.settings.seed
        unscored = NoScoreCount.among(predictions[answer.key] for answer in test)
        results.append(
            PointResult(task.recipe, name, task.size, seed, items, is_model_labelled, unscored)
        )
    return results


def _overlaps(
    grader: Justifier,
    question: Question,
    answers: Sequence[Answer],
    marks: Mapping[AnswerKey, Sequence[Annotation]],
    gaps: Mapping[str, float],
) -> dict[str, list[Overlap]]:
    """Return each item's and answer's justification against the marks; empty if it earned 0."""
    cases = [
        justification_cases(question, [answer], [weights], marks)
        for answer, weights in zip(answers, grader.justify(question, answers), strict=True)
    ]
    return {
        item: [justification_overlap(by_item.get(item, ()), gaps.get(item)) for by_item in cases]
        for item in {item for by_item in cases for item in by_item}
    }


def _settings(recipe: str, design: CurveDesign) -> TrainSettings:
    grader, _, supervision = recipe.partition(":")
    options = {
        name: value for name, value in given_options(design).items() if name in options_of(grader)
    }
    return make_settings(grader, (), supervision=supervision or None, **options)


def given_options(design: CurveDesign) -> dict[str, OptionValue]:
    """Return the training options that the design sets, for each of its graders that takes them."""
    names = ("preset", "encoder", "word_vectors", "epochs", "matcher")
    return {n: getattr(design, n) for n in names if getattr(design, n) != getattr(CurveDesign, n)}


def _refuse_unused_options(design: CurveDesign) -> None:
    graders = dict.fromkeys(recipe.partition(":")[0] for recipe in design.recipes)
    for name in given_options(design):
        if not any(name in options_of(grader) for grader in graders):
            raise SagError(
                f"None of the chosen graders ({', '.join(graders)}) takes the option "
                f"“{name.replace('_', ' ')}”. Leave it out, or add a grader that does."
            )


def _recipe_settings(tasks: Sequence[CurveTask]) -> TrainSettings:
    """Return the settings of one recipe's tasks, with the matcher named if they use just one."""
    settings, trainer = tasks[0].settings, get_trainer(tasks[0].settings.grader)
    matchers = {
        settings.matcher_for(question)
        for task in tasks
        if trainer.uses_matcher(settings, task.model.training_data)
        for question in task.model.training_data.questions.values()
    }
    return replace(settings, matcher=matchers.pop()) if len(matchers) == 1 else settings


def _refuse_ungradable(recipe: str, settings: TrainSettings, model: PlannedModel) -> None:
    """Raise SagError if the recipe cannot grade one of the model's questions."""
    for name, question in model.training_data.questions.items():
        # No answers are passed: a small sample with one score is a fair point of the curve.
        if why := why_untrainable(settings, question, ()):
            raise SagError(f"{recipe} cannot grade question {name}: {why}.")


def _sample(
    name: str, answers: Sequence[Answer], design: CurveDesign, size: int, seed: int
) -> Fold:
    """Return `size` answers to learn from, train and dev together, each with one rater's scores.

    With no test split, each seed holds out another fold.
    """
    if size < 2:
        raise SagError("A size must be 2 or more: one answer to train on, and one for dev.")
    folds = FOLDS if is_cross_validated(answers) else 1
    whole = divide(answers, fold=seed % folds, folds=folds, seed=seed)
    if (available := len(whole.train) + len(whole.dev)) < size:
        raise SagError(
            f"Question {name} has {plural(available, 'graded answer')} beside its test answers, "
            f"which is too few for the size {size}."
        )
    # Where the dev or the train split runs out, the other makes up the number.
    dev = [*whole.dev, *whole.train][: design.dev_count(size)]
    in_dev = {answer.key for answer in dev}
    train = [a for a in (*whole.train, *whole.dev) if a.key not in in_dev][: size - len(dev)]
    # Only some graders learn from a second rater, so they would have twice the labels.
    return Fold(
        [replace(answer, score2=None) for answer in train],
        [replace(answer, score2=None) for answer in dev],
        whole.test,
    )
