"""Participants here are scripts. What they give is test input, and no finding."""

from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from conftest import add, current, trained
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from sklearn.metrics import cohen_kappa_score

from sag_core.analysis.alignment import Alignment
from sag_core.errors import SagError
from sag_core.explain.explainer import Explainer
from sag_core.formats.tables.annotations import annotation_lines
from sag_core.metrics.permutation import contrast_groups
from sag_core.records import Answer, Span
from sag_core.store.datasets import get_dataset, load_annotations
from sag_core.store.deleting.undo import undo_import
from sag_core.studies import registry
from sag_core.studies.assignment import assign
from sag_core.studies.erasure import erase_participant
from sag_core.studies.flow import finish_step, open_screen, save_spans
from sag_core.studies.protocol import Design, Item
from sag_core.studies.results import Responses
from sag_core.studies.setup import plan_study, with_highlights
from sag_core.studies.steps import QUESTIONNAIRES

FIRST = Design("annotation", (), 5, 20, "I agree.", graders_an_answer=10)
SECOND = Design("highlights", (), 3, 10, "I agree.", answers_each=24, method="rubric")


@pytest.fixture
def dataset(workspace):
    """Three questions on 0 to 3, with eight test answers a level. The text tells the score."""
    splits = ["test"] * 8 + ["dev"] * 3 + ["train"] * 2
    rows = "".join(
        f"{q},{score}-{n},{score} cells {q}{n},{score},{min(score + 1, 3)},{split}\n"
        for q in "abc"
        for score in range(4)
        for n, split in enumerate(splits)
    )
    rubric = "question_id,keyphrase\na,cells\nb,cells\nc,cells\n"
    return add(
        workspace, a_csv=f"question_id,answer_id,text,score,score2,split\n{rows}", r_csv=rubric
    )[0]


@pytest.fixture
def run(dataset):
    return trained(dataset, grader="regexp-rule")


def created(dataset, design, run=None, name="S"):
    protocol = plan_study(dataset, design, run)
    protocol = with_highlights(protocol, Explainer(dataset, run)) if run else protocol
    return registry.list_participants(registry.create_study(dataset, name, protocol))


def take_part(participant, grade=lambda true: true, steps=None):
    screens = []
    while len(screens) != steps and (screen := open_screen(participant)):
        screens.append(screen)
        if screen.kind == "annotate":
            save_spans(participant, screen.number, [Span(2, 7, "positive")])
        score = grade(int(screen.passage.text[0])) if screen.kind == "score" else None
        finish_step(
            participant,
            screen.number,
            score=score,
            ratings=[4] * len(QUESTIONNAIRES.get(screen.kind, ())),
        )
    return screens


def texts(protocol):
    return {
        a.text
        for a in (*protocol.exemplars, *protocol.practice, *(i.answer for i in protocol.items))
    }


def test_the_papers_two_designs_come_out_exactly(dataset, run):
    first = created(dataset, FIRST)[0].study.protocol
    assert (len(first.items), [len(set(seat.items)) for seat in first.seats]) == (60, [30] * 20)
    assert set(Counter(index for seat in first.seats for index in seat.items).values()) == {10}
    assert [{a.split for a in pool} for pool in (first.exemplars, first.practice)] == [
        {"train"},
        {"dev"},
    ]
    assert plan_study(dataset, FIRST) == first != plan_study(dataset, replace(FIRST, seed=1))

    second = plan_study(dataset, SECOND, run)
    assert (len(second.items), [len(set(seat.items)) for seat in second.seats]) == (36, [24] * 10)
    control, highlighted = (
        Counter(index for seat in second.seats if seat.group == group for index in seat.items)
        for group in ("control", "highlighted")
    )
    assert control == highlighted
    assert (len(control), set(control.values())) == (36, {3, 4})
    assert not {item.answer.text for item in second.items} & texts(first)


@settings(deadline=None, derandomize=True)
@given(
    st.lists(st.integers(2, 4), min_size=1, max_size=3), *[st.integers(1, 8)] * 3, st.integers(0, 9)
)
def test_any_accepted_design_is_balanced(levels, a_level, people, graders, seed):
    items = [
        Item(Answer(str(q), "", "", level))
        for q, top in enumerate(levels)
        for level in range(top)
        for _ in range(a_level)
    ]
    try:
        seats = assign(Design("annotation", (), a_level, people, "", graders, seed=seed), items)
    except SagError:
        assert graders > people or len(items) * graders // people < sum(levels)
        return
    assert Counter(index for seat in seats for index in set(seat.items)) == dict.fromkeys(
        range(len(items)), graders
    )
    assert np.ptp([len(seat.items) for seat in seats]) <= 1
    assert all(
        {items[index].answer.score for index in seat.items} == set(range(max(levels)))
        for seat in seats
    )


@pytest.mark.parametrize(
    ("design", "advice"),
    [
        (
            replace(FIRST, answers_a_level=9),
            "has 8 usable answers .* Sample 8 from each level, or top up from dev",
        ),
        (replace(FIRST, participants=9), "need at least 10 participants"),
        (
            replace(FIRST, participants=40, graders_an_answer=1),
            "would not see every score level. Give each 12 or more",
        ),
        (replace(FIRST, consent=" "), "Write the consent text"),
        (replace(FIRST, practice_answers=20), "has 12 answers left to practise on"),
        (replace(SECOND, participants=9), "Make the number of participants even"),
        (replace(SECOND, answers_each=37), "nobody can grade 37"),
        (replace(SECOND, answers_each=4), "Give each participant 8 or more"),
        (replace(SECOND, method="attention"), "does not fit the regexp-rule run"),
    ],
)
def test_an_impossible_design_says_what_to_change(dataset, run, design, advice):
    with pytest.raises(SagError, match=advice):
        plan_study(dataset, design, run)


