"""The results of the Graders page: which of any number of graders to use."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import plotly.graph_objects as go

from sag_core.analysis.leaderboard import Leaderboard, Outcome, Standing, outcome_of
from sag_core.analysis.leaderboard_verdict import verdict_of
from sag_core.analysis.run_changes import changes_since
from sag_core.analysis.shared_failures import SharedFailure, describe_splits, shared_failures
from sag_core.metrics.estimate import Estimate
from sag_core.results.result_set import ResultSet
from sag_core.results.versus import VersusResults
from sag_core.training.trainer import is_attached
from sag_core.views.exhibit import (
    BLUE,
    GREEN,
    GREY,
    ORANGE,
    Exhibit,
    chart,
    escape_plotly,
    hover,
    whiskers,
    with_provenance,
)
from sag_core.views.provenance import (
    Provenance,
    about_runs,
    describe_changes,
    describe_scope,
    named,
    recipe_provenance,
)
from sag_core.views.raters import raters_table
from sag_core.views.tables import Cell, ResultTable
from sag_core.wording import first_few, number, plural, shortened

_MARKERS: dict[Outcome, dict[str, str]] = {
    "above": {"color": GREEN, "symbol": "diamond"},
    "unclear": {"color": BLUE, "symbol": "circle"},
    "below": {"color": ORANGE, "symbol": "square"},
}
_AGAINST_THE_BEST: dict[Outcome, str] = {
    "above": "Better where both scored",
    "unclear": "Cannot be told from the best",
    "below": "Worse",
}
_AGAINST_A_PERSON: dict[Outcome, str] = {
    "above": "Better",
    "unclear": "Cannot be told from a person",
    "below": "Worse",
}
_MOST_NOTES = 3
_LONGEST_TEXT = 200


@dataclass
class LeaderboardResults(ResultSet):
    """The results on any number of graders, on the test answers that they have in common."""

    board: Leaderboard
    pair: VersusResults | None = None
    """The detail on two runs, if it is given beside these and so joins their JSON."""

    @cached_property
    def score_provenance(self) -> Provenance:
        common = self.board.common
        runs, questions = common.runs, {answer.question_id for answer in common.answers}
        answers = plural(len(common.answers), "common test answer")
        changes = {
            run.name: describe_changes(run, changes_since(run).within(questions)) for run in runs
        }
        provenance = recipe_provenance(*runs, answers=answers)
        return replace(
            provenance, details=describe_scope(runs[0], common.training_questions)
        ).noting(partial=self._gaps(), out_of_date=first_few(about_runs(changes), _MOST_NOTES))

    @cached_property
    def provenance(self) -> Provenance:
        return self.pair.provenance if self.pair else self.score_provenance

    def _gaps(self) -> list[str]:
        """Return a sentence on each thing that the figures leave out."""
        common = self.board.common
        unscored = [
            f"“{one.name}” gave no score to {plural(one.unscored, 'test answer')}."
            for one in sorted(self.board.standings, key=lambda one: -one.unscored)
            if one.unscored
        ]
        gaps = first_few(unscored, _MOST_NOTES)
        if common.not_shared:
            gaps.append(
                f"Only some runs were tested on {plural(common.not_shared, 'other answer')}."
            )
        if common.disputed:
            others = plural(common.disputed, "other test answer")
            gaps.append(f"The runs have different true scores for {others}.")
        if names := named("run", [f"“{name}”" for name in common.left_out], _MOST_NOTES):
            gaps.append(f"Left out for sharing no graded test answer with the others: {names}.")
        return gaps

    @cached_property
    def failures(self) -> list[SharedFailure]:
        return shared_failures(self.board.common, self.board.ratings)

    @property
    def has_raters(self) -> bool:
        return self.board.raters_qwk(self.board.by).value is not None

    def verdict(self) -> list[str]:
        """Return the verdict's first sentence, and its paragraphs."""
        return verdict_of(self.board)

    def exhibit(self, name: str) -> Exhibit:
        return with_provenance(self.declared[name].make(self), self.score_provenance)

    def as_printed(self, main: dict[str, Exhibit]) -> list[Exhibit]:
        printed = main | {"verdict": Exhibit("Verdict", "\n".join(self.verdict()))}
        if self.failures:
            summary = f"{failures_caption(self)} `--show shared-failures` lists them."
            printed["shared-failures"] = Exhibit("Shared failures", summary)
        return list(printed.values())

    def as_json(self) -> dict[str, object]:
        return {
            "verdict": self.verdict(),
            **self.board.as_json(),
            "shared_failures": [failure.as_json() for failure in self.failures],
            **(self.pair.as_json() if self.pair else {}),
        }


