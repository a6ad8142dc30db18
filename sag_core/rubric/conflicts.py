"""Upper limits on the similarity of a span that negates, opposes or reverses a keyphrase."""

from collections.abc import Sequence

from sag_core.rubric.terms import Term
from sag_core.rubric.vectors import Floats
from sag_core.text.grammar import Break, Denial, Kind

# The highest similarity that a span can keep.
AGREES = 1.0
DOUBTFUL = 0.7
"""The limit for a span that is shown as a cue at default settings, but earns nothing."""
CONTRADICTS = 0.25
"""The limit for a span that is not even shown."""

FOUND = 0.5
"""The word similarity at which a word of the keyphrase counts as present."""

# In a long keyphrase, one denied or opposite word may be beside the point.
_DENIED_SHARE = 0.3
_OPPOSITE_SHARE = 0.5
SHORT_KEY_WORDS = 4


def similarity_ceiling(
    key: Sequence[Term], span: Sequence[Term], likeness: Floats
) -> tuple[float, bool]:
    """Return the highest similarity that the span may have, and whether it is only a partial match.

    That is `AGREES`, `DOUBTFUL` or `CONTRADICTS`. `likeness` holds the similarities of their
    words. It has shape (span, key), and is negative for opposites.
    """
    closest = likeness.argmax(axis=0).tolist()
    highest, lowest = likeness.max(axis=0).tolist(), likeness.min(axis=0).tolist()
    main = [i for i, term in enumerate(key) if term.is_meaningful] or list(range(len(key)))
    pairs = [(key[i], span[closest[i]]) for i in main if highest[i] >= FOUND]
    opposed = {i for i in range(len(key)) if -lowest[i] > max(highest[i], 0)}

    if len(opposed.intersection(main)) >= _OPPOSITE_SHARE * len(main):
        return CONTRADICTS, False
    lacks_an_essential = len(main) <= SHORT_KEY_WORDS and len(pairs) < len(main)
    is_partial = (
        bool(opposed)
        or lacks_an_essential
        or is_reversed(pairs)
        or _joins_two_clauses(key, span, pairs)
    )
    by_denial = denial_ceiling(key, span, [found for _, found in pairs])
    return min(by_denial, DOUBTFUL if is_partial else AGREES), is_partial


def denial_ceiling(key: Sequence[Term], span: Sequence[Term], matched: Sequence[Term]) -> float:
    """Return the highest similarity that the span may have, judging by negation alone.

    A negative keyphrase needs a negative span. Any other needs the `matched` words not to be
    negated.
    """
    if any(term.denial for term in key):
        return AGREES if any(term.denial for term in span) else CONTRADICTS
    if not any(term.denial for term in matched):
        return AGREES
    directly = sum(term.denial == Denial.DIRECT for term in matched)
    return CONTRADICTS if directly >= _DENIED_SHARE * len(matched) else DOUBTFUL


def is_reversed(pairs: Sequence[tuple[Term, Term]]) -> bool:
    """Return whether the words, each paired with its match, swap roles.

    So does "low to high" for "high to low", and 海は陸より for 陸は海より.
    """
    stems = [word.form.stem for word, _ in pairs]
    moves = {
        (word.role, found.role)
        for word, found in pairs
        if word.role != found.role and word.form.kind == Kind.CONTENT
        if stems.count(word.form.stem) == 1
    }
    return ("", "standard") in moves or any((after, before) in moves for before, after in moves)


def _joins_two_clauses(
    key: Sequence[Term], span: Sequence[Term], pairs: Sequence[tuple[Term, Term]]
) -> bool:
    """Return whether the words of a one-clause keyphrase come, out of order, from two clauses."""
    places = [found.position for _, found in pairs]
    if places == sorted(places) or any(term.break_before >= Break.CLAUSE for term in key[1:]):
        return False
    first, last = min(places), max(places)
    return any(t.break_before >= Break.CLAUSE and first < t.position <= last for t in span)
