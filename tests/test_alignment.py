import json

import pytest
from conftest import add, trained
from scipy import stats

from sag_core.analysis.alignment import Alignment, AlignOptions
from sag_core.analysis.annotator_agreement import human_ceiling
from sag_core.analysis.comparison import compare, list_answers
from sag_core.analysis.diagnostics import alignment_by_head, disputed_words
from sag_core.analysis.faithfulness import Faithfulness
from sag_core.analysis.versus import contrast_scores
from sag_core.analysis.what_if import what_if
from sag_core.analysis.zeng import alignment_by_group, annotation_shares
from sag_core.explain.explainer import Explainer
from sag_core.store.results.runs import get_run

TEXTS = {"1": "the cold glass cools vapour", "2": "water leaks water", "3": "cold air"}


def line(answer_id, annotator, score, *marked, **more):
    """Each of `marked` is a phrase, with a minus sign if it is negative."""
    spans = [
        {
            "start": (at := TEXTS[answer_id].index(text)),
            "end": at + len(text),
            "polarity": "negative" if mark[0] == "-" else "positive",
        }
        for mark in marked
        for text in [mark.lstrip("-")]
    ]
    return json.dumps(
        {"answer_id": answer_id, "annotator": annotator, "score": score, "spans": spans, **more}
    )


@pytest.fixture
def explainer(workspace):
    """The rule gives 2, 0 and 1. Its cues are cold and vapour; nothing; and cold."""
    dataset, _ = add(
        workspace,
        a_csv=f"answer_id,text,score,score2\n1,{TEXTS['1']},2,1\n2,{TEXTS['2']},0,0\n3,{TEXTS['3']},0,0\n",
        r_csv="keyphrase\ncold\nvapour\n",
        h_jsonl="\n".join(
            [
                line("1", "p", 1, "the cold glass"),
                line("1", "q", 0, "cold", "vapour"),
                line("2", "p", 0, "-water leaks"),
                line("3", "p", 1, "cold"),
                line("3", "q", 0),
                line("3", "bot", 0, "air", source="model"),
            ]
        ),
    )
    return Explainer(dataset, trained(dataset, grader="regexp-rule"))


def jaccards(explainer, method="rubric", **options):
    return [score.jaccard for score in Alignment(explainer, AlignOptions(**options)).scores(method)]


def test_alignment_on_a_worked_example(explainer):
    alignment = Alignment(explainer)
    cues, _, everything = alignment.summary(["rubric"])
    assert jaccards(explainer) == pytest.approx([1 / 3, 1, 0, 1])
    assert (cues.measures["jaccard"].value, cues.measures["f1"].value) == pytest.approx(
        (7 / 12, 2.5 / 4)
    )
    assert everything.measures["jaccard"].value == pytest.approx((0.5 + 0.5 + 2 / 3 + 0.5) / 4)
    assert cues.over_baselines["all-words"].value == pytest.approx(7 / 12 - 13 / 24)
    assert (cues.measures["jaccard"].n, alignment.left_out) == (4, 1)


def test_filters_and_options(explainer):
    assert jaccards(explainer, annotators=("q",)) == [1]
    assert jaccards(explainer, polarity="negative") == [0]
    assert jaccards(explainer, quality="low") == [0, 1]
    assert jaccards(explainer, "all-words", polarity="negative", word_types=True) == [1]
    assert jaccards(explainer, gold="model") == [0]
    assert jaccards(explainer, "all-words", gold="rubric") == [0.5, 0.5]


def test_zengs_tables_on_a_worked_example(explainer):
    alignment = Alignment(explainer)
    shares = annotation_shares(alignment)
    assert [
        shares[key].value for key in (("positive", "low"), ("negative", "high"), (None, None))
    ] == pytest.approx([1 / 3, 0, 4 / 5])
    cells = alignment_by_group(alignment, "rubric")
    # On answer 1, p is right by the second rater and q is wrong. On 3, p and the grader both err.
    g1, random = [1 / 3, 0, 1], jaccards(explainer, "random")
    assert cells[None, None, "G1"].jaccard.value == pytest.approx(4 / 9)
    assert cells[None, None, "G2"].jaccard.value == 1
    assert cells[None, None, "G1"].p == pytest.approx(stats.ttest_ind(g1, random).pvalue)
    assert cells[None, None, "ALL"].p == pytest.approx(
        stats.ttest_rel(jaccards(explainer), random).pvalue
    )
    assert cells["high", "negative", "ALL"].jaccard.reason == "no negative word is marked"


