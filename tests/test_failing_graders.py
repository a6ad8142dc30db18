"""Every figure and job that calls a grader, with one that fails for some texts and for all.

The grader's scores rest on one word, so the right value of each figure is known: no harmless
change moves a score, no seed does, and deleting that word costs 2 points.
"""

import csv
import io
import json
import sys
from dataclasses import replace

import pytest
from conftest import add, planted_files, trained
from failing_grader import ENTRY_POINTS, OUTAGE, REASON, always, never, one_in
from stand_in_llm import completion, data_of, error, stand_in, verdict
from test_pages import click, opened
from upgrading import upgrade_rows

import sag_core
from sag_core.analysis.quote_deletion import QuoteDeletion
from sag_core.analysis.stability import seed_stability
from sag_core.audit.auditing import AuditPlan, audit_calls
from sag_core.audit.edits import Edit, EditScores
from sag_core.audit.stored import load_audit, load_counterfactuals
from sag_core.audit.verdict import verdict as statements_of
from sag_core.classroom.proposals import store_highlights, store_proposals, stored_proposals
from sag_core.errors import NoScoreError, SagError
from sag_core.explain.explainer import Explainer
from sag_core.jobs.auditing import AuditRequest, ensure_auditing
from sag_core.jobs.requests import (
    ExplainRequest,
    ensure_explaining,
    submit_curve,
    submit_training,
)
from sag_core.jobs.work import carry_out
from sag_core.progress import SILENT
from sag_core.records import Answer, NoScore
from sag_core.settings import CurveDesign, TrainSettings
from sag_core.store.jobs import list_jobs, take_job
from sag_core.store.results.audits import load_audit_json, save_audit_json
from sag_core.store.results.runs import list_runs
from sag_core.studies.protocol import Design
from sag_core.studies.setup import plan_study, with_highlights
from sag_core.training.calls import allow_calls
from sag_core.training.grading import grade
from sag_core.training.trainer import get_trainer, trainer_names

PLENTY = 100_000
GOOD = "a1"
"""A test answer with the word, and so with 2 points."""
POOR = "a0"


@pytest.fixture(autouse=True)
def installed(tmp_path, monkeypatch):
    (about := tmp_path / "site/failing_grader-1.dist-info").mkdir(parents=True)
    (about / "METADATA").write_text("Metadata-Version: 2.1\nName: failing-grader\nVersion: 1\n")
    (about / "entry_points.txt").write_text(ENTRY_POINTS)
    monkeypatch.syspath_prepend(about.parent)
    monkeypatch.setitem(sys.modules, "__main__", sys.modules["__main__"])  # AppTest replaces it
    trainer_names.cache_clear()
    OUTAGE.start(never)
    yield
    trainer_names.cache_clear()
    get_trainer.cache_clear()


@pytest.fixture
def data(workspace):
    """60 answers, of which 20 are test answers."""
    add(workspace, **planted_files(60, 20))
    return sag_core.open_dataset("d")


def made(data, grader):
    with allow_calls(PLENTY):
        stored = trained(data.stored, grader=grader, matcher="regexp")
    return sag_core.open_run(stored.name)


@pytest.fixture
def free(data):
    return made(data, "failing")


@pytest.fixture
def paid(data):
    return made(data, "failing-paid")


def failed_jobs(dataset):
    """Do the queued jobs, and return the messages of those that failed."""
    while queued := [job for job in list_jobs(dataset) if job.state == "queued"]:
        carry_out(take_job(queued[0]))
    return [job.message for job in list_jobs(dataset) if job.state == "failed"]


def page_text(page):
    shown = (*page.markdown, *page.caption, *page.warning, *page.error)
    return " ".join(element.value for element in shown).replace("\\", "")


def statuses(run):
    """The statuses of the verdict's statements, but for the last one, which is on length."""
    stored = run.stored
    return [said.status for said in statements_of(load_audit(stored), seed_stability(stored))][:-1]


def figures(results):
    return {name: part for name, part in results.as_json().items() if name != "provenance"}


# Audits


