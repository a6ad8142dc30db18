"""Small files to start from, which import together as one data set."""

from sag_core.formats.tables.annotations import annotation_lines
from sag_core.formats.tables.answers import answers_table
from sag_core.formats.tables.questions import questions_table
from sag_core.formats.tables.rubric import rubric_table
from sag_core.records import Annotation, Answer, Question, Rubric, RubricRow, Span

_QUESTION = Question(
    "q1",
    prompt="What does a plant need to make sugar?",
    reference="It needs light, water and carbon dioxide.",
    min_score=0,
    max_score=3,
    stated_language="en",
    rubric=Rubric(
        (
            RubricRow("light|sunlight", item="Light"),
            RubricRow("water", item="Water"),
            RubricRow("carbon dioxide (gas)|CO2", item="Gas", exclude="gives off carbon dioxide"),
        )
    ),
)
_ANSWERS = (
    Answer("q1", "001", "Sunlight, water and CO2.", score=3),
    Answer("q1", "002", "It needs water and soil.", score=1),
    Answer("q1", "003", "An answer with no score is ungraded."),
)
_SPANS = (Span(9, 14, "positive", "Water"), Span(19, 23, "negative"))


def template_files() -> dict[str, bytes]:
    """Return the contents of each template, by its file name."""
    return {
        "answers.xlsx": answers_table(_ANSWERS).to_xlsx(),
        "questions.xlsx": questions_table([_QUESTION]).to_xlsx(),
        "rubric.xlsx": rubric_table([_QUESTION]).to_xlsx(),
        "annotations.jsonl": annotation_lines([Annotation("q1", "002", "a1", _SPANS, 1)]).encode(),
    }
