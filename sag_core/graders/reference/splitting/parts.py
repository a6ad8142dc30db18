"""Putting a model answer's blocks and statements together as its parts."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from sag_core.graders.reference.clauses import word_count
from sag_core.graders.reference.splitting.alternatives import is_or_line, joined_by_or
from sag_core.graders.reference.splitting.outline import Block, blocks_of
from sag_core.graders.reference.splitting.phrases import Phrases, phrases_of
from sag_core.graders.reference.splitting.statements import (
    cut_at_notes,
    main_clauses,
    noted_points,
    sentences_of,
    without_connective,
    without_points,
)
from sag_core.records import Language
from sag_core.text.grammar import Kind

MOST_IDEAS = 12
"""A model answer with more parts has its shortest neighbours joined."""
_LONGEST_READ = 20_000
_WORDS_IN_A_LABEL = 5
_LEADING_ON = (Kind.SUBORDINATOR, Kind.PRONOUN)
_COLONS = (":", "：")
_OPEN_END = re.compile(r"(?:\.{3}|…|(?:etc|usw)\b).*", re.IGNORECASE)


@dataclass(frozen=True)
class Choice:
    """A list of which only some entries are needed, as in "any two of these"."""

    name: str
    needed: int


@dataclass(frozen=True)
class Part:
    """One thing that a model answer says, in its own words."""

    text: str
    points: float | None = None
    """What the text notes that it earns. None where the text notes no points for its parts."""
    choice: Choice | None = None


@dataclass
class _Section:
    """Some blocks of one kind, prose or list entries, and the heading above them."""

    heading: str
    blocks: list[Block]

    @property
    def is_list(self) -> bool:
        return bool(self.blocks) and (self.blocks[0].is_entry or len(self.blocks) > 1)


def split_model_answer(text: str, language: Language, prompt: str = "") -> list[Part]:
    """Return the parts of one model answer. The prompt may say how many of a list are needed."""
    phrases = phrases_of(language)
    sections = _sections(blocks_of(text[:_LONGEST_READ], phrases), phrases)
    has_notes = sum(len(noted_points(b.text)) for s in sections for b in s.blocks) > 1
    is_labelled = sum(bool(section.heading) for section in sections) > 1
    parts: list[Part] = []
    for number, section in enumerate(sections, 1):
        needed = _needed(section, prompt[:_LONGEST_READ] if len(sections) == 1 else "", phrases)
        texts = _texts(section, phrases, has_notes, is_choice=bool(needed))
        texts = _under_heading(section, texts, is_labelled, phrases)
        choice = Choice(f"list {number}", needed) if 0 < needed < len(texts) else None
        for part in texts:
            points = sum(noted_points(part)) if has_notes else None
            if points != 0 and any(map(str.isalnum, words := without_points(part))):
                parts.append(Part(words, points, choice))
    if not parts and any(map(str.isalnum, words := without_points(" ".join(text.split())))):
        return [Part(words)]
    return _at_most(parts)


def without_marking_notes(text: str, language: Language) -> str:
    """Return a model answer as students may read it: no points, and no notes to the marker."""
    phrases = phrases_of(language)
    lines = []
    for block in blocks_of(text, phrases):
        words = block.text
        if phrases.note.match(words):
            continue
        if not block.is_code and (phrases.note.search(words) or noted_points(words)):
            kept = (one for one in sentences_of(words) if not phrases.note.search(one))
            words = without_points(" ".join(kept))
        lines += [f"{block.label} {words}".lstrip()] if words else []
    return "\n".join(lines) or text.strip()


def _sections(blocks: Sequence[Block], phrases: Phrases) -> list[_Section]:
    sections = [_Section("", [])]
    for block, following in zip(blocks, [*blocks[1:], None], strict=False):
        listed = sections[-1].blocks
        if block.is_entry and listed and phrases.choice.search(sections[-1].heading):
            # What is nested under one entry of a choice belongs to that entry.
            is_parent = listed[-1].text.partition("\n")[0].endswith(_COLONS)
            if is_parent and block.bullet != listed[0].bullet:
                listed[-1] = replace(listed[-1], text=f"{listed[-1].text}\n{block.text}")
                continue
            if listed[0].is_entry:
                listed.append(block)
                continue
        for piece, is_heading in _with_heading_apart(block, following, phrases):
            section = sections[-1]
            is_or = is_or_line(piece.text, phrases)
            if is_heading:
                sections.append(_Section(piece.text, []))
            elif section.blocks and not is_or and _starts_section(section, piece):
                sections.append(_Section("", [piece]))
            else:
                section.blocks.append(piece)
    return [section for section in sections if section.blocks]


def _starts_section(section: _Section, block: Block) -> bool:
    is_after_list = bool(section.heading) and block.follows_gap and not block.is_entry
    return is_after_list or block.is_entry != section.blocks[0].is_entry


def _with_heading_apart(
    block: Block, following: Block | None, phrases: Phrases
) -> list[tuple[Block, bool]]:
    """Return the block as pieces, each with whether it is a heading.

    Only a block's last sentence can be one. "Any two of: a, b, c" is a heading and its entries.
    """
    sentences = [] if block.is_code else sentences_of(block.text)
    if not sentences or is_or_line(block.text, phrases):
        return [(block, False)]
    for at, sentence in enumerate(sentences):
        heading, _, first = sentence.replace("：", ":").partition(":")
        if first.strip() and phrases.choice.search(f"{heading}:"):
            listed = block.text[block.text.index(sentence) + len(heading) + 1 :]
            before = [(replace(block, text=text), False) for text in sentences[:at]]
            entries = [(Block(entry, "-"), False) for entry in _inline_entries(listed, phrases)]
            return [*before, (Block(f"{heading}:"), True), *entries]
    *earlier, last = sentences
    if not following or (following.is_code and not following.is_entry):
        return [(block, False)]
    is_title = word_count(last) <= _WORDS_IN_A_LABEL and not last.endswith((".", "。"))
    starts_list = following.is_entry and not block.is_entry
    is_announcing = phrases.announces.search(last) or phrases.choice.search(last)
    if last.endswith(_COLONS) or (starts_list and (is_title or is_announcing)):
        before = [(replace(block, text=" ".join(earlier)), False)] if earlier else []
        return [*before, (replace(block, text=last), True)]
    rest, _, last_word = block.text.rpartition(" ")
    if starts_list and not last.endswith(".") and phrases.kind_of(last_word) in _LEADING_ON:
        return [(replace(block, text=rest.rstrip(",")), False)]
    return [(block, False)]


def _inline_entries(listed: str, phrases: Phrases) -> list[str]:
    outside = r"(?![^(]*\))"
    separator = "[;；]" if re.search("[;；]", listed) else r"(?:,\s|[，、]|\s/\s)"
    entries = re.split(separator + outside, listed.rstrip(".。"))
    entries[-1:] = re.split(rf"\s(?:{phrases.or_word.pattern})\s{outside}", entries[-1])
    return [entry.strip() for entry in entries if entry.strip()]


def _needed(section: _Section, prompt: str, phrases: Phrases) -> int:
    """Return how many of the section's blocks an answer needs, or 0 if it needs them all."""
    if not section.is_list:
        return 0
    if stated := phrases.choice.search(section.heading):
        asked = None if any(stated.groups()) else phrases.request.search(prompt)
        return phrases.count_in(asked or stated)
    if asked := next(filter(None, map(phrases.request.match, sentences_of(prompt))), None):
        # Of lines without bullets, one may be a sentence about the others.
        offered = len(section.blocks) - (not section.blocks[0].is_entry)
        return phrases.count_in(asked) if phrases.count_in(asked) < offered else 0
    # A list that trails off, or that holds only questions, gives examples of an answer.
    are_questions = all(block.text.endswith(("?", "？")) for block in section.blocks)
    return int(are_questions or bool(_OPEN_END.fullmatch(section.blocks[-1].text)))