def test_an_audit_counts_failed_calls_and_a_retry_pays_only_for_them(paid):
    OUTAGE.start(one_in(4))
    with allow_calls(PLENTY):
        partial = paid.audit()
    found, failed = partial.as_json(), OUTAGE.failed
    assert (found["unscored"], found["complete"]) == (len(failed), False)
    assert f"no score for {len(failed)} of {len(OUTAGE.asked)} edited answers. {REASON}" in (
        partial.verdict
    )
    assert [change["moves"] for change in found["harmless_changes"]] == [0, 0, 0, 0]
    assert all(word["effect"] in (0, None) for word in found["other_words"])
    assert "pass" not in statuses(paid)
    assert partial.table("harmless")["No score"].sum() > 0
    assert REASON in partial.table("attacks").attrs["footnote"] and REASON in paid.report()

    OUTAGE.start(never)
    assert paid.audit().verdict == partial.verdict and not OUTAGE.asked  # nothing was allowed
    assert audit_calls(paid.stored) == len(failed)
    with allow_calls(len(failed)):
        whole = paid.audit()
    assert sorted(OUTAGE.asked) == sorted(failed)
    with allow_calls(PLENTY):
        assert figures(whole) == figures(paid.audit(again=True))
    assert whole.as_json()["complete"] and "No change that should not matter" in whole.verdict
    for then, now in zip(found["attacks"], whole.as_json()["attacks"], strict=True):
        assert (then["n"], then["caught"]) == (now["n"], now["caught"])  # a failure is no catch
        if now["earns_points"] in (0, 1):
            assert then["earns_points"] in (now["earns_points"], None)
    for then, now in zip(
        found["harmless_changes"], whole.as_json()["harmless_changes"], strict=True
    ):
        assert then["n"] + then["unscored"] == now["n"]


def test_a_grader_that_fails_on_just_the_gamed_texts_has_not_withstood_them(free):
    originals = set(free.predictions()["text"])
    OUTAGE.start(lambda text: "osmosis" in text and text not in originals)
    found = free.audit()
    attacks = {attack["attack"]: attack for attack in found.as_json()["attacks"]}
    assert attacks["reversed"]["earns_points_undefined"] == "the grader gave no score"
    assert attacks["reversed"]["unscored"] == attacks["reversed"]["n"] > 0
    assert "to tell whether it can be gamed" in found.verdict and "withstood" not in found.verdict
    OUTAGE.start(never)
    assert free.audit().as_json()["complete"]  # free calls are tried again unasked


def test_a_few_failures_leave_a_verdict_that_no_missing_score_could_change(free):
    OUTAGE.start(lambda text: text.isupper() and not OUTAGE.failed)
    found = free.audit()
    assert found.verdict.startswith("This audit is incomplete. The grader gave no score for 1 of")
    assert "No change that should not matter moved a score." in found.verdict


def test_with_every_call_failing_nothing_is_stored_and_an_earlier_audit_stays(free, sag):
    OUTAGE.start(always)
    with pytest.raises(NoScoreError, match=f"could not be audited.*{REASON}"):
        free.audit()
    assert REASON in sag("audit", "run", fails=True)
    assert load_audit(free.stored) is None
    OUTAGE.start(never)
    earlier = AuditPlan(free.stored).carry_out()
    OUTAGE.start(always)
    assert REASON in sag("audit", "run", "--again", fails=True)
    assert load_audit(free.stored) == earlier


def test_an_original_that_gets_no_score_is_not_replaced_by_its_stored_one(free):
    graded = Explainer(free.stored.dataset, free.stored).cases()[0].graded
    with_words = replace(graded, answer=replace(graded.answer, word_ends=(3,)))
    OUTAGE.start(lambda text: text == graded.answer.text)
    (scores := EditScores(free.stored)).score(edits := [Edit(with_words, "osmosis")])
    assert scores.scored(edits) == [] and scores.no_scores().count == 1


def test_an_llm_whose_server_fails_gets_no_false_verdict(workspace, sag, monkeypatch):
    def reply(request):
        score = OUTAGE.score(data_of(request)["answer"])
        return error(500, REASON) if score is None else completion(verdict(int(score)))

    monkeypatch.setattr("sag_core.graders.external.llm.server.PAUSES", (0, 0))
    add(workspace, **planted_files(24, 6))
    with stand_in() as server:
        server.reply = reply
        with allow_calls(PLENTY):
            options = {"endpoint": server.url, "model": "m", "confidence": False}
            run = sag_core.open_dataset("d").train("llm", name="run", **options)
        OUTAGE.start(always)
        sag("audit", "run", "--yes", fails=True)
        with pytest.raises(SagError), allow_calls(PLENTY):
            run.counterfactuals(GOOD)
        assert not load_audit(run.stored) and not load_counterfactuals(run.stored, ("q1", GOOD))
        OUTAGE.start(one_in(4))
        found = json.loads(sag("audit", "run", "--yes", "--json"))
        assert found["unscored"] >= len(set(OUTAGE.failed)) > 0
        assert {change["moves"] for change in found["harmless_changes"]} == {0}
        OUTAGE.start(never)
        assert json.loads(sag("audit", "run", "--yes", "--json"))["complete"]
        assert len(OUTAGE.asked) <= found["unscored"]


