"""Causal and encoder-decoder language models as networks whose outputs are a scale's scores."""

import copy
import threading
from abc import abstractmethod
from collections.abc import Callable, Sequence
from contextvars import ContextVar
from dataclasses import dataclass, replace
from typing import Any

import torch
from cachetools import LRUCache
from torch import Tensor, nn
from torch.nn.functional import pad

from sag_core.errors import NoScoreError
from sag_core.graders.external.language_model.prompts import Prompt, PromptMaker
from sag_core.graders.external.language_model.spellings import IMPOSSIBLE, Tokens
from sag_core.graders.neural.network import Encoded, Output, Transformer, in_groups
from sag_core.records import Answer, Question
from sag_core.text import passage_of

_SHARED_TOKENS_KEPT = 4096
_SHARED_TOKEN_COST = 0.25
"""A shared token is not computed again, but each answer of a pass holds its keys and values."""
_LOCAL_WINDOWS = ("sliding_window", "attention_chunk_size", "window_size")
"""The settings with which models limit how far back a token looks."""

_READ_AT: ContextVar[Tensor | None] = ContextVar("read_at", default=None)
"""[answers, stems]: the only positions at which this thread's forward pass needs logits."""


@dataclass(frozen=True)
class Shortcuts:
    """The quicker ways to run a causal model that were seen to leave its outputs as they are."""

    shares_start: bool = False
    """The start of a question's prompts is read once, and its keys and values are kept."""
    reads_tree: bool = False
    """All spellings of the scores are read in one pass, under a mask that keeps them apart."""


class LanguageNetwork(Transformer):
    """A language model with its prompts. Its outputs are the log-probabilities of the scores."""

    def __init__(
        self, model: Any, maker: PromptMaker, max_length: int, shortcuts: Shortcuts
    ) -> None:
        super().__init__()
        self.model, self.maker = model, maker
        self.max_length, self.shortcuts = max_length, shortcuts
        self._absent_id = maker.tokenizer.encode("a _", add_special_tokens=False)[-1]

    def encode(self, question: Question, answer: Answer) -> Encoded:
        """Return the answer in its prompt. Raises NoScoreError if too long, as none is cut."""
        prompt, offsets = self.maker.tokens(question, answer.text, self.shortcuts.shares_start)
        if (length := self.length_with_reply(prompt)) > self.max_length:
            reason = (
                f"The answer is too long for the model: with the prompt it has {length:,} tokens, "
                f"and the max length is {self.max_length:,}."
            )
            raise NoScoreError(reason, reason)
        size = len(prompt.window.ids) + len(prompt.spellings.stems)
        size += int(_SHARED_TOKEN_COST * len(prompt.shared))
        return Encoded(passage_of(answer, question.language), offsets, size, prompt)

    def length_with_reply(self, prompt: Prompt) -> int:
        """Return the number of the model's positions that scoring this prompt takes."""
        return prompt.length

    def vectors(self, encoded: Encoded) -> Tensor:
        return self._embed(encoded.inputs.window.ids[encoded.inputs.positions])

    def baseline(self, encoded: Encoded) -> Tensor:
        # These models have no mask token, and their padding token often means "the text ends".
        return self._embed([self._absent_id] * len(encoded.pieces))

    def forward(self, batch: Sequence[Encoded], vectors: Tensor | None = None) -> Output:
        widest = max(len(encoded.inputs.spellings.by_level) for encoded in batch)

        def read(prompts: list[Prompt], rows: list[int]) -> Tensor:
            logits = self.stem_logits(prompts, None if vectors is None else vectors[rows])
            found = prompts[0].spellings.log_probabilities(logits)
            return pad(found, (0, widest - found.shape[1]), value=IMPOSSIBLE)

        return Output(torch.stack(_by_shared_start(batch, read)), None)

    def attention_maps(self, batch: Sequence[Encoded], *, last_only: bool) -> list[Tensor]:
        layers = slice(-1 if last_only else 0, None)
        return _by_shared_start(batch, lambda prompts, _: self.maps(prompts, layers))

    @abstractmethod
    def stem_logits(self, prompts: Sequence[Prompt], vectors: Tensor | None) -> Tensor:
        """Return [prompts, stems, vocabulary], for prompts with the same start and scale."""

    @abstractmethod
    def maps(self, prompts: Sequence[Prompt], layers: slice) -> list[Tensor]:
        """Return each window's attention in these layers, for prompts with the same start."""

    def _inputs(
        self, prompts: Sequence[Prompt], vectors: Tensor | None, ending: Sequence[int] = ()
    ) -> dict[str, Tensor]:
        """Return the model's argument for the windows, each with `ending` and then padding."""
        rows = [[*prompt.window.ids, *ending] for prompt in prompts]
        longest = max(1, *map(len, rows))  # a blank answer may be the whole prompt
        ids = self._tensor([row + [self._absent_id] * (longest - len(row)) for row in rows])
        if vectors is None:
            return {"input_ids": ids}
        embedded = self._embed(ids).clone()
        for row, prompt in enumerate(prompts):
            embedded[row, prompt.positions] = vectors[row, : len(prompt.window.pieces)]
        return {"inputs_embeds": embedded}

    def _embed(self, ids: Tensor | list[int]) -> Tensor:
        table = self.model.get_input_embeddings()
        embedded: Tensor = table(ids if isinstance(ids, Tensor) else self._tensor(ids))
        return embedded

    def _tensor(self, values: Sequence[object]) -> Tensor:
        return torch.tensor(values, dtype=torch.long).to(self.device)


