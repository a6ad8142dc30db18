"""Comparing answers sign by sign: copies of a model answer, and code or formulas.

A grader of sentences takes `count != 0` and `count = 0` for much the same. So code gets a score
only where it equals a model answer or a marked answer, and otherwise goes to a person.
"""

from collections import defaultdict
from collections.abc import Sequence

from sag_core.records import Answer, Question
from sag_core.text.code import exact_form, is_answered_in_code, is_code, operators_in

UNJUDGED_CODE = "This is code or a formula that differs from the model answer."
DOUBTED_COPY = "This is a copy of the model answer, and did not get full marks."


class ExactMatches:
    """What can be said of a question's answers by comparing them exactly.

    The marks of `earlier` classes count for the texts that have none in this class.
    """

    def __init__(
        self, question: Question, answers: Sequence[Answer], earlier: Sequence[Answer] = ()
    ) -> None:
        self._scale = question.scale
        self._is_in_code = is_answered_in_code(question, (answer.text for answer in answers))
        self._model_answers = set(map(exact_form, question.references))
        self._operators = set().union(*map(operators_in, question.references))
        marked = [answer for answer in answers if answer.is_reviewed]
        self._marks = _scores_by_form(earlier) | _scores_by_form(marked)

    def is_copy(self, text: str) -> bool:
        """Return whether the text is one of the model answers, apart from spacing."""
        return exact_form(text) in self._model_answers

    def is_code(self, text: str) -> bool:
        """Return whether the text's score hangs on signs that a grader of sentences overlooks.

        That includes a sentence that has another operator than the model answer's sentence.
        """
        if self._is_in_code:
            return bool(text.strip())
        return is_code(text) or bool(self._operators and operators_in(text) - self._operators)

    def score(self, text: str) -> float | None:
        """Return the score of a copy or of code, if it follows from being the same as another text.

        It is the mark that the same text was given, or else full marks for a model answer.
        """
        is_copy = self.is_copy(text)
        if not self._scale or not (is_copy or self.is_code(text)):
            return None
        if marks := self._marks.get(exact_form(text)):
            return min(marks) if len(marks) == 1 else None
        return self._scale.highest if is_copy else None


def _scores_by_form(answers: Sequence[Answer]) -> dict[tuple[str, ...], set[float]]:
    scores: dict[tuple[str, ...], set[float]] = defaultdict(set)
    for answer in answers:
        if answer.score is not None:
            scores[exact_form(answer.text)].add(answer.score)
    return scores
