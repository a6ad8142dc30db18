import io
import json

import pytest
import xlsxwriter
from hypothesis import given, settings
from hypothesis import strategies as st

from sag_core.errors import InputError
from sag_core.formats import ReadOptions, Upload, gather_files, read_files
from sag_core.formats.tables.answers import answers_table
from sag_core.formats.tables.templates import template_files
from sag_core.records import Answer, Span
from sag_core.text import passage_of

CLEAN = 'answer_id,text,score\n007,"Café, then\nmore",0.5\n2,None,1\n3,,\n'
EXPECTED = [("007", "Café, then\nmore", 0.5), ("2", "None", 1), ("3", "", None)]


def read(data, name="a.csv", columns=None):
    return read_files(
        [Upload(name, data if isinstance(data, bytes) else data.encode())],
        ReadOptions(columns or {}),
    )


def answers(*arguments):
    return [(e.record.answer_id, e.record.text, e.record.score) for e in read(*arguments).answers]


def workbook(**sheets):
    buffer = io.BytesIO()
    with xlsxwriter.Workbook(buffer) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for index, row in enumerate(rows):
                sheet.write_row(index, 0, row)
    return buffer.getvalue()


@pytest.mark.parametrize(
    "data",
    [
        CLEAN,
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.encode("cp1252"),
        'answer_id;text;score\r\n007;"Café, then\nmore";0,5\r\n2;None;1\r\n3;;\r\n',
        'answer_id\ttext\tscore\n007\t"Café, then\nmore"\t0.5\n2\tNone\t1\n3\t\t\n',
        "Class 3B, text answers\n\n" + CLEAN + ",,\n\n",
        CLEAN.replace("answer_id,text,score", " Answer ID ,TEXT,Score,"),
    ],
)
def test_a_file_reads_the_same_however_it_was_saved(data):
    assert answers(data) == EXPECTED


def test_japanese_windows_encoding_and_full_width_digits():
    assert answers("answer_id,text,score\n1,海から陸へ風が吹く①,２\n".encode("cp932")) == [
        ("1", "海から陸へ風が吹く①", 2)
    ]


def test_words_that_look_like_missing_values_stay_as_typed():
    assert [text for _, text, _ in answers("text\nN/A\nnull\nNaN\n 007 \n")] == [
        "N/A",
        "null",
        "NaN",
        " 007 ",
    ]


def test_a_workbook_gives_each_sheet_to_its_reader():
    data = workbook(
        Answers=[["answer_id", "text", "score"], [7, 42, 0.1 + 0.2]],
        Rubric=[["question_id", "keyphrase"], ["q1", "cell"]],
        Notes=[["Marked on Friday"]],
    )
    bundle = read(data, "a.xlsx")
    assert answers(data, "a.xlsx") == [("7", "42", 0.3)]
    assert bundle.rubric[0].record[1].keyphrase == "cell"
    assert "holds 1 answer as a number" in bundle.notes[0]
    assert bundle.notes[1] == "a.xlsx, sheet Notes is none of the tables, and was left out."


def test_tab_separated_text_may_hold_bare_quotes():
    assert answers('answer_id\ttext\n1\t"Yes" he said\n') == [("1", '"Yes" he said', None)]


def test_stray_quotes_do_not_join_rows():
    data = 'answer_id\ttext\tscore\n1\t"energy\t1\n2\tno\t0\n3\tit is 5"\t2\n'
    assert answers(data) == [("1", '"energy', 1), ("2", "no", 0), ("3", 'it is 5"', 2)]


def test_an_empty_line_in_a_lone_text_column_is_a_blank_answer():
    assert [text for _, text, _ in answers("text\na\n\nb\n\n")] == ["a", "", "b"]


def test_a_mapped_column_does_not_clash_with_the_files_own():
    answer = read("text,Response\nWhy?,Because\n", "a.csv", {"text": "Response"}).answers[0].record
    assert (answer.text, answer.extra) == ("Because", {"text (original)": "Why?"})


def test_made_ids_survive_scoring_the_file():
    ids = [
        [row[0] for row in answers(data)]
        for data in ("text\na\nb\n", "text;score\r\na;1\r\nb;0\r\n")
    ]
    assert ids[0] == ids[1] != [row[0] for row in answers("text\na\nc\n")]


def test_a_mapped_column_is_read_as_ours():
    assert answers("Id,Response\n1,hi\n", "a.csv", {"text": "response", "answer_id": "Id"}) == [
        ("1", "hi", None)
    ]


