"""Answers as other systems export them."""

import csv
import io
import json

import pytest
from conftest import add
from exports import CANVAS, FORM, moodle_grades, moodle_responses

from sag_core.classroom.exports import export_text
from sag_core.errors import InputError
from sag_core.formats import ReadOptions, Upload, gather_files, read_files
from sag_core.formats.files.writing import Table
from sag_core.store.datasets import load_answers, load_questions
from sag_core.store.grading.reviews import give_scores
from sag_core.store.imports import import_bundle

ANSWERS = [["Osmosis.", "Oxygen"], ["-", "CO2"], ["-", "CO2"]]
MARKS = [["2.50", "2.00"], ["-", "Requires grading"], ["0.00", "1.00"]]
WIDE = ReadOptions(
    answer_columns=("why does the raisin swell in water?", "Gas"), score_columns=("Mark", "")
)


def scored(dataset):
    return [(answer.question_id, answer.text, answer.score) for answer in load_answers(dataset)]


def holds_nobody(workspace):
    stored = b"".join(file.read_bytes() for file in workspace.home.glob("sag.sqlite*"))
    return not any(word in stored for word in (b"Family0", b"Given0", b"example.org", b'S1"'))


def test_moodles_responses_are_joined_with_its_grades_and_no_name_is_stored(workspace):
    dataset, report = add(
        workspace, grades_csv=moodle_grades(MARKS), responses_csv=moodle_responses(ANSWERS)
    )
    assert scored(dataset) == [
        *[("1", "Osmosis.", 2.5), ("2", "Oxygen", 2)],
        *[("1", "", None), ("2", "CO2", None)],
        *[("1", "", 0), ("2", "CO2", 1)],
    ]
    first, second = load_questions(dataset).values()
    assert (first.prompt, first.reference, first.scale.levels) == (
        "Why does it swell?",
        "",
        (0, 1, 2, 2.5, 3),
    )
    assert second.scale.levels == (0, 1, 2)
    assert any("not stored: “Last name”, “First name”, “Email address”" in n for n in report.notes)
    assert any("row 5 is an average" in note for note in report.notes)
    assert holds_nobody(workspace)


def test_a_later_moodle_export_adds_only_the_new_students_and_their_marks(workspace):
    add(workspace, r_csv=moodle_responses(ANSWERS[:2]))
    dataset, report = add(workspace, r_csv=moodle_responses(ANSWERS), g_csv=moodle_grades(MARKS))
    assert {"Added 2 answers.", "Updated the scores of 2 answers."} <= set(report.changes)
    assert add(workspace, r_csv=moodle_responses(ANSWERS))[1].changes == []
    assert len(load_answers(dataset)) == 6


@pytest.mark.parametrize(
    "header",
    [
        "姓,名,メールアドレス,状態,評点/3.00,問題 1,解答 1,正解 1",
        "Nachname;Vorname;E-Mail-Adresse;Status;Bewertung/3,00;Frage 1;Antwort 1;Richtige "
        "Antwort 1",
        "Sukunimi,Etunimi,Sähköposti,Tila,Arvosana/3.00,Kysymys 1,Vastaus 1,Oikea vastaus 1",
    ],
)
def test_moodles_headers_may_be_translated(workspace, header):
    row = (";" if ";" in header else ",").join(
        ["Family0", "Given0", "s0@example.org", "x", "-", "Why?", "Because", "So"]
    )
    dataset, _ = add(workspace, r_csv=f"{header}\n{row}\n")
    assert scored(dataset) == [("1", "Because", None)]
    assert load_questions(dataset)["1"].reference == "So"
    assert holds_nobody(workspace)


def test_moodles_random_questions_stay_apart(workspace):
    text = moodle_responses([["a"], ["b"], ["c"]]).replace("Why does it swell?", "Another?", 1)
    questions = load_questions(add(workspace, r_csv=text)[0])
    assert sorted(q.prompt for q in questions.values()) == ["Another?", "Why does it swell?"]


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"g_csv": moodle_grades(MARKS)}, "Give the Responses report with them"),
        (
            {"g_csv": moodle_grades(MARKS[:2]), "r_csv": moodle_responses(ANSWERS)},
            "r.csv, row 4: 0 rows of g.csv",
        ),
        ({"a_csv": "text,score\na,3 / 5\nb,3/4\n"}, "row 3: its score is out of 4"),
        ({"a_csv": "text,score\na,6 / 5\n"}, "score is 6, which is not on the scale"),
        ({"a_csv": "text,score\na,good\n"}, "put them in order, lowest first"),
        ({"a_csv": CANVAS.replace("101: Why", "Why")}, "“2.0” lacks its partner"),
        ({"a_csv": "Id,Answer\n1,hot\n,text\n3,warm\n"}, "its header has “Id”"),
        ({"a_csv": "Answer\nhot\ncold\ntext\nwarm\n"}, "its header has “Answer”"),
        ({"a_csv": moodle_responses(ANSWERS), "r_csv": "keyphrase\nx\n"}, "needs a question_id"),
        (
            {"a_csv": moodle_responses(ANSWERS), "q_csv": "question_id,prompt\n1,Define a noun.\n"},
            "another prompt",
        ),
        ({"a_csv": FORM}, "--answer-column"),
        ({"a_xml": '<!DOCTYPE q [<!ENTITY a "b">]><question id="1"/>'}, "DOCTYPE"),
        ({"a_xml": "<question id='1'>"}, "not well-formed XML"),
    ],
)
def test_what_cannot_be_read_is_refused_with_its_cause(workspace, files, message):
    with pytest.raises(InputError, match=message):
        add(workspace, **files)


