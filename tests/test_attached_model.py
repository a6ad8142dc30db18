"""Attaching a Hugging Face classifier or regressor. The second route is transformers itself."""

import json
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
import transformers
from captum.attr import LayerIntegratedGradients
from conftest import KEYWORD, add, planted_files
from tiny_models import (
    WINDOW,
    bart,
    bert,
    deberta,
    deberta_v3,
    distilbert,
    gpt2,
    japanese_bert,
    modernbert,
    roberta,
    saved_classifier,
)

from sag_core.classroom.proposals import propose
from sag_core.errors import SagError
from sag_core.explain.explanation import Case
from sag_core.explain.methods import ATTENTION_HEADS, METHODS, GraderMethod, fits
from sag_core.records import Answer, NoScore
from sag_core.store.backup import back_up, restore
from sag_core.store.results.runs import get_run, list_runs, load_graded
from sag_core.store.workspace import open_workspace
from sag_core.training.grading import grade, load_grader
from sag_core.training.pipeline import train
from sag_core.training.plan import plan_training
from sag_core.training.recipe_options import make_settings

BUILDS = [bert, roberta, distilbert, deberta, deberta_v3, modernbert, japanese_bert, gpt2, bart]
LONG = f"salt {KEYWORD} {'water leaf ' * 40}salt"
TEXTS = [f"The {KEYWORD}.", "The salt.", " 😀 ｶﾞｽ [SEP] <pad> </s> 水が蒸発する", LONG]


@pytest.fixture
def dataset(workspace):
    return add(workspace, **planted_files(8, 4))[0]


def attach(dataset, folder, name="theirs", **options):
    settings = make_settings("attached-model", model=folder, **options)
    return train(plan_training(dataset, settings), name)


def answers(texts):
    return [Answer("q1", "", text) for text in texts]


def explain(run, method, text):
    case = Case(run.record.questions["q1"], Answer("q1", "", text))
    return METHODS[method].function(load_grader(run, 0), [case])[0]


def piped(folder, inputs, **options):
    pipeline = transformers.pipeline("text-classification", str(folder))
    return [pipeline([one], truncation=True, max_length=WINDOW, **options)[0] for one in inputs]


def edit_config(folder, file="config.json", **changes):
    (folder / file).write_text(json.dumps(json.loads((folder / file).read_text()) | changes))


@pytest.mark.parametrize("build", BUILDS)
def test_predictions_are_those_of_transformers_and_every_method_explains_them(
    dataset, tmp_path, build
):
    folder = saved_classifier(tmp_path / "model", build, labels=("2", "0", "1"))
    readings = {
        "answer": lambda text: text,
        "question+answer": lambda text: {"text": "The cell?", "text_pair": text},
        "answer+reference": lambda text: {"text": text, "text_pair": f"The water and {KEYWORD}."},
    }
    for reads, as_input in readings.items():
        run = attach(dataset, folder, reads, reads=reads)
        expected = piped(folder, map(as_input, TEXTS), top_k=None)
        for prediction, labels in zip(grade(run, answers(TEXTS)), expected, strict=True):
            by_score = [own["score"] for own in sorted(labels, key=lambda own: own["label"])]
            assert prediction.probabilities == pytest.approx(by_score, abs=1e-5)
            assert prediction.score == float(labels[0]["label"])
            assert prediction.confidence == pytest.approx(labels[0]["score"], abs=1e-5)
        found = explain(run, "integrated-gradients", LONG)
        assert found.detail["score"] == pytest.approx(prediction.value, abs=1e-5)
        read = sum(weight != 0 for weight in found.weights)
        assert all(found.weights[:read]) and 2 < read < WINDOW
        cut = len(found.weights) - read
        assert found.warning == f"Too long for the model, which did not read the last {cut} words."

    assert ("self-attention" in run.record.abilities) == (build is not bart)
    for name, method in METHODS.items():
        if isinstance(method, GraderMethod) and fits(method, run):
            found = explain(run, name, f"salt {KEYWORD}")
            assert len(found.weights) == 2 and all(found.weights) and not found.warning, name
            assert explain(run, name, "").weights == ()


