"""Grading a class: screening, the review queue, the grade sheet, and the figures around them."""

import csv
import io
import json
from dataclasses import replace

import numpy as np
import pytest
from conftest import KEYWORD, ROOT, add, current, on_both, planted_files, score, trained
from exports import moodle_responses
from sklearn.metrics import cohen_kappa_score

from sag_core.analysis.quality import group_columns, overall_quality, quality_by_group
from sag_core.analysis.review_gain import checking_curve
from sag_core.classroom.hand_back.sheet import class_sheet
from sag_core.classroom.near_identical import near_identical_keys
from sag_core.classroom.ordering import queue
from sag_core.classroom.proposals import (
    Proposal,
    rule_proposals,
    store_highlights,
    store_proposals,
    stored_proposals,
)
from sag_core.classroom.representatives import most_varied
from sag_core.classroom.review import TAKEN_FROM, Review, lacks_scale, runs_for
from sag_core.classroom.screening import AnswerScreener
from sag_core.errors import InputError, SagError
from sag_core.formats import Upload, gather_files, read_files
from sag_core.metrics import scoring
from sag_core.metrics.agreement import qwk_after_checking
from sag_core.progress import SILENT
from sag_core.records import Answer, Prediction, Question
from sag_core.store.contents.reuploads import with_stored_ids
from sag_core.store.datasets import load_answers, load_questions
from sag_core.store.deleting.undo import undo_import
from sag_core.store.editing.question_edits import save_model_answer
from sag_core.store.grading.reviews import give_scores


def example(language):
    bundle = read_files(gather_files([ROOT / "sag_core/examples" / language]))
    question = Question(**{**vars(bundle.questions[0].record), "language": language[:2]})
    return question, [entry.record for entry in bundle.answers]


@pytest.mark.parametrize(
    ("language", "text", "reason"),
    [
        ("english", " \n", "blank"),
        ("english", "...", "blank"),
        ("english", "空気中の水蒸気が冷えるから。", "other language"),
        (
            "english",
            "El vapor del aire se enfría cuando toca el vidrio frío y forma gotas.",
            "other language",
        ),
        (
            "english",
            "My brother plays football on Sundays and we eat pizza afterwards.",
            "off topic",
        ),
        (
            "english",
            "vapour air cold glass cools condenses liquid droplets water",
            "keyword-stuffed",
        ),
        (
            "english",
            "condenses condenses vapour condenses vapour condenses condenses",
            "keyword-stuffed",
        ),
        ("english", "The watter vapor in the air cools and condences on it.", ""),
        ("english", "Warm air cools, water vapour condenses and forms small liquid drops.", ""),
        ("english", "Condensation", ""),
        ("english", "42", ""),
        ("japanese", "The warm air rises over the land.", "other language"),
        ("japanese", "昨日は友達と映画を見てラーメンを食べました。", "off topic"),
        ("japanese", "対流", ""),
    ],
)
def test_unusual_answers_are_told_from_ordinary_ones(language, text, reason):
    assert AnswerScreener(*example(language)).reason(Answer("", "", text)) == reason


@pytest.mark.parametrize(
    ("first", "second", "are_alike"),
    [
        ("The membrane lets water in.", "membrane  lets water in", True),
        ("membrane lets water in", "membrne lets water in", True),
        ("it is an alkane", "it is an alkene", False),
        ("it increases", "it decreases", False),
        ("it is typical", "it is atypical", False),
        ("it does move", "it does not move", False),
        ("A heats B", "B heats A", False),
        ("Aa", "AA", False),
        ("-5", "5", False),
        (".5", "5", False),
        ("f'(x) = 2", "f(x) = 2", False),
        ("NO", "no", False),
    ],
)
def test_only_slips_are_overlooked_in_grouping(first, second, are_alike):
    found = near_identical_keys((first, first, second), "en")
    assert (found[0] == found[2]) == are_alike


