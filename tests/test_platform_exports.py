"""Canvas, Moodle and forms, in the shapes that are easy to misread."""

import pytest
from conftest import add

from sag_core.classroom.exports import export_text
from sag_core.errors import InputError
from sag_core.formats import ReadOptions, Upload, read_files
from sag_core.formats.doubts import DoubtError
from sag_core.formats.files.html_text import plain_text
from sag_core.formats.files.writing import Table
from sag_core.store.datasets import load_answers, load_questions

MOODLE = ["Last name", "First name", "Email address", "State", "Started", "Completed", "Duration"]


def scored(dataset):
    return [(answer.question_id, answer.text, answer.score) for answer in load_answers(dataset)]


def moodle(header, rows, day=4, first=0):
    def attempt(n):
        times = [f"{day} May 2026 8:{minute:02}" for minute in (n, n + 20)]
        return [f"Family{n}", "Kim", f"s{n}@example.org", "Finished", *times, "20 mins", "1.00"]

    body = [[*attempt(n), *row] for n, row in enumerate(rows, first)]
    return Table([*MOODLE, "Grade/4.00", *header], body).to_csv()


def canvas(rows):
    """Each row has a text and points for two questions, and the count of incorrect answers."""
    header = ["name", "id", "31: Why is the sea salty?", "3.0", "32: What is a tide?", "3.0"]
    body = [[f"Kim {n}", str(n), *row[:4], "1", row[4], "3.0"] for n, row in enumerate(rows)]
    return Table([*header, "n correct", "n incorrect", "score"], body).to_csv()


@pytest.mark.parametrize("suffix", ["", ".1"])
def test_new_quizzes_gives_plain_texts_and_leaves_unmarked_essays_ungraded(workspace, suffix):
    def columns(prompt, end):
        return [f"ItemID{end}", f"ItemType{end}", prompt, f"EarnedPoints{end}", f"Status{end}"]

    header = ["Name", "ID", *columns("Score", ""), *columns("Why do ships float?", suffix)]
    essays = [
        ["9", "essay", "<p>They push&nbsp;water <em>aside</em>.</p><p>Up!</p>", "2.0", "Graded"],
        ["9.0", "essay", "<p>Magic</p>", "0.0", "Graded"],
        ["9", "essay", "if m<n and n>k", "0.0", "NotGraded"],
        [""] * 5,
    ]
    rows = [
        [f"Kim {n}", str(n), "8", "choice", "<b>", "1", "Graded", *e] for n, e in enumerate(essays)
    ]
    dataset, _ = add(workspace, a_csv=Table(header, rows).to_csv())
    assert [row[1:] for row in scored(dataset) if row[0] == "9"] == [
        ("They push water aside.\nUp!", 2),
        ("Magic", 0),
        ("if m<n and n>k", None),
    ]
    assert scored(dataset).count(("8", "<b>", 1)) == 4
    assert load_questions(dataset)["9"].prompt == "Why do ships float?"
    assert not any(answer.extra for answer in load_answers(dataset))
    with pytest.raises(InputError, match="columns are missing or out of order"):
        add(workspace, a_csv=Table(header[:-1], [row[:-1] for row in rows]).to_csv())


def test_html_keeps_what_changes_the_meaning():
    html = '<ul><li>x<sup>2</sup> &lt; 4</li><li><img alt="a/b"><br>so</li></ul><style>p{}</style>'
    assert plain_text(html) == "x^2 < 4\na/b\nso"


def test_canvas_invents_no_answer_to_a_question_that_was_not_asked(workspace):
    text = canvas([["Rivers bring salt.", "3.0", "", "", "0"], ["", "0.0", "A bulge.", "2.0", "1"]])
    wanted = [("31", "Rivers bring salt.", 3), ("31", "", 0), ("32", "A bulge.", 2)]
    assert scored(add(workspace, options=ReadOptions(question_id="x"), a_csv=text)[0]) == wanted


def test_canvas_zeros_that_may_be_unmarked_are_asked_about(workspace, sag, tmp_path):
    def report(*points_and_wrong):
        return canvas([[f"Salt {n}", p, "", "", w] for n, (p, w) in enumerate(points_and_wrong)])

    for doubtful in (report(("3", "0"), ("0", "0")), report(("3", "0"), ("0", "1"), ("0", "1"))):
        with pytest.raises(InputError, match=r"question 31 has the score 0 on . written"):
            add(workspace, a_csv=doubtful)
    dataset, _ = add(workspace, a_csv=report(("3", "0"), ("0", "1")))
    assert [row[2] for row in scored(dataset)] == [3, 0]
    (file := tmp_path / "a.csv").write_text(report(("3", "0"), ("0", "0")))
    for option, score in (("--zero-graded", ",0,"), ("--zero-ungraded", ",,")):
        sag("import", option[2:], file, option)
        assert f"Salt 1{score}" in sag("export", option[2:], "answers")