def test_a_level_can_be_topped_up_from_dev_and_that_is_said(dataset):
    protocol = plan_study(dataset, replace(FIRST, answers_a_level=9, top_up_from_dev=True))
    assert [item.answer.split for item in protocol.items if item.is_top_up] == ["dev"] * 12
    assert protocol.notes[0].startswith("12 of the 108 answers come from dev")
    assert len(texts(protocol)) == 108 + len(protocol.practice) + len(protocol.exemplars)


def test_study_1_feeds_alignment_and_a_participant_can_be_erased(dataset, run):
    leaver, stayer = created(
        dataset, Design("annotation", ("a",), 1, 2, "Yes.", 2, practice_answers=1)
    )
    kinds = [screen.kind for screen in take_part(leaver)]
    assert kinds == [
        "consent",
        "materials",
        "before",
        "score",
        "annotate",
        "begin",
        *["score", "annotate"] * 4,
    ]
    take_part(stayer)
    alignment = Alignment(Explainer(get_dataset(dataset.workspace, "d"), run))
    assert [score.jaccard for score in alignment.scores("rubric")] == [1] * 8
    assert all(pair.annotation.score == pair.case.answer.score for pair in alignment.pairs)

    add(
        dataset.workspace,
        h_jsonl=annotation_lines([replace(load_annotations(dataset)[0], spans=())]),
    )
    erase_participant(leaver)
    undo_import(current(dataset))
    assert {annotation.annotator for annotation in load_annotations(dataset)} == {stayer.annotator}
    assert {row[0] for row in Responses(leaver.study).raw_table().rows} == {stayer.code}
    assert registry.find_participant(dataset.workspace.home, leaver.token) is None
    with pytest.raises(SagError, match="no longer works"):
        finish_step(leaver, 0)


def test_a_step_resumes_is_checked_and_counts_once(dataset):
    [participant] = created(
        dataset, Design("annotation", ("a",), 1, 1, "Yes.", 1, practice_answers=0)
    )
    open_screen(participant)
    assert registry.load_responses(participant) == {}
    take_part(participant, steps=4)
    scoring = open_screen(participant)
    with pytest.raises(SagError, match="Choose a score"):
        finish_step(participant, scoring.number, score=7)
    finish_step(participant, scoring.number, score=1)
    finish_step(participant, scoring.number, score=1)
    with pytest.raises(SagError, match="already finished in another tab"):
        finish_step(participant, scoring.number, score=2)
    save_spans(participant, open_screen(participant).number, [Span(0, 1)])

    registry.renew_link(participant)
    [renewed] = registry.list_participants(participant.study)
    again = open_screen(registry.find_participant(dataset.workspace.home, renewed.token))
    assert (again.kind, again.score, again.spans) == ("annotate", 1, (Span(0, 1),))
    assert registry.find_participant(dataset.workspace.home, participant.token) is None


def test_study_2_highlights_for_one_group_and_gives_table_3(dataset, run):
    for participant in created(
        dataset,
        replace(SECOND, question_ids=("a",), participants=6, answers_each=4, answers_a_level=1),
        run,
    ):
        is_control = participant.seat.group == "control"
        screens = take_part(
            participant, lambda true, wrong=is_control: [1, 0, 2, 3][true] if wrong else true
        )
        assert {screen.highlights for screen in screens if screen.passage} == {
            () if is_control else (Span(2, 7),)
        }
        assert {"notice", "after"} & {screen.kind for screen in screens} == (
            set() if is_control else {"notice", "after"}
        )
    results = Responses(participant.study)
    either, first, seconds, _ = results.by_group().values()
    for contrast, truth in ((either, [1, 1, 2, 3]), (first, [0, 1, 2, 3])):
        assert contrast.first.value == pytest.approx(
            cohen_kappa_score(truth, [1, 0, 2, 3], weights="quadratic")
        )
        assert (contrast.second.value, contrast.p) == (1, pytest.approx(2 / 20))
    assert seconds.first.value > 0
    assert results.questionnaire()["", "Helpfulness"].value == 4


def test_different_scales_do_not_count_as_agreement(workspace):
    rows = "".join(
        f"{q},{score} cells {n},{score}\n"
        for q, low in (("a", 0), ("b", 8))
        for score in (low, low + 1)
        for n in "xyz"
    )
    dataset, _ = add(workspace, a_csv=f"question_id,text,score\n{rows}")
    [participant] = created(dataset, Design("annotation", (), 1, 1, "Yes.", 1, practice_answers=0))
    take_part(participant, lambda true: true - true % 2)
    assert Responses(participant.study).overall()["QWK, first rater"].value == 0


def test_the_permutation_test_is_scipys():
    first, second = [3.0, 5, 4, 9, 1], [7.0, 8, 6, 12, 2]
    people = [[np.array([[value]] * 3) for value in group] for group in (first, second)]
    theirs = stats.permutation_test((first, second), lambda a, b: np.mean(a) - np.mean(b))
    assert contrast_groups(lambda rows: rows.mean(), *people).p == pytest.approx(theirs.pvalue)
