"""Small pieces of HTML that pages and reports share. All text is escaped."""

from collections.abc import Iterable, Sequence
from functools import cache
from html import escape
from importlib.resources import files

from sag_core.analysis.comparison import no_score_of, score_edit_of
from sag_core.explain.explainer import Explainer
from sag_core.explain.explanation import Case
from sag_core.explain.gold import GOLD_TITLES
from sag_core.metrics.estimate import Estimate
from sag_core.records import Annotation, Language, Question
from sag_core.studies.page_text import ENGLISH, PageText
from sag_core.text import rules_of
from sag_core.views.glossary import term_attribute
from sag_core.views.rows import text_html
from sag_core.views.tables import ResultTable
from sag_core.views.writing_systems import text_attributes
from sag_core.wording import number

Tile = tuple[str, str, str]
"""(label, figure, the line under it)"""
UNDEFINED = "undefined"


@cache
def stylesheet() -> str:
    """Return the CSS for the HTML of this package."""
    return files("sag_core.views").joinpath("lens.css").read_text("utf-8")


def tiles_html(tiles: Iterable[Tile]) -> str:
    """Return a row of tiles, each a large figure with a label above and a note below."""
    cells = "".join(
        f'<div class="sag-tile"{term_attribute(label)}>'
        f'<span class="sag-eyebrow">{escape(label)}</span>'
        f"<b>{escape(figure)}</b><small>{escape(note)}</small></div>"
        for label, figure, note in tiles
    )
    return f'<div class="sag-tiles">{cells}</div>'


def estimate_tile(label: str, estimate: Estimate) -> Tile:
    """Return a tile with the estimate and its interval, or with why it is undefined."""
    if estimate.value is None:
        return label, UNDEFINED, estimate.reason
    interval = "" if estimate.low is None else f"{estimate.low:.3f} to {estimate.high:.3f}, "
    return label, f"{estimate.value:.3f}", f"{interval}n = {estimate.n:,}"


def highlights_tile(annotations: Sequence[Annotation]) -> Tile:
    """Return how many answers people have annotated. A model's annotations are counted apart."""
    by_people, by_model = (
        len({annotation.answer_key for annotation in annotations if annotation.source == source})
        for source in ("human", "model")
    )
    if not by_people:
        return "Highlighted", f"{by_model:,}", GOLD_TITLES["model"] if by_model else "answers"
    note = f"by people; {by_model:,} model-labelled" if by_model else GOLD_TITLES["human"]
    return "Highlighted", f"{by_people:,}", note


def prose_html(label: str, text: str, language: Language | None = None) -> str:
    """Return a passage of text under a small label."""
    return (
        f'<div class="sag-eyebrow">{escape(label)}</div>'
        f'<div class="sag-prose"{text_attributes(text, language)}>{text_html(text)}</div>'
    )


def criteria_blocks(question: Question, text: PageText = ENGLISH) -> list[str]:
    """Return the question's criteria as HTML: those for all of it, and a list of the scores'."""
    language = question.language
    blocks = [prose_html(text("guide.criteria"), question.criteria, language)]
    blocks = blocks if question.criteria else []
    levels = "".join(
        f'<dt>{escape(question.score_name(score))}</dt><dd class="sag-prose"'
        f"{text_attributes(description, language)}>{text_html(description)}</dd>"
        for score, description in reversed(question.level_criteria)
    )
    if levels:
        label = f'<div class="sag-eyebrow">{text("guide.level_criteria")}</div>'
        blocks.append(f'{label}<dl class="sag-criteria">{levels}</dl>')
    return blocks


def prompt_html(question: Question, text: PageText = ENGLISH) -> str:
    """Return the question as it was asked, under a label."""
    return prose_html(text("guide.question"), question.prompt, question.language)


