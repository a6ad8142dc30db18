"""The step in which the user says which column is which."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import streamlit as st

from sag_core.errors import SagError
from sag_core.formats import ReadOptions, Upload
from sag_core.formats.column_preview import Outline, may_hold_annotations, outlines
from sag_core.formats.files.cells import means_no_score
from sag_core.formats.people.personal import personal_columns
from sag_core.formats.tables.answers import ITEM_PREFIX
from sag_core.formats.tables.suggestions import Shape, Suggestion
from sag_core.records import RATER_PREFIX
from sag_core.ui.common import forms, session
from sag_core.ui.common.markdown import escape_markdown
from sag_core.ui.data.doubts import choose_encoding
from sag_core.views.previews import sheet_rows
from sag_core.wording import shortened

_SHAPES: dict[Shape, str] = {
    "answers": "One row an answer",
    "wide": "One row a student, one column a question",
    "questions": "One row a question",
    "annotations": "One row a highlight",
}
_OF_A_QUESTION = {
    "prompt": "Question",
    "reference": "Model answer",
    "question_id": "Question's id",
    "max_score": "Highest score",
    "criteria": "Criteria",
}
_FIELDS: dict[Shape, dict[str, str]] = {
    "answers": {
        "text": "Answer",
        "score": "Score",
        **_OF_A_QUESTION,
        "answer_id": "Answer's id",
        "split": "Split",
        "score2": "Second rater's score",
    },
    "questions": _OF_A_QUESTION,
    "annotations": {
        "answer_id": "Answer's id",
        "quote": "Marked words",
        "start": "Start",
        "end": "End",
        "label": "Label",
        "annotator": "Annotator",
        "question_id": "Question's id",
    },
}
_NEEDED = {"answers": {"text"}, "questions": {"prompt"}, "annotations": {"quote", "start"}}
_FURTHER = (
    *("material", "min_score", "levels", "language"),
    *(f"reference{place}" for place in range(2, 6)),
    *(f"criteria:{score}" for score in range(11)),
)
_EXPORTS = {
    "Moodle": "Moodle",
    "Canvas": "Canvas",
    "New Quizzes": "Canvas",
    "Blackboard": "Blackboard",
}
_MOST_LABELS = 20
_MOST_SHEETS = 6


def choose_reading(uploads: Sequence[Upload], options: ReadOptions, key: str) -> ReadOptions | None:
    """Ask for the encoding and the columns, and return the options. None until enough is chosen.

    `key` names the upload.
    """
    options = choose_encoding(uploads, options)
    sheets = outlines(uploads, options)[:_MOST_SHEETS]
    choices = [_choose_columns(found, is_alone=len(sheets) == 1) for found in sheets]
    if None in choices:
        return None
    of_answers, lacks_annotator = [], may_hold_annotations(uploads, options)
    for found, chosen in zip(sheets, filter(None, choices), strict=True):
        options = _with_choice(options, chosen)
        if chosen.shape in ("answers", "wide"):
            of_answers.append((found, chosen))
        elif chosen.shape == "annotations":
            lacks_annotator |= not chosen.columns.get("annotator", found.header_of("annotator"))
    if lacks_annotator:
        annotator = forms.text_input(
            "Annotator, if a file names none",
            key=f"annotator {key}",
            placeholder="The file's name",
            width=360,
        )
        options = replace(options, annotator=annotator.strip())
    if options.ignore_scores or not of_answers:
        return options
    labels = _choose_labels(*of_answers[0], key)
    if labels is None:
        return None
    return _choose_what_to_store(of_answers[0][0], replace(options, score_labels=labels), key)


def _with_choice(options: ReadOptions, chosen: Suggestion) -> ReadOptions:
    """Return the options with one sheet's choices added, as all of an upload's files share them."""
    for ours, theirs in chosen.columns.items():
        if (other := options.columns.get(ours, theirs)) != theirs:
            raise SagError(
                f"These files have {ours} under “{other}” and under “{theirs}”. Upload one of them "
                "first, and then the other."
            )
    return replace(
        options,
        columns={**options.columns, **chosen.columns},
        answer_columns=options.answer_columns or chosen.answer_columns,
        score_columns=options.score_columns if options.answer_columns else chosen.score_columns,
    )


def _choose_columns(found: Outline, *, is_alone: bool) -> Suggestion | None:
    """Ask what one sheet's rows and columns are, and return that. None until enough is chosen."""
    key = f"{st.session_state.get('uploads_done', 0)} {session.key_for(*found.headers)}"
    name, platform = escape_markdown(found.sheet.name), _EXPORTS.get(found.kind or "")
    suggested = Suggestion() if platform else found.suggestion()
    if platform:
        st.caption(f":material/check_circle: This is a {platform} export.")
    elif suggested.options and (found.kind or suggested.is_enough):
        st.markdown(f"The columns of **{name}** were chosen by their headers. Check them.")
    elif not found.kind:
        st.markdown(f"Which columns of **{name}** hold the answers?")
    shapes: dict[str, Shape | None] = {f"As {platform} lays them out": None} if platform else {}
    can_be_any = (
        found.kind in (None, "questions", "annotations") and not found.options.ignore_scores
    )
    shapes |= {t: s for s, t in _SHAPES.items() if can_be_any or s in ("answers", "wide")}
    usual = _SHAPES[suggested.shape]
    title = "Columns" if is_alone else f"Columns of {name}"
    with st.expander(title, expanded=not found.kind or bool(suggested.options), type="compact"):
        st.html(sheet_rows(found.sheet).to_html())
        default = usual if usual in shapes and not platform else next(iter(shapes))
        kept = forms.kept(f"shape {key}", default)
        shape = shapes[st.segmented_control("The file has", list(shapes), required=True, **kept)]
        if shape is None:
            return suggested
        if shape != suggested.shape or platform:
            suggested = found.suggestion(shape)
        if shape == "wide":
            return _choose_questions(found, suggested, key)
        chosen = _choose_fields(found, suggested, f"{shape} {key}")
    is_enough = any(chosen.get(ours, found.header_of(ours)) for ours in _NEEDED[shape])
    if shape == "questions" and not found.kind and is_enough:
        chosen.setdefault("prompt", found.header_of("prompt") or "")  # this says what the rows are
    return Suggestion(shape, chosen) if is_enough or found.kind == shape == "questions" else None