@pytest.mark.parametrize(
    ("name", "data", "message"),
    [
        (
            "a.csv",
            "text,score\na,1\nb,good\n",
            "a.csv, row 3: score is “good”, which is not a number",
        ),
        ("a.csv", "text,score\na,inf\n", "row 2: score is “inf”"),
        ("a.csv", 'text,score\na,"1,000"\n', "could be 1000 or 1.000"),
        ("a.csv", "text,score\nyes, it is,1\n", "row 2: it has 3 cells and the header has 2"),
        ("a.csv", "answer_id,text\n1,a\nTotal: 1\n", "row 3: it has 1 cells"),
        ("a.csv", 'text,score\n"open,1\nb,2\n', "row 2: a double quote is never closed"),
        ("a.csv", "text,Text\na,b\n", "the column “text” appears 2 times"),
        ("a.csv", "text,split\na,later\n", "must be one of train, dev, test"),
        (
            "a.csv",
            "question_id,answer_id,response,prompt\n1,1,a,b\n",
            "Answers need a “text” column",
        ),
        ("a.csv", "answer_id,text,score\n1,a,1\nTotal,,1\n", "row 3: “Total” looks like a summary"),
        ("a.csv", "", "a.csv: the file is empty"),
        ("q.csv", "question_id,points_to_score\n1,1-2\n", "points:score pairs"),
        ("r.csv", "question_id,keyphrase\n1,\n", "r.csv, row 2"),
        ("a.xlsx", "text\na\n", "cannot be opened as a workbook"),
        (
            "h.jsonl",
            '{"answer_id": "1", "annotator": "a", "spans": []}\n{oops',
            "line 2: it is not valid JSON",
        ),
        ("h.jsonl", '\n{"answer_id": "1", "annotator": "a"}', "line 2: it lacks the field “spans”"),
        ("h.jsonl", '{"answer_id": "1", "annotator": "\\ud800", "spans": []}', "line 1"),
        ("h.jsonl", "[" * 100_000, "nested too deeply"),
    ],
    ids=lambda value: value[:30],
)
def test_bad_input_names_the_file_the_row_and_the_cause(name, data, message):
    with pytest.raises(InputError, match=message):
        read(data, name)


def test_every_cause_is_reported_at_once_and_only_once():
    with pytest.raises(InputError) as error:
        read("text,score\na,x\nb,y\nc,2-Feb\nd,2025-02-01\ne,z\n")
    words, dates = error.value.problems
    assert words.endswith("The same goes for 2 more rows: 3, 6. They have “y”, “z”.")
    assert "row 4: score is the date “2-Feb”. A spreadsheet turns" in dates


@settings(deadline=None, derandomize=True, max_examples=40)
@given(
    st.lists(
        st.text(st.sampled_from('=+-@a ,;"\t\r\n_x0D😀𠮷ｶﾞ'), max_size=12), min_size=1, max_size=4
    )
)
def test_text_survives_csv_and_workbook_round_trips(texts):
    records = [Answer("1", f"0{n}", text, extra={"class": "=A1"}) for n, text in enumerate(texts)]
    table = answers_table(records)
    for name, data in (("a.csv", table.to_csv()), ("a.xlsx", table.to_xlsx())):
        assert [entry.record for entry in read(data, name).answers] == records


def test_the_templates_are_one_of_each_table():
    bundle = read_files(Upload(name, data) for name, data in template_files().items())
    assert [
        len(table)
        for table in (bundle.answers, bundle.questions, bundle.rubric, bundle.annotations)
    ] == [3, 1, 3, 1]


def test_a_folder_gives_its_tables_and_not_side_files(tmp_path):
    for name in ("answers.csv", "._answers.csv", "~$open.xlsx", "LICENSE"):
        (tmp_path / name).write_text("text\na\n")
    assert [upload.name for upload in gather_files([tmp_path])] == [str(tmp_path / "answers.csv")]


RIKEN = {
    "id": 3,
    "mecab": "西洋 で は \u3000 説得 する",
    "score": 4,
    "A_Score": 2,
    "B_Score": 3,
    "Miss_Score": -1,
}


def test_riken_keeps_its_own_words_and_marks_each_item():
    record = {**RIKEN, "A": "1 1 1 0 0 0", "C_B": "0 0 0 0 0 1 1 0 0"}
    bundle = read(json.dumps([record]), "Y14_1_test.json")
    answer = bundle.answers[0].record
    assert (answer.key, answer.split, answer.text) == (
        ("Y14_1", "3"),
        "test",
        "西洋では\u3000説得する",
    )
    assert (answer.item_scores, answer.extra) == ({"A": 2, "B": 3}, {"Miss_Score": "-1"})
    assert [word.text for word in passage_of(answer, "ja").words] == [
        "西洋",
        "で",
        "は",
        "説得",
        "する",
    ]
    assert bundle.annotations[0].record.spans == (
        Span(0, 4, "positive", "A"),
        Span(5, 7, "positive", "B"),
    )
    assert read(answers_table([answer]).to_csv()).answers[0].record == answer


def test_riken_flags_must_match_the_words():
    with pytest.raises(InputError, match="record 1: A must be a 0 or a 1 for each of the 6 words"):
        read(json.dumps([{**RIKEN, "A": "1 0"}]), "q.json")
