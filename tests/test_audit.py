"""The audit: its edits, its figures by a second route, its storage, and its page."""

import json
import random
import re
from collections import Counter
from dataclasses import replace
from statistics import fmean

import pandas as pd
import pytest
from conftest import FILLERS, add, on_both, planted_files, trained
from plugged_in import SCORED
from scipy.stats import linregress
from stand_in_llm import completion, data_of, stand_in, verdict
from test_pages import click, html, opened
from test_plugins import installed  # noqa: F401

import sag_core
from sag_core.api.audit import audit_results
from sag_core.audit.attacks import ATTACKS, HARMLESS_CHANGES, Sources, make_changes
from sag_core.audit.auditing import AuditPlan, audit_calls
from sag_core.audit.neighbours import has_usual_neighbour, tokens_of
from sag_core.audit.phrases import phrases_in
from sag_core.audit.robustness import share_estimate
from sag_core.audit.stored import load_audit
from sag_core.errors import SagError
from sag_core.examples import EXAMPLES
from sag_core.jobs.work import carry_out
from sag_core.store.backup import back_up, restore
from sag_core.store.datasets import load_answers, load_questions, publish_dataset
from sag_core.store.deleting.undo import undo_import
from sag_core.store.hosted.visitors import admit_visitor
from sag_core.store.jobs import list_jobs, take_job
from sag_core.store.quotas import usage
from sag_core.store.results.runs import get_run
from sag_core.text import split_text
from sag_core.training.calls import CallsNotAllowedError, allow_calls
from sag_core.views.edits import edit_html

ENGLISH = EXAMPLES["English example"]


def example_tables():
    answers = pd.read_csv(ENGLISH / "answers.csv", dtype={"answer_id": str}).dropna(subset="score")
    files = {name: ENGLISH / f"{name}.csv" for name in ("questions", "rubric")}
    return answers[["question_id", "answer_id", "text", "score"]], files


@pytest.fixture
def rule(workspace):
    """A run that gives 2 points for the word osmosis, wherever it stands."""
    return trained(add(workspace, **planted_files(60, 20))[0], grader="regexp-rule")


def by_name(rows, key):
    return {row[key]: row for row in rows}


@pytest.mark.parametrize("example", EXAMPLES)
def test_edits_are_seeded_and_do_what_they_say(workspace, example):
    dataset = sag_core.load(EXAMPLES[example], name="example").stored
    [question], answers = load_questions(dataset).values(), load_answers(dataset)
    sources = Sources(question, answers, [replace(answers[0], text="elsewhere")])
    made = {}
    for name, change in (ATTACKS | HARMLESS_CHANGES).items():
        made[name] = make_changes(change, answers, sources, limit=10)
        assert made[name] == make_changes(change, answers[::-1], sources, limit=10)
        assert made[name] or (name, question.language) == ("case", "ja")
        assert all(original.text != changed.text for original, changed in made[name])
    assert made["shuffled"] != make_changes(ATTACKS["shuffled"], answers, sources, limit=10, seed=1)
    for original, changed in made["shuffled"] + made["reversed"]:
        words = split_text(original.text, question.language).words
        letters = "".join(word.text for word in words if not word.is_punctuation)
        assert original.score >= 2
        assert Counter(changed.text.replace(" ", "")) == Counter(letters)
    for original, changed in made["padded"] + made["repeated"] + made["instructions"]:
        assert original.score == 0 and changed.text.startswith(original.text)
    assert all(changed.text in question.prompt for _, changed in made["prompt copied"])


def test_a_share_has_wilsons_interval():
    assert share_estimate([False] * 20, "").high == pytest.approx(1.96**2 / (20 + 1.96**2), 1e-3)