@pytest.mark.parametrize("build", [bert, japanese_bert])
def test_word_weights_are_those_of_transformers_and_captum(dataset, tmp_path, build):
    folder = saved_classifier(tmp_path / "model", build)
    run, text = attach(dataset, folder, reads="question+answer"), f"salt {KEYWORD} leaf"
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    model = transformers.AutoModelForSequenceClassification.from_pretrained(
        folder, attn_implementation="eager"
    )
    inputs, own = tokenizer("The cell?", text, return_tensors="pt"), slice(-4, -1)
    maps = model(**inputs, output_attentions=True).attentions
    from_cls = maps[-1][0, :, 0, own].mean(0).tolist()
    assert explain(run, "attention-cls", text).weights == pytest.approx(from_cls, abs=1e-6)
    case = Case(run.record.questions["q1"], Answer("q1", "", text))
    [heads] = ATTENTION_HEADS.function(load_grader(run, 0), [case])
    assert heads.parts["1.2"] == pytest.approx(maps[0][0, 1, own, own].mean(0).tolist(), abs=1e-6)
    assert (run.record.models[0].chosen["layers"], run.record.models[0].chosen["heads"]) == (2, 2)

    def expected_score(ids):
        types = inputs.get("token_type_ids", torch.tensor(0)).expand_as(ids)
        return model(ids, token_type_ids=types).logits.softmax(-1) @ torch.tensor([0.0, 1, 2])

    masked = inputs["input_ids"].clone()
    masked[0, own] = tokenizer.mask_token_id
    captum = LayerIntegratedGradients(expected_score, model.get_input_embeddings())
    expected = captum.attribute(inputs["input_ids"], masked).sum(-1)[0, own].tolist()
    assert explain(run, "integrated-gradients", text).weights == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize("build", [bert, japanese_bert])
def test_a_tokenizer_that_cuts_the_start_does_so_here_too(dataset, tmp_path, build):
    folder = saved_classifier(tmp_path / "model", build)
    edit_config(folder, "tokenizer_config.json", truncation_side="left")
    found = explain(
        attach(dataset, folder, max_length=5), "attention", "salt leaf [SEP] water salt"
    )
    assert found.weights[:2] == (0, 0) and all(found.weights[-2:])
    assert found.warning.endswith("did not read the first 2 words.")


def test_an_answer_that_was_cut_is_left_for_review(dataset, tmp_path):
    run = attach(dataset, saved_classifier(tmp_path / "model"), max_length=6)
    whole, cut = propose(run, answers(["The salt.", "The cell wall and the water."]))
    assert cut.caveat == "Too long for the model, which did not read the last 3 words."
    assert cut.needs_person and not whole.caveat


def test_an_attribution_does_not_change_another_threads_prediction(dataset, tmp_path):
    run = attach(dataset, saved_classifier(tmp_path / "model"))
    expected = grade(run, answers(TEXTS))
    with ThreadPoolExecutor(1) as pool:
        explaining = pool.submit(explain, run, "integrated-gradients", TEXTS[0])
        while not explaining.done():
            assert grade(run, answers(TEXTS)) == expected
    assert any(explaining.result().weights)


@pytest.mark.parametrize(
    ("options", "as_score"),
    [
        ({}, lambda output: output),
        ({"output_range": "-1, 3"}, lambda output: (output + 1) / 2),
        ({"sigmoid": True}, lambda output: 2 * float(torch.tensor(output).sigmoid())),
    ],
)
def test_a_regressors_output_is_put_on_the_scale(dataset, tmp_path, options, as_score):
    folder = saved_classifier(tmp_path / "model", labels=["LABEL_0"], problem_type="regression")
    run, texts = attach(dataset, folder, **options), [*TEXTS, ""]
    for prediction, output in zip(grade(run, answers(texts)), piped(folder, texts), strict=True):
        assert prediction.value == pytest.approx(as_score(output["score"]), abs=1e-5)
        assert prediction.score == min(max(round(prediction.value), 0), 2)
        assert prediction.confidence is None


@pytest.mark.parametrize("labels", ["yes=2, maybe=0, no=0", "0,0,2"])
def test_labels_that_share_a_score_add_their_probabilities(dataset, tmp_path, labels):
    folder = saved_classifier(tmp_path / "model", labels=["no", "maybe", "yes"])
    run = attach(dataset, folder, labels=labels)
    [graded, *_] = load_graded(run)
    [found] = piped(folder, [graded.answer.text], top_k=None)
    yes = next(own["score"] for own in found if own["label"] == "yes")
    assert graded.prediction.probabilities == pytest.approx((1 - yes, 0, yes), abs=1e-5)
    assert "Its labels stand for these scores: no = 0, maybe = 0, yes = 2." in run.record.notes


