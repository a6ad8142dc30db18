"""What the manual's guides tell their reader to type."""

import re
import shlex
from pathlib import Path

GUIDES = Path(__file__).parents[1] / "docs/guides"


def blocks(guide, language):
    """The guide's code blocks in that language."""
    return re.findall(rf"(?s)```{language}\n(.*?)```", (GUIDES / f"{guide}.md").read_text("utf-8"))


def commands(guide):
    return [shlex.split(line) for block in blocks(guide, "sh") for line in block.splitlines()]
