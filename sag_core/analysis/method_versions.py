"""Word weights that an earlier release stored, and which Captum may not have computed."""

from collections.abc import Sequence
from copy import copy

from sag_core.explain.explainer import Explainer
from sag_core.explain.methods import METHODS, get_method


def outdated_methods(explainer: Explainer, methods: Sequence[str]) -> list[str]:
    """Return those of `methods` that read weights from an earlier release."""
    return [method for method in dict.fromkeys(methods) if explainer.is_outdated(method)]


def outdated_note(method_titles: Sequence[str]) -> str:
    """Return the sentence on methods whose weights are from an earlier release; empty with none."""
    names = ", ".join(method_titles)
    return names and f"An earlier release stored the weights of {names}, not always with Captum."


def describe_outdated(explainer: Explainer, methods: Sequence[str]) -> str:
    """Return `outdated_note` for the `outdated_methods` among `methods`."""
    return outdated_note([METHODS[name].title for name in outdated_methods(explainer, methods)])


def captum_class_of(explainer: Explainer, method: str) -> str:
    """Return the class of `captum.attr` behind the method's stored weights; empty if none is."""
    return "" if explainer.is_outdated(method) else get_method(method, explainer.run).captum_class


def recomputing(explainer: Explainer) -> Explainer:
    """Return a copy of the explainer for which an earlier release's weights count as missing."""
    renewing = copy(explainer)
    renewing.recompute = True
    return renewing
