"""Splitting a model answer into the parts that a teacher would tick, without a parser.

`outline` reads its layout: headings, lists, code and wrapped lines. `statements` cuts its prose.
`alternatives` knows the ways to write "this or that", and `parts` puts the three together.
`criteria` makes a model answer of criteria in prose.
"""

from sag_core.graders.reference.splitting.alternatives import (
    joined_by_or,
    whole_alternatives,
    wordings_of,
)
from sag_core.graders.reference.splitting.criteria import wanted_by
from sag_core.graders.reference.splitting.parts import (
    MOST_IDEAS,
    Choice,
    Part,
    split_model_answer,
    without_marking_notes,
)

__all__ = [
    "MOST_IDEAS",
    "Choice",
    "Part",
    "joined_by_or",
    "split_model_answer",
    "wanted_by",
    "whole_alternatives",
    "without_marking_notes",
    "wordings_of",
]
