"""One answer under every method and annotator, and the list that it is chosen from."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from statistics import fmean
from typing import Literal

from sag_core.analysis.alignment import Alignment, AlignOptions
from sag_core.analysis.run_changes import ScoreEdit, changes_since
from sag_core.explain.evidence.method import LEARNT_FROM
from sag_core.explain.explainer import Explainer
from sag_core.explain.explanation import Case, Explanation, from_annotation, marked_words
from sag_core.explain.ideas import findings_of
from sag_core.explain.methods import METHODS
from sag_core.explain.quotations import Rationale, is_justified_by_quotations, rationale_of
from sag_core.metrics.overlap import Overlap
from sag_core.records import Annotation, AnswerKey, Finding, NoScore
from sag_core.rubric import cue_rubric
from sag_core.store.datasets import load_answers
from sag_core.text.normalize import fold
from sag_core.wording import plural

RowKind = Literal["grader", "rubric", "evidence", "annotator", "baseline"]
Order = Literal["As imported", "Grader wrong", "Most graders wrong", "Least aligned"]
SHARED_FAILURES: Order = "Most graders wrong"


@dataclass(frozen=True)
class Row:
    """One method's or annotator's highlights on an answer, scored against the gold marks."""

    title: str
    subtitle: str
    help: str
    kind: RowKind
    explanation: Explanation | None
    selected: frozenset[int] = frozenset()
    jaccard: float | None = None
    f1: float | None = None
    absent: str = ""
    """Why there is no explanation."""
    rationale: Rationale | None = None
    """The grader's own account, which is shown with its justification."""
    findings: tuple[Finding, ...] = ()
    """What became of each idea, which is listed under the Ideas row."""
    captum_class: str = ""
    """The class of `captum.attr` that computed the explanation, if one did."""
    is_outdated: bool = False
    """Whether its weights are those that an earlier release stored."""
    is_circular: bool = False
    """Whether it is computed from the gold marks, and so is not scored against them."""


@dataclass(frozen=True)
class Comparison:
    """One answer with a row of highlights for each method and annotator."""

    case: Case
    rows: list[Row]
    marked: frozenset[int]
    """The content words that at least half of the gold annotators marked."""
    gold_title: str
    k: int
    options: AlignOptions = field(default_factory=AlignOptions)

    def overlaps(self) -> tuple[list[str], list[list[float | None]]]:
        """Return the rows' titles, and each two's Jaccard; None if neither selects a word."""
        rows = [row for row in self.rows if row.explanation]
        # Two attention rows differ only in their layer and head.
        titles = [
            f"{r.title}, {r.subtitle}"
            if r.subtitle and r.kind == "grader" and not r.findings
            else r.title
            for r in rows
        ]
        return titles, [
            [
                Overlap.of(a.selected, b.selected).jaccard if a.selected or b.selected else None
                for b in rows
            ]
            for a in rows
        ]


class RowBuilder:
    """Rows for one answer, each scored against the gold marks on it."""

    def __init__(self, alignment: Alignment, case: Case, *, is_scored: bool = True) -> None:
        self.alignment = alignment
        self.case = case
        self.marks = {
            pair.annotation: pair.marked for pair in (alignment.pairs_of(case) if is_scored else ())
        }

    def _scores(
        self, selected: frozenset[int], itself: Annotation | None = None
    ) -> tuple[float, float] | tuple[None, None]:
        """Return the mean (Jaccard, F1) against each annotator but `itself`; None if no marks."""
        overlaps = [
            self.alignment.overlap(self.case, selected, marked)
            for annotation, marked in self.marks.items()
            if marked and annotation != itself
        ]
        if not overlaps:
            return None, None
        return fmean(o.jaccard for o in overlaps), fmean(o.f1 for o in overlaps)

    def method(self, name: str, explanation: Explanation | None, subtitle: str = "") -> Row:
        """Return a method's row. With no explanation, the row says why."""
        method, explainer = METHODS[name], self.alignment.explainer
        kind = method.kind
        if not explanation:
            has_cues = cue_rubric(self.case.question)
            absent = (
                "Not computed yet."
                if has_cues or kind != "rubric"
                else "This question has no rubric and no reference answer."
            )
            return Row(method.title, subtitle, method.help, kind, None, absent=absent)
        if kind == "rubric":
            matcher = explainer.matcher_for(self.case.question).name
            subtitle = f"{matcher} match" if self.case.question.rubric else f"reference, {matcher}"
        if kind == "evidence":
            count = int(explanation.detail[LEARNT_FROM])
            subtitle = f"learnt from {plural(count, 'answer')}" if count else "built-in weights"
        explanation = explanation.for_polarity(self.alignment.options.polarity)
        selected = self.alignment.selection(self.case, explanation)
        is_circular = bool(self.alignment.circular([name]))
        scores = (None, None) if is_circular else self._scores(selected)
        row = Row(method.title, subtitle, method.help, kind, explanation, selected, *scores)
        # An edited answer has no id in the store, and its weights have just been computed.
        is_outdated = bool(self.case.graded and self.case.graded.id) and explainer.is_outdated(name)
        row = replace(
            row,
            captum_class="" if is_outdated else method.captum_class,
            is_outdated=is_outdated,
            is_circular=is_circular,
        )
        if name == "justification" and is_justified_by_quotations(explainer.run):
            rationale = rationale_of(self.case, explainer.run)
            return replace(row, subtitle="what it quoted", rationale=rationale)
        if name == "ideas":
            findings = findings_of(self.case)
            wanted = [finding.status == "found" for finding in findings if finding.points >= 0]
            return replace(row, subtitle=f"{sum(wanted)} of {len(wanted)} found", findings=findings)
        return row

    def annotator(self, annotation: Annotation) -> Row:
        explanation = from_annotation(self.case.passage, annotation)
        passage, polarity = self.case.passage, self.alignment.options.polarity
        selected = marked_words(passage, annotation, polarity) & passage.content
        is_human = annotation.source == "human"
        scores = self._scores(selected, annotation) if annotation in self.marks else (None, None)
        subtitle = "person" if is_human else "model-labelled"
        if annotation.score is not None:
            subtitle += f", gave {annotation.score:g}"
        what = "Words that this person marked." if is_human else "Marked by a model, not a person."
        name = annotation.annotator
        return Row(name, subtitle, what, "annotator", explanation, selected, *scores)

    def comparison(self, rows: list[Row]) -> Comparison:
        votes = list(self.marks.values())
        marked = frozenset(
            word
            for word in frozenset[int]().union(*votes)
            if 2 * sum(word in v for v in votes) >= len(votes)
        )
        gold = self.alignment.gold
        k = self.alignment.k_of(self.case)
        return Comparison(self.case, rows, marked, gold.title, k, self.alignment.options)


