"""Ideas and scores as one model, with the real encoder and no entailment model."""

import json
import re
from dataclasses import replace
from itertools import product

import numpy as np
import pandas as pd
import pytest

import sag_core
from sag_core.graders.reference import Mark, QuestionModel, ideas_of, read_answers
from sag_core.graders.reference.grader import MarkedQuestion, ReferenceModel
from sag_core.graders.reference.ideas import total_points
from sag_core.graders.reference.learning.sums import Sums
from sag_core.graders.reference.models import models_for
from sag_core.graders.reference.prior import fitted_prior
from sag_core.graders.reference.reading.phrases import phrases_of
from sag_core.records import Question, Rubric, RubricRow, Scale, Span
from sag_core.rubric import score_from_points
from sag_core.store.database.codec import to_json
from sag_core.text import split_text
from sag_core.views.findings import findings_html

ROWS = (
    RubricRow("how much acid was poured into each cup", "Amount"),
    RubricRow("what type of acid was poured into each cup", "Type"),
    RubricRow("how long the stones were left to dry", "Time"),
)
QUESTION = Question("q", "What is left out?", rubric=Rubric(ROWS), scale=Scale((0, 1, 2, 3)))
TEXTS = [
    "I would need to know how much acid to pour into each cup, and then I could start.",
    "I want the amount of acid in the cups. Also how long they were left to dry.",
    "We need the kind of acid they used. We also need to know how much acid goes in.",
    "The group forgot to write a title.",
    "Tell us the drying time for the stones.",
    "The brand of the liquid is missing.",
    "Nobody names the brand of that liquid.",
    "Which brand of liquid did they buy?",
    "A hypothesis would be nice.",
    "",
]


@pytest.fixture(autouse=True)
def real_encoder(workspace, monkeypatch):
    monkeypatch.delenv("SAG_ENCODER_EN")
    monkeypatch.setenv("SAG_ENTAILMENT_EN", "none")


def model_of(question=QUESTION, texts=TEXTS):
    return QuestionModel(question, read_answers(question, texts))


def found(prediction):
    return [finding.item for finding in prediction.findings if finding.status == "found"]


def ticked(*items, spans=()):
    return Mark(items={row.item: float(row.item in items) for row in ROWS}, spans=spans)


def test_sums_agree_with_trying_every_path():
    choice = {"choice": "any 2 of list"}
    rows = [
        RubricRow(name, points=points, extra=choice)
        for name, points in zip("abc", (1, 2, 1), strict=True)
    ]
    rows += [RubricRow("d", "D", points=2), RubricRow("e", "D"), RubricRow("f", points=-1)]
    ideas = ideas_of(replace(QUESTION, rubric=Rubric(tuple(rows))))
    amounts = [(0, *sorted(wording.points for wording in idea.wordings)) for idea in ideas]
    sums, rng = Sums(ideas, amounts), np.random.default_rng(0)
    chances, likelihoods = rng.random((len(ideas), 3, 1)), rng.random((len(sums.totals), 1))
    by_total, joint, weights = np.zeros(len(sums.totals)), np.zeros((len(ideas), 3)), {}
    for path in product(*(range(len(listed)) for listed in amounts)):
        total = total_points(ideas, [listed[n] for listed, n in zip(amounts, path, strict=True)])
        state, chance = sums.totals.tolist().index(total), chances[range(5), path, 0].prod()
        by_total[state] += chance
        weights[path] = chance * likelihoods[state, 0]
        joint[range(5), path] += weights[path]
    assert sums.total_chances(chances)[:, 0] == pytest.approx(by_total)
    assert (sums.support(chances, likelihoods) * chances)[..., 0] == pytest.approx(joint)
    assert tuple(sums.likeliest(chances, likelihoods)[:, 0]) == max(weights, key=weights.get)


def test_one_phrase_pays_for_one_idea_and_only_its_words_are_shown():
    predictions = model_of().posterior({}).predictions()
    assert list(map(found, predictions[:4])) == [
        ["Amount"],
        ["Amount", "Time"],
        ["Amount", "Type"],
        [],
    ]
    [span] = predictions[0].findings[0].spans
    assert TEXTS[0][span.start : span.end] == "how much acid to pour into each cup"


@pytest.mark.parametrize("marks", [{}, {0: 3, 3: 0, 4: 1, 5: 3}, {1: ticked("Type"), 8: 0}])
def test_a_rubrics_proposal_is_what_its_items_come_to(marks):
    rows = (
        *ROWS,
        RubricRow("stones", "Time", "what", 2),
        RubricRow("a title", "Slip", points=-1),
    )
    steps = ((0, 0), (1, 1), (3, 2), (5, 3))
    question = replace(
        QUESTION, rubric=Rubric(rows), points_to_score=steps, scale=Scale((-1, 0, 1, 2, 3))
    )
    posterior = model_of(question).posterior(marks)
    predictions = posterior.predictions()
    for each in predictions:
        points = sum(each.item_scores.values())
        assert points == sum(finding.earned for finding in each.findings)
        assert (each.score, each.unexplained) == (score_from_points(question, points), "")
    assert (predictions[3].item_scores["Slip"], predictions[-1].score) == (-1, 0)
    unmarked = {n: each.score for n, each in enumerate(predictions) if n not in marks}
    assert posterior.explain(unmarked) == {n: predictions[n] for n in unmarked}