@pytest.mark.parametrize(
    "numbers", [("3a", "3b"), ("A", "Part ii"), ("1.1", "1.10"), ("2-1", "21")]
)
def test_moodles_numbers_are_any_text_and_its_marks_may_be_negative(workspace, numbers):
    responses = moodle([f"Response {n}" for n in numbers], [["'=2+2", "'-'"], ["'tis", "-"]])
    responses += "Away,Kim,away@example.org,-,-,-,-,-,-,-\n"
    grades = moodle([f"Q. {n} /2.00" for n in numbers], [["2.00", "'-1.00"], ["-0.50", "-"]])
    dataset, report = add(workspace, r_csv=responses, g_csv=grades)
    first, second = numbers
    assert scored(dataset) == [
        (first, "=2+2", 2),
        (second, "-'", -1),
        (first, "'tis", -0.5),
        (second, "", None),
    ]
    levels = [question.scale.levels for question in load_questions(dataset).values()]
    assert levels == [(-0.5, 0, 1, 2), (-1, 0, 1, 2)]
    assert "r.csv: 1 student made no attempt." in report.notes


def test_moodles_own_numbers_in_an_unknown_language_and_a_repeated_one(workspace):
    header = [f"{w} {n}" for n in ("1a", "B") for w in ("Kysymys", "Vastaus", "Oikea vastaus")]
    dataset, _ = add(
        workspace, r_csv=moodle(header, [["Miksi?", "Siksi", "-", "Mikä?", "Se", "-"]])
    )
    assert scored(dataset) == [("1a", "Siksi", None), ("B", "Se", None)]
    with pytest.raises(InputError, match="several questions have the number 1"):
        add(workspace, r_csv=moodle(["Response 1", "Response 1"], [["a", "b"]]))


@pytest.mark.parametrize(
    ("header", "first", "second"),
    [
        (["Response 1"], [["The moon pulls."], ["Wind."]], [["Salt from rocks."], ["Wind."]]),
        (["Response 1"], [["True"]] * 3, [["True"]] * 3),
        (
            ["Question 1", "Response 1"],
            [["What is the capital of Peru?", "Lima"]],
            [["What is the capital of Chad?", "N'Djamena"]],
        ),
    ],
)
def test_two_quizzes_never_share_a_question(workspace, header, first, second):
    first, second = moodle(header, first), moodle(header, second, day=11)
    with pytest.raises(DoubtError, match=r"b\.csv: question 1 has answers already"):
        add(workspace, a_csv=first, b_csv=second)
    add(workspace, a_csv=first)
    with pytest.raises(DoubtError):
        add(workspace, b_csv=second)


def test_a_random_question_is_told_by_its_right_answer(workspace):
    rows = [["Lima", "Lima"], ["Oslo", "Oslo"], ["Quito", "Lima"]]
    dataset, _ = add(workspace, a_csv=moodle(["Response 1", "Right answer 1"], rows))
    assert sorted(q.reference for q in load_questions(dataset).values()) == ["Lima", "Oslo"]


def test_one_quiz_takes_a_later_download_and_another_group(workspace, sag, tmp_path):
    rows = [["The moon pulls."], ["Wind."], ["The sun too."]]
    add(workspace, a_csv=moodle(["Response 1"], rows[:2]))
    later = moodle(["Response 1"], rows)
    assert add(workspace, b_csv=later)[1].changes == ["Added 1 answer."]
    assert "Added 1 answer." not in add(workspace, c_csv=later.replace(" May ", "/5/"))[1].changes
    (file := tmp_path / "group.csv").write_text(moodle(["Response 1"], rows, day=5, first=10))
    assert "--same-quiz" in sag("import", "d", file, fails=True)
    assert "Added 3 answers." in sag("import", "d", file, "--same-quiz")


@pytest.mark.parametrize(
    ("text", "score"),
    [
        ("Timestamp,Score,Tides,Salt\n5/4/2026 8:00:00,3 / 6,moon,rocks\n", None),
        ("Timestamp,Score,Salt,Tides\n2026-05-04 08:00:00,3,rocks,moon\n", None),
        ("Timestamp,Score,Your name,Tides\n5/4/2026 8:00:00,3 / 6,Kim,moon\n", 3),
        ("Score,Tides,Class\n3,moon,7B\n", 3),
        ("Timestamp,Tides,Score,Class\n5/4/2026 8:00:00,moon,3 / 6,7B\n", 3),
    ],
)
def test_a_forms_total_is_no_questions_score(workspace, text, score):
    dataset, report = add(workspace, options=ReadOptions({"text": "Tides"}), a_csv=text)
    assert scored(dataset) == [("q1", "moon", score)]
    assert any("looks like the total" in note for note in report.notes) == (score is None)
    copy, _ = add(workspace, "copy", a_csv=export_text(dataset, "answers"))
    assert load_answers(copy) == load_answers(dataset)
    chosen = ReadOptions({"text": "Tides", "score": "Score"})
    assert read_files([Upload("a.csv", text.encode())], chosen).answers[0].record.score == 3
