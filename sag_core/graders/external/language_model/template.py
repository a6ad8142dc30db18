"""The messages that ask a language model for a score alone. It needs no torch."""

from dataclasses import dataclass

from sag_core.errors import SagError
from sag_core.graders.external.llm.prompt import (
    check_template,
    data_message,
    filled_prompt,
    instructions,
)
from sag_core.records import Question
from sag_core.wording import number

ANSWER = "{answer}"
"""A prompt with this placeholder is the whole message, as a fine-tuned model needs it."""
_REFERENCE, _REFERENCE_MARK = "{reference}", "\ue000reference\ue001"
"""The first model answer as it is, where {references} is a list of them all."""


@dataclass(frozen=True)
class _ScoreAlone:
    """The form of a reply that is nothing but a score."""

    levels: tuple[float, ...]

    def description(self) -> str:
        return f"Reply with the score alone: one of {', '.join(map(number, self.levels))}."


def check_prompt(template: str) -> None:
    """Raise SagError unless a language model can be given this prompt."""
    if not template.strip():
        raise SagError("The prompt is empty.")
    if template.count(ANSWER) > 1:
        raise SagError(f"The prompt may have {ANSWER} only once.")
    check_template(template.replace(ANSWER, "").replace(_REFERENCE, ""))


def messages_for(template: str, question: Question, mark: str) -> tuple[str, str]:
    """Return the system message, if any, and the user's message with `mark` as the answer."""
    # Marks go in first, as a question's own text may have these placeholders too.
    marked = template.replace(ANSWER, mark).replace(_REFERENCE, _REFERENCE_MARK)
    if ANSWER in template:
        system, user = "", filled_prompt(marked, question) + marked[len(marked.rstrip()) :]
    else:
        form = _ScoreAlone(question.scale.levels if question.scale else ())
        system, user = instructions(marked, question, form), data_message(mark, ())
    reference = question.reference or "(none)"
    return system.replace(_REFERENCE_MARK, reference), user.replace(_REFERENCE_MARK, reference)
