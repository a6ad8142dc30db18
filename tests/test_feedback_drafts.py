"""What a draft of feedback says, given an answer's findings and its score."""

from dataclasses import replace
from itertools import product

import pytest

from sag_core.classroom.hand_back.drafting import Draft, closest_model_answer, draft_feedback
from sag_core.classroom.hand_back.feedback import Feedback
from sag_core.classroom.hand_back.headings import default_headings
from sag_core.classroom.hand_back.sections import sections_of
from sag_core.graders.reference import ideas_of
from sag_core.records import Answer, Finding, Question, Rubric, RubricRow, Scale, Span
from sag_core.store.grading.feedback import FeedbackLine

UP_TO_TWO = Scale((0.0, 1.0, 2.0))
TWO_IDEAS = Question("q", reference="Air cools. Drops form.", scale=UP_TO_TWO)


def draft(question, score, chances, text="An answer.", confidence=None):
    findings = [
        Finding(
            idea.item,
            idea.text,
            "found" if chance >= 0.5 else "missing",
            chance,
            idea.points,
            (),
            confidence,
        )
        for idea, chance in zip(ideas_of(question), chances, strict=True)
    ]
    return draft_feedback(question, text, score, findings)


def said(drafted):
    return [
        ("+" if line.is_credited else "!" if line.is_mistake else "-") + line.idea
        for line in drafted.lines
    ]


def test_a_draft_never_contradicts_the_score_or_the_findings():
    points = {"a": 1, "b": 1, "c": 2}
    rubric = Rubric(tuple(RubricRow(name, points=worth) for name, worth in points.items()))
    question = Question("q", rubric=rubric, scale=Scale((0, 1, 2, 3, 4)))
    for chances, score in product(product([0, 0.05, 0.5, 0.95, 1], repeat=3), range(5)):
        drafted = draft(question, score, chances)
        chance = dict(zip(points, chances, strict=True))
        credited = [line.idea for line in drafted.lines if line.is_credited]
        missing = [line.idea for line in drafted.lines if not line.is_credited]
        assert sum(map(points.get, credited)) <= score <= 4 - sum(map(points.get, missing))
        assert all(chance[idea] > 0.9 for idea in credited)
        assert all(chance[idea] < 0.1 for idea in missing)
        assert drafted.explains_score == (4 - sum(map(points.get, missing)) == score)


def test_a_sentence_that_is_stated_in_part_is_credited_in_the_students_words():
    sentence = "The controller defines routes and updates the flow tables of switches."
    question = Question("q", reference=sentence, scale=UP_TO_TWO)
    for text, shown in [("It defines routes.", "“It defines routes.”"), (sentence, sentence)]:
        found = Finding(sentence, sentence, "found", 0.99, 2, (Span(0, len(text)),))
        [line] = draft_feedback(question, text, 2, [found]).lines
        assert (line.idea, line.text) == (sentence, shown)


def test_full_marks_are_not_put_down_to_a_stray_quotation():
    first = "The controller defines routes and updates the flow tables of switches."
    second = "The switches forward each packet by the rules in their tables."
    question, text = Question("q", reference=f"{first} {second}", scale=UP_TO_TWO), "It has routes."
    findings = [
        Finding(first, first, "found", 0.99, 1, (Span(0, len(text)),)),
        Finding(second, second, "missing", 0.1, 1),
    ]
    assert said(draft_feedback(question, text, 2, findings)) == []
    assert said(draft_feedback(question, text, 1, findings)) == [f"+{first}", f"-{second}"]


@pytest.mark.parametrize(
    ("language", "first", "second"),
    [("en", "Air cools.", "This makes drops."), ("de", "Luft kühlt ab.", "Dadurch fällt Regen.")],
)
def test_a_sentence_that_refers_back_is_missing_only_beside_the_one_before(language, first, second):
    question = Question("q", reference=f"{first} {second}", scale=UP_TO_TWO, language=language)
    assert said(draft(question, 1, [0.4, 0])) == []
    assert said(draft(question, 1, [1, 0])) == [f"+{first}", f"-{second}"]
    assert said(draft(question, 0, [0, 0])) == [f"-{first}", f"-{second}"]
    assert f"-{second}" in said(draft(question, 1, [1, 0], confidence=1))


def test_words_that_stand_for_two_ideas_are_quoted_once():
    lines = tuple(FeedbackLine(idea, True, "It cools.", quotes_only=True) for idea in "AB")
    feedback = Feedback(TWO_IDEAS, Answer("q", "1", "It cools."), 2, Draft(lines), None)
    [credited] = sections_of(feedback, default_headings("en"))
    assert [line.text for line in credited.lines] == ["“It cools.”"]