def compare(
    alignment: Alignment,
    case: Case,
    methods: Sequence[str],
    more: Sequence[tuple[str, Explanation | None]] = (),
) -> Comparison:
    """Return one answer with a row for each of `methods` and for each of its annotators.

    `more` adds attention rows, each with its subtitle, such as those of single heads.
    """
    explainer, builder = alignment.explainer, RowBuilder(alignment, case)
    rows = [builder.method("attention", explanation, subtitle) for subtitle, explanation in more]
    rows += [builder.method(name, explainer.explain(name, [case])[0]) for name in methods]
    for source in ("human", "model"):
        rows += map(builder.annotator, explainer.gold(source).of(case))
    return builder.comparison(rows)


def error_of(case: Case) -> float | None:
    """Return how many points the grader is off by."""
    if not case.graded or case.answer.score is None:
        return None
    return abs(case.graded.prediction.score - case.answer.score)


def _relative_error(case: Case) -> float:
    """Return the error as a share of the scale, so that questions can be ranked together."""
    scale = case.question.scale
    return (error_of(case) or 0.0) / (scale.width if scale else 1.0)


def tested_cases(explainer: Explainer, question_ids: Sequence[str]) -> list[Case]:
    """Return `explainer.cases`, and after them the test answers that the grader gave no score."""
    wanted = set(question_ids)
    unscored = [one.answer for one in explainer.unscored if one.answer.question_id in wanted]
    return [
        *(explainer.cases(question_ids) if question_ids else ()),
        *(explainer.case_of(answer) for answer in unscored),
    ]


def untested_cases(explainer: Explainer, question_ids: Sequence[str]) -> list[Case]:
    """Return these questions' answers that the run was not tried on, such as its training ones."""
    tested = {case.answer.key for case in tested_cases(explainer, question_ids)}
    in_run = [name for name in question_ids if explainer.grades(name)]
    return [
        explainer.case_of(answer)
        for answer in load_answers(explainer.dataset, in_run)
        if answer.key not in tested
    ]


def no_score_of(explainer: Explainer, case: Case) -> NoScore | None:
    """Return why the grader gave this test answer no score; None for any other answer."""
    found = (one.prediction for one in explainer.unscored if one.answer.key == case.answer.key)
    return next(found, None)


def why_no_prediction(explainer: Explainer, case: Case) -> str:
    """Return a sentence on why an answer has none of the grader's rows."""
    if no_score := no_score_of(explainer, case):
        return f"The grader gave this answer no score. {no_score.reason}"
    return (
        "This is not one of the run's test answers, so it has no predicted score, "
        "attention or attributions."
    )


def score_edit_of(explainer: Explainer, case: Case) -> ScoreEdit | None:
    """Return how the answer's true score has changed since the run was made, if it has."""
    return changes_since(explainer.run).scores.get(case.answer.key) if explainer.run else None


def list_answers(
    cases: Sequence[Case], search: str, order: Order, jaccards: Mapping[AnswerKey, float]
) -> list[Case]:
    """Return the answers whose text or id holds `search`, ignoring case and character width."""
    wanted = fold(search.strip())
    found = [
        c
        for c in cases
        if not wanted or wanted in fold(c.answer.text) or wanted in fold(c.answer.answer_id)
    ]
    if order == "Grader wrong":
        return sorted(found, key=_relative_error, reverse=True)
    if order == "Least aligned":
        return sorted(found, key=lambda case: jaccards.get(case.answer.key, 2.0))
    return found
