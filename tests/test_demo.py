"""What a demo's visitor can and cannot reach, checked in the library and not in a page."""

import json
import time

import pytest
from byte_search import files_holding
from conftest import add, current, on_both, planted_files, trained
from drawing import save_annotation

from sag_core.analysis.alignment import Alignment
from sag_core.analysis.what_if import what_if
from sag_core.errors import QuotaError, ReadOnlyError, SagError
from sag_core.explain.explainer import Explainer
from sag_core.jobs import supervision
from sag_core.jobs.queue import open_queue
from sag_core.jobs.requests import submit_training
from sag_core.records import Annotation, Question, Span
from sag_core.settings import CurveDesign, TrainSettings
from sag_core.store.database import schema
from sag_core.store.datasets import (
    count_answers,
    delete_dataset,
    get_dataset,
    list_datasets,
    load_annotations,
    publish_dataset,
)
from sag_core.store.deleting.trash import list_trash, remove_for_good
from sag_core.store.deleting.undo import undo_import
from sag_core.store.editing.annotators import delete_private_annotations
from sag_core.store.editing.question_edits import save_rubric
from sag_core.store.grading.reviews import give_scores
from sag_core.store.hosted import visitors
from sag_core.store.hosted.visitors import (
    admit_visitor,
    delete_expired,
    delete_visitor,
    find_visitor,
)
from sag_core.store.imports import list_imports
from sag_core.store.jobs import get_job, list_jobs, take_job
from sag_core.store.results.runs import delete_run, get_run, list_runs, run_by_id
from sag_core.studies.protocol import Design
from sag_core.studies.registry import (
    create_study,
    find_participant,
    list_participants,
    list_studies,
    revoke_link,
)
from sag_core.studies.setup import plan_study
from sag_core.training.curve import plan_curve
from sag_core.training.plan import plan_training

pytestmark = on_both
RULE = TrainSettings("regexp-rule")
OWN = {
    "a_csv": "answer_id,text,score\n1,a private answer,1\n2,b,0\n",
    "r_csv": "keyphrase\nprivate\n",
}
DESIGN = Design("annotation", ("q1",), 1, 1, "Yes?", graders_an_answer=1, practice_answers=0)


@pytest.fixture
def published(workspace):
    dataset, _ = add(workspace, "published", **planted_files(30, 6))
    trained(dataset, "ready", grader="regexp-rule")
    publish_dataset(dataset)
    return dataset


@pytest.fixture
def first(workspace):
    return admit_visitor(workspace.home)[1]


@pytest.fixture
def second(workspace):
    return admit_visitor(workspace.home)[1]


def annotators(workspace):
    return {a.annotator for a in load_annotations(get_dataset(workspace, "published"))}


def test_visitors_see_the_published_and_nothing_of_each_other(workspace, published, first, second):
    own, _ = add(first, "mine", **OWN)
    runs = [
        trained(own, "on mine", grader="regexp-rule"),
        trained(get_dataset(first, "published"), "on theirs", grader="regexp-rule"),
    ]
    job = submit_training(get_dataset(first, "published"), RULE, "later")
    assert [run.name for run in list_runs(get_dataset(first, "published"))] == [
        "on theirs",
        "ready",
    ]
    for other in (second, workspace, first.anonymous):
        [dataset] = list_datasets(other)
        assert ([run.name for run in list_runs(dataset)], list_jobs(dataset)) == (["ready"], [])
        assert [run_by_id(other, run.id) for run in runs] == [None, None]
        assert get_job(other, job.id) is None
    assert add(second, "mine", a_csv="text\nx\n")[0].id != own.id
    with pytest.raises(SagError, match="deleted, or has expired"):
        add(first.anonymous, "anything", **OWN)


def test_nothing_published_can_be_changed_and_its_studies_are_hidden(published, first):
    study = create_study(published, "Study A", protocol := plan_study(published, DESIGN))
    assert list_datasets(first) == []
    revoke_link(*list_participants(study))
    seen = get_dataset(first, "published")
    for change in (
        lambda: delete_dataset(seen),
        lambda: undo_import(seen),
        lambda: delete_run(get_run(first, "ready")),
        lambda: save_rubric(seen, Question("q1"), Question("q1")),
        lambda: add(first, "published", a_csv="text\nnew\n"),
        lambda: give_scores(seen, [], 0.0),
        lambda: create_study(seen, "Mine", protocol),
        lambda: plan_curve(seen, CurveDesign(("regexp-rule",), (5,))),
    ):
        with pytest.raises(ReadOnlyError):
            change()
    assert (list_studies(seen), list_imports(seen)) == ([], [])


