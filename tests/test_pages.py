import sys

import pytest
from conftest import ROOT, add, on_postgres, planted_files, trained
from streamlit.testing.v1 import AppTest

from sag_core.analysis.alignment import Alignment
from sag_core.analysis.faithfulness import Faithfulness
from sag_core.explain.explainer import Explainer
from sag_core.explain.methods import usual_methods
from sag_core.settings import CurveDesign
from sag_core.store.datasets import get_dataset, load_answers, load_questions, publish_dataset
from sag_core.store.grading.grader_scores import load_chosen_graders
from sag_core.store.hosted.visitors import admit_visitor
from sag_core.store.jobs import list_jobs
from sag_core.store.results.runs import get_run
from sag_core.training.curve import plan_curve, run_curve
from sag_core.ui.alignment.sections import SECTIONS

PAGES = ["", *sorted(file.stem for file in (ROOT / "pages").glob("*.py"))]


@pytest.fixture(autouse=True)
def keep_main_module(monkeypatch):
    """Streamlit leaves its script as `__main__`, which a process spawned later would run."""
    monkeypatch.setitem(sys.modules, "__main__", sys.modules["__main__"])


def opened(page, state=None, **url):
    """`app.py` itself would pass without running anything, so this runs its `main`."""
    test = AppTest.from_string(
        "import app, streamlit as st, unittest.mock\n"
        "def navigation(sections, **_):\n"
        "    [page] = [p for pages in sections.values() for p in pages if p.url_path == "
        f"{page!r}]\n"
        "    return real([page])\n"
        "real = st.navigation\n"
        "with unittest.mock.patch('streamlit.navigation', navigation), "
        "unittest.mock.patch('streamlit.page_link'):\n"
        "    app.main()\n",
        default_timeout=120,
    )
    test.query_params.update(url)
    for name, value in (state or {}).items():
        test.session_state[name] = value
    test.run()
    assert not test.exception
    assert len(test.title) == 1
    return test


def html(test):
    return " ".join(element.proto.body for element in test.get("html"))


def click(test, label):
    next(button for button in test.button if button.label == label).click().run()
    assert not test.exception


@pytest.mark.parametrize("page", PAGES)
def test_every_page_has_an_empty_state_and_copes_with_bare_data(workspace, page):
    assert page in ("data", "grade") or opened(page).info[0].value == "There is no data set yet."
    add(workspace, "no answers", q_csv="question_id,prompt\nq,Why?\n")
    assert not opened(page).error
    dataset, _ = add(workspace, "ungraded", a_csv='text\n""\n海風\n', r_csv="keyphrase\n海\n")
    assert not opened(page).error
    trained(dataset, grader="regexp-rule")
    assert not opened(page).error


@pytest.mark.parametrize("page", PAGES)
def test_every_page_is_guarded_as_a_first_request(workspace, monkeypatch, page):
    add(admit_visitor(workspace.home)[1], "a stranger's", a_csv="text\nprivate\n")
    published, _ = add(workspace, "published", **planted_files(30, 5))
    trained(published, grader="regexp-rule")
    publish_dataset(published)
    monkeypatch.setenv("SAG_MODE", "demo")
    test = opened(page, {"secret": ""}, dataset="a stranger's")
    assert not test.error
    assert test.selectbox(key="choice_dataset").options == ["published"]
    assert opened(page, participant="unknown").title[0].value == "This link does not work"
    monkeypatch.setenv("SAG_MODE", "team")
    assert opened(page, {"secret": ""}).title[0].value == "Sign in"


@pytest.fixture
def explained(planted):
    for name in ("bert", "bilstm", "rule"):
        run = get_run(planted, name)
        alignment = Alignment(Explainer(run.dataset, run))
        Faithfulness(alignment.explainer, alignment.cases, usual_methods(run)).compute()
        for method in [*usual_methods(run), *["attention-heads"] * (name == "bert")]:
            alignment.explainer.compute(method, alignment.explainer.cases())
    return get_dataset(planted, "planted")


@pytest.mark.parametrize("run", ["bert", "bilstm", "rule"])
def test_every_page_and_section_shows_a_finished_run_without_a_job(explained, run):
    assert not any(opened(page, run=run).error for page in PAGES)
    for section in SECTIONS:
        test = opened("alignment", {"section": section}, run=run)
        assert "sag-table" in html(test) or (section == "Layers and heads" and run != "bert")
    assert list_jobs(explained) == []


def test_compare_follows_the_url_the_buttons_and_the_search(explained):
    test = opened("compare", run="bert", answer="a3")
    click(test, "Next")
    assert test.query_params["answer"] in ("a4", ["a4"])
    test.text_input(key="search").input("a17").run()
    assert test.radio(key="answer_list").value == "a17"
    test.selectbox(key="layer range(1, 3)").select(1).run()
    assert "layer 1, all heads" in html(test)


@on_postgres
def test_the_grade_page_scores_no_question_whose_scale_is_unknown(workspace):
    answers, rubric = (
        "question_id,text\n1,a cat\n2,a cat\n",
        "question_id,keyphrase\n1,cat\n2,cat\n",
    )
    dataset, _ = add(workspace, a_csv=answers, r_csv=rubric)
    test = opened("grade")
    assert not load_chosen_graders(dataset)
    test.number_input[0].set_value(3)
    click(test, "Propose scores")
    assert [q.scale.highest for q in load_questions(dataset).values()] == [3, 1]
    test = opened("grade")
    click(test, "Give 3")
    assert [answer.score for answer in load_answers(dataset)] == [3, None]
    click(test, "Undo")
    assert [answer.score for answer in load_answers(dataset)] == [None, None]


def test_the_train_page_suggests_sharing_and_queues_a_job(workspace):
    for name in "abc":
        dataset, _ = add(workspace, **planted_files(24, 4, name))
    test = opened("train")
    assert "one shared model" in test.info[0].value
    test.toggle(key="train_shared").set_value(True).run()
    click(test, "Start training")
    assert list_jobs(dataset)[0].payload["settings"]["shared"]
    click(test, "Cancel")
    assert list_jobs(dataset)[0].state == "cancelled"


def test_a_suggested_keyphrase_can_be_added_and_saved(workspace):
    dataset, _ = add(
        workspace, a_csv=planted_files()["answers_csv"], r_csv="keyphrase,note\nsalt,mine\n"
    )
    test = opened("rubric")
    click(test, "Add")
    assert load_questions(dataset)["q1"].rubric.items == ("salt",)
    click(test, "Save rubric")
    old, new = load_questions(dataset)["q1"].rubric.rows
    assert (old.extra, new.keyphrase) == ({"note": "mine"}, "osmosis")


def test_the_curve_page_queues_an_experiment_and_shows_the_papers_tables(workspace):
    dataset, _ = add(workspace, **planted_files())
    click(opened("curve"), "Run the experiment")
    assert list_jobs(dataset)[0].payload["sizes"] == [50, 100]
    run_curve(plan_curve(dataset, CurveDesign(("regexp-rule",), (10, 20), 2)))
    assert len(opened("curve").get("plotly_chart")) == 3
