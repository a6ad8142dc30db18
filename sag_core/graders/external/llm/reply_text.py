"""Finding the JSON in a reply that also has a model's thinking, or sentences around it."""

import re

from sag_core.formats.files.replies import stated_scores
from sag_core.graders.external.llm.failures import BadReplyError

NOT_THE_JSON = "The reply was not the JSON that was asked for."


def final_json(content: str, shown: str) -> str:
    """Return the JSON object with which a reply gives its score. Raises BadReplyError.

    A draft in the model's thinking does not count, and neither does an object that it only repeats
    from the students' text `shown`. A reply that states two different scores gives none.
    """
    stated = stated_scores(content)
    if len(stated) != 1 or stated[0][1] != content.strip():
        stated = [(s, text) for s, text in stated if not text or _bare(text) not in _bare(shown)]
    if not (objects := [text for _, text in stated if text]):
        raise BadReplyError(NOT_THE_JSON)
    if any(score != stated[0][0] for score, _ in stated):
        raise BadReplyError("The reply gives more than one score.")
    return objects[-1]


def _bare(text: str) -> str:
    """Return the text without the spaces and escapes by which two copies of it may differ."""
    return re.sub(r"\\[nt]|[\s\\]", "", text)
