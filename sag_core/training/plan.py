"""The models that a run will hold, worked out before anything is trained."""

import hashlib
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from statistics import median

from sag_core.errors import SagError
from sag_core.records import Annotation, Answer, AnswerKey, CallCost, Question
from sag_core.settings import TrainSettings
from sag_core.store.datasets import Dataset, load_annotations, load_answers, load_questions
from sag_core.store.handle import not_found
from sag_core.training.calls import describe_calls
from sag_core.training.folds import FOLDS, Fold, divide, is_cross_validated
from sag_core.training.marks import of_one_source
from sag_core.training.provenance import library_versions, provenance
from sag_core.training.recipe_options import checked_settings, completed_settings
from sag_core.training.trainer import Cost, Trainer, TrainingData, get_trainer, is_attached
from sag_core.wording import disk_size, duration, number, plural

FEWEST_GRADED = 10
SHARED_ADVICE = (
    "These questions have few answers each, so one shared model should be better and smaller."
)
UNKNOWN_TRAINING = (
    "This grader was made elsewhere, so we cannot know what it was trained on. If it has seen "
    "these answers, its figures are too high."
)
_FEW_FOR_ITS_OWN_MODEL = 100


@dataclass(frozen=True)
class PlannedModel:
    """One model of a run: what it learns from, and the answers that it is tested on."""

    label: str
    training_data: TrainingData
    test: Sequence[Answer]


@dataclass(frozen=True)
class Plan:
    """A run before it is trained. `pipeline.train` carries it out."""

    dataset: Dataset
    settings: TrainSettings
    questions: Mapping[str, Question]
    models: Sequence[PlannedModel]
    cross_validated: tuple[str, ...]
    notes: tuple[str, ...]
    suggests_shared: bool

    @property
    def per_model(self) -> list[TrainingData]:
        """What each of its models learns from."""
        return [model.training_data for model in self.models]

    @property
    def fingerprint(self) -> str:
        """A hash of all that the models depend on. It fetches the matcher's encoder if need be."""
        pretrained = [provenance(self.settings, data) for data in self.per_model]
        parts = (self.settings, self.models, pretrained, library_versions())
        return hashlib.sha256(repr(parts).encode()).hexdigest()

    @property
    def trained_on(self) -> list[dict[str, list[AnswerKey]]]:
        """For each model, the keys of its `train` and its `dev` answers, as a run stores them."""
        return [
            {"train": [a.key for a in data.train], "dev": [a.key for a in data.dev]}
            for data in self.per_model
        ]

    def cost(self) -> Cost:
        return get_trainer(self.settings.grader).cost(self.settings, self.per_model)

    @property
    def call_cost(self) -> CallCost | None:
        cost = get_trainer(self.settings.grader).call_cost(self.settings)
        return replace(cost, tokens=self.cost().tokens_a_call) if cost else None

    @property
    def calls(self) -> int:
        """How many calls training makes to an expensive grader; 0 for any other."""
        return count_calls(self.settings, self.models)

    def describe(self) -> str:
        """Return sentences for the user on its models, and its cost in time, disk and calls."""
        cost = self.cost()
        folds = f", cross-validated in {FOLDS} folds" if self.cross_validated else ""
        here = (
            f"{plural(len(self.models), 'model')} for "
            f"{plural(len(self.questions), 'question')}{folds}: "
            f"about {duration(cost.seconds)} on this machine's CPU and "
            f"{disk_size(cost.disk_bytes)} of disk."
        )
        if not self.call_cost:
            return here
        return f"{describe_calls(self.call_cost, self.calls)} Apart from the calls, it is {here}"


def count_calls(settings: TrainSettings, models: Sequence[PlannedModel]) -> int:
    """Return the calls to an expensive grader that fitting and testing these models make."""
    trainer = get_trainer(settings.grader)
    if not trainer.call_cost(settings):
        return 0
    return sum(trainer.cost(settings, [m.training_data]).calls + len(m.test) for m in models)


