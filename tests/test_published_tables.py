"""Tables as people publish them: questions on the answers' rows, JSON, and other headers."""

import json
import random
import shlex

import pandas as pd
import pytest
from conftest import add
from test_formats import workbook
from test_pages import click, keep_main_module, opened  # noqa: F401
from test_upload_doubts import labelled, saved, uploaded

import sag_core
from sag_core.classroom.hand_back.originals import read_original
from sag_core.errors import InputError
from sag_core.formats import ReadOptions, Upload, read_files
from sag_core.formats.files.writing import Table
from sag_core.formats.tables.predictions import read_predictions
from sag_core.store.datasets import get_dataset, load_answers, load_questions
from sag_core.store.merging.matching import ImportOptions
from sag_core.store.merging.merge import Contents, merge

PUDDLE, NAIL = "Why does a puddle dry up?", "Why does a nail rust?"
FLAT = (
    "Question,Model Answer,Response,Mark\n"
    f"{PUDDLE},It evaporates.,The sun.,1\n{NAIL},Iron oxidises.,It is old.,0\n"
    f"{PUDDLE},It evaporates.,Vapour.,2\n"
)


def as_file(name, content):
    if not isinstance(content, str | bytes):
        lines = content if name.endswith("l") else [content]
        content = "".join(json.dumps(line) + "\n" for line in lines)
    return Upload(name, content if isinstance(content, bytes) else content.encode())


def merged(content, name="a.csv", before=None, **options):
    bundle = read_files([as_file(name, content)], ReadOptions(**options))
    return merge(before.contents if before else Contents(), bundle, ImportOptions())


def rows_of(result):
    return [(a.question_id, a.text, a.score) for a in result.contents.answers.values()]


def refusal(content, name="a.csv", **options):
    with pytest.raises(InputError) as error:
        merged(content, name, **options)
    [problem] = error.value.problems
    return problem


def random_data_set(draw):
    """Return the rows of a questions table and of an answers table."""
    pieces = ["water", "007", "None", 'a "b"', "x, y; z", "蒸発", "😀", "\n", "\t", "=1", "a<b"]

    def text():
        return " ".join(["It", *draw.choices(pieces, k=draw.randint(1, 12)), "is."])

    questions = [
        {"question_id": name, "prompt": f"{text()} {name}?", "reference": text()}
        | {"reference2": text(), "material": text(), "language": draw.choice(["en", "de"])}
        | {"max_score": draw.randint(2, 5), "criteria": text(), "criteria:1": text()}
        for name in draw.sample(["1", "007", "1.10", "Q b", "問2"], draw.randint(2, 4))
    ]
    answers = [
        {"question_id": question["question_id"], "answer_id": f"0{place}"}
        | {"text": draw.choice([text(), text(), ""]), "split": draw.choice(["train", "test"])}
        | {name: draw.choice([0, 1, 2, None]) for name in ("score", "rater:A", "rater:B")}
        for question in questions
        for place in range(draw.randint(1, 5))
    ]
    draw.shuffle(answers)
    return questions, answers


def written(name, rows, headers):
    """Return the rows as a file under other headers. In JSON, a dot in a header nests a field."""
    if name.endswith(("csv", "xlsx")):
        header = [headers.get(column, column) for column in rows[0]]
        cells = [["" if cell is None else str(cell) for cell in row.values()] for row in rows]
        table = Table(header, cells)
        return as_file(name, table.to_csv() if name.endswith("csv") else table.to_xlsx())
    records = [{} for _ in rows]
    for record, row in zip(records, rows, strict=True):
        for column, value in row.items():
            outer, dot, inner = headers.get(column, column).rpartition(".")
            (record.setdefault(outer, {}) if dot else record)[inner] = value
    return as_file(name, records)


