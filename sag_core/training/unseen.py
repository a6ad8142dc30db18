"""Questions that a shared grader never trained on: which they are, and grading new ones."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from sag_core.errors import SagError
from sag_core.records import Question, Scale
from sag_core.store.results.runs import Run, training_keys
from sag_core.training.trainer import get_trainer

_SCALES_LISTED = 5


def unseen_questions(run: Run) -> set[str]:
    """Return the ids of a shared run's questions that gave it no training or dev answer.

    It is empty for any other run, and for one that learnt from no answer at all.
    """
    if not run.record.settings.shared:
        return set()
    seen = {name for name, _ in training_keys(run)}
    return run.record.questions.keys() - seen if seen else set()


def reads_question(run: Run) -> bool:
    """Return whether the run's grader reads a question's prompt and reference with each answer."""
    settings = run.record.settings
    try:
        return settings.shared and get_trainer(settings.grader).reads_question(settings)
    except SagError:  # its plug-in is gone, which must not stop a page that lists every run
        return False


def is_another_question(trained: Question, question: Question) -> bool:
    """Return whether `question` states a prompt or a reference that is not `trained`'s."""
    pairs = ((trained.prompt, question.prompt), (trained.reference, question.reference))
    return any(now.strip() and now.split() != then.split() for then, now in pairs)


def ungradable_new_questions(run: Run, questions: Sequence[Question]) -> dict[str, str]:
    """Return why the run cannot grade each as a new question, by id. Those that fit are absent."""
    if not reads_question(run):
        reason = (
            "its grader knows only the questions that it was made for; a shared model, such as "
            "bert with --shared, learns to read the question"
        )
        return {question.question_id: reason for question in questions}
    settings = run.record.settings
    if (trainer := get_trainer(settings.grader)).grades_any_question:
        return {
            q.question_id: why for q in questions if (why := trainer.why_ungradable(settings, q))
        }
    unseen = unseen_questions(run)
    seen = [question for name, question in run.record.questions.items() if name not in unseen]
    return {q.question_id: why for q in questions if (why := _why_ungradable(seen, q))}


def with_new_questions(run: Run, questions: Iterable[Question]) -> Run:
    """Return a handle of the run that grades these questions too. Nothing is stored.

    Use it only for grading: it equals `run`, so a cache would take one for the other.
    Raises SagError if the grader does not read the question, or a question does not fit it.
    """
    if not (new := {question.question_id: question for question in questions}):
        return run
    for name, why in ungradable_new_questions(run, list(new.values())).items():
        raise SagError(f"The run “{run.name}” cannot grade the new question {name}: {why}.")
    record = run.record
    models = tuple(
        replace(model, question_ids=tuple(dict.fromkeys([*model.question_ids, *new])))
        for model in record.models
    )
    return replace(run, record=replace(record, questions=record.questions | new, models=models))


def _why_ungradable(seen: Sequence[Question], question: Question) -> str | None:
    if len({(earlier.prompt, earlier.reference) for earlier in seen}) < 2:
        return "it trained on only one prompt and reference, so it has not learnt to read them"
    for part in ("prompt", "reference"):
        if not getattr(question, part).strip() and all(getattr(q, part).strip() for q in seen):
            return f"the grader reads the question's {part}, and it has none"
    if not (question.prompt + question.reference).strip():
        return "it has no prompt and no reference for the grader to read"
    if question.language not in {earlier.language for earlier in seen}:
        return f"the grader trained on no question in its language, {question.language}"
    scales = list(dict.fromkeys(earlier.scale for earlier in seen if earlier.scale))
    listed = " or ".join(map(str, scales[:_SCALES_LISTED]))
    if not question.scale:
        return f"it has no scale; state its max_score or levels, like the grader's {listed}"
    if _steps(question.scale) not in map(_steps, scales):
        return f"its scale, {question.scale}, does not have the steps of the grader's, {listed}"
    return None


def _steps(scale: Scale) -> tuple[float, ...]:
    """Return the levels as shares of the scale, which is what a shared model predicts."""
    return tuple(round((level - scale.lowest) / scale.width, 6) for level in scale.levels)
