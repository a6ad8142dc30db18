"""Which answers are code or formulas, and so must not be held to the habits of prose."""

from collections.abc import Sequence

from sag_core.records import Question
from sag_core.text.code import has_code, is_answered_in_code, is_code, is_code_usual

_MOST_LOOKED_AT = 150
_FEWEST_JOINED_KEYWORDS = 4


class CodeAnswers:
    """What a question and its answers' `texts` say about code.

    Attributes:
        are_expected: Whether the question is answered in code.
        are_usual: Whether its honest answers may hold some, also inside sentences.
    """

    def __init__(self, question: Question, texts: Sequence[str]) -> None:
        self.are_expected = is_answered_in_code(question, texts[:_MOST_LOOKED_AT])
        self.are_usual = is_code_usual(question, texts)

    def is_code(self, text: str, keywords: int) -> bool:
        """Whether the text, which has this many words of the topic, is code or a formula.

        Where the class writes prose, keywords that are joined by signs are still a heap of words.
        """
        return (self.are_usual or keywords < _FEWEST_JOINED_KEYWORDS) and is_code(text)

    def may_hold_code(self, text: str) -> bool:
        """Whether the text cannot be measured against the class's prose, as code is mixed in."""
        return self.are_expected or (self.are_usual and has_code(text))