def test_the_model_answer_does_not_repeat_what_is_still_needed():
    first, second = "The cold glass cools the air.", "The vapour turns into small drops."
    question = Question("q", reference=f"{first} {second}", scale=UP_TO_TWO)

    def to_compare(chances):
        drafted = draft(question, 0, chances)
        return Feedback(question, Answer("q", "1", "An answer."), 0, drafted, None).model_answer

    assert to_compare([0, 0.4]) == second
    assert to_compare([0.4, 0.4]) == question.reference


def test_the_least_sure_idea_is_left_out_and_a_tie_is_not_guessed():
    assert said(draft(TWO_IDEAS, 1, [1.0, 0.9])) == ["+Air cools."]
    assert said(draft(TWO_IDEAS, 1, [1.0, 1.0])) == said(draft(TWO_IDEAS, 1, [0.0, 0.0])) == []


def test_a_list_says_how_many_more_are_needed_and_never_asks_for_all():
    question = Question("q", reference="Any two of: light, water, air", scale=UP_TO_TWO)
    drafted = draft(question, 1, [1, 0, 0])
    assert said(drafted) == ["+light", "-water\nair"] and drafted.lines[1].any_of == 1
    assert said(draft(question, 2, [1, 1, 0])) == ["+light", "+water"]


def test_a_mistake_is_named_and_erases_no_credit():
    rubric = Rubric((RubricRow("water evaporates", points=2), RubricRow("it melts", points=-1)))
    question = Question("q", rubric=rubric, scale=Scale((-1, 0, 1, 2)))
    assert said(draft(question, 1, [1, 1])) == ["+water evaporates", "!it melts"]
    assert said(draft(question, -1, [0, 1])) == ["!it melts", "-water evaporates"]
    assert said(draft(question, 2, [1, 1])) == ["+water evaporates"]
    assert draft(question, 1, [1, 1]).explains_score


def test_no_marks_credit_nothing_even_below_the_first_step_of_points():
    rubric = Rubric(tuple(RubricRow(name) for name in "abcd"))
    question = Question("q", rubric=rubric, scale=UP_TO_TWO, points_to_score=((2, 1), (4, 2)))
    assert said(draft(question, 0, [1, 0, 0, 0])) == ["-b", "-c", "-d"]
    assert said(draft(question, 1, [1, 1, 1, 0])) == ["+a", "+b", "+c", "-d"]


def test_a_score_alone_neither_credits_an_idea_nor_calls_it_missing():
    findings = [
        Finding("Air cools.", "Air cools.", "found", 0.99, 1, by_words=0.1),
        Finding("Drops form.", "Drops form.", "missing", 0.01, 1, by_words=0.6),
    ]
    assert said(draft_feedback(TWO_IDEAS, "Dew.", 1, findings)) == []


def test_whole_clauses_are_quoted_and_a_denial_is_corrected():
    text = "The air slowly cools down. No drops ever form."
    findings = [
        Finding("Air cools.", "Air cools.", "found", 0.99, 1, (Span(4, 14),)),
        Finding("Drops form.", "Drops form.", "contradicted", 0.0, 1, (Span(27, 35),), 0.9),
    ]
    drafted = draft_feedback(TWO_IDEAS, text, 1, findings)
    assert said(drafted) == ["+Air cools.", "!“No drops ever form.” → Drops form."]
    assert drafted.lines[0].words == "The air slowly cools down."
    findings[0] = replace(findings[0], spans=(Span(30, 35),))
    assert draft_feedback(TWO_IDEAS, text, 1, findings).lines[0].words == ""


def test_only_ticks_judge_code():
    question = Question("q", reference="while n != 0:", scale=UP_TO_TWO)
    assert said(draft(question, 2, [1], "while n:")) == []
    assert said(draft(question, 2, [1], "while n:", confidence=1)) == ["+while n != 0:"]


def test_another_way_to_full_marks_is_not_told_to_take_the_first():
    question = TWO_IDEAS.with_references([TWO_IDEAS.reference, "Vapour condenses. It is dew."])
    assert said(draft(question, 1, [0, 0.5], "Vapour condenses.")) == []
    assert closest_model_answer(question, "Vapour condenses.") == "Vapour condenses. It is dew."


@pytest.mark.parametrize(
    ("reference", "shown"),
    [
        ("Air cools (1 P). Drops form (1 P).\nNote: be lenient.", "Air cools. Drops form."),
        ("Steps:  1. Heat it.  2. Stir it.", "Steps:\n1. Heat it.\n2. Stir it."),
        ("def f():\n    return 1", "def f():\n    return 1"),
    ],
)
def test_students_see_the_model_answer_without_notes_to_the_marker(reference, shown):
    assert closest_model_answer(Question("q", reference=reference), "x") == shown
