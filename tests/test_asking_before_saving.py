"""An import saves no guess that would overwrite or merge, and ignores no option."""

import pytest
from conftest import add
from test_platform_exports import MOODLE, moodle

import sag_core
from sag_core.classroom.hand_back.students import find_students
from sag_core.errors import InputError
from sag_core.formats import ReadOptions, Upload, read_files
from sag_core.formats.doubts import DoubtError
from sag_core.formats.files.writing import Table
from sag_core.store.contents.reuploads import read_as_imported
from sag_core.store.datasets import get_dataset, list_datasets, load_answers, load_questions

FIRST = [("oxygen", 2), ("oxygen", 2), ("argon", 0), ("neon", 0), ("steam", 0), ("smoke", 0)]
SECOND = [("neon", 1), ("oxygen", 2), ("argon", 1), ("steam", 0), ("smoke", 0), ("air", 0)]
WIDE = ["--answer-column", "text", "--score-column", "score"]


@pytest.fixture
def importing(workspace, sag, tmp_path):
    """Import text into the data set "d" with the command."""

    def run(text, *options, fails=False):
        (file := tmp_path / "class.csv").write_text(text, "utf-8", newline="")
        return sag("import", "d", file, *options, fails=fails)

    return run


def csv(rows, header="text,score"):
    return Table(header.split(","), [list(map(str, row)) for row in rows]).to_csv()


def stored(workspace):
    return [(a.text, a.score) for a in load_answers(get_dataset(workspace, "d"))]


@pytest.mark.parametrize("shape", [[], WIDE])
def test_a_second_class_waits_until_the_user_says_whose_it_is(workspace, importing, shape):
    importing(csv(FIRST), *shape)
    refusal = importing(csv(SECOND), *shape, fails=True)
    assert "2 stored scores will be replaced" in refusal
    assert "--new-students" in refusal and "--same-students" in refusal
    assert stored(workspace) == FIRST
    importing(csv(SECOND), *shape, "--new-students")
    assert "Nothing changed" in importing(csv(SECOND), *shape, "--new-students")
    assert stored(workspace) == FIRST + SECOND
    corrected = [("neon", 2), *SECOND[1:]]
    importing(csv(corrected), *shape)
    assert stored(workspace) == FIRST + corrected


def test_the_same_students_are_updated_once_the_user_says_so(workspace, tmp_path):
    add(workspace, a_csv=csv(FIRST))
    (file := tmp_path / "b.csv").write_text(csv(SECOND), newline="")
    with pytest.raises(InputError, match="new_students=True to add them, or same_students=True"):
        sag_core.load(file, name="d", update=True)
    sag_core.load(file, name="d", update=True, same_students=True)
    assert stored(workspace) == [*FIRST[:2], ("argon", 1), ("neon", 1), *FIRST[4:], ("air", 0)]


@pytest.mark.parametrize(
    ("header", "first", "second", "shape"),
    [
        ("text,score", [("yes", 1), ("no", 0), ("yes", 1)], [("no", 1), ("yes", 0)], WIDE),
        ("text,score", [(t, "") for t, _ in FIRST], [(t, "") for t, _ in SECOND], []),
        (
            "text,score,Student No",
            [("yes", 1, 1), ("yes", 1, 2), ("no", 0, 3)],
            [("yes", 0, 1), ("yes", 1, 2), ("yes", 1, 3)],
            [],
        ),
        (
            "text,score,Uczeń",
            [("yes", 1, "Ola"), ("no", 0, "Jan"), ("no", 0, "Ewa")],
            [("yes", 0, "Ola"), ("no", 0, "Iga"), ("yes", 1, "Tymon")],
            [],
        ),
    ],
)
def test_few_texts_seats_and_first_names_prove_nothing(
    workspace, importing, header, first, second, shape
):
    importing(csv(first, header), *shape)
    before = stored(workspace)
    assert "--new-students" in importing(csv(second, header), *shape, fails=True)
    importing(csv(second, header), *shape, "--new-students")
    assert stored(workspace)[: len(first)] == before
    assert len(stored(workspace)) == len(first) + len(second)


@pytest.mark.parametrize("shape", [[], WIDE])
def test_a_file_that_was_corrected_or_has_grown_needs_no_reply(workspace, importing, shape):
    importing(csv(FIRST), *shape)
    later = [("oxygen", 1), *FIRST[1:], ("air", 0)]
    importing(csv(later), *shape)
    assert stored(workspace) == later


def test_times_prove_a_sorted_file(workspace, importing):
    rows = [(text, score, f"2026-05-04 8:{10 + n}") for n, (text, score) in enumerate(FIRST)]
    importing(csv(rows, "text,score,Timestamp"))
    importing(csv([(text, 1, time) for text, _, time in rows[::-1]], "text,score,Timestamp"))
    assert stored(workspace) == [(text, 1) for text, _ in FIRST]


@pytest.mark.parametrize("stray", [99, 999, -1, -9, -99, 22, 9])
def test_a_stray_score_stretches_no_scale(workspace, importing, stray):
    text = csv([*FIRST, ("wind", 1), ("what", stray)])
    assert f"row 9: {stray} stands as 1 score" in importing(text, fails=True)
    assert list_datasets(workspace) == []
    importing(text, f"--ungraded={stray}")
    assert stored(workspace)[-1] == ("what", None)
    assert load_questions(get_dataset(workspace, "d"))["q1"].scale.levels == (0, 1, 2)


