"""Marking by ideas: what ticks earn, what they teach, and what they leave in the data set."""

import sys
from dataclasses import replace

import pandas as pd
import pytest
from conftest import KEYWORD, on_both
from test_pages import click, html, opened

import sag_core
from sag_core.classroom.gradebook import Gradebook
from sag_core.classroom.ideas import follow_model_answer
from sag_core.errors import ConflictError, SagError
from sag_core.graders.reference import ideas_rubric
from sag_core.records import Question, Rubric, RubricRow, Scale, Span
from sag_core.store.datasets import load_annotations, load_answers, load_questions
from sag_core.store.editing.question_edits import save_model_answer
from sag_core.store.grading.reviews import save_ticks, undo_scores

PLACES = ["cell", "wall", "leaf", "root", "plant", "light", "green", "sugar"]
# For each kind of answer, the words that state its ideas. The rubric does not foresee "diffuses".
KINDS = {
    f"The {{}} swells by {KEYWORD}.": {"How": KEYWORD},
    "It diffuses into the {}.": {"How": "diffuses"},
    "The salt is in the {}.": {"Why": "salt"},
    f"The salt makes {KEYWORD} fill the {{}}.": {"How": KEYWORD, "Why": "salt"},
}
WORDS = {kind.format(place): words for kind, words in KINDS.items() for place in PLACES}
RUBRIC = pd.DataFrame({"item": ["How", "Why"], "keyphrase": [KEYWORD, "salt"], "points": [1, 1]})
STEPS = pd.DataFrame(
    [
        ["How", "name", KEYWORD, 2],
        ["How", "name", "water moves", 1],
        ["How", "way", "into the cell", 1],
        ["Mistake", "", "salt moves", -1],
    ],
    columns=["item", "step", "keyphrase", "points"],
)
MODEL_ANSWER = "The salt draws water in, so the cell swells."


@pytest.fixture(autouse=True)
def main_module(workspace, monkeypatch):
    monkeypatch.setitem(sys.modules, "__main__", sys.modules["__main__"])  # Streamlit replaces it


def a_class(rubric=RUBRIC, texts=tuple(WORDS), name="quiz", **question):
    answers = pd.DataFrame({"answer_id": range(len(texts)), "text": texts})
    questions = pd.DataFrame([{"question_id": "q1", "max_score": 2, **question}])
    return sag_core.load(answers, questions, rubric=rubric, name=name)


def tick(marking, numbers):
    for n in numbers:
        words = list(WORDS.values())[n]
        marking.mark(n, items=dict.fromkeys(words, 1), words=words)


def marks(data):
    return [(answer.score, answer.item_scores) for answer in load_answers(data.stored)]


def set_points(data, rubric, points):
    sag_core.load(rubric=rubric.assign(points=points), name=data.name, update=True)


def test_a_tick_corrects_its_idea_for_the_class_and_the_ideas_add_up():
    marking = a_class().marking()

    def diffusing():
        ideas = marking.ideas()
        assert (
            ideas.groupby("answer_id").earned.sum().equals(ideas.groupby("answer_id").score.max())
        )
        return ideas[(ideas.item == "How") & ideas.answer_id.astype(int).between(11, 15)]

    assert "missing" in set(diffusing().status)
    tick(marking, [8, 9, 10, 16, 17])
    assert set(diffusing().status) == {"found"} and not diffusing().is_ticked.any()
    assert marking.ideas().query("is_ticked and answer_id == '8'").words.tolist() == [
        "diffuses",
        "",
    ]


@pytest.mark.parametrize("highest", [2, 10])
def test_the_page_says_if_the_ideas_cannot_come_to_full_marks(highest):
    a_class(max_score=highest).marking().queue()
    warnings = " ".join(warning.value for warning in opened("grade").warning)
    assert ("so no answer is given 10" in warnings) == (highest == 10)


def test_a_ticked_class_exports_trains_by_item_and_is_compared(sag, tmp_path):
    data = a_class()
    tick(data.marking(), range(len(WORDS)))
    files = {tmp_path / "a.csv": "answers", tmp_path / "h.jsonl": "annotations"}
    for file, table in files.items():
        file.write_text(sag("export", "quiz", table), "utf-8")
    again = sag_core.load(*files, name="again")
    assert marks(again) == marks(data) and marks(data)[8] == (1, {"How": 1, "Why": 0})
    annotation = load_annotations(again.stored)[8]
    assert (annotation.spans, annotation.score) == ((Span(3, 11, "positive", "How"),), 1)

    run = data.train("bilstm", supervision="human", epochs=1)
    assert {"predicted:How", "predicted:Why"} <= set(run.predictions().columns)
    assert "Grade page" in run.compare(run.predictions().answer_id[0])._repr_html_()
    assert run.align("rubric").jaccard.max() > 0.5


