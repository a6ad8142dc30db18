"""Scores as people write them: 2.5, 3 / 5, or words that the user has put in order."""

from contextlib import suppress

from sag_core.errors import SagError
from sag_core.formats.bundle import Bundle, Entry, placeholder_column
from sag_core.formats.files.cells import means_no_score, read_number, read_score
from sag_core.formats.options import ReadOptions
from sag_core.records import Question
from sag_core.text.normalize import fold
from sag_core.wording import number

_MOST_REMEMBERED = 10_000
TRUTH_SCORES = {"false": 0.0, "true": 1.0}
"""The scores of a question that is marked right or wrong, by their `label_key`."""


def label_key(label: str) -> str:
    """Return the label as it is compared: without differences of case, width or spacing."""
    return " ".join(fold(label).split())


def is_word(cell: str) -> bool:
    """Return whether a score cell needs a label's order to be read."""
    try:
        read_fraction(cell, "")
    except SagError:
        return not any(map(str.isdigit, cell))
    return False


def read_fraction(cell: str, column: str) -> tuple[float | None, float | None]:
    """Return (score, out of). Google Forms writes `-- / 2` for no score."""
    score, slash, top = fold(cell).partition("/")
    if not (slash and any(map(str.isdigit, top))):
        return read_number(cell, column), None
    try:
        earned = read_number(score, column) if score.strip("-–— ") else None
        return earned, read_number(top, column)
    except SagError:
        return read_number(cell, column), None  # names the whole cell


class ScoreReader:
    """Reads one file's scores, and notes what they say about each question's scale."""

    def __init__(self, options: ReadOptions, bundle: Bundle) -> None:
        self._options = options
        self._bundle = bundle
        self._ranks = {label_key(label): rank for rank, label in enumerate(options.score_labels)}
        self._scales: dict[str, Question] = {}
        self._ungraded = {label_key(cell) for cell in options.ungraded}
        self._ungraded_numbers: set[float | None] = set()
        for cell in self._ungraded:
            with suppress(SagError):
                self._ungraded_numbers.add(read_number(cell, ""))
        self._are_truths: dict[str, bool] = {}
        """Whether each question's scores are true and false, once a cell has shown it."""
        self._known: dict[tuple[str, str], float | None] = {}
        self.placeholders = frozenset(map(placeholder_column, self._ungraded_numbers - {None}))
        """For `Entry.given`, so that a placeholder that was stored as a score is cleared."""
        if len(self._ranks) != len(options.score_labels) or "" in self._ranks:
            raise SagError("each score label must be given once, and none may be empty.")

    def read(self, cell: str, column: str, question_id: str, where: str) -> float | None:
        """Return the cell's score, or None. `column` and `where` are for messages."""
        if (cell, question_id) not in self._known:
            score = self._read(cell, column, question_id, where)
            if len(self._known) == _MOST_REMEMBERED:
                self._known.clear()
            self._known[cell, question_id] = score
        return self._known[cell, question_id]

    def _read(self, cell: str, column: str, question_id: str, where: str) -> float | None:
        key = label_key(cell)
        if self._options.ignore_scores or not key or key in self._ungraded:
            return None
        if (rank := self._ranks.get(key)) is not None:
            labels = self._options.score_labels
            scale = Question(question_id, max_score=len(labels) - 1.0, labels=labels)
            self._add_implied_scale(scale, where)
            return float(rank)
        if means_no_score(cell):
            return None
        if self._ranks:
            listed = ", ".join(self._options.score_labels)
            raise SagError(f"{column} is “{cell[:40]}”, which is none of the labels {listed}.")
        is_truth = key in TRUTH_SCORES
        if not is_truth and is_word(cell):
            raise SagError(
                f"{column} is “{cell[:40]}”, which is not a number. If scores are words, put them "
                "in order, lowest first, as in --score-label wrong --score-label right. If it "
                "means “not graded”, give it with --ungraded."
            )
        score, top = (TRUTH_SCORES[key], None) if is_truth else read_fraction(cell, column)
        is_telling = is_truth or score not in {None, 0, 1, *self._ungraded_numbers}
        if is_telling and self._are_truths.setdefault(question_id, is_truth) != is_truth:
            raise SagError(
                f"{column} is “{cell[:40]}”, and its question has both true or false, which are 1 "
                "and 0, and other numbers. Write its scores in one way."
            )
        if top is not None:
            self._add_implied_scale(Question(question_id, max_score=top), where)
        if score is None or score in self._ungraded_numbers:
            return None
        return None if score == 0 and self._options.zero_is_ungraded else score

    def read_item(self, cell: str, column: str) -> float | None:
        """Return an analytic item's score, which is a plain number; None if the cell has none."""
        score = None if label_key(cell) in self._ungraded else read_score(cell, column)
        return None if score in self._ungraded_numbers else score

    def _add_implied_scale(self, scale: Question, where: str) -> None:
        first = self._scales.setdefault(scale.question_id, scale)
        if first is scale:
            self._bundle.implied_questions.append(Entry(scale, where))
        elif first != scale:
            raise SagError(
                f"its score is out of {number(scale.max_score)}, and an earlier one of question "
                f"{scale.question_id} is out of {number(first.max_score)}."
            )