@pytest.mark.parametrize("suffix", ["csv", "xlsx", "json", "jsonl"])
def test_a_data_set_is_the_same_in_any_layout_and_under_any_headers(suffix):
    for seed in range(2 if suffix == "xlsx" else 25):
        draw = random.Random(seed)
        questions, answers = random_data_set(draw)
        by_id = {question["question_id"]: question for question in questions}
        flat = [by_id[answer["question_id"]] | answer for answer in answers]
        renamed = draw.sample(list(flat[0]), draw.randint(0, len(flat[0])))
        headers = {c: f"{draw.choice(['', 'item.'])}Field {n}" for n, c in enumerate(renamed)}
        clean = [written("q.csv", questions, {}), written("a.csv", answers, {})]
        expected = merge(Contents(), read_files(clean), ImportOptions()).contents
        assert {key: answer.text for key, answer in expected.answers.items()} == {
            (row["question_id"], row["answer_id"]): row["text"] for row in answers
        }
        for tables in ([flat], [questions, answers]):
            files = [written(f"{n}.{suffix}", rows, headers) for n, rows in enumerate(tables)]
            bundle = read_files(files, ReadOptions(headers))
            assert merge(Contents(), bundle, ImportOptions()).contents == expected


def test_questions_with_no_id_are_told_apart_by_their_prompt_in_every_import(workspace):
    start = "Read the passage about the water cycle and then say why "
    add(workspace, a_csv=f"prompt,text\n{start}it rains.,a\n{NAIL},b\n")
    add(workspace, q_csv=f"question_id,prompt\n7,{PUDDLE}\n")
    add(workspace, b_csv=f"prompt,text\n{start}it snows.,c\n{PUDDLE},d\n{start} it rains.,e\n")
    answers = sag_core.open_dataset("d").answers()
    groups = answers.groupby("question_id").text.sum()
    assert (sorted(groups), groups["7"], groups[NAIL]) == (["ae", "b", "c", "d"], "d", "b")


def test_a_question_on_its_first_row_alone_holds_for_those_below():
    result = merged(f"prompt,max_score,text,score\n{PUDDLE},2,a,1.5\n,,b,0\n{NAIL},1,c,1\n,,d,0\n")
    assert [row[0] for row in rows_of(result)] == [PUDDLE, PUDDLE, NAIL, NAIL]
    assert result.contents.questions[PUDDLE].scale.levels == (0, 1, 1.5, 2)
    assert "row 3: its prompt is empty" in refusal("prompt,text\nWhy?,a\n,b\nWhy?,c\n")


def test_rows_that_disagree_about_their_question_are_refused_once():
    rows = f"question_id,prompt,max_score,text\n1,{PUDDLE},2,a\n1,{NAIL},2.0,b\n1,{NAIL},2,c\n"
    problem = refusal(rows)
    assert f"row 3: question “1” has the prompt “{NAIL}” here, and “{PUDDLE}” in" in problem
    [question] = merged(rows, columns={"prompt": ""}).contents.questions.values()
    assert (question.prompt, question.max_score) == ("", 2)


def test_rows_neither_overwrite_a_stored_question_nor_join_another_one():
    rows = "question_id,prompt,reference,text\n1,Why does ice {}?,{},{}\n"
    before = merged(rows.format("melt", "Heat.", "a"))
    after = merged(rows.format("melt", "Sun.", "b"), before=before)
    assert after.contents.questions["1"].reference == "Heat."
    assert "another reference for 1 question, which is not taken" in " ".join(after.notes)
    with pytest.raises(InputError, match="--same-quiz"):
        merged(rows.format("float", "Heat.", "b"), before=before)


def test_a_students_own_language_is_not_the_questions():
    result = merged("question_id,prompt,language,text\n1,Why?,de,a\n1,Why?,tr,b\n")
    assert [answer.extra for answer in result.contents.answers.values()] == [
        {"language": "de"},
        {"language": "tr"},
    ]


