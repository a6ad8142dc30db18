import copy
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
import torch
from conftest import KEYWORD, run_python

from sag_core.errors import SagError
from sag_core.explain import attention, integrated
from sag_core.explain.explainer import Explainer
from sag_core.explain.explanation import Case, Explanation
from sag_core.explain.methods import METHODS, fitting_methods, get_method
from sag_core.explain.removal import without
from sag_core.explain.selection import Observation, TopK, select
from sag_core.records import Answer, Question
from sag_core.store.results.runs import get_run
from sag_core.training.grading import load_grader

ATTRIBUTIONS = ["integrated-gradients", "input-x-gradient", "gradient-shap", "occlusion", "lime"]


def opened(workspace, name):
    run = get_run(workspace, name)
    return load_grader(run, 0), Explainer(run.dataset, run).cases()


def retold(case, text):
    return Case(case.question, replace(case.answer, text=text))


def plain_case(text, language="en", answer_id="1"):
    return Case(Question("q", language=language), Answer("q", answer_id, text))


def share_with_keyword_first(grader, cases, method):
    cases = [case for case in cases if KEYWORD in case.answer.text]
    found = METHODS[method].function(grader, cases)
    return np.mean(
        [
            c.passage.words[np.argmax(e.weights)].text == KEYWORD
            for c, e in zip(cases, found, strict=True)
        ]
    )


def test_attention_is_equation_1_computed_plainly(planted):
    grader, cases = opened(planted, "bert")
    cases = [*cases, retold(cases[0], "Roots, salty leaves.")]
    encoder, tokenizer = grader.network.encoder, grader.network.splitter.tokenizer
    ours = {
        name: METHODS[name].function(grader, cases)
        for name in ("attention", "attention-cls", "rollout")
    }
    heads = attention.attention_heads(grader, cases)
    for index, case in enumerate(cases):
        pieces = tokenizer(case.answer.text, return_tensors="pt")
        layers = [
            layer[0].numpy() for layer in encoder(**pieces, output_attentions=True).attentions
        ]
        of_word = np.array(pieces.word_ids()[1:-1])
        count = len(of_word)
        mixed = [(layer.mean(0) + np.eye(count + 2)) / 2 for layer in layers]
        for explanation, by_piece in (
            (ours["attention"][index], layers[-1].mean(0)[1:-1, 1:-1].sum(0) / count),
            (ours["attention-cls"][index], layers[-1].mean(0)[0, 1:-1]),
            (ours["rollout"][index], (mixed[1] @ mixed[0])[1:-1, 1:-1].mean(0)),
            (attention.one_head(heads[index], 1, 3), layers[0][2, 1:-1, 1:-1].sum(0) / count),
            (attention.one_head(heads[index], None, None), layers[-1].mean(0)[1:-1, 1:-1].mean(0)),
        ):
            assert explanation.weights == pytest.approx(np.bincount(of_word, by_piece), abs=1e-5)


@pytest.mark.parametrize("name", ["bert", "bilstm"])
@pytest.mark.parametrize("method", ATTRIBUTIONS)
def test_the_planted_keyword_ranks_first_until_the_weights_are_randomised(planted, name, method):
    grader, cases = opened(planted, name)
    assert share_with_keyword_first(grader, cases, method) == 1
    shares = []
    for seed in range(2):
        torch.manual_seed(seed)
        randomised = copy.copy(grader)
        splitter = getattr(grader.network, "splitter", None) or grader.network.word_vectors.splitter
        randomised.network = copy.deepcopy(grader.network, {id(splitter): splitter})
        for weight in randomised.network.parameters():
            weight.normal_(std=0.2)
        shares.append(share_with_keyword_first(randomised, cases, method))
    assert np.mean(shares) <= 0.6


@pytest.mark.parametrize("name", ["bert", "bilstm"])
def test_integrated_gradients_add_up_to_the_change_also_across_windows(planted, name):
    grader, cases = opened(planted, name)
    cases = [*cases[:4], retold(cases[0], f"{'salt leaf, ' * 30}{KEYWORD}")]
    predictions = grader.predict(cases[0].question, [case.answer for case in cases])
    for found, prediction in zip(
        integrated.integrated_gradients(grader, cases), predictions, strict=True
    ):
        change = prediction.value - found.detail["baseline_score"]
        assert sum(found.weights) == pytest.approx(change, rel=0.05, abs=0.01)
        assert not found.warning


@pytest.mark.parametrize(("middle", "width"), [(0.5, 1), (0.31, 0.01), (0, 1e-4)])
def test_the_path_integral_finds_a_steep_rise_anywhere(middle, width):
    def by_piece(share):
        return np.array([np.tanh((share - middle) / width), -(share**2) / 2])

    path, steps = integrated.PathIntegral(), (np.arange(4) + 0.5) / 4
    while stretches := path.next_stretches():
        for start, end in stretches:
            shares = start + steps * (end - start)
            slopes = np.array([(1 - by_piece(shares)[0] ** 2) / width, -shares])
            path.attributions[integrated.Stretch(start, end)] = slopes.mean(1) * (end - start)
            path.scores |= {place: by_piece(place).sum() for place in (start, end)}
            path.steps += len(steps)
    found = sum(path.attributions.values())
    assert found == pytest.approx(by_piece(1) - by_piece(0), rel=0.05)
    assert path.steps <= (12 if width == 1 else 110)


