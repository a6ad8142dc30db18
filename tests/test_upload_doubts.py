"""The Data page asks what a file leaves open, and saves nothing until it is told."""

from conftest import add
from test_pages import click, keep_main_module, opened  # noqa: F401
from test_platform_exports import canvas, moodle

from sag_core.store.datasets import get_dataset, list_datasets, load_answers, load_questions


def uploaded(data):
    page = opened("data")
    data = data if isinstance(data, bytes) else data.encode()
    return page.file_uploader[0].upload("class.csv", data).run()


def labelled(widgets, start):
    return next(widget for widget in widgets if widget.label.startswith(start))


def can_save(page):
    return any(button.label == "Save" for button in page.button)


def saved(workspace, page, name="class"):
    click(page, "Save")
    return [(answer.text, answer.score) for answer in load_answers(get_dataset(workspace, name))]


def test_canvas_zeros_are_asked_about(workspace):
    page = uploaded(canvas([["Rivers.", "3", "", "", "0"], ["Rocks.", "0", "", "", "0"]]))
    assert not can_save(page)
    page.radio[0].set_value("Not graded yet").run()
    assert saved(workspace, page) == [("Rivers.", 3), ("Rocks.", None)]


def test_the_encoding_can_be_changed_and_each_placeholder_is_asked_about(workspace):
    page = uploaded("text,score\nψ,2\nb,-1\nc,99\n".encode("cp1253"))
    labelled(page.selectbox, "Encoding").set_value("cp1253").run()
    page.radio[0].set_value("It is a score").run()
    click(page, "Save")
    assert (list_datasets(workspace), len(page.warning)) == ([], 1)
    page.radio[1].set_value("It means not graded").run()
    assert saved(workspace, page) == [("ψ", 2), ("b", -1), ("c", None)]


def test_a_forms_total_is_not_offered_as_the_score(workspace):
    page = uploaded("Timestamp,Score,Tides,Salt\n5/4/2026 8:00:00,3 / 6,moon,rocks\n")
    labelled(page.selectbox, "Answer").set_value("Tides").run()
    assert labelled(page.selectbox, "Score").value == ""
    assert saved(workspace, page) == [("moon", None)]


def test_a_sheet_of_questions_under_any_headers(workspace):
    page = uploaded("Tides,Mine\nWhat moves tides?,The moon.\n")
    labelled(page.segmented_control, "The file has").set_value("One row a question").run()
    labelled(page.selectbox, "Question").set_value("Tides")
    labelled(page.selectbox, "Model answer").set_value("Mine").run()
    assert saved(workspace, page) == []
    [question] = load_questions(get_dataset(workspace, "class")).values()
    assert (question.prompt, question.reference) == ("What moves tides?", "The moon.")


def test_another_moodle_report_joins_a_quiz_only_when_told_to(workspace):
    add(workspace, a_csv=moodle(["Response 1"], [["The moon."]]))
    page = uploaded(moodle(["Response 1"], [["Wind."]], day=5, first=1))
    labelled(page.selectbox, "Stored data sets").set_value("d").run()
    assert saved(workspace, page, "d") == [("The moon.", None)]
    labelled(page.checkbox, "It is the same quiz").check().run()
    assert saved(workspace, page, "d") == [("The moon.", None), ("Wind.", None)]


def test_a_second_class_is_asked_about(workspace):
    add(workspace, a_csv="text,score\na,2\nb,0\nc,0\n")
    page = uploaded("text,score\nc,1\na,2\nb,0\n")
    assert saved(workspace, page, "d") == [("a", 2), ("b", 0), ("c", 0)]
    page.radio[0].set_value("Other students': add them").run()
    assert [score for _, score in saved(workspace, page, "d")] == [2, 0, 0, 1, 2, 0]


def test_a_column_counts_as_names_until_the_user_says_otherwise(workspace):
    page = uploaded("Uczeń,Pet,text\nOla,Cat,a\nJan,Dog,b\nEwa,Newt,c\n")
    page.radio[1].set_value("Something else: store it").run()
    click(page, "Save")
    assert load_answers(get_dataset(workspace, "class"))[0].extra == {"Pet": "Cat"}
