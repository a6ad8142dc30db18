"""Handing a class back: students, totals, the grade sheet, and the files for Canvas and Moodle."""

import csv
import io

import pandas as pd
import pytest
import xlsxwriter
from exports import FORM, moodle_grades, moodle_responses
from python_calamine import CalamineWorkbook

import sag_core
from sag_core.errors import InputError, SagError

CANVAS = (
    "name,id,sis_id,section,section_id,submitted,attempt,"
    "701: Why does it rust?,2.0,702: Why does it float?,3.0,n correct,n incorrect,score\n"
    "Given0 Family0,101,S001,Class 1,11,2026-05-01,1,Air and water.,2.0,Less dense.,1.5,2,0,3.5\n"
    "=Given1,102,,Class 1,11,2026-05-01,1,It is wet.,1.0,It is light.,1.0,2,0,2.0\n"
    "Given0 Family0,101,S001,Class 1,11,2026-05-02,2,Air.,1.0,Less dense.,1.5,2,0,2.5\n"
)
SCALES = "question_id,max_score\na,2\nb,3\n"


@pytest.fixture
def load(workspace, tmp_path):
    """Imports files that are given as name_csv=text. Gives the data set and the first's path."""

    def load(options=None, **files):
        paths = [tmp_path / name.replace("_", ".") for name in files]
        for path, content in zip(paths, files.values(), strict=True):
            path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return sag_core.load(paths, name="quiz", **(options or {})), paths[0]

    return load


def rows(text):
    return list(csv.reader(io.StringIO(text, newline="")))


def sheets(file):
    workbook = CalamineWorkbook.from_path(file)
    return {
        name: workbook.get_sheet_by_name(name, load_merged_cells=False).to_python()
        for name in workbook.sheet_names
    }


def totals(back):
    frame = back.totals()
    return {row.student: None if pd.isna(row.total) else row.total for row in frame.itertuples()}


def test_a_moodle_export_comes_back_with_totals_and_no_row_for_the_unfinished(load, tmp_path, sag):
    responses = moodle_responses([["Osmosis.", "=1+1"], ["007", "Oxygen"], ["It is wet.", "Air"]])
    marks = moodle_grades([["3.00", "1.50"], ["0.00", "0.00"], ["1.00", "Requires grading"]])
    data, file = load(r_csv=responses, g_csv=marks)
    sag("hand-back", "quiz", file, "--out", out := tmp_path / "out")
    header, *grades = rows((out / "moodle.csv").read_text("utf-8"))
    assert header == ["Email address", "Grade", "Feedback"]
    assert [row[:2] for row in grades] == [["s0@example.org", "4.50"], ["s1@example.org", "0.00"]]
    assert grades[0][2] == "[3 / 3] Why does it swell?\n\n[1.5 / 2] Name the gas."
    own, by_student = sheets(out / "grades.xlsx").values()
    table = [dict(zip(own[0], row, strict=True)) for row in own[1:]]
    assert [row["final_total"] for row in table] == [4.5, 0, ""]
    assert [row["final_score (1)"] for row in table] == [3, 0, 1]
    assert (table[0]["Response 2"], table[1]["Response 1"]) == ("=1+1", "007")
    assert by_student[1] == ["Given0 Family0", "s0@example.org", 3, 1.5, 4.5, 5, ""]
    assert by_student[3] == ["Given2 Family2", "s2@example.org", 1, "", "", 5, "2"]
    pages = (out / "feedback.html").read_text("utf-8")
    assert pages.count("<article>") == 2 and "Given2" not in pages
    assert "Given2 Family2 (question 2)" in data.hand_back(file).notes[0]
    assert data.hand_back().feedback()["student"].str.startswith("Answer ").all()
    stored = b"".join(own.read_bytes() for own in data.stored.workspace.home.glob("sag.sqlite*"))
    assert b"Osmosis" in stored and b"Family0" not in stored and b"example.org" not in stored


def test_canvas_gets_its_own_ids_and_each_students_best_attempt(load):
    data, file = load(a_csv=CANVAS)
    back = data.hand_back(file, title="Water quiz (9001)", out_of=5)
    assert rows(back.canvas()) == [
        ["Student", "ID", "SIS User ID", "SIS Login ID", "Section", "Water quiz (9001)"],
        ["    Points Possible", "", "", "", "", "5.00"],
        ["Given0 Family0", "101", "S001", "", "Class 1", "3.50"],
        ["'=Given1", "102", "", "", "Class 1", "2.00"],
    ]
    assert any("further attempt: Given0 Family0 (2)" in note for note in back.notes)
    data.hand_back(file, out_of=10)
    scaled = [row[-1] for row in rows(data.hand_back(file).canvas())]
    assert scaled == ["Water quiz (9001)", "10.00", "7.00", "4.00"]
    for settings in ({"title": "Final Score"}, {"out_of": -1}, {"out_of": float("nan")}):
        with pytest.raises(SagError):
            data.hand_back(file, **settings)


