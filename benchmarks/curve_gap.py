"""The paired difference in QWK between two cells of finished learning curves.

python benchmarks/curve_gap.py DATASET rubric-ridge 50 DATASET bilstm 200
"""

import sys

from sag_core.analysis.curves import qwk_over_seeds, results_by_cell
from sag_core.metrics.estimate import Estimate, Floats
from sag_core.store.datasets import get_dataset
from sag_core.store.results.curves import list_curves
from sag_core.store.workspace import open_workspace


def cell(dataset: str, recipe: str, size: str) -> tuple[Estimate, Floats]:
    """From the newest curve that has it."""
    for curve in list_curves(get_dataset(open_workspace(), dataset)):
        if results := results_by_cell(curve).get((recipe, int(size))):
            return qwk_over_seeds(results)
    sys.exit(f"No curve on {dataset} has {recipe} at {size} answers.")


def main() -> None:
    (first, first_draws), (second, second_draws) = cell(*sys.argv[1:4]), cell(*sys.argv[4:7])
    difference = (first.value or 0.0) - (second.value or 0.0)
    print(
        f"{first} minus {second} is "
        f"{Estimate.from_draws(difference, first_draws - second_draws, first.n)}"
    )


if __name__ == "__main__":
    main()
