"""Questions that stand on their answers' rows, with the prompt and model answer on each."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import fields, replace

from rapidfuzz.distance import Prefix

from sag_core.errors import SagError
from sag_core.formats.bundle import Bundle, Entry, Quiz
from sag_core.formats.files.cells import means_no_score
from sag_core.formats.files.sheets import Row, Sheet
from sag_core.formats.options import ReadOptions
from sag_core.formats.question_ids import made_question_id, on_one_line
from sag_core.formats.tables.questions import describes_question, read_question
from sag_core.records import DEFAULT_QUESTION_ID, Question
from sag_core.text import language_code
from sag_core.wording import number, plural, shortened

_ALSO_OF_ANSWERS = ("language", "labels", "levels", "material")
"""Under these headers, a table of answers may as well say something of each student."""
_SHOWN = 40


def is_always_of_question(name: str) -> bool:
    """Return whether a column with this name of ours describes the question in any table."""
    return describes_question(name) and name not in _ALSO_OF_ANSWERS


def question_columns(sheet: Sheet, mapping: Mapping[str, str]) -> list[str]:
    """Return our names of those columns in a table of answers that describe the question."""
    names = [name for name in sheet.columns if name and describes_question(name)]
    is_flat = any(map(is_always_of_question, names))
    return [
        name
        for name in names
        if name not in _ALSO_OF_ANSWERS or name in mapping or (is_flat and _is_ours(sheet, name))
    ]


def _is_ours(sheet: Sheet, name: str) -> bool:
    """Return whether the column has one value for each question, in the form that we write."""
    key = next((key for key in ("question_id", "prompt") if key in sheet.known), None)
    if not sheet.is_constant(sheet.columns.index(name), sheet.position_of(key) if key else None):
        return False
    cells = sheet.distinct_cells(sheet.columns.index(name))
    if name in ("labels", "levels"):
        return all("|" in cell if name == "labels" else cell[0] in "-0123456789" for cell in cells)
    try:
        return name == "material" or all(map(language_code, cells))
    except SagError:
        return False


class RowQuestions:
    """Says which question each row of a sheet answers, and adds those questions to the bundle."""

    def __init__(self, sheet: Sheet, options: ReadOptions, bundle: Bundle) -> None:
        self.columns = question_columns(sheet, options.columns)
        self._sheet, self._bundle, self._start = sheet, bundle, len(bundle.answers)
        self._unnamed = options.question_id or DEFAULT_QUESTION_ID
        self._told_by = self._telling_column(has_chosen_question=bool(options.question_id))
        self._is_stated_once = self._states_each_question_once()
        self._ids_by_text = self._stated_ids()
        column = sheet.position_of("question_id")
        self._has_ids = column is not None and bool(sheet.distinct_cells(column))
        self._guesses = Counter[str]()
        """How many rows with an empty question_id were put where."""
        self._last_id = ""
        self._seen: set[tuple[str, ...]] = set()
        self._questions: dict[str, Entry[Question]] = {}
        self._earlier = {e.record.question_id: e for e in bundle.implied_questions if e.given}

    def _telling_column(self, *, has_chosen_question: bool) -> str | None:
        """Return the column whose text tells the questions apart where a row has no id."""
        for name in filter(self.columns.__contains__, ("prompt", "reference")):
            texts = self._sheet.distinct_cells(self._sheet.columns.index(name))
            if len(set(map(on_one_line, texts))) > (name == "reference" or has_chosen_question):
                return name
            if texts:
                break
        return None

    def _key_cells(self, name: str | None) -> list[str]:
        column = self._sheet.position_of(name) if name and self.columns else None
        return [] if column is None else [cell.strip() for cell in self._sheet.cells_of(column)]

    def _states_each_question_once(self) -> bool:
        """Return whether a question stands only on its first row, as with merged cells."""
        ids = list(filter(None, self._key_cells("question_id")))
        named = ids or list(filter(None, self._key_cells(self._told_by)))
        return bool(named) and len(set(named)) == len(named)

    def _stated_ids(self) -> dict[str, str]:
        pairs = zip(self._key_cells(self._told_by), self._key_cells("question_id"), strict=False)
        return {text: name for text, name in pairs if text and name}

    def question_id(self, row: Row) -> str:
        """Return the id of the row's question. Raises a SagError if the rows disagree about it."""
        name = self._last_id = row["question_id"].strip() or self._id_of_unnamed(row)
        if (
            self.columns
            and (cells := (name, *(row[column] for column in self.columns))) not in self._seen
        ):
            given = {column: row[column] for column in self.columns if _is_stated(row, column)}
            own = Row(row.where, {**given, "question_id": name}, {}, ())
            entry = Entry(read_question(own), row.where, frozenset(self.columns))
            if first := self._questions.get(name, self._earlier.get(name)):
                entry = replace(first, record=_joined(first, entry.record))
            self._questions[name] = entry
            self._seen.add(cells)
        return name

    def _id_of_unnamed(self, row: Row) -> str:
        if self._told_by and (text := row[self._told_by].strip()):
            if text not in self._ids_by_text:
                name = self._ids_by_text[text] = made_question_id(text)
                if self._told_by == "prompt":
                    self._bundle.made_question_ids[name] = text
            return self._ids_by_text[text]
        if self._is_stated_once and self._last_id:
            self._guesses["the question above"] += 1
            return self._last_id
        if self._told_by:
            raise SagError(f"its {self._told_by} is empty, so its question is not known.")
        self._guesses[f"question {self._unnamed}"] += self._has_ids
        return self._unnamed

    def finish(self) -> None:
        """Add the questions to the bundle, once all the sheet's answers are in it."""
        self._bundle.implied_questions += self._questions.values()
        self._bundle.notes += (
            f"{self._sheet.name}: {plural(count, 'row')} with no question went to {what}."
            for what, count in (+self._guesses).items()
        )
        prompts = {
            name: entry.record.prompt
            for name, entry in self._questions.items()
            if entry.record.prompt and name not in self._bundle.made_question_ids
        }
        if prompts:
            answers = range(self._start, len(self._bundle.answers))
            self._bundle.quizzes.append(Quiz(self._sheet.name, prompts, answers))


