"""The RIKEN short-answer data set: a JSON array for each question, named by its file.

The layout is that of the laboratory's own reader; it has not been tried on a real file.
"""

import re
from collections.abc import Mapping
from itertools import accumulate, groupby
from typing import Any

from pydantic import BaseModel, ConfigDict, FiniteFloat

from sag_core.errors import SagError
from sag_core.formats.bundle import Bundle, Entry
from sag_core.formats.files.cells import read_score
from sag_core.formats.files.json_records import validated
from sag_core.formats.files.sheets import SPLITS
from sag_core.formats.tables.answers import ITEM_PREFIX
from sag_core.records import Annotation, Answer, Span, Split

ANNOTATOR = "riken"
_SCORE_SUFFIX = "_Score"
_DEDUCTIONS = ("Miss", "EOS")
_WITH_SPLIT = re.compile(rf"(.+)[_.-]({'|'.join(SPLITS)})([_.-][0-9]+){{0,3}}", re.IGNORECASE)


class _Record(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    id: str
    mecab: str
    score: FiniteFloat


def is_riken(value: Any) -> bool:
    return isinstance(value, dict) and "mecab" in value


def question_and_split(stem: str) -> tuple[str, Split | None]:
    """Return the question and split that a file's name gives, as in `Y14_1-2_1_3_test`.

    The laboratory's script adds the training size and the seed, as in `Y14_train.200.0`.
    """
    if named := _WITH_SPLIT.fullmatch(stem):
        return named[1], SPLITS[named[2].casefold()]
    return stem, None


def read_riken(where: str, value: dict[str, Any], stem: str, bundle: Bundle) -> None:
    """Add one record's answer, item scores and justifications to the bundle."""
    record = validated(_Record, value)
    question_id, split = question_and_split(stem)
    # Only U+0020 parts words; U+3000 can be a word.
    words = [word for word in record.mecab.split(" ") if word]
    ends = tuple(accumulate(map(len, words)))
    scores = {
        name.removesuffix(_SCORE_SUFFIX): read_score(str(cell), name)
        for name, cell in value.items()
        if name.endswith(_SCORE_SUFFIX) and cell is not None
    }
    items = {
        item: score
        for item, score in scores.items()
        if item not in _DEDUCTIONS and score is not None
    }
    deductions = {
        item + _SCORE_SUFFIX: str(value[item + _SCORE_SUFFIX])
        for item in _DEDUCTIONS
        if item in scores
    }
    answer = Answer(
        question_id, record.id, "".join(words), record.score, None, split, items, ends, deductions
    )
    spans = [span for item in items for span in _spans(value, item, ends)]
    given = frozenset({"score", *(ITEM_PREFIX + item for item in items)})
    bundle.add_answer(answer, where, given)
    if any(item in value or f"C_{item}" in value for item in items):
        bundle.annotations.append(Entry(Annotation(*answer.key, ANNOTATOR, tuple(spans)), where))


def _spans(value: Mapping[str, Any], item: str, word_ends: tuple[int, ...]) -> list[Span]:
    """Return an item's justification, from its flag for each word or else for each character."""
    if item in value:
        field, unit, ends = item, "words", word_ends
    elif f"C_{item}" in value:
        field, unit = f"C_{item}", "characters"
        ends = tuple(range(1, max(word_ends, default=0) + 1))
    else:
        return []
    flags = str(value[field]).split()
    if len(flags) != len(ends) or not set(flags) <= {"0", "1"}:
        raise SagError(
            f"{field} must be a 0 or a 1 for each of the {len(ends)} {unit}, "
            f"and has {len(flags)} entries."
        )
    starts = (0, *ends)
    groups = groupby(range(len(flags)), flags.__getitem__)
    runs = (list(run) for flag, run in groups if flag == "1")
    return [Span(starts[run[0]], ends[run[-1]], "positive", item) for run in runs]
