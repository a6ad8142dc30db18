"""How much a person gains by checking the scores that the grader is least sure of."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import count

import numpy as np

from sag_core.analysis.held_out import scored_test_answers
from sag_core.analysis.scores import by_question, has_few_answers
from sag_core.metrics.agreement import mean_of_kappas, qwk_after_checking
from sag_core.metrics.estimate import Estimate, Floats, resampled_means
from sag_core.store.results.runs import Run

_SHARES = (0.0, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.8, 1.0)


@dataclass(frozen=True)
class Checked:
    """One point of the checking curve: the result of a person checking `share` of the scores."""

    share: float
    least_certain: Estimate
    at_random: Estimate
    """Each is QWK once that share of the scores is put right."""
    exact: float
    """The share of all scores that are then right, with the least certain checked."""
    measure: str = "QWK"
    """Over several questions, "Mean QWK" or "Pooled QWK"."""

    def as_json(self) -> dict[str, object]:
        return {
            "checked": self.share,
            **self.least_certain.as_json("qwk"),
            **self.at_random.as_json("random_qwk"),
            "exact": self.exact,
        }


def _check_probabilities(confidence: Floats) -> Floats:
    """Return each answer's chance of being checked, with a row for each of `_SHARES`.

    The least certain are checked first, and equally sure ones share what is left.
    """
    ordered = np.sort(confidence)
    before, through = (np.searchsorted(ordered, confidence, side) for side in ("left", "right"))
    checked = np.array(_SHARES)[:, None] * len(confidence)
    return np.asarray(((checked - before) / (through - before)).clip(0, 1))


def _mean_qwks(groups: Sequence[Floats], checked: Sequence[Floats]) -> list[Estimate]:
    """Return the groups' mean QWK for each row of `checked`, which has each group's chances.

    With nothing checked, this is `mean_qwk`, interval and all.
    """
    kappas: list[list[Floats]] = [[] for _ in _SHARES]
    draws: list[list[Floats]] = [[] for _ in _SHARES]
    counts = [0] * len(_SHARES)
    seeds = count()
    for (true, given, _), chances in zip(groups, checked, strict=True):
        values = qwk_after_checking(true, given, chances)
        if not len(defined := np.flatnonzero(np.isfinite(values))):
            continue
        resampled = partial(resampled_means, seed=next(seeds))
        drawn = qwk_after_checking(true, given, chances, resampled)
        for row in defined:
            kappas[row].append(values[row])
            draws[row].append(drawn[row])
            counts[row] += len(true)
    return list(map(_mean_qwk, kappas, draws, counts))


def _mean_qwk(kappas: list[Floats], draws: list[Floats], answers: int) -> Estimate:
    if not kappas:
        return Estimate.undefined("every score is the same")
    mean, means = mean_of_kappas(kappas, draws)
    return Estimate.from_draws(mean, means.clip(-1, 1), answers)


def checking_curve(run: Run, question_ids: Collection[str] = ()) -> list[Checked]:
    """Return the QWK after checking each share of the test answers, from none to all.

    It is the mean over the questions, or pooled if they have few answers. The list is empty if the
    grader gives no confidence.
    """
    tested = scored_test_answers(run, question_ids)
    graded = [one for one in tested if one.prediction.confidence is not None]
    found = by_question(graded)
    parts = [found[name] for name in run.record.questions if name in found]
    measure = "Mean QWK" if len(parts) > 1 else "QWK"
    if has_few_answers(len(graded), len(parts)):
        parts, measure = [graded], "Pooled QWK"
    groups = [
        np.array([(g.answer.score, g.prediction.score, g.prediction.confidence) for g in part]).T
        for part in parts
    ]
    if not graded:
        return []
    chances = [_check_probabilities(confidence) for _, _, confidence in groups]
    even_chances = [np.array(_SHARES)[:, None]] * len(groups)
    left_wrong = np.sum(
        [(1 - c) @ (true != given) for (true, given, _), c in zip(groups, chances, strict=True)], 0
    )
    return [
        Checked(share, least_certain, at_random, float(1 - wrong / len(graded)), measure)
        for share, least_certain, at_random, wrong in zip(
            _SHARES,
            _mean_qwks(groups, chances),
            _mean_qwks(groups, even_chances),
            left_wrong,
            strict=True,
        )
    ]
