"""The detail of the Graders page on two runs: how they differ in figures, settings and data."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import plotly.graph_objects as go

from sag_core.analysis import versus
from sag_core.analysis.alignment import Alignment
from sag_core.analysis.held_out import load_held_out, scored_test_answers
from sag_core.analysis.method_versions import describe_outdated
from sag_core.analysis.run_changes import changes_since
from sag_core.analysis.versus import Contrast
from sag_core.explain.explainer import Explainer
from sag_core.records import AnswerKey, Question, RubricRow
from sag_core.results.result_set import ResultSet, Weights
from sag_core.results.training import written_settings
from sag_core.store.results.runs import Run, training_keys
from sag_core.training.data_versions import TRAINING_DATA
from sag_core.training.trainer import is_attached
from sag_core.views.alignment_provenance import describe_gaps, describe_methods
from sag_core.views.exhibit import (
    BLUE,
    GREY,
    Exhibit,
    chart,
    escape_plotly,
    hover,
    series_style,
    whiskers,
    with_provenance,
)
from sag_core.views.provenance import (
    Provenance,
    about_runs,
    describe_changes,
    describe_scope,
    recipe_provenance,
)
from sag_core.views.scores import confusion_chart
from sag_core.views.tables import ResultTable
from sag_core.wording import number, plural, shortened

Difference = tuple[str, str, str]
"""(what differs, the first run's side, the second run's side)"""
_SIDES = ("first", "second")
_MOST_LISTED = 8
_LONGEST_TEXT = 200


@dataclass
class VersusResults(ResultSet):
    """The results on two runs, on the test answers that they have in common."""

    first: Run
    second: Run
    explainers: Sequence[Explainer]
    """The first run's and the second's."""

    def __post_init__(self) -> None:
        versus.common_answers(self.first, self.second)  # refuses runs that have none
        self.methods = versus.common_methods(self.first, self.second)
        self.alignments = versus.matched_alignments(
            self.explainers[0], self.explainers[1], self.methods
        )

    @cached_property
    def score_provenance(self) -> Provenance:
        """What the figures on scores came from, which read no word weights."""
        return _score_provenance(self.first, self.second)

    @cached_property
    def provenance(self) -> Provenance:
        return _with_alignments(self.score_provenance, self.alignments, self.methods)

    @cached_property
    def contrasts(self) -> list[Contrast]:
        """The scores' measures, and the Jaccard of each method that both runs have computed."""
        ours, theirs = self.alignments
        computed = theirs.computed(ours.computed(self.methods))
        on_words = versus.contrast_alignment(ours, theirs, computed)
        return [*versus.contrast_scores(self.first, self.second), *on_words]

    @cached_property
    def caveats(self) -> list[str]:
        return versus.caveats(self.first, self.second)

    def needed_weights(self) -> list[Weights]:
        return [
            Weights(side.explainer, self.methods, side.cases, are_optional=True)
            for side in self.alignments
        ]

    def as_printed(self, main: dict[str, Exhibit]) -> list[Exhibit]:
        differences = replace(main["differences"], caption=" ".join(self.caveats))
        return super().as_printed(main | {"differences": differences})

    def as_json(self) -> dict[str, object]:
        return {
            "first": self.first.name,
            "second": self.second.name,
            "reference": self.alignments[0].gold.kind,
            "caveats": self.caveats,
            "contrasts": [contrast.as_json() for contrast in self.contrasts],
        }


def _score_provenance(first: Run, second: Run) -> Provenance:
    """Return the provenance of a figure on the scores of two runs' common test answers."""
    runs, pairs = (first, second), versus.paired_answers(first, second)
    disputed = sum(ours.answer.score != theirs.answer.score for ours, theirs in pairs)
    left_out = dict.fromkeys(
        name for run in (first, second) for name in load_held_out(run).left_out
    )
    common = (first.record.questions.keys() & second.record.questions.keys()) - left_out.keys()
    answers = plural(len(pairs) - disputed, "common test answer")
    provenance = recipe_provenance(first, second, answers=answers)
    dispute = f"The runs have different true scores for {plural(disputed, 'other test answer')}."
    return replace(provenance, details=describe_scope(first, left_out)).noting(
        partial=[*versus.unscored_notes(first, second), dispute if disputed else ""],
        out_of_date=about_runs(
            {run.name: describe_changes(run, changes_since(run).within(common)) for run in runs}
        ),
    )


