"""Graders from other packages: their options, their abilities, and what it costs to call them."""

import io
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from conftest import add, planted_files, run_python, trained
from plugged_in import SCORED
from test_pages import PAGES, click, opened

from sag_core.analysis.scores import evaluate
from sag_core.classroom.proposals import propose, stored_proposals
from sag_core.errors import SagError
from sag_core.explain.explainer import Explainer
from sag_core.explain.methods import fitting_methods, highlighter_of, usual_methods
from sag_core.jobs.requests import TrainRequest, submit_training
from sag_core.jobs.work import carry_out
from sag_core.records import Answer, NoScore
from sag_core.results.training import written_settings
from sag_core.settings import CurveDesign, TrainSettings
from sag_core.store.database.codec import from_json, to_json
from sag_core.store.datasets import get_dataset, publish_dataset
from sag_core.store.hosted.visitors import admit_visitor
from sag_core.store.jobs import list_jobs, take_job
from sag_core.store.results.runs import (
    RunRecord,
    get_run,
    load_graded,
    load_trained_on,
    load_unscored,
)
from sag_core.training.calls import CallsNotAllowedError, allow_calls
from sag_core.training.curve import plan_curve, run_curve
from sag_core.training.grading import grade, load_grader
from sag_core.training.pipeline import train
from sag_core.training.plan import plan_training
from sag_core.training.recipe_options import make_settings, settings_to_train_again
from sag_core.training.trainer import get_trainer, trainer_names

ENTRY_POINTS = """[sag_lens.trainers]
keyword = plugged_in:KEYWORD
paid = plugged_in:PAID
stored = plugged_in:STORED
broken = plugged_in:NOT_THERE
released = rules:SPAN_RULE
"""
NEW = [Answer("q1", "new", "It is osmosis."), Answer("q1", "newer", "The salt.")]


@pytest.fixture(autouse=True)
def installed(tmp_path, monkeypatch):
    (about := tmp_path / "site/plugged_in-1.dist-info").mkdir(parents=True)
    (about / "METADATA").write_text("Metadata-Version: 2.1\nName: plugged-in\nVersion: 1\n")
    (about / "entry_points.txt").write_text(ENTRY_POINTS)
    monkeypatch.syspath_prepend(about.parent)
    released = (Path(__file__).parent / "released/rules.py").read_text("utf-8")
    upgraded = released.replace("Lesson", "TrainingData").replace("obstacle", "why_ungradable")
    (about.parent / "rules.py").write_text(upgraded, "utf-8")  # the changelog's upgrade step
    monkeypatch.setitem(sys.modules, "__main__", sys.modules["__main__"])  # AppTest replaces it
    trainer_names.cache_clear()
    SCORED.clear()
    yield
    trainer_names.cache_clear()
    get_trainer.cache_clear()


@pytest.fixture
def dataset(workspace):
    """30 graded answers with no split, so that they are cross-validated."""
    return add(workspace, **planted_files(30, 0))[0]


@pytest.fixture
def paid(dataset):
    with allow_calls(30):
        run = trained(dataset, grader="paid", matcher="levenshtein")
    SCORED.clear()
    return run


def do_jobs(dataset):
    while queued := [job for job in list_jobs(dataset) if job.state == "queued"]:
        carry_out(take_job(queued[0]))
    return [job.message for job in list_jobs(dataset) if job.state == "failed"]


def offered_calls(page):
    """The number on the page's button that allows calls."""
    [label] = [button.label for button in page.button if button.label.startswith("Make ")]
    return label, int(label.split()[1].replace(",", ""))


