"""What the results on alignment are about, and the figures that they share."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property

from sag_core.analysis.alignment import Alignment, MethodAlignment
from sag_core.analysis.annotator_agreement import Ceiling, human_ceiling
from sag_core.analysis.evidence_origin import EvidenceOrigin, evidence_origin
from sag_core.analysis.faithfulness import Faithfulness
from sag_core.analysis.verdict import Difference, differences, verdict
from sag_core.explain.methods import METHODS
from sag_core.results.result_set import ResultSet, Weights
from sag_core.views.alignment_provenance import alignment_provenance
from sag_core.views.exhibit import Exhibit
from sag_core.views.provenance import Provenance, circular_note


@dataclass
class AlignmentResults(ResultSet):
    """The results on how well some methods' words agree with the marked ones."""

    alignment: Alignment
    methods: Sequence[str]
    are_named: bool = False
    """Whether the user named the methods, so that none may be left out for lack of weights."""
    with_faithfulness: bool = False
    """Whether the user asked for the word deletion test, so that it is among the main figures."""

    @cached_property
    def provenance(self) -> Provenance:
        return alignment_provenance(self.alignment, self.methods)

    @cached_property
    def computed_methods(self) -> list[str]:
        """The methods that have all their weights, so that every bar is over the same answers."""
        return self.alignment.computed(self.methods)

    @cached_property
    def summary(self) -> list[MethodAlignment]:
        return self.alignment.summary(self.computed_methods)

    @cached_property
    def ceiling(self) -> Ceiling:
        return human_ceiling(self.alignment)

    @cached_property
    def faithfulness(self) -> Faithfulness:
        return Faithfulness(self.alignment.explainer, self.alignment.cases, self.computed_methods)

    @cached_property
    def differences(self) -> list[Difference]:
        return differences(self.alignment, self.summary)

    @cached_property
    def evidence_origin(self) -> EvidenceOrigin | None:
        is_measured = any(found.method == "evidence" for found in self.summary)
        return evidence_origin(self.alignment) if is_measured else None

    def verdict(self) -> list[str]:
        """Return the verdict as sentences, of which the first can stand alone."""
        sentences = verdict(self.alignment, self.summary, self.differences, self.ceiling)
        if self.evidence_origin:
            sentences.append(self.evidence_origin.describe())
        if waiting := [m for m in self.methods if m not in self.computed_methods]:
            titles = ", ".join(METHODS[method].title for method in waiting)
            sentences.append(f"Left out, as not computed yet: {titles}.")
        return sentences

    def measured_methods(self) -> list[str]:
        """Return the methods that get results of their own; with no figures, undefined ones."""
        computed = self.computed_methods
        return self.alignment.measurable(computed) or self.alignment.comparable(computed)

    def describe_circular(self) -> str:
        """Return a sentence on the methods that are computed from the marks; empty with none."""
        titles = [METHODS[method].title for method in self.alignment.circular(self.methods)]
        return circular_note(self.alignment.gold.title, titles)

    def needed_weights(self) -> list[Weights]:
        explainer, cases = self.alignment.explainer, self.alignment.cases
        return [Weights(explainer, self.methods, cases, are_optional=not self.are_named)]

    def main_names(self) -> list[str]:
        if not self.alignment.explainer.run:
            between = ["annotators"] if self.applies("annotators") or not self.methods else []
            return [*between, *super().main_names()]
        return [*super().main_names(), *(["faithfulness"] if self.with_faithfulness else [])]

    def as_printed(self, main: dict[str, Exhibit]) -> list[Exhibit]:
        if "verdict" in main:  # its figures are in the next table
            main = main | {"verdict": replace(main["verdict"], table=None)}
        start = "Agreement with" if self.methods else "Baselines against"
        titled = replace(main["methods"], title=f"{start} {self.alignment.gold.title}")
        return [
            replace(exhibit, caption="") if exhibit.figure or name == "annotators" else exhibit
            for name, exhibit in (main | {"methods": titled}).items()
        ]

    def as_json(self) -> dict[str, object]:
        alignment, run = self.alignment, self.alignment.explainer.run
        tests = self.faithfulness.summary() if self.with_faithfulness else []
        tested = {method.method: method.as_json() for method in tests}
        line = alignment.gold.top_k.line()
        return {
            **({"run": run.name} if run else {}),
            "verdict": " ".join(self.verdict()),
            "methods": [found.as_json() | tested.get(found.method, {}) for found in self.summary],
            "differences": [difference.as_json() for difference in self.differences],
            "evidence": self.evidence_origin and self.evidence_origin.as_json(),
            "reference": alignment.gold.kind,
            "computed_from_reference": alignment.circular(self.methods),
            "answers": len(alignment.cases),
            "left_out": alignment.left_out,
            "between_annotators": self.ceiling.as_json(),
            "k_regression": line and {"intercept": line[0], "slope": line[1]},
            "matchers": alignment.matchers([method.method for method in self.summary]),
            "options": {
                "reference" if name == "gold" else name: value
                for name, value in asdict(alignment.options).items()
            },
        }
