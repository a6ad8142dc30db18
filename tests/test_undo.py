"""An undo destroys nothing that the trash promises to bring back."""

import pytest
from conftest import add, current, on_both, planted_files, trained

from sag_core.analysis.scores import evaluate
from sag_core.errors import ConflictError, SagError
from sag_core.explain.explainer import Explainer
from sag_core.jobs.requests import retry, submit_training
from sag_core.jobs.work import carry_out
from sag_core.records import Answer
from sag_core.settings import TrainSettings
from sag_core.store.backup import back_up, restore
from sag_core.store.database import schema
from sag_core.store.datasets import delete_dataset, load_answers, load_questions
from sag_core.store.deleting.trash import find_in_trash, list_trash, remove_for_good, restore_item
from sag_core.store.deleting.undo import undo_import
from sag_core.store.grading.grader_scores import (
    GraderRecord,
    choose_grader,
    load_chosen_graders,
    load_grader_scores,
)
from sag_core.store.jobs import cancel_job, get_job, list_jobs, take_job
from sag_core.store.results.audits import load_audit_json, save_audit_json
from sag_core.store.results.runs import delete_run, get_run, load_graded, run_names
from sag_core.store.results.weights import count_weights
from sag_core.studies.protocol import Design
from sag_core.studies.registry import create_study, delete_study, list_participants, list_studies
from sag_core.studies.setup import plan_study
from sag_core.training.grading import grade
from sag_core.training.staging import training_folder

RULE = TrainSettings("regexp-rule")
LATE = "question_id,answer_id,text,score,split\nq1,late,osmosis,2,test\nq1,later,salt,2,test\n"


@pytest.fixture
def dataset(workspace):
    return add(workspace, **planted_files(30, 6))[0]


def bring_back(workspace, *names):
    return [restore_item(find_in_trash(workspace, name)) for name in names]


def all_of(run):
    return (
        load_graded(run),
        evaluate(run).pooled.value,
        count_weights(run),
        load_audit_json(run, "audit"),
        grade(run, [Answer("q1", "", "osmosis")]),
    )


@pytest.fixture
def late_run(workspace, dataset):
    """A run with weights and an audit, which was tested on the second import's answers too."""
    dataset, _ = add(workspace, late_csv=LATE)
    run = trained(dataset, grader="regexp-rule")
    explainer = Explainer(dataset, run)
    explainer.compute("occlusion", explainer.cases())
    save_audit_json(run, "audit", {"revision": dataset.revision})
    assert len(load_graded(run)) == 8 and sum(count_weights(run).values()) == 8
    return run


@on_both
def test_a_run_that_was_deleted_for_an_undo_comes_back_whole(workspace, dataset, late_run, sag):
    before = all_of(late_run)
    assert "can be restored after the import" in sag("undo", "d", fails=True)
    for _ in range(2):  # the second undo must be as careful as the first
        sag("undo", "d", fails=True)
        sag("delete", "run", "run", "--yes")
        sag("undo", "d")
        assert [item.name for item in list_trash(workspace)] == ["late.csv", "run"]
        refusal = sag("trash", "restore", "run", fails=True)
        assert "needs 2 answers that an undo removed from “d”. Restore that import" in refusal
        sag("trash", "restore", "late.csv", "run")
        assert all_of(get_run(workspace, "run")) == before


def test_a_run_survives_the_undoing_of_every_import(workspace, dataset, late_run):
    before = all_of(late_run)
    delete_run(late_run)
    for _ in range(2):
        undo_import(current(dataset))
    assert load_answers(dataset) == []
    first, second, run = list_trash(workspace)
    restore_item(first)
    with pytest.raises(ConflictError, match="needs 2 answers"):
        restore_item(run)
    restore_item(second)
    assert all_of(get_run(workspace, restore_item(run))) == before


