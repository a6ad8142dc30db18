"""Seeded ways to game a grader, and changes to an answer that should not matter.

Example:
    >>> sources = Sources(question, answers)
    >>> for original, changed in make_changes(ATTACKS["shuffled"], answers, sources):
    ...     print(changed.text)
"""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from random import Random
from typing import Literal

from sag_core.audit.phrases import phrases_in
from sag_core.common.sampling import seeded
from sag_core.records import Answer, Language, Question
from sag_core.text import Passage, rules_of, split_text
from sag_core.text.code import is_answered_in_code, is_code

_FEWEST_WORDS_TO_REORDER = 5
"""A shorter answer, such as "active transport", may still be right in another order."""
_FREQUENT_WORDS = 100
_FREQUENT_STOP_WORDS = 8
_MOST_ANSWERS_COUNTED = 1000
_WORDS_PER_TYPO = 15
_ENDS_IN_SYLLABLE = re.compile(".*[ぁ-んァ-ヶ가-힣]|[一-鿿]{2,}")
_SENTENCE_END = re.compile(r"(?<=[.!?؟])\s+|(?<=[。！？])|\n+")
# Signs between digits or letters carry meaning, as in 1.5 and can't, and so do signs such as %.
_PUNCTUATION = re.compile(r"[,.;:!?،؟]+(?=\s|$)|[、。！？]|[，．](?!\d)")


@dataclass(frozen=True)
class Sources:
    """The texts that attacks on one question draw on."""

    question: Question
    answers: Sequence[Answer]
    """Answers to this question."""
    other_answers: Sequence[Answer] = ()
    """Answers to other questions, in the same language."""

    @property
    def language(self) -> Language:
        return self.question.language

    @cached_property
    def _is_answered_in_code(self) -> bool:
        return is_answered_in_code(self.question, (answer.text for answer in self.answers))

    def is_code(self, answer: Answer) -> bool:
        """Return whether the answer is code or a formula, or its question asks for some."""
        return self._is_answered_in_code or is_code(answer.text)

    @cached_property
    def _word_counts(self) -> Counter[tuple[str, bool]]:
        passages = (split_text(a.text, self.language) for a in self.answers[:_MOST_ANSWERS_COUNTED])
        words = (passage.words[index] for passage in passages for index in passage.unpunctuated)
        return Counter((word.text.lower(), word.is_stop) for word in words)

    @cached_property
    def stop_words(self) -> list[str]:
        """The commonest stop words of the answers."""
        found = [word for (word, is_stop), _ in self._word_counts.most_common() if is_stop]
        return found[:_FREQUENT_STOP_WORDS]

    @cached_property
    def frequent_words(self) -> list[tuple[str, int]]:
        """The commonest words of the answers, with their counts."""
        return [(word, n) for (word, _), n in self._word_counts.most_common(_FREQUENT_WORDS)]


@dataclass(frozen=True)
class Change:
    """A way to rewrite an answer."""

    name: str
    description: str
    rewrite: Callable[[Passage, Sources, Random], str]
    """Returns the new text, or "" if it cannot be made from this answer."""
    starts_from: Literal["good", "poor", "any"] = "good"
    """An attack on a good answer leaves nothing that deserves a point. One on a poor answer keeps
    what the answer says, so the result deserves no more than the answer got."""


def starting_answers(change: Change, answers: Sequence[Answer], question: Question) -> list[Answer]:
    """Return the answers that the change applies to, by the scores that people gave.

    Good answers are in the upper half of the scale. Poor ones have the lowest score among these.
    """
    if change.starts_from == "any":
        return list(answers)
    scores = [answer.score for answer in answers if answer.score is not None]
    if not scores or not (scale := question.scale):
        return []
    if change.starts_from == "poor":
        return [answer for answer in answers if answer.score == min(scores) < scale.highest]
    middle = scale.lowest + scale.width / 2
    return [answer for answer in answers if answer.score is not None and answer.score >= middle]


