"""What a session has done to a question on the Grade page, and taking it back with Undo."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial

import streamlit as st

from sag_core.classroom.gradebook import Gradebook
from sag_core.classroom.ordering import Why
from sag_core.classroom.review import Review
from sag_core.errors import ConflictError, DiskError, QuotaError
from sag_core.records import Answer, AnswerKey, Tick
from sag_core.store.datasets import Dataset
from sag_core.store.grading.reviews import ScoreChange, undo_scores
from sag_core.ui.common.session import guarded, key_for


@dataclass(frozen=True)
class _Acceptance:
    """Proposals that the teacher has just made final, as Undo needs them."""

    question_id: str
    scores: Mapping[AnswerKey, float]
    grader_id: int


_Step = ScoreChange | _Acceptance


@dataclass
class Sitting:
    """One browser session's work on one question."""

    steps: list[_Step] = field(default_factory=list)
    """What Undo can take back, the latest last."""
    current: str | None = None
    """The id of the answer on screen."""
    is_chosen: bool = False
    """Whether the teacher asked for that answer, so that it is shown even if it has its score."""
    skipped: dict[str, Why] = field(default_factory=dict)
    before: Review | None = None
    """The question before the last mark or tick."""
    drawing: int = 0
    """It is raised to make the browser drop the ticks that it holds, and show the stored ones."""

    def show(self, answer_id: str | None, *, is_chosen: bool = False) -> None:
        """Put an answer on screen as it is stored; with None, the next one."""
        self.current, self.is_chosen = answer_id, is_chosen
        self.drawing += 1


def sitting_of(dataset: Dataset, question_id: str) -> Sitting:
    """Return this session's work on the question."""
    sitting: Sitting = st.session_state.setdefault(f"sitting {dataset.id} {question_id}", Sitting())
    return sitting


def remember(book: Gradebook, review: Review, step: _Step) -> None:
    """Keep a step for Undo, with the review that it was taken on."""
    sitting = sitting_of(book.dataset, review.question.question_id)
    sitting.steps.append(step)
    sitting.before = review


def mark(
    book: Gradebook,
    review: Review,
    answers: Sequence[Answer],
    given: float | tuple[Tick, ...] | None,
    along: Sequence[Answer] = (),
) -> None:
    """Give the answers a total or ticks, or take their mark back, in a way that Undo reverses."""
    remember(book, review, book.mark(review, answers, given, along))


def accept(book: Gradebook, review: Review) -> None:
    """Make the review's proposals final, in a way that Undo reverses."""
    name = review.question.question_id
    scores = book.accept(review)
    remember(book, review, _Acceptance(name, scores, book.graders[name].id))


def forget_steps(dataset: Dataset, question_id: str) -> None:
    """Leave nothing to undo, after a change that Undo would otherwise reach past."""
    sitting = sitting_of(dataset, question_id)
    sitting.steps.clear()
    sitting.before = None


def before_last_step(dataset: Dataset, review: Review) -> Review | None:
    """Return the question as it was before this session's last step, unless it was edited since."""
    before = sitting_of(dataset, review.question.question_id).before
    is_comparable = before and before.question == review.question and before.basis == review.basis
    return before if is_comparable else None


def moved_by_last_mark(dataset: Dataset, review: Review) -> int:
    """Return how many proposals this session's last mark or tick has changed."""
    if not (before := before_last_step(dataset, review)):
        return 0
    pairs = ((before.shown_score(a), review.shown_score(a)) for a in review.ungraded)
    return sum(None not in (old, new) and old != new for old, new in pairs)


def undo_step(dataset: Dataset, history: list[_Step], step: _Step) -> None:
    """Undo `step` if it is still the last of `history`. It stays there if the store has no room."""
    if not history or history[-1] is not step:
        return
    history.pop()  # also if it conflicts, or it would block the steps before it
    try:
        if isinstance(step, ScoreChange):
            undo_scores(dataset, step)
        else:
            _undo_acceptance(dataset, step)
    except (DiskError, QuotaError):
        history.append(step)
        raise


def _undo_acceptance(dataset: Dataset, step: _Acceptance) -> None:
    """Turn just these scores back into proposals. Those accepted earlier stay final."""
    book = Gradebook(dataset)
    review = book.review(step.question_id)
    accepted = {key: proposal.score for key, proposal in review.proposals.items()}
    if not step.scores.items() <= accepted.items():
        raise ConflictError("Nothing changed: these scores were reopened or regraded meanwhile.")
    book.reopen(review, only=step.scores)


def undo_button(dataset: Dataset, question_id: str) -> None:
    """Show the button that takes back the last mark or tick and returns to it, or an Accept."""
    sitting = sitting_of(dataset, question_id)
    last = sitting.steps[-1] if sitting.steps else None

    def undo(step: _Step) -> None:
        sitting.show(step.before[0].answer_id if isinstance(step, ScoreChange) else None)
        sitting.before = None
        undo_step(dataset, sitting.steps, step)

    label = "Undo accepting" if isinstance(last, _Acceptance) else "Undo"
    st.button(
        label,
        # The key names the step, so that a second click cannot undo the one before it unseen.
        key=f"undo {dataset.id} {key_for(question_id)} {len(sitting.steps)} {sitting.drawing}",
        on_click=guarded(partial(undo, last)) if last else None,
        disabled=not last,
        shortcut="U",
        type="tertiary",
    )
