"""What has changed in a data set since one of its runs was made."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

from sag_core.analysis.held_out import load_training_questions
from sag_core.records import AnswerKey, Question
from sag_core.store.datasets import load_answers, load_questions
from sag_core.store.results.runs import Run, load_tested, training_keys
from sag_core.training.data_versions import TRAINING_DATA, answers_hash


@dataclass(frozen=True)
class ScoreEdit:
    """A test answer's total true score when the run was made, and today.

    The two are equal if only a rater's score or an item's has changed.
    """

    before: float | None
    now: float | None


@dataclass(frozen=True)
class RunChanges:
    """The ways in which a run no longer matches its data set."""

    scores: Mapping[AnswerKey, ScoreEdit]
    """The test answers whose true scores have changed."""
    added: Sequence[AnswerKey]
    """The graded answers that the run lacks, and that a new run would be tested on."""
    questions: Sequence[str]
    """The questions with another text or scale today, or another rubric if the grader read it."""
    has_old_training_scores: bool
    """Whether an answer that it learned from has another score today."""

    def within(self, question_ids: Collection[str]) -> "RunChanges":
        """Return the changes to these questions."""
        wanted = set(question_ids)
        return replace(
            self,
            scores={key: edit for key, edit in self.scores.items() if key[0] in wanted},
            added=[key for key in self.added if key[0] in wanted],
            questions=[name for name in self.questions if name in wanted],
        )


def changes_since(run: Run) -> RunChanges:
    """Return what has changed since the run was made, whichever scores its handle reads."""
    return _changes_since(replace(run, uses_current_scores=False))


def changed_test_scores(run: Run) -> list[AnswerKey]:
    """Return the answers whose true scores have changed, without those to training questions."""
    if not (changed := changes_since(run).scores):
        return []
    training = load_training_questions(run)
    return [key for key in changed if key[0] not in training]


@lru_cache(maxsize=64)
def _changes_since(run: Run) -> RunChanges:
    """Return the changes. The cache is never stale, as `run` holds the data set's revision."""
    record = run.record
    now = {answer.key: answer for answer in load_answers(run.dataset, record.questions)}
    before = {one.answer.key: one.answer for one in load_tested(run)}
    trained_on = training_keys(run)
    # Runs from before this hash was recorded cannot tell.
    recorded = record.versions.get(TRAINING_DATA) if trained_on else None
    questions = load_questions(run.dataset)
    return RunChanges(
        {
            key: ScoreEdit(answer.score, now[key].score)
            for key, answer in before.items()
            if answer.true_scores != now[key].true_scores
        },
        [
            key
            for key, answer in now.items()
            if key not in before and key not in trained_on and answer.score is not None
            if answer.split == "test" or answer.question_id in record.cross_validated
        ],
        [
            name
            for name, question in record.questions.items()
            if name in questions and _as_read(run, question) != _as_read(run, questions[name])
        ],
        recorded not in (None, answers_hash(now[key] for key in trained_on if key in now)),
    )


def _as_read(run: Run, question: Question) -> tuple[object, ...]:
    """Return the parts of a question that can bear on the run's scores."""
    parts = question.prompt, question.references, question.material, question.scale
    matches_rubric = any("matcher" in model.chosen for model in run.record.models)
    # An LLM, which quotes, and the reference grader, which finds ideas, need no matcher to read it.
    if matches_rubric or not run.record.abilities.isdisjoint({"quotes", "ideas"}):
        return *parts, question.rule, question.points_to_score, question.criteria_columns
    return parts