def _choose_labels(found: Outline, chosen: Suggestion, key: str) -> tuple[str, ...] | None:
    """Ask for the order of scores that are words, and return it. None until it is complete."""
    columns = {ours: found.header_of(ours) or "" for ours in found.sheet.known} | {**chosen.columns}
    scored_in = chosen.score_columns or [
        theirs
        for ours, theirs in columns.items()
        if ours == "score" or ours.startswith(RATER_PREFIX)
    ]
    words = found.score_words(scored_in)
    if not 1 < len(words) <= _MOST_LABELS:
        return ()
    with st.container(horizontal=True):
        order, unused = st.container(), st.container(width=300)
    with unused:
        more = forms.text_input(
            "Labels that nobody got", key=f"more labels {key}", placeholder="Separated by commas"
        )
    further = [label.strip() for label in more.split(",") if label.strip()]
    with order:
        labels = forms.multiselect(
            "The scores are words. Pick them in order, from the lowest to the highest",
            list(dict.fromkeys([*words, *further])),
            key=f"labels {key}",
            select_all=False,
        )
    needed = {*(word for word in words if not means_no_score(word)), *further}
    return tuple(labels) if needed <= set(labels) else None


def _choose_what_to_store(found: Outline, options: ReadOptions, key: str) -> ReadOptions:
    with st.container(horizontal=True, vertical_alignment="bottom"):
        leave_out = forms.multiselect(
            "Other columns not to store",
            found.headers,
            key=f"leave out {key}",
            describe=_short,
            placeholder="None",
            width=360,
        )
        keeps = bool(personal_columns(found.sheet)) and st.checkbox(
            "Store the names and e-mail addresses too",
            help="The grade sheet has them either way: it takes them from your upload.",
        )
    return replace(options, keep_personal=keeps, leave_out=tuple(leave_out))


def _column_box(label: str, found: Outline, default: str, key: str) -> str:
    return forms.selectbox(label, ["", *found.fields], default, key=key, describe=_short)


def _short(header: str) -> str:
    return shortened(header, 60) or "None"


def _choose_fields(found: Outline, suggested: Suggestion, key: str) -> dict[str, str]:
    """Ask for each field's column, and return the choices that differ from the recognised ones."""
    chosen: dict[str, str] = {}
    grid = st.grid(4)

    def ask(fields: Mapping[str, str]) -> None:
        nonlocal found
        for ours, label in fields.items():
            with grid:
                detected = found.header_of(ours) or ""
                default = suggested.columns.get(ours, detected)
                default = "" if default in chosen.values() else default
                if (
                    theirs := _column_box(label, found, default, f"column {ours} {key}")
                ) != detected:
                    chosen[ours] = theirs
                    found = found.with_text_in(theirs) if ours == "text" else found

    raters = {h: ours for ours, h in suggested.columns.items() if ours.startswith(RATER_PREFIX)}
    if found.header_of("score2") in raters:
        suggested = replace(suggested, columns={**suggested.columns, "score2": ""})
    ask(_FIELDS[suggested.shape])
    if suggested.shape == "annotations":
        return chosen

    def ask_for_several(label: str, prefix: str, default: Mapping[str, str]) -> None:
        named = forms.multiselect(
            label,
            found.fields,
            default,
            key=f"{prefix} {key}",
            describe=_short,
            placeholder="None",
            select_all=False,
        )
        chosen.update({default.get(header, prefix + header): header for header in named})

    with grid:
        if suggested.shape == "answers":
            ask_for_several("Each rater's scores", RATER_PREFIX, raters)
            ask_for_several("Each rubric item's scores", ITEM_PREFIX, {})
        further = forms.multiselect(
            "Further columns to read",
            _FURTHER,
            key=f"further {key}",
            select_all=False,
            placeholder="None",
            help="`reference2` is a second model answer; `criteria:2` says what earns 2 points.",
        )
    ask({ours: f"`{ours}`" for ours in further})
    return chosen


def _choose_questions(found: Outline, suggested: Suggestion, key: str) -> Suggestion | None:
    answers = forms.multiselect(
        "Columns of answers",
        found.headers,
        [header for header in suggested.answer_columns if header in found.headers],
        key=f"answer columns {key}",
        describe=_short,
    )
    paired = dict(zip(suggested.answer_columns, suggested.score_columns, strict=False))
    scores = []
    with st.grid(4):
        for header in answers:
            label = f"Scores of {escape_markdown(shortened(header, 30))}"
            default = paired.get(header, "")
            scores.append(_column_box(label, found, default, f"scores of {header} {key}"))
    scored_in = tuple(scores) if any(scores) else ()
    return Suggestion("wide", {}, tuple(answers), scored_in) if answers else None
