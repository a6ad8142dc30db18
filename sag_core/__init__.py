"""SAG Lens: explainable short-answer grading. docs/reference/library.md describes these calls.

Example:
    >>> import sag_core as sag
    >>> run = sag.load(frame, name="class").train("quick")
    >>> run.evaluate()
"""

import os
from importlib import import_module
from typing import TYPE_CHECKING

from sag_core.errors import SagError

if TYPE_CHECKING:
    from sag_core.api.comparison import AnswerComparison
    from sag_core.api.dataset import Dataset, open_dataset
    from sag_core.api.hand_back import HandBack
    from sag_core.api.loading import fetch, load
    from sag_core.api.marking import Marking
    from sag_core.api.results import Results
    from sag_core.api.run import Run
    from sag_core.api.workspace import list_datasets, open_run
    from sag_core.training.calls import allow_calls

# Hugging Face's client would otherwise call its Hub even to read a model that is on this machine.
os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")

__all__ = [
    "AnswerComparison",
    "Dataset",
    "HandBack",
    "Marking",
    "Results",
    "Run",
    "SagError",
    "allow_calls",
    "fetch",
    "list_datasets",
    "load",
    "open_dataset",
    "open_run",
]

_MODULES = {
    "AnswerComparison": "api.comparison",
    "Dataset": "api.dataset",
    "HandBack": "api.hand_back",
    "Marking": "api.marking",
    "Results": "api.results",
    "Run": "api.run",
    "allow_calls": "training.calls",
    "fetch": "api.loading",
    "list_datasets": "api.workspace",
    "load": "api.loading",
    "open_dataset": "api.dataset",
    "open_run": "api.workspace",
}

if not TYPE_CHECKING:
    # Imported on first use, so that `sag --help` does not wait for pandas and SQLAlchemy.
    def __getattr__(name: str) -> object:
        if name not in _MODULES:
            raise AttributeError(f"module 'sag_core' has no attribute {name!r}")
        return getattr(import_module(f"sag_core.{_MODULES[name]}"), name)

    def __dir__() -> list[str]:
        return __all__
