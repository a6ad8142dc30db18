"""A figure with its count and interval, or the reason why there is none."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate
from threading import Lock
from typing import Any

import numpy as np
from cachetools import LRUCache, cached
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]
Means = Callable[..., Sequence[Floats]]
"""A function from arrays of observations to the mean of each: `row_means` or `resampled_means`.

A measure that takes all its means from such a function gives its value and its bootstrap draws.
"""
RESAMPLES = 2000
_CELLS_AT_ONCE = 400_000
_CACHED_BYTES = 64_000_000


@dataclass(frozen=True)
class Estimate:
    """A figure, the number `n` of observations behind it, and its 95% interval if it has one."""

    value: float | None
    n: int
    low: float | None = None
    high: float | None = None
    reason: str = ""
    """Why `value` is None."""

    @classmethod
    def undefined(cls, reason: str, n: int = 0) -> "Estimate":
        return cls(None, n, reason=reason)

    @classmethod
    def from_draws(cls, value: float, draws: Floats, n: int) -> "Estimate":
        """Return the value with the 95% percentile interval of the defined bootstrap draws.

        There is no interval with under two observations, or if most draws are undefined.
        """
        defined = draws[np.isfinite(draws)]
        if n < 2 or len(defined) < len(draws) / 2:
            return cls(float(value), n)
        # This is `np.percentile`, which takes five times as long.
        places = np.array([0.025, 0.975]) * (len(defined) - 1)
        low, high = np.interp(places, np.arange(len(defined)), np.sort(defined))
        return cls(float(value), n, float(low), float(high))

    def as_json(self, name: str) -> dict[str, object]:
        """Return the fields `name`, `name_ci` and, if there is no value, `name_undefined`."""
        interval = None if self.low is None else [self.low, self.high]
        reason = {f"{name}_undefined": self.reason} if self.value is None else {}
        return {name: self.value, f"{name}_ci": interval, **reason}

    def __str__(self) -> str:
        if self.value is None:
            return f"undefined ({self.reason})"
        interval = "" if self.low is None else f" [{self.low:.3f}, {self.high:.3f}]"
        return f"{self.value:.3f}{interval}"


def percent(estimate: Estimate) -> str:
    """Return a share with its interval, such as "12% (7% to 20%)"."""
    interval = "" if estimate.low is None else f" ({estimate.low:z.0%} to {estimate.high:z.0%})"
    return f"{estimate.value:z.0%}{interval}"


def _resamples(count: int, seed: int) -> Iterator[NDArray[np.int64]]:
    """Yield the positions in each resample of `count` observations, some resamples at a time."""
    generator = np.random.default_rng(seed)
    chunk = max(1, _CELLS_AT_ONCE // count)
    for done in range(0, RESAMPLES, chunk):
        yield generator.integers(count, size=(min(chunk, RESAMPLES - done), count))


def bootstrap(
    count: int, statistic: Callable[[NDArray[np.int64]], Floats], seed: int = 0
) -> Floats:
    """Return the value of `statistic` for each bootstrap resample of `count` observations.

    `statistic` is given their positions, with shape (resamples, count). SciPy's `bootstrap` does
    not serve: it has no interval once one resample is undefined, as a QWK often is. For a
    statistic that is made of means, `resampled_means` is many times as fast.
    """
    return np.concatenate([statistic(drawn) for drawn in _resamples(count, seed)])


def _tallies(count: int, seed: int) -> Iterator[NDArray[np.uint8]]:
    """Yield how often each observation is in each resample, in the shape of `_resamples`."""
    for drawn in _resamples(count, seed):
        drawn += np.arange(0, drawn.size, count)[:, None]
        yield np.bincount(drawn.ravel(), minlength=drawn.size).astype(np.uint8).reshape(-1, count)


def _bytes_of(arrays: Sequence[NDArray[Any]]) -> int:
    return sum(array.nbytes for array in arrays)


@cached(LRUCache(_CACHED_BYTES, _bytes_of), lock=Lock())
def _shared_tallies(count: int, seed: int) -> list[NDArray[np.uint8]]:
    """Return `_tallies`, which all the figures on as many observations share."""
    return list(_tallies(count, seed))


def row_means(*columns: ArrayLike) -> list[Floats]:
    """Return the mean of each array along its last axis."""
    return [np.mean(np.asarray(column), axis=-1) for column in columns]


def resampled_means(*columns: ArrayLike, seed: int = 0) -> list[Floats]:
    """Return each array's mean along its last axis in each of the resamples of `bootstrap`.

    The resamples take the place of that axis. All the means are one matrix product with how often
    each observation is drawn, so ask for many in one call.
    """
    arrays = [np.asarray(column) for column in columns]
    count = arrays[0].shape[-1]
    rows = np.concatenate([array.reshape(-1, count) for array in arrays], dtype=float)
    tallies = _shared_tallies if count * RESAMPLES <= _CACHED_BYTES else _tallies
    means = np.hstack([rows @ times.astype(float).T for times in tallies(count, seed)]) / count
    ends = accumulate(array.size // count for array in arrays)
    return [
        means[end - array.size // count : end].reshape(*array.shape[:-1], RESAMPLES)
        for array, end in zip(arrays, ends, strict=True)
    ]


def measure_estimate(
    measure: Callable[..., Floats], columns: Sequence[ArrayLike], if_undefined: str
) -> Estimate:
    """Return a measure with its bootstrap interval, over the observations that have every column.

    `measure` takes the columns, and a `Means` as `means`. A missing value is NaN.
    """
    every = np.array(columns, dtype=float)
    known = every[:, np.isfinite(every).all(0)]
    if not (count := known.shape[1]) or np.isnan(value := float(measure(*known))):
        return Estimate.undefined(if_undefined, count)
    return Estimate.from_draws(value, measure(*known, means=resampled_means), count)


def mean_estimate(values: ArrayLike, *, if_empty: str = "there is nothing to average") -> Estimate:
    """Return the mean of independent values, such as one an answer, with a bootstrap interval."""
    numbers = np.asarray(values, dtype=float)
    if not (count := len(numbers)):
        return Estimate.undefined(if_empty)
    [draws] = resampled_means(numbers)
    return Estimate.from_draws(numbers.mean(), draws, count)


def _codes(labels: Sequence[object]) -> NDArray[np.int64]:
    """Return a number from 0 up for each label, in order of first appearance."""
    seen: dict[object, int] = {}
    return np.array([seen.setdefault(label, len(seen)) for label in labels])


@cached(LRUCache(_CACHED_BYTES, _bytes_of), lock=Lock())
def _times_drawn(*sizes: int) -> list[Floats]:
    """Return how often each is drawn, as [resamples, size] for each size. Figures share these."""
    generator = np.random.default_rng(0)
    return [generator.multinomial(n, np.full(n, 1 / n), RESAMPLES).astype(float) for n in sizes]


def clustered_mean(
    values: Sequence[float],
    clusters: Sequence[object],
    crossed: Sequence[object] | None = None,
    *,
    if_empty: str = "there is nothing to average",
) -> Estimate:
    """Return the mean, with an interval that resamples whole clusters, such as answers.

    `crossed`, such as annotators, is resampled too, on its own: Owen's pigeonhole bootstrap.
    """
    if not values:
        return Estimate.undefined(if_empty)
    rows, columns = _codes(clusters), _codes(crossed or [0] * len(values))
    shape = (rows.max() + 1, columns.max() + 1)
    if shape[0] < 2:
        return Estimate(float(np.mean(values)), len(values))
    sums, counts = np.zeros(shape), np.zeros(shape)
    np.add.at(sums, (rows, columns), values)
    np.add.at(counts, (rows, columns), 1)
    row_weights, column_weights = _times_drawn(*shape)
    totals, sizes = (((row_weights @ cells) * column_weights).sum(1) for cells in (sums, counts))
    with np.errstate(invalid="ignore"):
        return Estimate.from_draws(float(np.mean(values)), totals / sizes, len(values))
