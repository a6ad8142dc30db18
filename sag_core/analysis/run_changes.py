"""What has changed in a data set since one of its runs was made."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

from sag_core.analysis.held_out import load_training_questions
from sag_core.records import AnswerKey, Question
from sag_core.store.datasets import load_answers, load_questions
from sag_core.store.results.differences import rescored_answers, untested_answers
from sag_core.store.results.runs import Run, training_keys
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
    record, trained_on, questions = run.record, training_keys(run), load_questions(run.dataset)
    cross_validated = set(record.cross_validated)
    return RunChanges(
        {key: ScoreEdit(*scores) for key, scores in rescored_answers(run).items()},
        [
            key
            for key, split in untested_answers(run).items()
            if key not in trained_on and (split == "test" or key[0] in cross_validated)
        ],
        [
            name
            for name, question in record.questions.items()
            if name in questions and _as_read(run, question) != _as_read(run, questions[name])
        ],
        _has_old_training_scores(run, trained_on),
    )


def _has_old_training_scores(run: Run, trained_on: Collection[AnswerKey]) -> bool:
    # Runs from before this hash was recorded cannot tell.
    if not (trained_on and (recorded := run.record.versions.get(TRAINING_DATA))):
        return False
    answers = load_answers(run.dataset, run.record.questions)
    return recorded != answers_hash(answer for answer in answers if answer.key in trained_on)


def _as_read(run: Run, question: Question) -> tuple[object, ...]:
    """Return the parts of a question that can bear on the run's scores."""
    parts = question.prompt, question.references, question.material, question.scale
    matches_rubric = any("matcher" in model.chosen for model in run.record.models)
    # An LLM, which quotes, and the reference grader, which finds ideas, need no matcher to read it.
    if matches_rubric or not run.record.abilities.isdisjoint({"quotes", "ideas"}):
        return *parts, question.rule, question.points_to_score, question.criteria_columns
    return parts