def _is_stated(row: Row, column: str) -> bool:
    return bool(row[column].strip()) and not (
        column.endswith("_score") and means_no_score(row[column])
    )


def _joined(first: Entry[Question], later: Question) -> Question:
    """Return the question with its gaps filled from a later row, which must agree with the rest."""
    if column := next(iter(differing_columns(first.record, later)), None):
        ours, theirs = (_as_text(stated_values(one)[column]) for one in (later, first.record))
        # Long texts are shown from just before they differ.
        skipped = max(0, Prefix.similarity(ours, theirs) - _SHOWN // 2)
        ours, theirs = ("…"[:skipped] + shortened(t[skipped:], _SHOWN) for t in (ours, theirs))
        raise SagError(
            f"question “{later.question_id}” has the {column} “{ours}” here, and “{theirs}” in "
            f"“{first.where}”. Make them agree, give each question an id of its own, or do not "
            f"read that column (--column {column}=)."
        )
    return with_gaps_filled(first.record, later)


def stated_values(question: Question) -> dict[str, object]:
    """Return what is stated of the question, by the names of the columns."""
    values = {field.name: getattr(question, field.name) for field in fields(Question)}
    values |= {**question.extra, "language": question.stated_language}
    return {
        column: value
        for column, value in values.items()
        if describes_question(column) and value not in (None, ()) and str(value).strip()
    }


def differing_columns(one: Question, other: Question) -> list[str]:
    """Return the columns in which both questions state something, and not the same."""
    ours, theirs = stated_values(one), stated_values(other)
    return [c for c in ours if c in theirs and _as_text(ours[c]) != _as_text(theirs[c])]


def with_gaps_filled(question: Question, other: Question) -> Question:
    """Return the question with what only the other one states."""
    gaps = stated_values(other).keys() - stated_values(question).keys()
    own_fields = {"stated_language" if c == "language" else c for c in gaps - other.extra.keys()}
    extra = {c: text for c, text in other.extra.items() if c in gaps or c not in question.extra}
    filled = {name: getattr(other, name) for name in own_fields}
    return replace(question, **filled, extra={**question.extra, **extra})


def _as_text(value: object) -> str:
    return number(value) if isinstance(value, float) else on_one_line(str(value))
