"""A second import of a class: what is matched, what is kept, and what is never stored."""

import hashlib
import json
import sys
from dataclasses import replace

import pytest
from conftest import add, on_both, score, trained
from exports import moodle_grades, moodle_responses
from test_pages import click, opened

from sag_core.classroom.exports import export_text
from sag_core.errors import ReadOnlyError
from sag_core.formats import ReadOptions, Upload, read_files
from sag_core.formats.files.writing import Table
from sag_core.records import Answer, Question, Scale
from sag_core.store.contents.reuploads import find_dataset_with_answers, with_stored_ids
from sag_core.store.datasets import (
    get_dataset,
    list_datasets,
    load_annotations,
    load_answers,
    load_questions,
    publish_dataset,
)
from sag_core.store.hosted.visitors import admit_visitor
from sag_core.store.imports import import_bundle, list_imports, preview_import
from sag_core.store.merging.matching import ImportOptions
from sag_core.store.merging.merge import Contents, merge
from sag_core.store.workspace import open_workspace

CLEAR = ImportOptions(clear_empty=True)
CLASS = [
    ("Smith", "Ann", "7001", "Osmosis."),
    ("Jones", "Bob", "7002", "I do not know"),
    ("Tanaka", "Cy", "7003", "Water moves in."),
    ("Okafor", "Di", "7004", "I do not know"),
    ("Novak", "Ed", "7005", "It soaks it up."),
]
LATE = ("Zorn", "Zed", "7009", "I do not know")
WHO = {
    "Name": lambda last, first, _: [f"{first} {last}"],
    "Last,First": lambda last, first, _: [last, first],
    "Last,First,Email": lambda last, first, _: [last, first, f"{first}@example.org"],
    "Student ID": lambda _, __, number: [number],
    "Name,Student ID": lambda last, first, number: [f"{first} {last}", number],
}
SHAPES = pytest.mark.parametrize("shape", [ReadOptions(), ReadOptions(answer_columns=("text",))])


def class_file(who, students=CLASS):
    rows = [[*WHO[who](*student[:3]), student[3]] for student in students]
    return Table([*who.split(","), "text"], rows).to_csv()


def bundle_of(text, options=None):
    return read_files([Upload("class.csv", text.encode())], options)


def scores_by_row(dataset, text, options=None):
    """As the grade sheet finds them."""
    stored = {answer.key: answer.score for answer in load_answers(dataset)}
    [grid] = with_stored_ids(dataset, bundle_of(text, options)).grids
    return [stored[answer.key] for _, answers in grid.rows for answer in answers.values()]


def marked_class(workspace, text, options=None):
    """The class, in which the student in row n has been given the score n."""
    dataset, _ = add(workspace, options=options, a_csv=text)
    [name] = load_questions(dataset)
    add(workspace, q_csv=f"question_id,max_score\n{name},9\n")
    for number, answer in enumerate(load_answers(dataset)):
        score(dataset, answer.answer_id, float(number))
    return dataset


def test_empty_cells_leave_stored_values_until_clearing_is_asked_for(workspace, sag, tmp_path):
    header = "answer_id,text,score,score2,score:A,class\n"
    dataset, _ = add(workspace, a_csv=f"{header}1,a,2,1,2,3B\n2,b,,,,\n")
    score(dataset, "2", 1.0)
    before = load_answers(dataset)
    (file := tmp_path / "late.csv").write_text(f"{header}1,a,,,,\n2,b,,,,\n3,c,,,,\n")
    assert sag("import", "d", file) == "Added 1 answer.\n"
    assert load_answers(dataset)[:2] == before
    assert sag("import", "d", file, "--clear-empty") == "Cleared the score of 1 answer.\n"
    first, second, _ = load_answers(dataset)
    assert (first.score, first.score2, first.item_scores) == (None, None, {})
    assert (first.extra, second.score) == ({"class": ""}, 1)


def test_an_exports_empty_score_clears_only_on_request(workspace):
    options = ReadOptions(answer_columns=("Q",), score_columns=("Mark",))
    dataset, _ = add(workspace, options=options, a_csv="Name,Q,Mark\nAnn,a,2\n")
    no_scores = bundle_of("Name,Q\nAnn,a\n", replace(options, score_columns=()))
    empty = bundle_of("Name,Q,Mark\nAnn,a,\n", options)
    assert import_bundle(workspace, "d", no_scores, CLEAR).changes == []
    assert import_bundle(workspace, "d", empty).changes == []
    import_bundle(workspace, "d", empty, CLEAR)
    assert load_answers(dataset)[0].score is None