def test_a_trained_grader_predicts_no_idea_that_was_removed_after_ticking():
    data = a_class()
    tick(data.marking(), range(len(WORDS)))
    sag_core.load(rubric=RUBRIC[:1], name="quiz", update=True)
    predictions = data.train("rubric-ridge").predictions()
    assert [name for name in predictions if name.startswith("predicted:")] == ["predicted:How"]
    assert set(predictions.predicted) == {1, 2}  # the marks stay, though “How” earns only 1


def test_steps_amounts_and_mistakes_are_recomputed_from_what_was_ticked():
    texts = ["Water moves.", "It goes into the cell, as salt moves.", f"By {KEYWORD}.", "No idea."]
    data = a_class(STEPS, texts, max_score=5, matcher="regexp")
    marking = data.marking()
    marking.mark(0, items={"How": 1})
    marking.mark(1, items={"How": 1, "Mistake": -1})
    marking.mark(2, items={"How": 2}, words={"How": (3, 10)})
    marking.mark(3, 1)
    assert [score for score, _ in marks(data)] == [1, 0, 2, 1] and not marking.recompute()

    before = marks(data)
    set_points(data, STEPS, [4, 2, 3, -2])
    assert marks(data) == before and "do not account for the mark of 1" in marking.ideas().note[0]
    page = opened("grade")
    click(page, "Recompute 3 ticked answers")
    assert [score for score, _ in marks(data)] == [2, 1, 4, 1]
    assert marks(data)[1][1] == {"How": 3, "Mistake": -2}
    assert load_annotations(data.stored)[0].score == 4
    click(page, "Undo")
    assert marks(data) == before and marking.recompute() == 3


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({}, "Give a score, or the points"),
        ({"score": 1, "words": {"How": "cell"}}, "Words need"),
        ({"items": {"Who": 1}}, "no item “Who”. It has “How”, “Why”"),
        ({"items": {"How": 2}}, "earns 0 or 1, so it cannot be given 2"),
        ({"items": {"How": float("nan")}}, "cannot be given nan"),
        ({"items": {"How": "yes"}}, "must be a number"),
        ({"items": ["How"]}, "must be a dictionary"),
        ({"items": {"How": 1}, "score": 2}, "come to the score 1, and not to 2"),
        ({"items": {"How": 1}, "words": {"Why": "cell"}}, "it is given no points"),
        ({"items": {"How": 1}, "words": {"How": "leaf"}}, "has no words 'leaf'"),
        ({"items": {"How": 1}, "words": {"How": (5, 500)}}, r"has no words \(5, 500\)"),
    ],
)
def test_bad_items_points_and_words_are_named_and_change_nothing(given, message):
    data = a_class(texts=["The cell swells."])
    with pytest.raises(SagError, match=message):
        data.marking().mark(0, **given)
    assert marks(data) == [(None, {})]


@on_both
def test_like_answers_share_ticks_and_a_total_or_undo_removes_them():
    data = a_class(texts=["The salt.", "salt", "The leaf."])
    data.marking().mark(0, items={"Why": 1}, words={"Why": "salt"})
    ticked = marks(data)
    assert ticked[:2] == [(1, {"How": 0, "Why": 1})] * 2
    assert [annotation.answer_id for annotation in load_annotations(data.stored)] == ["0"]

    book = Gradebook(data.stored)
    review = book.review("q1")
    change = book.mark(review, review.answers[:2], 2.0)
    assert marks(data)[:2] == [(2, {})] * 2 and not load_annotations(data.stored)
    with pytest.raises(ConflictError):
        book.mark(review, review.answers[:1], review.answers[0].ticks)
    undo_scores(data.stored, change)
    assert marks(data) == ticked and len(load_annotations(data.stored)) == 1

    a_class(texts=["The salt.", "salt", "The leaf.", "Late."])
    assert load_answers(data.stored)[0].ticks
    sag_core.load(
        pd.DataFrame([{"answer_id": 0, "text": "The salt.", "score:How": 1}]),
        name="quiz",
        update=True,
    )
    assert not load_answers(data.stored)[0].ticks


def test_ticks_that_are_not_confirmed_give_no_score_and_are_not_accepted():
    data = a_class()
    marking = data.marking()
    while marking.queue().shape[0] > len(WORDS) - 9:
        tick(marking, [int(marking.queue().answer_id[0])])
    review = Gradebook(data.stored).review("q1")
    begun = review.ungraded[-1]
    save_ticks(data.stored, begun, review.ticks(begun))
    marking.accept()
    assert marking.queue().answer_id.tolist() == [begun.answer_id]
    assert marks(data)[int(begun.answer_id)] == (None, {})