def test_canvas_is_read_by_position_and_all_zeros_are_ungraded(workspace):
    dataset, report = add(workspace, quiz_csv=CANVAS)
    assert scored(dataset) == [
        ("101", "Osmosis.", 1.5),
        ("102", "Oxygen", None),
        ("101", "It is\nwet", 0),
        ("102", "", None),
    ]
    assert load_answers(dataset)[0].extra.keys() == {
        "section",
        "submitted",
        "attempt",
        "n correct",
        "n incorrect",
        "score (original)",
    }
    assert any("question 102 is 0 or empty" in note for note in report.notes)
    assert holds_nobody(workspace)
    copy, _ = add(workspace, "copy", a_csv=export_text(dataset, "answers"))
    assert load_answers(copy) == load_answers(dataset)


def test_a_form_is_read_by_the_chosen_columns_and_keeps_names_only_if_asked(
    workspace, sag, tmp_path
):
    dataset, _ = add(workspace, options=WIDE, form_csv=f"Quiz 3\n\n{FORM}")
    why = "Why does the raisin swell in water?"
    assert scored(dataset) == [
        (why, "Osmosis.", 3),
        ("Gas", "Oxygen", None),
        (why, "text", 2.5),
        ("Gas", "", None),
    ]
    assert load_questions(dataset)[why].scale.levels == (0, 1, 2, 2.5, 3, 4, 5)
    assert load_answers(dataset)[0].extra == {"Timestamp": "1/5/2026", "Class": "3A"}
    assert holds_nobody(workspace)
    (tmp_path / "form.csv").write_text(FORM)
    sag("import", "named", tmp_path / "form.csv", "--answer-column", "Gas", "--keep-names")
    assert "Given0 Family0" in sag("export", "named", "answers")


def test_names_are_told_from_codes(workspace):
    dataset, _ = add(
        workspace,
        a_csv="text,Student,participant,氏名,filename\na,Given Family,p17,姓名,x.txt\n",
    )
    assert load_answers(dataset)[0].extra.keys() == {"participant", "filename"}


def test_labels_are_scores_in_the_order_given(workspace):
    labels = ReadOptions(score_labels=("Wrong", "Partly right", "Right"))
    dataset, _ = add(workspace, options=labels, a_csv="text,score\na,RIGHT \nb,wrong\nc,\n")
    assert [answer.score for answer in load_answers(dataset)] == [2, 0, None]
    assert load_questions(dataset)["q1"].score_name(1) == "Partly right"
    copy, _ = add(workspace, "copy", q_csv=export_text(dataset, "questions"))
    assert load_questions(copy)["q1"].labels == labels.score_labels
    with pytest.raises(InputError, match="stored in the order Wrong, Partly right, Right"):
        add(
            workspace,
            options=ReadOptions(score_labels=("Wrong", "Right")),
            a_csv="text,score\nd,Right\n",
        )
    with pytest.raises(InputError, match="“1”, which is none of the labels"):
        add(workspace, options=labels, a_csv="text,score\nd,1\n")


def test_asap_is_read_in_both_layouts():
    kaggle = b'Id\tEssaySet\tScore1\tScore2\tEssayText\n7\t5\t1\t2\t"Quoted" at first\n'
    zeng = Table(
        ["id", "essayset", "score1", "score2", "studentanswer"], [["8", "5", "0", "0", "x"]]
    )
    bundle = read_files(
        [Upload("train.tsv", kaggle), Upload("essay_whole_valid.xlsx", zeng.to_xlsx())]
    )
    assert [
        (*a.key, a.text, a.score, a.score2, a.split) for a in (e.record for e in bundle.answers)
    ] == [
        ("5", "7", '"Quoted" at first', 1, 2, None),
        ("5", "8", "x", 0, 0, "dev"),
    ]


def test_semevals_folders_labels_and_references(workspace, tmp_path):
    for folder, label in (
        ("training/3way/beetle", "correct"),
        ("test/3way/beetle/test-unseen-answers", "contradictory"),
    ):
        (tmp_path / "set" / folder).mkdir(parents=True)
        (tmp_path / "set" / folder / "Q.xml").write_text(
            '<question id="Q"><questionText>Why?</questionText><referenceAnswers>'
            '<referenceAnswer category="GOOD">good</referenceAnswer>'
            '<referenceAnswer category="BEST">best</referenceAnswer></referenceAnswers>'
            f'<studentAnswers><studentAnswer id="{label}" accuracy="{label}">a &lt; '
            "b</studentAnswer>"
            "</studentAnswers></question>"
        )
    report = import_bundle(workspace, "d", bundle := read_files(gather_files([tmp_path / "set"])))
    assert {(e.record.text, e.record.score, e.record.split) for e in bundle.answers} == {
        ("a < b", 2, "train"),
        ("a < b", 0, "test"),
    }
    assert (report.questions[0].reference, report.questions[0].extra) == (
        "best",
        {"reference2": "good"},
    )
    assert "correct 2" in report.notes[0]