def test_empty_cells_leave_a_questions_values_and_an_annotators_score(workspace):
    header = "question_id,prompt,reference,min_score,max_score,levels,language,topic\n"
    line = {"answer_id": "1", "annotator": "p", "spans": []}
    dataset, _ = add(
        workspace,
        a_csv="answer_id,text\n1,a\n",
        q_csv=f"{header}q1,Why?,So,0,1,0 0.5 1,ja,cells\n",
        h_jsonl=json.dumps({**line, "score": 1}),
    )
    before = load_questions(dataset)["q1"]
    add(workspace, q_csv=f"{header}q1,,Thus,,,,,\n", h_jsonl=json.dumps(line))
    assert load_questions(dataset)["q1"] == replace(before, reference="Thus")
    assert load_annotations(dataset)[0].score == 1
    add(workspace, q_csv=f"{header}q1,,,,3,,,\n")
    assert load_questions(dataset)["q1"].scale.levels == (0, 1, 2, 3)
    import_bundle(workspace, "d", bundle_of(f"{header}q1,,,,,,,\n"), CLEAR)
    cleared = load_questions(dataset)["q1"]
    assert (cleared.prompt, cleared.scale, cleared.language) == ("", None, "en")


@SHAPES
@pytest.mark.parametrize("who", WHO)
def test_each_student_keeps_their_score_in_a_sorted_grown_and_corrected_file(workspace, who, shape):
    dataset = marked_class(workspace, class_file(who), shape)
    corrected = [("Okafor-Lee", *s[1:]) if s[0] == "Okafor" else s for s in CLASS]
    later = class_file(who, [*corrected[::-1], LATE])
    assert find_dataset_with_answers(workspace, bundle_of(later, shape)).name == "d"
    assert add(workspace, options=shape, a_csv=later)[1].changes == ["Added 1 answer."]
    assert add(workspace, options=shape, a_csv=later)[1].changes == []
    assert scores_by_row(dataset, later, shape) == [4, 3, 2, 1, 0, None]
    assert scores_by_row(dataset, class_file(who), shape) == [0, 1, 2, 3, 4]


@SHAPES
@pytest.mark.parametrize("who", WHO)
def test_other_students_with_the_same_texts_are_added(workspace, who, shape):
    dataset = marked_class(workspace, class_file(who), shape)
    others = [(f"{last}sen", f"{first}a", f"8{n}", text) for last, first, n, text in CLASS]
    for students in ([LATE], others):
        text = class_file(who, students)
        assert find_dataset_with_answers(workspace, bundle_of(text, shape)) is None
        add(workspace, options=shape, a_csv=text)
        assert scores_by_row(dataset, text, shape) == [None] * len(students)
    again = class_file(who, [*CLASS, ("Young", "Yu", "7010", "Osmosis.")])
    assert add(workspace, options=shape, a_csv=again)[1].changes == ["Added 1 answer."]


def test_a_student_who_left_is_not_mistaken_for_one_who_came(workspace):
    first = moodle_responses([["a", "b"], ["c", "d"], ["-", "-"], ["e", "f"]])
    add(workspace, r_csv=first)
    other = first.replace("Family2,Given2,s2@", "Family9,Given9,s9@")
    assert preview_import(workspace, "d", bundle_of(other)).inferred_matches == 2
    told = preview_import(workspace, "d", bundle_of(other), ImportOptions(new_students=True))
    assert told.changes == ["Added 2 answers."]
    assert add(workspace, r_csv=other.replace("9:02", "9:40"))[1].changes == ["Added 2 answers."]


def test_classes_that_both_count_their_students_from_1_stay_apart(workspace):
    add(workspace, a_csv="Student No,text,score\n1,Oxygen,1\n2,air,0\n3,CO2,0\n")
    other = "Student No,text,score\n1,Oxygen,2\n2,Helium,0\n3,gas,0\n"
    assert add(workspace, a_csv=other)[1].changes[-1] == "Added 3 answers."


def test_a_file_that_names_nobody_is_known_by_its_rare_texts(workspace):
    texts = [student[3] for student in CLASS]
    dataset = marked_class(workspace, "\n".join(["text", *texts]))
    grown = "\n".join(["text", "New.", *texts, "I do not know"])
    assert add(workspace, a_csv=grown)[1].changes == ["Added 2 answers."]
    assert scores_by_row(dataset, grown) == [None, 0, 1, 2, 3, 4, None]
    other_class = "text\nOsmosis.\nI do not know\nBy diffusion\nIt drinks\nSugar\n"
    assert add(workspace, a_csv=other_class)[1].changes == ["Added 5 answers."]


