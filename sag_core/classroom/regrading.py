"""What differs when a question gets another grader, or has changed since it got its own."""

from dataclasses import dataclass, replace

from sag_core.classroom.checking import is_off
from sag_core.classroom.new_questions import question_as_graded
from sag_core.classroom.review import Review
from sag_core.records import Answer, Question
from sag_core.rubric import DEFAULT_MATCHER
from sag_core.store.grading.grader_scores import ChosenGrader, GraderRecord
from sag_core.store.results.runs import Run


@dataclass(frozen=True)
class Regrading:
    """A preview of a question under another grader. `Gradebook.apply` stores just this."""

    replacing: ChosenGrader | None
    record: GraderRecord
    run: Run | None
    before: Review
    after: Review

    @property
    def changed(self) -> list[Answer]:
        """The answers whose proposed or accepted score would change. A person's never does."""
        return [
            answer
            for answer in self.before.ungraded
            if self.before.shown_score(answer) != self.after.shown_score(answer)
        ]

    @property
    def errors(self) -> tuple[int, int, int]:
        """How many marks both graders can be compared on, and how many of them each is off on."""
        scale = self.before.question.scale
        off = [
            (is_off(old, answer.score, scale), is_off(new, answer.score, scale))
            for answer in self.before.answers
            if scale
            and answer.score is not None
            and (old := self.before.proposal(answer).proposed) is not None
            and (new := self.after.proposal(answer).proposed) is not None
        ]
        return len(off), sum(old for old, _ in off), sum(new for _, new in off)

    @property
    def is_worse(self) -> bool:
        """Whether the new grader is off on more of the teacher's marks than the one in use."""
        _, before, after = self.errors
        return after > before


def grader_record(question: Question, run: Run | None, dataset_id: int) -> GraderRecord:
    """The description of the run as the question's grader, or of the rule if there is no run."""
    if run:
        return GraderRecord(
            question_as_graded(run, question, dataset_id), run.name, run.dataset.name
        )
    return GraderRecord(as_rule(question))


def as_rule(question: Question) -> Question:
    """Return the question with its saved matcher, or else the default one."""
    return replace(question, matcher=question.matcher or DEFAULT_MATCHER)


def differences(then: Question, now: Question) -> list[str]:
    """The names of the parts in which a question differs from its grader's copy of it.

    A question without a rubric or a matcher of its own leaves them to its grader.
    """
    has_changed = {
        "rubric": bool(now.rubric)
        and (now.rubric, now.points_to_score) != (then.rubric, then.points_to_score),
        "scale": now.scale != then.scale,
        "matcher": now.matcher not in (None, then.matcher),
        "threshold": now.matcher is not None and now.threshold != then.threshold,
    }
    return [part for part, is_changed in has_changed.items() if is_changed]


def learner_differences(then: Question, now: Question) -> list[str]:
    """The names of the parts that differ, of those that a learning grader goes by."""
    has_changed = {
        "model answer": now.references != then.references,
        "rubric": now.rubric != then.rubric,
        "scale": now.scale != then.scale,
    }
    return [part for part, is_changed in has_changed.items() if is_changed]
