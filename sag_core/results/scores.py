"""The results of the Scores page: how well a run's scores agree with the true ones."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import plotly.graph_objects as go

from sag_core.analysis import quality
from sag_core.analysis.held_out import scored_test_answers
from sag_core.analysis.items import ItemScores, evaluate_items, justified_cases
from sag_core.analysis.quality import ConfidenceBin, Quality
from sag_core.analysis.raters import Ratings, load_ratings
from sag_core.analysis.review_gain import Checked, checking_curve
from sag_core.analysis.scores import ScoreReport, confusion_matrix
from sag_core.explain.explainer import Explainer
from sag_core.results.quotations import QuotationResults
from sag_core.results.result_set import ResultSet, Weights
from sag_core.store.results.runs import Run
from sag_core.training.attaching import load_problems
from sag_core.views.attaching import problems_table, unscored_table
from sag_core.views.exhibit import (
    BAR,
    BLUE,
    GREY,
    GREY_BAR,
    PALE_BAR,
    SHARE_AXIS,
    Exhibit,
    bars,
    chart,
    escape_plotly,
    hover,
    series_style,
    whiskers,
    with_provenance,
)
from sag_core.views.provenance import Provenance, recipe_provenance, run_provenance
from sag_core.views.raters import raters_table
from sag_core.views.scores import checking_chart, confusion_chart
from sag_core.views.tables import Cell, ResultTable
from sag_core.wording import plural

_MEASURES = {
    "qwk": "QWK",
    "exact": "Exact",
    "adjacent": "Adjacent",
    "macro_f1": "Macro F1",
    "weighted_f1": "Weighted F1",
    "pearson": "Pearson r",
    "smd": "SMD",
    "prmse": "PRMSE",
    "calibration_error": "Calibration error",
}
_NOTABLE_SMD = 0.1
_MOST_BARS = 24


@dataclass
class ScoreResults(ResultSet):
    """The results on a run's scores."""

    run: Run
    explainer: Explainer
    report: ScoreReport
    """`evaluate(run)`, which other pages show too, and so keep in their cache."""
    question_ids: tuple[str, ...] = ()
    group: str | None = None
    """A column of the answers to check fairness by."""
    include_zero: bool = False
    """Whether justifications are also checked where an item scored 0."""

    def __post_init__(self) -> None:
        """Refuse a column that makes no groups, before anything slow is computed."""
        if self.group:
            quality.check_group_column(self.run, self.group)

    @cached_property
    def provenance(self) -> Provenance:
        return run_provenance(self.run, self.question_ids)

    @cached_property
    def ratings(self) -> Ratings:
        if not self.question_ids:
            return self.report.ratings
        graded = scored_test_answers(self.run, self.question_ids)
        return load_ratings(self.run.dataset, [one.answer for one in graded])

    @cached_property
    def seen_and_unseen(self) -> dict[str, Quality]:
        return quality.seen_and_unseen(self.run, self.question_ids)

    @cached_property
    def groups(self) -> dict[str, Quality]:
        if not self.group:
            return {}
        return quality.quality_by_group(self.run, self.group, self.question_ids)

    @cached_property
    def confidence_bins(self) -> list[ConfidenceBin]:
        return quality.confidence_bins(self.run, self.question_ids)

    @cached_property
    def checking(self) -> list[Checked]:
        return checking_curve(self.run, self.question_ids)

    @cached_property
    def items(self) -> list[ItemScores]:
        return evaluate_items(self.explainer, include_zero=self.include_zero)

    @cached_property
    def quotations(self) -> QuotationResults:
        """The results on the grader's quotations, which stand beside these."""
        return QuotationResults(self.run, self.explainer, self.question_ids)

    def needed_weights(self) -> list[Weights]:
        if not (cases := justified_cases(self.explainer)):
            return []
        return [Weights(self.explainer, ["justification"], cases, are_optional=True)]

    def as_printed(self, main: dict[str, Exhibit]) -> list[Exhibit]:
        return super().as_printed(main | {"questions": replace(main["questions"], caption="")})

    def as_json(self) -> dict[str, object]:
        source = self.explainer.gold().kind if self.needed_weights() else None
        shares = self.quotations.shares
        return {
            "run": self.run.name,
            **quality.evaluation_record(self.run, self.report),
            "groups": [{"group": name, **found.as_json()} for name, found in self.groups.items()],
            "checking": [point.as_json() for point in self.checking],
            "items": [item.as_json() for item in self.items],
            "justification_source": source,
            **({"quotations": shares.as_json()} if shares else {}),
        }


