"""A text as statements: stretches of words within which a "not" or an opposite turns the sense."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache

from sag_core.graders.reference.clauses import Range
from sag_core.records import Language
from sag_core.rubric.lexicon import lexicon_of
from sag_core.rubric.reading import Reading, Readings
from sag_core.rubric.terms import Term, read_terms
from sag_core.text import rules_of, split_text
from sag_core.text.denied_claims import denies_a_claim
from sag_core.text.grammar import DENIED_OUTRIGHT, Break, Kind, Reply

_FEWEST_AROUND_AND = 3
"""With fewer meaningful words on a side, "and" joins two words and not two statements."""
_WORDS_AFTER_AND = 7
_REACH_OF_OR = 3
_MOST_IN_A_BARE_DENIAL = 2


@dataclass(frozen=True)
class Statement:
    """A clause, with any condition that belongs to it."""

    terms: tuple[Term, ...]
    """All of its words."""
    claims: range
    """The indices, in `Statements.terms`, of those that carry meaning."""

    @cached_property
    def is_negated(self) -> bool:
        return any(term.denial for term in self.terms)


@dataclass(frozen=True)
class Statements:
    """A text's statements. Get one from `statements_of`."""

    reading: Reading
    statements: tuple[Statement, ...]
    terms: tuple[Term, ...]
    """Its content words and labels, and stop words that have an opposite, such as "more"."""
    reply: Reply | None
    """Its opening "Yes" or "No", which is in no statement."""

    @cached_property
    def stems(self) -> frozenset[str]:
        return frozenset(term.form.stem for term in self.terms)

    @cached_property
    def has_negation(self) -> bool:
        return any(statement.is_negated for statement in self.statements)

    @cached_property
    def disowned(self) -> frozenset[range]:
        """The `claims` of statements that a phrase such as "it is false that" is about."""
        text, language = self.reading.passage.text, self.reading.passage.language
        if not self.statements or not denies_a_claim(text, language):
            return frozenset()
        words, parts = self.reading.passage.words, self.statements
        starts = [0, *(words[part.terms[0].position].start for part in parts[1:]), len(text)]
        disowned = set()
        for at, part in enumerate(parts):
            is_bare = len(part.claims) <= _MOST_IN_A_BARE_DENIAL
            if denies_a_claim(text[starts[at] : starts[at + 1]], language):
                # "That is wrong." is about what came before it.
                disowned.add(parts[at - 1] if is_bare and at else part)
            elif is_bare and at + 1 < len(parts):
                opening = words[parts[at + 1].terms[0].position]
                if denies_a_claim(text[starts[at] : opening.end], language):
                    disowned.add(parts[at + 1])
        return frozenset(part.claims for part in disowned)

    @cached_property
    def options(self) -> list[tuple[set[str], set[str]]]:
        """The stems on the two sides of each "or", as in "Is it higher or lower?"."""
        passes = rules_of(self.reading.passage.language).table.negation.passes
        terms = [term for statement in self.statements for term in statement.terms]
        options = []
        for at, term in enumerate(terms):
            if term.form.kind == Kind.COORDINATOR and term.form.text in passes:
                start, end = at - 1, at + 2
                while start > max(0, at - _REACH_OF_OR) and not terms[start].break_before:
                    start -= 1
                while end < min(len(terms), at + 1 + _REACH_OF_OR) and not terms[end].break_before:
                    end += 1
                before, after = (
                    {each.form.stem for each in side} & self.stems
                    for side in (terms[max(0, start) : at], terms[at + 1 : end])
                )
                options.append((before - after, after - before))
        return options

    @cached_property
    def chosen(self) -> list[Term]:
        """The terms that can name a choice: those that are neither denied nor after "than"."""
        return [term for term in self.terms if not term.denial and term.role != "standard"]

    @cached_property
    def denied_outright(self) -> frozenset[Term]:
        """The words that a negator is about: the nearest that it denies."""
        passage, found = self.reading.passage, set[Term]()
        if not self.has_negation:
            return frozenset()
        rules, by_position = rules_of(passage.language), {t.position: t for t in self.terms}
        for negator in rules.negators(passage):
            reached = (by_position.get(position) for position in rules.reach(passage, negator))
            found.update([term for term in reached if term and term.denial][:DENIED_OUTRIGHT])
        return frozenset(found)

    def range_of(self, terms: Sequence[Term]) -> Range:
        """Return the stretch of the text from the first of these words to the last."""
        positions = [term.position for term in terms]
        return self.reading.offsets(min(positions), max(positions))

    def is_supposed(self, term: Term) -> bool:
        """Return whether the word is in a clause that starts with a word such as "if"."""
        passage = self.reading.passage
        return rules_of(passage.language).is_supposed(passage, term.position)


@lru_cache(maxsize=1024)
def statements_of(text: str, language: Language) -> Statements:
    """Return the text's statements, with its numbers read as values."""
    reading = Readings(split_text(text, language)).with_values
    reply = rules_of(language).reply(reading.passage)
    rest = [t for t in read_terms(reading.passage) if not reply or t.position > reply.position]
    lexicon = lexicon_of(language)
    statements: list[Statement] = []
    claims: list[Term] = []
    for terms in _cut(rest, language):
        start = len(claims)
        claims += (term for term in terms if term.is_meaningful or lexicon.is_of_degree(term.form))
        if len(claims) > start:
            statements.append(Statement(tuple(terms), range(start, len(claims))))
    return Statements(reading, tuple(statements), tuple(claims), reply)


def _cut(terms: Sequence[Term], language: Language) -> Iterator[Sequence[Term]]:
    listed = rules_of(language).table.negation
    binding = listed.conditions | listed.passes
    start = meaningful = 0
    for at, term in enumerate(terms):
        if term.break_before == Break.CLAUSE:
            is_cut = meaningful > 0 and binding.isdisjoint(
                (terms[at - 1].form.text, term.form.text)
            )
        elif term.form.kind == Kind.COORDINATOR and term.form.text not in binding:
            following = sum(later.is_meaningful for later in terms[at : at + _WORDS_AFTER_AND])
            is_cut = min(meaningful, following) >= _FEWEST_AROUND_AND
        else:
            # What follows "did not say how" is not denied.
            is_cut = term.form.text in listed.asking and at > 0 and bool(terms[at - 1].denial)
        if is_cut or term.break_before == Break.SENTENCE:
            yield terms[start:at]
            start, meaningful = at, 0
        meaningful += term.is_meaningful
    yield terms[start:]
