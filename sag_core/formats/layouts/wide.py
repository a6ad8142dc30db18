"""Exports with one row a student and one column a question."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

from sag_core.common import limits
from sag_core.errors import SagError
from sag_core.formats.bundle import EXPORTED_SCORE, AnswerGrid, Bundle, Entry
from sag_core.formats.files.sheets import Sheet, header_key
from sag_core.formats.options import ReadOptions
from sag_core.formats.people.made_ids import IdMaker
from sag_core.formats.people.personal import withhold_personal
from sag_core.formats.question_ids import LONGEST_MADE_ID
from sag_core.formats.tables.scores import ScoreReader
from sag_core.records import Answer, Question
from sag_core.wording import shortened


@dataclass(frozen=True)
class Response:
    """One student's answer to one question."""

    question: Question
    text: str
    score: str | None = None
    """As typed; None where the export has no scores."""


@dataclass(frozen=True)
class Attempt:
    """One row: a student's responses to all the questions."""

    where: str
    cells: Sequence[str]
    responses: dict[str, Response]
    """By the name of their column. Empty in a row that is no student's."""


def read_attempts(
    sheet: Sheet,
    attempts: Sequence[Attempt],
    used: Collection[int],
    options: ReadOptions,
    bundle: Bundle,
    identifying: Collection[int] = (),
    *,
    is_platform: bool = False,
    guesses_names: bool = True,
) -> dict[str, Question]:
    """Add each response to the bundle as an answer, and return the questions by their ids.

    `used` are the columns that the responses came from; the others go with each answer.
    `identifying` are those that the layout knows to say who answered. With `is_platform`, the
    scores are a learning platform's, in which a negative one is a penalty. Without
    `guesses_names`, no further column is taken for names by the look of its cells.
    """
    count = sum(len(attempt.responses) for attempt in attempts)
    limits.check(len(bundle.answers) + count, options.rows, "with it there are {} answers")
    personal = withhold_personal(sheet, used, options, bundle, identifying, guesses=guesses_names)
    left_out = {*used, *personal.withheld}
    own_columns = sheet.titles_to_keep([i for i in range(len(sheet.header)) if i not in left_out])
    scores, grid = ScoreReader(options, bundle), AnswerGrid(sheet.header, name=sheet.name)
    with_score = scores.placeholders | {EXPORTED_SCORE}
    ids = IdMaker(sheet, personal.names)
    questions: dict[str, Entry[Question]] = {}
    # The user may have said which question a file with only one is about.
    asked = {r.question.question_id for attempt in attempts for r in attempt.responses.values()}
    is_named = options.question_id and len(asked) == 1
    lowest: dict[str, float] = {}
    for attempt in attempts:
        extra = {title: attempt.cells[index] for index, title in own_columns.items()}
        answers = {}
        for column, response in attempt.responses.items():
            question = response.question
            if is_named:
                question = Question(options.question_id, max_score=question.max_score)
            name = question.question_id
            if name not in questions:
                questions[name] = Entry(question, attempt.where)
            with bundle.collecting(attempt.where):
                what = f"the score of question {name}"
                score = scores.read(response.score or "", what, name, attempt.where)
                answer_id, made = ids.next(attempt.cells, name, response.text)
                answer = Answer(name, answer_id, response.text, score, extra=extra)
                given = frozenset() if response.score is None else with_score
                bundle.add_answer(answer, attempt.where, given, made)
                answers[column] = answer
                lowest[name] = min(lowest.get(name, 0.0), score or 0.0)
        grid.rows.append((attempt.cells, answers))
    for name, entry in questions.items():
        if is_platform and entry.record.max_score and lowest.get(name, 0.0) < 0:
            questions[name] = replace(entry, record=replace(entry.record, min_score=lowest[name]))
    bundle.implied_questions += questions.values()
    bundle.grids.append(grid)
    return {name: entry.record for name, entry in questions.items()}


def id_from_prompt(prompt: str, place: int, taken: Collection[str]) -> str:
    """Return a question's id, which is the start of its prompt. `place` tells two alike apart."""
    name = shortened(prompt, LONGEST_MADE_ID)
    return f"{name} {place}" if name and name in taken else name


def fits(sheet: Sheet, options: ReadOptions) -> bool:
    """Return whether the sheet has a column that the user named as holding answers."""
    return bool({*map(header_key, options.answer_columns)} & {*map(header_key, sheet.header)})


def read_chosen_columns(sheet: Sheet, options: ReadOptions, bundle: Bundle) -> None:
    """Add the answers in the columns that the user named, a question for each, to the bundle."""
    columns: dict[str, tuple[Question, int, int | None]] = {}
    for header, scored_in in options.scored_answer_columns():
        index = position_of(sheet, header)
        title = sheet.column_title(index)
        name = id_from_prompt(title, index + 1, columns)
        prompt = title if name != title or len(title.split()) > 2 else ""
        question = Question(name, "".join(sheet.prompts[index : index + 1]) or prompt)
        columns[name] = question, index, position_of(sheet, scored_in) if scored_in else None
    used = [i for _, *indexes in columns.values() for i in indexes if i is not None]
    attempts = []
    for where, cells in sheet.cells_by_position(min(used)):
        responses = {
            name: Response(question, cells[text], None if score is None else cells[score])
            for name, (question, text, score) in columns.items()
        }
        attempts.append(Attempt(where, cells, responses))
    read_attempts(sheet, attempts, used, options, bundle)


def position_of(sheet: Sheet, header: str) -> int:
    """Return the place of the column with this header. Raises a SagError unless there is one."""
    found = [i for i, cell in enumerate(sheet.header) if header_key(cell) == header_key(header)]
    if len(found) != 1:
        problem = f"appears {len(found)} times. Rename one" if found else "is not there"
        raise SagError(f"the column “{header}” {problem}.")
    return found[0]