def test_a_corrected_name_takes_its_marks_from_moodle(workspace):
    answers, marks = [["a", "b"], ["c", "d"]], [["1", "2"], ["3", "0"]]
    add(workspace, r_csv=moodle_responses(answers))
    files = {"r_csv": moodle_responses(answers), "g_csv": moodle_grades(marks)}
    dataset, _ = add(workspace, **{n: f.replace("Family1", "Fixed") for n, f in files.items()})
    assert [answer.score for answer in load_answers(dataset)] == [1, 2, 3, 0]


NAME_HEADERS = (
    "Last|First|Students|FName|LName|L. Name|first_nm|Last, First|Student (Last, First)|Names|"
    "Surnames|Given|Middle Initial|Pupils|Stu Name|Student name & ID|Submitted by|Login|Apellidos|"
    "Prénoms|Cognome|Achternaam|Etunimi|Фамилия|이름|名字|Élève|Teilnehmer|受験者"
)
OTHER_HEADERS = (
    "Study|Whole|Student type|First language|Last modified|Family income|Student ID|Gender|Group|"
    "Teacher|scored_by|Item|Class"
)


def stored_columns(header, cells):
    table = Table([*header, "text"], [[cell] * len(header) + ["a"] for cell in cells])
    return list(bundle_of(table.to_csv()).answers[0].record.extra)


def test_columns_of_names_are_told_by_their_header_or_their_cells():
    assert stored_columns(NAME_HEADERS.split("|"), ["Smith"]) == []
    assert stored_columns(OTHER_HEADERS.split("|"), ["Smith"]) == OTHER_HEADERS.split("|")
    assert stored_columns(["Student"], ["Ann Smith (7001)"]) == []
    assert stored_columns(["First", "Students"], ["2"]) == ["First", "Students"]
    assert stored_columns(["Column A"], [f"{s[0]}, {s[1]}" for s in CLASS]) == []
    assert stored_columns(["School"], ["Lincoln High", "Park Academy"] * 5) == ["School"]


@on_both
def test_a_made_id_cannot_be_tested_against_a_class_list(workspace, tmp_path, monkeypatch):
    dataset, _ = add(workspace, a_csv=class_file("Name"))
    exported = export_text(dataset, "answers")
    guess = hashlib.sha256(json.dumps(["Osmosis.", "Ann Smith"]).encode()).hexdigest()[:8]
    assert guess not in exported
    monkeypatch.setattr("sag_core.store.contents.reuploads._PROCESS_SECRET", b"after a restart")
    assert add(workspace, a_csv=class_file("Name"))[1].changes == []
    assert export_text(add(workspace, "copy", a_csv=class_file("Name"))[0], "answers") == exported
    assert (
        find_dataset_with_answers(workspace, bundle_of(class_file("Name")), preferred="d").name
        == "d"
    )
    publish_dataset(dataset)
    visitor = admit_visitor(workspace.home)[1]
    with pytest.raises(ReadOnlyError):  # just as for a wrong name
        preview_import(visitor, "d", bundle_of(class_file("Name", CLASS[:1])))
    monkeypatch.delenv("SAG_DATABASE_URL", raising=False)
    for other in (visitor, open_workspace(tmp_path / "elsewhere")):
        theirs, _ = add(other, "theirs", a_csv=class_file("Name"))
        assert not any(answer.answer_id in exported for answer in load_answers(theirs))


@pytest.mark.parametrize(
    ("who", "ids"),
    [  # as the release without keys made them
        ("Name", "53777a66-1 9b7450cb-1 a5685789-1 411f6d19-1"),
        ("Last,First", "08507c8b-1 08507c8b-2 08507c8b-3 08507c8b-4"),
        ("Last,First,Email", "bfab7a01-1 ba6e1a14-1 f8003171-1 af1ff916-1"),
    ],
)
def test_unkeyed_ids_still_match_their_file_and_their_highlights(workspace, who, ids):
    ids, text = ids.split(), class_file(who, CLASS[:4])
    kept = [] if who == "Name" else ["Last", "First"]  # that release did not take these for names
    rows = [[i, s[3], *s[: len(kept)]] for i, s in zip(ids, CLASS, strict=False)]
    marks = json.dumps({"answer_id": ids[3], "annotator": "p", "spans": [{"start": 0, "end": 1}]})
    stored = Table(["answer_id", "text", *kept], rows).to_csv()
    add(workspace, options=ReadOptions(keep_personal=True), a_csv=stored, h_jsonl=marks)
    assert add(workspace, a_csv=text, h_jsonl=marks)[1].changes == []
    if who == "Name":
        fresh, _ = add(workspace, "fresh", a_csv=text, h_jsonl=marks)
        assert load_annotations(fresh)[0].answer_id == load_answers(fresh)[3].answer_id != ids[3]