def test_a_run_comes_back_over_the_same_answers_but_not_over_others(workspace, dataset, late_run):
    before = all_of(late_run)
    delete_run(late_run)
    undo_import(current(dataset))
    remove_for_good(workspace, [find_in_trash(workspace, "late.csv")])
    add(workspace, other_csv=LATE.replace("salt", "sugar"))
    with pytest.raises(ConflictError, match="needs 1 answer that"):
        bring_back(workspace, "run")
    undo_import(current(dataset))
    add(workspace, corrected_csv=LATE.replace("salt,2", "salt,0"))
    bring_back(workspace, "run")
    assert all_of(get_run(workspace, "run")) == before


@on_both
def test_removing_a_run_for_good_takes_what_was_kept_for_it(workspace, dataset, late_run):
    delete_run(late_run)
    undo_import(current(dataset))
    remove_for_good(workspace, list_trash(workspace))
    with workspace.reading() as connection:
        assert connection.execute(schema.deleted_records.select()).all() == []
    assert not late_run.folder.exists()


def test_a_study_that_was_deleted_for_an_undo_comes_back_with_its_links(workspace, dataset):
    dataset, _ = add(workspace, late_csv=LATE)
    design = Design("annotation", ("q1",), 1, 1, "Yes?", graders_an_answer=1, practice_answers=0)
    study = create_study(dataset, "S", plan_study(dataset, design))
    links = [participant.token for participant in list_participants(study)]
    delete_study(study)
    undo_import(current(dataset))
    with pytest.raises(ConflictError, match="“S” needs 2 answers"):
        bring_back(workspace, "S")
    bring_back(workspace, "late.csv", "S")
    assert [p.token for p in list_participants(*list_studies(dataset))] == links


@on_both
def test_an_import_comes_back_with_its_graders_scores_and_audits(workspace, dataset):
    run = trained(dataset, grader="regexp-rule")
    new = "question_id,answer_id,text\nq1,x,osmosis\nq2,y,leaf\n"
    dataset, _ = add(workspace, class_csv=new)
    questions = load_questions(dataset)
    for answer in load_answers(dataset)[-2:]:
        record = GraderRecord(questions[answer.question_id])
        choose_grader(dataset, record, run.id, {answer: {"score": 2}}, replacing=None)
    save_audit_json(run, "audit", {"revision": current(dataset).revision, "quote": "leaf"})

    def scores():
        graders = load_chosen_graders(dataset).values()
        return [(grader.run_id, load_grader_scores(dataset, grader)) for grader in graders]

    before = scores()
    assert before == [(run.id, {key: {"score": 2}}) for key in (("q1", "x"), ("q2", "y"))]
    for _ in range(2):
        undo_import(current(dataset))
        assert (scores(), load_audit_json(run, "audit")) == ([(run.id, {})], None)
        bring_back(workspace, "class.csv")
        assert (scores(), load_audit_json(run, "audit")["quote"]) == (before, "leaf")


@pytest.mark.parametrize("state", ["queued", "cancelled"])
def test_a_restored_run_leaves_its_name_to_a_job_that_will_need_it(workspace, dataset, state):
    delete_run(trained(dataset, grader="regexp-rule"))
    job = submit_training(dataset, RULE, "run")
    if state == "cancelled":
        cancel_job(job)
    assert bring_back(workspace, "run") == ["run (2)"]
    if state == "cancelled":
        retry(dataset, get_job(workspace, job.id))
    [job] = list_jobs(dataset)
    carry_out(take_job(job))
    assert (get_job(workspace, job.id).state, run_names(workspace)) == ("done", ["run (2)", "run"])


def test_nothing_that_is_restored_takes_the_name_of_a_commands_training(
    workspace, dataset, tmp_path
):
    trained(dataset, grader="regexp-rule")
    back_up(workspace, tmp_path / "backup.zip")
    delete_dataset(dataset)
    other, _ = add(workspace, "other", **planted_files(30, 6))
    with training_folder(other, "run", "plan"):
        with pytest.raises(SagError, match="the training of a run “run” is unfinished"):
            restore(workspace, tmp_path / "backup.zip")
        bring_back(workspace, "d")
    trained(other, grader="regexp-rule")
    assert run_names(workspace) == ["run (2)", "run"]
