"""Declared results on a page, which picks them by name and lays them out."""

from collections.abc import Callable, Collection, Sequence
from typing import Any, Generic, TypeVar

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from sag_core.results.result_set import ResultSet, Weights
from sag_core.ui.common import jobs
from sag_core.ui.common.cache import cached_under
from sag_core.ui.common.exhibits import show
from sag_core.views.exhibit import Exhibit

Results = TypeVar("Results", bound=ResultSet)
Value = TypeVar("Value")


def _wait_for(weights: Weights) -> bool:
    return jobs.wait_for_weights(weights.explainer, weights.methods, weights.cases)


class Cards(Generic[Results]):
    """The results of one set as cards. Only those that are shown are computed.

    `version` is all that the results depend on, with the handles that they were read through.
    They are cached until it changes or their word weights arrive; with none, they are not cached.
    """

    def __init__(self, results: Results, *version: object) -> None:
        self.results = results
        missing = [weights.missing_methods() for weights in results.needed_weights()]
        self._version = repr((type(results), version, missing)) if version else None
        self._placed: set[str] = set()

    def figure(self, compute: Callable[[Results], Value]) -> Value:
        """Return what a method of the set computes, for a page that draws it in its own way."""
        return self._cached(lambda: compute(self.results), compute.__qualname__)

    def wait_for_weights(self) -> bool:
        """Return whether the word weights of the whole set are stored. If not, show their job."""
        return all(list(map(_wait_for, self.results.needed_weights())))

    def applies(self, name: str, *version: object) -> bool:
        """Return whether the result applies. `version` is whatever else it alone depends on."""
        declared = name.partition(":")[0]
        return self._cached(lambda: self.results.applies(declared), "applies", declared, *version)

    def exhibit(self, name: str, *version: object) -> Exhibit | None:
        """Return a result, or None if it does not apply or a job is computing its word weights."""
        self._placed.add(name.partition(":")[0])
        if not self.applies(name, *version):
            return None
        if (weights := self.results.weights_of(name)) and not _wait_for(weights):
            return None
        return self._cached(lambda: self.results.exhibit(name), "exhibit", name, *version)

    def show(self, name: str, *version: object, **card: Any) -> DeltaGenerator | None:
        """Show a result and return its card, if `exhibit` has it. `card` are options of `show`."""
        exhibit = self.exhibit(name, *version)
        return show(exhibit, **card) if exhibit else None

    def show_row(self, *names: str, widths: Sequence[int] = ()) -> None:
        """Show results side by side, unless none of them applies."""
        if any(map(self.applies, names)):
            for column, name in zip(st.columns(widths or len(names)), names, strict=True):
                with column:
                    self.show(name)

    def show_rest(
        self, section: str = "", *, besides: Collection[str] = (), part: str = "", **card: Any
    ) -> None:
        """Show each result of the section that the page has not placed, so that none is missed.

        `besides` are those that the page shows otherwise. Of a result for each method, `part`
        picks one.
        """
        for declared, result in self.results.declared.items():
            if result.section == section and declared not in {*self._placed, *besides}:
                for name in self._names_of(declared, part):
                    self.show(name, **card)

    def _names_of(self, declared: str, part: str) -> list[str]:
        if not self.results.declared[declared].for_each:
            return [declared]
        return [f"{declared}:{part}"] if part else self.results.names_of(declared)

    def _cached(self, compute: Callable[[], Value], *key: object) -> Value:
        return cached_under((self._version, key), compute) if self._version else compute()
