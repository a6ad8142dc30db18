"""The same quiz for a new class: recognising it, what comes along, and what stays apart."""

import pandas as pd
import pytest
from conftest import on_both
from test_marking import KINDS, MODEL_ANSWER, TRUTH, errors, mark_next
from test_pages import click, keep_main_module, opened  # noqa: F401

import sag_core
from sag_core.classroom import ordering
from sag_core.classroom.checking import checks_before_forecast
from sag_core.classroom.gradebook import Gradebook
from sag_core.classroom.live_grader import is_read
from sag_core.errors import SagError
from sag_core.store.backup import back_up, restore
from sag_core.store.datasets import load_answers, load_questions
from sag_core.store.deleting.trash import list_trash, remove_for_good, restore_item
from sag_core.store.editing.question_edits import save_model_answer
from sag_core.studies.erasure import erase_annotator

PROMPT = "How does water get into a cell?"
PLACES = ["stem", "seed", "bark", "bud", "fruit", "petal"]
NEXT_TERM = {kind.format(place): score for kind, score in KINDS.items() for place in PLACES}


def class_of(texts, prompt=PROMPT, question_id="q1"):
    columns = {"question_id": question_id, "prompt": prompt, "answer_id": range(len(texts))}
    return pd.DataFrame({**columns, "text": list(texts)})


def spring(marks=9, rubric=None, **stated):
    question = pd.DataFrame([{"question_id": "q1", "reference": MODEL_ANSWER, "max_score": 2}])
    data = sag_core.load(class_of(TRUTH), question.assign(**stated), rubric=rubric, name="spring")
    if marks:
        mark_next(data.marking(), marks)
    return data


def review_of(name):
    data = sag_core.open_dataset(name)
    data.marking().queue()
    book = Gradebook(data.stored)
    return book.review(next(iter(book.questions)))


def question_of(data):
    return next(iter(load_questions(data.stored).values()))


def test_the_earlier_marks_correct_the_proposals_and_three_checks_are_enough(workspace):
    first = spring()
    first.marking().accept()
    first.hand_back().edit(16, comments="Say how it gets in.")
    before = first.final_scores()
    second = sag_core.load(class_of(NEXT_TERM, f"2. {PROMPT.upper()}", "q2"), name="autumn")
    offered_unread = ordering.queue(Gradebook(second.stored).review("q2"))[0].group.first
    marking = second.marking()
    queue = marking.queue()
    assert queue.answer_id[0] == offered_unread.answer_id
    assert set(queue[queue.text.str.contains("diffuses")].proposed) == {2}
    assert list(queue.why[:3]) == ["random"] * 3
    for row in queue[:3].itertuples():
        with pytest.raises(SagError, match="Mark the next"):
            marking.accept()
        marking.mark(row.answer_id, NEXT_TERM[row.text])
    marking.accept()
    assert list(second.final_scores().text) == list(NEXT_TERM)
    assert second.hand_back().comments() == ["Say how it gets in."]
    assert not second.hand_back().feedback().comments.any()
    assert first.final_scores().equals(before)


def test_checks_that_contradict_the_earlier_marks_set_them_aside(workspace):
    spring(18)
    marking = sag_core.load(class_of(NEXT_TERM), name="autumn").marking()
    for answer_id in (6, 7, 8):  # this teacher gives nothing for "diffuses"
        marking.mark(answer_id, 0)
    assert review_of("autumn").contradicts_earlier
    with pytest.raises(SagError, match="Mark the next 6"):
        marking.accept()
    captions = [caption.value for caption in opened("grade", dataset="autumn").caption]
    assert any("You mark this class differently" in caption for caption in captions)


def test_a_runs_record_in_the_earlier_class_counts_too(workspace):
    first = spring(0, pd.DataFrame({"keyphrase": ["osmosis"], "points": [2]}))
    first.train("regexp-rule")
    mark_next(first.marking(), 9)
    sag_core.load(class_of(NEXT_TERM), name="autumn")
    review = review_of("autumn")
    assert review.basis == "run" and [len(record.pairs) for record in review.run_records] == [9]
    assert checks_before_forecast(ordering.queue(review)) == 3


def test_code_gets_the_mark_that_the_same_code_got_before(workspace):
    question = pd.DataFrame([{"question_id": "q1", "reference": "x += 1", "max_score": 2}])
    first = sag_core.load(class_of(["x = x + 1", "y = 2", "x++"]), question, name="spring")
    first.marking().mark(0, 2)
    queue = sag_core.load(class_of(["x -= 1", "x=x+1"]), name="autumn").marking().queue()
    assert queue.dropna(subset="proposed")[["text", "proposed"]].values.tolist() == [["x=x+1", 2]]


