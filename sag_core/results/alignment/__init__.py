"""The results of the Alignment page. Importing a module here declares the results in it."""

from sag_core.results.alignment import verdict  # isort: skip  # first, so that it leads
from sag_core.results.alignment import agreement, by_group, diagnostics, faithfulness
from sag_core.results.alignment.subject import AlignmentResults

__all__ = ["AlignmentResults", "agreement", "by_group", "diagnostics", "faithfulness", "verdict"]
