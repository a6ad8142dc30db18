"""Drafts, conflicts, the trash and erasure, for annotators and studies. All people are scripts."""

import json
import threading
from dataclasses import replace

import pytest
from byte_search import files_holding
from conftest import add, current, on_both, trained

from sag_core.errors import ConflictError, QuotaError, SagError
from sag_core.formats.tables.annotations import annotation_lines
from sag_core.records import Annotation, Span
from sag_core.store.contents.drafts import Marks
from sag_core.store.database import wiping
from sag_core.store.datasets import (
    count_answers,
    delete_dataset,
    get_dataset,
    load_annotations,
    load_answers,
    publish_dataset,
)
from sag_core.store.deleting.trash import list_trash, restore_item
from sag_core.store.deleting.undo import undo_import
from sag_core.store.editing.annotators import (
    delete_private_annotations,
    delete_work,
    list_annotators,
    load_work,
)
from sag_core.store.editing.highlighting import finish_marks, load_marks, save_draft
from sag_core.store.hosted.visitors import admit_visitor
from sag_core.store.imports import list_imports
from sag_core.studies import registry
from sag_core.studies.erasure import erase_annotator, erase_participant
from sag_core.studies.flow import finish_step, open_screen, save_spans
from sag_core.studies.protocol import Design
from sag_core.studies.setup import plan_study
from sag_core.studies.steps import QUESTIONNAIRES

ANSWERS = "answer_id,text,score\n" + "".join(
    f"a{n},cells take water {n},{n % 2}\n" for n in range(6)
)
DESIGN = Design("annotation", (), 1, 2, "Yes.", 2, practice_answers=0)
CELLS, WATER = Marks((Span(0, 5, "positive"),)), Marks((Span(11, 16, "negative"),), 1)
SECRET = "zqxsecret"


@pytest.fixture
def dataset(workspace):
    return add(workspace, a_csv=ANSWERS, r_csv="keyphrase\ncells\n")[0]


@pytest.fixture
def answers(dataset):
    return load_answers(dataset)


def study_of(dataset, name="S"):
    return registry.create_study(dataset, name, plan_study(dataset, DESIGN))


def go_to_marking(participant):
    """Finish steps until one asks for marks, and give its number."""
    while (screen := open_screen(participant)).kind != "annotate":
        ratings = [3] * len(QUESTIONNAIRES.get(screen.kind, ()))
        score = 1 if screen.kind == "score" else None
        finish_step(participant, screen.number, score=score, ratings=ratings)
    return screen.number


def as_visitor(dataset):
    publish_dataset(dataset)
    return get_dataset(admit_visitor(dataset.workspace.home)[1], dataset.name)


@on_both
def test_a_draft_counts_nowhere_and_a_save_names_what_it_replaces(dataset, answers):
    answer = answers[0]
    assert save_draft(dataset, answer, "kim", CELLS, None) == CELLS
    assert (load_annotations(dataset), count_answers(dataset)["q1"].annotated) == ([], 0)
    assert current(dataset) == dataset
    for write in (save_draft, finish_marks):
        with pytest.raises(ConflictError, match="another tab"):
            write(dataset, answer, "kim", WATER, None)
        with pytest.raises(ConflictError, match="another answer"):
            write(dataset, replace(answer, text="another text"), "kim", WATER, CELLS)
    assert save_draft(dataset, answer, "kim", Marks(), CELLS) is None
    assert list_annotators(dataset) == []

    for _ in range(2):
        finish_marks(dataset, answer, "kim", CELLS, None)
    save_draft(dataset, answer, "kim", WATER, CELLS)
    assert load_annotations(dataset) == [Annotation("q1", "a0", "kim", CELLS.spans)]
    finish_marks(dataset, answer, "kim", WATER, WATER)
    assert load_work(dataset, "kim").describe() == "1 annotation"
    assert load_annotations(dataset) == [Annotation("q1", "a0", "kim", WATER.spans, 1)]


def test_a_draft_does_not_replace_an_annotation_imported_after_it(dataset, answers):
    save_draft(dataset, answers[0], "kim", CELLS, None)
    add(dataset.workspace, h_jsonl=annotation_lines([WATER.as_annotation(answers[0].key, "kim")]))
    with pytest.raises(ConflictError):
        finish_marks(dataset, answers[0], "kim", CELLS, CELLS)
    stored = load_marks(dataset, answers[0], "kim")
    assert (stored.latest, stored.draft.marks) == (WATER, CELLS)