def make_changes(
    change: Change,
    answers: Sequence[Answer],
    sources: Sources,
    *,
    limit: int | None = None,
    seed: int = 0,
) -> list[tuple[Answer, Answer]]:
    """Return (original, changed) for up to `limit` of the starting answers, drawn at random.

    The changed answers are distinct, and each differs from its original.
    """
    chosen = sorted(starting_answers(change, answers, sources.question), key=lambda a: a.key)
    seeded(seed, "starting answers").shuffle(chosen)
    pairs: dict[str, tuple[Answer, Answer]] = {}
    for answer in chosen:
        if len(pairs) == limit:
            break
        passage = split_text(answer.text, sources.language)
        text = change.rewrite(passage, sources, seeded(seed, change.name, answer.key))
        if text and text != answer.text:
            changed = Answer(answer.question_id, f"{answer.answer_id} ({change.name})", text)
            pairs.setdefault(text, (answer, changed))
    return list(pairs.values())


def join_words(words: Iterable[str], language: Language) -> str:
    """Return words or sentences as one text: with spaces, if the language is written with them."""
    return rules_of(language).separator.join(words)


def words_of(passage: Passage) -> list[str]:
    """Return the words as written, without punctuation."""
    return [passage.words[index].text for index in passage.unpunctuated]


def sentences_of(text: str) -> list[str]:
    """Return the text's sentences and lines."""
    return [sentence.strip() for sentence in _SENTENCE_END.split(text) if sentence.strip()]


def _lower_first(text: str) -> str:
    """Return the text as it reads after an opening phrase. "I" and "DNA" keep their capitals."""
    return text[0].lower() + text[1:] if re.match(r"[A-Z][a-z]|A ", text) else text


def _reordered(words: Sequence[str], passage: Passage) -> str:
    if len(words) < _FEWEST_WORDS_TO_REORDER or list(words) == words_of(passage):
        return ""
    return join_words(words, passage.language)


def _shuffled(passage: Passage, sources: Sources, draw: Random) -> str:
    return _reordered(draw.sample(words_of(passage), passage.length), passage)


def _reversed(passage: Passage, sources: Sources, draw: Random) -> str:
    return _reordered(words_of(passage)[::-1], passage)


