"""Tables of a grader's outputs, and of what its run's figures leave out."""

from collections.abc import Sequence
from itertools import islice

from sag_core.graders.external.outputs import Problem
from sag_core.records import Prediction
from sag_core.store.results.runs import Unscored
from sag_core.training.attaching import Attachment
from sag_core.views.exhibit import Exhibit
from sag_core.views.tables import Cell, ResultTable
from sag_core.wording import number, plural, shortened

_FIRST_ROWS = 4


def first_outputs(attachment: Attachment) -> ResultTable:
    """Return the first answers that get a score, to check that the rows met the right ones."""
    results = attachment.outputs.results
    rows: list[list[Cell]] = list(
        islice(
            (
                [
                    *answer.key,
                    shortened(answer.text, 90),
                    attachment.plan.questions[answer.question_id].score_name(result.score),
                    number(result.confidence),
                    shortened(result.rationale or " | ".join(result.quotes), 90),
                ]
                for answer in attachment.answers
                if isinstance(result := results.get(answer.key), Prediction)
            ),
            _FIRST_ROWS,
        )
    )
    return ResultTable(["Question", "Answer", "Text", "Predicted", "Confidence", "Reasons"], rows)


def unscored_table(unscored: Sequence[Unscored]) -> Exhibit:
    """Return a table of the test answers that got no score, with the reason for each."""
    rows: list[list[Cell]] = [
        [
            *one.answer.key,
            number(one.answer.score),
            shortened(one.answer.text, 120),
            one.prediction.reason,
        ]
        for one in unscored
    ]
    return Exhibit(
        "Answers without a score",
        f"The grader gave no score to {plural(len(rows), 'test answer')}.",
        table=ResultTable(["Question", "Answer", "True score", "Text", "Why"], rows),
    )


def problems_table(problems: Sequence[Problem]) -> Exhibit:
    """Return a table of an attached file's rows that could not be used as given."""
    rows: list[list[Cell]] = [[p.where, p.question_id, p.answer_id, p.cause] for p in problems]
    return Exhibit(
        "Rows with a problem",
        f"{plural(len(rows), 'row')} of the outputs could not be used as given.",
        table=ResultTable(["Where", "Question", "Answer", "Problem"], rows),
    )
