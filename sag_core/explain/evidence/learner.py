"""The fits of `evidence` to one data set: made when first needed, or by a job if that is slow."""

import hashlib
import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from uuid import uuid4

from sag_core.errors import disk_errors
from sag_core.explain.evidence.built_in import WordUsage
from sag_core.explain.evidence.fitting import FOLDS, Fit, fit_folds, fold_of, letters_of, sample
from sag_core.explain.explanation import Case
from sag_core.explain.gold import Gold
from sag_core.progress import SILENT, Progress
from sag_core.records import AnswerKey, Question
from sag_core.rubric import Matcher
from sag_core.rubric.semantic import SemanticMatcher
from sag_core.store.database.codec import read_record, write_record
from sag_core.store.datasets import Dataset
from sag_core.store.disk.cache import cache_folder
from sag_core.text import SPLITTER_VERSION

QUICK_WORDS = 2_500
"""A page fits up to so many content words itself, which takes less time than starting a job."""
_VERSION = 1
"""Raise it when the features or the fitting change, so that stored fits are made again."""


@dataclass(frozen=True)
class _StoredFits:
    fits: dict[int, Fit]


class Learner:
    """Gives each answer the fit to a data set's annotations that has not seen that answer.

    Like its `dataset`, it is for one revision, and for one visitor's private annotations.
    """

    def __init__(
        self, dataset: Dataset, gold: Gold, matcher_for: Callable[[Question], Matcher]
    ) -> None:
        self.gold = gold
        self._dataset = dataset
        self._matcher_for = matcher_for
        self._cases = sample(gold.cases)
        self._questions = {case.answer.question_id: case.question for case in self._cases}
        self._fits: dict[Path, dict[int, Fit]] = {}
        self._lock = threading.Lock()
        self._fold_by_text = {letters_of(case): fold_of(case) for case in self._cases}
        self._fold_by_key: dict[AnswerKey, int] = {c.answer.key: fold_of(c) for c in self._cases}

    @property
    def is_sampled(self) -> bool:
        """Whether there are more annotated answers than it learns from."""
        return len(self._cases) < sum(bool(case.passage.content) for case in self.gold.cases)

    def needs_job(self) -> bool:
        """Return whether fitting is too slow for a page, and no job has stored the fits yet."""
        return self._is_slow and (file := self._file()) not in self._fits and not file.exists()

    def fits_for(self, cases: Sequence[Case], usage: WordUsage) -> list[Fit | None]:
        """Return the fit that saw neither the answer, even if it is edited, nor a copy of it.

        It is None where the other answers' highlights showed no pattern.
        """
        with self._lock:
            if (file := self._file()) not in self._fits:
                self._fits[file] = (
                    read_record(file, _StoredFits).fits
                    if file.exists()
                    else fit_folds(self._cases, self.gold, self._matcher_for, usage)
                )
        by_text = (self._fold_by_text.get(letters_of(case), FOLDS) for case in cases)
        return [
            self._fits[file].get(self._fold_by_key.get(case.answer.key, fold))
            for case, fold in zip(cases, by_text, strict=True)
        ]

    def store(self, usage: WordUsage, progress: Progress = SILENT) -> None:
        """Fit the annotations for the pages, in place of the fits to earlier ones."""
        file = self._file()
        fits = fit_folds(self._cases, self.gold, self._matcher_for, usage, progress)
        with disk_errors():
            file.parent.mkdir(parents=True, exist_ok=True)
            write_record(unfinished := file.with_name(uuid4().hex), _StoredFits(fits))
            unfinished.replace(file)
            for outdated in set(file.parent.glob("*.json")) - {file}:
                outdated.unlink(missing_ok=True)

    @cached_property
    def _is_slow(self) -> bool:
        return sum(len(case.passage.content) for case in self._cases) > QUICK_WORDS

    @cached_property
    def _contents(self) -> str:
        """A digest of what the fits are made from. The revision stands for the other answers."""
        annotations = [self.gold.of(case) for case in self._cases]
        return _digest(_VERSION, SPLITTER_VERSION, self._dataset.revision, annotations)

    def _file(self) -> Path:
        """Return the file of the fits, in a folder for each way of reading the answers.

        It changes once the right matcher replaces a stand-in. Fits to the published annotations
        are the operator's, and all visitors share them.
        """
        dataset, reading = self._dataset, set[object]()
        for question in self._questions.values():
            matcher = self._matcher_for(question)
            vectors = matcher.vectors.checksum if isinstance(matcher, SemanticMatcher) else ""
            reading.add((question.language, matcher.name, vectors))
        is_shared = dataset.is_read_only and not dataset.private_revision
        folder = cache_folder(
            dataset.workspace.operators if is_shared else dataset.workspace, dataset.id
        )
        counts_negations = any(case.counts_negations for case in self._cases[:1])
        way = _digest(sorted(map(repr, reading)), counts_negations)
        return folder / f"evidence-{way}" / f"{self._contents}.json"


def _digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:24]
