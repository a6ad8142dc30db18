"""The form that a reply must have, and the reading of one."""

import json
import math
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from pydantic import BaseModel, ConfigDict, ValidationError

from sag_core.graders.external.llm.failures import BadReplyError
from sag_core.graders.external.llm.reply_text import NOT_THE_JSON, final_json
from sag_core.records import Question
from sag_core.rubric.scoring import score_from_points
from sag_core.wording import number

_NUMBER_FIELD = re.compile(r'"(?:score|item_\d+)"\s*:\s*(-?[\d.]+)')
_MOST_VALUES = 100


@dataclass(frozen=True)
class Reply:
    """A checked reply, as it is cached."""

    score: float
    item_scores: Mapping[str, float] = field(default_factory=dict, hash=False)
    rationale: str = ""
    quotes: tuple[str, ...] = ()
    probability: float | None = None
    """Of the tokens of the points and the score, if the server gave log-probabilities."""
    refused_parameters: tuple[str, ...] = ()
    """The parameters without which the request had to be sent."""


class _Fields(BaseModel):
    model_config = ConfigDict(strict=True, allow_inf_nan=False)

    quotes: list[str] = []
    rationale: str = ""
    points: dict[str, float] = {}
    score: float


def item_values(question: Question) -> dict[str, list[float]]:
    """Return the points that each rubric item can earn.

    Empty if the items cannot decide the score: there are none, they do not reach the top of the
    scale, or one has too many possible totals to list.
    """
    steps: dict[str, dict[str, set[float]]] = defaultdict(lambda: defaultdict(lambda: {0.0}))
    for row in question.rubric.rows:
        steps[row.item_name][row.step].add(row.points)
    values = {}
    for item, item_steps in steps.items():
        totals = {0.0}
        for step in item_steps.values():
            totals = {round(total + points, 9) for total in totals for points in step}
            if len(totals) > _MOST_VALUES:
                return {}
        values[item] = sorted(totals)
    best = score_from_points(question, sum(points[-1] for points in values.values()))
    return values if question.scale and best == question.scale.highest else {}


def _one_of(values: Sequence[float]) -> dict[str, Any]:
    kind = "integer" if all(float(value).is_integer() for value in values) else "number"
    return {"type": kind, "enum": [json.loads(number(value)) for value in values]}


def _object(properties: dict[str, Any]) -> dict[str, Any]:
    return {
        "type": "object",
        "properties": properties,
        "required": list(properties),
        "additionalProperties": False,
    }


class ReplyForm:
    """What a reply about one question holds: quotes, a rationale, item points and a score."""

    def __init__(self, question: Question) -> None:
        self._question = question
        self._levels = question.scale.levels if question.scale else ()
        self._values = item_values(question)
        # Numbered, since an item's name may be a keyphrase with characters that a schema refuses.
        self._items = {f"item_{n}": item for n, item in enumerate(self._values, 1)}

    def schema(self) -> dict[str, Any]:
        """Return its JSON schema. The reasons come first, so that the score follows from them."""
        points = {key: _one_of(self._values[item]) for key, item in self._items.items()}
        quotes = {"type": "array", "items": {"type": "string"}}
        return _object(
            {"quotes": quotes, "rationale": {"type": "string"}}
            | ({"points": _object(points)} if points else {})
            | {"score": _one_of(self._levels)}
        )

    def description(self) -> str:
        """Return the schema in words, since servers enforce it without showing it to the model."""
        lines = [
            "Reply with one JSON object:",
            '"quotes": a list of the short passages that decide the score, copied from "answer" '
            "letter for letter",
            '"rationale": one or two sentences that explain the score',
        ]
        if self._items:
            keys = ", ".join(f'"{key}"' for key in self._items)
            lines.append(f'"points": an object with the points earned for {keys}')
        follows = ", as the total of the points gives it" if self._items else ""
        lines.append(f'"score": one of {", ".join(map(number, self._levels))}{follows}')
        return "\n".join(lines)

    def read(
        self, content: str, tokens: Sequence[tuple[str, float]] = (), shown: str = ""
    ) -> Reply:
        """Return the reply in `content`, whose `tokens` have log-probabilities.

        `shown` is the students' text that the model got. Raises BadReplyError.
        """
        try:
            fields = _Fields.model_validate_json(final_json(content, shown))
        except ValidationError:
            raise BadReplyError(NOT_THE_JSON) from None
        if fields.score not in self._levels:
            raise BadReplyError(f"The reply's score, {number(fields.score)}, is not on the scale.")
        return Reply(
            fields.score,
            self._item_scores(fields) if self._items and fields.points else {},
            fields.rationale.strip(),
            tuple(dict.fromkeys(filter(None, map(str.strip, fields.quotes)))),
            _probability(tokens, 1 + len(fields.points)),
        )

    def _item_scores(self, fields: _Fields) -> dict[str, float]:
        if fields.points.keys() != self._items.keys():
            raise BadReplyError("The reply's items are not those of the rubric.")
        scores = {item: fields.points[key] for key, item in self._items.items()}
        if any(points not in self._values[item] for item, points in scores.items()):
            raise BadReplyError("The reply gives an item points that the rubric does not have.")
        if score_from_points(self._question, sum(scores.values())) != fields.score:
            raise BadReplyError("The reply's points do not add up to its score.")
        return scores


def _probability(tokens: Sequence[tuple[str, float]], count: int) -> float | None:
    """Return the joint probability of the tokens that spell the reply's `count` numbers."""
    text = "".join(token for token, _ in tokens)
    numbers = list(_NUMBER_FIELD.finditer(text))[-count:]  # a model's thinking may come first
    digits = {position for found in numbers for position in range(*found.span(1))}
    total, start = 0.0, 0
    for token, log_probability in tokens:
        if not digits.isdisjoint(range(start, start + len(token))):
            total += log_probability
        start += len(token)
    return math.exp(min(total, 0.0)) if numbers and not math.isnan(total) else None