def test_ticks_teach_a_wording_and_are_left_out_of_their_own_prediction():
    model, marks = model_of(), {0: ticked("Amount"), 3: ticked(), 8: ticked()}
    before = model.posterior(marks).predictions()
    posterior = model.posterior(marks | {5: ticked("Type"), 6: ticked("Type")})
    after = posterior.predictions()
    assert (found(before[7]), found(after[7]), found(after[4])) == ([], ["Type"], ["Time"])
    assert after[5].findings[1].confidence < 1
    assert [f.confidence for f in posterior.explain({5: 1})[5].findings] == [1, 1, 1]


def test_totals_teach_the_ideas():
    model = model_of()
    strengths = [
        model.posterior({5: total, 6: total}).predictions()[7].findings[1].strength
        for total in (0, 1)
    ]
    assert strengths[1] > strengths[0] + 0.2


def test_chosen_words_are_shown_and_find_their_like():
    texts = [
        "They forgot a title for the report. The brand of the liquid is missing.",
        "The group forgot to write a title.",
        "Which brand of liquid did they buy?",
        "A hypothesis would be nice.",
    ]
    model, words = model_of(texts=texts), (Span(40, 59, item="Type"),)
    plain, shown = (model.posterior({0: ticked("Type", spans=s), 3: ticked()}) for s in ((), words))
    title, brand = (
        shown.predictions()[n].findings[1].strength - plain.predictions()[n].findings[1].strength
        for n in (1, 2)
    )
    assert title < 0 < brand
    assert shown.explain({0: 1})[0].findings[1].spans == (Span(40, 59, "positive", "Type"),)


def test_a_score_that_the_words_cannot_account_for_says_so():
    explained = model_of().posterior({}).explain({1: 2, 9: 3})
    assert explained[1].unexplained == ""
    assert found(explained[9]) == [] and explained[9].score == 3
    assert "come to 0, so they do not account for the score of 3" in explained[9].unexplained


# Totals leave all parts open, so two of them move the proposal only part of the way.
@pytest.mark.parametrize(("mark", "parts"), [(Mark(2), {2, 3}), (Mark(items={"Amount": 2}), {2})])
def test_an_item_earns_part_of_its_points_once_the_teacher_gives_part(mark, parts):
    rubric, scale = Rubric((replace(ROWS[0], points=4),)), Scale((0, 1, 2, 3, 4))
    model = model_of(replace(QUESTION, rubric=rubric, scale=scale), [*TEXTS, TEXTS[1]])
    assert set(model.posterior({}).scores) == {0, 4}
    assert model.posterior({1: mark, 2: mark}).predictions()[-1].item_scores["Amount"] in parts


def test_a_very_long_answer_has_few_phrases():
    for text in ("Yes it is. " * 3000, "word " * 20_000):
        phrases = phrases_of(text)
        assert len(phrases) <= 300 and phrases[-1][1] == len(text.strip())


def trained(max_score=3, **columns):
    answers = pd.DataFrame({"question_id": "q", "answer_id": range(len(TEXTS)), "text": TEXTS})
    rubric = pd.DataFrame({"item": row.item, "keyphrase": row.keyphrase} for row in ROWS)
    questions = pd.DataFrame([{"question_id": "q", "max_score": max_score}])
    data = sag_core.load(answers.assign(**columns), questions=questions, rubric=rubric, name="c")
    return data.train("reference")


def test_a_run_learns_each_item_from_its_column():
    items = {
        "score:Amount": [1, 1, 1, 0, 0, 0, 0, 0, 0, 0],
        "score:Type": [0, 0, 1, 0, 0, 1, 1, 1, 0, 0],
        "score:Time": [0, 1, 0, 0, 1, 0, 0, 0, 0, 0],
    }
    graded = trained(score=np.sum(list(items.values()), 0), **items).grade(["The liquid's brand."])
    columns = ["predicted", "predicted:Amount", "predicted:Type", "predicted:Time"]
    assert graded[columns].to_numpy().tolist() == [[1, 0, 1, 0]]


def test_a_run_says_where_its_rubric_does_not_fit_the_scores(capsys):
    trained(max_score=5, score=[1, 2] * 5, **{"score:Style": 1})
    notes = capsys.readouterr().err
    assert "items that its rubric lacks, such as “Style”" in notes
    assert "comes to at most 3, so no answer is given 5" in notes


def test_a_mistake_is_listed_as_one_and_the_points_shown_add_up():
    question = replace(QUESTION, rubric=Rubric((*ROWS[:2], RubricRow("a title", points=-1))))
    text = "How much acid was poured into each cup, and a title."
    [proposed] = model_of(question, [text]).posterior({}).predictions()
    shown = findings_html(proposed.findings, split_text(text, "en"))
    assert re.findall(r">(. \w+)</span>", shown) == ["✓ found", "– missing", "✗ mistake"]
    assert re.findall(r"([-\w ]+ points?)</small>", shown) == [
        "1 point",
        "0 of 1 point",
        "-1 point",
    ]


def test_a_run_that_an_earlier_release_stored_reads_its_marked_answers_again(tmp_path):
    marks = dict(
        zip("abc", zip(read_answers(QUESTION, TEXTS[:3]), (1, 3, 2), strict=True), strict=True)
    )
    learnt = MarkedQuestion.of(QUESTION, models_for(QUESTION), marks, fitted_prior())
    model, file = ReferenceModel(fitted_prior(), {"q": learnt}), tmp_path / "reference.json"
    stored = to_json(model) | {"prior": {"probed": {"coarse": {}, "fine": {}}}}
    del stored["reading_version"]
    for marked in stored["questions"]["q"]["marks"].values():
        marked[0] = {"text": marked[0]["text"], "features": {"recall": 0.5}, "findings": []}
    file.write_text(json.dumps(stored))
    assert ReferenceModel.read(file, None) == model
