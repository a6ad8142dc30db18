"""The student's words that feedback points to."""

import re
from functools import lru_cache

from sag_core.graders.reference.clauses import clauses, word_count
from sag_core.graders.reference.ideas import Idea
from sag_core.graders.reference.reading.words import words_of
from sag_core.records import Finding, Language

_WORDS_IN_A_PHRASE = 6
_CALL = re.compile(r"\b[a-z_]{3,}\((?!e?s\))")


def quoted_words(idea: Idea, finding: Finding, text: str, language: Language) -> str:
    """Return the words that state or deny the idea, or nothing if they may be the wrong ones.

    The teacher's choice and a keyphrase's match are quoted as they are. A few words out of a
    longer statement read badly, so their clause is, if no other has more of the idea's words.
    """
    if not finding.spans:
        return ""
    span = max(finding.spans, key=lambda span: span.end - span.start)
    if finding.confidence == 1 or _is_keyphrase(idea):
        return " ".join(text[span.start : span.end].split())
    wanted = frozenset[str]().union(*(_stems(wording.text, language) for wording in idea.wordings))
    shared = {
        (start, end): len(wanted & _stems(text[start:end], language))
        for start, end in clauses(text, language)
    }
    touched = [(start, end) for start, end in shared if start < span.end and span.start < end]
    best = max(touched, key=shared.__getitem__, default=None)
    if not best or shared[best] < max(1, *shared.values()):
        return ""
    return " ".join(text[slice(*best)].split())


def share_of_words(idea: Idea, text: str, language: Language) -> float:
    """Return the share of the idea's content words that the text has, in its closest wording."""
    if set(_CALL.findall(idea.text)) & set(_CALL.findall(text)):
        return 1.0  # the function that an idea names is the whole of it
    given = _stems(text, language)
    wordings = (_stems(wording.text, language) for wording in idea.wordings)
    return max(len(wanted & given) / max(1, len(wanted)) for wanted in wordings)


def is_phrase(text: str) -> bool:
    """Return whether the text is so short that it says only one thing."""
    return word_count(text) <= _WORDS_IN_A_PHRASE


def _is_keyphrase(idea: Idea) -> bool:
    wording = idea.wordings[0]
    return bool(wording.row) and is_phrase(wording.text)


@lru_cache(maxsize=16384)
def _stems(text: str, language: Language) -> frozenset[str]:
    return frozenset(term.form.stem for term in words_of(text, language).terms)
