"""Results that are slow enough to keep between reruns. Their keys hold all that they depend on."""

from collections.abc import Callable, Hashable
from functools import lru_cache
from typing import Any, TypeVar

import streamlit as st

from sag_core.analysis.alignment import Alignment
from sag_core.analysis.scores import evaluate
from sag_core.explain.explainer import Explainer
from sag_core.store.weights import count_weights

Result = TypeVar("Result")

score_report = lru_cache(maxsize=16)(evaluate)


def state_of(explainer: Explainer) -> Hashable:
    """Changes with the data set, the run, the stored weights and the matcher in use."""
    weights = tuple(sorted(count_weights(explainer.run).items())) if explainer.run else ()
    languages = sorted({question.language for question in explainer.questions.values()})
    matchers = tuple(explainer.matcher(language).name for language in languages)
    return explainer.dataset, explainer.run and explainer.run.id, weights, matchers


@st.cache_resource(max_entries=128, show_spinner=False)
def _kept(key: str, _compute: Callable[[], Any]) -> Any:
    return _compute()


def kept(compute: Callable[..., Result], alignment: Alignment, *arguments: object) -> Result:
    """`compute(alignment, *arguments)`"""
    key = repr((compute.__qualname__, state_of(alignment.explainer), alignment.options, arguments))
    result: Result = _kept(key, lambda: compute(alignment, *arguments))
    return result