def test_annotations_over_published_answers_are_private_and_compared_at_once(
    workspace, published, first, second
):
    line = {"answer_id": "a1", "annotator": "uploaded", "spans": [{"start": 4, "end": 6}]}
    shared_before = get_dataset(first, "published").shareable
    add(first, "published", h_jsonl=json.dumps(line))
    save_annotation(get_dataset(first, "published"), Annotation("q1", "a1", "p1", (Span(0, 3),)))
    seen = get_dataset(first, "published")
    assert (annotators(first), annotators(second), annotators(workspace)) == (
        {"p1", "p2", "uploaded"},
        *[{"p1", "p2"}] * 2,
    )
    assert len(load_annotations(seen)) == len(load_annotations(published)) + 1
    assert Annotation("q1", "a1", "p1", (Span(0, 3),)) not in load_annotations(published)
    assert seen.shareable != shared_before == get_dataset(second, "published").shareable
    assert count_answers(seen)["q1"].annotated == 30
    assert (
        Alignment(Explainer(seen, get_run(first, "ready")))
        .summary(["rubric"])[0]
        .measures["jaccard"]
        .n
    )
    delete_private_annotations(seen)
    assert get_dataset(first, "published").shareable == shared_before


def test_a_visitors_run_does_not_hold_up_the_operators_undo(workspace, first):
    dataset, _ = add(workspace, "published", **OWN)
    publish_dataset(dataset)
    run = trained(get_dataset(first, "published"), grader="regexp-rule")
    undo_import(current(dataset))
    assert (run_by_id(first, run.id), run.folder.exists()) == (None, False)


def rows_left(workspace, owner):
    with workspace.reading() as connection:
        return sum(
            len(connection.execute(t.select().where(schema.owned_by(t, owner.id))).all())
            for t in schema.OWNED_TABLES
        )


@pytest.mark.parametrize("how", ["deleted", "expired"])
def test_a_key_opens_its_workspace_until_that_is_gone_whole(workspace, published, monkeypatch, how):
    key, own = admit_visitor(workspace.home)
    dataset, _ = add(own, "mine", **OWN)
    trained(dataset, grader="regexp-rule")
    save_annotation(get_dataset(own, "published"), Annotation("q1", "a1", "me"))
    [participant] = list_participants(create_study(dataset, "S", plan_study(dataset, DESIGN)))
    assert find_participant(workspace.home, participant.token).study.dataset.workspace == own
    assert (find_visitor(workspace.home, f" {key}\n"), find_visitor(workspace.home, key[1:])) == (
        own,
        None,
    )
    assert find_visitor(workspace.home, "") is None
    if how == "deleted":
        delete_visitor(own)
    else:
        later = time.time() + 8 * 24 * 3600
        monkeypatch.setattr(time, "time", lambda: later)
        assert find_visitor(workspace.home, key) is None
        delete_expired(workspace.home)
    delete_visitor(workspace)
    assert (rows_left(workspace, own), own.models_folder.exists()) == (0, False)
    assert find_participant(workspace.home, participant.token) is None
    assert not files_holding(workspace.home, "a private answer", key)
    assert get_run(workspace, "ready").folder.exists()
    with pytest.raises(SagError, match="deleted, or has expired"):
        add(own, "again", **OWN)


def test_only_empty_workspaces_make_way_for_new_ones(workspace, monkeypatch):
    monkeypatch.setattr(visitors, "_MOST_EMPTY", 1)
    (used, own), (idle, _) = admit_visitor(workspace.home), admit_visitor(workspace.home)
    add(own, **OWN)
    admit_visitor(workspace.home), admit_visitor(workspace.home)
    assert (find_visitor(workspace.home, used), find_visitor(workspace.home, idle)) == (own, None)


