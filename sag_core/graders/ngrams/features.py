"""An answer's hashed word n-grams, character n-grams and word pairs. Stored models rely on them."""

from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import chain
from typing import Any

import numpy as np
from rapidfuzz.distance import Postfix, Prefix

from sag_core.graders.ngrams.hashing import Bytes, Integers, murmur_hashes
from sag_core.records import Answer, Question
from sag_core.text import ENGLISH, LanguageRules, Word, passage_of, rules_of

BLOCK = 2**22
"""Each kind of feature is hashed into a block of columns of its own."""
COLUMNS = 3 * BLOCK
REACH = 6
"""No feature holds two words that are further apart than this."""
_NGRAM_REACH = 2
"""No word n-gram or character n-gram does either."""
_WORDS_IN_AN_NGRAM = (1, 2, 3)
_CHARACTERS_IN_AN_NGRAM = (2, 3, 4, 5)
_WORDS_AT_ONCE = 4000
_ROWS_AT_ONCE = 256
_LONGEST_CACHED = 40

Sparse = Any
"""A SciPy CSR matrix, [answers, features]."""
_Spans = tuple[Bytes, Integers, Integers, Integers]
"""A text, the starts and ends of some features in it, and the row that each belongs to."""


def stems(question: Question, answer: Answer) -> list[str]:
    """Return the answer's word stems. Signs stay, as in x < −1, and sentence punctuation goes."""
    rules = rules_of(question.language)
    if not splits_at_spaces(question, answer):
        return _stems_of(passage_of(answer, question.language).words, rules)
    found: list[str] = []
    for part in answer.text.split(" "):
        is_short = len(part) <= _LONGEST_CACHED
        found += _english_stems(part) if is_short else _stems_of(rules.split(part), rules)
    return found


def splits_at_spaces(question: Question, answer: Answer) -> bool:
    """Return whether the text between two spaces has the same words wherever it stands."""
    return rules_of(question.language).is_english and not answer.word_ends


@lru_cache(maxsize=65536)
def _english_stems(part: str) -> list[str]:
    return _stems_of(ENGLISH.split(part), ENGLISH)


def _stems_of(words: Iterable[Word], rules: LanguageRules) -> list[str]:
    return [rules.feature_stem(w.lemma) for w in words if w.lemma not in ".,;:!?'\"。、"]


def in_batches(texts: Iterable[list[str]]) -> Iterator[list[list[str]]]:
    """Yield the lists of stems in groups whose arrays fit the processor's cache."""
    batch: list[list[str]] = []
    size = 0
    for words in texts:
        batch.append(words)
        size += len(words)
        if size >= _WORDS_AT_ONCE or len(batch) == _ROWS_AT_ONCE:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def occurrences(texts: Sequence[list[str]]) -> tuple[Integers, Integers]:
    """Return the row and the column of every occurrence of a feature in these lists of stems."""
    of_words, of_characters, words = _ngrams(texts)
    return _hashed(of_words, of_characters, _pairs(texts, words))


def differences(
    before: Sequence[list[str]], after: Sequence[list[str]]
) -> tuple[Integers, Integers]:
    """Return `occurrences` of `before` and then `after`, less many that a row has in both.

    Most features are n-grams, and only those near the first and last changed stem can differ.
    """
    near = [_near_change(old, new) for old, new in zip(before, after, strict=True)]
    of_words, of_characters, _ = _ngrams([old for old, _ in near] + [new for _, new in near])
    both = [*before, *after]
    return _hashed(of_words, of_characters, _pairs(both, _laid_out(both)[0]))


def _near_change(old: list[str], new: list[str]) -> tuple[list[str], list[str]]:
    """Return both lists without the stems at their starts and ends that are far from any change."""
    start = Prefix.similarity(old, new)
    end = Postfix.similarity(old[start:], new[start:])
    start, end = max(0, start - _NGRAM_REACH), max(0, end - _NGRAM_REACH)
    return old[start : len(old) - end], new[start : len(new) - end]


def _hashed(*kinds: _Spans) -> tuple[Integers, Integers]:
    rows, columns = [], []
    for kind, (text, starts, ends, row) in enumerate(kinds):
        hashes = np.abs(murmur_hashes(text, starts, ends)) & (BLOCK - 1)
        columns.append(hashes + np.int64(kind * BLOCK))
        rows.append(row)
    return np.concatenate(rows), np.concatenate(columns)


def counted(rows: Integers, columns: Integers, shape: tuple[int, int]) -> Sparse:
    """Return the matrix of how often each (row, column) occurs."""
    from scipy import sparse

    cells = np.sort(rows * shape[1] + columns)
    firsts = np.flatnonzero(np.diff(cells, prepend=-1))
    counts = np.diff(firsts, append=len(cells)).astype(np.float32)
    cells = cells[firsts]
    starts = np.searchsorted(cells, row_offsets := np.arange(shape[0] + 1) * shape[1])
    cells -= row_offsets[:-1].repeat(np.diff(starts))
    return sparse.csr_matrix((counts, cells, starts), shape)


