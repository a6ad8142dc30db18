"""Storing DataFrames, files and public data as a data set."""

import hashlib
import re
from collections.abc import Mapping, Sequence
from dataclasses import fields, replace
from typing import Any, Literal

from sag_core.api.arguments import Names, as_names, in_order
from sag_core.api.dataset import Dataset
from sag_core.api.frames import Source, cell_text, in_callers_terms, uploads_of
from sag_core.api.import_advice import for_the_caller
from sag_core.api.messages import option_text, print_notes, progress_bar
from sag_core.classroom.same_quiz import UploadedQuiz
from sag_core.errors import InputError, SagError, UnmatchedError
from sag_core.formats import Bundle, ReadOptions, read_files
from sag_core.formats.doubts import DoubtError
from sag_core.formats.files.cells import read_number
from sag_core.formats.tools.offset_units import unit_named
from sag_core.public_data import fetching
from sag_core.records import Question
from sag_core.store import datasets
from sag_core.store.contents.reuploads import find_dataset_with_answers
from sag_core.store.datasets import get_dataset, list_datasets, load_questions
from sag_core.store.handle import Workspace
from sag_core.store.imports import ImportReport, import_bundle, preview_import
from sag_core.store.merging.matching import ImportOptions
from sag_core.store.workspace import open_workspace

_DERIVED_FIELDS = ("scale", "language", "split_is_drawn", "earlier")
_UNSET_LATER_OPTIONS = re.compile(
    r" (keep_columns|names_in_text|include_unfinished|same_students|graded)=(\(\)|None|False),"
)
"""These are left out of a made name, so that a load still finds the data set that it once made."""


def load(
    *sources: Source | list[Any],
    name: str | None = None,
    answers: Source | None = None,
    questions: Source | None = None,
    rubric: Source | None = None,
    annotations: Source | None = None,
    update: bool = False,
    columns: Mapping[str, str] | None = None,
    answer_columns: Names = None,
    score_columns: Sequence[str] = (),
    score_labels: Sequence[str] = (),
    keep_names: bool = False,
    keep_columns: Names = None,
    leave_out: Names = None,
    names_in_text: bool | None = None,
    include_unfinished: bool = False,
    zero_ungraded: bool | None = None,
    ungraded: Sequence[str | float] | str | float = (),
    graded: Sequence[str | float] | str | float = (),
    same_quiz: bool = False,
    earlier_class: str | Literal[False] | None = None,
    encoding: str | None = None,
    offsets: str | None = None,
    labels: Mapping[str, str] | None = None,
    annotator: str | None = None,
    add_answers: bool = False,
    keep_empty: bool = False,
    skip_unmatched: bool = False,
    clear_empty: bool = False,
    new_students: bool = False,
    same_students: bool = False,
) -> Dataset:
    """Store DataFrames and files as a data set, or add them to one, and return it.

    A DataFrame gets a file's checks. NaN, None and NA are empty cells, 17.0 is 17, and a named
    index is a column. Loading the same again changes nothing. Where a guess could overwrite,
    merge or keep personal data, nothing is saved, and the error names the argument to give.

    Args:
        sources: DataFrames, files or folders, or lists of them. Each is known by its columns.
        name: The data set's name; by default, one made from the contents. Alone, it opens one.
        answers: One more source, as are `questions`, `rubric` and `annotations`.
        update: Allow stored values to be replaced. Without it, a load can only add.
        columns: From our column names to yours, as in `{"text": "Response"}`.
        answer_columns: Each question's column, if each student has one row.
        score_columns: Each answer column's scores, in order.
        score_labels: Scores that are words, lowest first.
        keep_names: Store names and e-mail addresses too.
        keep_columns: Columns to store, though they look like names.
        leave_out: Other columns not to store.
        names_in_text: Whether each answer starts with a name and a colon, which are taken off.
        include_unfinished: Read the attempts that Moodle lists as not submitted too.
        zero_ungraded: Whether a score of 0 means not graded yet. A Canvas export may need it.
        ungraded: Other scores that mean not graded, such as -1.
        graded: Scores that are real, though they stand far from the others, such as 99.
        same_quiz: A Moodle report's questions are those stored under the same numbers.
        earlier_class: A data set with the same quiz, whose model answers and marks the new class
            starts with. By default it is one with the same prompts, and with False none.
        encoding: That of text files that are not Unicode; by default it is detected.
        offsets: What a tool's offsets count, if asked: utf-16, graphemes or code-points.
        labels: What annotation tools' labels mean: positive, negative, none, ignore or an item.
        annotator: For annotations that name none.
        add_answers: Add annotated texts that match no answer.
        keep_empty: Keep empty annotations that may only mean “not annotated”.
        skip_unmatched: Leave out annotations that fit no answer.
        clear_empty: With `update`, let an empty cell clear a stored value.
        new_students: Add rows that match stored ones only by their text.
        same_students: Take such rows for the stored answers, and update those.

    Example:
        >>> data = sag.load(frame, rubric="rubric.csv", name="class")
    """
    listed = [s for source in sources for s in (source if isinstance(source, list) else [source])]
    by_keyword = {
        "answers": answers,
        "questions": questions,
        "rubric": rubric,
        "annotations": annotations,
    }
    named = {f"DataFrame {place}": source for place, source in enumerate(listed, 1)}
    named |= {f"the {role} DataFrame": s for role, s in by_keyword.items() if s is not None}
    workspace = open_workspace()
    if not named:
        if name is None:
            raise SagError("Give DataFrames or files to load, or a stored data set's name.")
        return Dataset(get_dataset(workspace, name))
    reading = ReadOptions(
        columns={ours: cell_text(theirs) for ours, theirs in (columns or {}).items()},
        answer_columns=in_order(answer_columns),
        score_columns=in_order(score_columns),
        score_labels=in_order(score_labels),
        keep_personal=keep_names,
        keep_columns=as_names(keep_columns),
        leave_out=as_names(leave_out),
        names_in_text=names_in_text,
        include_unfinished=include_unfinished,
        zero_is_ungraded=zero_ungraded,
        ungraded=_cells(ungraded),
        encoding=encoding or "",
        offsets=unit_named(offsets) if offsets else None,
        annotator=annotator,
    )
    options = ImportOptions(
        labels=dict(labels or {}),
        add_answers=add_answers,
        keep_empty=keep_empty,
        skip_unmatched=skip_unmatched,
        clear_empty=clear_empty,
        new_students=new_students,
        same_students=same_students,
        graded=tuple(read_number(cell, "graded") or 0.0 for cell in _cells(graded)),
        same_quiz=same_quiz,
    )
    uploads = uploads_of(named)
    if name is None:
        digests = [hashlib.sha256(upload.data).hexdigest() for upload in uploads]
        name = _made_name(digests, reading, options)
    try:
        with in_callers_terms(named):
            bundle = read_files(uploads, reading)
            report = _store(workspace, name.strip(), bundle, options, update, earlier_class)
    except DoubtError as error:
        raise InputError([*error.problems, "Nothing was saved."]) from None
    except UnmatchedError as error:
        advice = f"Nothing was saved. {option_text('skip_unmatched')} saves the rest."
        raise SagError(f"{error}\n{advice}") from error
    return Dataset(get_dataset(workspace, name), report.changes)