def test_an_option_goes_from_the_command_to_fit_and_is_stored(dataset, sag):
    shown = " ".join(sag("train", "--help").split())
    assert "--key-word <str> The word that earns the marks. Default: osmosis. For keyword" in shown
    assert "keyword: Gives full marks for one word." in shown
    sag("train", "d", "--grader", "keyword", "--name", "r", "--key-word", "salt", "--no-strict")
    run = get_run(dataset.workspace, "r")
    given = "{'key_word': 'salt', 'patience': 3, 'strict': False}"
    assert run.record.models[0].chosen["given"] == given
    assert [prediction.score for prediction in grade(run, NEW)] == [0, 2]
    assert written_settings(run)["key word"] == "salt"
    assert "no “key word” setting" in sag(
        "train", "d", "--grader", "quick", "--key-word", "salt", fails=True
    )
    assert "NOT_THERE" in sag("train", "d", "--grader", "broken", fails=True)


def test_an_option_goes_from_the_train_page_to_fit(dataset):
    page = opened("train", {"grader": "keyword"})
    assert page.text_input(key="train_keyword_key_word").label == "Key word"
    page.number_input(key="train_keyword_patience").set_value(10).run()
    assert "must be at most 9" in page.warning[0].value
    page.number_input(key="train_keyword_patience").set_value(7)
    page.selectbox(key="train_matcher").select("levenshtein")
    page.text_input(key="train_keyword_key_word").input("salt").run()
    click(page, "Start training")
    assert do_jobs(dataset) == []
    chosen = get_run(dataset.workspace, "d keyword 1").record.models[0].chosen
    assert chosen["given"] == "{'key_word': 'salt', 'patience': 7, 'strict': True}"


def test_the_list_of_commands_imports_no_recipe():
    code = (
        "import sys; from sag_core.cli import app; app(['--help'], standalone_mode=False);"
        "print('trainers' in sys.modules, 'numpy' in sys.modules)"
    )
    assert run_python(code).endswith("False False\n")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"patience": "many"}, "The patience must be a whole number, and is “many”"),
        ({"patience": 2.5}, "must be a whole number"),
        ({"patients": 2}, "no “patients” setting. It has: key word, patience, strict, matcher"),
        ({"matcher": "psychic"}, "There is no matcher “psychic”"),
        ({"seed": -1}, "must be at least 0"),
    ],
)
def test_a_wrong_option_is_named(options, message):
    with pytest.raises(SagError, match=message):
        make_settings("keyword", **options)


def test_options_take_what_a_notebook_holds():
    settings = make_settings("bert", epochs=np.int64(2), encoder=Path("m"), word_vectors=None)
    assert to_json(settings) == to_json(TrainSettings("bert", epochs=2, encoder="m"))
    assert make_settings("quick", supervision="none") == TrainSettings("quick")


def test_a_visitor_sets_only_what_is_open_to_visitors_and_calls_nothing(paid):
    publish_dataset(paid.dataset)
    visitor = admit_visitor(paid.dataset.workspace.home)[1]
    seen = get_dataset(visitor, "d")
    assert plan_training(seen, make_settings("keyword", patience=1)).models
    for settings in (make_settings("keyword", key_word="salt"), TrainSettings("paid")):
        with pytest.raises(SagError, match="in this demo"):
            plan_training(seen, settings)
    with pytest.raises(SagError, match="in this demo"), allow_calls(2):
        grade(get_run(visitor, "run"), NEW)


def test_a_plug_in_copied_from_the_release_trains_and_grades(dataset):
    settings = TrainSettings(grader="released", matcher="levenshtein")
    run = train(plan_training(dataset, settings), "copied")
    assert evaluate(run).pooled.value == 1
    assert [prediction.score for prediction in grade(run, NEW)] == [2, 0]
    assert {"occlusion", "justification"} <= set(fitting_methods(run))
    assert settings_to_train_again(run.record.settings) == settings


def test_the_json_of_the_release_opens_as_a_free_grader_of_new_text(paid):
    stored = to_json(paid.record)
    del stored["scores_new_text"], stored["call_cost"], stored["settings"]["own_options"]
    record = from_json(RunRecord, stored)
    assert "new-text" in record.abilities and record.call_cost is None
    assert from_json(TrainRequest, {"name": "r", "settings": stored["settings"]}).settings.seed == 0


