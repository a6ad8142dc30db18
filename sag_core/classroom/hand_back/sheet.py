"""A file's own rows, given back with scores."""

import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

from sag_core.classroom.hand_back.students import Roster, find_students
from sag_core.classroom.hand_back.totals import total_of
from sag_core.classroom.new_questions import run_for_files
from sag_core.classroom.proposals import Proposal, propose
from sag_core.classroom.review import Review
from sag_core.classroom.ticks import without_former_items
from sag_core.errors import InputError
from sag_core.formats import Bundle, ReadOptions, Upload, read_files
from sag_core.formats.bundle import AnswerGrid
from sag_core.formats.files.score_workbook import ScoreSheet
from sag_core.formats.files.writing import Table
from sag_core.formats.people.name_hashes import NameHashes
from sag_core.formats.question_ids import with_known_question_ids
from sag_core.formats.tables.grids import grids_of, sheet_title
from sag_core.graders.external.llm.names import also_masking
from sag_core.progress import SILENT, Progress
from sag_core.records import Answer, AnswerKey, NoScoreCount, Question
from sag_core.store.results.runs import Run
from sag_core.training.grading import run_question
from sag_core.wording import number

Cells = dict[str, str]
_PROPOSED = ("predicted", "confidence", "review")
_FINAL = ("final_score", "scored_by")
_TOTAL = "final_total"
_SCORE_HEADER = re.compile(r"(final_score|final_total|predicted|confidence|score2?)($|:| \()")


def grade_files(
    run: Run,
    uploads: Sequence[Upload],
    options: ReadOptions | None = None,
    progress: Progress = SILENT,
    *,
    with_reasons: bool = True,
    on_no_scores: Callable[[NoScoreCount], None] | None = None,
    questions: Sequence[Question] = (),
) -> Table:
    """The uploads' own rows with the run's scores added.

    The new columns are `predicted`, `confidence`, `review` if `with_reasons`, and each
    `predicted:ITEM`. `questions` are new ones, for a grader that reads the question.
    `on_no_scores` is told how many answers the grader gave no score for.
    """
    names = list({question.question_id for question in questions} or run.record.questions)
    only = names[0] if len(names) == 1 else ""
    options = options or ReadOptions()
    options = replace(options, ignore_scores=True, question_id=options.question_id or only)
    described = [*questions, *run.record.questions.values()]
    bundle = with_known_question_ids(read_files(uploads, options), described)
    run = run_for_files(run, bundle, questions)
    grids, checks = grids_of(bundle), Bundle()
    rows = [answers for grid in grids for _, answers in grid.rows]
    # Of a quiz with a column a question, a run may well grade only some.
    is_quiz = any(len(answers) > 1 for answers in rows)
    uploaded = [answer for answers in rows for answer in answers.values()]
    known = [answer for answer in uploaded if answer.question_id in run.record.questions]
    if not (is_quiz and known):
        for entry in bundle.answers:
            with checks.collecting(entry.where):
                run_question(run, entry.record.question_id)
    if checks.problems:
        raise InputError(checks.problems)
    with also_masking(NameHashes().with_names(bundle.names)):
        found = propose(run, known, progress, peers=known, all_cores=True)
    if on_no_scores:
        on_no_scores(NoScoreCount.among(proposal.no_score for proposal in found))
    proposals = iter(found)

    def cells(answer: Answer) -> Cells:
        question = run.record.questions.get(answer.question_id)
        added = _proposed(question, next(proposals)) if question else {"review": "not in this run"}
        return {name: cell for name, cell in added.items() if with_reasons or name != "review"}

    always = _PROPOSED if with_reasons else _PROPOSED[:2]
    return _stacked([_with_columns(grid, always, cells) for grid in grids])


def class_sheet(reviews: Mapping[str, Review], original: Bundle | None = None) -> Table:
    """Every answer's final score, and who gave it. The `original` upload brings back its rows,
    names included; without it they are the stored answers."""
    stored = stored_answers(reviews)
    if original:
        check_original(stored, original)
    return _stacked(graded_sheets(reviews, find_students(stored, [original] if original else [])))


def stored_answers(reviews: Mapping[str, Review]) -> list[Answer]:
    """Return every question's answers as a sheet shows them, with no points for former ideas."""
    return [without_former_items(r.question, a) for r in reviews.values() for a in r.answers]


def check_original(stored: Sequence[Answer], original: Bundle) -> None:
    """Raise an InputError if the file has an answer that is not among the stored ones."""
    texts = {answer.key: answer.text for answer in stored}
    if unknown := [
        f"{entry.where}: this answer is not in the data set. Is it the file that was uploaded?"
        for entry in original.answers
        if texts.get(entry.record.key) != entry.record.text
    ]:
        raise InputError(unknown)


