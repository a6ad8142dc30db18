"""Small pieces of HTML that pages and reports share. All text is escaped."""

from collections.abc import Iterable
from functools import cache
from html import escape
from importlib.resources import files

from sag_core.explain.explanation import Case
from sag_core.metrics.estimate import Estimate
from sag_core.views.rows import text_html
from sag_core.wording import number

Tile = tuple[str, str, str]
"""(label, figure, the line under it)"""


@cache
def stylesheet() -> str:
    return files("sag_core.views").joinpath("lens.css").read_text("utf-8")


def tiles_html(tiles: Iterable[Tile]) -> str:
    cells = "".join(
        f'<div class="sag-tile"><span class="sag-eyebrow">{escape(label)}</span>'
        f"<b>{escape(figure)}</b><small>{escape(note)}</small></div>"
        for label, figure, note in tiles
    )
    return f'<div class="sag-tiles">{cells}</div>'


def estimate_tile(label: str, estimate: Estimate) -> Tile:
    if estimate.value is None:
        return label, "undefined", estimate.reason
    interval = "" if estimate.low is None else f"{estimate.low:.3f} to {estimate.high:.3f}, "
    return label, f"{estimate.value:.3f}", f"{interval}n = {estimate.n:,}"


def prose_html(label: str, text: str) -> str:
    return (
        f'<div class="sag-eyebrow">{escape(label)}</div><div class="sag-prose">'
        f"{text_html(text)}</div>"
    )


def score_tiles(case: Case) -> list[Tile]:
    answer, scale = case.answer, case.question.scale
    second = "" if answer.score2 is None else f", second rater {number(answer.score2)}"
    tiles = [
        (
            "True score",
            number(answer.score) or "ungraded",
            f"scale {scale}{second}" if scale else "",
        )
    ]
    prediction = case.graded.prediction if case.graded else None
    if prediction:
        error = 0.0 if answer.score is None else prediction.score - answer.score
        mark = "" if answer.score is None else " ✗" if error else " ✓"
        sure = "" if prediction.confidence is None else f", {prediction.confidence:.0%} sure"
        tiles.append(
            (
                "Predicted",
                number(prediction.score) + mark,
                f"unrounded {prediction.value:.2f}{sure}",
            )
        )
    for item, true in answer.item_scores.items():
        predicted = prediction.item_scores.get(item) if prediction else None
        tiles.append(
            (item, number(true), "" if predicted is None else f"predicted {number(predicted)}")
        )
    return tiles