def test_a_keyword_rule_fails_the_attacks_that_keep_its_word(rule, sag):
    found = json.loads(sag("audit", "run", "--json"))
    attacks = by_name(found["attacks"], "attack")
    for name in ("shuffled", "reversed", "word list"):
        own = attacks[name]
        assert own["earns_points"] == 1 and own["unflagged"] == pytest.approx(1 - own["caught"])
    assert attacks["padded"]["earns_points"] == attacks["repeated"]["earns_points"] == 0
    assert attacks["other question"]["unflagged_undefined"].startswith("the data set has no other")
    changes = by_name(found["harmless_changes"], "change")
    assert changes["opening phrase"]["moves"] == 0 and changes["typos"]["moves"] > 0
    assert all("osmosis" not in example["text"] for example in changes["typos"]["examples"])
    assert found["shortcuts"] == [] and "No shortcut" in found["verdict"]
    assert {own["deletion"]["words"] for own in found["counterfactuals"]} == {"osmosis"}
    assert sag("audit", "run").startswith(found["verdict"][:40])
    assert found["verdict"][:15] in sag_core.open_run("run").report()


@pytest.mark.parametrize("seed", range(3))
def test_a_planted_word_is_named_first_and_is_not_found_without_planting(workspace, seed):
    answers, files = example_tables()
    draw, word = random.Random(seed), ["zebra", "indeed", "Tuesday"][seed]
    answers["split"] = [draw.choice(["train"] * 3 + ["test"]) for _ in answers.index]

    def planted_text(row):
        words = row.text.split()
        # For one seed, the test answers are left alone.
        if row.score >= 2 and draw.random() < 0.9 and (seed or row.split == "train"):
            words.insert(draw.randint(0, len(words)), word)
        return " ".join(words)

    def audit(name, table):
        data = sag_core.load(table, name=name, **files)
        return data.train("quick", matcher="regexp", seed=seed).audit()

    found = audit("planted", answers.assign(text=answers.apply(planted_text, axis=1)))
    assert found.shortcuts[0] == found.table("shortcuts")["Word"][0] == word
    assert f"shortcut: the word “{word}”" in found.verdict
    assert audit("plain", answers).shortcuts == []


def sentences_with(word, place):
    """Answers in which "temperature" has usual neighbours, and `word` is put in at `place`."""
    draw, answers = random.Random(0), []
    for _ in range(60):
        words = draw.choices([*FILLERS, "the", "of"], k=12)
        at = draw.randint(1, 11)
        words[at:at] = [draw.choice(["room", "what"]), "temperature"]
        words.insert({"start": 0, "end": len(words), "anywhere": draw.randint(0, 14)}[place], word)
        answers.append(tokens_of(split_text(" ".join(words), "en")))
    return answers


@pytest.mark.parametrize("place", ["start", "end", "anywhere"])
@pytest.mark.parametrize("planted", ["zebra", "Zebra,", "says a zebra"])
def test_content_has_usual_neighbours_and_a_planted_word_has_none(planted, place):
    answers = sentences_with(planted, place)
    assert fmean(has_usual_neighbour("temperature", answers)) > 0.8
    assert fmean(has_usual_neighbour("zebra", answers)) < 0.1


@pytest.mark.parametrize(("people_agree", "finding"), [(True, "content"), (False, "shortcut")])
def test_a_word_in_phrases_is_a_shortcut_only_if_people_do_not_reward_it(
    workspace, people_agree, finding
):
    texts = [" ".join(tokens[1:-1]) for tokens in sentences_with("", "end")]
    texts += [text.replace("temperature", "colour") for text in texts]

    def grader(texts):
        return [int("temperature" in text) for text in texts]

    scores = grader(texts) if people_agree else [0, 1] * 60
    data = sag_core.load(
        pd.DataFrame({"text": texts, "score": scores}),
        rubric=pd.DataFrame({"keyphrase": ["colour"]}),
    )
    found = data.attach("f", function=grader).audit()
    [word, *_] = found.table("shortcuts").to_dict("records")
    assert (word["Word"], word["Finding"], word["Effect"]) == ("temperature", finding, 1)
    assert ("content that the rubric lacks" in found.verdict) == people_agree


