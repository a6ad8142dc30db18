"""Porter's second English stemmer, with exactly the stems that NLTK's `EnglishStemmer` gives.

Trained runs hold these stems as features, so they must never change. PyStemmer's differ, as in
"organiz" for "organ". NLTK imports SciPy's statistics and scikit-learn, which would double the
time of a command.
"""

import re

_VOWELS = "aeiouy"
_EXCEPTIONS = {
    **{"skis": "ski", "skies": "sky", "dying": "die", "lying": "lie", "tying": "tie"},
    **{"idly": "idl", "gently": "gentl", "ugly": "ugli", "early": "earli", "only": "onli"},
    "singly": "singl",
    **{word: word for word in ("sky", "news", "howe", "atlas", "cosmos", "bias", "andes")},
    **{
        noun + ending: noun
        for noun in ("inning", "outing", "canning", "herring", "earring")
        for ending in ("", "s")
    },
    **{
        verb + ending: verb
        for verb in ("proceed", "exceed", "succeed")
        for ending in ("", "s", "ed", "ing")
    },
}
_APOSTROPHES = str.maketrans("’‘‛", "'''")
_CONSONANT_Y = re.compile(r"(^|[aeiouy])y")
_SYLLABLE = re.compile(r"[aeiouy][^aeiouy]")
_FIRST_SYLLABLE = re.compile(r"^(?:gener|commun|arsen)|[aeiouy][^aeiouy]")
_SHORT_SYLLABLE = re.compile(r"[^aeiouy][aeiouy][^aeiouywxY]")
_DOUBLES = ("bb", "dd", "ff", "gg", "mm", "nn", "pp", "rr", "tt")

# Each step takes the first of its suffixes that the word has. A value is the number of letters
# to cut and the letters to add.
_STEP_2 = {
    **{"ization": (7, "ize"), "ational": (7, "ate"), "fulness": (4, ""), "ousness": (7, "ous")},
    **{"iveness": (7, "ive"), "tional": (2, ""), "biliti": (6, "ble"), "lessli": (2, "")},
    **{"entli": (2, ""), "ation": (5, "ate"), "alism": (5, "al"), "aliti": (5, "al")},
    **{"ousli": (5, "ous"), "iviti": (5, "ive"), "fulli": (2, ""), "enci": (1, "e")},
    **{"anci": (1, "e"), "abli": (1, "e"), "izer": (4, "ize"), "ator": (4, "ate")},
    **{"alli": (4, "al"), "bli": (3, "ble"), "ogi": (1, ""), "li": (2, "")},
}
_STEP_3 = {
    **{"ational": (7, "ate"), "tional": (2, ""), "alize": (3, ""), "icate": (5, "ic")},
    **{"iciti": (5, "ic"), "ative": (5, ""), "ical": (4, "ic"), "ness": (4, ""), "ful": (3, "")},
}
_STEP_4 = (
    *("ement", "ance", "ence", "able", "ible", "ment", "ant", "ent", "ism", "ate", "iti", "ous"),
    *("ive", "ize", "ion", "al", "er", "ic"),
)
_ONLY_AFTER = {"ogi": "l", "li": "cdeghkmnrt", "ion": "st"}


def _after(syllable: re.Pattern[str], text: str) -> str:
    found = syllable.search(text)
    return text[found.end() :] if found else ""


def _has_vowel(text: str) -> bool:
    return any(letter in _VOWELS for letter in text)


class _Word:
    """A word that is being cut, with Porter's regions: its end after one syllable, and two."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.r1 = _after(_FIRST_SYLLABLE, text)
        self.r2 = _after(_SYLLABLE, self.r1)

    def suffix(self, *suffixes: str) -> str:
        """Return the first of the suffixes that the word has, or "" for none."""
        return next(filter(self.text.endswith, suffixes), "")

    def may_lose(self, suffix: str, region: str) -> bool:
        """Return whether the suffix is within the region, and after a letter that allows it."""
        if not (suffix and region.endswith(suffix)):
            return False
        return suffix not in _ONLY_AFTER or self.text[-len(suffix) - 1] in _ONLY_AFTER[suffix]

    def cut(self, count: int, ending: str = "") -> None:
        """Put `ending` in place of the last `count` letters. A shorter region becomes empty."""
        self.text, self.r1, self.r2 = (
            part[:-count] + ending if len(part) >= count else ""
            for part in (self.text, self.r1, self.r2)
        )


def english_stem(lemma: str) -> str:
    """Return the stem of an English word, such as "condens" for "condensation"."""
    text = lemma.lower()
    if len(text) <= 2 or text in _EXCEPTIONS:
        return _EXCEPTIONS.get(text, text)
    word = _Word(_CONSONANT_Y.sub(r"\1Y", text.translate(_APOSTROPHES).removeprefix("'")))
    _cut_plural(word)
    _cut_tense(word)
    if len(word.text) > 2 and word.text[-1] in "yY" and word.text[-2] not in _VOWELS:
        word.cut(1, "i")
    _cut_derivation(word)
    _cut_last_letter(word)
    return word.text.replace("Y", "y")


def _cut_plural(word: _Word) -> None:
    if possessive := word.suffix("'s'", "'s", "'"):
        word.cut(len(possessive))
    suffix = word.suffix("sses", "ied", "ies", "us", "ss", "s")
    if suffix in ("sses", "ied", "ies"):
        word.cut(2 if suffix == "sses" or len(word.text) > 4 else 1)
    elif suffix == "s" and _has_vowel(word.text[:-2]):
        word.cut(1)


def _cut_tense(word: _Word) -> None:
    suffix = word.suffix("eedly", "ingly", "edly", "eed", "ing", "ed")
    if suffix.startswith("eed"):
        if word.r1.endswith(suffix):
            word.cut(len(suffix), "ee")
    elif suffix and _has_vowel(word.text[: -len(suffix)]):
        word.cut(len(suffix))
        is_short = _SHORT_SYLLABLE.fullmatch(word.text[-3:]) or _SYLLABLE.fullmatch(word.text)
        if word.text.endswith(("at", "bl", "iz")):
            word.text, word.r1 = word.text + "e", word.r1 + "e"
            if len(word.text) > 5 or len(word.r1) >= 3:
                word.r2 += "e"
        elif word.text.endswith(_DOUBLES):
            word.cut(1)
        elif is_short and not word.r1:
            word.text += "e"


def _cut_derivation(word: _Word) -> None:
    if word.may_lose(suffix := word.suffix(*_STEP_2), word.r1):
        word.cut(*_STEP_2[suffix])
        if _STEP_2[suffix][1] in ("ate", "ive"):
            word.r2 = word.r2 or "e"
    suffix = word.suffix(*_STEP_3)
    if word.may_lose(suffix, word.r2 if suffix == "ative" else word.r1):
        word.cut(*_STEP_3[suffix])
    if word.may_lose(suffix := word.suffix(*_STEP_4), word.r2):
        word.cut(len(suffix))


def _cut_last_letter(word: _Word) -> None:
    text = word.text
    is_after_long_syllable = len(text) >= 4 and not _SHORT_SYLLABLE.fullmatch(text[-4:-1])
    is_silent_e = word.r2.endswith("e") or (word.r1.endswith("e") and is_after_long_syllable)
    if is_silent_e or (word.r2.endswith("l") and text[-2] == "l"):
        word.cut(1)
