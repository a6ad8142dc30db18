"""What follows for a rubric where a language's negation is not understood."""

from sag_core.records import Language
from sag_core.text import rules_of


def negation_caveat(language: Language) -> str:
    """Return why a rubric's match in this language is only a proposal for a person; else ""."""
    rules = rules_of(language)
    if rules.understands_negation:
        return ""
    return (
        f"Negation is not understood in {rules.name}, so a keyphrase also matches where an answer "
        "denies it. A person has to check each match."
    )
