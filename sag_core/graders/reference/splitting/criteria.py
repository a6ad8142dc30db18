"""Turning criteria in prose into a text that reads like a model answer."""

import re
from collections.abc import Iterator

from sag_core.graders.reference.clauses import sentences, word_count
from sag_core.graders.reference.splitting.phrases import Phrases, phrases_of
from sag_core.records import Language

_LONGEST_READ = 20_000
_WORDS_IN_AN_OPENING = 4
_SCORE = r"\d{1,3}(?:[.,]\d{1,3})?"
_UNIT = r"(?:pts?|points?|marks?|punkte?|punt(?:o|os|i|en)?|pontos?|балла?|分|点|점)"
_LEVEL = re.compile(
    rf"(?:^|(?<=[.;。；]))[ \t*•-]*(?:score )?({_SCORE}) ?{_UNIT}? ?(?:[:：=]| [-–] )(?!\d)",
    re.IGNORECASE | re.MULTILINE,
)
"""Opens the description of one score, as "2 points:" does."""


def wanted_by(criteria: str, language: Language) -> str:
    """Return what the criteria ask an answer to say, without what they say about the student.

    Of descriptions of several scores, only the highest is kept.

    Example:
        >>> wanted_by("2: The student explains that ice floats. 0: Off the topic.", "en")
        'ice floats.'
    """
    phrases = phrases_of(language)
    lines = _for_full_marks(criteria[:_LONGEST_READ]).splitlines()
    kept = ("".join(_without_lead_ins(line, phrases)).rstrip() for line in lines)
    # An "or" that ends a line divides whole answers, as it does on a line of its own.
    closing_or = re.compile(rf" (?=(?:{phrases.or_word.pattern})$)", re.IGNORECASE)
    return "\n".join(closing_or.sub("\n", line) for line in kept if _says_something(line, phrases))


def _says_something(line: str, phrases: Phrases) -> bool:
    """Return whether the line is more than an "and", or an opening such as "The text …"."""
    is_opening = line.endswith(("...", "…")) and word_count(line) <= _WORDS_IN_AN_OPENING
    is_joiner = phrases.connective.fullmatch(line.strip())
    return any(map(str.isalnum, line)) and not (is_opening or is_joiner)


def _for_full_marks(criteria: str) -> str:
    """Return the criteria without the descriptions of lower scores, if they list any."""
    opening, *pieces = _LEVEL.split(criteria)
    scores = [float(score.replace(",", ".")) for score in pieces[::2]]
    # Points that repeat, or a list that is numbered from 1, belong to parts that add up.
    is_numbered = scores == list(range(1, len(scores) + 1))
    if is_numbered or len(scores) < 2 or len(set(scores)) < len(scores):
        return criteria
    return f"{opening}\n{pieces[2 * scores.index(max(scores)) + 1].strip()}"


def _without_lead_ins(line: str, phrases: Phrases) -> Iterator[str]:
    """Yield the line's pieces, without the sentences that say what earns nothing."""
    done = 0
    for start, end in sentences(line):
        sentence = line[start:end]
        if not phrases.refusal.search(sentence):
            yield line[done:start].replace("...", "") + phrases.lead_in.sub("", sentence)
        done = end
