"""Tables of a grader's outputs, and of what its run's figures leave out."""

from collections.abc import Iterator, Sequence
from itertools import islice

from sag_core.graders.external.outputs import Problem
from sag_core.records import Prediction
from sag_core.store.results.runs import Unscored
from sag_core.training.attaching import Attachment
from sag_core.views.exhibit import Exhibit
from sag_core.views.tables import Cell, ResultTable
from sag_core.wording import number, plural, shortened

_FIRST_ROWS = 4


def first_outputs(attachments: Sequence[Attachment]) -> ResultTable:
    """Return the first answers that get a score, to check that the rows met the right ones.

    With several runs, the rows are of the first few.
    """
    shown = attachments[:_FIRST_ROWS]
    rows = [row for one in shown for row in islice(_output_rows(one), _FIRST_ROWS // len(shown))]
    header = ["Run", "Question", "Answer", "Text", "Predicted", "Confidence", "Reasons"]
    start = 0 if len(shown) > 1 else 1
    return ResultTable(header[start:], [row[start:] for row in rows])


def _output_rows(attachment: Attachment) -> Iterator[list[Cell]]:
    for answer in attachment.answers:
        if isinstance(result := attachment.outputs.results.get(answer.key), Prediction):
            yield [
                attachment.label.run_name(""),
                *answer.key,
                shortened(answer.text, 90),
                attachment.plan.questions[answer.question_id].score_name(result.score),
                number(result.confidence),
                shortened(result.rationale or " | ".join(result.quotes), 90),
            ]


def runs_table(attachments: Sequence[Attachment]) -> Exhibit:
    """Return a table of the runs that a file makes, with how many test answers each scores."""
    rows: list[list[Cell]] = []
    for one in attachments:
        unscored = sum(isinstance(tested, Unscored) for tested in one.tested)
        rows.append([one.label.run_name(""), len(one.tested) - unscored, unscored])
    return Exhibit("Runs", "", table=ResultTable(["Run", "With a score", "Without"], rows))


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
