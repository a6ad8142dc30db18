"""Our own recipes on encoders that are built unlike BERT."""

import pytest
import transformers
from conftest import KEYWORD, add, planted_files, trained
from tiny_models import deberta_v3, distilbert, japanese_bert, modernbert, roberta

from sag_core.explain.explanation import Case
from sag_core.explain.methods import METHODS
from sag_core.records import Answer
from sag_core.store.results.runs import load_graded
from sag_core.training.grading import grade, load_grader


def saved_encoder(build, folder, **changes):
    transformers.AutoModel.from_config(build(folder, **changes)).half().save_pretrained(folder)
    return str(folder)


@pytest.mark.parametrize("settings", [{"shared": True}, {"preset": "paper", "learning_rate": 1e-4}])
@pytest.mark.parametrize("build", [roberta, distilbert, deberta_v3, modernbert, japanese_bert])
def test_another_encoder_trains_reloads_and_explains_a_long_answer(
    workspace, tmp_path, build, settings
):
    run = trained(
        add(workspace, **planted_files(24, 4))[0],
        encoder=saved_encoder(build, tmp_path),
        epochs=1,
        **settings,
    )
    case = Case(run.record.questions["q1"], Answer("q1", "", f"😀 ｶﾞｽ {'salt leaf ' * 40}{KEYWORD}"))
    attention, attribution = (
        METHODS[name].function(load_grader(run, 0), [case])[0]
        for name in ("attention", "integrated-gradients")
    )
    assert all(weight > 0 for weight in attention.weights)
    assert attribution.weights[-1] != 0
    assert not attribution.warning


@pytest.mark.parametrize("build", [roberta, distilbert, deberta_v3, modernbert])
def test_the_ensemble_keeps_the_lower_layers_of_another_encoder(
    workspace, tmp_path, monkeypatch, build
):
    monkeypatch.setattr("trainers.ensemble._FEWEST_LAYERS", 1)
    monkeypatch.setattr("trainers.ensemble._TUNED_FROM", 10)
    dataset, _ = add(workspace, answers_csv=planted_files(24, 4)["answers_csv"])
    run = trained(dataset, grader="ensemble", encoder=saved_encoder(build, tmp_path))
    parts = list((run.folder / "common").iterdir())
    assert {transformers.AutoConfig.from_pretrained(own).num_hidden_layers for own in parts} == {1}
    graded = load_graded(run)
    again = grade(run, [own.answer for own in graded])
    assert [p.value for p in again] == pytest.approx([own.prediction.value for own in graded])


@pytest.mark.parametrize("build", [deberta_v3, modernbert])
def test_the_bilstm_derives_word_vectors_from_another_encoder(workspace, tmp_path, build):
    dataset, _ = add(workspace, **planted_files(24, 4))
    run = trained(dataset, grader="bilstm", encoder=saved_encoder(build, tmp_path), epochs=1)
    one, other = grade(run, [Answer("q1", "", "salt"), Answer("q1", "", KEYWORD)])
    assert one.value != other.value


def test_bert_keeps_only_the_layers_that_are_asked_for(workspace):
    dataset, _ = add(workspace, **planted_files(24, 4))
    run = trained(dataset, layers=1, epochs=1)
    assert len(load_grader(run, 0).network.encoder.encoder.layer) == 1
    assert trained(dataset, "deeper", layers=3, epochs=1).record.settings.layers == 2
