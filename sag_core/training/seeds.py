"""Runs that differ only in their seed: finding them, and planning the missing ones."""

from collections.abc import Collection
from dataclasses import replace
from itertools import count, islice

from sag_core.errors import SagError
from sag_core.records import AnswerKey
from sag_core.settings import TrainSettings
from sag_core.store.results.runs import Run, list_runs, load_tested, load_trained_on, run_names
from sag_core.training.data_versions import TRAINING_DATA, TRAINING_HIGHLIGHTS, data_versions
from sag_core.training.plan import Plan, plan_training
from sag_core.training.provenance import provenance
from sag_core.training.recipe_options import settings_to_train_again
from sag_core.training.trainer import is_attached

MOST_SEEDS = 20
_NAME_LENGTH = 60
ATTACHED = "This grader was made elsewhere, so it has no seed to vary here."


def differ_only_in_seed(first: TrainSettings, second: TrainSettings) -> bool:
    """Return whether two settings are equal but for the seed."""
    return replace(first, seed=second.seed) == second


def seed_runs(run: Run) -> list[Run]:
    """Return the run and those that differ from it only in their seed, one for each seed, by seed.

    They have its settings, questions, encoder, training data and test answers.
    """
    settings = run.record.settings
    candidates = [
        other
        for other in list_runs(run.dataset)
        if other.record.settings.seed != settings.seed
        and differ_only_in_seed(other.record.settings, settings)
        and other.record.questions == run.record.questions
        and _revisions(other) == _revisions(run)
    ]
    found = {settings.seed: run}
    tested = _test_scores(run) if candidates else {}
    for other in candidates:
        seed = other.record.settings.seed
        if seed not in found and _test_scores(other) == tested and _learnt_alike(run, other):
            found[seed] = other
    return [found[seed] for seed in sorted(found)]


def check_seed_count(seeds: int) -> None:
    """Raise SagError unless this many seeds can be trained."""
    if not isinstance(seeds, int) or not 1 <= seeds <= MOST_SEEDS:
        raise SagError(f"The number of seeds must be from 1 to {MOST_SEEDS}, and is {seeds}.")


def missing_seeds(run: Run, seeds: int) -> list[int]:
    """Return the seeds, from the run's own upwards, that bring its `seed_runs` to this many."""
    check_seed_count(seeds)
    trained = {seed_run.record.settings.seed for seed_run in seed_runs(run)}
    free = (seed for seed in count(run.record.settings.seed) if seed not in trained)
    return list(islice(free, max(0, seeds - len(trained))))


def check_repeatable(run: Run) -> None:
    """Raise SagError unless another seed would get the data that this run got."""
    if is_attached(run.record.settings.grader):
        raise SagError(ATTACHED)
    if not _has_current_data(run):
        raise SagError(
            f"The data has changed since “{run.name}” was trained, so another seed would not be "
            "comparable. Train it again first."
        )
    settings = run.record.settings
    if settings.encoder or settings.word_vectors:
        now = provenance(settings, plan_seed(run, settings.seed).models[0].training_data)
        if not _revisions(run).items() <= now.items():
            raise SagError(
                f"The encoder or the word vectors have changed since “{run.name}” was trained, "
                "so another seed would not be comparable. Train it again first."
            )


def plan_seed(run: Run, seed: int) -> Plan:
    """Return the plan of the run's training with this seed, on the data as it is now."""
    settings = settings_to_train_again(run.record.settings)
    return plan_training(run.dataset, replace(settings, seed=seed))


def seed_run_name(run: Run, seed: int, also_taken: Collection[str] = ()) -> str:
    """Return a name such as “baseline seed 2” that no run has."""
    taken = {*run_names(run.dataset.workspace), *also_taken}
    base = run.name.removesuffix(f" seed {run.record.settings.seed}")[:_NAME_LENGTH]
    endings = ("" if number == 1 else f" ({number})" for number in count(1))
    return next(name for end in endings if (name := f"{base} seed {seed}{end}") not in taken)


def _revisions(run: Run) -> dict[str, object]:
    """Return the revisions of the run's encoder and word vectors."""
    chosen = run.record.models[0].chosen
    return {name: value for name, value in chosen.items() if name.endswith(" revision")}


def _test_scores(run: Run) -> dict[AnswerKey, float | None]:
    return {one.answer.key: one.answer.score for one in load_tested(run)}


def _learnt_alike(first: Run, second: Run) -> bool:
    """Return whether both had the same answers to learn from."""
    ours, theirs = (
        [run.record.versions.get(name) for name in (TRAINING_DATA, TRAINING_HIGHLIGHTS)]
        for run in (first, second)
    )
    if ours[0] and ours == theirs:
        return True
    # With a train size, each seed draws its own sample, so the hashes differ.
    return _has_current_data(first) and _has_current_data(second)


def _has_current_data(run: Run) -> bool:
    """Return whether training the run again now would use the answers and scores that it had."""
    try:
        plan = plan_seed(run, run.record.settings.seed)
    except SagError:
        return False
    then = run.record.versions
    return (
        plan.questions == run.record.questions
        and plan.trained_on == load_trained_on(run)
        and all(then.get(name, now) == now for name, now in data_versions(plan).items())
        and {a.key: a.score for model in plan.models for a in model.test} == _test_scores(run)
    )
