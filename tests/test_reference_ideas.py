"""Model answers, and the ideas that they and rubrics are made of."""

import pytest
from conftest import add
from hypothesis import given
from hypothesis import strategies as st

from sag_core.graders.reference import ideas_of, ideas_rubric, split_ideas, why_ungradable
from sag_core.graders.reference.clauses import clauses, word_count
from sag_core.graders.reference.ideas import MOST_IDEAS, points_for_full_marks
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
        ("en", "Any of:\n- light\n- warm water\n3) air", "Any of: - light|warm water|air"),
        (
            "en",
            "It sinks (it is iron, and iron is dense).",
            "It sinks (it is iron, and iron is dense).",
        ),
        ("en", "-5 degrees", "-5 degrees"),
        ("en", "5.", "5."),
        ("en", " ... ", ""),
        ("de", "Es ist z.B. kalt, weil der Wind weht.", "Es ist z.B. kalt|der Wind weht."),
        ("ja", "陸は温まりやすい。海は冷めにくい。", "陸は温まりやすい。|海は冷めにくい。"),
    ],
)
def test_a_model_answer_is_split_into_its_own_words(language, text, ideas):
    assert "|".join(split_ideas(text, language)) == ideas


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
        ("Air cools", 1.5),
        ("Drops form", 0.5),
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