def _texts(section: _Section, phrases: Phrases, has_notes: bool, is_choice: bool) -> list[str]:
    """Return the section's statements, with examples and alternatives joined to theirs."""
    if phrases.note.search(section.heading):
        return []
    texts: list[str] = []
    is_alternative = False
    for block in section.blocks:
        if is_or_line(block.text, phrases):
            is_alternative = bool(texts)
            continue
        if _OPEN_END.fullmatch(block.text) or phrases.note.match(block.text):
            continue
        is_whole = block.is_code or is_choice
        for sentence in [block.text] if is_whole else sentences_of(block.text):
            other = None if block.is_code else phrases.otherwise.match(sentence)
            if texts and other and _offers_another(sentence, other):
                sentence, is_alternative = sentence[other.end() :].lstrip(" ,:，、："), True
            if is_alternative:
                texts[-1] = joined_by_or([texts[-1], sentence], phrases.language)
            elif texts and _belongs_to(texts[-1], sentence, block, phrases):
                is_apart = block.is_code or "\n" in texts[-1]
                texts[-1] += ("\n" if is_apart else " " * sentence[0].isascii()) + sentence
            elif is_whole:
                texts.append(sentence)
            elif has_notes:
                texts += cut_at_notes(sentence, phrases)
            elif not phrases.note.search(sentence):
                texts += [sentence] if block.is_entry else main_clauses(sentence, phrases)
            is_alternative = False
    return [without_connective(text, phrases) for text in texts]