def plan_training(dataset: Dataset, settings: TrainSettings) -> Plan:
    """Check the settings, and divide the answers among the models. Nothing is trained yet."""
    trainer, settings = get_trainer(settings.grader), checked_settings(settings)
    questions = chosen_questions(dataset, settings.question_ids)
    answers: dict[str, list[Answer]] = defaultdict(list)
    # A split is drawn to train on. A grader from elsewhere has seen none of it.
    ignores_drawn = is_attached(settings.grader) or not trainer.uses_drawn_split(settings)
    for answer in load_answers(dataset, settings.question_ids or None):
        is_ignored = ignores_drawn and questions[answer.question_id].split_is_drawn
        answers[answer.question_id].append(replace(answer, split=None) if is_ignored else answer)
    if is_attached(settings.grader):
        return _plan_attaching(dataset, settings, questions, answers)
    questions, notes = _gradable(questions, answers, settings, trainer)
    settings = completed_settings(dataset.workspace, settings, questions.values())

    annotations = of_one_source(load_annotations(dataset, list(questions)))
    untested = _only_for_training(questions, answers) if settings.shared else []
    cross_validated = tuple(
        name for name in questions if is_cross_validated(answers[name]) and name not in untested
    )
    models = []
    for group in [list(questions)] if settings.shared else [[name] for name in questions]:
        folds = FOLDS if set(group) & set(cross_validated) else 1
        for fold in range(folds):
            parts = [
                divide(
                    answers[name],
                    fold=fold,
                    folds=folds,
                    seed=settings.seed,
                    train_size=settings.train_size,
                    only_trains=name in untested,
                )
                for name in group
            ]
            if trainer.predicts_ungraded:
                for name, part in zip(group, parts, strict=True):
                    part.test.extend(_ungraded_among_graded(answers[name])[fold::folds])
            label = [f"question {group[0]}"] if len(group) == 1 < len(questions) else []
            if folds > 1:
                label.append(f"fold {fold + 1}")
            of_model = {name: questions[name] for name in group}
            models.append(plan_model(", ".join(label), of_model, parts, annotations))
    if trainer.needs_scores and not all(
        m.training_data.train and m.training_data.dev for m in models
    ):
        raise SagError("There are too few graded answers outside the test split to train on.")
    typical = median(len(_trainable(answers[name])) for name in questions)
    suggests_shared = (
        "shared" in trainer.options
        and not settings.shared
        and len(questions) + len(notes) >= 3
        and typical < _FEW_FOR_ITS_OWN_MODEL
    )
    notes += _caveats(questions, answers, settings, trainer)
    notes += _untested_notes(untested, "model")
    return Plan(dataset, settings, questions, models, cross_validated, notes, suggests_shared)


def _plan_attaching(
    dataset: Dataset,
    settings: TrainSettings,
    questions: Mapping[str, Question],
    answers: Mapping[str, Sequence[Answer]],
) -> Plan:
    """Return one model that learns nothing here, and is tested on each question's stated test rows.

    A question with none is tested on its graded answers, or with none of those on all.
    """
    trainer = get_trainer(settings.grader)
    # This comes before any path is looked at.
    if trainer.scores_new_text and not dataset.workspace.may_attach_models:
        raise SagError("A model cannot be attached in this demo. Upload its outputs instead.")
    reasons = {
        name: why
        for name, question in questions.items()
        if (why := why_scale_is_unfit(question) or trainer.why_ungradable(settings, question))
    }
    questions, notes = _gradable_questions(questions, reasons, settings)
    settings = completed_settings(dataset.workspace, settings, questions.values())
    untested = _only_for_training(questions, answers)
    test = [
        answer
        for name in questions
        if name not in untested
        for answer in [a for a in answers[name] if a.split == "test"]
        or [a for a in answers[name] if a.score is not None]
        or answers[name]
    ]
    if not test:
        raise SagError("The data set has no answers to these questions.")
    notes += _untested_notes(untested, "grader")
    model = PlannedModel("", TrainingData(questions, (), ()), test)
    return Plan(dataset, settings, questions, [model], (), (UNKNOWN_TRAINING, *notes), False)


def why_scale_is_unfit(question: Question) -> str | None:
    """Return why a grader from elsewhere cannot be put on this question's scale, or None."""
    if not question.scale:
        return "it has no scores and no max_score, so its scale is unknown"
    if len(question.scale.levels) == 1:
        return f"its scale has only the score {question.scale}; state its max_score"
    return None


def _only_for_training(
    questions: Mapping[str, Question], answers: Mapping[str, Sequence[Answer]]
) -> list[str]:
    """Return the questions whose graded answers are all train or dev, if others have test rows."""
    if not any(answer.split == "test" for name in questions for answer in answers[name]):
        return []
    return [
        name
        for name in questions
        if is_cross_validated(answers[name]) and all(a.split for a in _trainable(answers[name]))
    ]


def _untested_notes(untested: Sequence[str], subject: str) -> tuple[str, ...]:
    """Return the note on the questions that are `_only_for_training`, if there are any."""
    note = (
        f"Only training answers were given for {plural(len(untested), 'question')}, so the "
        f"{subject} is tested on the other questions alone."
    )
    return (note,) if untested else ()


