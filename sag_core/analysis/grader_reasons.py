"""What several graders gave one answer, and the words that each gave it for."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import mode

from sag_core.analysis.alignment import Alignment
from sag_core.analysis.common_answers import by_grader
from sag_core.analysis.comparison import Comparison, Row, RowBuilder
from sag_core.explain.explainer import Explainer
from sag_core.explain.explanation import Case
from sag_core.explain.ideas import findings_of
from sag_core.explain.methods import METHODS, usual_methods
from sag_core.explain.quotations import is_justified_by_quotations, rationale_of
from sag_core.store.results.runs import Graded, Run, load_tested

_OWN_REASONS = ("ideas", "justification")
"""The methods by which a grader states its reasons. They come before any that infer them."""


@dataclass(frozen=True)
class Vote:
    """One grader's score for an answer. With repeats, it is their commonest."""

    grader: str
    score: float | None
    """None if it gave no score."""
    agreeing: int
    """How many of its repeats gave that."""
    repeats: int


def graders_on(
    alignment: Alignment, case: Case, runs: Sequence[Run]
) -> tuple[list[Vote], Comparison]:
    """Return the vote of each grader that was tested on the answer, and a row of its reasons.

    A grader has a row if it quotes, finds ideas or has word weights stored. The annotators follow.
    """
    (question_id, answer_id), votes, rows = case.answer.key, [], []
    for name, repeats in sorted(by_grader(runs).items(), key=lambda item: item[0].casefold()):
        tested = {run: one for run in repeats for one in load_tested(run, [question_id], answer_id)}
        graded = {run: one for run, one in tested.items() if isinstance(one, Graded)}
        if graded:
            score = mode(one.prediction.score for one in graded.values())
            agreeing = [run for run, one in graded.items() if one.prediction.score == score]
            votes.append(Vote(name, score, len(agreeing), len(tested)))
            if row := _reasons(alignment, case, agreeing[0], graded[agreeing[0]]):
                rows.append(row)
        elif tested:
            votes.append(Vote(name, None, len(tested), len(tested)))
    builder, explainer = RowBuilder(alignment, case, is_scored=False), alignment.explainer
    annotations = [one for source in ("human", "model") for one in explainer.gold(source).of(case)]
    return votes, builder.comparison(rows and [*rows, *map(builder.annotator, annotations)])


def _reasons(alignment: Alignment, case: Case, run: Run, graded: Graded) -> Row | None:
    """Return the row of the run's first method that needs no computing, if there is one."""
    methods = [name for name in usual_methods(run) if METHODS[name].kind == "grader"]
    explainer, own = Explainer(run.dataset, run, download=False), replace(case, graded=graded)
    # Stored weights are for the words of the language that the run had.
    if run.record.questions[case.answer.question_id].language != case.question.language:
        return None
    for name in sorted(methods, key=lambda name: name not in _OWN_REASONS):
        if not (explanation := explainer.explain(name, [own])[0]):
            continue
        score, true = graded.prediction.score, case.answer.score
        mark = "" if true is None else " ✓" if score == true else " ✗"
        quotes = name == "justification" and is_justified_by_quotations(run)
        how = "what it quoted" if quotes else METHODS[name].title
        return Row(
            run.name,
            f"gave {case.question.score_name(score)}{mark} · {how}",
            METHODS[name].help,
            "grader",
            explanation,
            alignment.selection(own, explanation),
            rationale=rationale_of(own, run) if quotes else None,
            findings=findings_of(own) if name == "ideas" else (),
        )
    return None
