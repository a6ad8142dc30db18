"""`evidence` learns from annotations, and never from those of the answer that it explains."""

import json
import random

import numpy as np
import pytest
from conftest import FILLERS, add, run_python
from drawing import save_annotation

from sag_core.analysis.alignment import Alignment, AlignOptions
from sag_core.explain.evidence import fitting, learner
from sag_core.explain.evidence.method import likeliest_set
from sag_core.explain.evidence.regression import fit_logistic
from sag_core.explain.explainer import Explainer
from sag_core.formats.files.writing import Table
from sag_core.jobs.evidence import do_evidence, ensure_evidence
from sag_core.progress import SILENT
from sag_core.records import Annotation, Span
from sag_core.store.datasets import get_dataset, publish_dataset
from sag_core.store.editing.annotators import delete_private_annotations, delete_work, load_work
from sag_core.store.hosted.visitors import admit_visitor
from sag_core.store.jobs import update_job

MEANINGS = {
    "osmosis": {"polarity": "positive", "item": "Process"},
    "membrane": {"polarity": "positive", "item": "Place"},
    "magic": {"polarity": "negative"},
}


def text_of(number):
    draw = random.Random(number)
    return " ".join(draw.sample([*draw.sample(FILLERS, 6), *MEANINGS], 9))


TEXTS = {f"a{number}": text_of(number) for number in range(60)}


def highlights(names, words=lambda name: MEANINGS, **more):
    def spans(name):
        starts = {word: TEXTS[name].index(word) for word in words(name)}
        return [
            {"start": at, "end": at + len(w), **MEANINGS.get(w, {})} for w, at in starts.items()
        ]

    lines = ({"answer_id": name, "annotator": "p", "spans": spans(name), **more} for name in names)
    return "\n".join(map(json.dumps, lines))


def dataset_with(workspace, marks, name="d", texts=TEXTS, **columns):
    rows = [[*pair, *columns.values()] for pair in texts.items()]
    files = {"a_csv": Table(["answer_id", "text", *columns], rows).to_csv()}
    return add(workspace, name, **files, **({"h_jsonl": marks} if marks else {}))[0]


def evidence_of(dataset, **options):
    explainer = Explainer(dataset, **options)
    names = [case.answer.answer_id for case in explainer.cases()]
    return dict(zip(names, explainer.explain("evidence", explainer.cases()), strict=True))


def words_of(name, positions):
    return {TEXTS[name].split()[position] for position in positions}


FIRST, OTHERS = list(TEXTS)[:20], list(TEXTS)[20:]


@pytest.mark.parametrize("matcher", ["semantic", "levenshtein"])
def test_twenty_answers_teach_the_others_their_words_polarity_and_items(workspace, matcher):
    found = evidence_of(dataset_with(workspace, highlights(FIRST)), matcher=matcher)
    for name in OTHERS:
        one = found[name]
        assert one.detail == {"learnt_from": 20}
        assert words_of(name, one.chosen) == set(MEANINGS)
        assert words_of(name, one.for_polarity("negative").chosen) == {"magic"}
        assert words_of(name, one.for_polarity("positive").chosen) == {"osmosis", "membrane"}
        strongest = {item: words_of(name, [np.argmax(w)]) for item, w in one.parts.items()}
        assert strongest == {"Process": {"osmosis"}, "Place": {"membrane"}}
    assert all(0 < found[name].detail["learnt_from"] < 20 for name in FIRST)


def test_alignment_holds_each_polarity_against_its_own_prediction(workspace):
    explainer = Explainer(dataset_with(workspace, highlights(TEXTS)))
    alignment = Alignment(explainer, AlignOptions(polarity="negative"))
    for measure in ("jaccard", "average_precision"):
        assert alignment.mean(alignment.scores("evidence"), measure).value == 1


@pytest.mark.parametrize("changed", [[], [TEXTS["a0"].split()[0]], TEXTS["a0"].split()])
def test_an_answers_highlights_reach_neither_its_own_weights_nor_a_copys(workspace, changed):
    texts = TEXTS | {"copy": f" {TEXTS['a0'].upper()}!"}
    before = evidence_of(dataset_with(workspace, highlights(FIRST), "before", texts))
    marks = highlights(FIRST, lambda name: changed if name == "a0" else MEANINGS)
    after = evidence_of(dataset_with(workspace, marks, "after", texts))
    assert before["a0"].detail["learnt_from"] > 10
    assert (after["a0"], after["copy"]) == (before["a0"], before["copy"])
    assert after["a30"] != before["a30"]


@pytest.mark.parametrize("as_one_span", [False, True])
def test_random_highlights_teach_it_nothing(workspace, as_one_span):
    def words(name):
        draw, every = random.Random(name), TEXTS[name].split()
        return every[draw.randint(0, 5) :][:4] if as_one_span else draw.sample(every, 3)

    unlearnt = evidence_of(dataset_with(workspace, "", "none"))
    assert unlearnt["a0"].detail == {"learnt_from": 0}
    assert evidence_of(dataset_with(workspace, highlights(TEXTS, words))) == unlearnt


