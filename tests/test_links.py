"""A link to something that is not there says so."""

import pytest
from conftest import add, planted_files, trained
from test_pages import keep_main_module, opened  # noqa: F401  (a fixture)

from sag_core.store.results.runs import delete_run

LINK = {"dataset": "d", "run": "rule", "question": "q1", "answer": "a3"}


def notices(page):
    texts = (warning.value.replace("\\", "") for warning in page.warning)
    return [text for text in texts if "is not here" in text or "is gone" in text]


@pytest.fixture
def run(workspace):
    return trained(add(workspace, **planted_files(30, 5))[0], "rule", grader="regexp-rule")


@pytest.mark.parametrize(
    ("name", "title"),
    [("dataset", "data set"), ("run", "run"), ("question", "question"), ("answer", "answer")],
)
def test_a_link_names_what_is_missing_and_what_is_shown_instead(run, name, title):
    page = opened("compare", **{**LINK, name: "lost"})
    expected = (
        f"The link names the {title} “lost”, which is not here. "
        f"This page shows “{page.session_state.shown[name]}” instead."
    )
    assert notices(page) == notices(page.run()) == [expected]
    page.selectbox(key="choice_run").set_value("").run()
    assert notices(page) == []


def test_a_whole_link_has_no_notice_until_its_run_is_deleted(run):
    page = opened("compare", **LINK)
    assert notices(page) == []
    delete_run(run)
    assert notices(page.run()) == ["The run “rule” is gone."]
    assert "run" not in page.query_params


def test_a_link_into_an_empty_workspace_says_what_it_named(workspace):
    assert notices(opened("scores", **LINK)) == [
        "The link names the data set “d”, which is not here."
    ]
