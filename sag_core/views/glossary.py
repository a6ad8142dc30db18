"""The field's terms that the pages use, each in a sentence or two for a newcomer."""

import re
from html import escape

_THINGS = {
    "Run": "One grader as it was trained or attached, with the scores that it gave.",
    "Test answers": "Answers that the grader did not learn from. Its figures are measured on them.",
    "Attention": "How much a BERT grader looks at each word. That need not decide the score.",
    "Attribution": "How much each word raises or lowers the score, as estimated by a method such "
    "as Integrated Gradients, occlusion or LIME.",
    "Cue": "Words of an answer that match one of the rubric's keyphrases.",
    "95% interval": "The range under a figure. The true value probably lies within it.",
}
_MEASURES = {
    "QWK": "Quadratic weighted kappa: how well two sets of scores agree. 1 is perfect and 0 is "
    "chance, and a large difference counts for much more than a small one.",
    "Mean QWK": "The average of each question's QWK, which is 1 for perfect agreement between two "
    "sets of scores and 0 for chance.",
    "Pooled QWK": "One QWK over the answers to all questions together. It is 1 for perfect "
    "agreement between two sets of scores and 0 for chance.",
    "Exact agreement": "The share of answers to which both give the very same score.",
    "With single raters": "A grader's average QWK with each rater. This is the figure to hold "
    "against the raters' own, since their median is easier to agree with.",
    "Krippendorff's alpha": "How well any number of people agree: 1 is perfect and 0 is chance.",
    "Severity": "How many points a rater gives below the other raters of the same answers.",
    "Adjacent": "The share of answers whose two scores are at most one level apart.",
    "Macro F1": "How well each score is recognised, from 0 to 1, with every score counting alike.",
    "Weighted F1": "The same as macro F1, but a score counts by the number of its answers.",
    "SMD": "Standardized mean difference: how much higher the grader's scores are than people's, "
    "in standard deviations.",
    "PRMSE": "How well the grader predicts the score that many raters would agree on. 1 is best.",
    "Calibration error": "The usual gap between how sure a grader is and how often it is right.",
    "Jaccard": "How far two sets of words overlap: the words in both, divided by the words in "
    "either. 1 is the same words and 0 is none in common.",
    "F1": "A measure of overlap from 0 to 1. It is high if most selected words are marked, and "
    "most marked words are selected.",
    "Kappa": "Agreement beyond what chance would give: 1 is perfect and 0 is chance.",
    "Pairs": "A pair is one answer with one annotator's marks on it.",
}
_MEASURE = re.compile(rf"\b({'|'.join(_MEASURES)})\b", re.IGNORECASE | re.ASCII)
_MEANINGS = {term.lower(): meaning for term, meaning in _MEASURES.items()}


def term_attribute(label: str) -> str:
    """Return a `title` attribute that explains the first measure in a label, if it names one."""
    found = _MEASURE.search(label)
    return f' title="{escape(_MEANINGS[found[0].lower()])}" data-term' if found else ""


def glossary_html() -> str:
    """Return every term with its meaning."""
    terms = _THINGS | _MEASURES
    return "".join(f"<p><b>{term}.</b> {escape(text)}</p>" for term, text in terms.items())
