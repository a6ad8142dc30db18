"""How much a person gains by checking the scores that the grader is least sure of."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np

from sag_core.analysis.held_out import scored_test_answers
from sag_core.analysis.scores import by_question, has_few_answers
from sag_core.metrics.agreement import mean_of_kappas
from sag_core.metrics.estimate import Estimate, Floats, bootstrap
from sag_core.metrics.scoring import qwk_after_checking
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


def _check_probabilities(confidence: Floats, share: float) -> Floats:
    """Return each answer's chance of being checked. Equally sure ones share what is left of it."""
    ordered = np.sort(confidence)
    before, through = (np.searchsorted(ordered, confidence, side) for side in ("left", "right"))
    return np.asarray(((share * len(confidence) - before) / (through - before)).clip(0, 1))


def _qwk_draws(columns: Floats, seed: int) -> Floats:
    return bootstrap(columns.shape[1], lambda drawn: qwk_after_checking(*columns[:, drawn]), seed)


def _mean_qwk(groups: Sequence[Floats], checked: Sequence[Floats]) -> Estimate:
    """Return the mean QWK of the groups, with each score corrected at its chance in `checked`.

    With nothing checked, this is `mean_qwk`, interval and all.
    """
    every = [np.array([g[0], g[1], chances]) for g, chances in zip(groups, checked, strict=True)]
    defined = [columns for columns in every if not np.isnan(qwk_after_checking(*columns))]
    if not defined:
        return Estimate.undefined("every score is the same")
    mean, draws = mean_of_kappas(
        [qwk_after_checking(*columns) for columns in defined],
        [_qwk_draws(columns, seed) for seed, columns in enumerate(defined)],
    )
    return Estimate.from_draws(
        mean, draws.clip(-1, 1), sum(question_draws.shape[1] for question_draws in defined)
    )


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
    curve = []
    for share in _SHARES if graded else ():
        chances = [_check_probabilities(group[2], share) for group in groups]
        left_wrong = sum(
            ((g[0] != g[1]) * (1 - c)).sum() for g, c in zip(groups, chances, strict=True)
        )
        at_random = _mean_qwk(groups, [np.full(len(of_question), share) for of_question in chances])
        exact = float(1 - left_wrong / len(graded))
        curve.append(Checked(share, _mean_qwk(groups, chances), at_random, exact, measure))
    return curve