@ScoreResults.declare("questions", is_main=True)
def questions_chart(results: ScoreResults) -> Exhibit:
    """Return a bar chart of each question's QWK, beside that of the raters."""
    chosen = results.question_ids or results.run.record.questions
    questions = [q for q in results.report.questions if q.question_id in chosen]
    is_crowded = len(questions) > _MOST_BARS
    labels = [f"{q.question_id} (training)" if q.is_training else q.question_id for q in questions]
    names = [escape_plotly(label) for label in labels]
    raters = results.report.ratings.title
    with_raters = [q.with_raters for q in questions if results.report.needs_single_raters]
    traces = [
        bars(name, names, estimates, colour)
        for name, colour, estimates in (
            ("Grader against the true scores", BAR, [question.qwk for question in questions]),
            ("Grader against single raters", PALE_BAR, with_raters),
            (f"{raters} against each other", GREY_BAR, [q.human_qwk for q in questions]),
        )
        if any(estimate.value is not None for estimate in estimates)
    ]
    lowest = min([0.0, *((q.qwk.value if is_crowded else q.qwk.low) or 0.0 for q in questions)])
    room = max(0, 3 - len(questions)) / 2  # keeps a lone bar from filling the chart
    figure = chart(
        traces,
        {
            "title": "Question",
            "type": "category",
            "range": [-0.5 - room, len(questions) - 0.5 + room],
        },
        {"title": "QWK", "range": [lowest * 1.05, 1.02]},
        bargap=0.15 if is_crowded else 0.35,
    )
    if is_crowded:
        figure.update_traces(error_y=None)
    caption = "1 is perfect agreement, and always giving one score gets 0. " + (
        "With so few answers a question, single bars are noisy; the table has their intervals."
        if is_crowded
        else "Whiskers are 95% intervals."
    )
    if any(question.is_training for question in questions):
        caption += " A training question is in no total. Any bar of its own is on held-out answers."
    table = ResultTable(
        ["Question", "Answers", "QWK", f"{raters}' QWK", "Exact agreement"],
        [
            [label, q.qwk.n, q.qwk, q.human_qwk, q.exact]
            for label, q in zip(labels, questions, strict=True)
        ],
    )
    if with_raters:
        rows = [[*row, qwk] for row, qwk in zip(table.rows, with_raters, strict=True)]
        table = ResultTable([*table.header, "With single raters"], rows)
    return Exhibit("QWK by question", caption, figure, table)


@ScoreResults.declare("overall", is_main=True)
def overall_table(results: ScoreResults) -> Exhibit:
    """Return the figures over all questions: the grader's, the raters' and a baseline's."""
    report = results.report
    tested = len(report.test_questions)
    answers = "test answers" if report.is_attached else "answers that the models did not train on"
    sentences = [
        f"On {report.pooled.n:,} {answers}, with 95% intervals.",
        f"The means are over the {report.questions_in_mean} of {tested} questions with a defined "
        "QWK. The last column always gives a question's commonest training score.",
    ]
    if 0 < report.human_pooled.n < report.pooled.n:
        sentences.append(f"Only {report.human_pooled.n:,} of the answers have a second rater.")
    if left_out := len(report.questions) - tested:
        sentences.append(f"Left out: {plural(left_out, 'question')} with only training answers.")
    exact = report.ratings.exact_agreement() if report.ratings.names else ""
    raters: list[Cell] = [report.human_pooled, report.human_mean, exact]
    if report.needs_single_raters:
        raters = ["", "", ""]
    with_raters: list[list[Cell]] = [
        ["Pooled QWK with single raters", report.with_raters_pooled, report.human_pooled, ""],
        ["Mean QWK with single raters", report.with_raters_mean, report.human_mean, ""],
    ]
    return Exhibit(
        "Over all questions",
        " ".join([*sentences, *report.caveats]),
        table=ResultTable(
            ["Measure", "Grader", report.ratings.title, "Commonest score"],
            [
                ["Pooled QWK", report.pooled, raters[0], report.majority_pooled],
                ["Mean QWK", report.mean, raters[1], ""],
                ["Fisher-z mean QWK", report.fisher_mean, "", ""],
                ["Exact agreement", report.exact, raters[2], report.majority_exact],
                *(with_raters if report.ratings.names else []),
            ],
        ),
    )


@ScoreResults.declare("raters", when=lambda results: results.ratings.names, is_main=True)
def raters_agreement(results: ScoreResults) -> Exhibit:
    """Return a table of the raters' agreement, and of each one's severity."""
    return raters_table(results.ratings)


@ScoreResults.declare("confusion")
def confusion_matrix_chart(results: ScoreResults) -> Exhibit:
    """Return a heat map of how often each true score got each predicted one."""
    return confusion_chart(*confusion_matrix(results.run, results.question_ids))


def _measures_table(first: str, rows: Mapping[str, Quality]) -> ResultTable:
    return ResultTable(
        [first, "Answers", *_MEASURES.values()],
        [
            [name, figures.exact.n, *(getattr(figures, measure) for measure in _MEASURES)]
            for name, figures in rows.items()
            if figures.exact.n
        ],
    )


