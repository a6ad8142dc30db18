"""Which methods are offered for a data set, and which of them are chosen at first."""

from collections.abc import Sequence

from sag_core.explain.explainer import Explainer
from sag_core.explain.methods import (
    METHODS,
    chosen_methods,
    evidence_sources,
    fitting_methods,
    usual_methods,
)
from sag_core.store.results.runs import Run


def has_cues(explainer: Explainer) -> bool:
    """Return whether any question has a rubric, or a reference answer to take cues from."""
    return any(question.rubric or question.reference for question in explainer.questions.values())


def is_computed_from(method: str, gold: str | None, run: Run | None) -> bool:
    """Return whether the method's weights are made from the marks that `gold` names.

    Such a method gets no figure against them, since it would be scored against its own input.
    No method reads the annotations of the answer that it explains, but several read its cues.
    """
    if gold != "rubric":
        return False
    if method == "justification" and run:
        # A rubric's grader gives its matches. A network's is attention, and an LLM's quotations.
        abilities, chosen = run.record.abilities, run.record.models[0].chosen
        is_network = not abilities.isdisjoint({"self-attention", "pooling-attention"})
        return "justification" in abilities and "matcher" in chosen and not is_network
    return method == "ideas" or METHODS[method].kind in ("rubric", "evidence")


def offered_methods(explainer: Explainer, run: Run | None) -> list[str]:
    """Return the methods that fit the run, without the rubric's cues where there can be none."""
    return [
        name
        for name in fitting_methods(run)
        if METHODS[name].kind != "rubric" or has_cues(explainer)
    ]


def default_methods(explainer: Explainer, run: Run | None, gold: str | None = None) -> list[str]:
    """Return the usual ones of `offered_methods`, and one more if none can meet `gold`."""
    offered = offered_methods(explainer, run)
    usual = [name for name in usual_methods(run) if name in offered]
    measured = [name for name in usual if not is_computed_from(name, gold, run)]
    if usual and all(METHODS[name].kind == "evidence" for name in measured):
        # Evidence alone says nothing of the grader, so show the weights that it reads too.
        return [*(source.name for source in evidence_sources(run) if source), *usual]
    return usual


def named_or_default_methods(
    explainer: Explainer, names: Sequence[str], gold: str | None = None
) -> list[str]:
    """Return the methods that a command was given, checked, or else the defaults."""
    run = explainer.run
    return chosen_methods(names, run) if names else default_methods(explainer, run, gold)