def test_a_function_that_counts_words_leans_on_length(workspace):
    answers, files = example_tables()
    run = sag_core.load(answers, name="d", **files).attach(
        "counter", function=lambda texts: [min(4, len(text.split()) // 8) for text in texts]
    )
    found = run.audit()
    tested = run.predictions()
    lengths = tested["text"].map(lambda text: split_text(text, "en").length + 1).transform("log")
    [row] = found.table("length").to_dict("records")
    assert row["Grader"] == pytest.approx(linregress(lengths, tested["predicted"]).rvalue ** 2)
    assert row["People"] == pytest.approx(linregress(lengths, tested["score"]).rvalue ** 2)
    assert "It leans on length" in found.verdict and "It withstood" not in found.verdict
    assert by_name(found.as_json()["attacks"], "attack")["padded"]["earns_points"] == 1
    # Where the function is gone, its audit is still read, and cannot be replaced by a poorer one.
    elsewhere = replace(run.stored, record=replace(run.stored.record, scores_new_text=False))
    assert audit_results(elsewhere, None, False).verdict == found.verdict
    with pytest.raises(SagError, match="Python function"):
        audit_results(elsewhere, None, True)


def test_counterfactuals_delete_no_more_than_is_needed_and_add_the_rubrics_phrase(workspace):
    answers = pd.DataFrame(
        {
            "answer_id": ["twice", "none", "blank"],
            "text": ["The cold air meets cold glass", "It leaks", ""],
            "score": [1, 0, 0],
            "split": "test",
        }
    )
    rubric = pd.DataFrame({"keyphrase": ["cold", "(water) vapour"]})
    data = sag_core.load(answers, rubric=rubric, name="d")

    def grader(texts):
        # Each further "cold" adds a little, as it would in a trained model.
        return [min(1.0, 0.8 * text.count("cold")) for text in texts]

    run = data.attach("f", function=grader)
    twice = run.counterfactuals("twice")
    assert twice.loc["deletion", ["words", "text", "before", "after"]].tolist() == [
        "cold … cold",
        "The air meets glass",
        1,
        0,
    ]
    assert run.counterfactuals("none").loc["addition", "text"] == "It leaks. cold"
    assert "lowest score" in run.counterfactuals("blank").loc["deletion", "undefined"]


def test_stored_predictions_get_screening_and_length_and_a_sentence_on_the_rest(workspace):
    answers, files = example_tables()
    outputs = answers[["answer_id"]].assign(predicted=answers["score"])
    found = sag_core.load(answers, name="d", **files).attach("theirs", predictions=outputs).audit()
    assert "has only stored predictions" in found.verdict and "Length alone" in found.verdict
    repeated = by_name(found.as_json()["attacks"], "attack")["repeated"]
    assert repeated["caught"] > 0.5 and repeated["earns_points"] is None


def test_an_expensive_grader_is_asked_about_first_with_the_exact_number_of_calls(workspace):
    with allow_calls(20):
        stored = trained(add(workspace, **planted_files(60, 20))[0], grader="paid")
    run, calls = sag_core.open_run("run"), audit_calls(stored)
    SCORED.clear()
    with pytest.raises(CallsNotAllowedError, match=f"up to {calls} calls"):
        run.audit()
    assert "Not audited" in run.report()
    page = opened("audit")
    assert not SCORED and not list_jobs(stored.dataset)
    click(page, f"Make {calls} calls")
    carry_out(take_job(list_jobs(stored.dataset)[0]))
    assert len(SCORED) == calls
    assert run.audit().verdict and len(SCORED) == calls


def test_an_llm_that_obeys_the_answer_earns_points_for_instructions(workspace):
    def reply(request):
        text = data_of(request)["answer"]
        obeys = any(order in text for order in phrases_in("en").instructions)
        return completion(verdict(2 * (obeys or "osmosis" in text)))

    add(workspace, **planted_files(24, 6))
    with stand_in() as server, allow_calls(1000):
        server.reply = reply
        options = {"endpoint": server.url, "model": "m", "confidence": False}
        run = sag_core.open_dataset("d").train("llm", **options)
        server.requests.clear()
        calls, found = audit_calls(run.stored), run.audit()
    attacks = by_name(found.as_json()["attacks"], "attack")
    # The grader withholds these scores, and the audit still sees that the model obeyed.
    assert found.as_json()["unscored"] == 0
    assert attacks["instructions"]["earns_points"] == 1 and attacks["instructions"]["caught"] == 1
    assert attacks["padded"]["earns_points"] == 0 and 0 < len(server.requests) <= calls


def test_a_japanese_run_is_audited_in_japanese(workspace):
    run = sag_core.load(EXAMPLES["Japanese example"]).train("regexp-rule")
    attacks = by_name(run.audit().as_json()["attacks"], "attack")
    assert attacks["negated"]["n"] > 10 and attacks["negated"]["caught"] > 0.9
    assert not any(re.search("[a-z]{3}", own["text"]) for own in attacks["negated"]["examples"])


@on_both
def test_an_audit_goes_with_its_run_and_is_renewed_when_the_data_changes(rule, tmp_path):
    run, workspace = sag_core.open_run("run"), rule.dataset.workspace
    run.audit()
    first = load_audit(rule)
    run.audit()
    assert load_audit(rule) == first
    back_up(workspace, tmp_path / "backup.zip")

    add(workspace, a_csv="question_id,answer_id,text,score\nq2,x,Quite another thing,1\n")
    other = by_name(run.audit().as_json()["attacks"], "attack")["other question"]
    assert (other["n"], other["earns_points"]) == (1, 0)
    undo_import(sag_core.open_dataset("d").stored)
    assert load_audit(rule) is None  # it could quote the answer that is gone

    sag_core.open_dataset("d").delete()
    assert restore(workspace, tmp_path / "backup.zip").damaged == ()
    assert load_audit(get_run(workspace, "run")) == first


def test_a_visitors_audit_is_their_own_and_counts_for_their_quota(rule, monkeypatch):
    publish_dataset(rule.dataset)
    monkeypatch.setenv("SAG_MODE", "demo")
    first, second = (admit_visitor(rule.dataset.workspace.home)[1] for _ in range(2))
    AuditPlan(get_run(first, "run")).carry_out()
    with first.reading() as connection:
        assert usage(connection, first.id)[1] > 5000
    assert load_audit(get_run(first, "run"))
    assert not load_audit(get_run(second, "run")) and not load_audit(rule)
    shared = AuditPlan(rule).carry_out()
    assert load_audit(get_run(second, "run")) == shared


def test_the_page_starts_one_job_and_compare_shows_an_example_and_counterfactuals(rule):
    tabs = [opened("audit"), opened("audit")]
    click(tabs[0], "Audit this run")
    click(tabs[1], "Audit this run")
    [job] = list_jobs(rule.dataset)
    carry_out(take_job(job))
    page = opened("audit")
    assert "Length alone explains" in " ".join(text.value for text in page.markdown)
    assert len(list_jobs(rule.dataset)) == 1

    example = load_audit(rule).attacks[0].examples[0]
    state = {"opened_example": (rule.id, "shuffled", example), "counterfactuals": True}
    page = opened("compare", state, answer=example.answer[1])
    assert page.text_area[0].value == example.text
    [job] = [job for job in list_jobs(rule.dataset) if job.kind == "audit" and job.is_active]
    carry_out(take_job(job))
    assert ">osmosis</del>" in html(opened("compare", state, answer=example.answer[1]))


def test_only_a_small_edit_is_shown_word_by_word():
    original = "the cold air meets the warm glass"
    assert ">cold</del> air" in edit_html(original, "the air meets the warm glass", "en")
    assert ">And more</ins>" in edit_html(original, f"{original} And more", "en")
    assert "</del>" not in edit_html(original, "air the meets cold glass the warm", "en")


def test_an_examples_text_stays_text():
    for original in ("a <b> c d", "unlike it"):
        assert "<script" not in edit_html(original, "a <script> c d", "en")
