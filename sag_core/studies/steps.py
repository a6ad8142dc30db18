"""The screens that one participant goes through (Zeng et al., sections 3.2 and 3.3)."""

from dataclasses import dataclass
from typing import Literal

from sag_core.studies.protocol import Item, Protocol, Seat

StepKind = Literal[
    "consent", "notice", "materials", "before", "begin", "score", "annotate", "after"
]
RATINGS = (1, 2, 3, 4, 5)
QUESTIONNAIRES: dict[StepKind, tuple[str, ...]] = {
    "before": ("Interest", "Familiarity", "Difficulty"),
    "after": ("Importance", "Helpfulness"),
}
"""What is rated at each step, as in the paper's appendix B. `page_text` has the questions."""


@dataclass(frozen=True)
class Step:
    """One screen of a study, with the answer that it shows, if any."""

    kind: StepKind
    question_id: str = ""
    item: Item | None = None
    is_practice: bool = False


def steps_of(protocol: Protocol, seat: Seat) -> list[Step]:
    """Return the steps of the participant in this seat, in order.

    Responses are stored by position in this list, so changing it needs a migration.
    """
    items = [protocol.items[index] for index in seat.items]
    questions = list(dict.fromkeys(item.answer.question_id for item in items))
    if protocol.design.kind == "highlights":
        is_highlighted = seat.group == "highlighted"
        steps = [Step("consent"), Step("notice")] if is_highlighted else [Step("consent")]
        for name in questions:
            steps.append(Step("materials", name))
            steps += [Step("score", name, i) for i in items if i.answer.question_id == name]
        return [*steps, Step("after")] if is_highlighted else steps
    steps = [Step("consent")]
    for name in questions:
        practice = [answer for answer in protocol.practice if answer.question_id == name]
        steps += [Step("materials", name), Step("before", name)]
        steps += [step for answer in practice for step in _score_and_annotate(Item(answer), True)]
    steps.append(Step("begin"))
    return steps + [step for item in items for step in _score_and_annotate(item, False)]


def _score_and_annotate(item: Item, is_practice: bool) -> list[Step]:
    name = item.answer.question_id
    return [Step("score", name, item, is_practice), Step("annotate", name, item, is_practice)]
