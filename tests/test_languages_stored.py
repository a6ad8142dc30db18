"""A question's language in a data set: detected, exported, set, and changed under a run."""

import pandas as pd
import pytest

import sag_core as sag
from sag_core.errors import ConflictError, InputError
from sag_core.store.datasets import load_questions
from sag_core.store.editing.question_edits import set_language

GERMAN = [
    ("Das Wasser verdunstet, weil es wärmer wird.", 1),
    ("Die Sonne erwärmt das Wasser und es verdunstet.", 1),
    ("Ich weiß es leider nicht genau.", 0),
    ("Das Wasser versickert z.B. im Boden.", 0),
]
CHINESE = [("顺序表可以随机访问元素", 1), ("链表不方便查找，但是插入很快", 0)]


def answers(rows, question="q1", times=1):
    rows = [(f"{text} {'!' * n}".strip(), score) for n in range(times) for text, score in rows]
    return pd.DataFrame(rows, columns=["text", "score"]).assign(question_id=question)


def questions(**columns):
    return pd.DataFrame([{"question_id": "q1", **columns}])


def languages(data):
    return {name: question.language for name, question in load_questions(data.stored).items()}


def test_each_question_has_its_own_and_numbers_take_the_usual_one(workspace):
    numbers = answers([("1,5", 1), ("2", 0)], "n")
    frames = [answers(GERMAN, "a"), answers(GERMAN, "b"), answers(CHINESE, "c"), numbers]
    data = sag.load(pd.concat(frames), name="mixed")
    assert languages(data) == {"a": "de", "b": "de", "c": "zh", "n": "de"}


def test_an_export_has_the_detected_language_and_imports_with_no_change(workspace):
    data = sag.load(answers(GERMAN), name="german")
    exported, before = data.questions(), load_questions(data.stored)
    assert list(exported["language"]) == ["de"]
    data = sag.load(questions=exported, name="german")
    assert load_questions(data.stored) == before


def test_any_code_can_be_stated_and_nothing_else(workspace):
    data = sag.load(answers(GERMAN), questions=questions(language="lb"), name="a")
    assert languages(data) == {"q1": "lb"}
    with pytest.raises(InputError, match="ISO 639-1"):
        sag.load(answers(GERMAN), questions=questions(language="zz"), name="b")


def test_setting_names_the_language_that_was_seen(workspace):
    data = sag.load(answers(GERMAN), name="german")
    seen = list(load_questions(data.stored).values())
    set_language(data.stored, seen, "de")
    assert load_questions(data.stored)["q1"].stated_language == "de"
    with pytest.raises(ConflictError):
        set_language(data.stored, seen, "nl")


@pytest.mark.parametrize(("rows", "was", "now"), [(GERMAN, "en", "de"), (CHINESE, "ja", "zh")])
def test_a_run_keeps_the_language_that_it_was_trained_in(workspace, rows, was, now):
    stated = questions(language=was)
    data = sag.load(answers(rows, times=6), questions=stated, name="class")
    run, texts = data.train("quick"), [text for text, _ in rows]
    grades, words = run.grade(texts), run.explain("occlusion", limit=2)

    report = set_language(data.stored, list(load_questions(data.stored).values()), None)

    assert languages(data) == {"q1": now}
    assert any("Now read as" in note for note in report.notes)
    pd.testing.assert_frame_equal(run.grade(texts), grades)
    pd.testing.assert_frame_equal(run.explain("occlusion", limit=2), words)
