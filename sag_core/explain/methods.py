"""The registry of explanation methods. A function's docstring is its help text."""

import inspect
from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Any, Literal, Protocol

from sag_core.errors import SagError
from sag_core.explain import (
    attention,
    baselines,
    cues,
    gradients,
    ideas,
    integrated,
    perturbation,
    quotations,
)
from sag_core.explain.evidence.method import EvidenceInputs, evidence
from sag_core.explain.explanation import Case, Explanation
from sag_core.graders import Grader
from sag_core.progress import Progress
from sag_core.records import Question
from sag_core.rubric import Matcher
from sag_core.store.results.runs import Run
from sag_core.text import SPLITTER_VERSION

Fetch = Callable[["GraderMethod", Sequence[Case]], Sequence[Explanation | None]]
"""Gives a grader's weights for these answers: usually the stored ones, and None if it has none."""


class Context(Protocol):
    """What a method can ask of the `Explainer`."""

    run: Run | None

    def matcher_for(self, question: Question) -> Matcher: ...

    def gaps(self, case: Case) -> dict[str, float]: ...

    def evidence_inputs(
        self, cases: Sequence[Case], fetch: Fetch
    ) -> list[EvidenceInputs | None]: ...


@dataclass(frozen=True)
class Method:
    """A way to weigh an answer's words. Here `function` reads only the case, and calls no model."""

    name: str
    title: str
    function: Callable[..., Any]
    _: KW_ONLY
    kind: Literal["grader", "rubric", "evidence", "baseline"] = "grader"
    """Whose view of the answer it shows."""
    needs: tuple[str, ...] = ()
    """The run must have one of these abilities. With none, the method works without a run too."""
    is_usual: bool = False
    """Whether it is shown before the user chooses methods."""
    captum_class: str = ""
    """The class of `captum.attr` that computes it, if one does."""

    @property
    def help(self) -> str:
        return " ".join((inspect.getdoc(self.function) or "").split())

    def sources(self, run: Run | None) -> list["GraderMethod"]:
        """The methods whose stored weights `explain` fetches."""
        return []

    def explain(
        self, context: Context, cases: Sequence[Case], fetch: Fetch
    ) -> list[Explanation | None]:
        """An explanation of each case, or None where there is none yet."""
        return [self.function(case) for case in cases]


@dataclass(frozen=True, kw_only=True)
class GraderMethod(Method):
    """A method that runs the model, so that its weights are computed once and stored."""

    function: Callable[..., list[Explanation]] = field(kw_only=False)
    """From a grader and some cases to their explanations."""
    needs: tuple[str, ...] = ("new-text",)
    at_once: int = 1
    """How many answers go into one call of `function`."""
    calls: Callable[[Case], int] = lambda case: 1
    """The most texts that the grader has to score to explain one answer."""
    version: int = 1
    """Raise it when the method's results change. A run's earlier weights stay readable."""

    @property
    def key(self) -> str:
        """The name under which its weights are stored."""
        return f"{self.name}/{self.version}/words-{SPLITTER_VERSION}"

    def sources(self, run: Run | None) -> list["GraderMethod"]:
        return [self]

    def explain(
        self, context: Context, cases: Sequence[Case], fetch: Fetch
    ) -> list[Explanation | None]:
        return list(fetch(self, cases))

    def compute(
        self, grader: Grader, cases: Sequence[Case], progress: Progress
    ) -> list[Explanation]:
        """The weights of these cases, from the grader."""
        return self.function(grader, cases)


class DeletionMethod(GraderMethod):
    """`function` scores many copies of each answer, so it also takes a `Progress`."""

    def compute(
        self, grader: Grader, cases: Sequence[Case], progress: Progress
    ) -> list[Explanation]:
        return self.function(grader, cases, progress)


class JustificationMethod(GraderMethod):
    """The stored weights, with each item's words selected by the model's own thresholds.

    For a grader that only quotes, it is the quoted words, which need no call.
    """

    @property
    def help(self) -> str:
        return f"{super().help} For a grader that gives reasons in words, the words that it quotes."

    def sources(self, run: Run | None) -> list[GraderMethod]:
        return [] if quotations.is_justified_by_quotations(run) else [self]

    def explain(
        self, context: Context, cases: Sequence[Case], fetch: Fetch
    ) -> list[Explanation | None]:
        if quotations.is_justified_by_quotations(context.run):
            return [quotations.quoted_words(case) if case.graded else None for case in cases]
        return [
            found and attention.with_selection(found, case, context.gaps(case))
            for case, found in zip(cases, fetch(self, cases), strict=True)
        ]


class CueMethod(Method):
    """`function` reads the case and the question's matcher."""

    def explain(
        self, context: Context, cases: Sequence[Case], fetch: Fetch
    ) -> list[Explanation | None]:
        return [self.function(case, context.matcher_for(case.question)) for case in cases]


class EvidenceMethod(Method):
    """`function` reads the case and its `EvidenceInputs`, which include other methods' weights."""

    def sources(self, run: Run | None) -> list[GraderMethod]:
        return [source for source in evidence_sources(run) if source]

    def explain(
        self, context: Context, cases: Sequence[Case], fetch: Fetch
    ) -> list[Explanation | None]:
        return [
            self.function(case, inputs) if inputs else None
            for case, inputs in zip(cases, context.evidence_inputs(cases, fetch), strict=True)
        ]


