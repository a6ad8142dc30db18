"""The few words in which an answer states an idea."""

from collections.abc import Sequence

from sag_core.graders.reference.clauses import Range
from sag_core.graders.reference.phrases import Claim
from sag_core.records import Question


def stating_words(
    question: Question, text: str, wording: str, phrases: Sequence[Range], claim: Claim
) -> list[Range]:
    """Return the words that come closest to stating the idea."""
    return [phrases[int((claim.cosines + claim.shares).argmax())]]