def test_an_undo_waits_for_drafts_on_its_answers(dataset, answers):
    save_draft(dataset, answers[0], "kim", CELLS, None)
    with pytest.raises(SagError, match="would lose 1 draft of marks by kim"):
        undo_import(current(dataset))
    delete_work(dataset, load_work(dataset, "kim"))
    undo_import(current(dataset))
    for item in list_trash(dataset.workspace):
        restore_item(item)
    assert load_marks(dataset, answers[0], "kim").latest == CELLS


@on_both
@pytest.mark.parametrize("is_visitor", [False, True])
def test_deleted_marks_come_back_from_the_trash(dataset, answers, is_visitor):
    finish_marks(dataset, answers[0], "lee", WATER, None)
    own = as_visitor(dataset) if is_visitor else dataset
    finish_marks(own, answers[0], "kim", CELLS, None)
    stale = load_work(own, "kim")
    finish_marks(own, answers[1], "kim", WATER, None)
    save_draft(own, answers[2], "kim", CELLS, None)
    with pytest.raises(ConflictError):
        delete_work(own, stale)
    delete_work(own, stale, answers[0].key)
    with pytest.raises(ConflictError):
        delete_work(own, stale, answers[0].key)
    before = current(own)
    delete_work(own, load_work(own, "kim"))
    assert current(own) != before
    assert [annotation.annotator for annotation in load_annotations(own)] == ["lee"]

    trash = list_trash(own.workspace)
    assert [item.name for item in trash] == [
        "kim: 1 annotation and 1 draft",
        "kim on answer a0: 1 annotation",
    ]
    save_draft(own, answers[2], "kim", WATER, None)
    with pytest.raises(ConflictError, match="was not restored"):
        restore_item(trash[0])
    save_draft(own, answers[2], "kim", Marks(), WATER)
    for item in trash:
        restore_item(item)
    assert [load_marks(own, a, "kim").latest for a in answers[:3]] == [CELLS, WATER, CELLS]
    assert load_work(own, "kim").describe() == "2 annotations and 1 draft"


def test_a_visitor_deletes_and_erases_only_their_own(dataset, answers):
    first, second = as_visitor(dataset), as_visitor(dataset)
    finish_marks(dataset, answers[0], "kim", CELLS, None)
    hidden = Marks((Span(0, 5, item=SECRET),))
    for own, marks in ((first, hidden), (second, WATER)):
        finish_marks(own, answers[0], "kim", marks, CELLS)
        seen = current(own)
        delete_private_annotations(seen)
        with pytest.raises(ConflictError):
            delete_private_annotations(seen)
    save_draft(first, answers[1], "kim", hidden, None)
    assert files_holding(dataset.workspace.home, SECRET)
    erase_annotator(first, "kim")
    assert files_holding(dataset.workspace.home, SECRET) == list_trash(first.workspace) == []
    restore_item(*list_trash(second.workspace))
    latest = [load_marks(own, answers[0], "kim").latest for own in (dataset, first, second)]
    assert latest == [CELLS, CELLS, WATER]


def test_at_the_row_quota_the_marks_stay_as_a_draft(dataset, answers, monkeypatch):
    monkeypatch.setenv("SAG_QUOTA_ROWS", "1")
    own = as_visitor(dataset)
    finish_marks(own, answers[0], "kim", CELLS, None)
    save_draft(own, answers[1], "kim", WATER, None)
    with pytest.raises(QuotaError):
        finish_marks(own, answers[1], "kim", WATER, WATER)
    delete_work(own, load_work(own, "kim"), answers[0].key)
    assert load_marks(own, answers[1], "kim").latest == WATER
    finish_marks(own, answers[1], "kim", WATER, WATER)


@on_both
def test_a_study_in_the_trash_keeps_its_name_and_its_links_rest(dataset):
    study, other = study_of(dataset, "Study A"), study_of(dataset, "Study B")
    participant, home = registry.list_participants(study)[0], dataset.workspace.home
    step = go_to_marking(participant)
    for _ in range(2):
        registry.delete_study(study)
    assert registry.list_studies(dataset) == [other]
    assert registry.find_participant(home, participant.token) is None
    with pytest.raises(SagError, match="no longer works"):
        save_spans(participant, step, CELLS.spans)
    with pytest.raises(SagError, match="may be in the trash"):
        study_of(dataset, "Study A")
    assert registry.unused_study_name(dataset) == "Study C"
    restore_item(*list_trash(dataset.workspace))
    assert open_screen(registry.find_participant(home, participant.token)).number == step
    delete_dataset(dataset)
    assert registry.find_participant(home, participant.token) is None


def test_a_study_made_with_an_old_handle_still_holds_up_an_undo(dataset):
    add(dataset.workspace, b_csv="answer_id,text,score\nlate,late cells,1\n")
    study_of(dataset)
    with pytest.raises(SagError, match="the study “S” came after it"):
        undo_import(current(dataset))