def _with_alignments(
    provenance: Provenance, alignments: Sequence[Alignment], methods: Sequence[str]
) -> Provenance:
    """Return two runs' provenance with their Jaccard's gold marks, and the weights they lack."""
    if not methods or not all(alignment.pairs for alignment in alignments):
        return provenance
    ours, theirs = (describe_methods(alignment, methods) for alignment in alignments)
    details = {
        label: " and ".join(dict.fromkeys(side[label] for side in (ours, theirs) if label in side))
        for label in ours | theirs
    }
    by_run = {side.explainer.run.name: side for side in alignments if side.explainer.run}
    return replace(provenance, details={**provenance.details, **details}).noting(
        partial=about_runs({name: describe_gaps(side, methods) for name, side in by_run.items()}),
        out_of_date=[describe_outdated(side.explainer, methods) for side in alignments],
    )


@VersusResults.declare("differences", is_main=True)
def differences_chart(results: VersusResults) -> Exhibit:
    """Return a chart of the paired differences between the runs."""
    first, second, contrasts = results.first.name, results.second.name, results.contrasts
    differences = [contrast.difference for contrast in contrasts]
    points = go.Scatter(
        name=escape_plotly(f"{first} minus {second}"),
        x=[difference.value for difference in differences],
        y=[escape_plotly(contrast.measure) for contrast in contrasts],
        error_x=whiskers(differences, BLUE),
        mode="markers",
        marker=series_style(0),
        **hover(differences),
    )
    figure = chart(
        [points],
        {"title": "Difference", "zeroline": True, "zerolinecolor": GREY, "rangemode": "tozero"},
        {"autorange": "reversed", "type": "category"},
        height=120 + 44 * len(contrasts),
    )
    caption = (
        "Right of zero, the first run is better. Both runs are resampled on the same answers; a "
        "95% interval that crosses zero does not tell them apart."
    )
    return Exhibit(
        "Paired differences",
        " ".join([caption, *results.caveats]),
        figure,
        ResultTable(
            ["Measure", "n", first, second if second != first else f"{second} again", "Difference"],
            [[c.measure, c.difference.n, c.first, c.second, c.difference] for c in contrasts],
        ),
    )


@VersusResults.declare("confusion", for_each=lambda results: _SIDES)
def confusion_of_one_side(results: VersusResults, side: str) -> Exhibit:
    """Return the confusion matrix of the `first` or the `second` run."""
    runs, index = (results.first, results.second), _SIDES.index(side)
    levels, matrices = versus.common_confusions(*runs)
    exhibit = confusion_chart(levels, matrices[index], title=runs[index].name)
    return with_provenance(exhibit, results.score_provenance)


@VersusResults.declare("what-differs", is_main=True)
def what_differs(results: VersusResults) -> Exhibit:
    """Return a table of the differences between two runs, each as it was at training."""
    first, second = results.first, results.second
    rows = [*_settings(first, second), *_questions(first, second), *_answers(first, second)]
    caption = (
        "All other settings, versions, questions, rubrics and answers are the same."
        if rows
        else "The two runs have the same settings, versions, questions, rubrics and answers."
    )
    if not all(TRAINING_DATA in run.record.versions for run in (first, second)):
        caption += " An older run has no record of its training scores, so those may differ."
    table = ResultTable(["What", first.name, second.name], rows) if rows else None
    exhibit = Exhibit("What differs", caption, table=table)
    return with_provenance(exhibit, recipe_provenance(first, second))


def _settings(first: Run, second: Run) -> Iterator[Difference]:
    ours, theirs = written_settings(first), written_settings(second)
    for name in ours | theirs:
        # An attached run has no training options, so one that is left automatic does not differ.
        if ours.get(name, "automatic") == theirs.get(name, "automatic"):
            continue
        if name != TRAINING_DATA:
            yield name, ours.get(name, ""), theirs.get(name, "")
        elif name in ours and name in theirs:
            yield "training answers or their scores", f"hash {ours[name]}", f"hash {theirs[name]}"


