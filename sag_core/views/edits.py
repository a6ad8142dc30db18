"""An audit's edited answers, as HTML and in words."""

from difflib import SequenceMatcher
from html import escape

from sag_core.audit.findings import Example
from sag_core.records import Language
from sag_core.text import split_text
from sag_core.views.exhibit import BAR, ORANGE
from sag_core.views.writing_systems import text_attributes
from sag_core.wording import number

_REPLACED_SHARE = 0.2


def score_change(example: Example) -> str:
    """Return the scores before and after, and any flag, as in "2 → 1, flagged as off topic"."""
    flag = f", flagged as {example.flag}" if example.flag else ""
    return f"{number(example.before)} → {number(example.after)}{flag}"


def edit_html(original: str, edited: str, language: Language) -> str:
    """Return the edited text, with deleted and new words marked unless many have changed."""
    old, new = (_spaced_words(text, language) for text in (original, edited))
    matcher = SequenceMatcher(None, [w.strip() for w in old], [w.strip() for w in new])
    kept = sum(block.size for block in matcher.get_matching_blocks())
    shorter = min(len(old), len(new))
    parts = [escape(edited)]
    if shorter - kept <= max(1, _REPLACED_SHARE * shorter):
        parts = []
        for tag, old_start, old_end, start, end in matcher.get_opcodes():
            deleted, added = "".join(old[old_start:old_end]), "".join(new[start:end])
            if tag == "equal":
                parts.append(escape(added))
            else:
                parts.append(_marked(deleted, "del", f"background:{ORANGE}33"))
                parts.append(_marked(added, "ins", f"background:{BAR}44;text-decoration:none"))
    return f'<div class="sag-prose"{text_attributes(edited, language)}>{"".join(parts)}</div>'


def _marked(text: str, tag: str, style: str) -> str:
    """Return the text inside the tag, but for the white space before it."""
    words = text.lstrip()
    space = text.removesuffix(words)
    return f'{space}<{tag} style="{style}">{escape(words)}</{tag}>' if words else ""


def _spaced_words(text: str, language: Language) -> list[str]:
    """Return the words, each with the white space before it."""
    ends = [word.end for word in split_text(text, language).words]
    return [text[start:end] for start, end in zip([0, *ends], ends, strict=False)]
