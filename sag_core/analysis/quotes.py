"""How many of a grader's quotations are in the answer, and where the others come from."""

from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import get_args

from sag_core.analysis.held_out import held_out_cases
from sag_core.explain.explainer import Explainer
from sag_core.explain.quotations import Origin, gives_quotations, rationale_of
from sag_core.metrics.estimate import Estimate, clustered_mean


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
    if not gives_quotations(explainer.run):
        return None
    cases = held_out_cases(explainer, question_ids)
    found = [
        (case.answer.key, quotation.origin)
        for case in cases
        for quotation in rationale_of(case, explainer.run).distinct
    ]
    keys, counts = [key for key, _ in found], Counter(origin for _, origin in found)
    origins: tuple[Origin, ...] = get_args(Origin)

    def share(*wanted: Origin) -> Estimate:
        flags = [float(origin in wanted) for _, origin in found]
        return clustered_mean(flags, keys, if_empty="the grader quotes nothing")

    return QuotationShares(
        len(cases),
        len(set(keys)),
        len({key for key, origin in found if origin == "answer"}),
        {origin: counts[origin] for origin in origins},
        {origin: share(origin) for origin in origins},
        share(*(origin for origin in origins if origin != "answer")),
    )


def quotation_records(
    explainer: Explainer, question_ids: Collection[str] = ()
) -> Iterator[dict[str, object]]:
    """Yield a record of each distinct quotation: its answer's ids, its text, origin and spans."""
    for case in held_out_cases(explainer, question_ids):
        ids = {"question_id": case.answer.question_id, "answer_id": case.answer.answer_id}
        for quotation in rationale_of(case, explainer.run).distinct:
            yield {**ids, **quotation.as_json()}