def test_a_column_of_questions_keeps_them_apart_and_unread_columns_are_named():
    result = merged(FLAT, columns={"text": "Response"})
    assert list(result.contents.questions) == [PUDDLE, NAIL]
    assert "“Model Answer” looks like a model answer; “Mark” looks like a score" in result.notes[1]


TWO = [{"text": "a", "score": 1}, {"text": "b", "score": None}]
FRAME = pd.DataFrame(TWO)


@pytest.mark.parametrize(
    ("content", "columns"),
    [
        ({"version": 1, "data": TWO}, {}),
        ({"train": TWO[:1], "test": TWO[1:]}, {}),
        ({"text": ["a", "b"], "score": [1, float("nan")]}, {}),
        *((FRAME.to_json(orient=o), {}) for o in ("columns", "index", "split", "table")),
        ([{"id": n, "data": row} for n, row in enumerate(TWO)], "text=data.text score=data.score"),
        ([{"text": "Why?", "answers": TWO}], "text=answers.text"),
        ([{"work": TWO}], "text=work.text"),
        ([{"answers": ["a", "b"], "scores": [1, None]}], "text=answers score=scores"),
        ([row | {"predictions": [{"score": 0}, {"score": 2}]} for row in TWO], {}),
        ([{"text": r["text"], "marks": [{"by": r["score"]}]} for r in TWO], "score=marks[0].by"),
    ],
)
def test_json_in_any_usual_shape_is_a_table(content, columns):
    columns = dict(pair.split("=") for pair in columns.split()) if columns else {}
    assert rows_of(merged(content, "a.json", columns=columns)) == [
        ("q1", "a", 1),
        ("q1", "b", None),
    ]


def test_a_question_with_an_empty_list_of_answers_is_named_as_left_out():
    records = [{"prompt": PUDDLE, "answers": TWO}, {"prompt": NAIL, "answers": []}]
    notes = read_files([as_file("a.json", records)]).notes
    assert "a.json: 1 record with nothing in “answers” gave no answer or question." in notes


def test_a_list_of_answers_is_no_tools_export():
    records = [{"id": 1, "question": PUDDLE, "answer": "accept", "annotator": 2, "score": 1}]
    assert "--column text=answer " in refusal(records, "a.jsonl")
    nested = [{"text": PUDDLE, "answers": TWO}]
    assert "--column text=answers.text --column prompt=text" in refusal(nested, "a.jsonl")
    assert "line 1: “text” is a list" in refusal([{"text": ["a", "b"], "n": 1}], "a.jsonl")
    assert "line 2: it holds half a character" in refusal([*TWO[:1], {"text": "\ud83d"}], "a.jsonl")
    listed = merged([{"prompt": PUDDLE, "reference": ["x", "y"], "text": "a"}], "a.jsonl")
    assert listed.contents.questions[PUDDLE].references == ("x", "y")


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (FLAT, "text=Response prompt=Question 'reference=Model Answer' score=Mark"),
        (
            "id,question,desired_answer,student_answer,score_me,score_other,score_avg\n"
            "1.1,Why so?,Heat.,a,1,2,1.5\n1.1,Why so?,Heat.,b,0,0,0\n",
            "text=student_answer prompt=question question_id=id reference=desired_answer "
            "score=score_avg rater:me=score_me rater:other=score_other",
        ),
        (
            "QuestionID,StudentAnswer,Answer,Score1,Score2\n1,a,Heat.,1,2\n1,b,Heat.,0,0\n",
            "text=StudentAnswer reference=Answer score=Score1",
        ),
        ("Name,Q1,Q2,Q1 points,Q3\nAnn Lee,a,b,1,c\n", "Q1 Q2 Q3 'Q1 points' '' ''"),
        (
            "item,question,criteria_for_scoring\n1,Why so?,Names heat.\n",
            "prompt=question question_id=item criteria=criteria_for_scoring",
        ),
    ],
)
def test_the_command_prints_options_that_read_the_file(workspace, sag, tmp_path, content, expected):
    (file := tmp_path / "a.csv").write_text(content)
    options = shlex.split(sag("import", "d", file, fails=True).rpartition("If so, give ")[2])
    assert options[1::2] == shlex.split(expected)
    assert "Added" in sag("import", "d", file, *options)