class CausalNetwork(LanguageNetwork):
    """A model that writes on from the end of its prompt. No token sees the padding after it."""

    pooling = "last"

    def __init__(
        self, model: Any, maker: PromptMaker, max_length: int, shortcuts: Shortcuts
    ) -> None:
        super().__init__(model, maker, max_length, shortcuts)
        config = model.config.get_text_config()
        windows = [getattr(config, name, None) for name in _LOCAL_WINDOWS]
        self._reach = min((n for n in windows if isinstance(n, int) and n > 0), default=None)
        self._starts: LRUCache[Tokens, tuple[int, Any]] = LRUCache(
            max(max_length, _SHARED_TOKENS_KEPT), getsizeof=lambda kept: kept[0]
        )
        self._lock = threading.Lock()
        # `logits_to_keep` takes the same positions in every row, and ours differ.
        model.get_output_embeddings().register_forward_pre_hook(_keep_positions)

    def length_with_reply(self, prompt: Prompt) -> int:
        return prompt.length + max(map(len, prompt.spellings.stems))

    def senders(self, answer: slice, length: int) -> slice:
        """Return the tokens after the answer, which see all of it. Its own favour its start."""
        return slice(min(answer.stop, length - 1), length)

    def stem_logits(self, prompts: Sequence[Prompt], vectors: Tensor | None) -> Tensor:
        spellings = prompts[0].spellings
        length = max(prompt.length for prompt in prompts) + len(spellings.stems)
        # Our mask would replace the model's own, which limits how far back a token looks.
        is_in_reach = length < min(self._reach or self.max_length, self.max_length)
        if len(spellings.branches) > 1 and self.shortcuts.reads_tree and is_in_reach:
            return self._read(prompts, vectors, spellings.stems, is_tree=True)
        return _by_branch(prompts, lambda stems: self._read(prompts, vectors, stems))

    def maps(self, prompts: Sequence[Prompt], layers: slice) -> list[Tensor]:
        """Return the maps without the shared start, which sees no later token anyway."""
        ends = [[max(0, len(prompt.window.ids) - 1)] for prompt in prompts]
        inputs = self._inputs(prompts, None) | self._start(prompts)
        found = self._run(ends, **inputs, output_attentions=True).attentions[layers]
        width = found[0].shape[2]
        stacked = torch.stack([layer[..., -width:] for layer in found], 1)
        return [one[..., : end + 1, : end + 1] for one, [end] in zip(stacked, ends, strict=True)]

    def _read(
        self,
        prompts: Sequence[Prompt],
        vectors: Tensor | None,
        stems: Sequence[Tokens],
        *,
        is_tree: bool = False,
    ) -> Tensor:
        """Return [prompts, stems, vocabulary], from one pass with each stem's last token added."""
        inputs = self._inputs(prompts, vectors, [stem[-1] for stem in stems[1:]])
        if is_tree:
            inputs |= self._tree_inputs(prompts, stems)
        ends = [len(prompt.window.ids) - 1 for prompt in prompts]
        read_at = [list(range(end, end + len(stems))) for end in ends]
        logits: Tensor = self._run(read_at, **inputs, **self._start(prompts)).logits
        return logits

    def _tree_inputs(self, prompts: Sequence[Prompt], stems: Sequence[Tokens]) -> dict[str, Tensor]:
        """Return the positions and mask with which a stem sees only the prompt and its start."""
        shared = len(prompts[0].shared)
        width = max(len(prompt.window.ids) for prompt in prompts) + len(stems) - 1
        is_seen = torch.ones(len(prompts), 1, width, shared + width, dtype=torch.bool).tril(shared)
        positions = torch.arange(shared, shared + width).repeat(len(prompts), 1)
        follows = torch.tensor([[stem[: len(start)] == start for start in stems] for stem in stems])
        depths = torch.tensor([len(stem) for stem in stems])
        for row, prompt in enumerate(prompts):
            end = len(prompt.window.ids) - 1
            held = slice(end, end + len(stems))
            is_seen[row, 0, held, shared + held.start : shared + held.stop] = follows
            positions[row, held] = shared + end + depths
        mask = torch.zeros(is_seen.shape).masked_fill(~is_seen, torch.finfo(torch.float32).min)
        return {"attention_mask": mask.to(self.device), "position_ids": positions.to(self.device)}

    def _start(self, prompts: Sequence[Prompt]) -> dict[str, Any]:
        """Return the model's arguments that stand for the prompts' shared start."""
        if not (shared := prompts[0].shared):
            return {"use_cache": False}
        with self._lock, torch.no_grad():
            if shared not in self._starts:
                output = self._run([[0]], input_ids=self._tensor([shared]), use_cache=True)
                self._starts[shared] = len(shared), output.cache
            cache = copy.deepcopy(self._starts[shared][1])  # a pass adds to the cache it is given
        cache.reorder_cache(self._tensor([0] * len(prompts)))
        return {"cache": cache, "use_cache": True}

    def _run(self, read_at: list[list[int]], **arguments: Any) -> Any:
        """Return the model's output, with logits only at these positions of each row."""
        token = _READ_AT.set(self._tensor(read_at))
        try:
            return self.model(**arguments)
        finally:
            _READ_AT.reset(token)


