"""Choosing the graded answers that a prompt shows as examples."""

from collections.abc import Sequence
from dataclasses import dataclass

from sag_core.records import Question
from sag_core.text.instructions import InstructionDetector
from sag_core.text.normalize import fold


@dataclass(frozen=True)
class Example:
    """A graded training answer, without its id or any other column."""

    text: str
    score: float


def _letters(text: str) -> str:
    """Return the text's letters and digits, which are the same in its duplicates."""
    return "".join(filter(str.isalnum, fold(text)))


class ExampleFinder:
    """Finds the most similar graded answers, by the cosine of their character n-grams.

    An answer that gives the grader orders is never an example.
    """

    def __init__(self, question: Question, graded: Sequence[Example], count: int) -> None:
        from sklearn.feature_extraction.text import TfidfVectorizer

        orders = InstructionDetector(question, [example.text for example in graded])
        usable = (example for example in graded if count and not orders.finds_any(example.text))
        distinct = {_letters(example.text): example for example in usable}
        distinct.pop("", None)
        self._letters, self._examples, self._count = list(distinct), list(distinct.values()), count
        self._vectorizer = TfidfVectorizer(
            analyzer="char_wb", ngram_range=(2, 4), preprocessor=fold, sublinear_tf=True
        )
        if distinct:
            self._vectors = self._vectorizer.fit_transform(
                [example.text for example in self._examples]
            )

    def similar_to(self, text: str, also_not: str = "") -> list[Example]:
        """Return a text's examples, most similar last. None duplicates it or `also_not`."""
        if not self._examples:
            return []
        cosines = (self._vectors @ self._vectorizer.transform([text]).T).toarray().ravel()
        barred = {_letters(text), _letters(also_not)}
        nearest = (-cosines).argsort(kind="stable")[: self._count + len(barred)]
        chosen = [self._examples[i] for i in nearest if self._letters[i] not in barred]
        return chosen[: self._count][::-1]
