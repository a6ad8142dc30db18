"""The one page that a participant's link opens."""

import json
from collections.abc import Callable

import streamlit as st

from sag_core.store.contents.drafts import Marks
from sag_core.store.workspace import open_workspace
from sag_core.studies.flow import Screen, finish_step, open_screen, save_spans
from sag_core.studies.highlights import highlights_notice
from sag_core.studies.page_text import ENGLISH, PAGE_LANGUAGES, PageText, page_text
from sag_core.studies.registry import Participant, find_participant, load_responses
from sag_core.studies.steps import QUESTIONNAIRES, RATINGS
from sag_core.ui.annotate.mark_editor import MarkEditor, MarkStore
from sag_core.ui.common.scrolling import begin_screen
from sag_core.ui.common.session import guarded
from sag_core.ui.common.waiting import announce_waits_as
from sag_core.views.markup import exemplars_html, guide_html, prompt_html, prose_html
from sag_core.views.rows import spans_html
from sag_core.views.writing_systems import han_glyph_style
from sag_core.wording import number

LINK_PARAMETER = "participant"
# Streamlit's own menu and its Stop button come in English only, and a participant needs neither.
_NO_MENU = (
    "<style>[data-testid=stMainMenu], [data-testid=stStatusWidget] { display: none; }</style>"
)


def show_study() -> None:
    """Show the current step of the participant whose link was opened."""
    participant = find_participant(open_workspace().home, st.query_params.get(LINK_PARAMETER, ""))
    st.html(_NO_MENU)
    if not participant:
        _show_broken_link()
        return
    text = participant.text
    _use_language(text)
    opened = f"open step {participant.id}"
    if not (screen := open_screen(participant, st.session_state.get(opened))):
        st.title(text("finished.title"), anchor=False)
        st.markdown(text("finished.text"))
        return
    st.session_state[opened] = screen.number
    begin_screen(f"step {screen.number}")
    if screen.kind != "consent":
        progress = text("steps.progress", done=screen.answers_done, total=screen.answers)
        st.progress(screen.share_done, progress)
    # A key for each step keeps one step's widgets from lingering in the next.
    with st.container(key=f"step_{screen.number}"):
        _SCREENS[screen.kind](participant, screen)


def _use_language(text: PageText) -> None:
    """Tell the browser the page's language, and word what is outside the page in it."""
    st.set_page_config(f"{text('steps.tab_title')} · SAG Lens")
    announce_waits_as(text("errors.waiting"))
    script = f"<script>document.documentElement.lang = {json.dumps(text.language)}</script>"
    st.container(key="browser_script").html(script, unsafe_allow_javascript=True)


def _show_broken_link() -> None:
    """Say so in every language, since a link that does not work names no study."""
    st.html(f"<style>{han_glyph_style('body', PAGE_LANGUAGES)}</style>")
    for text in map(page_text, PAGE_LANGUAGES):
        heading = st.title if text is ENGLISH else st.header
        heading(text("broken_link.title"), anchor=False)
        st.markdown(text("broken_link.text"))


def _next_button(participant: Participant, screen: Screen, label: str = "steps.next") -> None:
    def finish() -> None:
        asked = QUESTIONNAIRES.get(screen.kind, ())
        ratings = [st.session_state.get(f"{rating} {screen.number}") for rating in asked]
        score = st.session_state.get(f"score {screen.number}")
        finish_step(participant, screen.number, score=score, ratings=ratings)

    st.button(
        participant.text(label),
        type="primary",
        key=f"next {screen.number}",
        on_click=guarded(finish),
    )


def _mark_store(participant: Participant, step: int) -> MarkStore:
    def load() -> Marks | None:
        response = load_responses(participant).get(step)
        return Marks(response.spans) if response and response.spans else None

    def save(marks: Marks, seen: Marks | None) -> Marks | None:
        save_spans(participant, step, marks.spans, seen.spans if seen else ())
        return marks if marks.spans else None

    def finish(marks: Marks, seen: Marks | None) -> Marks | None:
        saved = save(marks, seen)
        finish_step(participant, step, spans=marks.spans)
        return saved

    return MarkStore(load, save, finish)


def _show_consent(participant: Participant, screen: Screen) -> None:
    text = participant.text
    st.title(text("consent.title"), anchor=False)
    st.container(border=True).html(prose_html(text("consent.label"), screen.consent))
    st.caption(text("consent.note"))
    _next_button(participant, screen, "consent.agree")


def _show_notice(participant: Participant, screen: Screen) -> None:
    st.title(participant.text(f"{screen.kind}.title"), anchor=False)
    is_about_highlights = screen.kind == "notice"
    design = participant.study.protocol.design
    st.markdown(
        highlights_notice(design) if is_about_highlights else participant.text("begin.text")
    )
    _next_button(participant, screen)


def _show_materials(participant: Participant, screen: Screen) -> None:
    question, text = screen.question, participant.text
    assert question
    st.title(text("steps.materials"), anchor=False)
    left, right = st.columns(2)
    left.container(border=True).html(guide_html(question, text))
    if screen.exemplars:
        exemplars = exemplars_html(screen.exemplars, question.language, text)
        right.container(border=True).html(exemplars)
    _next_button(participant, screen)


def _show_questionnaire(participant: Participant, screen: Screen) -> None:
    question, text = screen.question, participant.text
    st.title(text("steps.questionnaire"), anchor=False)
    if question and question.prompt:
        st.html(prose_html(text("steps.about_question"), question.prompt, question.language))
    for rating in QUESTIONNAIRES[screen.kind]:
        asked, ends = text(f"ratings.{rating}"), text(f"rating_ends.{rating}")
        label = f"{asked} :gray[{ends}]"
        st.segmented_control(label, RATINGS, key=f"{rating} {screen.number}")
    _next_button(participant, screen)


def _show_answer(participant: Participant, screen: Screen) -> None:
    question, passage, text = screen.question, screen.passage, participant.text
    assert question and question.scale and passage
    title = f"practice_{screen.kind}" if screen.is_practice else screen.kind
    st.title(text(f"steps.{title}"), anchor=False)
    left, right = st.columns([3, 2], gap="medium")
    with left:
        if question.prompt:  # on a phone, the other column comes after the buttons
            st.html(prompt_html(question, text))
        if screen.kind == "score":
            st.container(border=True, key="answer_to_score").html(
                spans_html(passage, screen.highlights)
            )
            key = f"score {screen.number}"
            st.segmented_control(
                text("steps.your_score"), question.scale.levels, format_func=number, key=key
            )
            _next_button(participant, screen)
        else:
            st.markdown(text("steps.you_gave", score=number(screen.score)))
            editor = MarkEditor.open(
                f"marks_{participant.id}_{screen.number}",
                passage,
                _mark_store(participant, screen.number),
                Marks(screen.spans) if screen.spans else None,
                text,
            )
            editor.show()
            editor.show_finish_button(text("steps.next"))
            editor.show_questions()
    with right.container(border=True):
        st.html(guide_html(question, text, with_prompt=False))
        if screen.exemplars:
            exemplars = exemplars_html(screen.exemplars, question.language, text)
            st.expander(text("steps.exemplars"), type="compact").html(exemplars)


_SCREENS: dict[str, Callable[[Participant, Screen], None]] = {
    "consent": _show_consent,
    "notice": _show_notice,
    "begin": _show_notice,
    "materials": _show_materials,
    "before": _show_questionnaire,
    "after": _show_questionnaire,
    "score": _show_answer,
    "annotate": _show_answer,
}
