"""What in an answer's words goes against an idea: a negation, an opposite, or another choice."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from sag_core.graders.reference.clauses import Range
from sag_core.graders.reference.reading.statements import Statement, Statements, statements_of
from sag_core.graders.reference.reading.words import SAME_WORD
from sag_core.records import Language, Question
from sag_core.rubric import get_matcher
from sag_core.rubric.conflicts import is_reversed
from sag_core.rubric.lexicon import lexicon_of
from sag_core.rubric.semantic import SemanticMatcher
from sag_core.rubric.terms import Term
from sag_core.rubric.vectors import WordVectors
from sag_core.rubric.word_similarity import WordSimilarity
from sag_core.text.grammar import Denial, Kind

SIGNS = {
    "negates": "how much of a statement of the idea it repeats with a negation added",
    "disowns": 'the same, with a phrase such as "it is false that"',
    "affirms": "the same, with the idea's negation left out",
    "opposes": "the same, with a word's opposite",
    "swaps": 'the same, with two words in the other\'s role, as in "liquid to gas"',
    "agrees": "the same, with the sense unchanged or turned twice",
    "turned": "how much of the idea it has only in the contrary sense",
    "kept": "how much of the idea it has in the same sense",
    "negates_nearby": "as `negates`, where the negation is of a word that the idea lacks",
    "affirms_nearby": "as `affirms`, where it lacks the word that the idea negates",
    "only_it_negates": "it has a negation, and the model answer has none",
    "other_reply": 'it opens with "No" for "Yes", or the reverse',
    "same_reply": "it opens with the model answer's reply",
    "no_reply": "the idea opens with a reply, and it does not",
    "unasked_no": 'it opens with "No", and the model answer negates nothing',
    "other_choice": "it picks another of the prompt's options",
    "same_choice": "it picks the model answer's option",
    "other_number": "it lacks the idea's number, and has one that the question does not",
    "other_label": 'it lacks a letter of the idea, as in "bulb A", and has another',
}
"""By name, what each sign says of an answer. All are from 0 to 1."""

_WEIGHT_OF_A_PROMPTS_WORD = 0.4
_WORDS_TO_MAKE_A_CHOICE = 4
_MOST_WORDS_SHOWN, _WORDS_OF_CONTEXT = 12, 3
_CONJUNCTIONS = (Kind.COORDINATOR, Kind.SUBORDINATOR)


@dataclass(frozen=True)
class WordSigns:
    """The signs that an answer denies one idea, and the words that show it best."""

    values: dict[str, float]
    denying: tuple[Range, ...]
    """Empty if no word goes against the idea."""
    nearest: tuple[Range, ...]
    """Where none does, the statement that is most about the idea."""


class _Match(NamedTuple):
    """A word of the idea, and one of the answer that means the same or the opposite."""

    meant: Term
    said: Term
    is_opposite: bool

    @property
    def is_turned(self) -> bool:
        return self.is_opposite != (bool(self.meant.denial) != bool(self.said.denial))


class _Objection(NamedTuple):
    """One sign's value, and the answer's words that it rests on."""

    sign: str
    value: float
    words: Range | None = None


def word_signs(question: Question, model_answer: str, idea: str, text: str) -> WordSigns:
    """Return the signs that the answer `text` denies an idea of this model answer."""
    prompt, whole, meant, said = (
        statements_of(each, question.language)
        for each in (question.prompt, model_answer, idea, text)
    )
    matches = _matches(idea, meant, said)
    found = [
        *_replies(whole, meant, said),
        *_choices(prompt, whole, meant, said),
        *_labels(prompt, whole, meant, said, matches),
        *_turns(prompt, meant, said, matches),
    ]
    values = dict.fromkeys(SIGNS, 0.0)
    for sign, value, _ in found:
        values[sign] = max(values[sign], value)
    strongest = max((each for each in found if each.words), key=lambda o: o.value, default=None)
    denying = (strongest.words,) if strongest and strongest.words else ()
    return WordSigns(values, denying, () if denying else _nearest(said, matches))


def _nearest(said: Statements, matches: Sequence[Sequence[_Match]]) -> tuple[Range, ...]:
    """Return the statement with the most of the idea's words, or else the answer's one reply."""
    if not said.statements:
        return said.reading.sources[:1]
    nearest = max(
        said.statements, key=lambda part: len({m.meant for at in part.claims for m in matches[at]})
    )
    ends = [nearest.terms[0], nearest.terms[-1]]
    return (said.range_of(_shown(nearest, ends)),)


def _matches(idea: str, meant: Statements, said: Statements) -> list[list[_Match]]:
    """Return, for each of the answer's terms, the idea's words that it repeats or else opposes."""
    matches: list[list[_Match]] = [[] for _ in said.terms]
    if meant.terms and said.terms:
        language = meant.reading.passage.language
        matcher = get_matcher("semantic", language)
        assert isinstance(matcher, SemanticMatcher)
        likeness = _similarity_to(idea, language, matcher.vectors).to([t.form for t in said.terms])
        for at, other in np.argwhere((likeness >= SAME_WORD) | (likeness < 0)).tolist():
            matches[at].append(_Match(meant.terms[other], said.terms[at], likeness[at, other] < 0))
    return matches


@lru_cache(maxsize=64)
def _similarity_to(idea: str, language: Language, vectors: WordVectors) -> WordSimilarity:
    forms = [term.form for term in statements_of(idea, language).terms]
    return WordSimilarity(forms, vectors, lexicon_of(language))


def _replies(whole: Statements, meant: Statements, said: Statements) -> Iterator[_Objection]:
    """Yield the signs of an opening "Yes" or "No", and of any negation."""
    yield _Objection("only_it_negates", said.has_negation and not whole.has_negation)
    if not said.reply:
        yield _Objection("no_reply", meant.reply is not None)
    elif whole.reply and said.reply.is_yes == whole.reply.is_yes:
        yield _Objection("same_reply", 1)
    elif meant.reply:
        yield _Objection("other_reply", 1, said.reading.sources[said.reply.position])
    elif not (said.reply.is_yes or whole.reply or whole.has_negation):
        yield _Objection("unasked_no", 1)


def _choices(
    prompt: Statements, whole: Statements, meant: Statements, said: Statements
) -> Iterator[_Objection]:
    """Yield whether the answer picks the model answer's option, where the idea names that."""
    named, expected = said.chosen, {term.form.stem for term in whole.chosen}
    if not named or not whole.terms:
        return
    picks: list[tuple[set[str], Term | None]] = []
    for one, other in prompt.options:
        if one.isdisjoint(expected) != other.isdisjoint(expected):
            right = other if one.isdisjoint(expected) else one
            picks.append((right, next((t for t in named if t.form.stem in one | other), None)))
    # A model answer may also open with its choice, as in "B. It is darker."
    first = whole.terms[0]
    if len(whole.statements[0].claims) == 1 and first.form.kind == Kind.LABEL:
        alike = (t for t in named[:_WORDS_TO_MAKE_A_CHOICE] if _is_label(t, _is_number(first)))
        picks.append(({first.form.stem}, next(alike, None)))
    elif (
        len(whole.statements[0].claims) == len(said.statements[0].claims) == 1
        and {first.form.stem, named[0].form.stem} <= prompt.stems
    ):
        picks.append(({first.form.stem}, named[0]))
    for right, chosen in picks:
        if chosen and not right.isdisjoint(meant.stems):
            if chosen.form.stem in right:
                yield _Objection("same_choice", 1)
            else:
                yield _Objection("other_choice", 1, said.range_of([chosen]))