def test_rationales_are_stored_and_an_unscored_answer_gets_no_score(workspace):
    files = planted_files(30, 6)
    files["answers_csv"] += "q1,odd,I refuse osmosis.,2,2,test\n"
    run = trained(add(workspace, **files)[0], grader="keyword")
    graded = {found.answer.answer_id: found.prediction for found in load_graded(run)}
    assert (graded["a1"].rationale, graded["a1"].quotes) == ("It names the process.", ("osmosis",))
    assert "odd" not in graded and evaluate(run).pooled.n == 6
    [left] = load_unscored(run)
    assert (left.answer.answer_id, left.prediction) == ("odd", NoScore("The model refused."))
    assert "leave out 1 test answer" in run.record.notes[-1]
    [proposal] = propose(run, [left.answer])
    assert (proposal.score, proposal.reason) == (None, "no score")


def test_a_run_of_stored_predictions_offers_nothing_that_scores_new_text(dataset):
    run = trained(dataset, grader="stored", matcher="levenshtein")
    assert not {"occlusion", "lime"} & set(fitting_methods(run))
    with pytest.raises(SagError, match="scores no new text"):
        grade(run, NEW)
    for page, state in (("compare", {}), ("alignment", {"section": "Faithfulness"})):
        assert any("only stored predictions" in line.value for line in opened(page, state).caption)


def test_training_calls_an_expensive_grader_once_an_answer_and_only_if_allowed(dataset):
    plan = plan_training(dataset, TrainSettings("paid", matcher="levenshtein"))
    assert "up to 30 calls to the grader, in about 30 s. Each costs a cent." in plan.describe()
    with pytest.raises(CallsNotAllowedError, match="30 calls"), allow_calls(29):
        train(plan, "run")
    submit_training(dataset, plan.settings, "run")
    assert "30 calls" in do_jobs(dataset)[0] and SCORED == []
    page = opened("train", {"grader": "paid", "train_matcher": "levenshtein"})
    click(page, "Start training, with 30 calls")
    assert len(do_jobs(dataset)) == 1  # the first job again; the explaining that follows is free
    run = get_run(dataset.workspace, "d paid 1")
    assert sorted(SCORED) == sorted(found.answer.text for found in load_graded(run))


def test_the_command_asks_before_it_calls(dataset, sag, monkeypatch):
    command = ("train", "d", "--grader", "paid")
    for reply in ("", "n\n"):
        monkeypatch.setattr(sys, "stdin", io.StringIO(reply))
        sag(*command, fails=True)
    assert SCORED == []
    monkeypatch.setattr(sys, "stdin", io.StringIO("y\n"))
    sag(*command)
    sag(*command, "--yes")
    assert len(SCORED) == 60


def test_no_more_calls_are_made_than_were_allowed(paid):
    question = paid.record.questions["q1"]
    with pytest.raises(CallsNotAllowedError):
        load_grader(paid, 0).justify(question, NEW)
    with allow_calls(3):
        assert [prediction.score for prediction in grade(paid, NEW)] == [2, 0]
        with pytest.raises(CallsNotAllowedError):
            load_grader(paid, 0).predict(question, NEW)
    assert len(SCORED) == 2  # not once for each of the five folds
    asked = []
    with allow_calls(ask=lambda description: asked.append(description) or True):
        grade(paid, NEW)
    assert len(asked) == 1 and "2 calls" in asked[0]


@pytest.mark.parametrize("method", ["justification", "occlusion", "lime"])
def test_a_method_makes_at_most_the_calls_that_it_states(paid, method):
    explainer = Explainer(paid.dataset, paid)
    cases = explainer.cases()[:3]
    with pytest.raises(CallsNotAllowedError) as refusal:
        explainer.compute(method, cases)
    assert SCORED == []
    with allow_calls(refusal.value.calls):
        explainer.compute(method, cases)
    assert len(SCORED) == refusal.value.calls or method == "lime"  # which may draw a text twice
    assert all(explainer.explain(method, cases)) and explainer.calls([method], cases) == 0