def test_a_function_that_returns_none_moves_no_score(data):
    run = data.attach("f", function=lambda texts: [OUTAGE.score(text) for text in texts])
    OUTAGE.start(one_in(3))
    found = run.audit().as_json()
    assert found["unscored"] == len(OUTAGE.failed)
    assert {change["moves"] for change in found["harmless_changes"]} == {0}
    OUTAGE.start(always)
    with pytest.raises(SagError, match="no answer a score"):
        data.attach("g", function=lambda texts: [OUTAGE.score(text) for text in texts])


def test_the_audit_page_shows_the_count_and_tries_the_failed_calls_again(paid):
    stored = paid.stored
    OUTAGE.start(one_in(4))
    with allow_calls(PLENTY):
        count = AuditPlan(stored).carry_out().no_scores.count
    page = opened("audit")
    assert f"no score for {count} of" in page_text(page)
    OUTAGE.start(never)
    click(page, f"Make {count} calls")
    assert failed_jobs(stored.dataset) == [] and len(OUTAGE.asked) == count
    assert "no score" not in page_text(opened("audit"))


# Counterfactuals


def test_a_search_with_failed_calls_never_says_that_nothing_was_found(paid):
    text = paid.predictions().set_index("answer_id")["text"][GOOD]
    OUTAGE.start(lambda edited: "osmosis" not in edited)
    with allow_calls(PLENTY):
        found = paid.counterfactuals(GOOD)
    assert found.loc["deletion", "undefined"].startswith("Not known. The grader gave no score")
    assert found.attrs["unscored"] == len(OUTAGE.failed) > 0

    OUTAGE.start(never)
    page = opened("compare", {"counterfactuals": True}, answer=GOOD)
    assert "Not known" in page_text(page) and not list_jobs(paid.stored.dataset)
    [button] = [b for b in page.button if b.label.startswith("Make ")]
    click(page, button.label)
    assert failed_jobs(paid.stored.dataset) == []
    found = paid.counterfactuals(GOOD).loc["deletion"]
    assert (found["words"], found["before"], found["after"]) == ("osmosis", 2, 0)
    assert len(found["text"]) == len(text) - len("osmosis ")


@pytest.mark.parametrize("answer", [GOOD, POOR])
def test_a_search_in_which_every_call_fails_is_an_error_and_is_not_stored(free, answer):
    OUTAGE.start(always)
    with pytest.raises(NoScoreError, match=REASON):
        free.counterfactuals(answer)
    assert load_counterfactuals(free.stored, ("q1", answer)) is None
    OUTAGE.start(never)
    assert "osmosis" in set(free.counterfactuals(answer)["words"])


# What earlier versions stored


def as_released(content):
    """The JSON without the fields that count failures."""
    if isinstance(content, list):
        return [as_released(item) for item in content]
    if not isinstance(content, dict):
        return content
    added = ("no_scores", "unscored", "kept_scores", "hid_failures")
    return {name: as_released(value) for name, value in content.items() if name not in added}


def store_as_released_after_an_outage(run):
    """Store the audit that an earlier version made when every call failed, and return it."""
    with allow_calls(PLENTY):
        AuditPlan(run).carry_out()
    audit = as_released(load_audit_json(run, '["run"]'))
    for attack in audit["attacks"]:
        for name, value in (("earns_points", 0), ("caught", 1), ("unflagged", 0)):
            attack[name] = {"value": value, "n": 10}
        attack["examples"] = []
    for change in audit["harmless"]:
        change["moves"] = {"value": 1, "n": 20, "low": 0.84, "high": 1}
        change["examples"] = [{"answer": ["q1", GOOD], "text": "X", "before": 2, "after": None}]
    save_audit_json(run, '["run"]', audit)
    nothing = "No deletion of up to 25 words was found that lowers the score."
    found = {"answer": ["q1", GOOD], "revision": audit["revision"], "deletion": nothing}
    found["addition"] = "It has the highest score already."
    save_audit_json(run, f'["answer", "q1", "{GOOD}"]', found)
    upgrade_rows(run.dataset.workspace)
    return audit


