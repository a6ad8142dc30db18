"""Criteria in prose: imported, typed, shown and given to an LLM."""

import pytest
from conftest import add

from sag_core.errors import SagError
from sag_core.formats.tables.questions import questions_table
from sag_core.graders.external.llm.prompt import DEFAULT_PROMPT, filled_prompt
from sag_core.graders.reference import ideas_of
from sag_core.records import Question
from sag_core.store.datasets import load_questions
from sag_core.store.editing.question_edits import save_model_answer
from sag_core.views.marking import model_answer_html
from sag_core.views.markup import guide_html

QUESTIONS = (
    "question_id,reference,max_score,Criteria,criteria:2,Criteria: 0\n"
    "q1,It evaporates.,2,Names <b>the</b> change.,Says where it goes.,Off the topic.\n"
)
LEVELS = ((0.0, "Off the topic."), (2.0, "Says where it goes."))


def stored(workspace, text=QUESTIONS, name="d"):
    dataset, _ = add(workspace, name, q_csv=text)
    return dataset, load_questions(dataset)["q1"]


def test_criteria_are_imported_and_exported(workspace):
    _, question = stored(workspace)
    assert (question.criteria, question.level_criteria) == ("Names <b>the</b> change.", LEVELS)
    assert stored(workspace, questions_table([question]).to_csv(), "again")[1].extra == {
        "criteria": question.criteria,
        "criteria:0": "Off the topic.",
        "criteria:2": "Says where it goes.",
    }


def test_criteria_that_a_release_kept_as_further_columns_count():
    question = Question("q1", extra={"Criteria": "Why.", "criteria:1,5": "Most.", "source": "Book"})
    assert (question.criteria, question.level_criteria) == ("Why.", ((1.5, "Most."),))


def test_a_level_may_be_a_label(workspace):
    text = "question_id,labels,max_score,criteria:Right\nq1,wrong|right,1,Names it.\n"
    assert stored(workspace, text)[1].level_criteria == ((1.0, "Names it."),)


def test_the_levels_give_a_scale_where_none_is_stated(workspace):
    _, question = stored(workspace, "question_id,prompt,criteria:1,criteria:3\nq1,Why?,A.,B.\n")
    assert question.scale.levels == (0, 1, 2, 3)


@pytest.mark.parametrize("level", ["3", "good"])
def test_criteria_for_a_score_off_the_scale_are_refused(workspace, level):
    with pytest.raises(SagError, match=f"criteria for “{level}”, which is not on its scale"):
        stored(workspace, f"question_id,max_score,criteria:{level}\nq1,2,All.\n")


def test_typed_criteria_replace_the_stored_ones_unless_those_have_changed(workspace):
    dataset, seen = stored(workspace)
    save_model_answer(dataset, seen, seen.with_criteria("", [(1.0, " Half. "), (2.0, " ")]))
    now = load_questions(dataset)["q1"]
    assert (now.criteria, now.level_criteria) == ("", ((1.0, "Half."),))
    with pytest.raises(SagError, match="someone changed"):
        save_model_answer(dataset, seen, seen.with_criteria("Other.", []))


def test_markers_annotators_and_an_llm_get_the_criteria(workspace):
    _, question = stored(workspace)
    for html in (model_answer_html(question), guide_html(question)):
        assert "Names &lt;b&gt;the" in html and html.index("where it goes") < html.index("Off the")
    prompt = filled_prompt(DEFAULT_PROMPT, question)
    assert "Names <b>the</b> change.\nScore 0: Off the topic.\nScore 2: Says where" in prompt


@pytest.mark.parametrize(
    ("language", "criteria", "ideas"),
    [
        ("en", "Correct answers will recognize that ice floats. Ignore spelling.", ["ice floats."]),
        ("en", "2 points: Explains that ice floats. 1 point: Names ice.", ["ice floats."]),
        ("en", "0 - Off the topic\n1 - Names ice\n2 - Ice floats", ["Ice floats"]),
        ("en", "- Student names the ice\n- Student names the sea", ["the ice", "the sea"]),
        ("en", "1 mark for the ice\n1 mark for the sea", ["the ice", "the sea"]),
        ("en", "No marks for guesses.", []),
        ("de", "Die SuS erklären, dass Eis schwimmt.", ["Eis schwimmt."]),
        ("ja", "氷が浮くことを説明している。", ["氷が浮く。"]),
    ],
)
def test_criteria_give_the_ideas_where_there_is_no_model_answer(language, criteria, ideas):
    question = Question("q", language=language).with_criteria(criteria, [(0.0, "Wrong.")])
    assert [idea.text for idea in ideas_of(question)] == ideas