class EncoderDecoderNetwork(LanguageNetwork):
    """A model whose encoder reads the whole prompt at once, so that no part can be shared."""

    pooling = "mean"

    def encode(self, question: Question, answer: Answer) -> Encoded:
        encoded = super().encode(question, answer)
        return replace(encoded, inputs=replace(encoded.inputs, rows_before=1))

    def stem_logits(self, prompts: Sequence[Prompt], vectors: Tensor | None) -> Tensor:
        mask = self._mask(prompts)
        encoded = self.model.get_encoder()(**self._inputs(prompts, vectors), attention_mask=mask)
        return _by_branch(prompts, lambda stems: self._decode(encoded, mask, stems[-1]).logits)

    def maps(self, prompts: Sequence[Prompt], layers: slice) -> list[Tensor]:
        """Return the encoder's attention, after one row for the decoder's as it starts its reply.

        That row is where the methods look for the token that the score is read from.
        """
        mask, encoder = self._mask(prompts), self.model.get_encoder()
        encoded = encoder(
            **self._inputs(prompts, None), attention_mask=mask, output_attentions=True
        )
        decoded = self._decode(encoded, mask, (), output_attentions=True)
        stacked = pad(torch.stack(encoded.attentions[layers], 1), (1, 0, 1, 0))
        stacked[:, -1, :, :1, 1:] = decoded.cross_attentions[-1].mean(1, keepdim=True)
        lengths = [1 + len(prompt.window.ids) for prompt in prompts]
        return [one[..., :n, :n] for one, n in zip(stacked, lengths, strict=True)]

    def _mask(self, prompts: Sequence[Prompt]) -> Tensor:
        lengths = [len(prompt.window.ids) for prompt in prompts]
        return self._tensor([[1] * n + [0] * (max(lengths) - n) for n in lengths])

    def _decode(self, encoded: Any, mask: Tensor, stem: Tokens, **options: bool) -> Any:
        start = self.model.generation_config.decoder_start_token_id
        return self.model(
            encoder_outputs=encoded,
            attention_mask=mask,
            decoder_input_ids=self._tensor([[start, *stem]] * len(mask)),
            use_cache=False,
            **options,
        )


def _by_shared_start(
    batch: Sequence[Encoded], read: Callable[[list[Prompt], list[int]], Tensor | list[Tensor]]
) -> list[Tensor]:
    """Return what `read` gives for each answer. It gets prompts of one pass, and their rows."""
    keys = [(encoded.inputs.shared, encoded.inputs.spellings) for encoded in batch]
    return in_groups(keys, lambda rows: read([batch[row].inputs for row in rows], rows))


def _by_branch(prompts: Sequence[Prompt], read: Callable[[list[Tokens]], Tensor]) -> Tensor:
    """Return [prompts, stems, vocabulary], from one call of `read` for each chain of stems."""
    spellings = prompts[0].spellings
    found: dict[Tokens, Tensor] = {}
    for stems in spellings.branches:
        found.update(zip(stems, read(stems).unbind(1), strict=True))
    return torch.stack([found[stem] for stem in spellings.stems], 1)


def _keep_positions(_head: nn.Module, arguments: tuple[Tensor, ...]) -> tuple[Tensor, ...]:
    """Return the input of the layer that gives logits, cut to the positions this thread reads."""
    if (read_at := _READ_AT.get()) is None:
        return arguments
    states = arguments[0]
    return (states.gather(1, read_at.unsqueeze(-1).expand(-1, -1, states.shape[-1])),)
