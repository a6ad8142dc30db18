"""Users' text in Streamlit's labels and messages, which interpret Markdown."""

import re
import string

from sag_core.views.writing_systems import with_isolated_quotations

_PUNCTUATION = re.compile(f"[{re.escape(string.punctuation)}]")
# After unescaping, Streamlit still turns :smile:, arrows, dashes and addresses into something else.
_REWRITTEN = re.compile(
    r"(?<=:)(?=[\w/+-])|(?<=[<>~-])(?=[-=>])|(?<=@)|(?<=www)(?=\.)", re.IGNORECASE
)
_WORD_JOINER = "\u2060"


def escape_markdown(text: str) -> str:
    """Return Markdown that shows exactly `text`."""
    text = with_isolated_quotations(text)
    escaped = _PUNCTUATION.sub(r"\\\g<0>", _REWRITTEN.sub(_WORD_JOINER, text))
    return "  \n".join(line.strip() for line in escaped.splitlines())