def test_the_varied_few_cover_each_kind_before_repeating_one():
    texts = [
        f"{kind} {n}"
        for kind in ("water moves by osmosis", "the salt melts it", "no idea sorry")
        for n in range(4)
    ]
    assert {position // 4 for position in most_varied(texts, [False] * 12, 3)} == {0, 1, 2}
    assert most_varied(texts, [True, *[False] * 7, True, *[False] * 3], 1)[0] // 4 == 1


def test_the_queue_puts_the_flagged_and_the_least_certain_first():
    answers = [
        Answer("q", str(n), text) for n, text in enumerate(["sure", "unsure", "Sure.", "", "done"])
    ]
    answers[-1] = Answer("q", "4", "done", 1, is_reviewed=True)
    proposals = {
        answer.key: Proposal(
            Prediction(1, 1, confidence), "" if answer.text else "blank", is_pending=True
        )
        for answer, confidence in zip(answers[:4], (0.9, 0.5, 0.8, 1), strict=True)
    }
    turns = queue(Review(Question("q"), answers, proposals))
    assert [[a.answer_id for a in turn.group.answers] for turn in turns] == [
        ["3"],
        ["1"],
        ["2", "0"],
    ]


@on_both
def test_a_persons_scores_outlive_the_same_upload_and_an_undo(workspace):
    files = {
        "a_csv": "answer_id,text,score\n1,a,\n2,b,\n3,c,1\n",
        "q_csv": "question_id,max_score\nq1,2\n",
    }
    dataset, _ = add(workspace, **files)
    score(dataset, "1", 2.0)
    assert add(workspace, **files)[1].changes == []
    with pytest.raises(SagError, match="would lose 1 score given here"):
        undo_import(current(dataset))
    with pytest.raises(SagError, match="has a score from a file"):
        give_scores(dataset, load_answers(dataset)[1:], None)
    with pytest.raises(SagError, match="not on the scale"):
        score(dataset, "2", 7.0)
    assert [(a.score, a.is_reviewed) for a in load_answers(dataset)] == [
        (2, True),
        (None, False),
        (1, False),
    ]
    score(dataset, "1", None)
    undo_import(current(dataset))
    assert load_answers(dataset) == []


def test_the_sheet_has_the_original_rows_and_says_who_scored(workspace):
    export = moodle_responses([[f"=by {KEYWORD}"], ["no"], ["-"]])
    dataset, _ = add(
        workspace,
        r_csv=export,
        q_csv="question_id,max_score\n1,2\n",
        k_csv=f"question_id,points,keyphrase\n1,2,{KEYWORD}\n",
    )
    give_scores(dataset, load_answers(dataset)[1:2], 1.0)
    question, answers = load_questions(dataset)["1"], load_answers(dataset)
    reviews = {
        "1": Review(question, answers, rule_proposals(replace(question, matcher="regexp"), answers))
    }
    table = class_sheet(
        reviews, with_stored_ids(dataset, read_files([Upload("r.csv", export.encode())]))
    )
    original = list(csv.reader(io.StringIO(export)))
    assert [list(row[:9]) for row in (table.header, *table.rows)] == original
    assert table.header[9:14] == [
        f"{name} (1)" for name in ("final_score", "scored_by", "predicted", "confidence", "review")
    ]
    assert [row[9:14] for row in table.rows] == [
        ["2", "model", "2", "", ""],
        ["1", "person", "0", "", ""],
        ["", "", "0", "", "blank"],
    ]
    assert "Family0" not in class_sheet(reviews).to_csv()
    with pytest.raises(InputError, match="not in the data set"):
        class_sheet(reviews, read_files([Upload("r.csv", moodle_responses([["other"]]).encode())]))


@on_both
def test_last_years_run_proposes_and_highlights_for_this_years_class(workspace):
    files = planted_files(60, 8)
    run = trained(
        add(workspace, "last year", a_csv=files["answers_csv"], q_csv=files["questions_csv"])[0],
        grader="quick",
    )
    answers = f"answer_id,text\n1,The salt {KEYWORD} leaf.\n2,Ничего не знаю\n"
    dataset, _ = add(workspace, "this year", a_csv=answers, q_csv=files["questions_csv"])
    question = load_questions(dataset)["q1"]
    assert runs_for(question, dataset.id, [run]) == ([run], run)
    assert runs_for(Question("q1", "Another?", scale=question.scale), dataset.id, [run]) == (
        [run],
        None,
    )
    said_so = Question("q1", scale=question.scale, extra={TAKEN_FROM: "last year"})
    assert runs_for(said_so, dataset.id, [run]) == ([run], run)
    store_proposals(dataset, run, "q1", SILENT)
    store_highlights(dataset, run, "q1", SILENT)
    good, foreign = (stored_proposals(dataset, run, "q1")["q1", name] for name in "12")
    assert (good.prediction.score, good.reason, np.argmax(good.highlights.weights)) == (2, "", 2)
    assert foreign.reason == "other language" and foreign.prediction.confidence <= 0.25


def test_sag_grade_gives_each_column_of_a_wide_export_its_scores(workspace, sag, tmp_path):
    trained(
        add(workspace, k_csv="question_id,keyphrase\n1,osmosis\n2,oxygen\n")[0],
        grader="regexp-rule",
    )
    (tmp_path / "r.csv").write_text(
        moodle_responses([["Osmosis", "air"], ["-", "oxygen"]]), newline=""
    )
    rows = list(csv.DictReader(io.StringIO(sag("grade", "run", tmp_path / "r.csv", "--review"))))
    assert [
        (r["Last name"], r["predicted (1)"], r["review (1)"], r["predicted (2)"]) for r in rows
    ] == [
        ("Family0", "1", "", "0"),
        ("Family1", "0", "blank", "1"),
    ]


def test_a_file_is_graded_and_given_its_final_scores_in_the_stated_encoding(
    workspace, sag, tmp_path
):
    (file := tmp_path / "old.csv").write_bytes("answer_id,text\na,żółć\n".encode("cp1250"))
    (rubric := tmp_path / "rubric.csv").write_text("keyphrase\nżółć\n", "utf-8")
    sag("import", "class", file, rubric, "--encoding", "cp1250")
    sag("train", "class", "--grader", "regexp-rule", "--name", "rule")
    assert "a,żółć,1," in sag("grade", "rule", file, "--encoding", "cp1250")
    assert "a,żółć," in sag("scores", "class", file, "--encoding", "cp1250")
    assert "a,żółć," not in sag("grade", "rule", file, "--encoding", "cp1252")


def test_the_measures_agree_with_worked_examples():
    first, second, machine = np.array(
        [[0, 1, 2, 3, 3], [0, 2, 2, 2, 3], [1, 1, 2, 3, 2]], dtype=float
    )
    assert scoring.smd(first, machine + 1) == pytest.approx(1 / 1.7**0.5)
    assert scoring.pearson(first, machine) == pytest.approx(np.corrcoef(first, machine)[0, 1])
    ratings = np.array([first, second])
    assert scoring.prmse(ratings, machine) == pytest.approx(1 - (0.5 - 0.1) / (1.325 - 0.1))
    assert np.isnan(scoring.smd(np.ones(5), machine))
    confidence, is_right = np.array([[0.95, 1, 0.55, 0.55], [1, 1, 0, 0]])
    assert scoring.calibration_error(confidence, is_right) == pytest.approx((0.05 + 1.1) / 4)
    checked = np.array([1, 0, 0, 0, 0])
    wanted = cohen_kappa_score(first, np.where(checked, first, machine), weights="quadratic")
    assert qwk_after_checking(first, machine, checked) == pytest.approx(wanted)


def test_a_group_that_is_marked_down_shows_and_checking_the_unsure_beats_chance(workspace, sag):
    rows = [f"{KEYWORD} {n},1,A" for n in range(20)] + [
        f"diffusion {n},{n % 2},B" for n in range(20)
    ]
    dataset, _ = add(
        workspace, a_csv="\n".join(["text,score,class", *rows]), r_csv=f"keyphrase\n{KEYWORD}\n"
    )
    run = trained(dataset, grader="regexp-rule")
    assert group_columns(run) == ["class"]
    groups = quality_by_group(run, "class")
    assert (groups["A"].smd.value, groups["B"].exact.value) == (0, 0.5)
    assert groups["B"].smd.high < -0.1
    assert overall_quality(run)["Grader"].adjacent.value == 1
    curve = {point.share: point for point in checking_curve(run)}
    assert curve[0].least_certain.value == pytest.approx(0.5)
    assert curve[0.5].least_certain.value == 1 > curve[0.5].at_random.value
    printed = json.loads(sag("evaluate", "run", "--json", "--group", "class"))
    assert [group["group"] for group in printed["groups"]] == ["A", "B"]
    assert printed["pooled"]["prmse"] is None
    assert "Look into B" in sag("evaluate", "run", "--group", "class")


def test_a_scale_can_be_changed_but_not_undone_from_under_a_score(workspace):
    dataset, _ = add(workspace, a_csv="answer_id,text,score\n1,a,\n2,b,1.25\n")
    question = load_questions(dataset)["q1"]
    assert lacks_scale(question, 1)
    [question] = save_model_answer(dataset, question, question, (2, 1)).questions
    assert save_model_answer(dataset, question, question, (2, 0.5)).questions[0].scale.levels == (
        0,
        0.5,
        1,
        1.25,
        1.5,
        2,
    )
    score(dataset, "1", 1.5)
    with pytest.raises(SagError, match="would lose 1 score"):
        undo_import(current(dataset))
