"""Captum computes every attribution, and weights that it did not compute are kept apart."""

from dataclasses import replace

import captum.attr
import pytest
import torch
from conftest import add, planted_files, trained

from sag_core.explain import integrated, perturbation, stored
from sag_core.explain.explainer import Explainer
from sag_core.explain.explanation import Explanation
from sag_core.explain.methods import METHODS, OCCLUSION, usual_methods
from sag_core.store.database.codec import to_json
from sag_core.store.results.runs import get_run
from sag_core.store.results.weights import save_weights
from sag_core.training.grading import load_grader

CLASSES = {
    "integrated-gradients": "IntegratedGradients",
    "input-x-gradient": "InputXGradient",
    "gradient-shap": "GradientShap",
    "occlusion": "Occlusion",
    "lime": "Lime",
}
EARLIER = 7.0


def opened(workspace, name):
    run = get_run(workspace, name)
    return load_grader(run, 0), Explainer(run.dataset, run).cases()


@pytest.mark.parametrize("method", CLASSES)
def test_the_weights_are_what_captums_class_returns(planted, monkeypatch, method):
    grader, cases = opened(planted, "bert")
    assert METHODS[method].captum_class == CLASSES[method]
    monkeypatch.setattr(integrated, "is_complete", lambda error, change: True)
    [plain] = METHODS[method].function(grader, cases[1:2])
    kind = getattr(captum.attr, CLASSES[method])
    attribute = kind.attribute
    monkeypatch.setattr(kind, "attribute", lambda *args, **named: 2 * attribute(*args, **named))
    [doubled] = METHODS[method].function(grader, cases[1:2])
    assert max(plain.weights) > 0.01
    assert doubled.weights == pytest.approx([2 * weight for weight in plain.weights])


def test_a_neural_run_shows_a_row_of_captums_unasked(planted):
    assert any(METHODS[name].captum_class for name in usual_methods(get_run(planted, "bert")))


@pytest.mark.parametrize("midway", [0.0, 0.18, 0.5, 1.0])
def test_the_steps_go_from_the_baseline_to_the_answer_and_crowd_midway(midway):
    shares = integrated.share_at(torch.linspace(0, 1, 101), torch.tensor(midway))
    assert shares[[0, -1]].tolist() == pytest.approx([0, 1], abs=1e-6)
    assert shares.diff().min() > 0
    assert float(shares[shares.diff().argmin()]) == pytest.approx(midway, abs=0.01)


def test_answers_that_share_a_call_get_the_weights_that_each_gets_alone(planted, monkeypatch):
    grader, cases = opened(planted, "bert")
    texts = ["", "salt leaf " * 12, "?", *(case.answer.text for case in cases[:3])]
    cases = [replace(cases[0], answer=replace(cases[0].answer, text=text)) for text in texts]
    monkeypatch.setattr(perturbation, "MOST_SINGLE_WORDS", 20)
    monkeypatch.setattr(perturbation, "PHRASES", 6)
    monkeypatch.setattr(perturbation, "_MOST_CELLS", 60)
    for method in (perturbation.occlusion, integrated.integrated_gradients):
        for case, together in zip(cases, method(grader, cases), strict=True):
            assert together.weights == pytest.approx(method(grader, [case])[0].weights, abs=1e-4)


@pytest.fixture
def upgraded(workspace):
    """A run whose first three test answers have occlusion weights from before Captum's."""
    run = trained(add(workspace, **planted_files(24, 6))[0], grader="quick", matcher="levenshtein")
    cases = Explainer(run.dataset, run).cases()
    earlier = {
        case.graded.id: to_json(Explanation((EARLIER,) * len(case.passage.words), signed=True))
        for case in cases[:3]
    }
    save_weights(run, replace(OCCLUSION, version=1).key, earlier)
    return run, cases


def which_are_earlier(explainer, cases):
    return [found and EARLIER in found.weights for found in explainer.explain("occlusion", cases)]


def test_earlier_weights_are_read_and_not_computed_again(upgraded, monkeypatch):
    run, cases = upgraded
    explainer = Explainer(run.dataset, run)
    monkeypatch.setattr(stored, "load_grader", None)
    assert explainer.is_outdated("occlusion") and not explainer.missing("occlusion", cases[:3])
    explainer.compute("occlusion", cases[:3])
    assert which_are_earlier(explainer, cases[:4]) == [True, True, True, None]


def test_earlier_weights_are_never_completed_with_new_ones(upgraded):
    run, cases = upgraded
    explainer = Explainer(run.dataset, run)
    explainer.compute("occlusion", cases[2:5])
    assert which_are_earlier(explainer, cases) == [None, None, False, False, False, None]
    assert not explainer.is_outdated("occlusion")


def test_earlier_weights_are_computed_again_on_request(upgraded):
    run, cases = upgraded
    Explainer(run.dataset, run, recompute=True).compute("occlusion", cases[:3])
    assert which_are_earlier(Explainer(run.dataset, run), cases[:3]) == [False] * 3
