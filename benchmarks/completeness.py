"""How often Integrated Gradients add up to the change in the score that they explain.

python benchmarks/completeness.py RUN
"""

import statistics
import sys

from sag_core.explain.explainer import Explainer
from sag_core.store.runs import get_run
from sag_core.store.workspace import open_workspace

METHOD = "integrated-gradients"


def main() -> None:
    run = get_run(open_workspace(), sys.argv[1])
    explainer = Explainer(run.dataset, run)
    cases = explainer.cases()
    explainer.compute(METHOD, cases)
    within, flagged, steps = 0, 0, []
    for case, found in zip(cases, explainer.explain(METHOD, cases), strict=True):
        if found and found.detail and case.graded:
            change = case.graded.prediction.value - found.detail["baseline_score"]
            within += abs(sum(found.weights) - change) <= max(0.05 * abs(change), 0.01)
            flagged += bool(found.warning)
            steps.append(found.detail["steps"])
    print(f"{within} of {len(steps)} answers within 5% or 0.01 points; {flagged} flagged")
    print(f"steps: median {statistics.median(steps):.0f}, most {max(steps):.0f}")


if __name__ == "__main__":
    main()
