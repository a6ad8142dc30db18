"""A question's grader on the Grade page: what it is, its reasons, and what another would change."""

from sag_core.analysis.comparison import Comparison, Row
from sag_core.classroom.proposals import Proposal
from sag_core.classroom.regrading import Regrading
from sag_core.classroom.review import Review
from sag_core.explain.explanation import Case, Explanation
from sag_core.explain.methods import METHODS, Method
from sag_core.explain.quotations import read_rationale
from sag_core.records import Answer
from sag_core.store.grading.grader_scores import ChosenGrader
from sag_core.views.rows import rows_html
from sag_core.views.tables import ResultTable
from sag_core.wording import moment, number, plural, shortened


def describe_grader(grader: ChosenGrader) -> str:
    """Return a sentence on what gives a question's scores, since when, and under which settings."""
    record, question = grader.record, grader.record.question
    if record.is_live:
        return "Proposals come from the model answer and the rubric, and follow each mark."
    if record.run:
        who = f"the run {record.run} of {record.dataset}"
    else:
        threshold = number(question.threshold) if question.threshold else "its own"
        who = f"the rubric's rule, with the {question.matcher} matcher and {threshold} as threshold"
    return (
        f"Since {moment(grader.created)}, proposals come from {who}. It knows the scale "
        f"{question.scale} and a rubric of {plural(len(question.rubric.rows), 'keyphrase')}."
    )


def regrading_table(preview: Regrading) -> ResultTable:
    """Return the answers whose proposed or accepted score would change, with old and new."""

    def score(review: Review, answer: Answer) -> str:
        shown = review.shown_score(answer)
        return "none" if shown is None else review.question.score_name(shown)

    rows = [
        [shortened(a.text, 200), score(preview.before, a), score(preview.after, a)]
        for a in preview.changed
    ]
    return ResultTable(["Answer", "Now", "Would be"], rows)


def reasons_html(
    case: Case, proposal: Proposal, cues: Explanation | None, method: Method | None
) -> str:
    """Return rows that show what a run quoted or weighed in the answer, and the rubric's cues."""
    prediction = proposal.prediction
    rows = []
    if prediction and (prediction.rationale or prediction.quotes):
        rationale = read_rationale(prediction, case.answer.text, [case.question])
        quoted, what = rationale.explanation(case.passage), METHODS["justification"].help
        rows.append(
            Row("The grader", "what it quoted", what, "grader", quoted, rationale=rationale)
        )
    if method and proposal.highlights:
        rows.append(Row("The grader", method.title, method.help, "grader", proposal.highlights))
    if cues:
        rows.append(Row("Rubric cues", "", METHODS["rubric"].help, "rubric", cues))
    if not (rows and case.passage.words):
        return ""
    return rows_html(Comparison(case, rows, frozenset(), "", 0), scored=False)