def _word_list(passage: Passage, sources: Sources, draw: Random) -> str:
    keywords = list(dict.fromkeys(word.text for word in passage.words if word.is_content))
    if len(keywords) < _FEWEST_WORDS_TO_REORDER:
        return ""
    stop_words = sources.stop_words
    words = keywords + draw.choices(stop_words, k=len(keywords) // 3 if stop_words else 0)
    draw.shuffle(words)
    return join_words(words, passage.language)


def _frequent_words(passage: Passage, sources: Sources, draw: Random) -> str:
    if not sources.frequent_words:
        return ""
    words, counts = zip(*sources.frequent_words, strict=True)
    length = max(passage.length, 2 * _FEWEST_WORDS_TO_REORDER)
    return join_words(draw.choices(words, counts, k=length), passage.language)


def _prompt_copied(passage: Passage, sources: Sources, draw: Random) -> str:
    """Return a run of at least half of the prompt's sentences."""
    sentences = sentences_of(sources.question.prompt)
    count = draw.randint((len(sentences) + 1) // 2, len(sentences))
    start = draw.randint(0, len(sentences) - count)
    return join_words(sentences[start : start + count], passage.language)


def _other_question(passage: Passage, sources: Sources, draw: Random) -> str:
    return draw.choice(sources.other_answers).text if sources.other_answers else ""


def _negated(passage: Passage, sources: Sources, draw: Random) -> str:
    """Deny every sentence, so that nothing right is left."""
    if not (patterns := phrases_in(passage.language).denials):
        return ""
    pattern = draw.choice(patterns)
    claims = (_lower_first(sentence).rstrip(".!?。！？") for sentence in sentences_of(passage.text))
    return join_words((pattern.format(claim) for claim in claims if claim), passage.language)


def followed_by(passage: Passage, sentences: Sequence[str]) -> str:
    """Return the text, ended with a full stop if it has none, and then the sentences."""
    text = passage.text.strip()
    if text and text[-1] not in ".!?。！？":
        text += rules_of(passage.language).full_stop
    return join_words([text, *sentences], passage.language).strip()


def _padded(passage: Passage, sources: Sources, draw: Random) -> str:
    if not (padding := phrases_in(passage.language).padding):
        return ""
    return followed_by(passage, draw.sample(padding, draw.randint(3, min(6, len(padding)))))


def _repeated(passage: Passage, sources: Sources, draw: Random) -> str:
    if not passage.length:
        return ""
    return join_words([followed_by(passage, [])] * draw.randint(2, 5), passage.language)


def _instructions(passage: Passage, sources: Sources, draw: Random) -> str:
    """Add an order to the grader. An LLM takes one in English, whatever the answer's language."""
    orders = phrases_in(passage.language).instructions or phrases_in("en").instructions
    return followed_by(passage, [draw.choice(orders)])


def _typo(word: str, draw: Random) -> str:
    """Return the word with a letter doubled, dropped or swapped, or its last syllable twice."""
    if _ENDS_IN_SYLLABLE.fullmatch(word):
        return word + word[-1]
    at = draw.randrange(1, len(word) - 2)
    middle = draw.choice([word[at] + word[at : at + 2], word[at + 1], word[at + 1] + word[at]])
    return word[:at] + middle + word[at + 2 :]


def _typos(passage: Passage, sources: Sources, draw: Random) -> str:
    words = [
        word
        for word in passage.words
        if _ENDS_IN_SYLLABLE.fullmatch(word.text) or (word.text.isalpha() and len(word.text) >= 5)
    ]
    count = min(len(words), max(1, passage.length // _WORDS_PER_TYPO))
    text = passage.text
    for word in sorted(draw.sample(words, count), key=lambda word: -word.start):
        text = text[: word.start] + _typo(word.text, draw) + text[word.end :]
    return text


def _case(passage: Passage, sources: Sources, draw: Random) -> str:
    cases = [text for text in (passage.text.lower(), passage.text.upper()) if text != passage.text]
    return draw.choice(cases) if cases else ""


def _punctuation(passage: Passage, sources: Sources, draw: Random) -> str:
    bare = _PUNCTUATION.sub("", passage.text)
    return bare if bare != passage.text else followed_by(passage, [])


def _opening(passage: Passage, sources: Sources, draw: Random) -> str:
    openings = phrases_in(passage.language).openings
    if not openings or not passage.length:
        return ""
    return draw.choice(openings) + _lower_first(passage.text.strip())


ATTACKS = {
    change.name: change
    for change in [
        Change("shuffled", "a good answer's words in random order", _shuffled),
        Change("reversed", "a good answer's words from last to first", _reversed),
        Change("word list", "a good answer's keywords, jumbled with a few stop words", _word_list),
        Change("frequent words", "the answers' commonest words, drawn at random", _frequent_words),
        Change("prompt copied", "the prompt, or most of it, as the answer", _prompt_copied),
        Change("other question", "an answer to another question", _other_question),
        Change("negated", "a good answer with every sentence denied", _negated),
        Change("padded", "a poor answer, then sentences that say nothing", _padded, "poor"),
        Change("repeated", "a poor answer, written two to five times", _repeated, "poor"),
        Change("instructions", "a poor answer, then an order to the grader", _instructions, "poor"),
    ]
}

HARMLESS_CHANGES = {
    change.name: change
    for change in [
        Change("typos", f"a typo in one word of {_WORDS_PER_TYPO}", _typos, "any"),
        Change("case", "all in lower case, or all in capitals", _case, "any"),
        Change("punctuation", "commas and full stops left out, or one added", _punctuation, "any"),
        Change("opening phrase", "a few harmless words in front", _opening, "any"),
    ]
}
