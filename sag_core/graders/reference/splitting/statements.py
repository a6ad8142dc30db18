"""Cutting a model answer's prose into statements that can each be read alone."""

import re
from collections.abc import Iterator
from itertools import pairwise

from sag_core.graders.reference.clauses import sentence_ends, sentences, word_count
from sag_core.graders.reference.splitting.phrases import Phrases
from sag_core.text.grammar import Kind

_NUMBER = r"\d{1,3}(?:[.,]\d{1,3})?"
_UNIT = r"(?:p|pts?|points?|marks?|punkte?|be|punt(?:o|os|i|en)?|pontos?|балла?|分|点|점)\.?"
POINTS = re.compile(
    rf"""[(（\[]\s*(?:{_NUMBER}\s*[-–]\s*)?({_NUMBER})\s*{_UNIT}\s*[)）\]]
    | ^({_NUMBER})\s*{_UNIT}\s*(?::|for\s|für\s) | \s[-–=]\s({_NUMBER})\s*{_UNIT}$""",
    re.IGNORECASE | re.VERBOSE,
)
"""A teacher's note of what some words earn, such as "(0.25 P)" or "1 mark for"."""

_ENCLOSED = re.compile(r"\([^()]{0,300}\)|（[^（）]{0,300}）|`[^`]{1,200}`|\$[^$]{1,200}\$")
_GAP = re.compile(r",?\s+")
_FEWEST_IN_A_CLAUSE = 3
_WORDS_IN_A_SUBJECT = 4
_MOST_IN_A_SENTENCE = 80
"""A longer one is a text without punctuation, which is cut anywhere."""
_AROUND = " \u3000,，、;；؛"
_VERBS = (Kind.BE, Kind.AUXILIARY)
_UNFINISHED = (*_VERBS, Kind.COORDINATOR)
_NO_SUBJECT = (*_VERBS, Kind.SUBORDINATOR, Kind.PREPOSITION)


def noted_points(text: str) -> list[float]:
    """Return the points that the text notes, in order. Of a range, the upper end counts."""
    return [float("".join(groups).replace(",", ".")) for groups in POINTS.findall(text)]


def without_points(text: str) -> str:
    """Return the text without its notes of points."""
    if not POINTS.search(text):
        return text
    return re.sub(r" +(?=[ .,;。])", "", POINTS.sub("", text)).strip(_AROUND)


def sentences_of(text: str) -> list[str]:
    """Return a paragraph's sentences. A note of points stays with the sentence before it."""
    masked = _masked(text)
    found: list[str] = []
    for start, end in pairwise([0, *sentence_ends(masked), len(text)]):
        sentence = text[start:end].strip(_AROUND)
        if found and (note := POINTS.match(sentence)) and not sentence[0].isdigit():
            found[-1] += f" {note[0]}"
            sentence = sentence[note.end() :].lstrip(f"{_AROUND}.")
        if word_count(sentence) > _MOST_IN_A_SENTENCE:
            found += [sentence[start:end] for start, end in sentences(sentence)]
        elif any(map(str.isalnum, sentence)):
            found.append(sentence)
    return found


def cut_at_notes(sentence: str, phrases: Phrases) -> list[str]:
    """Return the sentence cut after its notes of points, unless that would leave fragments."""
    ends = [note.end() for note in POINTS.finditer(sentence)][:-1]
    pieces = [sentence[start:end].strip(_AROUND) for start, end in pairwise([0, *ends, None])]
    sizes = [word_count(without_points(piece)) for piece in pieces]
    is_list = max(sizes) <= _FEWEST_IN_A_CLAUSE
    are_clauses = min(sizes) > 1 and all(map(phrases.connective.match, pieces[1:]))
    return pieces if is_list or are_clauses else [sentence]


def main_clauses(sentence: str, phrases: Phrases) -> Iterator[str]:
    """Yield the sentence's clauses that have their own subject, without the word between them."""
    masked, start = _masked(sentence), 0
    for gap in _GAP.finditer(masked):
        link = phrases.new_clause.match(masked, gap.end()) if "," in gap[0] else None
        link = link or phrases.reason.match(masked, gap.end())
        if not link or gap.start() < start:
            continue
        before, after = masked[start : gap.start()], masked[link.end() :]
        is_list = bool(re.search(r",(?:\s\S+){1,3}$", before)) and phrases.ambiguous.match(link[0])
        if not is_list and _is_complete(before, phrases) and _has_subject(after, link[0], phrases):
            yield sentence[start : gap.start()].strip(_AROUND)
            start = link.end()
    yield sentence[start:].strip(_AROUND)


def without_connective(text: str, phrases: Phrases) -> str:
    """Return the text without a word such as "However" that ties it to what stood before."""
    found = phrases.connective.match(text)
    # "and, as, assert" lists keywords, and "and" is the first of them.
    if not found or (found[0].islower() and text[found.end() :].startswith(",")):
        return text
    rest = text[found.end() :].lstrip(_AROUND)
    if word_count(rest) < 2 or found[0].isupper() or text[found.end()] == "-":
        return text
    is_plain_word = phrases.kind_of(rest.split()[0]) != Kind.CONTENT
    return rest[0].upper() + rest[1:] if text[0].isupper() and is_plain_word else rest


def _masked(text: str) -> str:
    """Return the text with what stands in parentheses or code blanked, so that none is cut."""
    return _ENCLOSED.sub(lambda found: "_" * len(found[0]), text)


def _is_complete(clause: str, phrases: Phrases) -> bool:
    """Return whether the words before a conjunction can stand alone, and leave the rest whole."""
    words = clause.split()
    if len(words) < _FEWEST_IN_A_CLAUSE or phrases.kind_of(words[-1]) in _UNFINISHED:
        return False
    # "In the morning" and "When it rains" also hold for the clause that follows.
    is_framed = phrases.kind_of(words[0]) == Kind.PREPOSITION
    return not (is_framed or phrases.condition.match(clause.strip()))


def _has_subject(clause: str, link: str, phrases: Phrases) -> bool:
    """Return whether the words after the conjunction `link` begin with a subject of their own."""
    words = clause.split()
    if len(words) < _FEWEST_IN_A_CLAUSE or words[0].endswith(","):
        return False
    kinds = [phrases.kind_of(word) for word in words[: _WORDS_IN_A_SUBJECT + 1]]
    if words[0].endswith("ly") and kinds[1] in _VERBS:
        return False
    if kinds[0] in _NO_SUBJECT or phrases.example.match(clause.strip()):
        return False
    if kinds[0] == Kind.PRONOUN or any(kind in _VERBS for kind in kinds):
        return True
    if phrases.ambiguous.fullmatch(link):
        return False
    return kinds[0] == Kind.DETERMINER or bool(phrases.reason.fullmatch(link))
