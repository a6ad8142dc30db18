"""Marking one question from Python, as on the Grade page."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict
from numbers import Integral
from types import EllipsisType
from typing import Any

import pandas as pd

from sag_core.api.arguments import Name, Names, as_names
from sag_core.api.frames import cell_text, records_frame
from sag_core.api.messages import progress_bar
from sag_core.classroom import ordering
from sag_core.classroom.checking import Checking, require_evidence
from sag_core.classroom.gradebook import REFERENCE_RECIPE, Gradebook
from sag_core.classroom.live_grader import store_readings
from sag_core.classroom.paraphrases import paraphrases
from sag_core.classroom.proposals import store_proposals
from sag_core.classroom.proposers import Proposer
from sag_core.classroom.review import Review
from sag_core.classroom.ticks import Range, score_of, ticks_by_idea, ticks_for_items
from sag_core.errors import SagError
from sag_core.records import Answer
from sag_core.store.datasets import Dataset
from sag_core.views.marking import unexplained_sentence
from sag_core.wording import number, shortened

Words = str | Range | Sequence[str | Range]

_IDEA_COLUMNS = ["answer_id", "item", "idea", "status", "earned", "points", "words"]
_IDEA_COLUMNS += ["confidence", "is_ticked", "score", "note"]
_QUEUE_COLUMNS = ["answer_id", "text", "proposed", "confidence", "why", "alike"]


class Marking:
    """A question's proposals, which follow the marks that are given here or on the Grade page.

    `data.marking(question_id)` returns one.

    Example:
        >>> marking = data.marking("1")
        >>> first = marking.queue().iloc[0]
        >>> marking.mark(first.answer_id, 2)
    """

    def __init__(self, load_dataset: Callable[[], Dataset], question_id: str) -> None:
        self._load_dataset, self.question_id = load_dataset, question_id

    def _open(self, *, with_ideas: bool = False) -> tuple[Gradebook, Review]:
        """Return the question as it is stored now, once every answer has its proposal."""
        dataset, name = self._load_dataset(), self.question_id
        book = Gradebook(dataset)
        if not book.questions[name].scale:
            raise SagError(f"Question {name} has no scale. Load its max_score first.")
        with progress_bar() as progress:
            book.prepare(name, progress)
            if with_ideas:
                store_readings(dataset, book.questions[name], progress)
        return book, book.review(name)

    def queue(self) -> pd.DataFrame:
        """Return the answers with no final score, in the order in which to mark them.

        `why` says what puts an answer in its place, and `alike` counts the near-identical ones
        that its row stands for, itself included.
        """
        rows = []
        for turn in ordering.queue(self._open()[1]):
            answer, proposal = turn.group.first, turn.group.proposal
            confidence = proposal.prediction.confidence if proposal.prediction else None
            cells = answer.answer_id, answer.text, proposal.proposed, confidence
            rows.append([*cells, proposal.reason or turn.why, len(turn.group.answers)])
        return pd.DataFrame(rows, columns=_QUEUE_COLUMNS)

    def ideas(self) -> pd.DataFrame:
        """Return a row for each idea in each answer, as the Grade page and the feedback have it.

        `status` is found, contradicted or missing, `earned` what that gives of the idea's `points`,
        and `words` what states it. A row `is_ticked` if a person decided it. `score` is the
        answer's final or proposed one, which its ideas come to unless there is a `note`.
        """
        review, rows = self._open(with_ideas=True)[1], []
        for answer in review.answers:
            decided = ticks_by_idea(review.question, answer.ticks)
            about_score = review.shown_score(answer), unexplained_sentence(review, answer)
            for (idea, tick), found in zip(decided, review.findings(answer), strict=False):
                words = " … ".join(answer.text[span.start : span.end] for span in found.spans)
                cells = idea.item, found.idea, found.status, found.earned, idea.points, words
                rows.append([answer.answer_id, *cells, found.confidence, bool(tick), *about_score])
        return pd.DataFrame(rows, columns=_IDEA_COLUMNS)

    def paraphrases(self, answer_id: Name) -> pd.DataFrame:
        """Return the open answers that seem to say the same as this one, in other words.

        Read them, and give `mark` those that should get its score too, as `also`.

        Example:
            >>> same = marking.paraphrases("17")
            >>> marking.mark("17", 2, also=same.answer_id)
        """
        review = self._open()[1]
        groups = paraphrases(review, _answer(review, answer_id), download=True)
        rows = [[answer.answer_id, answer.text] for group in groups for answer in group.answers]
        return pd.DataFrame(rows, columns=["answer_id", "text"])

    def mark(
        self,
        answer_id: Name,
        score: float | EllipsisType | None = ...,
        *,
        items: Mapping[str, float] | None = None,
        words: Mapping[str, Words] | None = None,
        alike: bool = True,
        also: Names = None,
    ) -> None:
        """Give an answer a person's total, or the points for each of its ideas.

        Args:
            answer_id: The answer.
            score: A level of the question's scale. None takes the mark back.
            items: The points of each rubric item, whose sum gives the score. An item that is left
                out gets none. With no rubric, the items are those that `ideas()` lists.
            words: By item, the words that state it: a phrase of the answer, a (start, end) pair
                of offsets, or a list of those. They are stored as an annotation.
            alike: Whether near-identical answers that are scored as it is get the mark too.
            also: The ids of other answers that get the mark, such as its `paraphrases`. They do
                not count as checks of the proposals.

        Example:
            >>> marking.mark("17", items={"K1": 1, "K2": 0}, words={"K1": "cools the air"})
        """
        book, review = self._open(with_ideas=items is not None)
        answer = _answer(review, answer_id)
        answers = review.group_of(answer).answers if alike else [answer]
        others = (_answer(review, other) for other in as_names(also))
        along = [other for other in others if other not in answers]
        if items is None:
            if score is ... or words:
                raise SagError("Give a score, or the points of the items. Words need the latter.")
            book.mark(
                review, answers, None if score is None else _number(score, "The score"), along
            )
            return
        points = {cell_text(i): _number(p, f"The item “{i}”") for i, p in _by_item(items, "items")}
        ranges = {cell_text(i): _ranges(w, answer) for i, w in _by_item(words or {}, "words")}
        ticks = ticks_for_items(review.question, points, ranges, review.findings(answer))
        if score not in (..., None, total := score_of(review.question, ticks)):
            raise SagError(f"These items come to the score {number(total)}, and not to {score}.")
        book.mark(review, answers, ticks, along)

    def recompute(self) -> int:
        """Give the ticked answers what their ticks earn now, and return how many scores changed."""
        book, review = self._open()
        change = book.recompute(review)
        return sum(a.score != b.score for a, b in zip(change.before, change.after, strict=True))

    def retry(self) -> None:
        """Ask the question's run again for the answers to which it gave no score."""
        book, _ = self._open()
        if run := book.run_of(self.question_id):
            with progress_bar() as progress:
                store_proposals(book.dataset, run, self.question_id, progress)

    def forecast(self) -> pd.DataFrame:
        """Return how many must be checked: a row for each of several numbers of further `checks`.

        Of the `others` that keep their proposal, `expected` are likely to be off, and `at_most`
        in nine classes of ten. One row `is_advised`. Raises SagError while too few are marked.
        """
        review = self._open()[1]
        queue = ordering.queue(review)
        require_evidence(review, queue)
        checking = Checking(review, queue)
        advised = checking.advised()
        return records_frame(
            {**asdict(option), "is_advised": option == advised} for option in checking.choices()
        )

    def accept(self) -> None:
        """Make the proposals final. Raises SagError while too few answers are marked."""
        book, review = self._open()
        book.accept(review)

    def reopen(self) -> None:
        """Turn the accepted scores back into proposals."""
        book, review = self._open()
        book.reopen(review)