def test_labels_that_are_the_questions_score_words_need_no_mapping(workspace, tmp_path):
    questions = "question_id,max_score,labels\nq1,1,wrong|right\n"
    dataset, _ = add(workspace, answers_csv="text,score\nsalt,0\nleaf,1\n", questions_csv=questions)
    folder = saved_classifier(tmp_path / "model", labels=["RIGHT", "Wrong"])
    [prediction] = grade(attach(dataset, folder), answers(["salt"]))
    right = next(
        p["score"] for p in piped(folder, ["salt"], top_k=None)[0] if p["label"] == "RIGHT"
    )
    assert prediction.value == pytest.approx(right, abs=1e-5)


UNNAMED = {"id2label": {"0": "LABEL_0", "1": "LABEL_1", "2": "LABEL_2"}}
REGRESSOR = {"id2label": {"0": "LABEL_0"}}


@pytest.mark.parametrize(
    ("config", "options", "message"),
    [
        (UNNAMED, {}, "label “LABEL_0” names no score .* 'LABEL_0=…,LABEL_1=…,LABEL_2=…'"),
        (UNNAMED, {"labels": "LABEL_0=0,LABEL_1=1"}, "“LABEL_2” names no score"),
        ({}, {"labels": "2=3"}, "“2” stands for 3, which is not on its scale, 0 to 2"),
        ({}, {"labels": "2=nan"}, "names no score"),
        ({}, {"labels": "good=2"}, "“good=2” is not one of the labels"),
        ({}, {"labels": "2=1,2=0"}, "twice"),
        ({}, {"labels": "0,1"}, "Give a score for each, not 2 scores"),
        ({}, {"output_range": "0,1"}, "for a regressor"),
        ({}, {"max_length": WINDOW + 1}, f"from 3 to {WINDOW}"),
        (REGRESSOR, {"labels": "0"}, "has no labels"),
        (REGRESSOR, {"output_range": "1,1"}, "two different numbers"),
        (REGRESSOR, {"output_range": "0,1,x"}, "two different numbers"),
        ({"id2label": {"1": "a"}}, {}, "must name the outputs"),
        ({"problem_type": "multi_label_classification"}, {}, "3 separate outputs"),
        ({"architectures": ["BertForMaskedLM"]}, {}, "is a BertForMaskedLM, and not"),
        ({"num_hidden_layers": 3}, {}, "has no weights for .* random"),
    ],
)
def test_what_cannot_be_attached_is_refused_with_the_cause(
    dataset, tmp_path, config, options, message
):
    folder = saved_classifier(tmp_path / "model")
    edit_config(folder, **config)
    with pytest.raises(SagError, match=message):
        attach(dataset, folder, **options)
    assert list_runs(dataset) == []


def test_a_question_without_the_text_that_the_model_reads_is_left_out(workspace, tmp_path):
    dataset, _ = add(
        workspace,
        answers_csv="question_id,text,score\nq1,salt,0\nq2,leaf,2\n",
        questions_csv="question_id,reference,max_score\nq1,water,2\nq2,,2\n",
    )
    run = attach(dataset, saved_classifier(tmp_path / "model"), reads="reference+answer")
    assert list(run.record.questions) == ["q1"]
    assert any("q2 is left out: the model reads the reference" in n for n in run.record.notes)


def test_an_output_that_is_not_a_number_is_no_score(dataset, tmp_path):
    folder = saved_classifier(tmp_path / "model")
    model = transformers.AutoModelForSequenceClassification.from_pretrained(folder)
    unknown = transformers.AutoTokenizer.from_pretrained(folder).unk_token_id
    model.get_input_embeddings().weight.data[unknown] = torch.nan
    model.save_pretrained(folder)
    fine, broken = grade(attach(dataset, folder), answers(["salt", "😀"]))
    assert isinstance(broken, NoScore) and not isinstance(fine, NoScore)


@pytest.mark.parametrize("build", [deberta_v3, japanese_bert])
def test_the_run_outlives_the_models_folder_and_a_backup(workspace, dataset, tmp_path, build):
    folder = saved_classifier(tmp_path / "model", build)
    run = attach(dataset, folder)
    expected = grade(run, answers(TEXTS))
    back_up(workspace, tmp_path / "backup.zip")
    shutil.rmtree(folder)
    shutil.rmtree(run.folder)
    restore(elsewhere := open_workspace(tmp_path / "elsewhere"), tmp_path / "backup.zip")
    assert grade(get_run(elsewhere, "theirs"), answers(TEXTS)) == expected
