import json
from collections import Counter
from dataclasses import replace

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from conftest import add, current, on_both, planted_files, trained

from sag_core.classroom.exports import TABLES, export_text
from sag_core.errors import InputError, SagError
from sag_core.formats import Upload, gather_files, read_files
from sag_core.store.database import schema
from sag_core.store.database.engine import open_engine
from sag_core.store.datasets import (
    delete_dataset,
    get_dataset,
    list_datasets,
    load_annotations,
    load_answers,
    load_questions,
)
from sag_core.store.deleting.trash import list_trash, remove_for_good
from sag_core.store.deleting.undo import undo_import
from sag_core.store.imports import import_bundle, list_imports, preview_import
from sag_core.store.results.runs import get_run, load_graded
from sag_core.store.workspace import open_workspace

pytestmark = on_both
ANSWERS = "answer_id,text,score,class\n1,a 😀 b,0,3B\n2,c,2,3A\n"


def marks(annotator="p", start=0, end=1, **more):
    return json.dumps(
        {"answer_id": "1", "annotator": annotator, "spans": [{"start": start, "end": end}], **more}
    )


def exported(dataset):
    return [export_text(dataset, table) for table in TABLES]


def test_migrations_give_the_schema(workspace):
    with workspace.reading() as connection:
        assert compare_metadata(MigrationContext.configure(connection), schema.metadata) == []


def test_a_folder_from_a_newer_version_is_refused(workspace):
    with workspace.writing() as connection:
        connection.exec_driver_sql("UPDATE alembic_version SET version_num = '9999'")
    with pytest.raises(SagError, match="newer SAG Lens"):
        open_engine.__wrapped__(workspace.home)


def test_an_export_imports_as_the_same_data_set(workspace):
    first, _ = add(workspace, **planted_files(30, 5))
    names = ("answers_csv", "questions_csv", "rubric_csv", "marks_jsonl")
    second, _ = add(workspace, "copy", **dict(zip(names, exported(first), strict=True)))
    for load in (load_answers, load_annotations):
        assert load(second) == load(first)
    # An export states the language that was detected.
    assert load_questions(second) == {
        "q1": replace(load_questions(first)["q1"], stated_language="en")
    }


def test_importing_again_updates_only_the_given_columns_and_says_so(workspace):
    add(workspace, a_csv=ANSWERS)
    assert add(workspace, a_csv=ANSWERS)[1].changes == []
    assert add(workspace, a_csv="answer_id,text\n2,c\n")[1].changes == []
    dataset, report = add(workspace, a_csv="answer_id,text,score\n2,c,1\n3,d,2\n")
    assert report.changes == ["Updated the scores of 1 answer.", "Added 1 answer."]
    assert [(a.score, a.extra) for a in load_answers(dataset)] == [
        (0, {"class": "3B"}),
        (1, {"class": "3A"}),
        (2, {}),
    ]


def test_a_rubric_and_one_annotators_marks_are_replaced(workspace):
    add(workspace, a_csv=ANSWERS, r_csv="keyphrase\nx\ny\n", h_jsonl=marks("p") + marks("q"))
    dataset, report = add(workspace, r_csv="keyphrase\nz\n", h_jsonl=marks("p", 2, 3))
    assert report.changes == ["Replaced the rubric of 1 question.", "Replaced 1 annotation."]
    assert load_questions(dataset)["q1"].rubric.items == ("z",)
    assert [(a.annotator, a.spans[0].start) for a in load_annotations(dataset)] == [
        ("p", 2),
        ("q", 0),
    ]


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"a_csv": "answer_id,text\n9,new\n1,other\n"}, "a.csv, row 3: answer 1 .* different text"),
        (
            {"a_csv": "answer_id,text\n9,x\n9,y\n"},
            "row 3: it has the same question and answer id as a.csv, row 2",
        ),
        ({"q_csv": "question_id,max_score\nq1,1\n"}, r"stored answer 2: score is 2, .* \(0 to 1\)"),
        ({"q_csv": "question_id,max_score\nq1,2.5\n"}, "list a fractional scale under levels"),
        ({"a_csv": "answer_id,text,score\n9,x,99999\n"}, "Is a score mistyped"),
        ({"h_jsonl": marks(end=6)}, "line 1: the span 0 to 6 .* has 5 characters"),
        ({"h_jsonl": marks(question_id="q2")}, "there is no answer 1 to question q2"),
    ],
)
def test_a_refused_import_changes_nothing(workspace, files, message):
    dataset, _ = add(workspace, a_csv=ANSWERS)
    before = exported(dataset)
    with pytest.raises(InputError, match=message):
        add(workspace, good_csv="question_id,prompt\nq7,Why?\n", **files)
    assert exported(dataset) == before
    assert list_datasets(workspace) == [dataset]


def test_an_item_column_in_another_case_is_the_rubrics_item(workspace):
    dataset, _ = add(workspace, a_csv="TEXT,SCORE:GAS\na,1\n", r_csv="item,keyphrase\nGas,a\n")
    assert load_answers(dataset)[0].item_scores == {"Gas": 1}


