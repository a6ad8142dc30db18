import streamlit as st

from sag_core.store.datasets import load_answers
from sag_core.ui.annotate import annotators, sections
from sag_core.ui.common import forms, frame
from sag_core.views.markup import guide_html, prompt_html

context = frame.begin(
    "Annotate",
    "Mark the words that raise or lower an answer's score. Marks are a draft until you press Done.",
)
dataset = context.dataset

with st.container(horizontal=True, vertical_alignment="bottom"):
    question = context.explainer.questions[frame.choose_question(context)]
    annotator = forms.text_input(
        "Your name", key=sections.ANNOTATOR, max_chars=100, width=240
    ).strip()
    if not annotator:
        st.button("Start", type="primary")  # the click sends the name
if not (answers := sections.reading_order(load_answers(dataset, [question.question_id]))):
    frame.empty("This question has no answers yet.", "data", "Upload answers")

if annotator:
    left, right = st.columns([3, 2], gap="medium")
    with left:
        if question.prompt:  # on a phone, the other column comes after the buttons
            st.html(prompt_html(question))
        sections.annotate(dataset, question, answers, annotator)
        st.caption(
            "True scores and the model's highlights stay hidden here, so that they cannot sway you."
        )
    right.container(border=True).html(guide_html(question, with_prompt=False))
else:
    st.info(
        "Enter a name to start. The same name takes up where you left off.", icon=":material/info:"
    )
annotators.show_annotators(dataset)