def fetch(name: str, into: str | None = None) -> Dataset:
    """Download a public data set, check it, store it and return it.

    Args:
        name: scientsbank, semeval-2013, saf, asap-sas or asap-sas-paper. The command
            `sag fetch` lists their licences and whom to cite.
        into: The data set's name; by default, `name`.

    Example:
        >>> data = sag.fetch("scientsbank")
    """
    workspace = open_workspace()
    with progress_bar() as progress:
        report = fetching.fetch(workspace, name, into, progress)
    print_notes(*report.notes)
    return Dataset(get_dataset(workspace, into or name), report.changes)


def _cells(values: Sequence[str | float] | str | float) -> tuple[str, ...]:
    return tuple(map(cell_text, values if isinstance(values, list | tuple) else [values]))


def _made_name(digests: list[str], reading: ReadOptions, options: ImportOptions) -> str:
    """Return a name that is the same whenever the same files are loaded in the same way."""
    described = _UNSET_LATER_OPTIONS.sub("", repr([digests, reading, options]))
    return f"data-{hashlib.sha256(described.encode()).hexdigest()[:8]}"


def _refuse_unused(bundle: Bundle, options: ImportOptions) -> None:
    """Raise a SagError for an option that cannot apply to these files."""
    if unknown := options.labels.keys() - set(bundle.labels):
        known = ", ".join(bundle.labels) or "none"
        raise SagError(f"No span has the label {min(unknown)}. There are: {known}.")
    if options.new_students and options.same_students:
        raise SagError(f"Give {option_text('new_students')} or {option_text('same_students')}.")
    tool, unnumbered = "an annotation tool's export", "answers that have no answer_id"
    has_made_ids = any(entry.made_id for entry in bundle.answers)
    for name, is_met, what in (
        ("add_answers", bundle.markups, tool),
        ("keep_empty", bundle.markups, tool),
        ("skip_unmatched", bundle.markups or bundle.annotations, "annotations"),
        ("same_quiz", bundle.quizzes, "a Moodle report"),
        ("new_students", has_made_ids, unnumbered),
        ("same_students", has_made_ids, unnumbered),
    ):
        if getattr(options, name) and not is_met:
            raise SagError(f"Nothing was saved: {option_text(name)} is only for {what}.")


