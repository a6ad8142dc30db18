"""Model answers, and the ideas that they and rubrics are made of."""

import pytest
from conftest import add
from hypothesis import given
from hypothesis import strategies as st

from sag_core.graders.reference import ideas_of, ideas_rubric, split_ideas, why_ungradable
from sag_core.graders.reference.clauses import clauses, word_count
from sag_core.graders.reference.ideas import model_answers, points_for_full_marks, total_points
from sag_core.graders.reference.splitting import MOST_IDEAS
from sag_core.records import Question, Rubric, RubricRow, Scale
from sag_core.rubric import check_row
from sag_core.store.datasets import load_questions

UP_TO_TWO = Scale((0.0, 1.0, 2.0))


@pytest.mark.parametrize(
    ("language", "text", "ideas"),
    [
        (
            "en",
            "The can is cold, so vapour condenses on it.",
            "The can is cold|vapour condenses on it.",
        ),
        (
            "en",
            "It is only 0.5. It rose by 10. Then it fell.",
            "It is only 0.5.|It rose by 10.|Then it fell.",
        ),
        ("en", "Use a metal, e.g. copper wire.", "Use a metal, e.g. copper wire."),
        ("en", "No. String is an insulator.", "No. String is an insulator."),
        ("en", "Any of:\n- light\n- warm water\n3) air", "light|warm water|air"),
        (
            "en",
            "It sinks (it is iron, and iron is dense).",
            "It sinks (it is iron, and iron is dense).",
        ),
        ("en", "-5 degrees", "-5 degrees"),
        ("en", "5.", "5."),
        ("en", " ... ", ""),
        ("de", "Es ist z.B. kalt, weil der Wind weht.", "Es ist z.B. kalt, weil der Wind weht."),
        ("en", "It is light. However, it is strong.", "It is light.|It is strong."),
        ("en", "Use a metal. For example, copper.", "Use a metal. For example, copper."),
        ("en", "It needs light, water, and the soil.", "It needs light, water, and the soil."),
        ("en", "It is cheap, but causes low rates.", "It is cheap, but causes low rates."),
        (
            "en",
            "At noon it is high so shadows are short.",
            "At noon it is high so shadows are short.",
        ),
        ("en", "Learning rules:  - Hebbian  - Competitive", "Hebbian|Competitive"),
        ("en", "Pros:\n- cheap\nCons:\n- slow", "Pros: cheap|Cons: slow"),
        ("en", "It melts.\nNote: accept any spelling.", "It melts."),
        ("en", "Use len(). Example:\nx = [1]\nlen(x)", "Use len(). Example:\nx = [1]\nlen(x)"),
        (
            "en",
            "def f(n):\n    a = 1; b = 2\n    return a",
            "def f(n):\n    a = 1; b = 2\n    return a",
        ),
        ("de", "Wir brauchen eine\nUntersuchung.", "Wir brauchen eine Untersuchung."),
        ("zh", "错误。栈不一定有序。", "错误。栈不一定有序。"),
        ("ja", "陸は温まりやすい。海は冷めにくい。", "陸は温まりやすい。|海は冷めにくい。"),
    ],
)
def test_a_model_answer_is_split_into_its_own_words(language, text, ideas):
    assert "|".join(split_ideas(text, language)) == ideas


@pytest.mark.parametrize(
    ("language", "text", "wordings"),
    [
        ("en", "for i in x:\n  print(i)\nor\nprint(*x)", ["for i in x:\n  print(i)", "print(*x)"]),
        ("en", "It melts OR it turns liquid", ["It melts", "it turns liquid"]),
        ("en", "It melts. Alternatively, it turns liquid.", ["It melts.", "it turns liquid."]),
        ("en", "Either heat it or stir it", ["Either heat it or stir it", "heat it", "stir it"]),
        ("en", "It gets warm/hotter", ["It gets warm/hotter", "It gets warm", "It gets hotter"]),
        ("en", "it melts / it thaws", ["it melts / it thaws", "it melts", "it thaws"]),
        ("en", "An OR gate gives 1", ["An OR gate gives 1"]),
        ("en", "SELECT a FROM t WHERE b OR c", ["SELECT a FROM t WHERE b OR c"]),
        ("de", "Es schmilzt.\nODER\nEs wird flüssig.", ["Es schmilzt.", "Es wird flüssig."]),
        ("es", "Se derrite.\no\nSe funde.", ["Se derrite.", "Se funde."]),
        ("ja", "氷が溶ける。または、水になる。", ["氷が溶ける。", "水になる。"]),
    ],
)
def test_alternatives_are_the_wordings_of_one_idea(language, text, wordings):
    question = Question("q", reference=text, scale=UP_TO_TWO, language=language)
    as_rubric = Question("q", rubric=ideas_rubric(question), scale=UP_TO_TWO, language=language)
    for asked in (question, as_rubric):
        (idea,) = ideas_of(asked)
        assert ([wording.text for wording in idea.wordings], idea.points) == (wordings, 2)