def guide_html(question: Question, text: PageText = ENGLISH, *, with_prompt: bool = True) -> str:
    """Return all that a person grades by, from the prompt to the rubric and the scale."""
    passages = {
        text("guide.question"): question.prompt if with_prompt else "",
        text("guide.material"): question.material,
    }
    for place, reference in enumerate(question.references, 1):
        key = "guide.reference" if place == 1 else "guide.further_reference"
        passages[text(key, place=place)] = reference
    parts = [prose_html(label, text, question.language) for label, text in passages.items() if text]
    parts += criteria_blocks(question, text)
    if question.rubric:
        alternatives: dict[tuple[str, str, str], list[str]] = {}
        for row in question.rubric.rows:
            step = (row.item_name, f"{row.item} {row.step}".strip(), number(row.points))
            alternatives.setdefault(step, []).append(row.keyphrase.replace("|", " / "))
        rows = [[*step[1:], " / ".join(phrases)] for step, phrases in alternatives.items()]
        header = [text("guide.item"), text("guide.points"), text("guide.keyphrases")]
        table = ResultTable(header, rows, language=question.language)
        parts.append(f'<div class="sag-eyebrow">{text("guide.rubric")}</div>{table.to_html()}')
    if scale := question.scale:
        ends = {"lowest": number(scale.lowest), "highest": number(scale.highest)}
        sentences = [
            text("guide.range" if scale.is_range else "guide.levels", levels=scale, **ends)
        ]
        sentences += [
            text("guide.points_to_score", points=number(points), score=number(score))
            for points, score in question.points_to_score
        ]
        separator = rules_of(text.language).separator
        parts.append(prose_html(text("guide.scale"), separator.join(sentences)))
    return "".join(f'<div class="sag-block">{part}</div>' for part in parts) or text("guide.empty")


def exemplars_html(
    exemplars: Iterable[tuple[float | None, str]], language: Language, text: PageText
) -> str:
    """Return answers in `language`, each under its score."""
    blocks = (
        prose_html(text("guide.exemplar", score=number(score)), answer, language)
        for score, answer in exemplars
    )
    return "".join(f'<div class="sag-block">{block}</div>' for block in blocks)


def tiles_in_run(explainer: Explainer, case: Case) -> list[Tile]:
    """Return `score_tiles`, and tiles for a true score that has changed and for a missing score."""
    true_score, *others = score_tiles(case)
    if no_score_of(explainer, case):
        others.insert(0, ("Predicted", "no score", "in no figure"))
    if explainer.run and (edit := score_edit_of(explainer, case)):
        label, score = (
            ("Earlier true score", edit.before)
            if explainer.run.uses_current_scores
            else ("Today's true score", edit.now)
        )
        is_total = edit.before != edit.now
        note = "changed since the run" if is_total else "a rater's or an item's score changed"
        others.insert(0, (label, number(score) or "ungraded", note))
    return [true_score, *others]


def score_tiles(case: Case) -> list[Tile]:
    """Return tiles of an answer's true and predicted scores, in total and by item."""
    answer, scale = case.answer, case.question.scale
    second = "" if answer.score2 is None else f", second rater {number(answer.score2)}"
    if answer.rater_scores:
        second = f"; raters gave {', '.join(map(number, answer.rater_scores.values()))}"
    note = f"scale {scale}{second}" if scale else ""
    tiles = [("True score", number(answer.score) or "ungraded", note)]
    prediction = case.graded.prediction if case.graded else None
    if prediction:
        error = 0.0 if answer.score is None else prediction.score - answer.score
        mark = "" if answer.score is None else " ✗" if error else " ✓"
        differs = (
            prediction.item_scores and scale and scale.nearest(prediction.value) != prediction.score
        )
        how = "the items' sum; " if differs else ""
        sure = "" if prediction.confidence is None else f", {prediction.confidence:.0%} sure"
        note = f"{how}unrounded {prediction.value:.2f}{sure}"
        tiles.append(("Predicted", number(prediction.score) + mark, note))
    for item, true in answer.item_scores.items():
        predicted = prediction.item_scores.get(item) if prediction else None
        note = "" if predicted is None else f"predicted {number(predicted)}"
        tiles.append((item, number(true), note))
    return tiles