def test_a_study_is_not_made_of_answers_that_are_gone(dataset):
    protocol = plan_study(dataset, DESIGN)
    undo_import(dataset)
    with pytest.raises(ConflictError, match="have been removed"):
        registry.create_study(dataset, "S", protocol)


def test_a_link_is_changed_only_as_it_was_seen(dataset):
    study = study_of(dataset)
    seen = registry.list_participants(study)[0]
    registry.renew_link(seen)
    renewed = registry.list_participants(study)
    for change in (registry.renew_link, registry.revoke_link, erase_participant):
        with pytest.raises(ConflictError, match="P01's link has been replaced"):
            change(seen)
    assert registry.list_participants(study) == renewed


def test_the_address_is_stored_and_passed_on_to_the_next_study(dataset):
    study = study_of(dataset)
    with pytest.raises(SagError, match="is not an address"):
        registry.save_address(study, "example.org")
    registry.save_address(study, " https://example.org/sag/ ")
    with pytest.raises(ConflictError):
        registry.save_address(study, "https://example.com")
    study_of(dataset, "T")
    assert [s.address for s in registry.list_studies(dataset)] == ["https://example.org/sag"] * 2


def test_a_participants_second_tab_overwrites_nothing(dataset):
    participant = registry.list_participants(study_of(dataset))[0]
    step = go_to_marking(participant)
    save_spans(participant, step, CELLS.spans)
    with pytest.raises(ConflictError, match="Choose which to keep"):
        save_spans(participant, step, WATER.spans)
    with pytest.raises(ConflictError, match="Choose which to keep"):
        finish_step(participant, step, spans=())
    finish_step(participant, step, spans=CELLS.spans)
    with pytest.raises(ConflictError, match="already finished"):
        save_spans(participant, step, WATER.spans, CELLS.spans)
    assert [annotation.spans for annotation in load_annotations(dataset)] == [CELLS.spans]


@pytest.mark.parametrize("who", ["participant", "participant in the trash", "annotator"])
def test_an_erasure_leaves_none_of_their_bytes(dataset, answers, who):
    workspace, study = dataset.workspace, study_of(dataset, "Pilot")
    leaver, stayer = registry.list_participants(study)
    name = "zqxperson" if who == "annotator" else leaver.annotator
    traces = [SECRET, name]

    def secret(number):
        return Marks((Span(0, 5, item=f"{SECRET}{number}" * 200),))

    if who != "annotator":
        finish_step(leaver, 0)
        for number in range(2):
            save_spans(leaver, step := go_to_marking(leaver), secret(number).spans)
            finish_step(leaver, step)
        traces += [json.dumps(r.finished) for r in registry.load_responses(leaver).values()]
        traces.append(leaver.token)
    save_spans(stayer, go_to_marking(stayer), CELLS.spans)
    for number in (2, 3, 4):  # each import replaces the last, and the last is undone
        lines = [secret(number).as_annotation(a.key, name) for a in answers]
        lines.append(Annotation("q1", f"a{number}", "lee"))
        add(workspace, **{f"{name}_jsonl": annotation_lines(lines)})
    undo_import(current(dataset))
    delete_work(dataset, load_work(dataset, name), answers[0].key)
    save_draft(dataset, answers[1], name, secret(5), load_marks(dataset, answers[1], name).latest)
    trained(current(dataset), grader="regexp-rule")

    assert all(files_holding(workspace.home, trace) for trace in traces)
    with workspace.reading():  # an open connection keeps the log from being removed
        if who == "participant":
            erase_participant(leaver)
        else:
            registry.delete_study(study)
            erase_annotator(dataset, name)
        assert (workspace.home / "sag.sqlite-wal").exists()
        assert files_holding(workspace.home, *traces) == []

    assert list_imports(dataset)[0].files == ["(erased).jsonl"]
    for item in list_trash(workspace):
        restore_item(item)
    assert [(w.annotator, w.describe()) for w in list_annotators(dataset)] == [
        ("lee", "3 annotations")
    ]
    assert open_screen(stayer).spans == CELLS.spans


def test_an_erasure_waits_for_a_reader_or_says_that_a_copy_is_left(dataset, answers, monkeypatch):
    save_draft(dataset, answers[0], SECRET, CELLS, None)
    reader = dataset.workspace.reading()
    reader.exec_driver_sql("SELECT count(*) FROM answers").all()
    with monkeypatch.context() as patch, pytest.raises(SagError, match="a copy is still in"):
        patch.setattr(wiping, "_ATTEMPTS", 1)
        erase_annotator(dataset, SECRET)
    threading.Timer(0.5, reader.close).start()
    erase_annotator(dataset, SECRET)
    assert files_holding(dataset.workspace.home, SECRET) == []