def _questions(first: Run, second: Run) -> Iterator[Difference]:
    ours, theirs = first.record.questions, second.record.questions
    yield from _only_in_one("questions", ours, theirs)
    for name in (name for name in ours if name in theirs):
        our_parts, their_parts = _written_parts(ours[name]), _written_parts(theirs[name])
        for part in our_parts:
            if our_parts[part] != their_parts[part]:
                yield f"question {name}, {part}", *_excerpts(our_parts[part], their_parts[part])
        our_rows, their_rows = (
            [_written_row(row) for row in side[name].rubric.rows] for side in (ours, theirs)
        )
        yield from _only_in_one(f"question {name}, rubric", our_rows, their_rows)


def _written_parts(question: Question) -> dict[str, str]:
    steps = (f"{number(points)} gives {number(s)}" for points, s in question.points_to_score)
    return {
        "prompt": question.prompt,
        "reference": " / ".join(question.references),
        "material": question.material,
        "scale": str(question.scale or ""),
        "saved matcher": question.matcher or "",
        "saved threshold": number(question.threshold),
        "points to score": ", ".join(steps),
        "language": question.language,
    }


def _written_row(row: RubricRow) -> str:
    details = {
        "item": row.item,
        "step": row.step,
        "points": number(row.points),
        "exclude": row.exclude,
    }
    return f"{row.keyphrase} ({', '.join(f'{k} {v}' for k, v in details.items() if v)})"


def _excerpts(ours: str, theirs: str) -> tuple[str, str]:
    """Return both texts, cut so that the first place where they differ is in view."""
    pairs = enumerate(zip(ours, theirs, strict=False))
    differs_at = next((i for i, (a, b) in pairs if a != b), min(len(ours), len(theirs)))
    start = max(0, differs_at - _LONGEST_TEXT // 2)
    lead = "…" if start else ""
    return (
        shortened(lead + ours[start:], _LONGEST_TEXT) or "none",
        shortened(lead + theirs[start:], _LONGEST_TEXT) or "none",
    )


def _only_in_one(what: str, ours: Collection[str], theirs: Collection[str]) -> Iterator[Difference]:
    def extra(one: Collection[str], other: Collection[str]) -> str:
        found = [entry for entry in one if entry not in other]
        listed = "; ".join(found[:_MOST_LISTED])
        if len(found) > _MOST_LISTED:
            listed += f"; and {len(found) - _MOST_LISTED:,} more"
        return f"only here: {listed}" if found else ""

    if set(ours) != set(theirs):
        yield what, extra(ours, theirs), extra(theirs, ours)


def _answers(first: Run, second: Run) -> Iterator[Difference]:
    if any(is_attached(run.record.settings.grader) for run in (first, second)):
        yield "training answers", _training_count(first), _training_count(second)
    else:
        yield from _counted("training answers", training_keys(first), training_keys(second))
    as_trained = (replace(run, uses_current_scores=False) for run in (first, second))
    ours, theirs = (
        {one.answer.key: one.answer.score for one in scored_test_answers(run)} for run in as_trained
    )
    yield from _counted("test answers", set(ours), set(theirs))
    if changed := [key for key in ours if key in theirs and ours[key] != theirs[key]]:
        answer_id, count = changed[0][1], plural(len(changed), "test answer")
        yield (
            f"true scores of {count}{'' if first.uses_current_scores else ', left out above'}",
            f"answer {answer_id} has {number(ours[changed[0]])}",
            f"answer {answer_id} has {number(theirs[changed[0]])}",
        )


def _training_count(run: Run) -> str:
    return "unknown" if is_attached(run.record.settings.grader) else f"{len(training_keys(run)):,}"


def _counted(what: str, ours: set[AnswerKey], theirs: set[AnswerKey]) -> Iterator[Difference]:
    if ours != theirs:
        yield (
            what,
            f"{len(ours):,}, of which {len(ours - theirs):,} only here",
            f"{len(theirs):,}, of which {len(theirs - ours):,} only here",
        )
