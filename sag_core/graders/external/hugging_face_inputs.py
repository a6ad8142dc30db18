"""An attached model's input: what its tokenizer gives, and where the answer's pieces lie in it."""

import threading
from collections.abc import Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from typing import Any

from sag_core.graders.neural.pieces import Window, split_without_offsets

Offsets = list[tuple[int, int]]
_FOR_US = ("offset_mapping", "special_tokens_mask")
"""What we ask the tokenizer for, and the model does not take."""


@dataclass(frozen=True)
class ModelInputs:
    """One input of the model. It has one window, as a text that is too long is cut."""

    tensors: dict[str, list[int]]
    """The tokenizer's output, by the name of the model's argument."""
    window: Window
    offsets: Offsets
    """Where each of the answer's pieces that are left lies in the answer."""
    is_full: bool
    """Whether it has the greatest length, so that something may have been cut."""

    @property
    def windows(self) -> list[Window]:
        return [self.window]

    @property
    def positions(self) -> slice:
        """Where the answer's pieces lie in the input."""
        return slice(self.window.start, self.window.start + len(self.offsets))


class InputMaker:
    """Calls a tokenizer as transformers' pipeline does with `truncation=True`."""

    def __init__(self, tokenizer: Any, max_length: int) -> None:
        self.tokenizer = tokenizer
        self.max_length = max_length
        # A fast tokenizer raises "Already borrowed" when threads share it.
        self._lock = threading.Lock()

    def inputs(self, texts: Sequence[str], answer_index: int) -> ModelInputs:
        """Return the input for one text or a pair, of which `texts[answer_index]` is the answer."""
        is_fast = self.tokenizer.is_fast
        with self._lock:
            made = self.tokenizer(
                *texts,
                truncation=True,
                max_length=self.max_length,
                return_offsets_mapping=is_fast,
                return_special_tokens_mask=not is_fast,
            )
            if is_fast:
                positions = [
                    i for i, text in enumerate(made.sequence_ids()) if text == answer_index
                ]
                offsets = [made["offset_mapping"][position] for position in positions]
            else:
                positions, offsets = self._find_answer(made, texts, answer_index)
        ids = made["input_ids"]
        window = Window(ids, [], positions[0] if positions else 0, range(len(positions)))
        tensors = {name: values for name, values in made.items() if name not in _FOR_US}
        return ModelInputs(tensors, window, offsets, len(ids) >= self.max_length)

    def _find_answer(
        self, made: Any, texts: Sequence[str], answer_index: int
    ) -> tuple[list[int], Offsets]:
        """Return the answer's pieces' positions and offsets, if the tokenizer gives neither."""
        tokenizer = self.tokenizer
        whole = [tokenizer.encode(text, add_special_tokens=False, verbose=False) for text in texts]
        of_texts = [i for i, is_added in enumerate(made["special_tokens_mask"]) if not is_added]
        excess = sum(map(len, whole)) - len(of_texts)
        kept = tokenizer.truncate_sequences(*whole, num_tokens_to_remove=excess)[answer_index]
        offsets = _offsets_of(tokenizer, texts[answer_index], whole[answer_index])
        first_piece = len(offsets) - len(kept) if tokenizer.truncation_side == "left" else 0
        first_position = len(of_texts) - len(kept) if answer_index else 0
        return (
            of_texts[first_position : first_position + len(kept)],
            offsets[first_piece : first_piece + len(kept)],
        )


def _offsets_of(tokenizer: Any, text: str, ids: list[int]) -> Offsets:
    """Return where each of `ids` lies in the text."""
    found, offsets = split_without_offsets(tokenizer, text)
    if found == ids:
        return offsets
    # The tokenizer took something like "[SEP]" as one piece, which we found as several.
    places: Offsets = []
    offsets = [*offsets, (len(text), len(text))]
    for change, start, end, first, last in SequenceMatcher(None, found, ids, False).get_opcodes():
        if change == "equal":
            places += offsets[start:end]
        else:
            places += [(offsets[start][0], offsets[max(start, end - 1)][1])] * (last - first)
    return places
