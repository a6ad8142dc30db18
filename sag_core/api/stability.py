"""Training a run's other seeds, and comparing them."""

from sag_core.analysis.stability import Stability, seed_stability
from sag_core.api.messages import print_notes, progress_bar
from sag_core.store.results.runs import Run
from sag_core.training import pipeline
from sag_core.training.calls import require_calls
from sag_core.training.seeds import check_repeatable, missing_seeds, plan_seed, seed_run_name


def train_seeds(run: Run, seeds: int) -> None:
    """Train the run again with further seeds, until there are this many. Stored ones count."""
    if not (missing := missing_seeds(run, seeds)):
        return
    check_repeatable(run)
    plans = [plan_seed(run, seed) for seed in missing]
    require_calls(plans[0].call_cost, sum(plan.calls for plan in plans))
    for plan in plans:
        name = seed_run_name(run, plan.settings.seed)
        print_notes(f"Training “{name}”. {plan.describe()}")
        with progress_bar() as progress:
            pipeline.train(plan, name, progress)


def computed_stability(run: Run) -> Stability:
    """Return the run's stability over its stored seeds. Missing word weights are computed first."""
    with progress_bar() as progress:
        return seed_stability(run, compute=True, progress=progress)
