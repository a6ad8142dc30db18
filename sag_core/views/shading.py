"""The colour that each word of an answer takes in a row of a comparison, on a page or on paper."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from sag_core.analysis.comparison import Comparison, Row
from sag_core.explain.explanation import Explanation
from sag_core.rubric import cue_rubric
from sag_core.views.exhibit import BLUE, GREEN, GREY, ORANGE, PINK, VIOLET, YELLOW

ITEM_COLOURS = (GREEN, YELLOW, "#33BBCC", "#A6761D", "#99B83C", "#BB5566")
STRONGEST = 0.62
"""The opacity of the strongest highlight, at which text is still easy to read in both themes."""
LOWERS = "lowers it"
"""The legend's name for words with a negative weight."""
_KINDS = {
    "grader": ("attended", VIOLET),
    "rubric": ("cue", GREEN),
    "evidence": ("likely to be marked", PINK),
    "annotator": ("marked", YELLOW),
    "baseline": ("baseline", GREY),
}
"""For each kind of row, what the legend calls its words, and their colour."""
_BY_ITEM = ("grader", "rubric")
"""The kinds of row whose words take their item's colour. The others name it in a tip."""
_FAINT = 0.25


@dataclass(frozen=True)
class Shade:
    """How one word is drawn in one row."""

    weight: float
    colour: str
    opacity: float
    item: str
    """The rubric item that gives the word most of its weight, if there is one."""
    lowers_score: bool
    """Whether the word clearly lowers the score, which is shown by more than colour."""
    is_marked: bool
    """Whether it is underlined, as one of the gold marks that the row is held against."""


def item_colours(comparison: Comparison) -> dict[str, str]:
    """Return a colour for each rubric item.

    Phrases of a reference answer are no items, and so share the cues' one colour.
    """
    items = [*comparison.case.question.rubric.items]
    for row in comparison.rows:
        items += row.explanation.parts if row.explanation and row.kind == "grader" else ()
    return {
        item: ITEM_COLOURS[i % len(ITEM_COLOURS)] for i, item in enumerate(dict.fromkeys(items))
    }


def with_signs(explanation: Explanation) -> Explanation:
    """Return the explanation with a minus on words that it takes to be more negative than not."""
    if not (negative := explanation.by_polarity.get("negative")):
        return explanation
    pairs = zip(explanation.weights, negative.weights, strict=True)
    weights = tuple(-weight if part > weight / 2 else weight for weight, part in pairs)
    return replace(explanation, weights=weights, signed=True)


def shades(comparison: Comparison, row: Row, *, heat: bool = True) -> list[Shade]:
    """Return a shade for each word of the answer, or none if the row has no explanation.

    `heat` shades every word by its weight; otherwise only the selected words are coloured.
    """
    if not row.explanation:
        return []
    explanation, items = with_signs(row.explanation), item_colours(comparison)
    # Attention often piles up on a full stop, which would wash out every word.
    sizes = [
        abs(weight)
        for weight, word in zip(explanation.weights, comparison.case.passage.words, strict=True)
        if not word.is_punctuation
    ]
    strongest = 1.0 if row.kind == "rubric" else max(sizes, default=0.0) or 1.0

    def shade(index: int, weight: float) -> Shade:
        strength = min(1.0, abs(weight) / strongest) if heat else float(index in row.selected)
        item = _item_of(explanation, index)
        if row.kind in _BY_ITEM and item in items:
            colour = items[item]
        elif explanation.signed:
            colour = ORANGE if weight < 0 else BLUE
        else:
            _, colour = _KINDS[row.kind]
        lowers_score = explanation.signed and weight < 0 and strength > _FAINT
        is_marked = row.kind != "annotator" and index in comparison.marked
        return Shade(weight, colour, strength * STRONGEST, item, lowers_score, is_marked)

    return [shade(index, weight) for index, weight in enumerate(explanation.weights)]


def legend_colours(comparison: Comparison) -> Mapping[str, str]:
    """Return the colours that the rows use, each by what it means."""
    items = item_colours(comparison)
    colours: dict[str, str] = {}
    for row in comparison.rows:
        if not (explanation := row.explanation and with_signs(row.explanation)):
            continue
        if explanation.signed:
            colours |= {"raises the score": BLUE, LOWERS: ORANGE}
        elif row.kind in _BY_ITEM and (shown := [i for i in explanation.parts if i in items]):
            colours |= {item: items[item] for item in shown}
        elif any(explanation.weights) and (
            row.kind != "rubric" or cue_rubric(comparison.case.question)
        ):
            meaning, colour = _KINDS[row.kind]
            colours["quoted" if row.rationale else meaning] = colour
    return colours


def _item_of(explanation: Explanation, index: int) -> str:
    """Return the item that gives this word over half of its weight, or "" if none does."""
    best = max(explanation.parts, key=lambda item: explanation.parts[item][index], default="")
    half = abs(explanation.weights[index]) / 2
    return best if best and explanation.parts[best][index] > half else ""
