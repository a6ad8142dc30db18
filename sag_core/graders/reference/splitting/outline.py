"""The layout of a model answer: its paragraphs, list entries and blocks of code."""

import re
import textwrap
from dataclasses import dataclass, replace

from sag_core.graders.reference.clauses import word_count
from sag_core.graders.reference.splitting.alternatives import is_or_line
from sag_core.graders.reference.splitting.phrases import Phrases
from sag_core.text.code import is_code
from sag_core.text.grammar import Kind

# Exports often turn line breaks into spaces, which leaves a list on one line.
_LOST_BREAK = re.compile(
    r"""(?<=\S)\ {2,3}(?=(?:[-*]|\d{1,2}[.)])\ +\S) | (?<=\S)\ {4,}(?=\S)
    | (?<=[.:])\ (?=-\ [^\W\d]) | (?<=[.:;])\ (?=\(?(?:[1-9]|[iv]{1,3})\)) | (?<=:)\ (?=1\.\ )
    | (?<=\S)\ ?(?=[●•○▪①-⑳]) | (?<=[。：；])(?=[(（]\d{1,2}[)）])""",
    re.VERBOSE,
)
_BULLET = re.compile(
    r"""\s*(?: [●•○▪◦①-⑳・]\s* | [-*–+]\s+ | -(?=[^\W\d]{2}) | （\d{1,2}）\s* | \d{1,2}、\s*
    | \(?\d{1,2}[.)](?:\s+|(?=[^\W\d])) | \(?(?:[a-hA-H]|[iv]{1,3})\)(?:\s+|(?=[^\W\d]{2})) )""",
    re.VERBOSE,
)
_UNFINISHED = (Kind.DETERMINER, Kind.PREPOSITION, Kind.COORDINATOR, Kind.BE, Kind.AUXILIARY)
_WORDS_IN_A_WRAPPED_LINE = 8
_BLOCK_OPENING = re.compile(r"(?:def|class|if|elif|else|for|while|try|except|with)\b.*:|.*\{")


@dataclass(frozen=True)
class Block:
    """A paragraph, a list entry without its bullet, or consecutive lines of code."""

    text: str
    label: str = ""
    """The sign or number before a list entry."""
    is_code: bool = False
    follows_gap: bool = False
    """Whether an empty line stands before it."""

    @property
    def is_entry(self) -> bool:
        return bool(self.label)

    @property
    def bullet(self) -> str:
        """The kind of its label, which is the same for all entries of one level."""
        return re.sub(r"\d+|[①-⑳]", "1", re.sub("[a-zA-Z]+", "a", self.label))


def blocks_of(text: str, phrases: Phrases) -> list[Block]:
    """Return the text's blocks in order, with wrapped lines joined."""
    blocks: list[Block] = []
    follows_gap = False
    for line in _lines(text):
        if not line.strip():
            follows_gap = True
            continue
        bullet = _BULLET.match(line)
        last = blocks[-1] if blocks else None
        if bullet and line[bullet.end() :].strip():
            entry = line[bullet.end() :].strip()
            blocks.append(Block(entry, bullet[0].strip(), _is_code_line(entry), follows_gap))
        elif bullet and last:
            continue
        elif is_or_line(line, phrases):
            blocks.append(Block(line.strip()))
        elif last and last.is_code and _continues_code(last, line):
            blocks[-1] = replace(last, text=f"{last.text}\n{line.rstrip()}")
        elif _is_code_line(line):
            blocks.append(Block(line.rstrip(), "", True, follows_gap))
        elif last and not follows_gap and _is_wrapped(last, line.strip(), phrases):
            blocks[-1] = replace(last, text=f"{last.text} {line.strip()}")
        else:
            blocks.append(Block(line.strip(), follows_gap=follows_gap))
        follows_gap = False
    return [replace(block, text=_tidy(block)) for block in blocks]


def _lines(text: str) -> list[str]:
    lines = [line for line in text.splitlines() if not line.strip().startswith("```")]
    if len(lines) == 1 and re.match(r"\s*1\.\s", lines[0]):
        lines = re.split(r"\s(?=[2-9]\.\s)", lines[0])
    return [
        part
        for line in lines
        for part in ([line] if len(lines) > 1 and is_code(line) else _LOST_BREAK.split(line))
    ]


def _is_code_line(line: str) -> bool:
    line = line.strip()
    is_opening = bool(_BLOCK_OPENING.fullmatch(line)) and word_count(line) <= 4
    return is_opening or (is_code(line) and any(map(str.isalnum, line)))


def _continues_code(block: Block, line: str) -> bool:
    is_indented = line[0].isspace() and not block.is_entry and _indent(line) > _indent(block.text)
    return is_indented or _is_code_line(line) or line.strip() in ("}", "};", ")", "]", "end")


def _indent(text: str) -> int:
    return len(text) - len(text.lstrip())


def _is_wrapped(block: Block, line: str, phrases: Phrases) -> bool:
    """Return whether the line goes on with a sentence that the block leaves unfinished."""
    if block.is_code or is_or_line(block.text, phrases) or block.text[-1] in ".!?:;。！？：；)]":
        return False
    last_word = block.text.rsplit(None, 1)[-1]
    if last_word.islower() and len(last_word) > 1 and phrases.kind_of(last_word) in _UNFINISHED:
        return True
    is_long = word_count(block.text[-200:]) >= _WORDS_IN_A_WRAPPED_LINE
    return is_long and line[0].islower() and not block.text[0].islower()


def _tidy(block: Block) -> str:
    return textwrap.dedent(block.text).strip() if block.is_code else " ".join(block.text.split())