@ScoreResults.declare("measures", is_main=True)
def measures_table(results: ScoreResults) -> Exhibit:
    """Return a table of every measure, with a row for the grader and for each baseline."""
    by_scorer = quality.overall_quality(results.run, results.question_ids)
    return Exhibit(
        "Every measure",
        "Against the true scores, pooled. Adjacent is within one level. Macro F1 counts every "
        "score alike, and weighted F1 by its answers. An SMD above 0 is generous, in standard "
        "deviations. PRMSE allows for the raters' own disagreement.",
        table=_measures_table("Scores by", by_scorer),
    )


@ScoreResults.declare("unseen", when=lambda results: results.seen_and_unseen, is_main=True)
def unseen_table(results: ScoreResults) -> Exhibit:
    """Return every measure, with the questions that a shared grader never saw set apart."""
    rows = {name.capitalize(): figures for name, figures in results.seen_and_unseen.items()}
    return Exhibit(
        "Seen and unseen questions",
        "The grader trained on no answer to an unseen question, so that row is what to expect on "
        "a new one. The overall figures include both rows.",
        table=_measures_table("Questions", rows),
    )


@ScoreResults.declare("groups", when=lambda results: results.group, is_main=True)
def groups_table(results: ScoreResults) -> Exhibit:
    """Return a table of every measure by group, whose caption names the groups to look into."""
    notable = [
        name
        for name, figures in results.groups.items()
        if figures.smd.low is not None
        and figures.smd.high is not None
        and figures.smd.low * figures.smd.high > 0
        and abs(figures.smd.value or 0) > _NOTABLE_SMD
    ]
    if notable:
        names = ", ".join(notable)
        verdict = (
            f"Look into {names}: the SMD is beyond {_NOTABLE_SMD} and its interval leaves out 0."
        )
    else:
        verdict = (
            f"No group's SMD is both beyond {_NOTABLE_SMD} and clear of 0; "
            "small groups can hide one."
        )
    return Exhibit(
        f"By {results.group}",
        f"A fair grader is no harsher on one group than people are. {verdict}",
        table=_measures_table("Group", results.groups),
    )


@ScoreResults.declare("calibration", when=lambda results: results.confidence_bins)
def calibration_chart(results: ScoreResults) -> Exhibit:
    """Return a chart of how often scores are right, against their confidence."""
    bins = results.confidence_bins
    shares = [bin_.right for bin_ in bins]
    traces = [
        go.Scatter(
            name="Perfectly calibrated",
            x=[0, 1],
            y=[0, 1],
            mode="lines",
            line={"color": GREY, "dash": "dash"},
            hoverinfo="skip",
        ),
        go.Scatter(
            name="Grader",
            x=[bin_.confidence for bin_ in bins],
            y=[share.value for share in shares],
            error_y=whiskers(shares, BLUE),
            mode="markers",
            marker=series_style(0),
            **hover(shares),
        ),
    ]
    return Exhibit(
        "Can the confidence be trusted?",
        "On the line, a score given with 80% confidence is right 80% of the time. "
        "Whiskers are 95% intervals.",
        chart(
            traces,
            {"title": "Confidence", **SHARE_AXIS},
            {"title": "Scores that were right", **SHARE_AXIS},
        ),
        ResultTable(
            ["Confidence", "Answers", "Right"], [[b.confidence, b.right.n, b.right] for b in bins]
        ),
    )


@ScoreResults.declare("checking", when=lambda results: results.checking, is_main=True)
def gain_from_checking(results: ScoreResults) -> Exhibit:
    """Return a chart of what a person gains by checking the least certain scores."""
    return checking_chart(results.checking)


@ScoreResults.declare("items", when=lambda results: results.items, is_main=True)
def items_table(results: ScoreResults) -> Exhibit:
    """Return a table of each analytic item's QWK and justification F1."""
    return Exhibit(
        "Analytic items",
        "QWK is for the item's own score. "
        f"The rest holds its justification against {results.explainer.gold().title}, "
        "word by word, on the answers that earned something for it.",
        table=ResultTable(
            ["Question", "Item", "QWK", "Precision", "Recall", "F1", "F1 of all words"],
            [
                [
                    i.question_id,
                    i.item or "Total",
                    i.qwk,
                    i.precision,
                    i.recall,
                    i.f1,
                    i.all_words_f1,
                ]
                for i in results.items
            ],
        ),
    )


@ScoreResults.declare("unscored", when=lambda results: results.explainer.unscored)
def answers_without_a_score(results: ScoreResults) -> Exhibit:
    """Return a table of the test answers that got no score."""
    return unscored_table(results.explainer.unscored)


@ScoreResults.declare("problems", when=lambda results: load_problems(results.run))
def rows_with_a_problem(results: ScoreResults) -> Exhibit:
    """Return a table of the rows of an attached file that could not be used as given."""
    table = problems_table(load_problems(results.run))
    return with_provenance(table, recipe_provenance(results.run))