def test_the_ideas_follow_another_grader_and_say_what_they_cannot_explain():
    live, attached = a_class(), a_class(name="attached")
    attached.attach("full marks", function=lambda texts: [2] * len(texts))
    ours, theirs = live.marking().ideas(), attached.marking().ideas()
    assert (ours.earned <= theirs.earned).all() and (theirs.score == 2).all()
    assert set(ours.note) == {""}
    is_short = theirs.groupby("answer_id").earned.transform("sum") < 2
    assert is_short.any() and not theirs.note[~is_short].any()
    assert theirs.note[is_short].str.contains("That starts from another grader's score.").all()
    page = opened("grade", dataset="attached")
    while "come to 1, so they do not account for the proposal of 2" not in html(page):
        assert len(page.session_state[f"sitting {attached.stored.id} q1"].skipped) < 20
        click(page, "Skip")
    click(page, "Give 1")
    assert sum(bool(items) for _, items in marks(attached)) == 1
    tick(live.marking(), [8])
    assert "Mark: 1" in html(opened("compare", dataset="quiz", answer="8"))


@pytest.mark.parametrize(("is_split", "is_typed"), [(False, False), (True, False), (True, True)])
def test_a_new_model_answer_leaves_none_of_the_old_ideas_or_ticks_in_force(is_split, is_typed):
    data = a_class(None, ["The salt pulls water.", "The leaf."], reference=MODEL_ANSWER)
    if is_split:
        seen = load_questions(data.stored)["q1"]
        save_model_answer(data.stored, seen, replace(seen, rubric=ideas_rubric(seen)))
    marking = data.marking()
    marking.mark(0, items={(old := "The salt draws water in"): 1}, words={old: "pulls"})

    def exports():
        tables = data.answers(), data.final_scores(), data.annotations()
        return [old in table.to_csv() for table in tables]

    assert all(exports())
    if is_typed:
        seen = load_questions(data.stored)["q1"]
        save_model_answer(data.stored, seen, seen.with_references(["Light."]))
    else:
        changed = pd.DataFrame([{"question_id": "q1", "reference": "Light."}])
        sag_core.load(questions=changed, name="quiz", update=True)
    assert not any(exports())
    ideas = marking.ideas()
    assert set(ideas.item) == {"Light."} and not ideas.is_ticked.any()
    assert not marking.recompute() and marks(data)[0][0] == 1


def test_split_ideas_follow_their_model_answer_and_the_teachers_own_stay():
    before = Question("q", reference=MODEL_ANSWER, scale=Scale((0, 1, 2, 3, 4)))
    first, second = ideas_rubric(before).rows
    mistake = RubricRow("salt moves", "salt moves", points=-1)
    rubric = Rubric((replace(first, points=3), replace(second, points=1), mistake))
    edited = replace(
        before, reference="The salt draws water in, so the cell bursts.", rubric=rubric
    )
    assert [(row.item, row.points) for row in follow_model_answer(before, edited).rows] == [
        ("The salt draws water in", 3),
        ("the cell bursts.", 1),
        ("salt moves", -1),
    ]


def test_the_page_asks_before_it_keeps_own_ideas_under_a_new_model_answer():
    ideas = pd.DataFrame({"item": ["Salt pulls"], "keyphrase": ["Salt pulls"], "points": [2]})
    data = a_class(ideas, ["The salt.", "The leaf."], reference=MODEL_ANSWER)
    page = opened("grade", {"grade_section": "Model answer"})
    page.text_area[0].set_value("The leaf needs light.")
    for expected in (MODEL_ANSWER, "The leaf needs light."):
        page.session_state["grade_section"] = "Model answer"
        click(page, "Save")
        assert load_questions(data.stored)["q1"].reference == expected
        assert bool(page.error) == (expected == MODEL_ANSWER)


def test_ticks_of_a_model_answers_ideas_export_and_come_back(sag, tmp_path):
    reference = "Any two of: salt, sugar, light. The cell swells, so the leaf is firm."
    data = a_class(None, ["Salt, sugar and light.", "It swells."], reference=reference, max_score=5)
    marking = data.marking()
    points = marking.ideas().drop_duplicates("item").set_index("item").points.round(2)
    marking.mark(0, items=points[:3])
    marking.mark(1, items=points[3:])
    assert marks(data)[0][0] == round(2 * points.iloc[0])
    (tmp_path / "a.csv").write_text(sag("export", "quiz", "answers"), "utf-8")
    again = sag_core.load(tmp_path / "a.csv", name="again")
    assert [(score, pytest.approx(items)) for score, items in marks(again)] == marks(data)
