"""A Python function as a grader, for as long as the process that has it lives."""

import inspect
import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from sag_core.errors import SagError
from sag_core.formats.tables.predictions import split_quotes
from sag_core.graders.base import Ability
from sag_core.graders.external.outputs import off_scale, read_confidence, read_score
from sag_core.records import Answer, NoScore, Prediction, Question

Function = Callable[..., Iterable[Any]]
"""From a list of texts to a score for each."""


@dataclass(frozen=True)
class FunctionGrader:
    """Calls a function with one question's texts, and with `question_id` if it takes that."""

    function: Function

    abilities: ClassVar[frozenset[Ability]] = frozenset()

    @property
    def name(self) -> str:
        return str(getattr(self.function, "__qualname__", type(self.function).__name__))

    def predict(self, question: Question, answers: Sequence[Answer]) -> list[Prediction | NoScore]:
        if not answers:
            return []
        named = {"question_id": question.question_id} if self._takes_question() else {}
        returned = self.function([answer.text for answer in answers], **named)
        if isinstance(returned, str | Mapping) or not np.iterable(returned):
            raise SagError(
                "The function is given a list of texts, and must return a list with a score for "
                f"each. It returned a {type(returned).__name__}."
            )
        if len(results := list(returned)) != len(answers):
            raise SagError(
                f"The function was given {len(answers):,} texts, and returned "
                f"{len(results):,} scores."
            )
        return [_result(question, result) for result in results]

    def _takes_question(self) -> bool:
        try:
            return "question_id" in inspect.signature(self.function).parameters
        except ValueError:  # a built-in has no signature
            return False


LIVE_FUNCTIONS: dict[Path, FunctionGrader] = {}
"""The functions that this process has attached, by the folder of their run."""


def _result(question: Question, returned: Any) -> Prediction | NoScore:
    """Return the result for what the function gave: a score, or a dictionary like a row."""
    fields = returned if isinstance(returned, Mapping) else {"predicted": returned}
    if "predicted" not in fields:
        raise SagError("The function returned a dictionary that has no “predicted”.")
    given, confidence = (_plain(fields.get(name)) for name in ("predicted", "confidence"))
    chance = None if confidence is None else read_confidence(str(confidence))
    if given is None:
        return NoScore("The function gave no score.")
    try:
        value = read_score(question, given) if isinstance(given, str) else float(given)
        score = _level(question, value)
    except SagError as error:
        return NoScore(str(error))
    rationale, quotes = _text(fields.get("rationale")), _quotes(fields.get("quotes"))
    return Prediction(score, value, chance, rationale=rationale, quotes=quotes)


def _text(value: Any) -> str:
    """Return the value as text. None is empty, as is NaN, which a DataFrame has in its place."""
    return "" if value is None or (isinstance(value, float) and math.isnan(value)) else str(value)


def _quotes(value: Any) -> tuple[str, ...]:
    is_list = np.iterable(value) and not isinstance(value, str)
    return split_quotes(list(map(_text, value)) if is_list else _text(value))


def _plain(value: Any) -> str | float | None:
    """Return a number or text, also NumPy's or torch's, as Python's own type. NaN is None."""
    if value is None or isinstance(value, str):
        return value
    try:
        plain = value.item() if hasattr(value, "item") else value
        figure = float(plain)
    except (TypeError, ValueError, RuntimeError):
        raise SagError(
            f"The function must return one number or label for each text, and gave {value!r:.60}."
        ) from None
    return None if math.isnan(figure) else figure


def _level(question: Question, value: float) -> float:
    """Return the level nearest to the value, which may overshoot by half the scale's width."""
    if not (scale := question.scale):
        raise off_scale(question, value)
    beyond = max(scale.lowest - value, value - scale.highest)
    if beyond > (0 if value.is_integer() else scale.width / 2):
        raise off_scale(question, value)
    return scale.nearest(value)
