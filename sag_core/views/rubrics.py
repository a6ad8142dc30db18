"""A rubric as a table, and what its keyphrases match as HTML."""

from collections.abc import Sequence
from html import escape

from sag_core.analysis.coverage import AnswerMatches, spans_of
from sag_core.records import Question
from sag_core.text import rules_of
from sag_core.views.tables import ResultTable
from sag_core.views.writing_systems import inline_html, text_attributes
from sag_core.wording import number, shortened

_SPANS_SHOWN = 3


def matches_html(question: Question, matches: Sequence[AnswerMatches], threshold: float) -> str:
    """Return each keyphrase's commonest spans that pass, the weakest that does, and near misses."""
    language = question.language

    def chips(spans: Sequence[tuple[str, float, int]], style: str) -> str:
        return "".join(
            f'<span class="sag-chip {style}">{inline_html(shortened(text, 60), language)}'
            f"<small>{similarity:.2f}{f' × {count}' if count > 1 else ''}</small></span>"
            for text, similarity, count in spans
        )

    lines = []
    for row in question.rubric.rows:
        spans = spans_of(row, matches)
        passing = [span for span in spans if span[1] >= threshold]
        shown = dict.fromkeys(
            [*sorted(passing, key=lambda span: -span[2])[:_SPANS_SHOWN], *passing[-1:]]
        )
        misses = spans[len(passing) :][:_SPANS_SHOWN]
        lines.append(
            f'<tr><td style="width:24%" data-long{text_attributes(row.keyphrase, language)}>'
            f"{escape(row.keyphrase)}<small>{escape(row.item)}</small></td>"
            f'<td class="number">{sum(count for *_, count in passing)}</td>'
            f"<td>{chips(list(shown), 'passes')}</td><td>{chips(misses, '')}</td></tr>"
        )
    align = ' class="right"' if rules_of(language).direction == "rtl" else ""
    head = (
        f'<th{align}>Keyphrase</th><th class="number">Answers</th>'
        "<th>Matches</th><th>Nearest misses</th>"
    )
    return (
        f'<div class="sag-table"><table><thead><tr>{head}</tr></thead><tbody>'
        f"{''.join(lines)}</tbody></table></div>"
    )


def rubric_table(question: Question) -> ResultTable:
    """Return a question's rubric, a row a keyphrase."""
    rows = [
        [row.item, row.step, number(row.points), row.keyphrase, row.exclude]
        for row in question.rubric.rows
    ]
    return ResultTable(
        ["Item", "Step", "Points", "Keyphrase", "Exclude"], rows, language=question.language
    )
