"""How many of a grader's quotations are in the answer, and where the others come from."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import get_args

import numpy as np

from sag_core.analysis.held_out import held_out_cases
from sag_core.explain.explainer import Explainer
from sag_core.explain.quotations import Origin, gives_quotations, quotation_origins, rationale_of
from sag_core.metrics.estimate import Estimate, Floats, resampled_means
from sag_core.store.results.runs import Run


@dataclass(frozen=True)
class QuotationShares:
    """The origins of the quotations in a run's test answers. One made twice counts once."""

    answers: int
    answers_quoting: int
    """The answers for which the grader quotes anything."""
    answers_highlighted: int
    """Those of them for which it quotes the answer."""
    counts: dict[Origin, int]
    shares: dict[Origin, Estimate]
    not_in_answer: Estimate
    """The share of all origins but `answer`."""

    def as_json(self) -> dict[str, object]:
        return {
            "answers": self.answers,
            "answers_quoting": self.answers_quoting,
            "answers_highlighted": self.answers_highlighted,
            "n": self.not_in_answer.n,
            **self.not_in_answer.as_json("not_in_answer"),
            "origins": [
                {"origin": origin, "n": self.counts[origin], **share.as_json("share")}
                for origin, share in self.shares.items()
            ],
        }


def quotation_shares(
    explainer: Explainer, question_ids: Collection[str] = ()
) -> QuotationShares | None:
    """Return the shares, whose intervals resample answers; None if the grader never quotes."""
    if not (explainer.run and gives_quotations(explainer.run)):
        return None
    found = quotation_origins(explainer.run, held_out_cases(explainer, question_ids))
    origins: tuple[Origin, ...] = get_args(Origin)
    quoting = list(filter(None, found))
    counts = {origin: np.array([each.count(origin) for each in quoting]) for origin in origins}
    totals = np.array([len(each) for each in quoting])
    *shares, not_in_answer = _shares([*counts.values(), totals - counts["answer"]], totals)
    return QuotationShares(
        len(found),
        len(quoting),
        int(np.count_nonzero(counts["answer"])),
        {origin: int(counts[origin].sum()) for origin in origins},
        dict(zip(origins, shares, strict=True)),
        not_in_answer,
    )


def _shares(parts: Sequence[Floats], totals: Floats) -> list[Estimate]:
    """Return each part's share of the total. Both are counts for each answer."""
    if not (count := int(totals.sum())):
        return [Estimate.undefined("the grader quotes nothing")] * len(parts)
    if len(totals) < 2:
        return [Estimate(float(part.sum() / count), count) for part in parts]
    drawn_total, *drawn = resampled_means(totals, *parts)
    return [
        Estimate.from_draws(part.sum() / count, draws / drawn_total, count)
        for part, draws in zip(parts, drawn, strict=True)
    ]


def store_quotation_origins(runs: Iterable[Run]) -> None:
    """Trace the quotations of new runs, so that their pages need not."""
    for run in filter(gives_quotations, runs):
        quotation_origins(run, Explainer(run.dataset, run).cases())


def quotation_records(
    explainer: Explainer, question_ids: Collection[str] = ()
) -> Iterator[dict[str, object]]:
    """Yield a record of each distinct quotation: its answer's ids, its text, origin and spans."""
    for case in held_out_cases(explainer, question_ids):
        ids = {"question_id": case.answer.question_id, "answer_id": case.answer.answer_id}
        for quotation in rationale_of(case, explainer.run).distinct:
            yield {**ids, **quotation.as_json()}
