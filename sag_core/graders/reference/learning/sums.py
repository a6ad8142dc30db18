"""The totals that the ideas' points can come to, and which ideas make up a given total.

Every answer is a path through the ideas, which earns one of a few amounts for each. Paths that have
earned the same so far are one state, so the work grows with the number of totals and not of paths.
"""

from collections.abc import Sequence

import numpy as np
import scipy
from numpy.typing import NDArray

from sag_core.graders.reference.ideas import Idea
from sag_core.metrics.estimate import Floats

Indices = NDArray[np.intp]

_MOST_TOTALS = 200
"""Totals that are closer than this share of their range are one state."""


class Sums:
    """The totals of some ideas, each of which earns one of its `amounts`.

    The methods take `chances` of shape (ideas, amounts, answers), and work on all answers at once.
    """

    def __init__(self, ideas: Sequence[Idea], amounts: Sequence[Sequence[float]]) -> None:
        grain = sum(max(listed) - min(listed) for listed in amounts) / _MOST_TOTALS or 1.0
        # A choice's ideas come together and the best first, so the first that are stated count.
        self._order = sorted(
            range(len(ideas)), key=lambda n: (str(ideas[n].choice), -ideas[n].points)
        )
        self._moves: list[Indices] = []
        """For each idea in that order, the next state by (amount, state)."""
        states = [(0.0, 0)]
        for place, n in enumerate(self._order):
            choice, following = ideas[n].choice, self._order[place + 1 : place + 2]
            goes_on = bool(choice and following and ideas[following[0]].choice == choice)
            reached: dict[tuple[int, int], tuple[int, tuple[float, int]]] = {}
            moves = np.zeros((len(amounts[n]), len(states)), np.intp)
            for index, amount in enumerate(amounts[n]):
                for state, (total, chosen) in enumerate(states):
                    counts = not choice or (amount > 0 and chosen < choice.needed)
                    after = (total + amount * counts, (chosen + counts) * goes_on)
                    key = (round(after[0] / grain), after[1])
                    moves[index, state] = reached.setdefault(key, (len(reached), after))[0]
            self._moves.append(moves)
            states = [state for _, state in reached.values()]
        self.totals: Floats = np.array([total for total, _ in states])
        self._merges = [
            scipy.sparse.csr_array((np.ones(moves.size), (moves.ravel(), np.arange(moves.size))))
            for moves in self._moves
        ]

    def total_chances(self, chances: Floats) -> Floats:
        """Return the chance of each of `totals`, by (total, answer)."""
        return self._forward(chances)[-1]

    def support(self, chances: Floats, likelihoods: Floats) -> Floats:
        """Return the likelihood of each idea's earning each amount, shaped like `chances`.

        `likelihoods` is that of each total, by (total, answer).
        """
        support, forward = np.zeros_like(chances), self._forward(chances)
        for place in reversed(range(len(self._order))):
            n, onward = self._order[place], likelihoods[self._moves[place]]
            support[n, : len(onward)] = (onward * forward[place]).sum(axis=1)
            likelihoods = (onward * chances[n, : len(onward), None]).sum(axis=0)
        return support

    def likeliest(self, chances: Floats, likelihoods: Floats) -> Indices:
        """Return the index of each idea's amount on the likeliest path, by (idea, answer)."""
        best = []
        for n, moves in zip(reversed(self._order), reversed(self._moves), strict=True):
            onward = likelihoods[moves] * chances[n, : len(moves), None]
            best.append(onward.argmax(axis=0))
            likelihoods = onward.max(axis=0)
        answers = np.arange(chances.shape[-1])
        path, states = np.zeros((len(chances), len(answers)), np.intp), np.zeros_like(answers)
        for n, moves, by_state in zip(self._order, self._moves, reversed(best), strict=True):
            path[n] = by_state[states, answers]
            states = moves[path[n], states]
        return path

    def _forward(self, chances: Floats) -> list[Floats]:
        """Return the chance of each state before each idea, and after the last."""
        forward = [np.ones((1, chances.shape[-1]))]
        for n, moves, merge in zip(self._order, self._moves, self._merges, strict=True):
            taken = chances[n, : len(moves), None] * forward[-1]
            forward.append(merge @ taken.reshape(moves.size, -1))
        return forward
