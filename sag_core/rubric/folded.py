"""An answer without differences of case, width or spacing, and literal search in it."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from dataclasses import dataclass

from sag_core.records import Language
from sag_core.text import Passage, rules_of


def fold_phrase(text: str, language: Language) -> str:
    """Return a phrase as it would stand in a `FoldedPassage`, where spaces may mean nothing."""
    rules = rules_of(language)
    return rules.separator.join(rules.fold(text).split())


@dataclass(frozen=True)
class FoldedPassage:
    """A passage's text in one case and width, with single spaces, and its words' offsets."""

    text: str
    language: Language
    starts: list[int]
    """Where each word of the passage starts in `text`."""
    ends: list[int]

    @classmethod
    def of(cls, passage: Passage) -> "FoldedPassage":
        separator = rules_of(passage.language).separator
        pieces: list[str] = []
        starts, ends = [], []
        length = previous_end = 0
        for word in passage.words:
            if pieces and word.start > previous_end and separator:
                pieces.append(separator)
                length += 1
            is_folded = word.text == word.lemma and word.text.isascii() and word.text.isalnum()
            pieces.append(word.text if is_folded else fold_phrase(word.text, passage.language))
            starts.append(length)
            length += len(pieces[-1])
            ends.append(length)
            previous_end = word.end
        return cls("".join(pieces), passage.language, starts, ends)

    def occurrences(self, phrase: str, *, inflected: bool = False) -> Iterator[range]:
        """Yield the word positions of each occurrence of a folded phrase, if asked with any ending.

        It must start and end with a word, unless the language says otherwise.
        """
        rules = rules_of(self.language)
        start = self.text.find(phrase) if phrase else -1
        while start >= 0:
            end = start + len(phrase)
            first, last = bisect_right(self.starts, start) - 1, bisect_left(self.ends, end)
            before, after = self.text[self.starts[first] : start], self.text[end : self.ends[last]]
            if (not before or rules.may_start_after(before, phrase)) and (
                not after
                or rules.may_end_before(after, phrase)
                or (inflected and rules.is_inflection(after))
            ):
                yield range(first, last + 1)
            start = self.text.find(phrase, start + 1)
