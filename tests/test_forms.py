"""The shared fields and button, and the pages' handling of text that arrives with the click."""

import pytest
from conftest import add, planted_files
from streamlit.testing.v1 import AppTest
from test_pages import click, keep_main_module, opened  # noqa: F401  (a fixture)

from sag_core.errors import DownloadError
from sag_core.rubric import matchers
from sag_core.store.datasets import load_annotations, load_questions
from sag_core.store.jobs import list_jobs
from sag_core.studies.registry import list_studies
from sag_core.ui.common.forms import distinct_labels


def small_form():
    import streamlit as st

    from sag_core.ui.common import forms

    state = st.session_state
    with forms.dropping_unused_clicks():
        if not state.get("is_hidden"):
            name = forms.text_input("Name", state.get("default", "a"), key="answer 1 name")
            forms.text_input("Other", key="answer 12 name")
            forms.selectbox("Student", state.get("ids", [1, 2]), key="id", describe=lambda _: "Ann")
            if forms.submit_button("Save", key="save", shown=state.get("calls")):
                state.saved = [*state.get("saved", []), name]
        st.button("Clear", on_click=forms.clear, args=("answer 1",))


@pytest.fixture
def form():
    return AppTest.from_function(small_form, default_timeout=120).run()


def changed(test, **state):
    for name, value in state.items():
        test.session_state[name] = value
    assert not test.run().exception
    return test


def field(test, label):
    return next(
        one for one in (*test.text_input, *test.text_area, *test.number_input) if one.label == label
    )


def test_a_field_follows_its_default_until_it_is_edited_or_cleared(form):
    assert field(changed(form, default="b"), "Name").value == "b"
    field(form, "Name").input("mine")
    field(form, "Other").input("other").run()
    changed(form, is_hidden=True)
    assert field(changed(form, is_hidden=False, default="c"), "Name").value == "mine"
    click(form, "Clear")
    assert [one.value for one in form.text_input] == ["c", "other"]


def test_a_click_acts_once_on_the_text_that_came_with_it(form):
    field(form, "Name").input("typed")
    click(form, "Save")
    assert form.run().session_state.saved == ["typed"]


def test_a_click_does_not_agree_to_what_changed_with_it(form):
    changed(form, calls=10).session_state["calls"] = 400
    click(form, "Save")
    assert "saved" not in form.session_state
    assert "has just changed" in form.error[0].value
    click(form, "Save")
    assert form.session_state.saved == ["a"]


def test_a_click_on_a_button_that_has_gone_does_not_act_later(form):
    form.session_state["is_hidden"] = True
    click(form, "Save")
    assert "saved" not in changed(form, is_hidden=False).session_state


def test_a_list_keeps_its_id_among_equal_labels_and_new_options(form):
    assert form.selectbox[0].options == ["Ann", "Ann (2)"]
    assert changed(form, ids=[0, 1, 2]).selectbox[0].value == 1
    assert form.selectbox[0].set_value(2).run().selectbox[0].value == 2
    assert changed(form, ids=[0, 1]).selectbox[0].value == 1


def test_a_numbered_label_is_not_that_of_another_option():
    names = ["Ann", "Ann", "Ann (2)", "Ann", "Bo"]
    labels = distinct_labels(range(5), names.__getitem__)
    assert list(map(labels, range(5))) == ["Ann", "Ann (3)", "Ann (2)", "Ann (4)", "Bo"]


def test_training_starts_on_the_click_that_corrects_its_settings(workspace):
    dataset, _ = add(workspace, **planted_files())
    page = opened("train", {"grader": "bilstm"})
    field(page, "Epochs").set_value(-1).run()
    click(page, "Start training")
    assert "has not started" in page.error[0].value
    field(page, "Epochs").set_value(2)
    field(page, "Run name").input("typed")
    click(page, "Start training")
    [job] = list_jobs(dataset)
    assert (job.payload["name"], job.payload["settings"]["epochs"]) == ("typed", 2)
    assert field(page, "Run name").value == "d bilstm 1"


def test_a_study_is_created_on_the_click_that_corrects_its_design(workspace):
    dataset, _ = add(workspace, **planted_files())
    page = opened("studies")
    field(page, "Answers from each score level").set_value(400)
    click(page, "Create the study")
    assert "was not created" in page.error[0].value
    field(page, "Answers from each score level").set_value(4)
    field(page, "Consent text").input("My terms.")
    click(page, "Create the study")
    design = list_studies(dataset)[0].protocol.design
    assert (design.answers_a_level, design.consent) == (4, "My terms.")


def test_no_link_is_given_out_under_an_address_that_was_refused(workspace):
    add(workspace, **planted_files())
    page = opened("studies")
    click(page, "Create the study")
    page.text_input[-1].input("example org").run()
    assert "is not an address" in page.error[0].value
    assert not page.code
    page.text_input[-1].input("https://example.org/sag/").run()
    assert page.code[0].value.startswith("https://example.org/sag/?participant=")


def test_done_does_not_finish_marks_under_a_name_that_was_typed_over(workspace):
    dataset, _ = add(
        workspace, a_csv="question_id,text\n1,It rains.\n", q_csv="question_id,max_score\n1,2\n"
    )
    page = opened("annotate", {"annotator": "Ann"})
    page.get("button_group")[0].set_value(2.0).run()
    field(page, "Your name").input("Anna")
    click(page, "Done")
    assert "stay a draft" in page.error[0].value
    assert not load_annotations(dataset)


def test_no_other_matcher_stands_in_for_a_missing_one_on_the_rubric_page(workspace, monkeypatch):
    def offline(name, **_):
        raise DownloadError(name)

    monkeypatch.setattr(matchers, "find_encoder", offline)
    monkeypatch.setattr(matchers, "_BY_ENCODER", {})
    dataset, _ = add(workspace, **planted_files())
    page = opened("rubric")
    assert page.get("button_group")[0].value == "semantic"
    assert not page.slider and not page.get("plotly_chart")
    assert list_jobs(dataset)[0].payload["matcher"] == "semantic"
    page.get("button_group")[0].set_value("levenshtein").run()
    click(page, "Save rubric")
    assert load_questions(dataset)["q1"].matcher == "levenshtein"
