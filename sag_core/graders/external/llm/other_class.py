"""Telling an LLM grader that it grades another data set's answers than those of its run."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar

from sag_core.graders.external.llm.names import also_masking, known_names
from sag_core.records import Answer
from sag_core.store.contents.names import load_name_hashes
from sag_core.store.datasets import Dataset

_GRADED_CLASS: ContextVar[Dataset | None] = ContextVar("graded_class", default=None)


@contextmanager
def grading_class(dataset: Dataset, answers: Sequence[Answer]) -> Iterator[None]:
    """Mask this data set's names within the block, and cache replies so that they go with it."""
    token = _GRADED_CLASS.set(dataset)
    try:
        with also_masking(load_name_hashes(dataset).with_names(known_names(answers))):
            yield
    finally:
        _GRADED_CLASS.reset(token)


def graded_class() -> Dataset | None:
    """Return the data set that `grading_class` has named, if any."""
    return _GRADED_CLASS.get()