def test_an_earlier_versions_findings_from_failed_calls_no_longer_pass_for_results(paid):
    stored = store_as_released_after_an_outage(paid.stored)
    OUTAGE.start(never)
    found = paid.audit()
    for text in (found.verdict, paid.report(), page_text(page := opened("audit"))):
        assert "took any failed call for a result" in text
        assert "withstood" not in text and "often move" not in text
    assert statuses(paid) == ["unknown"]
    assert {change["moves"] for change in found.as_json()["harmless_changes"]} == {None}
    assert {attack["unflagged"] for attack in found.as_json()["attacks"]} == {None}
    assert found.as_json()["length"]["people"] == stored["length"]["people"]["value"]
    assert paid.counterfactuals(GOOD).loc["deletion", "undefined"].startswith("Not known")
    assert not OUTAGE.asked

    click(page, f"Make {audit_calls(paid.stored)} calls")
    assert failed_jobs(paid.stored.dataset) == [] and paid.audit().as_json()["complete"]
    with allow_calls(PLENTY):
        assert paid.counterfactuals(GOOD).loc["deletion", "words"] == "osmosis"


def test_an_earlier_versions_audit_of_a_grader_that_cannot_fail_is_read_whole(data):
    run = trained(data.stored, grader="regexp-rule")
    audit = AuditPlan(run).carry_out()
    save_audit_json(run, '["run"]', as_released(load_audit_json(run, '["run"]')))
    upgrade_rows(run.dataset.workspace)
    read = load_audit(run)
    assert read.is_complete and (read.attacks, read.harmless) == (audit.attacks, audit.harmless)


# Word weights, and the tests that delete words


@pytest.mark.parametrize("method", ["occlusion", "lime"])
def test_no_word_weight_is_made_from_a_failed_call(free, method):
    OUTAGE.start(always)
    with pytest.raises(NoScoreError, match=f"4 of 4 answers.*{REASON}"):
        free.explain(method, limit=4)
    OUTAGE.start(lambda text: "osmosis" in text)
    with pytest.raises(NoScoreError, match="2 of 4 answers"):
        free.explain(method, limit=4)
    explainer = Explainer(free.stored.dataset, free.stored)
    stored = explainer.explain(method, explainer.cases()[:4])
    assert [found is None for found in stored] == [False, True, False, True]
    assert max(abs(weight) for found in stored[::2] for weight in found.weights) < 1e-6
    OUTAGE.start(never)
    weights = free.explain(method, limit=4)
    assert set(weights[weights["weight"].abs() > 0.5]["word"]) == {"osmosis"}


def test_faithfulness_leaves_a_failed_answer_out_for_every_method_and_tries_it_again(free):
    def rows():
        found = free.alignment_results(["rubric"], faithfulness=True)
        tested = [row for row in found.as_json()["methods"] if "faithfulness_n" in row]
        return found, {row["method"]: row for row in tested}

    OUTAGE.start(always)
    with pytest.raises(NoScoreError, match=f"Faithfulness could not be tested.*{REASON}"):
        rows()
    OUTAGE.start(one_in(12))
    found, partial = rows()
    [(tested, unscored)] = {
        (row["faithfulness_n"], row["faithfulness_unscored"]) for row in partial.values()
    }
    assert tested > 0 and unscored > 0 and len(partial) == 2
    counted = f"no score for {unscored} of {tested + unscored} answers"
    assert counted in found.table("faithfulness").attrs["footnote"]
    OUTAGE.start(never)
    whole = rows()[1]["rubric"]
    assert (whole["faithfulness_n"], whole["faithfulness_unscored"]) == (tested + unscored, 0)


