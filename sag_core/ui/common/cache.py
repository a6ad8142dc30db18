"""Results that are slow enough to keep between reruns. Their keys hold all that they depend on."""

from collections.abc import Callable, Hashable
from functools import lru_cache
from typing import Any, TypeVar

import streamlit as st

from sag_core.analysis.alignment import Alignment
from sag_core.analysis.scores import ScoreReport, evaluate
from sag_core.explain.explainer import Explainer
from sag_core.store.results.runs import Run
from sag_core.store.results.weights import count_weights

Result = TypeVar("Result")


@lru_cache(maxsize=128)
def _cached_for_run(compute: Callable[..., Any], run: Run, *arguments: Hashable) -> Any:
    return compute(run, *arguments)


def cached_for_run(compute: Callable[..., Result], run: Run, *arguments: Hashable) -> Result:
    """Return `compute(run, *arguments)`, cached for all viewers. It must read no annotations."""
    result: Result = _cached_for_run(compute, run.shareable, *arguments)
    return result


def score_report(run: Run) -> ScoreReport:
    """Return the run's agreement with the true scores, cached."""
    return cached_for_run(evaluate, run)


def cache_key_of(explainer: Explainer) -> Hashable:
    """Return a cache key that changes with the data set, the run, its weights and the matchers."""
    weights = tuple(sorted(count_weights(explainer.run).items())) if explainer.run else ()
    matchers = tuple(explainer.matcher_for(q).name for q in explainer.questions.values())
    return explainer.dataset, explainer.run, weights, matchers


@st.cache_resource(max_entries=512, show_spinner=False)
def _cached(key: str, _compute: Callable[[], Any]) -> Any:
    return _compute()


def cached_under(key: object, compute: Callable[[], Result]) -> Result:
    """Return `compute()`, cached under the `repr` of `key`, which holds all that it depends on."""
    result: Result = _cached(repr(key), compute)
    return result


def cached(compute: Callable[..., Result], alignment: Alignment, *arguments: object) -> Result:
    """Return `compute(alignment, *arguments)`, cached until the data or the options change."""
    key = compute.__qualname__, cache_key_of(alignment.explainer), alignment.options, arguments
    return cached_under(key, lambda: compute(alignment, *arguments))
