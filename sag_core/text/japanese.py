"""Japanese words, by fugashi with unidic-lite, and stop words by part of speech."""

import re
import threading
from dataclasses import replace
from functools import cache
from typing import Any

from sag_core.text.normalize import fold, normalize
from sag_core.text.passage import Word

_STOP_PARTS = frozenset({"助詞", "助動詞", "接続詞", "連体詞", "代名詞", "感動詞"})
# UniDic files these light verbs and formal nouns under open classes.
_STOP_LEMMAS = frozenset(
    {"為る", "有る", "居る", "成る", "無い", "仕舞う", "言う", "因る", "事", "物", "為", "様", "方"}
)
# MeCab skips some white space and stops at NUL, so it is given only the runs between them.
_RUN = re.compile(r"[^\s\0]+|\0")
_TAGGER_LOCK = threading.Lock()


@cache
def _tagger() -> Any:
    import fugashi
    import unidic_lite

    return fugashi.Tagger(f'-d "{unidic_lite.DICDIR}" -r "{unidic_lite.DICDIR}/mecabrc"')


def _morphemes(run: str) -> list[tuple[str, str, str]]:
    """(surface, lemma, part of speech), copied at once: nodes change at the next parse."""
    if run == "\0":
        return [(run, run, "補助記号")]
    with _TAGGER_LOCK:
        return [
            (node.surface, node.feature.lemma or fold(node.surface), node.feature.pos1)
            for node in _tagger()(run)
        ]


def split_japanese(text: str) -> tuple[Word, ...]:
    # The dictionary knows ガス but not ｶﾞｽ, so the normalised text is what gets parsed.
    normalized = normalize(text)
    words: list[Word] = []
    for run in _RUN.finditer(normalized.text):
        position = run.start()
        for surface, lemma, part in _morphemes(run[0]):
            position = normalized.text.index(surface, position)
            start, end = normalized.original_range(position, position + len(surface))
            position += len(surface)
            if words and start < words[-1].end:  # one character, such as ㈱, became several words
                words[-1] = replace(words[-1], end=end, text=text[words[-1].start : end])
            else:
                is_stop = part in _STOP_PARTS or lemma in _STOP_LEMMAS
                words.append(Word(start, end, text[start:end], lemma, is_stop, part))
    return tuple(words)
