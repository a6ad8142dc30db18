"""The mapping that a sheet's headers suggest. The page starts with it, and a command prints it."""

import re
import shlex
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

from sag_core.errors import SagError
from sag_core.formats.files import header_words as words
from sag_core.formats.files.cells import means_no_score
from sag_core.formats.files.json_rows import KEY_HEADER
from sag_core.formats.files.nested_fields import nested_headers
from sag_core.formats.files.sheets import LAYOUT_PREFIX, SPLITS, Sheet, header_key
from sag_core.formats.options import ReadOptions
from sag_core.formats.people.personal import personal_columns
from sag_core.formats.tables.scores import read_fraction

Shape = Literal["answers", "wide", "questions", "annotations"]

_MOST_LABELS = 8
_LONGEST_LABEL = 40
_PLAIN_SCORE = re.compile("(score|mark|grade|point|rating|label)s?|punkte|得点|点数|分数|nota")
_AGREED_SCORE = re.compile("avg|average|mean|final|gold|true|resolved|consensus|total|human")
_NO_PERSONS_SCORE = re.compile("^old|pred|llm|gpt|model|auto|normali[sz]ed|^ai|machine")
_NUMBERED = re.compile(
    r"(?P<word>q|question|item|task|frage|aufgabe|pregunta|問題?|設問|answer|ans|response|a)?"
    r"\.?#?(?P<number>[0-9]{1,3})(?:[a-z]|text|answer|response)?(?:[.:)].*)?"
)
_ABOUT_AN_ANSWER = re.compile(r"^(feedback|comments?)|(feedback|comments?)\]?$")
_OF_HIGHLIGHTS = {
    "answer_id": re.compile("doc(ument)?(name|id)?|file(name)?"),
    "quote": re.compile("content|highlight(edtext)?|span(text)?|excerpt|segment|quotation"),
    "label": re.compile("tags?|codes?"),
}


@dataclass(frozen=True)
class Suggestion:
    """What a sheet's rows seem to be, and the options that would read the columns left unread."""

    shape: Shape = "answers"
    columns: Mapping[str, str] = field(default_factory=dict)
    answer_columns: tuple[str, ...] = ()
    score_columns: tuple[str, ...] = ()
    lookalikes: Mapping[str, str] = field(default_factory=dict)
    """What each unread column looks like, such as "a score", by its header."""

    @property
    def is_enough(self) -> bool:
        """Whether it names a column without which a sheet of its shape cannot be read."""
        needed = {"answers": "text", "questions": "prompt", "annotations": "quote"}
        return bool(self.answer_columns) or needed.get(self.shape) in self.columns

    @property
    def options(self) -> str:
        """The suggestion as a command's options; empty if there is none."""
        pairs = [
            *(("--column", f"{ours}={theirs}") for ours, theirs in self.columns.items()),
            *(("--answer-column", header) for header in self.answer_columns),
            *(("--score-column", header) for header in self.score_columns),
        ]
        return " ".join(f"{option} {shlex.quote(value)}" for option, value in pairs)


def suggest(sheet: Sheet, options: ReadOptions, shape: Shape | None = None) -> Suggestion:
    """Return the suggestion for a sheet that was read with these options.

    `shape` says what its rows are, where that is known.
    """
    guesser = _Guesser(sheet, options)
    shape = shape or guesser.shape()
    if shape == "wide":
        return guesser.for_columns_of_answers()
    if shape == "annotations":
        return Suggestion(shape, guesser.of_highlights())
    if shape == "answers":
        guesser.take_text()
    guesser.take_question(are_rows_questions=shape == "questions")
    if shape == "answers":
        guesser.take_answer_columns()
    columns = {ours: sheet.column_title(index) for ours, index in guesser.taken.items()}
    return Suggestion(shape, columns, lookalikes=guesser.lookalikes(shape))


def suggest_for_outputs(sheet: Sheet) -> Suggestion:
    """Return the suggestion for a sheet of a grader's outputs."""
    headers = zip(sheet.header, sheet.columns, strict=True)
    free = [*(header for header, name in headers if not name), *nested_headers(sheet)]
    columns = {}
    for ours, patterns in words.OF_OUTPUTS.items():
        found = (
            h for pattern in patterns for h in free if re.fullmatch(pattern, words.last_step(h))
        )
        if ours not in sheet.known and (header := next(found, None)):
            columns[ours] = header
    if not {"predicted"} & {*columns, *sheet.known}:
        numbered = ((words.REPEAT.fullmatch(words.last_step(header)), header) for header in free)
        columns |= {f"repeat:{found['number']}": header for found, header in numbered if found}
    return Suggestion(columns=columns)


