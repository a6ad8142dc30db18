"""Final scores are stored facts: they move only when a preview is applied."""

import json
import zipfile
from dataclasses import replace
from itertools import permutations

import pytest
from conftest import FILLERS, KEYWORD, ROOT, add, current, on_both, planted_files, score, trained

from sag_core.classroom.gradebook import Gradebook
from sag_core.classroom.hand_back.sheet import class_sheet
from sag_core.classroom.proposals import store_proposals
from sag_core.errors import ConflictError, SagError
from sag_core.progress import SILENT
from sag_core.records import Rubric, RubricRow
from sag_core.store.backup import restore
from sag_core.store.datasets import delete_dataset, get_dataset, load_answers, load_questions
from sag_core.store.deleting.trash import list_trash, remove_for_good
from sag_core.store.editing.question_edits import save_model_answer, save_rubric
from sag_core.store.grading.reviews import give_scores, undo_scores
from sag_core.store.results.runs import delete_run, every_run
from sag_core.store.workspace import open_workspace

QUESTION = "question_id,prompt,max_score\nq1,The cell?,2\n"
CLASS = f"answer_id,text\n1,The {KEYWORD}\n2,The salt\n3,The osmoses\n"
# Classmates whom the teacher marks by hand, as nothing can be accepted without such evidence.
CHECKED = {f"c{n}": f"The {a} {b}" for n, (a, b) in enumerate(permutations(FILLERS[:6], 2))}
CLASS += "".join(f"{name},{text}\n" for name, text in CHECKED.items())


def final_scores(dataset):
    """What the grade sheet holds, by answer id."""
    book = Gradebook(dataset)
    for name in book.questions:
        book.review(name)
        if run := book.run_of(name):
            store_proposals(dataset, run, name, SILENT)
    table = class_sheet({name: book.review(name) for name in book.questions})
    rows = [dict(zip(table.header, row, strict=True)) for row in table.rows]
    return {row["answer_id"]: row["final_score"] for row in rows if row["answer_id"] not in CHECKED}


def check_classmates(dataset):
    """Mark the classmates, without which accepting is refused."""
    with pytest.raises(SagError, match="Nothing shows yet"):
        accepted(dataset)
    book = Gradebook(dataset)
    review = book.review("q1")
    book.mark(review, [answer for answer in review.answers if answer.answer_id in CHECKED], 0.0)


def accepted(dataset):
    """The final scores once the proposals are accepted."""
    final_scores(dataset)
    book = Gradebook(dataset)
    book.accept(book.review("q1"))
    return final_scores(dataset)


def edit_rule(dataset, **changes):
    seen = load_questions(dataset)["q1"]
    save_rubric(dataset, seen, replace(seen, **changes))


@pytest.fixture
def by_rule(workspace):
    rubric = f"keyphrase,points\n{KEYWORD},2\n"
    dataset, _ = add(workspace, a_csv=CLASS, q_csv=QUESTION, r_csv=rubric)
    edit_rule(dataset, matcher="regexp")
    book = Gradebook(dataset)
    book.apply(book.preview(book.proposers("q1")["rule"]))
    assert set(final_scores(dataset).values()) == {""}
    check_classmates(dataset)
    assert accepted(dataset) == {"1": "2", "2": "0", "3": "0"}
    return dataset


@on_both
def test_scores_outlive_a_newer_run_and_the_removal_of_their_own(workspace):
    last_term, _ = add(workspace, "last term", **planted_files(30, 6))
    run = trained(last_term, grader="regexp-rule")
    dataset, _ = add(workspace, a_csv=CLASS, q_csv=QUESTION)
    check_classmates(dataset)
    seen = accepted(dataset)
    assert seen == {"1": "2", "2": "0", "3": "0"}

    edit_rule(last_term, rubric=Rubric((RubricRow("salt", "A", points=2),)))
    newer = trained(current(last_term), "newer", grader="regexp-rule")
    assert final_scores(dataset) == seen
    assert Gradebook(dataset).newer_run("q1").run.name == newer.name

    delete_run(run)
    delete_dataset(last_term)
    remove_for_good(workspace, list_trash(workspace))
    add(workspace, a_csv=f"answer_id,text\nlate,The {KEYWORD}\n")
    assert final_scores(dataset) == {**seen, "late": ""}
    record = Gradebook(dataset).graders["q1"].record
    assert (record.run, record.dataset) == ("run", "last term")
    assert record.question.rubric.rows[0].keyphrase == KEYWORD