def hashed_features(question: Question, answers: Sequence[Answer]) -> Sparse:
    """Return which word n-grams, character n-grams and word pairs each answer has, as 0 or 1."""
    from scipy import sparse

    batches = in_batches(stems(question, answer) for answer in answers)
    parts = [counted(*occurrences(batch), (len(batch), COLUMNS)) for batch in batches]
    return sparse.vstack(parts, "csr").sign()


def only_columns(features: Sparse, columns: Integers) -> Sparse:
    """Return `features[:, columns]` for sorted columns, with no work for the millions left out."""
    from scipy import sparse

    kept, places = ColumnIndex(columns).find(features.indices)
    starts = np.searchsorted(kept, features.indptr)
    shape = (features.shape[0], len(columns))
    return sparse.csr_matrix((features.data[kept], places, starts), shape)


class ColumnIndex:
    """Finds hashed columns among a model's sorted ones, in constant time, with a bit for each."""

    def __init__(self, columns: Integers) -> None:
        self._bits = np.zeros(COLUMNS // 64, np.uint64)
        np.bitwise_or.at(self._bits, columns >> 6, np.uint64(1) << (columns & 63).astype(np.uint64))
        counts = np.bitwise_count(self._bits)
        self._before = counts.cumsum(dtype=np.int32) - counts

    def find(self, columns: Integers) -> tuple[Integers, Integers]:
        """Return which of `columns` the model has, by position, and their places among its."""
        groups = columns >> 6
        # The column's own bit becomes the highest, and those of later columns fall off.
        up_to = self._bits[groups] << (63 - (columns & 63)).astype(np.uint64)
        kept = np.flatnonzero(up_to >= 2**63)
        return kept, self._before[groups[kept]] + np.bitwise_count(up_to[kept]) - np.int64(1)


def _laid_out(texts: Sequence[list[str]]) -> tuple[_Spans, _Spans]:
    """Return where each word and each character lies, with all texts written out in UTF-8."""
    lines = [f" {' '.join(words)} " for words in texts]
    text = np.frombuffer("".join(lines).encode(), np.uint8)
    offsets = np.append(np.flatnonzero(text & 0xC0 != 0x80), len(text))  # of each character
    row_of_character = np.arange(len(texts)).repeat([len(line) for line in lines])

    words = list(chain.from_iterable(texts))
    counts = np.array([len(text) for text in texts])
    row_of_word = np.arange(len(texts)).repeat(counts)
    lengths = np.fromiter(map(len, words), np.int64, len(words))
    # Each word has a space after it, and each line one before it; a line of no words has two.
    ends = (lengths + 1).cumsum() - 1 + (1 + (counts == 0)).cumsum()[row_of_word]
    of_words = (text, offsets[ends - lengths], offsets[ends], row_of_word)
    return of_words, (text, offsets[:-1], offsets[1:], row_of_character)


def _ngrams(texts: Sequence[list[str]]) -> tuple[_Spans, _Spans, _Spans]:
    """Return where the word n-grams, the character n-grams and the single words lie."""

    def runs(units: _Spans, sizes: Iterable[int]) -> _Spans:
        text, starts, ends, rows = units
        first, last = _position_pairs(rows, [size - 1 for size in sizes])
        return text, starts[first], ends[last], rows[first]

    words, characters = _laid_out(texts)
    return runs(words, _WORDS_IN_AN_NGRAM), runs(characters, _CHARACTERS_IN_AN_NGRAM), words


def _position_pairs(rows: Integers, distances: Iterable[int]) -> tuple[Integers, Integers]:
    """Return the first and the second positions of all pairs that are these distances apart.

    `rows` says which text each position belongs to. No pair crosses from one text to the next.
    """
    firsts = {d: np.flatnonzero(rows[d:] == rows[: max(0, len(rows) - d)]) for d in distances}
    lasts = [first + distance for distance, first in firsts.items()]
    return np.concatenate(list(firsts.values())), np.concatenate(lasts)


def _pairs(texts: Sequence[list[str]], spans: _Spans) -> _Spans:
    """Return nearby words, two at a time in alphabetical order, with a space between."""
    text, starts, ends, rows = spans
    words = list(chain.from_iterable(texts))
    rank_of = {word: rank for rank, word in enumerate(sorted(set(words)))}
    ranks = np.fromiter(map(rank_of.__getitem__, words), np.int64, len(words))
    first, second = _position_pairs(rows, range(1, REACH + 1))
    is_in_order = ranks[first] < ranks[second]
    low, high = np.where(is_in_order, first, second), np.where(is_in_order, second, first)
    sources = np.column_stack([starts[low], starts[high]]).ravel()
    sizes = np.column_stack([ends[low] + 1, ends[high]]).ravel() - sources
    edges = np.append(0, sizes.cumsum())
    written = text[(sources - edges[:-1]).repeat(sizes) + np.arange(edges[-1])]
    return written, edges[:-1:2], edges[2::2], rows[first]
