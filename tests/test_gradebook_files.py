"""The files for Canvas and Moodle: what they are out of, whom they name, and a failed write."""

import io
import subprocess
import sys
import time

import pytest
from exports import moodle_grades, moodle_responses
from test_handing_back import SCALES, load, rows, totals  # noqa: F401

from sag_core.classroom.hand_back.students import find_students
from sag_core.errors import SagError
from sag_core.records import Answer
from sag_core.store.grading.feedback import HandBackSettings, load_settings

SIX_OF_SIX = {"a_csv": "Name,Email,text,score\nAl Bo,al@example.org,Osmosis.,6\n"}
SIX_OF_SIX["q_csv"] = "question_id,max_score\nq1,6\n"


def test_canvas_fills_an_assignment_only_once_its_maximum_is_known(load):  # noqa: F811
    data, file = load(**SIX_OF_SIX)
    back = data.hand_back(file)
    assert [row[-1] for row in rows(back.canvas())] == ["quiz, out of 6", "6.00", "6.00"]
    back.set_up(title="Water quiz")
    with pytest.raises(SagError, match="What is “Water quiz” out of in Canvas"):
        back.canvas()
    back.set_up(out_of=10)
    assert [row[-1] for row in rows(back.canvas())] == ["Water quiz", "10.00", "10.00"]


def test_a_scale_that_only_takes_marks_away_gets_a_gradebook(load):  # noqa: F811
    answers = "Name,Student ID,text,score\nAl Bo,7001.0,a,0\nCy Do,7002.0,b,-1\nEd Fu,7003,c,-2\n"
    data, file = load(a_csv=answers, q_csv="question_id,min_score,max_score\nq1,-2,0\n")
    grades = rows(data.hand_back(file, out_of=10).canvas())[2:]
    assert [row[-1] for row in grades] == ["10.00", "5.00", "0.00"]
    assert "7001" in grades[0] and "7002" in grades[1]


def test_moodle_gets_no_file_for_a_quiz_that_is_out_of_something_else(load):  # noqa: F811
    responses = moodle_responses([["Osmosis.", "Oxygen"]]).replace("Grade/5.00", "Grade/10.00")
    data, file = load(r_csv=responses, g_csv=moodle_grades([["3.00", "2.00"]]))
    with pytest.raises(SagError, match="out of 10 and the totals of 5"):
        data.hand_back(file).moodle()
    assert rows(data.hand_back(file, out_of=10).moodle())[1][1] == "10.00"


def test_the_command_asks_at_a_terminal_and_only_once(load, sag, tmp_path, monkeypatch):  # noqa: F811
    class Terminal(io.StringIO):
        def isatty(self):
            return True

    _, file = load(**SIX_OF_SIX)
    monkeypatch.setattr(sys, "stdin", Terminal("10\n"))
    for out in (tmp_path / "first", tmp_path / "second"):
        sag("hand-back", "quiz", file, "--out", out, "--title", "Water quiz")
        assert rows((out / "canvas.csv").read_text("utf-8"))[2][-1] == "10.00"


def test_a_failed_hand_back_stores_no_setting(load, sag):  # noqa: F811
    data, file = load(**SIX_OF_SIX)
    sag("hand-back", "quiz", file, "--out", file, "--title", "T", "--out-of", 10, fails=True)
    assert load_settings(data.stored) == HandBackSettings()


def test_a_killed_hand_back_leaves_no_file_and_no_setting(load, tmp_path):  # noqa: F811
    data, file = load(**SIX_OF_SIX)
    killed = "import os, shutil; from sag_core.cli import main; "
    killed += "os.replace = os.rename = lambda *_, **__: os.kill(os.getpid(), 9); main()"
    arguments = ["hand-back", "quiz", file, "--out", out := tmp_path / "out", "--out-of", "10"]
    assert subprocess.run([sys.executable, "-c", killed, *arguments]).returncode == -9
    deadline = time.monotonic() + 30
    while any(out.iterdir()):
        assert time.monotonic() < deadline
        time.sleep(0.1)
    assert load_settings(data.stored) == HandBackSettings()


@pytest.mark.parametrize("rounded", ["2.02503E+11", '"2,02503E+11"'])
def test_a_rounded_student_number_joins_nobody_and_gets_no_row(load, rounded):  # noqa: F811
    numbers = [rounded, rounded, rounded, rounded, "202503000007", "202503000007"]
    lines = [f"{who},{'ab'[n % 2]},answer {n},{n // 2}\n" for n, who in enumerate(numbers)]
    data, file = load(a_csv="Student ID,question_id,text,score\n" + "".join(lines), q_csv=SCALES)
    for back in (data.hand_back(file, out_of=5), data.hand_back()):
        assert [row[:2] for row in rows(back.moodle())[1:]] == [["202503000007", "4.00"]]
        assert [row[2] for row in rows(back.canvas())[2:]] == ["202503000007"]
        assert len(totals(back)) == 5
    assert any("has rounded" in note for note in data.hand_back(file).notes)


def test_a_rounded_answer_id_that_a_release_stored_joins_nobody():
    roster = find_students([Answer("a", "2.1E+11", "x"), Answer("b", "2.1E+11", "y")])
    assert len(roster.students) == 2 and not roster.is_linked