def _labels(
    prompt: Statements,
    whole: Statements,
    meant: Statements,
    said: Statements,
    matches: Sequence[Sequence[_Match]],
) -> Iterator[_Objection]:
    """Yield the signs of another number or letter in place of the idea's."""
    matched = {match.meant for listed in matches for match in listed}
    lacking = [term for term in meant.terms if term not in matched]
    unmatched = [term for term, listed in zip(said.terms, matches, strict=True) if not listed]
    # Among many numbers, as in a calculation, one that is new says little.
    if any(_is_label(term, True) and term.form.stem not in prompt.stems for term in lacking):
        known = prompt.stems | whole.stems
        if others := [t for t in unmatched if _is_label(t, True) and t.form.stem not in known]:
            yield _Objection("other_number", 1 / len(others), said.range_of(others[:1]))
    letters = [term for term in unmatched if _is_label(term, False)]
    if letters and any(_is_label(term, False) for term in lacking):
        yield _Objection("other_label", 1 / len(letters))


def _is_number(term: Term) -> bool:
    return any(map(str.isdigit, term.form.stem))


def _is_label(term: Term, is_number: bool) -> bool:
    return term.form.kind == Kind.LABEL and _is_number(term) == is_number


def _turns(
    prompt: Statements, meant: Statements, said: Statements, matches: Sequence[Sequence[_Match]]
) -> Iterator[_Objection]:
    """Yield the signs of negations, opposites and swapped roles, statement by statement."""
    weights = {
        term: _WEIGHT_OF_A_PROMPTS_WORD if term.form.stem in prompt.stems else 1.0
        for term in meant.terms
    }
    every = [match for listed in matches for match in listed]
    if not every:
        return
    kept = {match.meant for match in every if not match.is_turned}
    only_turned = {match.meant for match in every} - kept
    yield _Objection("kept", sum(map(weights.__getitem__, kept)) / sum(weights.values()))
    yield _Objection("turned", min(1.0, sum(map(weights.__getitem__, only_turned))))
    disowned = frozenset() if meant.disowned or meant.has_negation else said.disowned
    for idea_part, statement, paired in _counterparts(meant, said, matches, weights):
        wanted = sum(weights[meant.terms[at]] for at in idea_part.claims)
        # A word or two are not most of a long idea, even if they are a clause of it.
        share = sum(weights[match.meant] for match in paired) / max(
            wanted, sum(weights.values()) / 2
        )
        sign, turned = _sense(idea_part, statement, paired, said.denied_outright)
        if statement.claims in disowned and sign == "agrees" and not statement.is_negated:
            yield _Objection("negates", share, said.range_of(statement.terms))
            yield _Objection("disowns", share)
        elif not turned:
            yield _Objection(sign, share)
        elif (sign == "swaps" or any(match.meant in only_turned for match in turned)) and any(
            meant.is_supposed(match.meant) or not said.is_supposed(match.said) for match in turned
        ):
            yield _Objection(
                sign, share, said.range_of(_shown(statement, [m.said for m in turned]))
            )