_SELF_ATTENTION = ("self-attention",)
_GRADIENTS = ("gradients",)

ATTENTION_HEADS = GraderMethod(
    "attention-heads", "Every head", attention.attention_heads, needs=_SELF_ATTENTION, at_once=32
)
"""The source of attention by layer and head; never listed as a method of its own."""

ATTENTION = GraderMethod(
    "attention",
    "Attention",
    attention.attention,
    needs=("self-attention", "pooling-attention"),
    is_usual=True,
    at_once=64,
)
INTEGRATED_GRADIENTS = GraderMethod(
    "integrated-gradients",
    "Integrated Gradients",
    integrated.integrated_gradients,
    needs=_GRADIENTS,
    is_usual=True,
    captum_class="IntegratedGradients",
    version=2,
    at_once=8,
)
INPUT_X_GRADIENT = GraderMethod(
    "input-x-gradient",
    "Input × gradient",
    gradients.input_x_gradient,
    needs=_GRADIENTS,
    captum_class="InputXGradient",
    at_once=16,
)
OCCLUSION = DeletionMethod(
    "occlusion",
    "Occlusion",
    perturbation.occlusion,
    captum_class="Occlusion",
    version=2,
    at_once=16,
    calls=perturbation.occlusion_calls,
)
JUSTIFICATION = JustificationMethod(
    "justification",
    "Justification",
    attention.justification,
    needs=("justification", "quotes"),
    is_usual=True,
    at_once=32,
)

METHODS: dict[str, Method] = {
    method.name: method
    for method in (
        ATTENTION,
        GraderMethod(
            "attention-cls",
            "[CLS] attention",
            attention.attention_cls,
            needs=_SELF_ATTENTION,
            at_once=64,
        ),
        GraderMethod(
            "rollout", "Attention rollout", attention.rollout, needs=_SELF_ATTENTION, at_once=64
        ),
        INTEGRATED_GRADIENTS,
        INPUT_X_GRADIENT,
        GraderMethod(
            "gradient-shap",
            "Gradient SHAP",
            gradients.gradient_shap,
            needs=_GRADIENTS,
            captum_class="GradientShap",
        ),
        OCCLUSION,
        DeletionMethod(
            "lime",
            "LIME",
            perturbation.lime,
            captum_class="Lime",
            version=2,
            calls=perturbation.lime_calls,
        ),
        JUSTIFICATION,
        Method("ideas", "Ideas", ideas.ideas, needs=("ideas",), is_usual=True),
        CueMethod("rubric", "Rubric cues", cues.rubric, kind="rubric", is_usual=True),
        EvidenceMethod("evidence", "Evidence", evidence, kind="evidence", is_usual=True),
        Method("random", "Random words", baselines.random_words, kind="baseline"),
        Method("all-words", "All words", baselines.all_words, kind="baseline"),
    )
}
BASELINES = tuple(name for name, method in METHODS.items() if method.kind == "baseline")


def fits(method: Method, run: Run | None) -> bool:
    """Whether the run has an ability that the method needs."""
    return not method.needs or bool(run and run.record.abilities.intersection(method.needs))


def is_free(method: Method, run: Run | None) -> bool:
    """Whether the method fits the run, and calls no expensive grader."""
    return fits(method, run) and not (run and run.record.call_cost and method.sources(run))


def fitting_methods(run: Run | None) -> list[str]:
    """The names of the methods that fit the run, without the baselines."""
    return [name for name, method in METHODS.items() if fits(method, run) and name not in BASELINES]


def usual_methods(run: Run | None) -> list[str]:
    """The names of the methods that are shown and computed unless the user asks for more."""
    usual = [name for name, method in METHODS.items() if method.is_usual and is_free(method, run)]
    if run and run.record.is_function and JUSTIFICATION.name not in usual:
        return [OCCLUSION.name, *usual]  # no other row would show where the function looked
    return usual


def chosen_methods(names: Sequence[str], run: Run | None) -> list[str]:
    """The names, checked. `all` stands for every method that fits, and none for the usual ones."""
    if "all" in names:
        return fitting_methods(run)
    return [
        get_method(name, run).name for name in names if name != ATTENTION_HEADS.name
    ] or usual_methods(run)


def get_method(name: str, run: Run | None) -> Method:
    """The named method. Raises SagError if there is none, or if it does not fit the run."""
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
    """The attention and the attribution that `evidence` reads, where they fit and are free."""
    return [_first_free(run, ATTENTION), _first_free(run, INTEGRATED_GRADIENTS, OCCLUSION)]


def highlighter_of(run: Run) -> GraderMethod | None:
    """The quickest free method that says what moved a score. It highlights proposed scores.

    Quotations come with each proposal, and so need no method.
    """
    if quotations.is_justified_by_quotations(run):
        return _first_free(run, INPUT_X_GRADIENT, OCCLUSION)
    return _first_free(run, JUSTIFICATION, INPUT_X_GRADIENT, OCCLUSION)


def stored_sources(name: str, run: Run | None) -> list[GraderMethod]:
    """The methods whose stored weights the named one needs."""
    return get_method(name, run).sources(run)


def _first_free(run: Run | None, *methods: GraderMethod) -> GraderMethod | None:
    if run and "ideas" in run.record.abilities:
        return None  # its findings come with each score, and occlusion takes seconds an answer
    return next((method for method in methods if is_free(method, run)), None)
