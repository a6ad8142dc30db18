"""Finding the JSON in a reply that also has a model's thinking, or sentences around it."""

import json
import re
from contextlib import suppress

from sag_core.graders.external.llm.failures import BadReplyError

NOT_THE_JSON = "The reply was not the JSON that was asked for."
_THINKING = "think|thinking|thought|reasoning"
_LANDMARK = re.compile(
    rf"(?P<opens><(?:{_THINKING})>|\[THINK\])"
    rf"|(?P<closes></(?:{_THINKING})>|\[/THINK\]|<\|channel\|>final)"
    r'|(?P<object>\{(?=\s*"))'
    r'|"score"\s*:\s*(?P<score>-?\d+(?:\.\d+)?)',
    re.IGNORECASE,
)
_DECODER = json.JSONDecoder()


def final_json(content: str, shown: str) -> str:
    """Return the JSON object with which a reply gives its score. Raises BadReplyError.

    A draft in the model's thinking does not count, and neither does an object that it only repeats
    from the students' text `shown`. A reply that states two different scores gives none.
    """
    stated = _stated_scores(content)
    if len(stated) != 1 or stated[0][1] != content.strip():
        stated = [(s, text) for s, text in stated if not text or _bare(text) not in _bare(shown)]
    if not (objects := [text for _, text in stated if text]):
        raise BadReplyError(NOT_THE_JSON)
    if any(score != stated[0][0] for score, _ in stated):
        raise BadReplyError("The reply gives more than one score.")
    return objects[-1]


def _stated_scores(content: str) -> list[tuple[object, str]]:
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


def _bare(text: str) -> str:
    """Return the text without the spaces and escapes by which two copies of it may differ."""
    return re.sub(r"\\[nt]|[\s\\]", "", text)