def test_the_library_names_the_arguments_that_read_the_file(workspace):
    frame = pd.DataFrame({"Student's answer": ["a"], "Mark": [1]})
    with pytest.raises(InputError) as error:
        sag_core.load(frame)
    assert str(error.value).endswith(
        """give columns={'text': "Student's answer", 'score': 'Mark'}"""
    )


def test_true_and_false_are_the_scores_1_and_0(workspace):
    frame = pd.DataFrame({"text": ["a", "b"], "score": [True, False], "rater:A": [True, None]})
    assert list(sag_core.load(frame).answers().score) == [1, 0]
    assert "Write its scores in one way" in refusal("text,score\na,TRUE\nb,3\n")
    with pytest.raises(InputError, match=r"score_labels=\['wrong', 'right'\]. .* with ungraded"):
        sag_core.load(frame.assign(score="good"))


def test_the_page_starts_with_the_suggested_columns(workspace):
    page = uploaded(FLAT)
    labelled(page.selectbox, "Criteria").set_value("Model Answer")
    labelled(page.selectbox, "Model answer").set_value("").run()
    assert saved(workspace, page) == [("The sun.", 1), ("It is old.", 0), ("Vapour.", 2)]
    dataset = get_dataset(workspace, "class")
    assert load_questions(dataset)[NAIL].criteria == "Iron oxidises."
    assert len(read_original(dataset, [as_file("a.csv", FLAT)], ReadOptions()).answers) == 3
    page = uploaded("Name,Q1,Q2,Q3\nAnn Lee,a,b,c\n")
    assert labelled(page.multiselect, "Columns of answers").value == ["Q1", "Q2", "Q3"]


def test_the_page_reads_columns_as_rubric_items_scores(workspace):
    page = uploaded("text,score,Source,Change\nThe air.,1,1,0\nThe air condenses.,2,1,1\n")
    labelled(page.multiselect, "Each rubric item's").set_value(["Source", "Change"]).run()
    saved(workspace, page)
    first, _ = load_answers(get_dataset(workspace, "class"))
    assert (first.item_scores, first.extra) == ({"Source": 1, "Change": 0}, {})


SURVEY = [
    ["StartDate", "IPAddress", "Q1"],
    ["Start Date", "IP Address", PUDDLE],
    [json.dumps({"ImportId": name}) for name in ("startDate", "ipAddress", "QID1_TEXT")],
    ["2025-03-04 09:00", "192.0.2.1", "The sun."],
]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", Table(SURVEY[0], SURVEY[1:]).to_csv()),
        ("a.xlsx", workbook(a=[*SURVEY[:2], SURVEY[3]])),
    ],
    ids=["csv", "xlsx"],
)
def test_qualtrics_further_header_rows_give_the_prompts(name, content):
    result = merged(content, name, answer_columns=("Q1",))
    assert rows_of(result) == [("Q1", "The sun.", None)]
    assert result.contents.questions["Q1"].prompt == PUDDLE


def test_blackboards_shuffled_questions_are_told_by_their_text():
    block = ["Question ID", "Question", "Answer", "Possible Points", "Auto Score", "Manual Score"]
    one, two = "Question ID 1", "Question ID 2"
    first = [one, f"<p>{PUDDLE}</p>", "Sun &amp; wind</p> <p>do.", "3", "0", "2"]
    second = [two, NAIL, "a<b", "", "1", ""]
    third = [one, NAIL, "<Unanswered>", "3", "", "Needs Grading"]
    header = ["Username", *(f"{name} {n}" for n in (1, 2) for name in block)]
    wide = Table(header, [["u1", *first, *second], ["u2", *third, *[""] * 6]])
    long = Table(["Username", *block], [["u1", *first], ["u1", *second], ["u2", *third]])
    for table in (wide, long):
        result = merged(table.to_csv())
        assert rows_of(result) == [
            (PUDDLE, "Sun & wind\ndo.", 2),
            (NAIL, "a<b", 1),
            (NAIL, "", None),
        ]
        assert [question.max_score for question in result.contents.questions.values()] == [3, 3]
        assert not any(answer.extra for answer in result.contents.answers.values())