def _counterparts(
    meant: Statements,
    said: Statements,
    matches: Sequence[Sequence[_Match]],
    weights: Mapping[Term, float],
) -> Iterator[tuple[Statement, Statement, list[_Match]]]:
    """Yield each statement of the answer with the idea's closest one, and their matches."""
    parts = [{meant.terms[at] for at in part.claims} for part in meant.statements]
    for statement in said.statements:
        listed = [matches[at] for at in statement.claims if matches[at]]
        if listed:
            paired = [_paired(listed, wanted) for wanted in parts]
            shared = [sum(weights[m.meant] - m.is_turned / 100 for m in each) for each in paired]
            best = shared.index(max(shared))
            yield meant.statements[best], statement, paired[best]


def _paired(matches: Sequence[Sequence[_Match]], wanted: set[Term]) -> list[_Match]:
    """Return one match for each wanted word that a statement has: the most agreeing one."""
    by_word: dict[Term, list[_Match]] = defaultdict(list)
    for listed in matches:
        within = [match for match in listed if match.meant in wanted]
        for match in [match for match in within if not match.is_opposite] or within:
            by_word[match.meant].append(match)
    return [min(each, key=lambda m: (m.is_opposite, m.is_turned)) for each in by_word.values()]


def _sense(
    idea_part: Statement,
    statement: Statement,
    paired: Sequence[_Match],
    denied_outright: frozenset[Term],
) -> tuple[str, list[_Match]]:
    """Return the sign that a statement gives, and the matches that turn its sense.

    Two turns cancel: "not open" is "closed", and "the longer, the lower" is "the shorter, the
    higher".
    """
    opposed = [match for match in paired if match.is_opposite]
    turns = len({match.said.form.stem for match in opposed})
    if statement.is_negated and not idea_part.is_negated:
        if denied_outright.isdisjoint(match.said for match in paired):
            return "negates_nearby", []
        return ("agrees", []) if turns % 2 else ("negates", [m for m in paired if m.said.denial])
    if idea_part.is_negated and not statement.is_negated:
        if not (negative := [match for match in paired if match.meant.denial]):
            return "affirms_nearby", []
        return ("agrees", []) if turns % 2 else ("affirms", negative)
    uses = Counter(match.said for match in paired)
    swaps = is_reversed([(match.meant, match.said) for match in paired if uses[match.said] == 1])
    if (turns + swaps) % 2:
        return ("swaps", list(paired)) if swaps else ("opposes", opposed)
    return "agrees", []


def _shown(statement: Statement, marked: Sequence[Term]) -> Sequence[Term]:
    """Return the few words of a statement that show a teacher what it says of the marked ones."""
    terms = statement.terms
    places = [terms.index(term) for term in marked]
    first, last = min(places), max(places)
    if all(terms[at].denial for at in places):
        while first and terms[first - 1].denial:
            first -= 1
        if first and terms[first - 1].form.kind in (Kind.BE, Kind.AUXILIARY):
            first -= 1
        # Where the negator comes last, as in Japanese, it is still to be reached.
        while last + 1 < len(terms) and terms[last + 1].denial == Denial.DIRECT:
            last += 1
    elif len(terms) > _MOST_WORDS_SHOWN:
        first, last = max(0, first - _WORDS_OF_CONTEXT), last + _WORDS_OF_CONTEXT
    else:
        first, last = 0, len(terms)
    shown = terms[first : last + 1]
    return shown[1:] if shown[0].form.kind in _CONJUNCTIONS and shown[1:] else shown
