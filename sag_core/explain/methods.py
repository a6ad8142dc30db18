"""The registry of explanation methods. A function's docstring is its help text."""

import inspect
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from sag_core.errors import SagError
from sag_core.explain import (
    attention,
    baselines,
    cues,
    evidence,
    gradients,
    integrated,
    perturbation,
)
from sag_core.explain.explanation import Case, Explanation
from sag_core.graders import Grader
from sag_core.store.runs import Run
from sag_core.text import SPLITTER_VERSION


@dataclass(frozen=True)
class Method:
    name: str
    title: str
    function: Callable[..., object]

    @property
    def help(self) -> str:
        return " ".join((inspect.getdoc(self.function) or "").split())


@dataclass(frozen=True)
class GraderMethod(Method):
    """A method that needs the model, so that its weights are computed once and stored."""

    function: Callable[[Grader, Sequence[Case]], list[Explanation]]
    needs: tuple[str, ...] = ()
    """The grader must have one of these abilities; none means that any grader fits."""
    signed: bool = False
    at_once: int = 1
    """How many answers go into one call, and are stored together."""
    version: int = 1
    """Raise it when the method's results change."""

    @property
    def key(self) -> str:
        return f"{self.name}/{self.version}/words-{SPLITTER_VERSION}"


_ANY_ATTENTION = ("self-attention", "pooling-attention")
_SELF_ATTENTION = ("self-attention",)
_GRADIENTS = ("gradients",)

ATTENTION_HEADS = GraderMethod(
    "attention-heads", "Every head", attention.attention_heads, _SELF_ATTENTION, at_once=32
)
"""The source of attention by layer and head; never listed as a method of its own."""

METHODS: dict[str, Method] = {
    method.name: method
    for method in (
        GraderMethod("attention", "Attention", attention.attention, _ANY_ATTENTION, at_once=64),
        GraderMethod(
            "attention-cls", "[CLS] attention", attention.attention_cls, _SELF_ATTENTION, at_once=64
        ),
        GraderMethod(
            "rollout", "Attention rollout", attention.rollout, _SELF_ATTENTION, at_once=64
        ),
        GraderMethod(
            "integrated-gradients",
            "Integrated Gradients",
            integrated.integrated_gradients,
            _GRADIENTS,
            signed=True,
            at_once=4,
        ),
        GraderMethod(
            "input-x-gradient",
            "Input × gradient",
            gradients.input_x_gradient,
            _GRADIENTS,
            signed=True,
            at_once=16,
        ),
        GraderMethod(
            "gradient-shap", "Gradient SHAP", gradients.gradient_shap, _GRADIENTS, signed=True
        ),
        GraderMethod("occlusion", "Occlusion", perturbation.occlusion, signed=True),
        GraderMethod("lime", "LIME", perturbation.lime, signed=True),
        GraderMethod(
            "justification",
            "Justification",
            attention.justification,
            ("justification",),
            at_once=32,
        ),
        Method("rubric", "Rubric cues", cues.rubric),
        Method("evidence", "Evidence", evidence.evidence),
        Method("random", "Random words", baselines.random_words),
        Method("all-words", "All words", baselines.all_words),
    )
}
BASELINES = ("random", "all-words")
_USUAL = ("attention", "integrated-gradients", "justification", "rubric", "evidence")


def fits(method: Method, run: Run | None) -> bool:
    if not isinstance(method, GraderMethod):
        return True
    return run is not None and (
        not method.needs or not run.record.abilities.isdisjoint(method.needs)
    )


def fitting_methods(run: Run | None) -> list[str]:
    """Without the baselines."""
    return [name for name, method in METHODS.items() if fits(method, run) and name not in BASELINES]


def usual_methods(run: Run | None) -> list[str]:
    """What is shown unless the user asks for more."""
    return [name for name in fitting_methods(run) if name in _USUAL]


def chosen_methods(names: Sequence[str], run: Run | None) -> list[str]:
    """Checked names; `all` is every method that fits, and none is the usual ones."""
    if "all" in names:
        return fitting_methods(run)
    return [
        get_method(name, run).name for name in names if name != ATTENTION_HEADS.name
    ] or usual_methods(run)


def get_method(name: str, run: Run | None) -> Method:
    known = {**METHODS, ATTENTION_HEADS.name: ATTENTION_HEADS}
    if name in known and fits(known[name], run):
        return known[name]
    grader = f"the {run.record.settings.grader} run “{run.name}”" if run else "answers with no run"
    problem = (
        f"The method {name} does not fit {grader}"
        if name in known
        else f"There is no method “{name}”"
    )
    raise SagError(f"{problem}. Choose from {', '.join([*fitting_methods(run), *BASELINES])}.")


def evidence_sources(run: Run | None) -> list[GraderMethod | None]:
    """The attention and the attribution that `evidence` reads, as far as the run has them."""
    fitting = {n: m for n, m in METHODS.items() if isinstance(m, GraderMethod) and fits(m, run)}
    return [fitting.get("attention"), fitting.get("integrated-gradients", fitting.get("occlusion"))]


def stored_sources(name: str, run: Run | None) -> list[GraderMethod]:
    """The methods whose stored weights this one needs."""
    wanted = evidence_sources(run) if name == "evidence" else [get_method(name, run)]
    return [method for method in wanted if isinstance(method, GraderMethod)]