def test_whole_alternatives_are_further_model_answers():
    question = Question("q", reference="Heat it. Stir it.\nOR\nCrush it. Then wait.")
    assert model_answers(question) == ("Heat it. Stir it.", "Crush it. Then wait.")
    assert [idea.text for idea in ideas_of(question)] == ["Heat it.", "Stir it."]
    (idea,) = ideas_of(question.with_references(["It melts.", "It thaws."]))
    assert idea.text == "It melts. OR It thaws."


@pytest.mark.parametrize(
    ("language", "prompt", "text"),
    [
        ("en", "", "Any two of:\n- light\n- water\n- air"),
        ("en", "", "Any 2 from: light, water or air."),
        ("en", "Plants grow. Name two things that they need.", "1. light\n2. water\n3. air"),
        ("de", "", "Zwei der folgenden:\nLicht\nWasser\nLuft"),
        ("fr", "", "Deux parmi : lumière; eau; air"),
        ("zh", "", "任意两点：阳光；水；空气"),
    ],
)
def test_any_two_of_a_list_earn_full_marks(language, prompt, text):
    question = Question("q", prompt, text, scale=UP_TO_TWO, language=language)
    ideas = ideas_of(question)
    assert [(idea.points, idea.choice.needed) for idea in ideas] == [(1, 2)] * 3
    assert total_points(ideas, [1, 1, 1]) == points_for_full_marks(question) == 2


def test_a_choice_cannot_make_up_for_a_required_idea_even_as_a_rubric():
    text = "It is a header. One of the following:\n- It is fast.\n- It is flexible."
    question = Question("q", reference=text, scale=UP_TO_TWO)
    for asked in (question, Question("q", rubric=ideas_rubric(question), scale=UP_TO_TWO)):
        assert [idea.points for idea in ideas_of(asked)] == [1, 1, 1]
        assert total_points(ideas_of(asked), [0, 1, 1]) == 1


@given(st.text("ab 1.,;()-\n。水", max_size=300), st.sampled_from(["en", "zh"]))
def test_clauses_are_in_order_and_ideas_make_a_valid_rubric(text, language):
    edges = [edge for clause in clauses(text, language) for edge in clause]
    assert edges == sorted(edges)
    rubric = ideas_rubric(Question("q", reference=text, scale=UP_TO_TWO, language=language))
    assert len(rubric.rows) == len(rubric.items) <= MOST_IDEAS
    for row in rubric.rows:
        check_row(row)


def test_a_text_with_no_punctuation_is_cut_into_short_parts():
    text = "word " * 5000
    sizes = [word_count(text[start:end]) for start, end in clauses(text, "en")]
    assert sum(sizes) == 5000 and max(sizes) <= 40


def test_ideas_share_the_scale_and_survive_as_a_rubric():
    question = Question(
        "q", reference="Air (gas) cools. It holds less. Drops form.", scale=UP_TO_TWO
    )
    rubric = ideas_rubric(question)
    assert [row.points for row in rubric.rows] == [0.67, 0.66, 0.67]
    again = ideas_of(Question("q", rubric=rubric, scale=UP_TO_TWO))
    assert [idea.text for idea in again] == ["Air (gas) cools.", "It holds less.", "Drops form."]


def test_points_in_the_model_answer_are_honoured_but_a_total_is_shared():
    def points(reference):
        ideas = ideas_of(Question("q", reference=reference, scale=UP_TO_TWO))
        return [(idea.text, idea.points) for idea in ideas]

    assert points("Air cools (1,5 P). Drops form (0.5 points)") == [
        ("Air cools.", 1.5),
        ("Drops form", 0.5),
    ]
    assert points("Air must (1 P) cool. It is cold. Drops form (0.5-1 P) on it.") == [
        ("Air must cool.", 1),
        ("Drops form on it.", 1),
    ]
    assert points("Air cools. Drops form. (2 points)") == [("Air cools.", 1), ("Drops form.", 1)]


def test_a_rubric_gives_an_idea_for_each_step():
    rows = (
        RubricRow("(water) vapour|steam", "Source"),
        RubricRow("liquid", "Change", "state", 1),
        RubricRow("gas to liquid", "Change", "state", 2),
        RubricRow("leaks", points=-1),
    )
    question = Question("q", rubric=Rubric(rows), scale=UP_TO_TWO)
    assert [(i.item, i.text, i.points, len(i.wordings)) for i in ideas_of(question)] == [
        ("Source", "water vapour", 1, 2),
        ("Change", "gas to liquid", 2, 2),
        ("leaks", "leaks", -1, 1),
    ]
    assert points_for_full_marks(question) == 2
    assert "earns points" in why_ungradable(
        Question("q", rubric=Rubric(rows[-1:]), scale=UP_TO_TWO)
    )


def test_further_references_are_imported_in_the_order_of_their_numbers(workspace):
    table = "question_id,reference10,reference,reference2,reference3,note\nq,ten,one,two,,n\n"
    question = load_questions(add(workspace, questions_csv=table)[0])["q"]
    assert question.references == ("one", "two", "ten")
    edited = question.with_references(["", "a", "b"])
    assert (edited.reference, edited.extra) == ("a", {"note": "n", "reference2": "b"})


def test_references_that_the_first_release_stored_are_read():
    question = Question("q", reference="a", extra={"other references": "b\nc"})
    assert question.references == ("a", "b", "c")
