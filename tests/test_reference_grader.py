"""The reference grader, with tiny models, and once with the real ones."""

import subprocess
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from conftest import FILLERS, KEYWORD
from scipy.stats import multivariate_normal, norm
from test_pages import html, opened

import sag_core
from sag_core.errors import DiskError, SagError
from sag_core.graders.reference import (
    QuestionModel,
    Reading,
    ideas_rubric,
    language_note,
    networks,
    read_answers,
    reading_key,
    vectors,
)
from sag_core.graders.reference.learning.ordinal import fit_sites, interval_terms
from sag_core.records import Question, Rubric, RubricRow, Scale
from sag_core.store.database.codec import from_json, to_json

QUESTION = Question("q", "Why?", f"The {KEYWORD} cell.", scale=Scale((0.0, 1.0, 2.0)))
TEXTS = [f"The {word} {other}." for word in (KEYWORD, *FILLERS[:3]) for other in FILLERS[3:7]]


@pytest.fixture(scope="module")
def tiny_entailment(tmp_path_factory, tiny_encoder):
    """A DeBERTa with random weights, and its labels in an unusual order."""
    import torch
    import transformers

    folder = tmp_path_factory.mktemp("entailment")
    tokenizer = transformers.AutoTokenizer.from_pretrained(tiny_encoder)
    tokenizer.save_pretrained(folder)
    config = transformers.DebertaV2Config(
        vocab_size=len(tokenizer),
        **{"hidden_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2},
        **{"intermediate_size": 32, "pooler_hidden_size": 16, "initializer_range": 0.2},
        **{"relative_attention": True, "position_buckets": 256, "pos_att_type": ["p2c", "c2p"]},
        id2label={0: "NEUTRAL", 1: "CONTRADICTION", 2: "ENTAILMENT"},
    )
    torch.manual_seed(0)
    transformers.DebertaV2ForSequenceClassification(config).save_pretrained(folder)
    return str(folder)


@pytest.fixture(autouse=True)
def models(workspace, tiny_entailment, monkeypatch):
    monkeypatch.setenv("SAG_ENTAILMENT_EN", tiny_entailment)
    monkeypatch.setenv("SAG_ENTAILMENT_MULTILINGUAL", tiny_entailment)
    vectors._RECENT.clear()


@pytest.fixture
def judged(monkeypatch):
    """The pairs that the entailment model has been given."""
    pairs, batches = [], networks.EntailmentNetwork.batches
    monkeypatch.setattr(
        networks.EntailmentNetwork, "batches", lambda n, own: pairs.extend(own) or batches(n, own)
    )
    return pairs


def class_of(scores=(), **question):
    answers = pd.DataFrame({"question_id": "q", "answer_id": range(len(TEXTS)), "text": TEXTS})
    answers["score"] = pd.Series(scores, dtype=float)
    stated = {"question_id": "q", "reference": QUESTION.reference, "max_score": 2, **question}
    return sag_core.load(answers, questions=pd.DataFrame([stated]), name="class")


def test_expectation_propagation_agrees_with_integration():
    covariance, noise = np.array([[1, 0.6, 0.3], [0.6, 1, 0.5], [0.3, 0.5, 1]]), 0.2
    lower, upper = np.array([0.5, -np.inf, -0.4]), np.array([np.inf, 0.3, 0.6])
    mean, variance = fit_sites(covariance, lower, upper, noise).held_out()
    held_out = np.exp(interval_terms(mean, variance + noise, lower, upper)[0][2])
    noisy = covariance + noise * np.eye(3)
    exact = multivariate_normal(cov=noisy).cdf(upper, lower_limit=lower)
    exact /= multivariate_normal(cov=noisy[:2, :2]).cdf(upper[:2], lower_limit=lower[:2])
    assert held_out == pytest.approx(exact, abs=0.01)


def test_a_mark_far_from_the_prior_keeps_its_digits():
    far = interval_terms(np.zeros(2), np.ones(2), np.array([30, -np.inf]), np.array([np.inf, -30]))
    assert far[0] == pytest.approx([norm.logsf(30)] * 2)
    assert far[2] == pytest.approx([1, 1], abs=0.01)


def test_the_shortcut_in_debertas_attention_changes_nothing(tiny_entailment):
    from transformers import AutoModelForSequenceClassification, AutoTokenizer

    pairs = [("the salt", "the leaf and the salt"), ("the " * 200, "salt")]
    ours = vectors.vectors_of(tiny_entailment, pairs)
    model = AutoModelForSequenceClassification.from_pretrained(tiny_entailment)
    for pair in pairs:
        encoded = AutoTokenizer.from_pretrained(tiny_entailment)(*pair, return_tensors="pt")
        plain = model(**encoded).logits.log_softmax(1)[0, [2, 0, 1]].tolist()
        assert ours[pair][:3] == pytest.approx(plain, abs=0.005)


def test_only_what_changed_is_read_again(tmp_path, judged):
    question = replace(QUESTION, reference="The salt is dry. The leaf is green.")
    first = read_answers(question, TEXTS, tmp_path)
    assert from_json(Reading, to_json(first[0])) == first[0]
    vectors._RECENT.clear(), judged.clear()
    assert read_answers(question, [*TEXTS, "A new one."], tmp_path)[:-1] == first
    assert judged and all("A new one." in pair for pair in judged)
    judged.clear()
    edited = replace(question, reference="The salt is dry. The leaf is red.")
    read_answers(edited, TEXTS, tmp_path)
    assert judged and all("red" in "".join(pair) for pair in judged)
    assert reading_key(edited) != reading_key(question)


def test_a_damaged_cache_is_named(tmp_path):
    (tmp_path / "vectors.sqlite").write_text("not a database, but long enough to be read as one")
    with pytest.raises(DiskError, match=r"vectors\.sqlite, which is safe to delete.*damaged"):
        read_answers(QUESTION, TEXTS, tmp_path)


def test_a_very_long_answer_costs_little_entailment(judged):
    long = " ".join(f"The {FILLERS[n % 7]} is number {n} of them." for n in range(300))
    read_answers(replace(QUESTION, reference=long[:3000]), [long])
    assert sum(len(text.split()) for pair in judged for text in pair) < 500


def test_marks_move_like_answers_and_are_left_out_of_their_own_prediction():
    model = QuestionModel(QUESTION, read_answers(QUESTION, [*TEXTS, TEXTS[5], " ? "]))
    before, low, high = (model.posterior({0: 1, **own}) for own in ({}, {5: 0}, {5: 2}))
    assert low.values[-2] < before.values[-2] < high.values[-2]
    assert (low.scores[-2], high.scores[-2]) == (0, 2)
    assert low.probabilities[5] == pytest.approx(before.probabilities[5], abs=0.03)
    assert high.probabilities.sum(axis=1) == pytest.approx(1)
    assert (high.scores[-1], high.confidences[-1]) == (0, 1)
    assert high.gains[[0, 5, -1]].tolist() == [0, 0, 0] and high.gains[-2] < before.gains[-2]
    draws = high.sample(4000, np.random.default_rng(0))
    assert set(draws[:, 5]) == {2}
    assert draws.mean(axis=0)[6:] == pytest.approx(high.values[6:], abs=0.06)
    assert np.corrcoef(before.sample(500, np.random.default_rng(0))[:, [5, -2]].T)[0, 1] > 0.5


def test_leniency_carries_over_to_a_teachers_other_questions():
    model = QuestionModel(QUESTION, read_answers(QUESTION, TEXTS))
    strict, lenient = (model.posterior(dict.fromkeys(range(8), s)).leniency for s in (0, 2))
    values = [model.posterior({}, others).values for others in ([strict], [], [lenient])]
    assert (np.diff(values, axis=0) > 0).all()


def test_a_large_class_gets_the_scores_of_a_small_one():
    readings, marks = read_answers(QUESTION, TEXTS), {0: 2, 7: 0}
    small, large = (QuestionModel(QUESTION, readings * n).posterior(marks) for n in (1, 40))
    assert large.values[: len(TEXTS)] == pytest.approx(small.values)
    assert large.sample(3, np.random.default_rng(0)).shape == (3, len(large.gains))


def test_a_rubrics_keyphrases_exclusions_and_mistakes_count():
    rows = (
        RubricRow("salt", "A", exclude="salt lake"),
        RubricRow("leaf", "B"),
        RubricRow("leaks through", points=-1),
    )
    question = replace(QUESTION, reference="", rubric=Rubric(rows))
    texts = ["Salt, leaf.", "Salt, leaf. It leaks through.", "A salt lake."]
    model = QuestionModel(question, read_answers(question, texts))
    good, mistaken, excluded = model.posterior({}).predictions()
    assert [(f.item, f.status) for f in good.findings[:2]] == [("A", "found"), ("B", "found")]
    [span] = mistaken.findings[2].spans
    assert (texts[1][span.start : span.end], span.polarity) == ("leaks through", "negative")
    assert excluded.findings[0].status != "found"
    assert (good.score, mistaken.score) == (2, 1)
    assert mistaken.item_scores == {"A": 1, "B": 1, "leaks through": -1}


def test_an_answer_is_held_against_the_closest_model_answer():
    several = QUESTION.with_references([QUESTION.reference, TEXTS[9]])
    one, two = (
        QuestionModel(own, read_answers(own, [TEXTS[9]])).posterior({}).values[0]
        for own in (QUESTION, several)
    )
    assert two > one


def test_letter_case_and_a_full_stop_change_nothing(judged):
    question = QUESTION.with_references(["the salt", "The Leaf"])
    texts = ["The green salt.", "THE GREEN SALT", "the green salt", "the leaf."]
    posterior = QuestionModel(question, read_answers(question, texts)).posterior({})
    assert len(set(posterior.values[:3])) == 1 and len(set(judged)) <= 3
    assert (posterior.scores[3], posterior.confidences[3]) == (2, 1)


def test_an_answer_earns_the_same_share_of_every_scale():
    readings = read_answers(QUESTION, TEXTS)
    scales = [Scale(tuple(map(float, range(top + 1)))) for top in (100, 10, 5, 2)]
    finest, *others = (
        QuestionModel(replace(QUESTION, scale=scale), readings).posterior({}).scores / scale.width
        for scale in scales
    )
    for shares, scale in zip(others, scales[1:], strict=True):
        assert shares == pytest.approx(finest, abs=0.5 / scale.width + 0.006)


def test_a_score_does_not_depend_on_other_unmarked_answers():
    readings, marks = read_answers(QUESTION, TEXTS), {0: 2, 1: 2, 4: 0, 5: 1}
    few, many = (QuestionModel(QUESTION, readings[:n]).posterior(marks) for n in (7, 16))
    assert many.values[:7] == pytest.approx(few.values)


def test_criteria_grade_a_question_with_no_model_answer():
    criteria = {"criteria:2": f"The student mentions the {KEYWORD} cell.", "criteria:0": "Salt."}
    graded = class_of(reference="", **criteria).train("reference").grade([QUESTION.reference, "?"])
    assert graded["predicted"].tolist() == [2, 0]


def test_the_criterias_words_count_beside_a_model_answer():
    questions = [QUESTION.with_criteria(f"Mentions the {word}.", []) for word in ("salt", "leaf")]
    wanted, unwanted = (
        QuestionModel(each, read_answers(each, ["The salt."])).posterior({}).values[0]
        for each in questions
    )
    assert wanted > unwanted
    assert len(set(map(reading_key, [QUESTION, *questions]))) == 3


def test_a_language_with_no_entailment_model_is_told(judged):
    question = replace(QUESTION, language="zu")
    assert "no entailment model for Zulu" in language_note(question)
    assert not language_note(QUESTION)
    assert QuestionModel(question, read_answers(question, TEXTS)).posterior({}) and not judged


def test_a_model_that_judges_no_entailment_is_refused(tiny_encoder, monkeypatch):
    monkeypatch.setenv("SAG_ENTAILMENT_EN", tiny_encoder)
    with pytest.raises(SagError, match="is no entailment model"):
        read_answers(QUESTION, TEXTS)


@pytest.mark.parametrize("scores", [[], [2], [2, 2, 2, 2, 0, 0, 1]])
def test_a_run_scores_every_answer_with_any_number_of_marks(scores):
    run = class_of(scores).train("reference")
    assert sorted(run.predictions()["text"]) == sorted(TEXTS)
    assert run.evaluate()["n"].sum() == len(scores)
    graded = run.grade([QUESTION.reference, TEXTS[-1], ""])
    assert graded["predicted"].iloc[0] >= graded["predicted"].iloc[1]
    assert graded["predicted"].iloc[2] == 0
    assert len(run.explain("ideas", limit=2)) == 8


def test_new_answers_are_graded_with_the_marks_of_all_folds():
    marks = [2, 0, 1, 2, 0]
    graded = class_of(marks).train("reference").grade(TEXTS)
    question = replace(QUESTION, prompt="")
    readings = read_answers(question, [*TEXTS[:5], *TEXTS])
    expected = QuestionModel(question, readings).posterior(dict(enumerate(marks)))
    assert graded["predicted"].tolist() == expected.scores[5:].tolist()
    assert graded["predicted"].tolist()[:5] == marks


def test_a_run_grades_a_new_question_on_another_scale():
    new = pd.DataFrame([{"question_id": "new", "reference": "The green leaf.", "max_score": 10}])
    graded = class_of([2, 0]).train("reference").grade(["The green leaf."], questions=new)
    assert graded["predicted"].iloc[0] > 2


def test_a_question_with_nothing_to_grade_by_is_refused():
    with pytest.raises(SagError, match="no model answer and no rubric"):
        class_of(reference="").train("reference")


def test_marks_that_were_read_with_other_models_are_not_mixed_in(monkeypatch):
    run = class_of([2, 0, 1]).train("reference")
    monkeypatch.setenv("SAG_ENTAILMENT_EN", "none")
    with pytest.raises(SagError, match=r"now name .* and no entailment model"):
        run.grade(["The salt."])


def test_compare_lists_the_ideas_as_text():
    class_of(reference="The <b>salt</b> is dry. The leaf is green.").train("reference")
    shown = html(opened("compare"))
    assert shown.count('class="sag-status') == 2 and "of 2 found" in shown
    assert "<b>salt</b>" not in shown


def test_the_fast_step_loads_no_torch():
    code = "import sys, trainers.reference; sys.exit('torch' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_the_real_models_find_contradict_and_miss_ideas(monkeypatch):
    for name in ("SAG_ENCODER_EN", "SAG_ENTAILMENT_EN"):
        monkeypatch.delenv(name)
    question = replace(
        QUESTION,
        prompt="Why do drops form on a cold can?",
        reference="The air near the can gets colder. Water vapour in the air condenses.",
    )
    texts = [
        "Air next to the can becomes cold, so the water vapour condenses into drops.",
        "Vapour from the air condenses.",
        "The air near the can gets warmer.",
        "Because the drink is tasty.",
    ]
    readings = read_answers(question, texts)
    predictions = QuestionModel(question, readings).posterior({}).predictions()
    assert [[finding.status for finding in each.findings] for each in predictions] == [
        ["found", "found"],
        ["missing", "found"],
        ["contradicted", "missing"],
        ["missing", "missing"],
    ]
    [span] = predictions[0].findings[1].spans
    assert texts[0][span.start : span.end] == "the water vapour condenses"
    scores = QuestionModel(question, readings).posterior({}).scores
    assert (scores[0], scores[3]) == (2, 0)

    by_points = replace(question, rubric=ideas_rubric(question))
    scores = QuestionModel(by_points, read_answers(by_points, texts)).posterior({}).scores
    assert scores.tolist() == [2, 1, 0, 0]
    band = replace(QUESTION, prompt="Why does a rubber band hum?", reference="The band vibrates.")
    echo, right = read_answers(band, ["It is rubber.", "IT VIBRATES"])
    assert (echo.is_echo, right.is_echo) == (True, False)
    assert QuestionModel(band, [echo, right]).posterior({}).scores.tolist() == [0, 2]
    choice = replace(band, prompt="Does rubber or wood hum?", reference="Rubber, as it vibrates.")
    assert not read_answers(choice, ["Rubber"])[0].is_echo
    fine = replace(question, scale=Scale(tuple(map(float, range(11)))))
    readings = read_answers(fine, [question.reference, "I don't know"])
    assert QuestionModel(fine, readings).posterior({}).scores.tolist() == [10, 0]


def test_a_class_with_only_criteria_is_marked_and_handed_back():
    data = class_of(reference="", criteria=f"Answers should mention the {KEYWORD} cell.")
    marking = data.marking()
    assert marking.queue().proposed.notna().all()
    for answer_id, text in enumerate(TEXTS):
        marking.mark(str(answer_id), 2 * (KEYWORD in text))
    assert len(data.hand_back().feedback()) == len(TEXTS)
    assert "should mention" not in data.hand_back().pages()
    assert not opened("grade").exception