@pytest.mark.parametrize(
    ("scores", "levels"),
    [("1 2", (0, 1, 2)), ("2", (0, 1, 2)), ("0.5 1", (0, 0.5, 1)), ("-2 1", (-2, -1, 0, 1))],
)
def test_an_inferred_scale_has_room_for_a_blank_answer(workspace, scores, levels):
    dataset, _ = add(workspace, a_csv="text,score\n" + "".join(f"a,{s}\n" for s in scores.split()))
    assert load_questions(dataset)["q1"].scale.levels == levels


def test_a_stored_scale_is_inferred_afresh_only_before_anything_rests_on_it(workspace):
    def levels_after(rows):
        dataset, _ = add(workspace, a_csv=f"answer_id,text,score\n{rows}", r_csv="keyphrase\na\n")
        return load_questions(dataset)["q1"].scale.levels

    assert levels_after("1,a,1\n2,b,22\n")[-1] == 22
    assert levels_after("2,b,2\n") == (0, 1, 2)
    trained(get_dataset(workspace, "d"), grader="regexp-rule")
    assert levels_after("2,b,1\n") == (0, 1, 2)
    assert levels_after("3,c,3\n") == (0, 1, 2, 3)


def test_a_scale_that_was_stored_without_0_gets_it_only_when_that_is_stated():
    question = Question("q1", scale=Scale((1.0, 2.0)))
    stored = Contents({"q1": question}, {("q1", "1"): Answer("q1", "1", "a", 2.0)})
    for text, levels in (
        ("answer_id,text,score\n2,b,1\n", (1, 2)),
        ("keyphrase\na\n", (1, 2)),
        ("question_id,min_score\nq1,0\n", (0, 1, 2)),
    ):
        merged = merge(stored, bundle_of(text), ImportOptions(), has_graders=False)
        assert merged.contents.questions["q1"].scale.levels == levels


@pytest.fixture
def upload(workspace, monkeypatch):
    """Open a page and upload a file to it."""
    monkeypatch.setitem(sys.modules, "__main__", sys.modules["__main__"])  # Streamlit replaces it

    def on(page, text):
        test = opened(page, {"adding_answers": 0})
        return test.file_uploader[0].set_value([("class.csv", text.encode(), "text/csv")]).run()

    return on


def target(test):
    return next(box for box in test.text_input if box.label == "Into the data set").value


@pytest.mark.parametrize("page", ["data", "grade"])
def test_the_same_class_goes_to_its_data_set_by_default(workspace, upload, page):
    dataset = marked_class(workspace, class_file("Name"), ReadOptions(question_id="raisin"))
    add(workspace, "newer", a_csv="text\nother\n")
    test = upload(page, class_file("Name", [LATE, *CLASS]))
    assert target(test) == "d"
    click(test, "Save")
    assert test.success[0].value.replace("\\", "") == "Saved to d. Added 1 answer."
    assert [answer.score for answer in load_answers(dataset)] == [0, 1, 2, 3, 4, None]
    assert len(list_datasets(workspace)) == 2


def test_save_does_what_was_previewed_or_says_why_not(workspace, upload):
    dataset, _ = add(workspace, a_csv="answer_id,text,score\n1,a,0\n2,b,2\n")
    test = upload("data", "answer_id,text,score\n1,a,1\n2,b,\n")
    add(workspace, a_csv="answer_id,text,score\n1,a,2\n")
    click(test, "Save")
    assert "has just changed" in test.error[0].value
    assert [answer.score for answer in load_answers(dataset)] == [2, 2]
    next(box for box in test.checkbox if box.label.startswith("Clear stored")).check().run()
    click(test, "Save")
    assert [answer.score for answer in load_answers(dataset)] == [1, None]
    assert (len(list_imports(dataset)), len(test.error)) == (3, 0)


def test_save_does_not_land_in_a_data_set_that_took_the_name_meanwhile(workspace, upload):
    test = upload("data", class_file("Name"))
    theirs, _ = add(workspace, "class", a_csv="text\nsomeone else's\n")
    click(test, "Save")
    assert (len(load_answers(theirs)), len(test.error), target(test)) == (1, 1, "class 2")
    click(test, "Save")
    assert len(load_answers(get_dataset(workspace, "class 2"))) == 5
