"""An answer's overlapping phrases, which are compared with the ideas one by one."""

from math import ceil

import numpy as np

from sag_core.graders.reference.clauses import Range, sentences, word_ranges

_WORDS_IN_A_PHRASE = 7
_MOST_WORDS_APART = 4
LONG_TEXT = 45
"""A text of more words is long. It is read sentence by sentence, and its phrases overlap less."""
_MOST_PHRASES = 150
"""Of one text, which is about 1,000 words. A longer one has longer phrases."""


def phrases_of(text: str) -> list[Range]:
    """Return runs of a few words, which cover the text and stay within its sentences."""
    by_sentence = [word_ranges(text, sentence) for sentence in sentences(text)]
    if len(by_sentence) > _MOST_PHRASES:
        by_sentence = [[word for words in by_sentence for word in words]]
    count = sum(map(len, by_sentence))
    length = _WORDS_IN_A_PHRASE * ceil(count / _WORDS_IN_A_PHRASE / _MOST_PHRASES)
    apart = length if count > LONG_TEXT else _MOST_WORDS_APART
    phrases = []
    for words in by_sentence:
        last = max(0, len(words) - length)
        for first in np.linspace(0, last, ceil(last / apart) + 1).round().astype(int):
            phrases.append((words[first][0], words[first : first + length][-1][1]))
    return phrases or [(0, len(text))]