def choose_grader(dataset: Dataset, question_id: str, name: str) -> None:
    """Let the question's proposals start from the run of this name, or the reference grader."""
    book = Gradebook(dataset)
    offered = book.proposers(question_id).values()
    by_name: dict[str, Proposer] = {}
    for proposer in offered:
        if proposer.run:
            by_name.setdefault(proposer.run.name, proposer)
    if live := next((proposer for proposer in offered if proposer.is_live), None):
        by_name.setdefault(REFERENCE_RECIPE, live)
    if name not in by_name:
        if any(run.name == name for run in book.runs):
            cause = f"The run “{name}” has no scores for the ungraded answers to question"
        else:
            cause = f"There is no grader “{name}” for question"
        known = ", ".join(f"“{other}”" for other in by_name)
        choices = f" These fit it: {shortened(known, 400)}." if known else ""
        raise SagError(f"{cause} {question_id}.{choices}")
    with progress_bar() as progress:
        book.start_from(by_name[name], progress)


def _answer(review: Review, answer_id: Name) -> Answer:
    wanted = cell_text(answer_id)
    if not (answer := next((a for a in review.answers if a.answer_id == wanted), None)):
        raise SagError(f"Question {review.question.question_id} has no answer “{wanted}”.")
    return answer


def _by_item(given: Any, name: str) -> list[tuple[Any, Any]]:
    """Return the pairs of a dictionary or a Series."""
    if not isinstance(given, Mapping | pd.Series):
        raise SagError(f"`{name}` must be a dictionary with the items as its keys.")
    return list(given.items())


def _number(value: Any, owner: str) -> float:
    try:
        return float(value)
    except (TypeError, ValueError):
        raise SagError(f"{owner} must be a number, and is {value!r}.") from None


def _ranges(words: Any, answer: Answer) -> list[Range]:
    """Return where these words lie in the answer. A phrase counts where it first occurs."""
    text = answer.text
    match words:
        case str() if words.strip() and words in text:
            return [(text.index(words), text.index(words) + len(words))]
        case (Integral() as start, Integral() as end) if 0 <= int(start) < int(end) <= len(text):
            return [(int(start), int(end))]
        case [*parts] if not any(isinstance(part, Integral) for part in parts):
            return sorted({found for part in parts for found in _ranges(part, answer)})
    raise SagError(
        f"Answer {answer.answer_id} has no words {words!r}. Give a phrase exactly as it is written "
        f"there, or (start, end) within its {len(answer.text):,} characters."
    )