def test_a_changed_rubric_moves_scores_only_through_its_preview(workspace, by_rule):
    score(by_rule, "3", 1.0)
    edit_rule(by_rule, rubric=Rubric((RubricRow("salt", points=2),)))
    add(workspace, a_csv=f"answer_id,text\nlate,The {KEYWORD}\n")
    assert final_scores(by_rule)["late"] == ""
    assert accepted(by_rule) == {"1": "2", "2": "0", "3": "1", "late": "2"}

    book = Gradebook(by_rule)
    assert book.outdated_parts("q1") == ["rubric"]
    preview = book.preview(book.proposers("q1")["rule"])
    assert [answer.answer_id for answer in preview.changed] == ["1", "2", "late"]
    assert final_scores(by_rule)["1"] == "2"
    book.apply(preview)
    assert final_scores(by_rule) == {"1": "", "2": "", "3": "1", "late": ""}
    assert accepted(by_rule) == {"1": "0", "2": "2", "3": "1", "late": "0"}
    assert book.outdated_parts("q1") == []
    with pytest.raises(ConflictError):
        book.apply(preview)


def test_the_saved_matcher_threshold_and_scale_are_the_ones_used(by_rule):
    # "osmoses" is one edit from the keyword's seven letters: a similarity of 6/7.
    for threshold, expected in ((0.8, "2"), (0.9, "0")):
        edit_rule(by_rule, matcher="levenshtein", threshold=threshold)
        book = Gradebook(by_rule)
        assert "threshold" in book.outdated_parts("q1")
        book.apply(book.preview(book.proposers("q1")["rule"]))
        assert accepted(by_rule)["3"] == expected
    seen = load_questions(by_rule)["q1"]
    save_model_answer(by_rule, seen, seen, (1, 1))
    assert Gradebook(by_rule).outdated_parts("q1") == ["scale"]
    assert final_scores(by_rule)["1"] == "2"


def test_a_preview_is_refused_once_it_would_change_a_score_that_it_did_not_show(workspace, by_rule):
    edit_rule(by_rule, rubric=Rubric((RubricRow("salt", points=2),)))
    preview = Gradebook(by_rule).preview(Gradebook(by_rule).proposers("q1")["rule"])
    add(workspace, a_csv=f"answer_id,text\nlate,The {KEYWORD}\n")
    seen = final_scores(by_rule)
    with pytest.raises(ConflictError):
        Gradebook(by_rule).apply(preview)
    assert final_scores(by_rule) == seen


def test_neither_a_score_nor_an_undo_replaces_a_colleagues(by_rule):
    seen = load_answers(by_rule)[:1]
    mine = give_scores(by_rule, seen, 1.0)
    with pytest.raises(ConflictError, match="has the score 1 now"):
        give_scores(by_rule, seen, 0.0)
    second = give_scores(by_rule, mine.after, 0.0)
    undo_scores(by_rule, second)
    score(by_rule, "1", 1.0)  # a colleague confirms the same score
    with pytest.raises(ConflictError):
        undo_scores(by_rule, mine)
    assert load_answers(by_rule)[0].score == 1


@on_both
@pytest.mark.parametrize("source", ["workspace", "backup"])
def test_format_4_opens_with_the_final_scores_that_it_showed(workspace, tmp_path, source):
    with zipfile.ZipFile(ROOT / "tests/stored/0004-graded.zip") as archive:
        archive.extractall(tmp_path / "old")
    expected = json.loads((tmp_path / "old/expected.json").read_text("utf-8"))
    if source == "backup":
        restore(workspace, tmp_path / "old/backup.zip")
    else:
        restore(workspace, ROOT / "tests/stored/0004-graded.zip")
    for opened in [workspace, open_workspace(tmp_path / "old")][: 1 + (source == "workspace")]:
        for run in every_run(opened):  # even if the runs go before the class is first opened
            delete_run(run)
        assert {name: final_scores(get_dataset(opened, name)) for name in expected} == expected
