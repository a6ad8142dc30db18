"""A passage as the semantic matcher reads it: words with their class, role and phrase breaks."""

from dataclasses import dataclass

from sag_core.text import LanguageRules, Passage, rules_of
from sag_core.text.grammar import Break, Denial, Form, Kind, Role

_SENTENCE_ENDS = frozenset(".!?;。！？；．｡؟؛۔।։።។။")


@dataclass(frozen=True, slots=True)
class Term:
    """A word that is not punctuation, with what its context says about it."""

    position: int
    """Its position among the passage's words."""
    form: Form
    break_before: Break
    denial: Denial
    role: Role

    @property
    def is_meaningful(self) -> bool:
        """Whether it is a content word or a label."""
        return self.form.kind <= Kind.LABEL


def read_terms(passage: Passage) -> list[Term]:
    """Return a term for each word that is not punctuation."""
    rules, words, positions = rules_of(passage.language), passage.words, passage.unpunctuated
    forms = [rules.form(passage, position) for position in positions]
    breaks = [Break.SENTENCE]
    for index in range(1, len(positions)):
        before, after = positions[index - 1], positions[index]
        if _SENTENCE_ENDS.isdisjoint(passage.text[words[before].end : words[after].start]):
            pair = forms[index - 1], forms[index]
            breaks.append(rules.break_between(passage, (before, after), pair))
        else:
            breaks.append(Break.SENTENCE)
    roles = _roles(forms, breaks, rules)
    denied = rules.denials(passage)
    return [
        Term(position, forms[index], breaks[index], denied[position], roles[index])
        for index, position in enumerate(positions)
    ]


def _roles(forms: list[Form], breaks: list[Break], rules: LanguageRules) -> list[Role]:
    """Return each word's role, from the nearest marker in its phrase."""
    markers, follows = rules.table.roles, rules.marker_follows
    roles: list[Role] = [""] * len(forms)
    role: Role = ""
    for index in reversed(range(len(forms))) if follows else range(len(forms)):
        crossed = breaks[min(index + 1, len(forms) - 1) if follows else index]
        after_marker = follows and index + 1 < len(forms) and forms[index + 1].text in markers
        if crossed >= Break.PHRASE and not after_marker:
            role = ""
        role = roles[index] = markers.get(forms[index].text, role)
    return roles