def test_rows_and_storage_are_bounded_for_each_and_for_all(first, second, monkeypatch):
    for name, value in {"QUOTA_ROWS": 6, "TOTAL_ROWS": 8, "QUOTA_MEGABYTES": 1}.items():
        monkeypatch.setenv(f"SAG_{name}", str(value))
    dataset, _ = add(first, a_csv="text\n" + "a\n" * 5)
    with pytest.raises(QuotaError, match="can store 6 answers"):
        add(first, "more", a_csv="text\nb\n")
    with pytest.raises(SagError, match="cannot take 7 rows at once"):
        add(second, a_csv="text\n" + "a\n" * 7)
    with pytest.raises(QuotaError, match="demo is full"):
        add(second, a_csv="text\na\nb\n")
    with pytest.raises(QuotaError, match="can store 1 MB"):
        add(second, a_csv=f"text,note\na,{'x' * 1_100_000}\n")
    assert (list_datasets(first), list_datasets(second)) == ([dataset], [])
    delete_dataset(dataset)
    with pytest.raises(QuotaError, match="empty the trash on the Data page"):
        add(first, "more", a_csv="text\nb\n")
    remove_for_good(first, list_trash(first))
    add(second, a_csv="text\na\nb\n")


def test_jobs_time_and_edits_are_bounded_and_a_new_workspace_resets_no_total(
    published, first, second, monkeypatch
):
    limits = {"QUOTA_JOBS": 1, "QUOTA_WHAT_IFS": 1, "QUOTA_JOB_MINUTES": 2, "TOTAL_JOB_MINUTES": 3}
    for name, value in limits.items():
        monkeypatch.setenv(f"SAG_{name}", str(value))
    seen = get_dataset(first, "published")
    submit_training(seen, RULE, "one")
    with pytest.raises(QuotaError, match="1 job at once"):
        submit_training(seen, RULE, "two")
    with pytest.raises(QuotaError, match="2 minutes of training"):
        trained(seen, epochs=10**7)
    alignment = Alignment(Explainer(seen, get_run(first, "ready")))
    [case] = alignment.explainer.cases()[:1]
    what_if(alignment, case, "osmosis", [], first)
    with pytest.raises(QuotaError, match="1 edited"):
        what_if(alignment, case, "salt", [], first)
    first.spend("job_minutes", 2)
    delete_visitor(first)
    with pytest.raises(QuotaError, match="used up today's"):
        second.spend("job_minutes", 1.5)


@pytest.mark.parametrize(
    "settings",
    [
        {"encoder": "/tmp"},
        {"encoder": "someone/large"},
        {"preset": "paper"},
        {"grader": "bilstm", "word_vectors": "vectors.txt"},
    ],
)
def test_a_visitor_names_no_path_and_no_unlisted_encoder(published, first, tiny_encoder, settings):
    seen = get_dataset(first, "published")
    with pytest.raises(SagError, match="his demo"):
        plan_training(seen, TrainSettings(**settings))
    assert plan_training(seen, TrainSettings(encoder=tiny_encoder)).models


def test_a_heavy_visitor_waits_for_and_gives_way_to_a_light_one(
    workspace, published, first, second, monkeypatch
):
    first.spend("job_minutes", 3)
    heavy, light = (
        submit_training(get_dataset(own, "published"), RULE, "run") for own in (first, second)
    )
    monkeypatch.setattr(supervision, "POLL_SECONDS", 0)
    running = take_job(heavy)
    assert [supervision.should_preempt(running, seconds) for seconds in (10, 100)] == [False, True]
    supervision.end_interrupted(running, crashed=False)
    taken = open_queue(workspace.home).take()
    assert taken.id == light.id and not supervision.should_preempt(taken, 100)


def test_a_visitors_turn_goes_by_the_time_that_they_have_had_since_queuing(
    workspace, published, first, second
):
    jobs = [
        submit_training(get_dataset(visitor, "published"), RULE, name)
        for visitor, name in ((first, "one"), (first, "two"), (second, "one"))
    ]
    queue = open_queue(workspace.home)
    assert queue.take().id == jobs[0].id
    first.spend("job_minutes", 1)
    assert [queue.take().id, queue.take().id, queue.take()] == [jobs[2].id, jobs[1].id, None]
