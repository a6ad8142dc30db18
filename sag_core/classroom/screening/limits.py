"""The limit on a measure of gaming, raised where a class's honest answers would exceed it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import median

from sag_core.classroom.screening.answer_text import AnswerText

Measure = Callable[[AnswerText, AnswerText | None], float]
"""How suspect a text is. The second argument is its copy among the peers, to be left out."""

_MOST_MEASURED = 300
_ENOUGH_EARNING = 100
_MOST_FOR_ONE = 1.0
"""How far a single odd answer can raise the limit."""
_DEVIATIONS = 4.0


@dataclass(frozen=True)
class Limit:
    """A measure, and how high it may go for one question."""

    measure: Measure
    least: float
    earning: Sequence[AnswerText]
    """Peers that a person gave points. At most about `flagged_share` of them exceed the limit."""
    classmates: Sequence[AnswerText] = ()
    """Where few peers have points, the limit stays well above the median of these, which a few
    gamed ones hardly move."""
    flagged_share: float = 0.01

    def is_exceeded_by(self, text: AnswerText, peer: AnswerText | None) -> bool:
        """Whether the text's measure is above the limit."""
        found = self.measure(text, peer)
        return found > self.least and found > self._raised

    @cached_property
    def _raised(self) -> float:
        limit = self.least
        if len(earning := self._measured(self.earning)) > 1:
            highest = len(earning) - 1 - int(self.flagged_share * len(earning))
            limit = max(limit, min(earning[highest], earning[highest - 1] + _MOST_FOR_ONE))
        if len(earning) < _ENOUGH_EARNING and (classmates := self._measured(self.classmates)):
            middle = median(classmates)
            limit = max(limit, middle + _DEVIATIONS * median(abs(x - middle) for x in classmates))
        return limit

    def _measured(self, texts: Sequence[AnswerText]) -> list[float]:
        return sorted(self.measure(text, text) for text in texts[:_MOST_MEASURED])