def test_a_row_counter_is_no_canvas_id_and_namesakes_get_no_grade(load, capsys):
    text = "ID,Name,text,score\n1,Al Bo,x,1\n2,Cy Do,y,2\n3,Al Bo,z,0\n"
    data, file = load(a_csv=text)
    back = data.hand_back(file)
    assert rows(back.canvas())[2:] == [["Cy Do", "", "", "", "", "2.00"]]
    assert "Left out, with no id of their own in the file: Al Bo" in capsys.readouterr().err
    with pytest.raises(SagError, match="e-mail address, user name or ID number"):
        back.moodle()


@pytest.mark.parametrize(
    ("column", "first", "second", "needs_file"),
    [
        ("Name", "Al Bo", "Cy Do", True),
        ("氏名", "山田 花", "田中 空", True),
        ("E-mail", "a@example.org", "b@example.org", True),
        ("Student ID", "0071", "0072", False),
        ("answer_id", "s1", "s2", False),
    ],
)
def test_rows_of_one_answer_each_add_up_by_student(load, column, first, second, needs_file):
    text = (
        f"{column},question_id,text,score\n"
        f"{first},a,Marie Curie,2\n{second},a,Niels Bohr,0\n{second},b,z,1\n{first},b,w,3\n"
    )
    data, file = load(a_csv=text, q_csv=SCALES)
    assert totals(data.hand_back(file)) == {first: 5, second: 1}
    assert data.final_scores(file)["final_total"].tolist() == [5, 1, 1, 5]
    if needs_file:
        with pytest.raises(SagError, match="Nothing says which answers"):
            data.hand_back().totals()
        assert "final_total" not in data.final_scores()
    else:
        assert totals(data.hand_back()) == {first: 5, second: 1}


def test_an_address_outweighs_a_misspelt_name_and_names_are_in_spoken_order(load):
    text = (
        "Last name,First name,Email,question_id,text,score\n"
        "Bo,Al,a@example.org,a,x,2\nBoo,Al,A@example.org,b,y,1\n山田,花,h@example.org,a,z,1\n"
    )
    data, file = load(a_csv=text, q_csv=SCALES)
    back = data.hand_back(file)
    assert totals(back) == {"Al Bo": 3, "山田 花": 1}
    assert back.notes[1:] == ["With fewer answers than the others: 山田 花."]


def test_the_columns_that_were_chosen_at_import_are_found_again(load):
    question = "Why does the raisin swell in water?"
    options = {"answer_columns": [question, "Gas"], "score_columns": ["Mark", ""]}
    data, file = load(options, form_csv=FORM)
    back = data.hand_back(file)
    assert back.totals()["unscored"].tolist() == ["Gas", "Gas"]
    assert back.totals()["email"].tolist() == ["s0@example.org", "s1@example.org"]
    data.delete()
    options = {"columns": {"text": "Reply", "question_id": "Task"}}
    text = "Name,Task,Reply,score\nAl Bo,a,x,1\nAl Bo,b,y,2\n"
    data, file = load(options, own_csv=text)
    assert totals(data.hand_back(file)) == {"Al Bo": 3}
    file.write_text(text + "Cy Do,a,late,\n")
    with pytest.raises(InputError, match="row 4: this answer is not in the data set"):
        data.hand_back(file, **options)


def test_a_workbook_with_a_sheet_for_each_question_gets_them_all_back(load, tmp_path):
    buffer = io.BytesIO()
    with xlsxwriter.Workbook(buffer) as workbook:
        for title, answers in {
            "First": [["Al Bo", "a", "x", 2], ["Cy Do", "a", "y", 1]],
            "Totals": [["cy  do", "b", "z", 3], ["Al Bo", "b", "w", 1]],
        }.items():
            sheet = workbook.add_worksheet(title)
            for place, row in enumerate([["Name", "question_id", "text", "score"], *answers]):
                sheet.write_row(place, 0, row)
    data, file = load(book_xlsx=buffer.getvalue(), q_csv=SCALES)
    back = data.hand_back(file)
    assert totals(back) == {"Al Bo": 3, "Cy Do": 4}
    written = sheets(back.save(tmp_path / "out")[0])
    assert list(written) == ["First", "Totals", "Totals 2"]
    stacked = data.final_scores(file)
    assert stacked["sheet"].tolist() == ["First", "First", "Totals", "Totals"]
    assert stacked["final_total"].tolist() == [3, 4, 4, 3]
