"""Encodings, missing scores and teachers' own sheets."""

import pytest
from conftest import add

from sag_core.errors import InputError
from sag_core.formats import ReadOptions, Upload, read_files
from sag_core.formats.files.writing import Table
from sag_core.formats.layouts.riken import question_and_split
from sag_core.store.datasets import load_answers, load_questions
from sag_core.store.imports import import_bundle
from sag_core.store.merging.matching import ImportOptions

SENTENCES = {
    "mac_roman": ["La marée dépend de la lune.", "L'eau de mer est très salée.", "Ça flotte déjà."],
    "cp1252": ["Die Flüsse spülen Salz ins Meer.", "Der Mond zieht größere Wellen an."],
    "gbk": ["月球的引力造成了潮汐。", "河流把盐带进大海。", "船排开了很多水。"],
    "euc_jp": ["月の引力で潮が満ちるから。", "川が塩を海へ運ぶから。"],
    "cp1256": ["القمر يجذب ماء البحر.", "الأنهار تحمل الملح إلى البحر."],
    "cp1251": ["Луна притягивает воду океана.", "Реки приносят соль в море."],
}


def texts(name, data, **options):
    return [e.record.text for e in read_files([Upload(name, data)], ReadOptions(**options)).answers]


@pytest.mark.parametrize("encoding", SENTENCES)
def test_a_legacy_encoding_is_detected_and_named(encoding):
    data = "\r\n".join(["text", *SENTENCES[encoding]]).encode(encoding)
    assert texts("a.csv", data) == SENTENCES[encoding]
    assert "the encoding was detected as" in read_files([Upload("a.csv", data)]).notes[0]


def test_a_stated_encoding_holds_for_the_files_that_are_not_unicode():
    files = [Upload("a.csv", "text\nψ\n".encode("cp1253")), Upload("b.csv", "text\né\n".encode())]
    bundle = read_files(files, ReadOptions(encoding="cp1253"))
    assert ([entry.record.text for entry in bundle.answers], bundle.notes) == (["ψ", "é"], [])
    for encoding, cause in (("ascii", "not text in the encoding"), ("greekish", "not an encoding")):
        with pytest.raises(InputError, match=cause):
            read_files(files, ReadOptions(encoding=encoding))


def test_a_file_is_read_as_what_it_is_and_not_as_what_it_is_named():
    for encoding in ("utf-8", "utf-16"):
        data = '"text"\t"score"\r\n"Salt, mostly"\t"1"\r\n'.encode(encoding)
        assert texts("a.xls", data) == ["Salt, mostly"]
    assert texts("a.csv", Table(["text"], [["Tides"]]).to_xlsx()) == ["Tides"]
    with pytest.raises(InputError, match="web page or XML"):
        texts("a.xls", b"<table><tr><td>text</td></tr></table>")


@pytest.mark.parametrize("cell", ["NaN", "N/A", "#N/A", "NA", "null", " - ", "—", "Not graded"])
def test_a_word_for_a_missing_score_is_ungraded_in_every_score_column(workspace, cell):
    table = f"text,score,score2,score:A\n{cell},{cell},{cell},{cell}\nb,1,1,1\n"
    answer, _ = load_answers(add(workspace, a_csv=table)[0])
    assert (answer.text, answer.score, answer.score2, answer.item_scores) == (cell, None, None, {})


def test_a_label_outranks_a_word_for_a_missing_score(workspace):
    options = ReadOptions(score_labels=("-", "+"))
    dataset, _ = add(workspace, options=options, a_csv="text,score\na,-\nb,+\nc,n/a\n")
    assert [answer.score for answer in load_answers(dataset)] == [0, 1, None]


@pytest.mark.parametrize("placeholder", ["-1", "99"])
def test_a_stored_placeholder_is_cleared_once_the_user_says_so(workspace, placeholder):
    table = f"answer_id,text,score,score2\n1,a,3,3\n2,b,{placeholder}.0,{placeholder}\n"
    bundle = read_files([Upload("a.csv", table.encode())])
    import_bundle(workspace, "d", bundle, ImportOptions(graded=(float(placeholder),)))
    dataset, _ = add(workspace, options=ReadOptions(ungraded=(placeholder,)), a_csv=table)
    assert [(a.score, a.score2) for a in load_answers(dataset)] == [(3, 3), (None, None)]
    assert str(load_questions(dataset)["q1"].scale) == "0 to 3"


@pytest.mark.parametrize("scores", [(-2, -1, 1), (60, 99, 100)])
def test_a_score_among_its_neighbours_is_no_placeholder(scores):
    table = "text,score\n" + "".join(f"a,{score}\n" for score in scores)
    assert read_files([Upload("a.csv", table.encode())]).doubts == []


@pytest.mark.parametrize(
    ("table", "name", "top"),
    [
        ("Question,Sample answer\nWhat moves tides?,The moon.\n", "What moves tides?", None),
        ("Unit 4\nNo.;Question;Correct answer;Points\n7;What moves tides?;The moon.;3\n", "7", 3),
        ("Question,Question text,Answer key\nQ2,What moves tides?,The moon.\n", "Q2", None),
        ("question_id,問題,模範解答\nt,What moves tides?,The moon.\n", "t", None),
    ],
)
def test_a_teachers_sheet_of_questions_is_read_as_questions(workspace, table, name, top):
    dataset, _ = add(workspace, a_csv=table)
    [question] = load_questions(dataset).values()
    assert (question.question_id, question.max_score, load_answers(dataset)) == (name, top, [])
    assert (question.prompt, question.reference) == ("What moves tides?", "The moon.")


def test_further_model_answers_get_our_names(workspace):
    for table in (
        "question_id,reference,Reference 2\n",
        "Question,Model answer 1,Model answer 2\n",
    ):
        question = load_questions(add(workspace, table[:3], a_csv=f"{table}Why?,a,b\n")[0])["Why?"]
        assert (question.reference, question.extra) == ("a", {"reference2": "b"})


def test_questions_and_answers_are_never_taken_for_each_other(workspace):
    unsure = "text,Model answer\nWhat moves tides?,The moon.\nName a salt.,NaCl\n"
    with_points = "text,reference,score\nWhat moves tides?,The moon.,2\nWhy salty?,Rocks.,1\n"
    for table in (unsure, with_points):
        with pytest.raises(InputError, match="looks like questions"):
            add(workspace, a_csv=table)
    for column, count in (("prompt", 0), ("text", 2)):
        dataset, _ = add(workspace, column, ReadOptions({column: "text"}), a_csv=with_points)
        assert len(load_answers(dataset)) == count
    dataset, _ = add(workspace, a_csv="text,reference\nwind,The moon.\nmoon,The moon.\n")
    assert len(load_answers(dataset)) == 2
    with pytest.raises(InputError, match="Answers need a “text” column"):
        add(workspace, a_csv="Question,Model answer,Student answer\nWhy?,The moon.,wind\n")


@pytest.mark.parametrize(
    ("stem", "wanted"),
    [
        ("Y15_2-3_1_5_train.400.3", ("Y15_2-3_1_5", "train")),
        ("Y15_2-3_1_5_dev.3", ("Y15_2-3_1_5", "dev")),
        ("Y15.test", ("Y15", "test")),
        ("Y15_2-3_1_5", ("Y15_2-3_1_5", None)),
        ("contest.1", ("contest.1", None)),
    ],
)
def test_a_riken_files_name_gives_its_question_and_split(stem, wanted):
    assert question_and_split(stem) == wanted
