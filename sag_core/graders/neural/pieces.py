"""A Hugging Face tokenizer's pieces, with offsets, in windows that an encoder can take."""

import threading
import unicodedata
from dataclasses import dataclass
from itertools import groupby
from typing import Any

from sag_core.records import Question
from sag_core.text.normalize import fold, normalize

_PROMPT_PIECES = 32
"""A prompt's end holds what is asked; its beginning would only cost time."""
_TOKENIZING = threading.RLock()
"""A run's models share a tokenizer, and a fast one fails when two threads use it at once."""


@dataclass(frozen=True)
class Window:
    """One input of the encoder: special tokens, any context, and a part of the answer."""

    ids: list[int]
    type_ids: list[int]
    start: int
    """The position in `ids` of the first of the answer's pieces."""
    pieces: range
    """Which of the answer's pieces it holds."""


class PieceSplitter:
    """Splits text into a tokenizer's pieces, and an answer's pieces into windows."""

    def __init__(self, tokenizer: Any, window_size: int) -> None:
        self.tokenizer = tokenizer
        self.window_size = window_size
        with _TOKENIZING:
            self._frames = {paired: self._frame(paired) for paired in (False, True)}

    def split(self, text: str) -> tuple[list[int], list[tuple[int, int]]]:
        """Return the ids of the text's pieces, and where each lies in it."""
        with _TOKENIZING:
            if not self.tokenizer.is_fast:
                return split_without_offsets(self.tokenizer, text)
            pieces = self.tokenizer(
                text,
                add_special_tokens=False,
                return_offsets_mapping=True,
                split_special_tokens=True,  # "[SEP]" in an answer is text
                verbose=False,
            )
        return pieces["input_ids"], pieces["offset_mapping"]

    def context(self, question: Question) -> list[int]:
        """Return the question and the reference, in at most half a window."""
        share = self.window_size // 4
        prompt = self.split(question.prompt)[0][-min(share, _PROMPT_PIECES) :]
        reference = self.split(question.reference)[0][:share]
        separator = self.tokenizer.sep_token_id
        between = [separator] if prompt and reference and separator is not None else []
        return [*prompt, *between, *reference]

    def windows(self, ids: list[int], context: list[int]) -> list[Window]:
        """Return one window, or as many overlapping ones as it takes to read the answer whole."""
        before, before_types, answer_type, after, after_types = self._layout(context)
        room = self.window_size - len(before) - len(after)
        last_start = max(0, len(ids) - room)
        windows = []
        for start in [*range(0, last_start, room - room // 4), last_start]:
            part = ids[start : start + room]
            type_ids = [*before_types, *[answer_type] * len(part), *after_types]
            pieces = range(start, start + len(part))
            windows.append(Window([*before, *part, *after], type_ids, len(before), pieces))
        return windows

    def _frame(self, paired: bool) -> list[tuple[list[int] | None, list[int]]]:
        """Return how the tokenizer wraps a text: runs of special ids, and None for the text."""
        marker = self.split("a")[0]
        sample = self.tokenizer(*(["a", "a"] if paired else ["a"]), return_token_type_ids=True)
        tokens = zip(sample["input_ids"], sample["token_type_ids"], strict=True)
        frame: list[tuple[list[int] | None, list[int]]] = []
        for is_text, run in groupby(tokens, key=lambda token: token[0] in marker):
            ids, type_ids = map(list, zip(*run, strict=True))
            frame.append((None if is_text else ids, type_ids))
        return frame

    def _layout(self, context: list[int]) -> tuple[list[int], list[int], int, list[int], list[int]]:
        frame = self._frames[bool(context)]
        answer_at = max(index for index, (ids, _) in enumerate(frame) if ids is None)
        filled = [
            (context, type_ids[:1] * len(context)) if ids is None else (ids, type_ids)
            for ids, type_ids in frame
        ]
        before, after = filled[:answer_at], filled[answer_at + 1 :]
        return (
            [piece for ids, _ in before for piece in ids],
            [type_id for _, type_ids in before for type_id in type_ids],
            frame[answer_at][1][0],
            [piece for ids, _ in after for piece in ids],
            [type_id for _, type_ids in after for type_id in type_ids],
        )


def split_without_offsets(tokenizer: Any, text: str) -> tuple[list[int], list[tuple[int, int]]]:
    """Return the pieces' ids and offsets, for a tokenizer with none, as BertJapaneseTokenizer.

    Words are found first, so that an unknown piece still knows what it stands for.
    """
    normalized = normalize(text, folded=True)
    letters = [
        (letter, origin)
        for character, origin in zip(normalized.text, normalized.origins, strict=True)
        for letter in _bare(character)
    ]
    haystack = "".join(letter for letter, _ in letters)
    ids, offsets, position = [], [], 0
    for word, pieces in _words_and_pieces(tokenizer, text.replace("\0", " ")):
        for piece in pieces:
            if piece == tokenizer.unk_token:
                surface = _bare(word) if len(pieces) == 1 else ""
            else:
                surface = _bare(piece.removeprefix("##").removeprefix("▁"))
            found = haystack.find(surface, position) if surface else -1
            if found >= 0:
                position = found + len(surface)
                offsets.append((letters[found][1][0], letters[position - 1][1][1]))
            else:
                offsets.append(
                    letters[position][1] if position < len(letters) else (len(text),) * 2
                )
            ids.append(tokenizer.convert_tokens_to_ids(piece))
    return ids, offsets


def _bare(text: str) -> str:
    """Return the text without the case and accents that a tokenizer may drop."""
    return "".join(
        c for c in unicodedata.normalize("NFD", fold(text)) if not unicodedata.combining(c)
    )


def _words_and_pieces(tokenizer: Any, text: str) -> list[tuple[str, list[str]]]:
    if hasattr(tokenizer, "word_tokenizer") and hasattr(tokenizer, "subword_tokenizer"):
        words = tokenizer.word_tokenizer.tokenize(text)
        return [(word, tokenizer.subword_tokenizer.tokenize(word)) for word in words]
    return [(word, tokenizer.tokenize(word, split_special_tokens=True)) for word in text.split()]