def test_a_preview_saves_nothing(workspace):
    report = preview_import(workspace, "d", read_files([Upload("a.csv", ANSWERS.encode())]))
    assert "The scale 0 to 2 was inferred from the scores of question q1." in report.notes
    assert list_datasets(workspace) == []


@pytest.mark.parametrize(
    ("scores", "question", "levels"),
    [
        ("1 4", "prompt\nq1,x", (0, 1, 2, 3, 4)),
        ("0 0.25 1", "prompt\nq1,x", (0, 0.25, 1)),
        ("1", "max_score\nq1,2", (0, 1, 2)),
        ("0.5", "levels,max_score\nq1,0 0.5 1,9", (0, 0.5, 1)),
    ],
)
def test_the_scale_is_stated_or_inferred(workspace, scores, question, levels):
    rows = "".join(f"a,{score}\n" for score in scores.split())
    dataset, _ = add(workspace, a_csv=f"text,score\n{rows}", q_csv=f"question_id,{question}\n")
    assert load_questions(dataset)["q1"].scale.levels == levels


def test_300_graded_answers_get_one_stratified_split_that_later_imports_keep(workspace):
    def rows(numbers):
        return "answer_id,text,score\n" + "".join(f"{n},t{n},{n % 3}\n" for n in numbers)

    dataset, _ = add(workspace, a_csv=rows(range(299)))
    assert {answer.split for answer in load_answers(dataset)} == {None}
    first = load_answers(add(workspace, a_csv=rows(range(300)))[0])
    assert Counter(a.split for a in first) == {"train": 240, "dev": 30, "test": 30}
    assert Counter(a.score for a in first if a.split == "test") == {0: 10, 1: 10, 2: 10}
    later = load_answers(add(workspace, a_csv=rows(range(400)))[0])
    assert later[:300] == first
    assert Counter(a.split for a in later[300:]) == {"train": 80, "dev": 10, "test": 10}


def test_undo_gives_back_what_was_there(workspace):
    dataset, _ = add(workspace, a_csv=ANSWERS, h_jsonl=marks())
    before = exported(dataset)
    add(
        workspace,
        a_csv="question_id,answer_id,text,score\nq1,2,c,5\nq2,1,new,1\n",
        r_csv="question_id,keyphrase\nq1,x\n",
        h_jsonl=marks("p", 2, 3) + marks("q"),
    )
    undo_import(current(dataset))
    assert exported(dataset) == before
    assert load_questions(dataset)["q1"].scale.highest == 2
    assert len(list_imports(dataset)) == 1


def test_a_run_keeps_its_scores_and_its_answers(workspace):
    dataset, _ = add(workspace, a_csv=ANSWERS, r_csv="keyphrase\nc\n")
    run = trained(dataset, grader="regexp-rule")
    add(workspace, a_csv="answer_id,text,score\n2,c,1\n", r_csv="keyphrase\nother\n")
    assert [graded.answer.score for graded in load_graded(run)] == [0, 2]
    assert get_run(workspace, "run").record.questions["q1"].rubric.items == ("c",)
    undo_import(current(dataset))
    with pytest.raises(SagError, match="the run “run” came after it"):
        undo_import(current(dataset))


def test_deleting_a_data_set_takes_its_runs_and_models(workspace):
    dataset, _ = add(workspace, "../outside", a_csv=ANSWERS, r_csv="keyphrase\nc\n")
    run = trained(dataset, "../../run", grader="regexp-rule")
    assert run.folder.parent == workspace.models_folder
    delete_dataset(dataset)
    remove_for_good(workspace, list_trash(workspace))
    assert not run.folder.exists()
    with pytest.raises(SagError, match="There is no run"):
        get_run(workspace, "../../run")


def test_workspaces_do_not_see_each_other(workspace):
    dataset, _ = add(workspace, a_csv=ANSWERS, r_csv="keyphrase\nc\n")
    trained(dataset, grader="regexp-rule")
    other = open_workspace(workspace.home, "other")
    for find, name in ((get_dataset, "d"), (get_run, "run")):
        with pytest.raises(SagError, match="There are none yet"):
            find(other, name)
    assert len(load_answers(add(other, a_csv="text\nx\n")[0])) == 1


def test_the_public_tables_import_whole(workspace, public_data):
    report = import_bundle(workspace, "d", read_files(gather_files([public_data / "scientsbank"])))
    assert report.changes == [
        "Added 135 questions.",
        "Added 5,509 answers.",
        "Added 112 annotations.",
    ]


def test_any_character_is_stored_as_it_was_given(workspace):
    odd = "a\0b\uffff0\uffff%s'; DROP TABLE answers; --"
    dataset, _ = add(workspace, a_csv=f"question_id,answer_id,text,note\n{odd},{odd},{odd},{odd}\n")
    [answer] = load_answers(dataset, [odd])
    assert (*answer.key, answer.text, answer.extra["note"]) == (odd,) * 4