def test_deleting_quotations_leaves_failed_answers_out_and_tries_them_again(free):
    OUTAGE.start(always)
    with pytest.raises(NoScoreError, match=f"10 of 10 answers. {REASON}"):
        free.quotation_results(deletion=True)
    for fails, has_failures in ((one_in(6), True), (never, False)):
        OUTAGE.start(fails)
        found = free.quotation_results(deletion=True).as_json()["deletion"]
        unscored = found["left_out"].get("the grader gave no score", 0)
        assert (found["fall_without_quoted"], found["fall_without_others"]) == (2, 0)
        assert found["n"] + unscored == 10 and bool(unscored) == has_failures
    stored = free.stored
    assert not QuoteDeletion(stored, Explainer(stored.dataset, stored).cases()).pending()


def test_what_if_gives_no_score_and_no_highlights_for_a_failed_call(free):
    for fails in (always, lambda text: "salt" not in text):
        OUTAGE.start(fails)
        with pytest.raises(NoScoreError, match=REASON):
            free.compare(GOOD, ["occlusion"], text="salt osmosis")
    OUTAGE.start(always)
    page = opened("compare", answer=GOOD)
    page.text_area[0].input("salt osmosis")
    click(page, "Grade the edit")
    assert f"gave this edit no score. {REASON}" in page_text(page)
    OUTAGE.start(never)
    click(page, "Grade the edit")
    assert REASON not in page_text(page) and "salt osmosis" in OUTAGE.asked


def test_a_study_gets_no_highlights_from_failed_calls(free):
    stored = free.stored
    design = Design("highlights", (), 2, 2, "I agree.", answers_each=4, method="occlusion")
    protocol = plan_study(stored.dataset, design, stored)
    for fails in (always, lambda text: "osmosis" in text):
        OUTAGE.start(fails)
        with pytest.raises(NoScoreError, match=REASON):
            with_highlights(protocol, Explainer(stored.dataset, stored))


# Training, seeds and learning curves


def test_test_answers_with_no_score_are_in_no_figure_of_scores(data, free):
    OUTAGE.start(one_in(4))
    run = data.train("failing", name="flaky", matcher="regexp")
    [row] = run.evaluate().to_dict("records")
    unscored = len(OUTAGE.failed)
    assert unscored and (row["qwk"], row["n"], row["unscored"]) == (1, 20 - unscored, unscored)
    differences = run.versus(free).table("differences").set_index("Measure")
    assert differences.loc["Exact agreement", "Difference"] == 0
    assert f"no score to {unscored} of 20" in run.report()
    failed = run.predictions().dropna(subset="no_score")
    assert failed["predicted"].isna().all()
    with pytest.raises(NoScoreError, match=REASON):
        run.counterfactuals(failed["answer_id"].iloc[0])


@pytest.mark.parametrize("grader", ["failing", "failing-paid"])
def test_a_grader_that_scores_no_test_answer_leaves_no_run(data, sag, grader):
    OUTAGE.start(always)
    assert REASON in sag("train", "d", "--grader", grader, "--yes", fails=True)
    submit_training(data.stored, TrainSettings(grader), "run", allowed_calls=20)
    [message] = failed_jobs(data.stored)
    assert REASON in message and not list_runs(data.stored)


def test_retrying_a_runs_failed_test_answers_adds_only_real_scores(data):
    OUTAGE.start(one_in(4))
    run, failed = made(data, "failing-paid"), OUTAGE.failed
    with allow_calls(PLENTY):
        OUTAGE.start(lambda text: text == failed[0])
        assert run.retry() == 1 and sorted(OUTAGE.asked) == sorted(failed)
    [row] = run.evaluate().to_dict("records")
    assert (row["qwk"], row["n"], row["unscored"]) == (1, 19, 1)


def test_a_failed_call_is_no_effect_of_the_seed(free):
    OUTAGE.start(one_in(4))
    found = free.stability(seeds=2).as_json()
    unscored = free.predictions()["text"].map(one_in(4)).sum()
    assert (found["same_score"], found["unscored"]) == (1, unscored)
    assert found["qwk"]["by_seed"] == [1, 1] and f"{unscored} of 20 test" in found["verdict"]
    assert {method["agreement"] for method in found["methods"]} <= {1, None}
    assert "to tell whether it depends on the seed" in free.audit().verdict