def test_a_stray_score_in_a_later_file_is_asked_about_once(workspace, importing):
    importing(csv(FIRST))
    assert "--graded 99" in importing("text,score2\nlate,99\n", fails=True)
    importing("text,score\nlate,99\n", "--graded", "99")
    importing("text,score\nlater,99\n")
    assert stored(workspace)[-2:] == [("late", 99), ("later", 99)]


@pytest.mark.parametrize("scores", [(99, 70, 85), (0, 0, 0, 10), (0, 1, 5), (1, 2, 10, 10)])
def test_a_wide_scale_is_not_asked_about(workspace, scores):
    dataset, _ = add(workspace, a_csv=csv(enumerate(scores)))
    assert load_questions(dataset)["q1"].scale.highest == max(scores)


def test_a_stated_scale_settles_a_high_score(workspace):
    add(workspace, a_csv=csv([*FIRST, ("all", 99)]), q_csv="question_id,max_score\nq1,100\n")
    assert stored(workspace)[-1] == ("all", 99)


def test_a_score_that_is_real_in_one_question_cannot_be_cleared_for_another(workspace):
    rows = [("a", 2, 1), ("b", 99, 1), ("c", 80, 2), ("d", 99, 2)]
    with pytest.raises(DoubtError) as raised:
        add(workspace, a_csv=csv(rows, "text,score,question_id"))
    assert list(raised.value.doubts[0].replies) == ["It is a score"]


@pytest.mark.parametrize("number", ["2.02503E+11", "2,03e+11", "202503123456789000"])
def test_rounded_student_numbers_make_nobody_one_person(workspace, number):
    header = "Student ID,text,score"
    dataset, report = add(workspace, a_csv=csv([(number, *row) for row in FIRST], header))
    assert any("has rounded the student numbers" in note for note in report.notes)
    students = find_students(load_answers(dataset)).students
    assert [(s.identity.number, s.attempt) for s in students] == [("", 1)] * len(FIRST)
    add(workspace, b_csv=csv([(number, "argon", 2)], header))
    assert stored(workspace) == [*FIRST, ("argon", 2)]


def test_a_rounded_answer_id_is_refused(importing):
    refusal = importing("answer_id,text\n2.02503E+11,a\n2.02503E+11,a\n", fails=True)
    assert "rounded the answer_id" in refusal


def with_attempt(state, end, header=MOODLE):
    text = moodle(["Response 1"], [["The moon."], ["Wind."]]).replace(
        ",".join(MOODLE), ",".join(header)
    )
    return f"{text}Late,Kim,late@example.org,{state},4 May 2026 8:30,{end},{end},-,The mo\r\n"


POLISH = ["Nazwisko", "Imię", "E-mail", "Stan", "Rozpoczęto", "Zakończono", "Czas"]


@pytest.mark.parametrize(
    "text",
    [
        with_attempt("In progress", "-"),
        with_attempt("Overdue", "-"),
        with_attempt("Never submitted", "4 May 2026 9:30"),
        with_attempt("W toku", "-", POLISH),
        with_attempt("進行中", "", POLISH),
    ],
)
def test_an_unfinished_attempt_is_left_out_until_it_is_asked_for(workspace, importing, text):
    dataset, report = add(workspace, a_csv=text)
    assert stored(workspace) == [("The moon.", None), ("Wind.", None)]
    assert any("1 unfinished attempt" in note for note in report.notes)
    upload = [Upload("a.csv", text.encode())]
    assert len(read_as_imported(dataset, upload, ReadOptions()).answers) == 2
    assert "Added 1 answer" in importing(text, "--include-unfinished")
    assert len(read_as_imported(dataset, upload, ReadOptions()).answers) == 3


def test_an_attempt_that_is_finished_later_counts_once(workspace):
    add(workspace, a_csv=with_attempt("In progress", "-"))
    add(
        workspace,
        a_csv=with_attempt("Finished", "4 May 2026 8:50").replace("mo\r", "moon pulls.\r"),
    )
    assert [text for text, _ in stored(workspace)] == ["The moon.", "Wind.", "The moon pulls."]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--column exclude=Task", "“Task” cannot be read as exclude"),
        ("--column prompt=Task --column prompt=score", "“prompt” is given twice"),
        ("--column score= --score-label a", "--score-label has no use without a column of scores"),
        ("--score-column score", "--score-column has no use without --answer-column"),
        ("--leave-out Nmae", "no column “Nmae” to leave out"),
        ("--leave-out text", "“text” is read, and cannot be left out"),
        ("--keep-column Task --leave-out Task", "both kept and left out"),
        ("--annotator me", "--annotator has no use"),
        ("--offsets utf-16", "--offsets has no use"),
        ("--include-unfinished", "without a Moodle report"),
        ("--same-quiz", "only for a Moodle report"),
        ("--add-answers", "only for an annotation tool's export"),
        ("--new-students --same-students", "Give --new-students or --same-students"),
    ],
)
def test_an_option_that_cannot_apply_is_refused(workspace, importing, options, cause):
    assert cause in importing("Task,text,score\nWhy?,a,1\n", *options.split(), fails=True)
    assert list_datasets(workspace) == []


def test_a_file_to_be_graded_raises_no_doubt_about_its_scores():
    upload = Upload("a.csv", csv([("a", -1), ("b", 2)]).encode())
    assert read_files([upload], ReadOptions(ignore_scores=True)).doubts == []
