"""An answer's proposal from the Grade page, as a row on the Compare page."""

from dataclasses import replace

from sag_core.analysis.alignment import Alignment
from sag_core.analysis.comparison import Comparison, Row, RowBuilder
from sag_core.classroom.gradebook import Gradebook
from sag_core.explain.ideas import ideas
from sag_core.store.datasets import Dataset
from sag_core.store.grading.grader_scores import load_chosen_graders
from sag_core.store.results.runs import Graded

_HELP = "The words that the Grade page's proposal rests on."


def proposal_row(dataset: Dataset, alignment: Alignment, comparison: Comparison) -> Row | None:
    """The row of the answer's proposal. None if it has none, or that points to no words."""
    case = comparison.case
    name = case.answer.question_id
    if case.graded or dataset.is_prepared or name not in load_chosen_graders(dataset):
        return None
    proposal = Gradebook(dataset).review(name).proposal(case.answer)
    if not (prediction := proposal.prediction):
        return None
    builder = RowBuilder(alignment, replace(case, graded=Graded(case.answer, prediction, 0, None)))
    score = case.question.score_name(prediction.score)
    if prediction.findings:
        row = builder.method("ideas", ideas(builder.case))
        return replace(row, title=f"Proposal: {score}")
    if not proposal.highlights:
        return None
    row = builder.method("occlusion", proposal.highlights)
    return replace(
        row, title=f"Proposal: {score}", subtitle="what it weighed", help=_HELP, captum_class=""
    )
