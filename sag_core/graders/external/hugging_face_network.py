"""A Hugging Face sequence classifier or regressor as a network that can be explained.

It is always run by its own forward pass on token ids, with no padding, so that its outputs are
those of transformers whatever its architecture.
"""

from collections.abc import Hashable, Iterable, Sequence
from contextvars import ContextVar
from typing import Any

import torch
from torch import Tensor, nn

from sag_core.graders.external.hugging_face_inputs import InputMaker, ModelInputs
from sag_core.graders.external.hugging_face_setup import ModelSetup
from sag_core.graders.neural.network import Encoded, Output, Transformer, in_groups
from sag_core.records import Answer, Question
from sag_core.text import Passage, passage_of
from sag_core.wording import plural

_REPLACEMENT: ContextVar[tuple[Tensor, Tensor] | None] = ContextVar("replacement", default=None)
"""The token ids of this thread's forward pass, and the input vectors that it is to use for them."""


class AttachedNetwork(Transformer):
    """The model with its tokenizer. `pooling` and `heads` are set by whoever has examined it."""

    def __init__(self, model: Any, tokenizer: Any, setup: ModelSetup, max_length: int) -> None:
        super().__init__()
        self.model = model
        self.setup = setup
        self.maker = InputMaker(tokenizer, max_length)
        # `inputs_embeds` would not do: many models also read the ids, for positions or pooling.
        table = model.get_input_embeddings().weight
        for module in model.modules():
            if isinstance(module, nn.Embedding) and module.weight is table:
                module.register_forward_hook(_replace_vectors)

    @property
    def pads(self) -> bool:
        return False

    def encode(self, question: Question, answer: Answer) -> Encoded:
        inputs = self.maker.inputs(self.setup.texts(question, answer.text), self.setup.answer_index)
        passage = passage_of(answer, question.language)
        warning = _cut_warning(passage, inputs) if inputs.is_full else ""
        return Encoded(passage, inputs.offsets, len(inputs.window.ids), inputs, warning)

    def vectors(self, encoded: Encoded) -> Tensor:
        return self._embed(encoded.inputs.window.ids[encoded.inputs.positions])

    def baseline(self, encoded: Encoded) -> Tensor:
        tokenizer = self.maker.tokenizer
        for absent in (tokenizer.mask_token_id, tokenizer.pad_token_id):
            if absent is not None:
                return self._embed([absent] * len(encoded.pieces))
        return torch.zeros_like(self.vectors(encoded))

    def forward(self, batch: Sequence[Encoded], vectors: Tensor | None = None) -> Output:
        def read(rows: list[int]) -> Any:
            part = [batch[row] for row in rows]
            return self.run(part, None if vectors is None else vectors[rows]).logits

        return Output(torch.stack(in_groups(self._group_keys(batch), read)), None)

    def attention_maps(self, batch: Sequence[Encoded], *, last_only: bool) -> list[Tensor]:
        def read(rows: list[int]) -> Iterable[Tensor]:
            if not batch[rows[0]].size:
                depth = 1 if last_only else self.model.config.num_hidden_layers
                return torch.zeros(len(rows), depth, self.heads, 1, 1)
            layers = self.run([batch[row] for row in rows], output_attentions=True).attentions
            return torch.stack(layers[-1:] if last_only else layers, 1)

        return in_groups(self._group_keys(batch), read)

    def run(self, batch: Sequence[Encoded], vectors: Tensor | None = None, **options: Any) -> Any:
        """Return the model's output for inputs of one length. `vectors` replaces the answers'."""
        arguments = {
            name: torch.tensor([encoded.inputs.tensors[name] for encoded in batch]).to(self.device)
            for name in batch[0].inputs.tensors
        }
        replacement = None
        if vectors is not None:
            embedded = self._embed(arguments["input_ids"]).clone()
            for row, encoded in enumerate(batch):
                embedded[row, encoded.inputs.positions] = vectors[row, : len(encoded.pieces)]
            replacement = (arguments["input_ids"], embedded)
        token = _REPLACEMENT.set(replacement)
        try:
            return self.model(**arguments, return_dict=True, **options)
        finally:
            _REPLACEMENT.reset(token)

    def _group_keys(self, batch: Sequence[Encoded]) -> Sequence[Hashable]:
        """Return a key for each answer, equal for those that can share a pass with no padding."""
        config = self.model.config
        # Models that look for their last token refuse a batch in which that is not plain.
        if getattr(config, "pad_token_id", None) is None or config.is_encoder_decoder:
            return range(len(batch))
        return [(encoded.size, *encoded.inputs.tensors) for encoded in batch]

    def _embed(self, ids: Tensor | list[int]) -> Tensor:
        table = self.model.get_input_embeddings()
        embedded: Tensor = table(torch.as_tensor(ids, dtype=torch.long, device=self.device))
        return embedded


def _replace_vectors(_table: nn.Module, arguments: tuple[Tensor, ...], found: Tensor) -> Tensor:
    """Return the table's output, with this thread's replacement in it if there is one."""
    if (replacement := _REPLACEMENT.get()) is None:
        return found
    ids, vectors = replacement
    length = ids.shape[1]
    if torch.equal(arguments[0][:, :length], ids):  # some models pad the ids themselves
        return torch.cat([vectors, found[:, length:]], 1)
    # BART's and T5's decoders read the input again, one place later.
    return torch.cat([found[:, :1], vectors[:, :-1]], 1)


def _cut_warning(passage: Passage, inputs: ModelInputs) -> str:
    """Return a sentence on the words that were cut from the answer; empty if there are none."""
    start, end = (inputs.offsets[0][0], inputs.offsets[-1][1]) if inputs.offsets else (0, 0)
    before = sum(word.end <= start for word in passage.words)
    after = sum(word.start >= end for word in passage.words)
    if not before + after:
        return ""
    side, count = ("first", before) if before > after else ("last", after)
    return f"Too long for the model, which did not read the {side} {plural(count, 'word')}."