def unread_note(sheet: Sheet, suggestion: Suggestion) -> str:
    """Return a note on the unread columns that look like ours; empty if there is none."""
    if not suggestion.lookalikes:
        return ""
    listed = [f"“{header}” looks like {what}" for header, what in suggestion.lookalikes.items()]
    are = "It is" if len(listed) == 1 else "They are"
    advice = f" To change that, give {suggestion.options}" if suggestion.options else ""
    return f"{sheet.name}: {'; '.join(listed[:12])}. {are} kept, but not read as that.{advice}"


def are_ids(cells: Iterable[str]) -> bool:
    """Return whether a column of questions holds names such as 1.2 or Q3, and not their text."""
    return all(re.fullmatch(r"([^\W\d]+\.? )?[!-~]{1,40}(?<!\?)|\w{1,3}[0-9]+", c) for c in cells)


def holds_answers(sheet: Sheet, options: ReadOptions) -> bool:
    """Return whether a sheet with no `text` column has students' answers under another header."""
    guesser = _Guesser(sheet, options)
    return guesser.shape() == "answers" and guesser.text_column() is not None


class _Guesser:
    """Gives our names to a sheet's unread columns, one after the other."""

    def __init__(self, sheet: Sheet, options: ReadOptions) -> None:
        self._sheet, self._options = sheet, options
        self.taken: dict[str, int] = {}
        chosen = {*options.leave_out, *options.answer_columns, *options.score_columns}
        chosen |= {*options.columns, *options.columns.values(), "score"} - {"text"}
        declined = set(map(header_key, chosen))
        self._free = {
            index: words.last_step(cell)
            for index, (cell, name) in enumerate(zip(sheet.header, sheet.columns, strict=False))
            if cell.strip() and header_key(cell) not in declined and _is_unread(name)
        }

    def _matching(self, *patterns: re.Pattern[str]) -> list[int]:
        """Return the columns that are still free and match, those of the first pattern first."""
        free = {i: key for i, key in self._free.items() if i not in self.taken.values()}
        found = (i for pattern in patterns for i, key in free.items() if pattern.fullmatch(key))
        return [index for index in dict.fromkeys(found) if self._cells(index)]

    def _cells(self, column: int) -> list[str]:
        return self._sheet.distinct_cells(column)

    def _position(self, ours: str) -> int | None:
        return self.taken.get(ours, self._sheet.position_of(ours))

    def _take(self, ours: str, columns: Iterable[int]) -> None:
        is_open = self._position(ours) is None and ours not in self._options.columns
        if is_open and (column := next(iter(columns), None)) is not None:
            self.taken[ours] = column

    def _is_unique(self, column: int) -> bool:
        filled = [cell for cell in self._sheet.cells_of(column) if cell.strip()]
        return len(filled) == len(self._cells(column))

    def shape(self) -> Shape:
        if "text" in self._sheet.known or self._matching(words.TEXT):
            return "answers"
        if len(self.of_highlights()) > 1:
            return "annotations"
        prompts = [self._position("prompt"), *self._matching(words.LIKE_A_PROMPT)]
        keys = [i for i in (self._position("question_id"), *prompts) if i is not None]
        if not self._matching(words.BARE_TEXT) and self._answer_columns:
            return "wide"
        is_of_students = self._sheet.known & {"answer_id", "score"} or personal_columns(self._sheet)
        if keys and self._is_unique(keys[0]) and not is_of_students:
            bare = [self._free[index] for index in self._matching(words.BARE_TEXT)]
            has_reference = "reference" in self._sheet.known or self._references()
            if not bare or (bare == ["answer"] and not has_reference):
                return "questions"
        return "answers"

    def text_column(self) -> int | None:
        # A free `text` is nested, as in `answers.text`, or else it is the question above a list.
        nested = [i for i in self._matching(re.compile("text")) if "." in self._sheet.header[i]]
        bare = self._matching(re.compile("responses?"), words.BARE_TEXT)
        found = [*self._matching(words.TEXT), *nested, *bare] or self._varying()
        return next(iter(found), None)

    def _varying(self) -> list[int]:
        """Return the columns of words that differ where a prompt repeats, the wordiest first."""
        asking = [self._position("prompt"), *self._matching(words.LIKE_A_PROMPT)]
        prompt = next((index for index in asking if index is not None), None)
        if prompt is None or 2 * len(self._cells(prompt)) > sum(
            map(bool, self._sheet.cells_of(prompt))
        ):
            return []
        others = {*personal_columns(self._sheet), *self._references(), *self._scores()}
        key = (
            self._sheet.position_of("question_id") if "question_id" in self._sheet.known else prompt
        )
        varying = [
            index
            for index in self._free
            if index not in others and not self._holds_numbers(index)
            if not self._sheet.is_constant(index, key)
        ]
        return sorted(varying, key=lambda index: -sum(map(len, self._cells(index))))

    def take_text(self) -> None:
        if (column := self.text_column()) is not None:
            self._take("text", [column])

    def _references(self) -> list[int]:
        found = self._matching(words.REFERENCE, words.LIKE_A_REFERENCE)
        return [index for index in found if self._cells(index) != ["{}"]]

    def take_question(self, *, are_rows_questions: bool) -> None:
        asking = self._matching(words.LIKE_A_PROMPT, re.compile("prompt|text"))
        self._take("prompt", (index for index in asking if not are_ids(self._cells(index))))
        named = self._matching(words.QUESTION_ID, words.LIKE_A_QUESTION_ID)
        prompt, bare = self._position("prompt"), self._matching(re.compile(r"id|no\.?|#|\(key\)"))
        named += [
            index
            for index in bare
            if are_rows_questions
            or (not self._is_unique(index) and self._sheet.header[index] == KEY_HEADER)
            or (prompt is not None and self._sheet.is_constant(index, prompt))
        ]
        self._take(
            "question_id",
            (
                index
                for index in named
                if are_ids(self._cells(index))
                and (prompt is None or self._sheet.is_constant(prompt, index))
            ),
        )
        key = next((i for i in (self._position("question_id"), prompt) if i is not None), None)

        def agreeing(columns: Iterable[int]) -> list[int]:
            return [index for index in columns if self._sheet.is_constant(index, key)]

        if "prompt" in self.taken and not agreeing([self.taken["prompt"]]):
            del self.taken["prompt"]
        # Beside the students' own column, a bare "Answer" is the teacher's.
        references = [*self._references(), *self._matching(re.compile("answer"))]
        self._take("reference", references if key is None else agreeing(references))
        for index in agreeing(self._references()):
            numbered = words.REFERENCE.fullmatch(self._free[index])
            if numbered and int(numbered["number"] or 1) > 1:
                self._take(f"reference{int(numbered['number'])}", [index])
        maxima = self._matching(words.MAXIMUM, *[_PLAIN_SCORE] * are_rows_questions)
        self._take("max_score", filter(self._holds_numbers, agreeing(maxima)))
        self._take("criteria", agreeing(self._matching(words.CRITERIA)))

    def take_answer_columns(self) -> None:
        if "text" in self.taken:
            bare = [] if personal_columns(self._sheet) else [re.compile(r"id|\(key\)")]
            self._take("answer_id", filter(self._is_unique, self._matching(words.ANSWER_ID, *bare)))
        splits = self._matching(words.SPLIT)
        self._take("split", (i for i in splits if {*map(str.lower, self._cells(i))} <= {*SPLITS}))
        if not self._options.ignore_scores:
            self._take_scores()

    def _take_scores(self) -> None:
        scores = [i for i in self._scores() if not _NO_PERSONS_SCORE.search(self._free[i])]
        raters = {
            found["name"]: index
            for index, header in enumerate(self._sheet.header)
            if (index in scores or header_key(header) == self._sheet.columns[index] == "score2")
            and (found := words.RATER.fullmatch(words.last_step(header)))
        }
        others = [index for index in scores if index not in raters.values()]
        others.sort(key=lambda index: not self._holds_numbers(index))
        plain = [index for index in others if _PLAIN_SCORE.fullmatch(self._free[index])]
        agreed = [index for index in others if _AGREED_SCORE.search(self._free[index])]
        if not any(_is_a_score(name) for name in self._sheet.known):
            self._take("score", [*plain, *agreed, *(others if len(others) == 1 else ())])
        if len(raters) > 2 or (len(raters) == 2 and self._position("score") is not None):
            for name, index in raters.items():
                self._take(f"rater:{name}", [index])
        elif self._position("score") is None:
            for ours, index in zip(("score", "score2"), raters.values(), strict=False):
                self._take(ours, [index] if index in scores else [])

    def _scores(self) -> list[int]:
        """Return the unread columns whose header and cells are those of scores."""
        return [
            index
            for index, key in self._free.items()
            if (words.SCORE.search(key) or words.RATER.fullmatch(key))
            and not (words.MAXIMUM.fullmatch(key) or words.CRITERIA.fullmatch(key))
            and (self._holds_numbers(index) or self._holds_labels(index))
        ]

    def _holds_numbers(self, column: int) -> bool:
        cells = [cell for cell in self._cells(column) if not means_no_score(cell)]
        return 2 * sum(map(_is_number, cells[:200])) > len(cells[:200])

    def _holds_labels(self, column: int) -> bool:
        cells = self._cells(column)
        are_short = all(len(cell) <= _LONGEST_LABEL and cell[0] not in "[{" for cell in cells)
        is_a_name = re.search("rater|grader|annotator|marker|judge|coder|by$", self._free[column])
        return 1 < len(cells) <= _MOST_LABELS and are_short and not is_a_name

    def lookalikes(self, shape: Shape) -> dict[str, str]:
        named = {
            "prompt": "the question",
            "question_id": "the question's id",
            "reference": "a model answer",
            "max_score": "the highest score",
            "criteria": "the criteria",
            "split": "the split",
        }
        found = {index: named[ours] for ours, index in self.taken.items() if ours in named}
        found = dict.fromkeys(self._references(), named["reference"]) | found
        if shape != "questions":
            found = dict.fromkeys(self._scores(), "a score") | found
            found = dict.fromkeys(self._matching(words.TEXT), "the students' answers") | found
        return {self._sheet.column_title(index): found[index] for index in sorted(found)}

    def of_highlights(self) -> dict[str, str]:
        """Return the columns of a table of highlights, such as Taguette's, if it has a quote's."""
        found = {ours: self._matching(pattern) for ours, pattern in _OF_HIGHLIGHTS.items()}
        if not found["quote"]:
            return {}
        return {
            ours: self._sheet.column_title(columns[0])
            for ours, columns in found.items()
            if columns and ours not in self._sheet.known
        }

    @cached_property
    def _answer_columns(self) -> list[int]:
        """The columns that are headed as one question is, such as Q1 or "Why does it rust?"."""
        personal, scores = personal_columns(self._sheet), set(self._scores())
        numbered, worded = {}, []
        for index, key in self._free.items():
            header = self._sheet.header[index].strip()
            if index in personal or index in scores or _ABOUT_AN_ANSWER.search(key):
                continue
            found = _NUMBERED.fullmatch(key)
            if found and (found["word"] or personal or " " in header):
                numbered[index] = found["word"] or ""
            elif header.endswith(("?", "？", "؟", "。")) or len(header.split()) > 3:
                worded += [index] if self._cells(index) else []
        # Where "Question 1" stands beside "Answer 1", it holds the prompt.
        answers = [index for index, word in numbered.items() if word.startswith(("a", "r"))]
        return answers or sorted([*numbered, *worded])

    def for_columns_of_answers(self) -> Suggestion:
        sheet, options = self._sheet, self._options
        keys = list(map(header_key, sheet.header))
        chosen = [key for key in map(header_key, options.answer_columns) if key in keys]
        answers = list(map(keys.index, chosen)) or self._answer_columns
        used = {*map(header_key, (*options.score_columns, *options.leave_out))}
        scores = [
            index
            for index, key in enumerate(keys)
            if index not in answers and key not in used
            if words.SCORE.search(key) and self._holds_numbers(index)
        ]
        paired = [_scores_of(keys[index], {i: keys[i] for i in scores}) for index in answers]
        titles = tuple("" if index is None else sheet.column_title(index) for index in paired)
        return Suggestion(
            "wide",
            answer_columns=() if chosen else tuple(map(sheet.column_title, answers)),
            score_columns=titles if any(titles) and not options.score_columns else (),
            lookalikes=dict.fromkeys(map(sheet.column_title, scores), "a score"),
        )


def _scores_of(answers: str, scores: Mapping[int, str]) -> int | None:
    """Return the one of these columns whose header repeats that of `answers`, or its number."""
    numbers: Sequence[str] = re.findall("[0-9]+", answers)
    repeating = re.compile(rf"{re.escape(answers)}(?![0-9])")
    found = [index for index, key in scores.items() if repeating.search(key)] or [
        index for index, key in scores.items() if numbers and re.findall("[0-9]+", key) == numbers
    ]
    found = [index for index in found if not re.search("max|possible", scores[index])]
    return found[0] if len(found) == 1 else None


def _is_unread(name: str | None) -> bool:
    """Return whether a table of answers or questions leaves a column with this name of ours."""
    return name in (None, "item", "points", "label", "labels") or str(name).startswith(
        LAYOUT_PREFIX
    )


def _is_a_score(name: str) -> bool:
    return name == "score" or name.startswith("rater:")


def _is_number(cell: str) -> bool:
    try:
        read_fraction(cell, "")
    except SagError:
        return False
    return True