def _store(
    workspace: Workspace,
    name: str,
    bundle: Bundle,
    options: ImportOptions,
    update: bool,
    earlier_class: str | Literal[False] | None,
) -> ImportReport:
    _refuse_unused(bundle, options)
    holder = find_dataset_with_answers(workspace, bundle, preferred=name)
    earlier, about_earlier = _earlier_questions(workspace, name, bundle, holder, earlier_class)
    options = replace(options, earlier=earlier)
    preview = None if update else _preview_of_additions(workspace, name, bundle, options)
    report = import_bundle(workspace, name, bundle, options, previewed=preview)
    print_notes(
        *map(for_the_caller, report.notes), *(f"Left out {cause}" for cause in report.unmatched)
    )
    if about_earlier and report.changes:
        print_notes(about_earlier)
    if report.clearable and not options.clear_empty:
        print_notes(f"{option_text('clear_empty')} clears the stored values of empty cells.")
    if report.inferred_matches and not options.same_students:
        first = "undo this import and " if report.changes else ""
        advice = f"{first}import the file with {option_text('new_students')}"
        print_notes(f"If those are other students, {advice}.")
    if holder and holder.name != name and report.changes:
        print_notes(
            f"These answers are also in “{holder.name}”. Its marks and runs stay there, and are "
            f"not copied to “{name}”."
        )
    return report


def _earlier_questions(
    workspace: Workspace,
    name: str,
    bundle: Bundle,
    holder: datasets.Dataset | None,
    earlier_class: str | Literal[False] | None,
) -> tuple[dict[str, Question], str]:
    """Return the questions to take over from an earlier class, and a note on them for the user."""
    if earlier_class is False:
        return {}, ""
    quiz = UploadedQuiz(workspace, bundle, name)
    if earlier_class is not None:
        named = quiz.matched_with(get_dataset(workspace, str(earlier_class)))
        if named.dataset.name == name:
            raise SagError(f"Nothing was saved: “{name}” cannot be its own earlier class.")
        if not named.questions:
            raise SagError(
                f"Nothing was saved: “{earlier_class}” has no question that these files answer."
            )
        return named.to_take_over(), named.describe()
    if same := quiz.recognised(holder):
        return same.to_take_over(), same.describe()
    if alike := quiz.suggested(holder):
        option = option_text("earlier_class", alike.dataset.name)
        return {}, (
            f"These answers read much like those of “{alike.dataset.name}”. If it is the same "
            f"quiz, load them again with {option}, to start with its model answers and marks."
        )
    return {}, ""


def _preview_of_additions(
    workspace: Workspace, name: str, bundle: Bundle, options: ImportOptions
) -> ImportReport | None:
    """Return the import's preview; None for a new data set. Refuse to replace stored values."""
    if not (dataset := next((d for d in list_datasets(workspace) if d.name == name), None)):
        return None
    preview, stored = preview_import(workspace, name, bundle, options), load_questions(dataset)
    restates = any(_restates(stored.get(new.question_id), new) for new in preview.questions)
    # New answers also update their question's inferred scale, which nobody stated.
    replacing = [
        change
        for change in preview.changes
        if not change.startswith(("Added", "Dropped the drawn"))
        and (restates or "question" not in change)
    ]
    if replacing:
        raise SagError(
            f"Nothing was saved, since this would replace what “{name}” holds: "
            f"{' '.join(replacing)} Give update=True to allow that, or choose another name."
        )
    return preview


def _restates(old: Question | None, new: Question) -> bool:
    """Return whether `new` changes something that was stated for the stored question."""
    empty = Question("")
    if old and old.extra.items() <= new.extra.items():  # further columns only add
        new = replace(new, extra=old.extra)
    return old is not None and any(
        getattr(old, field.name) not in (getattr(empty, field.name), getattr(new, field.name))
        for field in fields(Question)
        if field.name not in _DERIVED_FIELDS
    )