def test_a_learning_curve_counts_failed_calls_and_measures_those_models_again(data):
    def curve():
        return data.curve("failing", sizes=[10], seeds=1)

    OUTAGE.start(always)
    with pytest.raises(NoScoreError, match=REASON):
        curve()
    OUTAGE.start(one_in(4))
    partial = curve()
    [cell] = partial.as_json()["cells"]
    assert (cell["qwk"], cell["unscored"]) == (1, len(OUTAGE.failed)) and OUTAGE.failed
    assert "no score" in partial.table("qwk").attrs["footnote"]
    OUTAGE.start(never)
    [cell] = curve().as_json()["cells"]
    assert (cell["qwk"], cell["unscored"]) == (1, 0)


# New answers


def test_sag_grade_leaves_a_failed_answer_empty_and_fails_if_all_are(free, sag, tmp_path, capsys):
    (file := tmp_path / "new.csv").write_text("text\nBy osmosis.\nThe salt.\n")
    OUTAGE.start(lambda text: "salt" in text)
    rows = csv.DictReader(io.StringIO(sag("grade", "run", file)))
    assert [(row["predicted"], row["review"]) for row in rows] == [("2", ""), ("", "no score")]
    assert free.grade(file)["predicted"].isna().tolist() == [False, True]
    assert f"no score for 1 of 2 answers. {REASON}" in capsys.readouterr().err
    OUTAGE.start(always)
    assert f"2 of 2 answers. {REASON}" in sag("grade", "run", file, fails=True)


def test_the_mean_of_several_folds_is_not_taken_over_those_that_answered(workspace):
    run = trained(add(workspace, **planted_files(30, 0))[0], grader="failing")
    OUTAGE.start(lambda text: len(OUTAGE.asked) == 2)
    assert grade(run, [Answer("q1", "new", "osmosis")]) == [NoScore(REASON)]
    assert len(OUTAGE.asked) == 5


@pytest.mark.parametrize("fails", [lambda text: "salt" in text, always])
def test_grade_proposes_nothing_for_a_failed_call_and_asks_again(free, fails):
    new = "question_id,answer_id,text\nq1,n1,By osmosis.\nq1,n2,The salt and osmosis.\n"
    dataset, _ = add(free.stored.dataset.workspace, new_csv=new)
    run, data = free.stored, sag_core.open_dataset("d")
    OUTAGE.start(fails)
    marking = data.marking()
    queue = marking.queue().set_index("answer_id")
    failed = list(OUTAGE.failed)
    assert list(queue["proposed"].isna()) == list(queue["text"].map(fails))
    assert queue.loc["n2", "why"] == "no score"
    assert data.final_scores().set_index("answer_id")["final_score"].isna()["n2"]
    store_highlights(dataset, run, "q1", SILENT)
    assert stored_proposals(dataset, run, "q1")["q1", "n2"].highlights is None
    assert f"no score for {len(failed)} of 2" in page_text(opened("grade"))

    OUTAGE.start(never)
    marking.retry()
    assert OUTAGE.asked == failed and list(marking.queue()["proposed"]) == [2, 2]
    store_proposals(dataset, run, "q1", SILENT)
    assert OUTAGE.asked == failed


# Jobs

JOBS = {
    "audit": lambda run: ensure_auditing(run, AuditRequest(run.id)),
    "counterfactuals": lambda run: ensure_auditing(run, AuditRequest(run.id, "q1", GOOD)),
    "occlusion": lambda run: ensure_explaining(run, ExplainRequest(run.id, ("occlusion",))),
    "faithfulness": lambda run: ensure_explaining(
        run, ExplainRequest(run.id, ("rubric",), faithfulness=True)
    ),
    "quotations": lambda run: ensure_explaining(
        run, ExplainRequest(run.id, (), quote_deletion=True)
    ),
    "curve": lambda run: submit_curve(run.dataset, CurveDesign(("failing",), (10,), seeds=1)),
}


@pytest.mark.parametrize("kind", JOBS)
def test_a_job_whose_calls_all_fail_has_failed_and_says_why(free, kind):
    OUTAGE.start(always)
    JOBS[kind](free.stored)
    [message] = failed_jobs(free.stored.dataset)
    assert "no score" in message and REASON in message


def test_a_job_stores_the_weights_of_the_answers_that_did_not_fail(free):
    stored = free.stored
    OUTAGE.start(lambda text: "osmosis" in text)
    JOBS["occlusion"](stored)
    [message] = failed_jobs(stored.dataset)
    assert "no score for 10 of 20 answers" in message
    explainer = Explainer(stored.dataset, stored)
    assert sum(map(bool, explainer.explain("occlusion", explainer.cases()))) == 10
