"""Finding the score in a language model's reply, which may have thinking or sentences around it."""

import json
import re
from contextlib import suppress

from sag_core.errors import SagError
from sag_core.formats.files.header_words import OF_OUTPUTS
from sag_core.formats.files.json_sheets import field_text
from sag_core.formats.files.nested_fields import json_in
from sag_core.formats.files.sheets import header_key

_THINKING = "think|thinking|thought|reasoning"
_LANDMARK = re.compile(
    rf"(?P<opens><(?:{_THINKING})>|\[THINK\])"
    rf"|(?P<closes></(?:{_THINKING})>|\[/THINK\]|<\|channel\|>final)"
    r'|(?P<object>\{(?=\s*"))'
    r'|"score"\s*:\s*(?P<score>-?\d+(?:\.\d+)?)',
    re.IGNORECASE,
)
_DECODER = json.JSONDecoder()
_FIELDS = {
    "predicted": ("score", *OF_OUTPUTS["predicted"]),
    "rationale": ("rationale", *OF_OUTPUTS["rationale"]),
    "confidence": ("confidence",),
    "quotes": ("quotes",),
}


def read_reply(content: str) -> dict[str, str]:
    """Return the fields of a reply's JSON, by our names for the columns of outputs.

    Raises a SagError unless it gives just one score.
    """
    stated = stated_scores(content)
    if any(score != stated[0][0] for score, _ in stated):
        raise SagError("The reply gives more than one score.")
    fields = json_in(next((text for _, text in reversed(stated) if text), content))
    if not isinstance(fields, dict):
        raise SagError("The reply is neither a score nor whole JSON with one.")
    found = {}
    for ours, patterns in _FIELDS.items():
        keys = (k for p in patterns for k in fields if re.fullmatch(p, header_key(str(k))))
        if (key := next(keys, None)) is not None:
            found[ours] = field_text(fields[key]).strip()
    if "predicted" not in found:
        listed = ", ".join(f"“{str(key)[:30]}”" for key in list(fields)[:8]) or "no field"
        raise SagError(
            f"The score is nested in JSON with {listed}. Name its field, as in "
            "predicted=HEADER.FIELD."
        )
    return found


def stated_scores(content: str) -> list[tuple[object, str]]:
    """Return each score outside the thinking, with its JSON object, or "" if it is in none."""
    stated: list[tuple[object, str]] = []
    thinking_from: int | None = None
    position = 0
    while found := _LANDMARK.search(content, position):
        position = found.end()
        if found["opens"] and thinking_from is None:
            thinking_from = len(stated)
        elif found["closes"]:
            # A chat template may open the thinking itself. All up to here was thinking then.
            del stated[thinking_from or 0 :]
            thinking_from = None
        elif found["score"]:
            stated.append((float(found["score"]), ""))
        elif found["object"]:
            with suppress(ValueError, RecursionError):
                # Skipping the whole object also skips a tag that it quotes from an answer.
                fields, position = _DECODER.raw_decode(content, found.start())
                if "score" in fields:
                    stated.append((fields["score"], content[found.start() : position]))
    return stated[:thinking_from]
