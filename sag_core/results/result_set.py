"""How a result is declared: its name, what it needs, and the function that makes it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, Self, TypeVar

from sag_core.explain.explainer import Explainer
from sag_core.explain.explanation import Case
from sag_core.views.exhibit import Exhibit, with_provenance
from sag_core.views.provenance import Provenance

Maker = TypeVar("Maker", bound=Callable[..., Exhibit])


@dataclass(frozen=True)
class Weights:
    """Word weights that a result reads. A page computes them in a job, and the library at once."""

    explainer: Explainer
    methods: Sequence[str]
    cases: Sequence[Case]
    are_optional: bool = False
    """Whether the results can do without them, and say what they lack."""

    def missing_methods(self) -> list[str]:
        """Return the methods whose weights are not yet stored for all of the answers."""
        return [method for method in self.methods if self.explainer.missing(method, self.cases)]


@dataclass(frozen=True)
class Result:
    """One declared table or chart. `ResultSet.declare` describes the fields."""

    make: Callable[..., Exhibit]
    when: Callable[[Any], object] | None
    for_each: Callable[[Any], Sequence[str]] | None
    weights: Callable[..., Weights] | None
    section: str
    is_main: bool
    on_request: bool


class ResultSet:
    """The named tables and charts on one subject, such as a run's scores.

    A subclass holds the subject and its options, and computes the figures that several results
    share. Nothing is computed until it is asked for.
    """

    declared: ClassVar[dict[str, Result]]

    def __init_subclass__(cls) -> None:
        cls.declared = {}

    @classmethod
    def declare(
        cls,
        name: str,
        *,
        when: Callable[[Self], object] | None = None,
        for_each: Callable[[Self], Sequence[str]] | None = None,
        weights: Callable[..., Weights] | None = None,
        section: str = "",
        is_main: bool = False,
        on_request: bool = False,
    ) -> Callable[[Maker], Maker]:
        """Return a decorator that adds a result, given a function from this set to an `Exhibit`.

        Args:
            name: What `--show` and `Results.table` call it.
            when: Says whether the result applies; by default, it always does.
            for_each: Lists the parts, such as methods, that get a result `NAME:PART` each. The
                function then takes the part as its second argument.
            weights: Takes the function's arguments, and gives the word weights that it reads
                beyond `needed_weights`. The result is made only once they are stored.
            section: The tab of its page; by default, the first.
            is_main: Whether a command prints it unasked.
            on_request: Whether it can be asked for by name even where `when` hides it.
        """

        def add(make: Maker) -> Maker:
            cls.declared[name] = Result(make, when, for_each, weights, section, is_main, on_request)
            return make

        return add

    @cached_property
    def provenance(self) -> Provenance:
        """What the figures came from. Each exhibit states it, unless it has one of its own."""
        raise NotImplementedError

    def needed_weights(self) -> list[Weights]:
        """Return the word weights to compute before any of the results is made."""
        return []

    def as_json(self) -> dict[str, object] | None:
        """Return the main figures as `--json` prints them, or None to print every table."""
        return None

    def names(self) -> list[str]:
        """Return the name of each result that applies, in the order of their declaration."""
        return [name for declared in self.declared for name in self.names_of(declared)]

    def applies(self, declared: str) -> bool:
        """Return whether the result that was declared under this name applies to the subject."""
        when = self.declared[declared].when
        return not when or bool(when(self))

    def names_of(self, declared: str, *, is_requested: bool = False) -> list[str]:
        """Return the names that one declaration gives: none, its own, or one for each part."""
        result = self.declared[declared]
        if not ((is_requested and result.on_request) or self.applies(declared)):
            return []
        if result.for_each:
            return [f"{declared}:{part}" for part in result.for_each(self)]
        return [declared]

    def weights_of(self, name: str) -> Weights | None:
        """Return the word weights that only this result reads, if it declares any."""
        declared, *part = name.split(":", 1)
        weights = self.declared[declared].weights
        return weights(self, *part) if weights else None

    def exhibit(self, name: str) -> Exhibit:
        """Return one result with its provenance, made from what is stored."""
        declared, *part = name.split(":", 1)
        exhibit = self.declared[declared].make(self, *part)
        return exhibit if exhibit.provenance else with_provenance(exhibit, self.provenance)

    def main_names(self) -> list[str]:
        """Return the names of the results that a command prints unasked."""
        main = [declared for declared, result in self.declared.items() if result.is_main]
        return [name for declared in main for name in self.names_of(declared)]

    def as_printed(self, main: dict[str, Exhibit]) -> list[Exhibit]:
        """Return the main results, given by name, as they are printed without their charts."""
        return list(main.values())
