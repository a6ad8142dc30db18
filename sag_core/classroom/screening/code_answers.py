"""Which answers are code or formulas, and so must not be held to the habits of prose."""

from collections.abc import Sequence

from sag_core.records import Question
from sag_core.text.code import has_code, is_about_a_program, is_answered_in_code, is_code

_USUAL_SHARE = 0.1
_FEWEST_TO_BE_USUAL = 3
_MOST_LOOKED_AT = 150
_FEWEST_JOINED_KEYWORDS = 4


class CodeAnswers:
    """What a question and its answers' `texts` say about code.

    Attributes:
        are_expected: Whether the question is answered in code.
        are_usual: Whether its honest answers may hold some, also inside sentences.
    """

    def __init__(self, question: Question, texts: Sequence[str]) -> None:
        texts = texts[:_MOST_LOOKED_AT]
        self.are_expected = is_answered_in_code(question, texts)
        self.are_usual = (
            self.are_expected
            or is_about_a_program(question)
            or any(map(has_code, question.references))
            or sum(map(is_code, texts)) >= max(_FEWEST_TO_BE_USUAL, _USUAL_SHARE * len(texts))
        )

    def is_code(self, text: str, keywords: int) -> bool:
        """Whether the text, which has this many words of the topic, is code or a formula.

        Where the class writes prose, keywords that are joined by signs are still a heap of words.
        """
        return (self.are_usual or keywords < _FEWEST_JOINED_KEYWORDS) and is_code(text)

    def may_hold_code(self, text: str) -> bool:
        """Whether the text cannot be measured against the class's prose, as code is mixed in."""
        return self.are_expected or (self.are_usual and has_code(text))
