"""Marking one question from Python, as on the Grade page."""

from collections.abc import Callable
from dataclasses import asdict

import pandas as pd

from sag_core.api.arguments import Name
from sag_core.api.frames import cell_text, records_frame
from sag_core.api.messages import progress_bar
from sag_core.classroom import ordering
from sag_core.classroom.checking import Checking, require_evidence
from sag_core.classroom.gradebook import Gradebook
from sag_core.classroom.proposals import store_proposals
from sag_core.classroom.review import Review
from sag_core.errors import SagError
from sag_core.store.datasets import Dataset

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

    def _open(self) -> tuple[Gradebook, Review]:
        """The question as it is stored now, once every answer has its proposal."""
        dataset, name = self._load_dataset(), self.question_id
        book = Gradebook(dataset)
        if not book.questions[name].scale:
            raise SagError(f"Question {name} has no scale. Load its max_score first.")
        with progress_bar() as progress:
            book.prepare(name, progress)
        return book, book.review(name)

    def queue(self) -> pd.DataFrame:
        """The answers with no final score, in the order in which to mark them.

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

    def mark(self, answer_id: Name, score: float | None, *, alike: bool = True) -> None:
        """Give an answer a person's score, or take it back with None.

        Args:
            answer_id: The answer.
            score: A level of the question's scale.
            alike: Whether near-identical answers that are scored as it is get the score too.
        """
        (book, review), wanted = self._open(), cell_text(answer_id)
        if not (answer := next((a for a in review.answers if a.answer_id == wanted), None)):
            raise SagError(f"Question {self.question_id} has no answer “{wanted}”.")
        answers = review.group_of(answer).answers if alike else [answer]
        book.mark(review, answers, None if score is None else float(score))

    def retry(self) -> None:
        """Ask the question's run again for the answers to which it gave no score."""
        book, _ = self._open()
        if run := book.run_of(self.question_id):
            with progress_bar() as progress:
                store_proposals(book.dataset, run, self.question_id, progress)

    def forecast(self) -> pd.DataFrame:
        """How many must be checked: a row for each of several numbers of further `checks`.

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