def test_cells_that_need_a_polarity_or_a_score_are_undefined_without(explainer):
    cells = alignment_by_group(Alignment(explainer, AlignOptions("rubric")), "occlusion")
    assert cells[None, "positive", "ALL"].jaccard.reason == "the annotations have no polarity"
    assert cells[None, None, "G1"].jaccard.value is None


def test_the_ceiling_scores_annotators_as_methods(explainer):
    ceiling = human_ceiling(Alignment(explainer))
    assert (ceiling.jaccard.value, ceiling.jaccard.n) == (pytest.approx((1 / 3 + 1 / 3 + 0) / 3), 3)


def test_disputed_words(explainer):
    words = {
        word.word: (word.method_only, word.marks_only)
        for word in disputed_words(Alignment(explainer), "rubric")
    }
    assert words == {"glass": (0, 1), "vapour": (1, 0), "water": (0, 1), "leaks": (0, 1)}


def test_compare_scores_rows_against_people_and_labels_the_model(explainer):
    rows = compare(Alignment(explainer), explainer.cases()[2], ["rubric"]).rows
    assert [(row.title, row.subtitle, row.jaccard) for row in rows] == [
        ("Rubric cues", "regexp match", 1),
        ("p", "person, gave 1", None),
        ("q", "person, gave 0", 0),
        ("bot", "model-labelled, gave 0", None),
    ]


def test_the_answer_list_searches_and_sorts(explainer):
    def ids(*arguments):
        return [case.answer.answer_id for case in list_answers(explainer.cases(), *arguments)]

    assert ids("ＣＯＬＤ", "As imported", {}) == ["1", "3"]
    assert ids("", "Grader wrong", {}) == ["3", "1", "2"]
    assert ids("", "Least aligned", {("q1", "2"): 0.5, ("q1", "3"): 0.1}) == ["3", "2", "1"]


def test_what_if_grades_and_explains_the_edit(explainer):
    edited = what_if(
        Alignment(explainer),
        explainer.cases()[1],
        "vapour leaks",
        ["occlusion", "rubric"],
        explainer.dataset.workspace,
    )
    assert edited.case.graded.prediction.score == 1
    assert [row.explanation.weights for row in edited.rows] == [(1, 0), (1, 0)]


def test_the_words_that_the_grader_used_are_more_faithful_than_random_ones(planted):
    run = get_run(planted, "bert")
    explainer = Explainer(run.dataset, run)
    tests = Faithfulness(
        explainer, [case for case in explainer.cases() if case.answer.score], ["occlusion"]
    )
    tests.compute()
    occlusion, random = tests.summary()
    assert tests.is_computed()
    assert occlusion.comprehensiveness.low > random.comprehensiveness.high
    assert occlusion.sufficiency.value < random.sufficiency.value


def test_the_heat_map_has_a_cell_for_each_layer_and_head(planted):
    run = get_run(planted, "bert")
    alignment = Alignment(Explainer(run.dataset, run))
    alignment.compute(["attention-heads"])
    grid = alignment_by_head(alignment)
    assert [len(layer) for layer in grid] == [4, 4]
    assert len({cell for layer in grid for cell in layer}) > 1


def test_the_difference_between_runs_is_paired(explainer):
    dataset, _ = add(explainer.dataset.workspace, r_csv="keyphrase\ncools\nvapour\n")
    itself, _ = contrast_scores(explainer.run, explainer.run)
    assert itself.first.high > itself.first.low
    assert (itself.difference.low, itself.difference.high) == (0, 0)
    _, exact = contrast_scores(trained(dataset, "better", grader="regexp-rule"), explainer.run)
    assert exact.difference.value == pytest.approx(1 / 3)
