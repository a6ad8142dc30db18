"""An answer's proposal from the Grade page, as a row on the Compare page."""

from dataclasses import replace

from sag_core.analysis.alignment import Alignment
from sag_core.analysis.comparison import Comparison, Row, RowBuilder
from sag_core.classroom.gradebook import Gradebook
from sag_core.explain.ideas import ideas
from sag_core.records import Prediction
from sag_core.store.datasets import Dataset
from sag_core.store.grading.grader_scores import load_chosen_graders
from sag_core.store.results.runs import Graded
from sag_core.views.marking import unexplained_sentence

_HELP = "The words that the Grade page's proposal rests on."


def proposal_row(dataset: Dataset, alignment: Alignment, comparison: Comparison) -> Row | None:
    """Return the row of the answer's ideas on the Grade page, or else of what its grader weighed.

    It is None if there are neither, or if the rows of the run on the page already show as much.
    """
    case = comparison.case
    name = case.answer.question_id
    if dataset.is_read_only or name not in load_chosen_graders(dataset):
        return None
    review = Gradebook(dataset).review(name)
    answer = next((a for a in review.answers if a.key == case.answer.key), case.answer)
    proposal, findings = review.proposal(answer), review.findings(answer)
    if any(row.findings for row in comparison.rows) and not answer.ticks:
        return None
    score = review.shown_score(answer)
    if score is None and proposal.prediction:
        score = proposal.prediction.score
    if score is None:
        return None
    unexplained = unexplained_sentence(review, answer)
    prediction = Prediction(score, score, findings=findings, unexplained=unexplained)
    builder = RowBuilder(alignment, replace(case, graded=Graded(answer, prediction, 0, None)))
    title = f"{'Proposal' if answer.score is None else 'Mark'}: {case.question.score_name(score)}"
    if findings:
        row = replace(builder.method("ideas", ideas(builder.case)), title=title)
        has_own_words = any(tick.spans for tick in answer.ticks)
        return replace(row, jaccard=None, f1=None, is_circular=True) if has_own_words else row
    if case.graded or not proposal.highlights:
        return None
    row = builder.method("occlusion", proposal.highlights)
    return replace(row, title=title, subtitle="what it weighed", help=_HELP, captum_class="")
