"""The tab as a whole: the teacher's file, the downloads, the totals and each student's feedback."""

from collections.abc import Callable, Mapping
from functools import partial

import streamlit as st

from sag_core.classroom.gradebook import Gradebook
from sag_core.classroom.hand_back.gradebook_files import canvas_file, moodle_file
from sag_core.classroom.hand_back.graded_class import GradedClass, listed, questions_with_ideas
from sag_core.classroom.hand_back.originals import read_original
from sag_core.classroom.hand_back.students import find_students
from sag_core.classroom.hand_back.totals import totals_sheet
from sag_core.classroom.pasting import pasted_upload
from sag_core.classroom.review import Review
from sag_core.errors import InputError, SagError
from sag_core.formats import Bundle
from sag_core.formats.files.writing import Table
from sag_core.records import Answer
from sag_core.ui.common import forms
from sag_core.ui.common.downloads import download
from sag_core.ui.common.frame import Context
from sag_core.ui.common.markdown import escape_markdown
from sag_core.ui.data.doubts import choose_encoding
from sag_core.ui.data.uploads import choose_files, keep_original, kept_originals, read_options
from sag_core.ui.grade.sections import wait_for_readings
from sag_core.ui.hand_back import editor, feedback, open_groups, settings
from sag_core.ui.hand_back.kept import KeptClass
from sag_core.views.feedback import feedback_pages, feedback_stylesheet
from sag_core.views.tables import ResultTable
from sag_core.wording import number, plural, shortened

_MOST_ROWS = 300


def show_hand_back(context: Context, book: Gradebook, kept: KeptClass) -> None:
    """Show all that a teacher hands back, for every question of the data set."""
    reviews, originals = kept.reviews, _choose_originals(context)
    unnamed = _choose_unnamed(context, reviews) if originals else []
    graded = kept.graded_class(originals, unnamed)
    with st.container():
        is_read = kept.is_read or _wait_for_ideas(book, graded)
        for warning in [*graded.warnings(), *_unsaved_feedback(graded)]:
            st.warning(escape_markdown(warning), icon=":material/flag:")
        if outdated := [name for name in reviews if book.outdated_parts(name)]:
            which = escape_markdown(listed(outdated))
            st.caption(f":material/update: The grader of question {which} is out of date.")
    st.html(f"<style>{feedback_stylesheet()}</style>")
    with st.container():
        if is_read:
            open_groups.ask_about_open_groups(graded)
    with st.container(border=True):
        _show_downloads(graded)
    left, right = st.columns([3, 2])
    with left.container(border=True):
        feedback.show_student(graded)
    if graded.roster.is_linked:
        with right.container(key="totals").card("Totals", border=True):
            kept.totals_html = kept.totals_html or _totals_table(graded).to_html()
            st.html("<style>.st-key-totals .sag-table { max-height: none; }</style>")
            st.html(kept.totals_html)
            if len(graded.students) > _MOST_ROWS:
                st.caption(f"These are the first {_MOST_ROWS}. The grade sheet has all.")


def _choose_unnamed(context: Context, reviews: Mapping[str, Review]) -> list[Answer]:
    """Return the answers that are in none of this session's files, unless they are unticked.

    A session that has added only late students must still hand back those who came before.
    """
    originals = kept_originals(context.dataset)
    named = {entry.record.key for bundle in originals for entry in bundle.answers}
    others = [a for review in reviews.values() for a in review.answers if a.key not in named]
    if not others:
        return []
    count = plural(len(others), "answer")
    if not find_students(others).is_linked:
        st.warning(
            f"Not handed back: {count} from another upload. Add that file too, under **Names, "
            "from your file**, as only it says which of them are one student's.",
            icon=":material/flag:",
        )
        return []
    label = f"Also hand back the {count} whose file you have not added"
    return others if st.checkbox(label, **forms.kept(f"unnamed {context.dataset.id}", True)) else []


def _wait_for_ideas(book: Gradebook, graded: GradedClass) -> bool:
    """Return whether all answers are compared with the ideas. If not, show the job that does so."""
    names = questions_with_ideas(graded.reviews)
    return all(
        wait_for_readings(book, graded.reviews[name], names[place + 1 :], "hand back")
        for place, name in enumerate(names)
    )


def _unsaved_feedback(graded: GradedClass) -> list[str]:
    """Return a sentence on whose feedback is typed and not saved, if anyone's is."""
    if not (opened := editor.opened_answers(graded)):
        return []
    who = listed(
        graded.roster.describe(student.id)
        for student in graded.students
        if any(a.key in opened and editor.has_unsaved_text(graded, a) for a in student.answers)
    )
    return [f"Not in the downloads until you save it: the feedback for {who}."] if who else []