@LeaderboardResults.declare("verdict", is_main=True)
def verdict(results: LeaderboardResults) -> Exhibit:
    """Return the verdict in words, with a table of what it says of each grader."""
    best = results.board.standings[0]
    rows: list[list[Cell]] = [
        [
            one.name,
            "Best" if one is best else _AGAINST_THE_BEST.get(outcome_of(one.minus_best), ""),
            _AGAINST_A_PERSON.get(outcome_of(one.minus_raters), ""),
        ]
        for one in results.board.standings
    ]
    table = ResultTable(["Grader", "Against the best", "Against a person"], rows)
    return Exhibit("Verdict", " ".join(results.verdict()), table=table)


@LeaderboardResults.declare("graders", is_main=True)
def graders_table(results: LeaderboardResults) -> Exhibit:
    """Return a table of every grader's figures, under a row for the raters."""
    board = results.board
    rows = [_grader_cells(results, standing) for standing in board.standings]
    rows[0]["Minus the best"] = ""
    header = [name for name in rows[0] if any(row[name] != "" for row in rows)]
    if results.has_raters:
        rows.insert(0, _raters_cells(board))
    table = ResultTable(header, [[row.get(name, "") for name in header] for row in rows])
    return Exhibit("Graders", _graders_caption(results, header), table=table)


def _qwk_cells(board: Leaderboard, pooled: Estimate, mean: Estimate) -> dict[str, Cell]:
    return {"Pooled QWK": pooled, "Mean QWK": mean} if board.questions[1:] else {"QWK": pooled}


def _grader_cells(results: LeaderboardResults, one: Standing) -> dict[str, Cell]:
    return {
        "Grader": one.name,
        "Answers": one.pooled.n,
        **_qwk_cells(results.board, one.pooled, one.mean),
        "Exact": one.exact,
        "Minus the best": one.minus_best,
        "With single raters": one.with_raters if results.has_raters else "",
        "Minus the raters": one.minus_raters if results.has_raters else "",
        "Stability": one.stability.exact if one.stability else "",
        "Calls": one.calls or "",
        "Seconds": "" if one.seconds is None else round(one.seconds),
    }


def _raters_cells(board: Leaderboard) -> dict[str, Cell]:
    ratings, qwk = board.ratings, board.raters_qwk(board.by)
    cells: dict[str, Cell] = {"Grader": ratings.title, "Answers": qwk.n, "With single raters": qwk}
    # Only a second rater can be held against the true scores, as others' may have made them.
    if ratings.is_second_rater:
        cells |= _qwk_cells(board, board.raters_qwk("pooled"), board.raters_qwk("mean"))
        cells["Exact"] = ratings.exact_agreement()
    return cells


def _graders_caption(results: LeaderboardResults, header: Sequence[str]) -> str:
    board = results.board
    notes = {
        "Grader": "QWK and exact agreement are against the true scores, with 95% intervals.",
        "Minus the best": f"Differences are in {board.measure}, on the answers that both sides "
        "scored. Their intervals are widened for the number of comparisons, so that 95% of the "
        "time all in a column hold.",
        "With single raters": "A grader's mean QWK with each single rater is what to hold against "
        f"the raters' with each other. {board.ratings.note}".strip(),
        "Stability": "A grader's figures are the mean of its repeats, and stability is the chance "
        "that two of them give the same score.",
        "Seconds": "Seconds are for a whole run, with any training.",
    }
    sentences = [note for column, note in notes.items() if column in header]
    if any(is_attached(run.record.settings.grader) for run in board.common.runs):
        sentences.append("We cannot know whether a grader from elsewhere has seen these answers.")
    return " ".join(sentences)


def _dots(
    standings: Sequence[Standing],
    figures: Sequence[tuple[Estimate, Outcome]],
    legend: Mapping[Outcome, str],
    axis: dict[str, object],
) -> go.Figure:
    """Return a chart with a line for each grader: its figure, in the marker of its outcome."""
    names, traces = [escape_plotly(one.name) for one in standings], []
    for outcome, title in legend.items():
        if places := [place for place, (_, found) in enumerate(figures) if found == outcome]:
            estimates = [figures[place][0] for place in places]
            dots = go.Scatter(
                name=title,
                x=[estimate.value for estimate in estimates],
                y=[names[place] for place in places],
                customdata=[[standings[place].name] for place in places],
                error_x=whiskers(estimates, _MARKERS[outcome]["color"]),
                mode="markers",
                marker={**_MARKERS[outcome], "size": 9},
                **hover(estimates),
            )
            traces.append(dots)
    rows = {
        "type": "category",
        "categoryarray": names,
        "range": [len(names) - 0.4, -0.6],
        "dtick": 1,
    }
    return chart(traces, axis, rows, height=130 + 24 * len(names))