def _offers_another(sentence: str, opening: re.Match[str]) -> bool:
    """Return whether "Or" or "Accept" opens an alternative, and is not a verb as in "Allow air"."""
    rest = sentence[opening.end() :]
    is_verb = opening[0].lower() in ("accept", "allow") and not rest.startswith(":")
    return not is_verb and any(map(str.isalnum, rest))


def _belongs_to(before: str, sentence: str, block: Block, phrases: Phrases) -> bool:
    """Return whether the sentence and the statement before it make sense only together."""
    if block.is_entry and block.text.startswith(sentence):
        return False
    if block.is_code:
        return not before.endswith((".", "。")) or bool(phrases.example.match(before))
    is_verdict = word_count(before[:-1]) < 2 and before.endswith((".", "。")) and not block.is_entry
    return is_verdict or before.endswith(_COLONS) or bool(phrases.example.match(sentence))


def _under_heading(
    section: _Section, texts: list[str], is_labelled: bool, phrases: Phrases
) -> list[str]:
    """Return the texts with the heading before those that need it to be understood."""
    heading = section.heading.rstrip(":：, ")
    if not heading or not texts or phrases.choice.search(section.heading):
        return texts
    if not section.blocks[0].is_entry and (len(section.blocks) == 1 or is_labelled):
        return [f"{heading}: {texts[0]}", *texts[1:]]
    # "Cheap" says little until it is known to stand under "Advantages".
    if is_labelled and word_count(heading) <= _WORDS_IN_A_LABEL:
        return [f"{heading}: {text}" for text in texts]
    return texts


def _at_most(parts: list[Part]) -> list[Part]:
    """Return the parts, joined until there are at most `MOST_IDEAS` outside of choices."""
    while sum(not part.choice for part in parts) > MOST_IDEAS:
        pairs = [
            at for at in range(len(parts) - 1) if not (parts[at].choice or parts[at + 1].choice)
        ]
        if not pairs:
            break
        at = min(pairs, key=lambda at: len(parts[at].text) + len(parts[at + 1].text))
        first, second = parts[at : at + 2]
        gap = " " if first.text.endswith((".", "!", "?", "。")) else "; "
        points = first.points and first.points + (second.points or 0)
        parts[at : at + 2] = [Part(first.text + gap + second.text, points)]
    return parts[: 3 * MOST_IDEAS]