def test_integrated_gradients_that_stay_incomplete_are_flagged(planted, monkeypatch):
    grader, cases = opened(planted, "bert")
    monkeypatch.setattr(integrated, "is_complete", lambda error, change: False)
    found = integrated.integrated_gradients(grader, cases[1:2])[0]
    assert integrated.MOST_STEPS - 8 < found.detail["steps"] <= integrated.MOST_STEPS
    assert found.warning.startswith("Not complete")


def test_occlusion_is_the_score_lost_without_the_word(planted):
    grader, cases = opened(planted, "bert")
    case = retold(cases[0], f"salt {KEYWORD} leaf")
    whole, shorter = grader.predict(case.question, [case.answer, Answer("q1", "", "salt leaf")])
    assert METHODS["occlusion"].function(grader, [case])[0].weights[1] == pytest.approx(
        whole.value - shorter.value, abs=1e-5
    )


def test_two_users_at_once_get_what_each_gets_alone(planted):
    grader, cases = opened(planted, "bert")
    tasks = [(name, case) for case in cases[:3] for name in ("attention", *ATTRIBUTIONS)]

    def explain(task):
        return METHODS[task[0]].function(grader, [task[1]])[0].weights

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(explain, tasks)) == list(map(explain, tasks))


@pytest.mark.parametrize("name", ["bert", "bilstm", "rule"])
@pytest.mark.parametrize("text", ["", "?", "salt", "\u200b"])
def test_every_method_copes_with_next_to_no_text(planted, name, text):
    grader, cases = opened(planted, name)
    case = retold(cases[0], text)
    for method in set(fitting_methods(get_run(planted, name))) - {"rubric", "evidence"}:
        weights = METHODS[method].function(grader, [case])[0].weights
        assert len(weights) == len(case.passage.words)
        assert np.isfinite(weights).all()


def test_a_method_that_does_not_fit_names_those_that_do(planted):
    with pytest.raises(
        SagError, match=r"does not fit the span-rule run “rule”\. Choose from occlusion, lime"
    ):
        get_method("attention", get_run(planted, "rule"))


def test_browsing_stored_weights_does_not_import_torch(planted):
    run = get_run(planted, "bert")
    explainer = Explainer(run.dataset, run)
    explainer.compute("attention", explainer.cases())
    printed = run_python(
        "import sys, app\n"
        "from sag_core.store import workspace\n"
        "from sag_core.store.results import runs\n"
        "from sag_core.explain.explainer import Explainer\n"
        "run = runs.get_run(workspace.open_workspace(), 'bert')\n"
        "explainer = Explainer(run.dataset, run)\n"
        "print(all(explainer.explain('attention', explainer.cases())), 'torch' in sys.modules)"
    )
    assert printed.split() == ["True", "False"]


def test_removing_words_does_not_join_their_neighbours():
    assert without(plain_case("one two-three four"), frozenset({0, 2})).text == "two three four"
    assert without(plain_case("海から陸へ", "ja"), frozenset({1})).text == "海陸へ"


def test_signed_weights_rank_by_magnitude_or_by_sign():
    case = plain_case("the cold glass leaks !")
    explanation = Explanation((9, 2, 1, -3, 9), signed=True)
    assert select(case, explanation, 1) == {3}
    assert select(case, explanation, 1, polarity="positive") == {1}
    assert select(case, explanation, 2, polarity="negative") == {2, 3}
    assert select(case, explanation, 2, stop_words_compete=True) == {3}


def test_ties_are_broken_by_a_seeded_draw():
    picks = [
        select(plain_case("red green blue", answer_id=str(n)), Explanation((1, 1, 1)), 1)
        for n in [*range(20), 0]
    ]
    assert set().union(*picks) == {0, 1, 2}
    assert picks[0] == picks[-1]


def test_k_is_a_regression_that_leaves_the_answer_out():
    seen = [
        Observation(("q", str(n)), length, marked)
        for n, (length, marked) in enumerate([(5, 1), (10, 4), (20, 6), (30, 11)])
    ]
    top_k = TopK([*seen, Observation(("q", "own"), 12, 12), Observation(("q", "own"), 12, 11)])
    slope, intercept = np.polyfit([5, 10, 20, 30], [1, 4, 6, 11], 1)
    assert top_k.line(("q", "own")) == pytest.approx((intercept, slope))
    assert top_k.of(plain_case("word " * 12, answer_id="own")) == round(intercept + 12 * slope)
    assert [TopK([]).of(plain_case(text)) for text in ("word " * 10, "the")] == [3, 1]