def plan_model(
    label: str,
    questions: Mapping[str, Question],
    parts: Sequence[Fold],
    annotations: Sequence[Annotation],
) -> PlannedModel:
    """Return one model from its questions' folds. It gets no test answer's annotations."""
    train = [answer for part in parts for answer in part.train]
    dev = [answer for part in parts for answer in part.dev]
    seen = {answer.key for answer in (*train, *dev)}
    training_data = TrainingData(
        questions, train, dev, [a for a in annotations if a.answer_key in seen]
    )
    return PlannedModel(label, training_data, [answer for part in parts for answer in part.test])


def chosen_questions(dataset: Dataset, question_ids: Sequence[str]) -> dict[str, Question]:
    """Return the questions with these ids, or all of them if none is given."""
    questions = load_questions(dataset)
    for name in question_ids:
        if name not in questions:
            raise not_found("question", name, list(questions))
    return {name: questions[name] for name in question_ids} or questions


def why_untrainable(
    settings: TrainSettings, question: Question, graded: Sequence[Answer]
) -> str | None:
    """Return why the grader cannot learn this question from these answers, or None if it can."""
    trainer = get_trainer(settings.grader)
    if question.scale and len(question.scale.levels) == 1:
        return (
            f"its scale has only the score {question.scale}, which every answer would get; "
            "state its max_score, or grade an answer that earns another score"
        )
    if trainer.needs_scores and not question.scale:
        return "it has no scores and no max_score"
    scores = {answer.score for answer in graded if answer.score is not None}
    if trainer.needs_scores and len(scores) == 1:
        return (
            f"every answer to train on has the score {number(scores.pop())}; "
            "grade some that earn another score"
        )
    return trainer.why_ungradable(settings, question)


def _caveats(
    questions: Mapping[str, Question],
    answers: Mapping[str, Sequence[Answer]],
    settings: TrainSettings,
    trainer: Trainer,
) -> tuple[str, ...]:
    """Return the notes on limits of this training that the user should know."""
    guessed = sum(
        bool(question.scale)
        and question.scale_is_inferred
        and len(_trainable(answers[name])) < FEWEST_GRADED
        for name, question in questions.items()
    )
    is_analytic = any(answer.item_scores for name in questions for answer in answers[name])
    caveats = []
    if guessed:
        caveats.append(
            f"The scale of {plural(guessed, 'question')} is inferred from a few scores, test "
            "answers' among them, which flatters pooled QWK. State max_score."
        )
    if is_analytic and settings.shared and trainer.needs_scores and len(questions) > 1:
        caveats.append("A shared model predicts only the total, not the analytic items.")
    return tuple(caveats)


def _ungraded_among_graded(answers: Sequence[Answer]) -> list[Answer]:
    """Return the ungraded answers that no fold would test. With none graded, all are tested."""
    if all(answer.score is None for answer in answers):
        return []
    return [answer for answer in answers if answer.score is None and answer.split != "test"]


def _trainable(answers: Sequence[Answer]) -> list[Answer]:
    return [answer for answer in answers if answer.score is not None and answer.split != "test"]


def _gradable(
    questions: Mapping[str, Question],
    answers: Mapping[str, Sequence[Answer]],
    settings: TrainSettings,
    trainer: Trainer,
) -> tuple[dict[str, Question], tuple[str, ...]]:
    """Return the questions that can be graded, and a note for each that cannot."""
    pooled = [answer for name in questions for answer in _trainable(answers[name])]

    def why_ungradable(question: Question) -> str | None:
        graded = pooled if settings.shared else _trainable(answers[question.question_id])
        count = len(graded)
        if trainer.needs_scores and count < FEWEST_GRADED:
            hint = "; a shared model can pool the questions" if len(pooled) >= FEWEST_GRADED else ""
            return (
                f"it has {plural(count, 'graded answer')} to train on and needs "
                f"{FEWEST_GRADED}{hint}"
            )
        return why_untrainable(settings, question, graded)

    reasons = {
        name: why for name, question in questions.items() if (why := why_ungradable(question))
    }
    return _gradable_questions(questions, reasons, settings)


def _gradable_questions(
    questions: Mapping[str, Question], reasons: Mapping[str, str], settings: TrainSettings
) -> tuple[dict[str, Question], tuple[str, ...]]:
    """Return the questions with no reason, and a note for each other. Refuse one asked for."""
    if reasons and (settings.question_ids or len(reasons) == len(questions)):
        name, why = next(iter(reasons.items()))
        raise SagError(f"Question {name} cannot be graded: {why}.")
    if not questions:
        raise SagError("The data set is empty.")
    return (
        {name: question for name, question in questions.items() if name not in reasons},
        tuple(f"Question {name} is left out: {why}." for name, why in reasons.items()),
    )
