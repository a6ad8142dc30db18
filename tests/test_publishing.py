"""Nothing of a data set that is not published reaches a demo's visitor."""

import pytest
from conftest import add, planted_files, trained
from test_pages import PAGES, keep_main_module, opened  # noqa: F401

from sag_core.errors import SagError
from sag_core.formats import Upload, read_files
from sag_core.hosting.passes import new_pass, workspace_for
from sag_core.jobs.requests import names_in_training, submit_training
from sag_core.settings import CurveDesign, TrainSettings
from sag_core.store.datasets import get_dataset, list_datasets, publish_dataset
from sag_core.store.deleting.trash import list_trash
from sag_core.store.deleting.undo import undo_import
from sag_core.store.hosted.visitors import admit_visitor
from sag_core.store.imports import import_bundle
from sag_core.store.jobs import active_jobs
from sag_core.store.results.runs import check_run_name, every_run, get_run, run_by_id
from sag_core.training.curve import plan_curve, run_curve

MARK = "zebra"
"""In every name and text of the hidden data set."""


@pytest.fixture
def hidden(workspace):
    files = planted_files(24, 4)
    files["answers_csv"] = files["answers_csv"].replace("The ", f"The {MARK} ")
    files["questions_csv"] = files["questions_csv"].replace("cell", MARK)
    del files["highlights_jsonl"]
    dataset, _ = add(workspace, f"{MARK} class", **files)
    trained(dataset, f"{MARK} run", grader="regexp-rule")
    submit_training(dataset, TrainSettings("regexp-rule"), f"{MARK} training")
    return dataset


@pytest.fixture
def secret(workspace, monkeypatch):
    """The pass of a visitor with ungraded answers to the hidden data set's question."""
    monkeypatch.setenv("SAG_MODE", "demo")
    key, own = admit_visitor(workspace.home)
    files = planted_files()
    add(
        own,
        "mine",
        a_csv="question_id,text\nq1,By osmosis.\n",
        q_csv=files["questions_csv"],
        r_csv=files["rubric_csv"],
    )
    return new_pass(key)


def sent(test):
    """Every element that the page sends to the browser."""
    return " ".join(str(node.proto) for node in (*test.main, *test.sidebar))


def sent_beside_the_notice(test):
    """The notice of a missing data set repeats a name that the visitor gave or has seen."""
    [notice] = [w for w in test.warning if "This page shows “mine” instead" in w.value]
    assert notice.value.count(MARK) == 1
    return sent(test).replace(str(notice.proto), "")


def test_no_page_shows_it_whatever_the_address_asks_for(hidden, secret):
    run_curve(plan_curve(hidden, CurveDesign(("regexp-rule",), (5,))))
    for page in PAGES:
        test = opened(page, {"secret": secret}, dataset=hidden.name, question="q1", answer="a1")
        assert test.selectbox(key="choice_dataset").options == ["mine"]
        assert MARK not in sent_beside_the_notice(test), page


@pytest.mark.parametrize("page", ["compare", "grade"])
def test_an_open_tab_loses_it_when_it_is_unpublished(hidden, secret, page):
    publish_dataset(hidden)
    test = opened(page, {"secret": secret}, dataset=hidden.name)
    assert f"{MARK} run" in sent(test)
    publish_dataset(hidden, False)
    test.run()
    assert not test.exception and MARK not in sent_beside_the_notice(test)


def test_no_listing_or_message_names_it(hidden, secret):
    visitor, run = workspace_for(secret), get_run(hidden.workspace, f"{MARK} run")
    for handle in (visitor, visitor.anonymous):
        assert (every_run(handle), run_by_id(handle, run.id)) == ([], None)
        assert (active_jobs(handle), list_trash(handle)) == ([], [])
        for get in (get_dataset, get_run):
            with pytest.raises(SagError) as refusal:
                get(handle, "unknown")
            assert MARK not in str(refusal.value)
    assert check_run_name(visitor, run.name) == run.name
    assert names_in_training(get_dataset(visitor, "mine")) == []
    assert add(visitor, hidden.name, a_csv="text\nx\n")[0].id != hidden.id


@pytest.mark.parametrize("is_emptied_first", [False, True])
def test_an_example_is_hidden_once_it_holds_other_answers(workspace, is_emptied_first):
    bundle = read_files([Upload("a.csv", b"answer_id,text\n1,made up\n2,also made up\n")])
    import_bundle(workspace, "example", bundle, is_example=True)
    visitor = admit_visitor(workspace.home)[1]
    assert [dataset.name for dataset in list_datasets(visitor)] == ["example"]
    if is_emptied_first:
        undo_import(get_dataset(workspace, "example"))
    add(workspace, "example", a_csv="answer_id,text\nkim,a real answer\n")
    assert list_datasets(visitor) == []
