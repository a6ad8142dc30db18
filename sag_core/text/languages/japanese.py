"""Japanese: words by fugashi with unidic-lite, and grammar from their parts of speech."""

import re
import threading
from collections.abc import Iterator, Mapping
from functools import cache, cached_property
from typing import Any

from sag_core.text.grammar import Break, Denial, Form, Kind, Scope
from sag_core.text.languages.english import ENGLISH
from sag_core.text.languages.rules import LanguageRules
from sag_core.text.normalize import fold, normalize
from sag_core.text.passage import Passage, Word

_STOP_PARTS = frozenset({"助詞", "助動詞", "接続詞", "連体詞", "代名詞", "感動詞"})
# UniDic files these light verbs and formal nouns under open classes.
_STOP_LEMMAS = frozenset(
    {"為る", "有る", "居る", "成る", "無い", "仕舞う", "言う", "因る", "事", "物", "為", "様", "方"}
)
# MeCab skips some white space and stops at NUL, so it is given only the runs between them.
_RUN = re.compile(r"[^\s\0]+|\0")
_TAGGER_LOCK = threading.Lock()
_NEGATIVE_KANJI = frozenset("非不無未")
_FILLERS = frozenset({"訳", "筈", "思う", "限る"})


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


def _split(text: str) -> tuple[Word, ...]:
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
                words[-1] = words[-1]._replace(end=end, text=text[words[-1].start : end])
            else:
                is_stop = part in _STOP_PARTS or lemma in _STOP_LEMMAS
                words.append(Word(start, end, text[start:end], lemma, is_stop, part))
    return tuple(words)


class Japanese(LanguageRules):
    """Japanese. Its words in Latin letters are read as English."""

    reads_english_numbers = True
    full_stop = "。"
    noun_tag = "名詞"
    word_pieces = ENGLISH.word_pieces
    marker_follows = True

    @cached_property
    def kinds(self) -> Mapping[str, Kind]:
        return ENGLISH.kinds

    @cached_property
    def stop_words(self) -> frozenset[str]:
        """Only the commonest: `split` tells stop words by their part of speech."""
        return _STOP_LEMMAS | set("のはがをにとでもへや")

    def split(self, text: str) -> tuple[Word, ...]:
        return _split(text)

    def feature_stem(self, lemma: str) -> str:
        return lemma

    def _stem(self, lemma: str) -> str:
        # UniDic's lemma may have a gloss after a hyphen.
        return ENGLISH.stem(lemma) if lemma.isascii() else lemma.partition("-")[0]

    def is_inflection(self, ending: str) -> bool:
        return ENGLISH.is_inflection(ending)

    def opposed_by_affix(self, word: str) -> Iterator[str]:
        if word.isascii():
            yield from ENGLISH.opposed_by_affix(word)
        elif word[0] in _NEGATIVE_KANJI:
            yield word[1:]
        else:
            yield from (prefix + word for prefix in _NEGATIVE_KANJI)

    def form(self, passage: Passage, position: int) -> Form:
        word = passage.words[position]
        text, root = fold(word.text), self.stem(word.lemma)
        if self.is_negator(word):
            return Form(text, "not", Kind.NEGATOR)
        if word.part_of_speech in ("助詞", "助動詞"):
            return Form(text, root, Kind.PARTICLE)
        is_number = text.lstrip("-±√")[:1].isdigit() or root.isdigit()
        if is_number or ENGLISH.is_label(passage, position):
            return Form(text, root, Kind.LABEL)
        if word.part_of_speech in ("動詞", "形容詞"):
            text = root  # the encoder knows 上がる better than 上がっ
        return Form(text, root, self.kinds.get(text, Kind.OTHER if word.is_stop else Kind.CONTENT))

    def break_between(
        self, passage: Passage, positions: tuple[int, int], forms: tuple[Form, Form]
    ) -> Break:
        before, after = (passage.words[position] for position in positions)
        if passage.text[before.end : after.start].strip():
            return Break.PHRASE if before.text in ("は", "を", "も", "に", "より") else Break.CLAUSE
        if after.part_of_speech in ("助詞", "助動詞", "接尾辞") or after.lemma == "為る":
            # A cue may stop before a particle, but not inside a word's inflection.
            return Break.PHRASE if after.part_of_speech == "助詞" else Break.NONE
        if before.part_of_speech in ("名詞", "接頭辞") and after.part_of_speech == "名詞":
            return Break.NONE
        return Break.WEAK if before.text == "の" else Break.PHRASE

    def is_negator(self, word: Word) -> bool:
        return super().is_negator(word) or ENGLISH.is_negator(word)

    def negates(self, passage: Passage, position: int) -> bool:
        word = passage.words[position]
        if word.lemma in _NEGATIVE_KANJI:
            return word.part_of_speech == "接頭辞"
        return self.is_negator(word)

    def scope(self, passage: Passage, negator: int) -> Scope:
        """The predicate before the negator, its object, and a subject that is said not to exist."""
        words = passage.words
        if words[negator].part_of_speech == "接頭辞":
            if negator + 1 < len(words):
                yield negator + 1, Denial.DIRECT
            return
        predicate = self._phrase_before(passage, negator)
        yield from ((position, Denial.DIRECT) for position in range(predicate.start, negator))
        position = predicate.start
        while position and words[position - 1].part_of_speech == "副詞":
            position -= 1
        if predicate and position:
            of_existence = self.table.negation.existence.fullmatch(words[predicate[-1]].lemma)
            if words[position - 1].text in (("を", "が", "は", "も") if of_existence else ("を",)):
                yield from ((at, Denial.DIRECT) for at in self._phrase_before(passage, position))

    def _phrase_before(self, passage: Passage, end: int) -> range:
        """The nearest compound before `end`, past particles and light words like わけではない."""
        words = passage.words
        while end and (
            words[end - 1].is_stop
            or words[end - 1].lemma in _FILLERS
            or words[end - 1].text in "」』）)"
        ):
            end -= 1
        start = end
        while start and (words[start - 1].is_content or self.is_joiner(passage, start - 1)):
            is_verb = words[start - 1].part_of_speech == "動詞"
            if is_verb and start < end and words[start].part_of_speech not in ("接尾辞", "動詞"):
                break  # the end of an earlier clause
            start -= 1
        return range(start, end)