def test_saf_imports_trains_and_is_explained_whole_and_graded(workspace, public_data, sag):
    assert "Added 2,981 answers." in sag("import", "saf", public_data / "saf")
    sag("train", "saf", "--question", "8.2_MM", "--epochs", 1, "--name", "bert")
    sag("train", "saf", "--question", "8.2_MM", "--grader", "quick", "--name", "quick")
    file = public_data / "saf/unseen_answers/8.2_MM.xml"
    rows = list(csv.DictReader(io.StringIO(sag("grade", "quick", file))))
    assert len(rows) == file.read_text("utf-8").count("<studentAnswer ")
    assert len({row["predicted"] for row in rows}) > 1
    texts = {row["answer_id"]: row["text"] for row in rows}
    for line in map(json.loads, sag("explain", "bert", "--method", "attention").splitlines()):
        assert line["words"][-1]["end"] == len(texts[line["answer_id"]].rstrip())
        assert all(word["weight"] > 0 for word in line["words"])


def test_a_student_keeps_their_score_when_the_file_is_sorted_or_grows(workspace):
    options = ReadOptions(answer_columns=("Q",), score_columns=("Mark",))
    add(workspace, options=options, a_csv="Your full name,Q,Mark\nAnn,same,2\nBob,same,0\n")
    later = "Your full name,Q,Mark\nZed,same,1\nBob,same,0\nAnn,same,2\n"
    dataset, report = add(workspace, options=options, a_csv=later)
    assert (report.changes, [a.score for a in load_answers(dataset)]) == (
        ["Added 1 answer."],
        [2, 0, 1],
    )
    add(workspace, "long", a_csv="name,text\nAnn,a\nBob,b\n")
    assert add(workspace, "long", a_csv="name,text\nCy,c\nBob,b\nAnn,a\n")[1].changes == [
        "Added 1 answer."
    ]


def test_an_export_never_replaces_a_score_given_here(workspace):
    dataset, _ = add(workspace, options=ReadOptions(zero_is_ungraded=True), a_csv=CANVAS)
    wet = load_answers(dataset)[2]
    give_scores(dataset, [wet], 2.0)
    notes = add(workspace, a_csv=CANVAS)[1].notes
    assert (wet.score, load_answers(dataset)[2].score) == (None, 2)
    assert "The file's scores do not replace 1 score given on the Grade page." in notes


@pytest.mark.parametrize(
    ("text", "options", "wanted"),
    [
        (
            ",Who,Answer\n0,a,light\n1,b,dark\n",
            {"text": "Answer"},
            [("light", None), ("dark", None)],
        ),
        ("text,class,note\nfirst,a,b\ntext,a,points\n", {}, [("first", None), ("text", None)]),
        ("Biology quiz, week 3\nname,text\nAnn,a\n", {}, [("a", None)]),
        ("Quiz 3,7B\nName,Answer\nAnn,a\n", {"text": "Answer"}, [("a", None)]),
        ("Score,Why\n7 / 10,light\n", {"text": "Why", "score": ""}, [("light", None)]),
        ("text,score\na,-- / 2\nb,1.00 / 2\n", {}, [("a", None), ("b", 1)]),
        ("Last name,First name,Response 1\nA,B,x\nSum,C,y\n", {}, [("x", None), ("y", None)]),
    ],
)
def test_a_forms_odd_cells_lose_no_row(workspace, text, options, wanted):
    assert [
        row[1:] for row in scored(add(workspace, options=ReadOptions(options), a_csv=text)[0])
    ] == wanted


@pytest.mark.parametrize(
    ("header", "is_stored"),
    [
        *(
            (header, False)
            for header in (
                "What is your name?",
                "Name (first and last)",
                "お名前（フルネーム）",
                "Child's name (optional)",
                "E-mail",
            )
        ),
        *(
            (header, True)
            for header in (
                "Name the gas",
                "question name",
                "名" + "iß" * 29 + "x",
                "school",
                "class",
            )
        ),
    ],
)
def test_a_header_of_names_is_told_from_one_that_has_the_word(workspace, header, is_stored):
    dataset, _ = add(workspace, a_csv=f"text,{header}\na,b\n")
    assert bool(load_answers(dataset)[0].extra) == is_stored


def test_a_one_question_export_and_a_bare_rubric_go_to_the_question_that_was_named(workspace):
    files = {"r_csv": "keyphrase\nosmosis\n", "a_csv": moodle_responses([["Osmosis."]])}
    for name, options in (("1", None), ("raisin", ReadOptions(question_id="raisin"))):
        [question] = load_questions(add(workspace, name, options, **files)[0]).values()
        assert (question.question_id, question.rubric.items) == (name, ("osmosis",))
