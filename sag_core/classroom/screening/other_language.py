"""Answers in a language unlike that of the rest of the class."""

import unicodedata
from collections import Counter
from collections.abc import Sequence
from functools import cache
from statistics import median

from sag_core.classroom.screening.answer_text import AnswerText

_USUAL_SHARE = 0.2
_SCRIPTS_OF_TERMS = ("LATIN", "GREEK")
"""Formulas and terms such as DNA are written in these, whatever the language."""
_SHARE_BESIDE_TERMS = 0.25
"""With this share of its words in the class's own script, the others are taken for terms."""
_WORDS_OF_A_SENTENCE = 3
_WORDS_TO_JUDGE_LANGUAGE = 7
_KNOWN_SHARE = 0.5
_SHARE_OF_USUAL_STOP_WORDS = 0.45


@cache
def _script_of(letter: str) -> str:
    name = unicodedata.name(letter, "?").replace("-", " ").split()[0]
    return "CJK" if name in ("HIRAGANA", "KATAKANA") else name


def _words_by_script(text: AnswerText) -> Counter[str]:
    return Counter(_script_of(lemma[0]) for lemma in text.lemmas if lemma[:1].isalpha())


def main_script(text: AnswerText) -> str:
    """The script in which most of the words start, such as "LATIN". Empty if there are none."""
    starts = _words_by_script(text)
    return max(starts, key=starts.__getitem__, default="")


class ClassLanguage:
    """The scripts that a question and its answers are in, and their usual share of stop words."""

    def __init__(self, stated: AnswerText, answers: Sequence[AnswerText]) -> None:
        counts = Counter(map(main_script, answers))
        fewest = min(max(2, _USUAL_SHARE * len(answers)), max(counts.values(), default=0))
        usual = {script for script, count in counts.items() if count >= fewest}
        self._scripts = (usual | {main_script(stated)}) - {""}
        shares = [t.stop_share for t in (stated, *answers) if len(t.stems) >= _WORDS_OF_A_SENTENCE]
        self.stop_share = median(shares) if shares else 0.0

    def is_unlike(self, text: AnswerText, known_share: float) -> bool:
        """Whether the class knows few of the text's words, and it has another script or lacks
        their stop words. `known_share` is the share of its content words that the class uses."""
        if known_share >= _KNOWN_SHARE or not self._scripts:
            return False
        script, counts = main_script(text), _words_by_script(text)
        in_own_script = sum(
            counts[class_script] for class_script in self._scripts - set(_SCRIPTS_OF_TERMS)
        )
        has_terms = any(counts[other] for other in _SCRIPTS_OF_TERMS)
        if has_terms and in_own_script >= _SHARE_BESIDE_TERMS * counts.total():
            return False
        if script and script not in self._scripts:
            words = sum(len(stem) > 1 for stem in text.stems)
            return script not in _SCRIPTS_OF_TERMS or words >= _WORDS_OF_A_SENTENCE
        return (
            len(text.stems) >= _WORDS_TO_JUDGE_LANGUAGE
            and text.stop_share < _SHARE_OF_USUAL_STOP_WORDS * self.stop_share
        )