def test_a_new_class_takes_over_only_what_its_files_leave_out(workspace):
    rubric = pd.DataFrame({"keyphrase": ["osmosis"], "points": [2]})
    stated = {"criteria": "The way in.", "reference2": "It diffuses.", "levels": "0 0.5 1 2"}
    known = question_of(spring(0, rubric, **stated))

    def new(name, **stated):
        question = pd.DataFrame([{"question_id": "q1", **stated}])
        return question_of(
            sag_core.load(class_of([name]), question, name=name, earlier_class="spring")
        )

    same = new("same", max_score=2)
    assert (same.good_answer, same.rule, same.scale) == (known.good_answer, known.rule, known.scale)
    prepared = pd.DataFrame([{"question_id": "q1", "prompt": PROMPT, "criteria": "My own."}])
    sag_core.load(questions=prepared, name="prepared")
    later = question_of(sag_core.load(class_of(["later"]), name="prepared"))
    assert (later.references, later.criteria) == (known.references, "My own.")
    revised = new("revised", reference="Through pores.")
    assert revised.references == ("Through pores.",) and not revised.rubric
    rescaled = new("rescaled", max_score=10)
    assert rescaled.references == known.references and not (rescaled.rubric or rescaled.criteria)
    assert rescaled.scale.highest == 10


def test_only_the_same_telling_prompt_is_taken_for_the_same_quiz(workspace, sag, tmp_path):
    spring(0)
    sag_core.load(class_of(["a"], "Explain your answer.").assign(reference="Yes."), name="vague")
    for n, (answers, options) in enumerate(
        [
            (class_of(["b"], "How does a cell get into water?"), {}),
            (class_of(["c"], "Explain your answer."), {}),
            (class_of(["d"]).assign(score=1), {}),
            (class_of(["e"]), {"earlier_class": False}),
            (class_of(TRUTH), {}),  # the very same class
        ]
    ):
        assert not question_of(sag_core.load(answers, name=str(n), **options)).reference
    with pytest.raises(SagError, match="has no question that these files answer"):
        sag_core.load(class_of(["f"], "Why is the sky blue?"), name="sky", earlier_class="spring")
    (file := tmp_path / "a.csv").write_text("text\nIt seeps in.\n", "utf-8")
    sag("import", "told", file, "--earlier-class", "spring")
    assert question_of(sag_core.open_dataset("told")).reference == MODEL_ANSWER


def test_like_answers_with_no_prompt_are_pointed_out_and_taken_at_a_click(workspace):
    spring(1)
    page = opened("grade")
    click(page, "Add answers")
    page.text_area[0].set_value("\n".join(NEXT_TERM)).run()
    assert "read much like those of **spring**" in page.info[0].value and not page.success
    for label in ("It is the same quiz", "Save"):
        click(page, label)
    assert len(review_of("Pasted answers").earlier_marks) == 1


@on_both
def test_the_marks_go_and_come_back_with_their_class(workspace, tmp_path):
    first = spring(4)
    second = sag_core.load(class_of(NEXT_TERM), name="autumn")
    second.marking().mark(0, 2)
    sag_core.load(class_of(["It seeps in."]), name="winter")
    assert len(review_of("winter").earlier_marks) == 5
    second.delete()
    assert len(review_of("winter").earlier_marks) == 4
    back_up(workspace, tmp_path / "backup.zip")
    first.delete()
    assert not review_of("winter").earlier_marks
    sag_core.load(class_of(["Another class."]).assign(score=2), name="autumn")
    restore_item(next(item for item in list_trash(workspace) if item.name == "autumn"))
    assert len(review_of("winter").earlier_marks) == 1
    sag_core.open_dataset("winter").delete()
    restore(workspace, tmp_path / "backup.zip")
    assert len(review_of("winter").earlier_marks) == 5


def test_an_edit_in_the_new_class_leaves_the_old_one_and_nothing_outlives_that(workspace):
    first = spring()
    first.marking().mark(8, items={MODEL_ANSWER: 2}, words={MODEL_ANSWER: "diffuses"})
    second = sag_core.load(class_of(NEXT_TERM), name="autumn")
    seen = question_of(second)
    save_model_answer(second.stored, seen, seen.with_references([MODEL_ANSWER, "It seeps in."]))
    assert len(review_of("autumn").earlier_marks) >= 9 and errors(first.marking()) <= 1
    assert is_read(first.stored, question_of(first), load_answers(first.stored))
    assert question_of(first).references == (MODEL_ANSWER,)

    def has_ticked_words():
        return any(tick.spans for a in review_of("autumn").earlier_marks for tick in a.ticks)

    assert has_ticked_words()
    erase_annotator(first.stored, "Grade page")
    assert not has_ticked_words()
    first.delete()
    remove_for_good(workspace, list_trash(workspace))
    stored = b"".join(file.read_bytes() for file in workspace.home.rglob("*") if file.is_file())
    assert b"diffuses into the petal" in stored and b"diffuses into the sugar" not in stored
    assert review_of("autumn").question.reference == MODEL_ANSWER