def test_answers_are_taken_out_of_json_cells():
    cells = ['{"ans": "It\\u2019s hot."}', "{}", '{"a": "x", "b": "y"}']
    table = Table(["given", "n"], [[cell, "1"] for cell in cells]).to_csv()
    result = merged(table, columns={"text": "given"})
    assert [text for _, text, _ in rows_of(result)] == ["It’s hot.", "", cells[2]]
    assert "as in text=given.a" in result.notes[1]
    assert [row[1] for row in rows_of(merged(table, columns={"text": "given.b"}))] == ["", "", "y"]
    assert rows_of(merged(table.replace("given", "text")))[0][1] == cells[0]


def test_a_stray_carriage_return_stays_in_its_cell():
    assert rows_of(merged("text,score\na\rb,1\nc,0\n")) == [("q1", "a\rb", 1), ("q1", "c", 0)]
    assert "WebAnno TSV" in refusal("#FORMAT=WebAnno TSV 3.3\n1-1\t0-3\tThe\t_\n", "a.tsv")


def test_one_mapping_serves_files_with_and_without_its_headers():
    files = [as_file("a.csv", "item,text\n1,a\n"), as_file("q.csv", "question_id,prompt\n1,Why?\n")]
    bundle = read_files(files, ReadOptions({"question_id": "item"}))
    assert [e.record.question_id for e in (*bundle.answers, *bundle.questions)] == ["1", "1"]


def test_a_batch_of_replies_is_attached_and_each_bad_record_listed(workspace, tmp_path):
    def call(name, content):
        body = {"choices": [{"message": {"content": content}}]}
        return json.dumps({"custom_id": name, "response": {"body": body}, "error": None})

    lines = [
        json.dumps({"custom_id": "1", "response": None, "error": {"message": "Too many."}}),
        call("1", '```json\n{"score": 2, "reason": "Whole."}\n```'),
        call("2", "1")[:40],
        call("3", '<think>{"score": 2}</think>{"score": 0}'),
        call("4", "1"),
    ]
    (file := tmp_path / "batch.jsonl").write_text("\n".join(lines))
    add(workspace, a_csv="answer_id,text,score\n1,a,2\n2,b,1\n3,c,0\n4,d,1\n")
    run = sag_core.open_dataset("d").attach("R", predictions=file)
    scored = run.predictions().dropna(subset="predicted")
    assert dict(zip(scored.answer_id, scored.predicted, strict=True)) == {"1": 2, "3": 0, "4": 1}
    failed, damaged = run.score_results().table("problems").Problem
    assert (failed, damaged[:20]) == ("The call gave no reply. Too many.", "It is not valid JSON")
    assert read_predictions([as_file("b.jsonl", lines[1])], ReadOptions())[0].rationale == "Whole."


def test_a_bad_row_of_outputs_does_not_take_the_next_ones_along():
    table = 'answer_id,predicted,rationale\n1,2,"open\n2,1,fine\n3,0,a,b\n4,1,"x"\n'
    rows = read_predictions([as_file("o.csv", table)], ReadOptions())
    assert [(row.where[-1], row.predicted, row.fault[:14]) for row in rows] == [
        ("3", "1", ""),
        ("5", "1", ""),
        ("2", "", "A double quote"),
        ("4", "", "It has 4 cells"),
    ]