def _choose_originals(context: Context) -> list[Bundle]:
    """The teacher's files that this session has, with a box to add one."""
    dataset = context.dataset
    key = f"names from {dataset.id}"
    # The box stays open while it is in use, as closing it would hide its error.
    is_needed = st.session_state.setdefault(key, not kept_originals(dataset))
    with st.expander("Names, from your file", expanded=is_needed, type="compact"):
        st.caption(
            "Names are not stored. Add the file that you uploaded, and they are back until you "
            "close this page. The scores and feedback are kept."
        )
        left, right = st.columns([3, 2])
        with left:
            uploads = choose_files("The file that you uploaded", key=f"original {dataset.id}")
        with right:
            pasted = forms.text_area("Or the rows that you pasted", height=68, key=f"{key} pasted")
        if uploads := uploads or ([pasted_upload(pasted)] if pasted.strip() else []):
            try:
                options = choose_encoding(uploads, read_options(context.workspace))
                keep_original(dataset, read_original(dataset, uploads, options))
            except SagError as error:
                problems = error.problems if isinstance(error, InputError) else [str(error)]
                more = f" ({plural(len(problems), 'problem')} in all)" if problems[1:] else ""
                st.error(escape_markdown(problems[0] + more), icon=":material/error:")
    originals = kept_originals(dataset)
    if len(originals) < 2:
        return originals
    places = list(range(len(originals)))

    def describe(place: int) -> str:
        bundle = originals[place]
        name = escape_markdown(shortened(", ".join(bundle.files), 60))
        return f"{name}, {plural(len(bundle.answers), 'answer')}"

    chosen = st.pills(
        "Hand back together",
        places,
        selection_mode="multi",
        default=places,
        format_func=forms.distinct_labels(places, describe),
    )
    return [originals[place] for place in sorted(chosen)]


def _show_downloads(graded: GradedClass) -> None:
    """Show the buttons, whose files are made on the click."""
    stem = graded.title[:40]
    gradebooks = {"Moodle": moodle_file(graded), "Canvas": canvas_file(graded)}
    with st.container(horizontal=True, vertical_alignment="center"):
        download(
            "Feedback pages",
            f"{stem} feedback.html",
            lambda: feedback_pages(graded, graded.finished).encode(),
            key="feedback pages",
            type="primary",
            icon=":material/print:",
            disabled=not graded.finished,
            help="Open the file and print it. Each student with a total has a page.",
        )
        download(
            "Grade sheet",
            f"{stem} graded.xlsx",
            graded.workbook,
            key="grade sheet",
            help="Your own rows with their scores, and a sheet of totals.",
        )
        for platform, file in gradebooks.items():
            table = None if file.lacks_out_of else file.make_table
            why_not = "Say what the grade is out of first." if file.lacks_out_of else file.note
            download(
                f"{platform} gradebook",
                f"{stem} {platform}.csv",
                partial(_csv, table) if table else b"",
                key=f"{platform} gradebook",
                disabled=not table,
                help=f"For the import under {platform}'s Grades." if table else why_not,
            )
        st.space("stretch")
        settings.show_settings(graded)
    ready = {
        name: file for name, file in gradebooks.items() if file.make_table and not file.lacks_out_of
    }
    notes = [f"{name}: {file.note}" for name, file in ready.items() if file.note]
    if any(file.lacks_out_of for file in gradebooks.values()):
        settings.ask_for_out_of(graded)
    elif ready and graded.settings.out_of:
        out_of = number(graded.settings.out_of)
        notes.append(f"The gradebook files are out of {out_of}. Change it under Title and wording.")
    for note in (*graded.notes(), *notes):
        st.caption(f":material/info: {escape_markdown(note)}")


def _csv(make_table: Callable[[], Table]) -> bytes:
    return make_table().to_csv().encode()


def _totals_table(graded: GradedClass) -> ResultTable:
    table = totals_sheet(graded.roster, graded.reviews).table
    shown = [i for i, name in enumerate(table.header) if name.startswith("score (")]
    shown = [*shown, table.header.index("total")] if len(shown) > 1 else shown
    titles = [table.header[i].removeprefix("score (").removesuffix(")") for i in shown[:-1]]
    header = ["Student", *(shortened(title, 12) for title in titles), "Total"]
    rows = [
        [graded.roster.describe(student.id), *(row[i] or "–" for i in shown)]
        for student, row in zip(graded.students[:_MOST_ROWS], table.rows, strict=False)
    ]
    return ResultTable(header, rows)