def test_an_idea_that_earned_points_and_was_not_marked_is_no_example_of_unmarked_words(workspace):
    def words(name):
        return ["osmosis"] if int(name[1:]) % 3 else ["membrane"]

    marks, earned = highlights(FIRST, words), {"score:Process": "1", "score:Place": "1"}
    dataset_with(workspace, marks, **earned)
    rubric = "item,keyphrase\nProcess,osmosis\nPlace,membrane\n"
    found = evidence_of(add(workspace, r_csv=rubric)[0], matcher="levenshtein")
    assert all(words_of(name, found[name].chosen) == {"osmosis", "membrane"} for name in OTHERS)


def test_it_learns_from_people_once_they_have_marked_enough_and_never_pools(workspace):
    dataset_with(workspace, highlights(TEXTS, lambda _: ["magic"], source="model", annotator="m"))
    for count, learnt_from, word in ((3, 60, "magic"), (20, 20, "osmosis")):
        dataset, _ = add(workspace, h_jsonl=highlights(FIRST[:count], lambda _: ["osmosis"]))
        found = evidence_of(dataset)["a30"]
        assert words_of("a30", found.chosen) == {word}
        assert learnt_from * 0.7 < found.detail["learnt_from"] <= learnt_from


def test_it_learns_from_a_sample_of_very_many_answers(workspace, monkeypatch):
    monkeypatch.setattr(fitting, "MOST_WORDS", 9 * 25)
    found = evidence_of(dataset_with(workspace, highlights(TEXTS)))
    assert max(one.detail["learnt_from"] for one in found.values()) == 25


def test_learning_needs_no_torch(workspace):
    dataset_with(workspace, highlights(FIRST))
    code = """
import sys, sag_core
data = sag_core.open_dataset("d")
assert "learnt from 20 answers" in data.compare("a30").to_html()
assert data.agreement("evidence").as_json()["evidence"]["annotated"] == 20
assert "torch" not in sys.modules
"""
    run_python(code)


@pytest.mark.parametrize("rows", [8, 200])
def test_the_regression_is_scikit_learns(rows):
    from sklearn.linear_model import LogisticRegression

    draw = np.random.default_rng(0)
    table, weights = draw.normal(size=(rows, 12)) / 2, draw.uniform(0.5, 1, rows)
    labels = np.arange(rows) % 2
    theirs = LogisticRegression(fit_intercept=False, tol=1e-8).fit(table, labels, weights)
    ours = fit_logistic(table, labels[:, None], weights[:, None], np.zeros((rows, 1)))
    assert ours[:, 0] == pytest.approx(theirs.coef_[0], abs=1e-3)


def test_the_selection_has_the_highest_expected_jaccard():
    outcomes = (np.arange(1, 64)[:, None] >> np.arange(6)) & 1
    for chances in np.random.default_rng(0).random((20, 6)) ** 2:
        likelihoods = np.where(outcomes, chances, 1 - chances).prod(1)
        jaccards = (outcomes @ outcomes.T) / (outcomes[:, None] | outcomes).sum(2)
        best = outcomes[np.argmax(jaccards @ likelihoods)]
        assert sorted(likeliest_set(chances)) == list(np.flatnonzero(best))


def on_a_page(workspace):
    """The words that a page selects in an unmarked answer, after any job that it asks for."""
    dataset = get_dataset(workspace, "d")
    explainer = Explainer(dataset.shareable, download=False)
    case = explainer.cases()[-1]
    if needs_job := explainer.missing("evidence", [case]):
        assert explainer.explain("evidence", [case]) == [None]
        job = ensure_evidence(dataset, explainer)
        assert ensure_evidence(dataset, explainer).id == job.id
        do_evidence(job, dataset, SILENT)
        update_job(job, state="done")
    [found] = explainer.explain("evidence", [case])
    assert found == evidence_of(dataset)["a59"]
    return words_of("a59", found.chosen) if found.detail["learnt_from"] else None, needs_job


def mark(workspace, word):
    for name in FIRST:
        at = TEXTS[name].index(word)
        annotation = Annotation("q1", name, "p", (Span(at, at + len(word)),))
        save_annotation(get_dataset(workspace, "d"), annotation)


@pytest.mark.parametrize("is_slow", [False, True])
def test_it_follows_changes_and_a_visitors_marks_teach_nobody_else(workspace, monkeypatch, is_slow):
    monkeypatch.setattr(learner, "QUICK_WORDS", 100 if is_slow else 1000)
    publish_dataset(dataset_with(workspace, highlights(FIRST, lambda _: ["osmosis"])))
    first, second = (admit_visitor(workspace.home)[1] for _ in range(2))
    assert on_a_page(first) == ({"osmosis"}, is_slow)
    assert on_a_page(second) == ({"osmosis"}, False)

    mark(first, "magic")
    assert on_a_page(first) == ({"magic"}, is_slow)
    assert on_a_page(second) == on_a_page(workspace) == ({"osmosis"}, False)
    delete_private_annotations(get_dataset(first, "d"))
    assert on_a_page(first) == ({"osmosis"}, False)

    mark(workspace, "membrane")
    assert on_a_page(second) == ({"membrane"}, is_slow)
    dataset = get_dataset(workspace, "d")
    delete_work(dataset, load_work(dataset, "p"))
    assert on_a_page(workspace) == on_a_page(first) == (None, False)