def test_no_page_calls_an_expensive_grader_unasked(paid):
    dataset, _ = add(paid.dataset.workspace, a_csv="question_id,text\nq1,By osmosis.\nq1,Salt.\n")
    trained(dataset, "rule", grader="regexp-rule")
    assert usual_methods(paid) == ["rubric", "evidence"] and highlighter_of(paid) is None
    for page in PAGES:
        assert not opened(page, run="run").error, page
    assert do_jobs(dataset) == [] and SCORED == []


def test_compare_calls_for_one_answer_once_the_user_has_seen_the_number(paid):
    page = opened("compare", run="run")
    page.pills[0].set_value(["occlusion"]).run()
    label, calls = offered_calls(page)
    assert list_jobs(paid.dataset) == []
    click(page, label)
    assert do_jobs(paid.dataset) == [] and len(SCORED) == calls < 12


def test_what_if_and_faithfulness_state_their_calls_and_wait(paid):
    page = opened("compare", run="run")
    page.text_area[0].input("Not that.")
    click(page, "Grade the edit")
    assert SCORED == []
    click(page, "Make 1 call")
    page.run()
    assert SCORED == ["Not that."]
    page = opened("alignment", {"section": "Faithfulness"}, run="run")
    label, calls = offered_calls(page)
    assert list_jobs(paid.dataset) == []
    click(page, label)
    assert do_jobs(paid.dataset) == [] and 30 < len(SCORED) <= calls


def test_grade_proposes_with_an_expensive_grader_only_when_asked(paid):
    new = "question_id,text\nq1,By osmosis.\nq1,The salt.\nq1,I refuse the salt water.\n"
    dataset, _ = add(paid.dataset.workspace, a_csv=new)
    page = opened("grade")
    [graders] = [box for box in page.selectbox if box.label == "Grader"]
    graders.select("run run").run()
    assert [job.kind for job in list_jobs(dataset)] == ["read"]  # for the rubric's proposals
    click(page, "Make 3 calls")
    assert do_jobs(dataset) == [] and len(SCORED) == 3  # and none for highlights
    proposals = stored_proposals(dataset, paid, "q1").values()
    assert sorted(str(proposal.score) for proposal in proposals) == ["0.0", "2.0", "None"]
    page.run()
    click(page, next(b.label for b in page.button if str(b.key).startswith("regrade")))
    assert "no score until you give one" in page.warning[0].value and len(SCORED) == 3


def test_a_learning_curve_states_its_calls_and_waits_for_them(dataset):
    plan = plan_curve(dataset, CurveDesign(("paid",), (10, 20), seeds=2))
    assert "up to 24 calls" in plan.describe()  # four models, each tested on a fifth of 30
    with pytest.raises(CallsNotAllowedError):
        run_curve(plan)
    assert SCORED == []
    with allow_calls(plan.calls):
        run_curve(plan)
    assert len(SCORED) == 24


def test_a_shared_model_learns_from_all_of_a_question_that_has_only_training_rows(workspace):
    rows = [
        f"{name},{name}{n},{'osmosis' if n % 2 else 'salt'} {n},{n % 2},{split}"
        for name, split in (("seen", "train"), ("unseen", "test"))
        for n in range(20)
    ]
    dataset, _ = add(
        workspace,
        a_csv="\n".join(["question_id,answer_id,text,score,split", *rows]),
        r_csv="question_id,keyphrase\nseen,osmosis\nunseen,osmosis\n",
    )
    plan = plan_training(dataset, TrainSettings("bert", shared=True))
    [model] = plan.models
    assert len(model.training_data.train) + len(model.training_data.dev) == len(model.test) == 20
    assert {answer.question_id for answer in model.test} == {"unseen"}
    assert len(plan_training(dataset, replace(plan.settings, question_ids=("seen",))).models) == 5
    run = trained(dataset, grader="regexp-rule")
    assert len(load_trained_on(run)) == 1 and evaluate(run).pooled.n == 20
    for page in ("scores", "compare", "alignment"):
        assert not opened(page, run="run").error
