"""Two real language models, with their own tokenizers and templates. Neither is a good grader."""

import pytest
from conftest import add
from test_language_model import attach, case, explain, prompt_of
from tiny_language_models import load, plain_probabilities

from sag_core.errors import DownloadError
from sag_core.explain.integrated import is_complete
from sag_core.store.results.runs import load_graded

ANSWER = "It evaporates."


@pytest.mark.parametrize("name", ["HuggingFaceTB/SmolLM2-135M-Instruct", "google/flan-t5-small"])
def test_scores_are_those_of_a_plain_pass_and_attributions_add_up(workspace, name):
    dataset, _ = add(
        workspace,
        answers_csv=f"question_id,text,score\nq1,{ANSWER},10\n",
        questions_csv="question_id,prompt,levels\nq1,Why does a puddle dry?,0.5 1 10\n",
    )
    try:
        run = attach(dataset, name, prompt="{question} {answer}\nScore it: {scale}.")
    except DownloadError:
        pytest.skip(f"{name} cannot be downloaded")
    [graded] = load_graded(run)
    expected = plain_probabilities(*load(name), prompt_of(run, ANSWER), ["0.5", "1", "10"])
    assert graded.prediction.probabilities == pytest.approx(expected, abs=1e-4)
    [found] = explain(run, "integrated-gradients", case(run, ANSWER))
    change = graded.prediction.value - found.detail["baseline_score"]
    assert all(found.weights) and is_complete(sum(found.weights) - change, change)
