"""The two pretrained networks: one embeds a text, and one judges whether a text entails another."""

import threading
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from sag_core.errors import SagError
from sag_core.graders.neural.devices import has_bfloat16, to_device
from sag_core.graders.neural.linear import with_quick_layers
from sag_core.graders.neural.memory import PassBudget
from sag_core.graders.neural.pretrained import load_model

_MOST_TOKENS = 256
_FEWEST_FOR_BFLOAT16 = 1_000_000
_LABELS = ("entailment", "neutral", "contradiction")


class Network:
    """A pretrained model that gives a vector for each text, or for each pair of texts."""

    auto_class = "AutoModel"

    def __init__(self, name: str) -> None:
        model, self.tokenizer, self.missing_weights = load_model(self.auto_class, name)
        self.model = to_device(with_quick_layers(model.eval()))
        self.device = self.model.device
        is_large = model.num_parameters() >= _FEWEST_FOR_BFLOAT16
        if self.device.type == "cpu" and is_large and has_bfloat16(self.device):
            self.model.to(torch.bfloat16)
            # The fused attention would compile a kernel for each length.
            self.model.set_attn_implementation("eager")
        self.budget = PassBudget()
        self.most_tokens = min(_MOST_TOKENS, model.config.max_position_embeddings - 2)
        self._lock = threading.Lock()

    def batches(
        self, inputs: Sequence[tuple[str, ...]]
    ) -> Iterator[tuple[list[int], NDArray[np.float16]]]:
        """(positions in `inputs`, their vectors), for one batch of like lengths after another."""
        with self._lock:
            lengths = list(map(len, self._encode(inputs)["input_ids"]))
        waiting = sorted(range(len(inputs)), key=lengths.__getitem__)

        @torch.no_grad()
        def read_longest() -> tuple[list[int], NDArray[np.float16]]:
            count = max(1, self.budget.tokens(self.device) // 2 // lengths[waiting[-1]])
            batch = waiting[-count:]
            with self._lock:
                encoded = self._encode(
                    [inputs[position] for position in batch], padding=True, return_tensors="pt"
                )
                vectors = self.vectors(encoded.to(self.device))
            return batch, vectors.cpu().numpy().astype(np.float16)

        while waiting:
            batch, vectors = self.budget.attempt(read_longest, self.device)
            del waiting[-len(batch) :]
            yield batch, vectors

    def vectors(self, encoded: Any) -> torch.Tensor:
        """The mean of the last layer, with length 1."""
        states = self.model(**encoded).last_hidden_state
        return torch.nn.functional.normalize(_mean(states, encoded["attention_mask"]))

    def _encode(self, inputs: Sequence[tuple[str, ...]], **options: Any) -> Any:
        columns = map(list, zip(*inputs, strict=True))
        return self.tokenizer(*columns, truncation=True, max_length=self.most_tokens, **options)


class EntailmentNetwork(Network):
    """A classifier of (premise, hypothesis) pairs."""

    auto_class = "AutoModelForSequenceClassification"

    def __init__(self, name: str) -> None:
        super().__init__(name)
        labels = {label.lower(): index for index, label in self.model.config.id2label.items()}
        if self.missing_weights or not labels.keys() >= set(_LABELS):
            raise SagError(
                f"{name} is no entailment model: it needs a trained classifier with the labels "
                f"{', '.join(_LABELS)}."
            )
        self.order = [labels[label] for label in _LABELS]
        if self.model.config.model_type == "deberta-v2" and self.model.config.relative_attention:
            for layer in self.model.base_model.encoder.layer:
                layer.attention.self.register_forward_pre_hook(_near_positions, with_kwargs=True)

    def vectors(self, encoded: Any) -> torch.Tensor:
        """The log-probabilities of entailment, neutral and contradiction, then hidden states.

        Those are the means over the hypothesis in two layers: for a model with 12, layers 10 and 6.
        """
        output = self.model(**encoded, output_hidden_states=True)
        rows = range(len(output.logits))
        in_hypothesis = [[part == 1 for part in encoded.sequence_ids(row)] for row in rows]
        hypothesis = torch.tensor(in_hypothesis, device=self.device)
        depth = len(output.hidden_states) - 1
        states = [_mean(output.hidden_states[n], hypothesis) for n in (depth * 5 // 6, depth // 2)]
        return torch.cat([output.logits[:, self.order].float().log_softmax(1), *states], 1)


@lru_cache(maxsize=4)
def load_network(name: str, is_entailment: bool) -> Network:
    """The named network, which stays in memory for the next call."""
    return EntailmentNetwork(name) if is_entailment else Network(name)


def _mean(states: torch.Tensor, mask: torch.Tensor) -> torch.Tensor:
    return (states.float() * mask[..., None]).sum(1) / mask.sum(1, keepdim=True).clamp(min=1)


def _near_positions(attention: Any, args: Any, kwargs: dict[str, Any]) -> tuple[Any, Any]:
    """Give DeBERTa's attention only the relative positions that occur in this batch.

    It would score each token against all 512, which takes a fifth of the time on short texts.
    """
    positions = kwargs["rel_embeddings"]
    middle = len(positions) // 2
    attention.pos_ebd_size = reach = min(middle, args[0].size(1))
    return args, kwargs | {"rel_embeddings": positions[middle - reach : middle + reach]}