def graded_sheets(reviews: Mapping[str, Review], roster: Roster) -> list[ScoreSheet]:
    """Each of the roster's sheets with its final scores and, for several questions, totals."""
    stored = {answer.key: answer for review in reviews.values() for answer in review.answers}
    totals: dict[AnswerKey, str] = {}
    if roster.is_linked and len(reviews) > 1:
        for student in roster.students:
            total = number(total_of(student, reviews))
            totals |= {answer.key: total for answer in student.answers}

    def cells(uploaded: Answer) -> Cells:
        answer, review = stored[uploaded.key], reviews[uploaded.question_id]
        proposal = review.proposal(answer)
        proposed = _proposed(review.question, proposal)
        if answer.score is not None:
            final = review.question.score_name(answer.score)
            return {"final_score": final, "scored_by": "person", **proposed, "review": ""}
        if proposal.score is None:
            waiting = "proposed, not accepted" if proposal.prediction else "not graded"
            return {**proposed, "review": proposed["review"] or waiting}
        final = review.question.score_name(proposal.score)
        return {"final_score": final, "scored_by": "model", **proposed}

    return [_with_columns(grid, (*_FINAL, *_PROPOSED), cells, totals) for grid in roster.grids]


def _proposed(question: Question, proposal: Proposal) -> Cells:
    if not (prediction := proposal.prediction):
        return {"review": proposal.reason or proposal.caveat}
    return {
        "predicted": number(prediction.score),
        "confidence": "" if prediction.confidence is None else f"{prediction.confidence:.4f}",
        "review": proposal.reason or proposal.caveat,
        **({"predicted_label": question.score_name(prediction.score)} if question.labels else {}),
        **{f"predicted:{item}": number(score) for item, score in prediction.item_scores.items()},
    }


def _stacked(sheets: Sequence[ScoreSheet]) -> Table:
    """The sheets as one table. If there are several, its first column says which a row is from."""
    if len(sheets) == 1:
        return sheets[0].table
    columns = [_counted(["sheet", *sheet.table.header]) for sheet in sheets]
    header = list(dict.fromkeys(column for sheet_columns in columns for column in sheet_columns))
    records = [
        dict(zip(sheet_columns, [sheet.title, *row], strict=True))
        for sheet, sheet_columns in zip(sheets, columns, strict=True)
        for row in sheet.table.rows
    ]
    rows = [[record.get(column, "") for column in header] for record in records]
    return Table([name for name, _ in header], rows)


def _counted(header: Sequence[str]) -> list[tuple[str, int]]:
    """Each header cell with the count of equal ones so far, since Canvas's repeat."""
    seen: Counter[str] = Counter()
    counted = []
    for name in header:
        seen[name] += 1
        counted.append((name, seen[name]))
    return counted


def _with_columns(
    grid: AnswerGrid,
    always: Sequence[str],
    cells_of: Callable[[Answer], Cells],
    totals: Mapping[AnswerKey, str] | None = None,
) -> ScoreSheet:
    """The grid's rows with each answer's cells added; the `always` columns come first.

    Where a row holds several answers, each gets its own columns, such as `predicted (2)`.
    """

    def titled(name: str, column: str) -> str:
        return f"{name} ({column})" if column else name

    columns = dict.fromkeys(column for _, answers in grid.rows for column in answers) or [""]

    def new_cells(answers: Mapping[str, Answer]) -> Cells:
        return {
            titled(name, column): cell
            for column, answer in answers.items()
            for name, cell in cells_of(answer).items()
        }

    first = [titled(name, column) for column in columns for name in always]
    added = Table.of(first, [new_cells(answers) for _, answers in grid.rows])
    if totals:
        of_rows = [
            next((totals[a.key] for a in row_answers.values()), "") for _, row_answers in grid.rows
        ]
        with_total = [[*row, total] for row, total in zip(added.rows, of_rows, strict=True)]
        added = Table([*added.header, _TOTAL], with_total)
    # A sheet that was graded before gets new scores in place of the old ones.
    was_graded = all(titled(name, next(iter(columns))) in grid.header for name in _PROPOSED[:2])
    kept = [i for i, name in enumerate(grid.header) if not (was_graded and name in added.header)]
    header = [f"{name} (original)" if name in added.header else name for name in grid.header]
    rows = [
        [*(typed[index] for index in kept), *new]
        for (typed, _), new in zip(grid.rows, added.rows, strict=True)
    ]
    table = Table([*(header[index] for index in kept), *added.header], rows)
    scores = [index for index, name in enumerate(table.header) if _SCORE_HEADER.match(name)]
    return ScoreSheet(sheet_title(grid), table, scores)
