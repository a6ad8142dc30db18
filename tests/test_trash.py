"""Deleting moves to the trash, which lists, restores and removes for good."""

import pytest
from conftest import add, current, on_both, planted_files, score, trained

from sag_core.classroom.exports import TABLES, export_text
from sag_core.errors import ConflictError, SagError
from sag_core.records import Answer
from sag_core.store.datasets import delete_dataset, get_dataset, list_datasets, load_answers
from sag_core.store.deleting.trash import list_trash, remove_for_good, restore_item
from sag_core.store.deleting.undo import undo_import
from sag_core.store.imports import list_imports
from sag_core.store.jobs import active_jobs, add_job
from sag_core.store.results.runs import delete_run, get_run, run_names
from sag_core.training.grading import grade


def exported(dataset):
    return [export_text(dataset, table) for table in TABLES]


@on_both
def test_a_data_set_comes_back_whole_even_if_its_names_were_taken(workspace):
    dataset, _ = add(workspace, **planted_files(30, 6))
    trained(dataset, grader="regexp-rule")
    before = exported(dataset)
    delete_dataset(dataset)
    assert (list_datasets(workspace), run_names(workspace)) == ([], [])
    trained(add(workspace, **planted_files(20, 4))[0], grader="regexp-rule")
    with pytest.raises(ConflictError, match="has been deleted"):
        delete_dataset(dataset)  # a second click must not hit the new one of its name

    [item] = list_trash(workspace)
    assert (item.kind, item.name, restore_item(item)) == ("data set", "d", "d (2)")
    assert exported(get_dataset(workspace, "d (2)")) == before
    assert grade(get_run(workspace, "run (2)"), [Answer("q1", "", "osmosis")])[0].score == 2
    remove_for_good(workspace, [item])  # from a tab that still shows it
    assert len(list_datasets(workspace)) == 2


def test_a_stale_tab_cannot_queue_a_job_for_a_deleted_data_set(workspace):
    dataset, _ = add(workspace, a_csv="answer_id,text,score\n1,a,0\n2,b,2\n")
    delete_dataset(dataset)
    with pytest.raises(ConflictError, match="has been deleted"):
        add_job(dataset, "train", "Training", {}, False, print)
    assert active_jobs(workspace) == []


def test_a_run_is_restored_after_its_data_set(workspace):
    dataset, _ = add(workspace, **planted_files(30, 6))
    delete_run(trained(dataset, grader="regexp-rule"))
    delete_dataset(dataset)
    deleted_dataset, deleted_run = list_trash(workspace)
    with pytest.raises(ConflictError, match="Restore its data set"):
        restore_item(deleted_run)
    restore_item(deleted_dataset)
    assert run_names(workspace) == []
    assert restore_item(deleted_run) == "run"


@on_both
def test_an_undo_names_its_import_and_can_itself_be_undone(workspace):
    first, _ = add(workspace, a_csv="answer_id,text,score\n1,a,0\n2,b,2\n")
    seen, _ = add(workspace, b_csv="answer_id,text,score\n2,b,1\n3,c,\n")
    before = exported(seen)
    with pytest.raises(ConflictError):
        undo_import(first)
    undo_import(seen)
    with pytest.raises(ConflictError):
        undo_import(seen)
    assert [past.files for past in list_imports(seen)] == [["a.csv"]]
    restore_item(*list_trash(workspace))
    assert exported(seen) == before
    assert undo_import(current(seen)).files == ["b.csv"]


def test_an_undone_import_does_not_come_back_over_later_work(workspace):
    add(workspace, a_csv="answer_id,text\n1,a\n", q_csv="question_id,max_score\nq1,2\n")
    dataset, _ = add(workspace, b_csv="answer_id,text,score\n1,a,2\n")
    undo_import(dataset)
    score(dataset, "1", 0.0)
    with pytest.raises(ConflictError, match="was not restored"):
        restore_item(*list_trash(workspace))
    assert (load_answers(dataset)[0].score, len(list_trash(workspace))) == (0, 1)


def test_a_run_trained_from_a_stale_handle_still_guards_the_answers_it_used(workspace):
    stale, _ = add(workspace, **planted_files(30, 6))
    add(workspace, late_csv="question_id,answer_id,text,score,split\nq1,late,osmosis,2,test\n")
    trained(stale, grader="regexp-rule")
    with pytest.raises(SagError, match="the run “run” came after it"):
        undo_import(current(stale))


def test_the_commands_delete_restore_and_leave_no_text_on_the_disk(workspace, sag):
    dataset, _ = add(workspace, a_csv="text,score\nzebrafinch,1\nb,0\n", r_csv="keyphrase\nb\n")
    trained(dataset, grader="regexp-rule")
    sag("delete", "dataset", "d", "--yes")
    assert f"data-set-{dataset.id}" in sag("trash")
    assert sag("trash", "restore", "d") == "Restored “d”.\n"
    sag("publish", "d")
    assert get_dataset(workspace, "d").is_published
    sag("delete", "dataset", "d", "--yes")
    assert sag("trash", "empty", "--yes") == "Removed 1 item for good.\n"
    files = [file for file in workspace.home.rglob("*") if file.is_file()]
    assert not [file for file in files if b"zebrafinch" in file.read_bytes()]