@LeaderboardResults.declare("ranking", when=lambda results: results.board.standings[1:])
def ranking_chart(results: LeaderboardResults) -> Exhibit:
    """Return a chart of each grader's QWK, which marks those that cannot be told from the best."""
    board = results.board
    figures = [(one.qwk(board.by), outcome_of(one.minus_best)) for one in board.standings]
    measure = board.measure[0].upper() + board.measure[1:]
    rows: list[list[Cell]] = [[s.name, s.qwk(board.by), s.minus_best] for s in board.standings]
    return Exhibit(
        "Against the true scores",
        "Whiskers are 95% intervals. The marker comes from the paired difference, which can tell "
        "two graders apart where their whiskers overlap.",
        _dots(board.standings, figures, _AGAINST_THE_BEST, {"title": measure}),
        ResultTable(["Grader", measure, "Minus the best"], rows),
    )


@LeaderboardResults.declare("against-raters", when=lambda results: results.has_raters)
def against_raters_chart(results: LeaderboardResults) -> Exhibit:
    """Return a chart of how far each grader is from the raters' own agreement."""
    standings = results.board.standings
    figures = [(one.minus_raters, outcome_of(one.minus_raters)) for one in standings]
    title = f"Difference in {results.board.measure}"
    axis = {"title": title, "zeroline": True, "zerolinecolor": GREY, "rangemode": "tozero"}
    rows: list[list[Cell]] = [[one.name, one.with_raters, one.minus_raters] for one in standings]
    return Exhibit(
        "Against a person",
        "At zero, a grader agrees with a rater as well as another rater does. The whiskers hold "
        "together at 95%. One that crosses zero leaves the question open, and proves no equality.",
        _dots(standings, figures, _AGAINST_A_PERSON, axis),
        ResultTable(["Grader", "With single raters", "Minus the raters"], rows),
    )


@LeaderboardResults.declare(
    "repeats", when=lambda results: any(one.stability for one in results.board.standings)
)
def repeats_table(results: LeaderboardResults) -> Exhibit:
    """Return a table of how well each grader's repeats agree."""
    rows: list[list[Cell]] = []
    for one in results.board.standings:
        if found := one.stability:
            qwks = [qwk for qwk in found.qwk_by_repeat if qwk is not None]
            ends = min(qwks, default=None), max(qwks, default=None)
            rows.append([one.name, len(one.grader.runs), found.exact, found.qwk, *ends])
    return Exhibit(
        "Stability",
        "The first two figures are between two repeats of one grader. The lowest and the highest "
        "are of single repeats against the true scores. All are pooled.",
        table=ResultTable(
            ["Grader", "Repeats", "Same score", "QWK of repeats", "Lowest QWK", "Highest QWK"], rows
        ),
    )


@LeaderboardResults.declare("raters", when=lambda results: results.board.ratings.names)
def raters_agreement(results: LeaderboardResults) -> Exhibit:
    """Return a table of the raters' agreement, and of each one's severity."""
    return raters_table(results.board.ratings)


def failures_caption(results: LeaderboardResults) -> str:
    """Return sentences on how many shared failures there are, and on what they may mean."""
    if not (failures := results.failures):
        return "There is no answer that most graders get wrong."
    sentences = [
        f"On {plural(len(failures), 'answer')}, most graders are wrong.",
        describe_splits(failures, results.board.ratings),
        "Such an answer often has a wrong true score, or unclear criteria.",
    ]
    return " ".join(filter(None, sentences))


@LeaderboardResults.declare(
    "shared-failures", when=lambda results: results.failures, on_request=True
)
def shared_failures_table(results: LeaderboardResults) -> Exhibit:
    """Return a table of the answers that most graders get wrong, beside their raters' scores."""
    header = ["Question", "Answer", "Text", "True score", "Most gave", "Graders wrong", "Of"]
    rows: list[list[Cell]] = [
        [
            *one.answer.key,
            shortened(one.answer.text, _LONGEST_TEXT),
            number(one.answer.score),
            number(one.commonest),
            one.wrong,
            one.graders,
            " / ".join(map(number, one.ratings)),
            {True: "yes", False: "no", None: ""}[one.raters_split],
        ]
        for one in results.failures
    ]
    header += ["Raters gave", "Raters split"] if results.board.ratings.names else []
    table = ResultTable(header, [row[: len(header)] for row in rows])
    return Exhibit("Shared failures", failures_caption(results), table=table)
