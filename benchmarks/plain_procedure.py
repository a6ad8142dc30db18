"""Zeng et al.'s procedure, written plainly: one answer at a time, padded to 512, in float32."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn

from sag_core.records import Answer

ACCUMULATED_STEPS = 16


def _padded(tokenizer: Any, answer: Answer, device: torch.device) -> Any:
    inputs = tokenizer(
        answer.text, padding="max_length", max_length=512, truncation=True, return_tensors="pt"
    )
    return inputs.to(device)


def train(
    encoder: Any,
    tokenizer: Any,
    classifier: nn.Linear,
    optimizer: torch.optim.Optimizer,
    answers: Sequence[Answer],
) -> None:
    encoder.train()
    for number, answer in enumerate(answers, 1):
        pooled = encoder(**_padded(tokenizer, answer, encoder.device)).pooler_output
        logits = classifier(nn.functional.dropout(pooled, 0.1))
        level = torch.tensor([int(answer.score or 0)], device=encoder.device)
        (nn.functional.cross_entropy(logits, level) / ACCUMULATED_STEPS).backward()
        if number % ACCUMULATED_STEPS == 0:
            optimizer.step()
            optimizer.zero_grad()


@torch.no_grad()
def attention(encoder: Any, tokenizer: Any, answer: Answer) -> Tensor:
    """Equation 1: one weight for each of the answer's pieces."""
    inputs = _padded(tokenizer, answer, encoder.device)
    answer_pieces = slice(1, int(inputs.attention_mask.sum()) - 1)
    last_layer: Tensor = encoder.eval()(**inputs, output_attentions=True).attentions[-1][0]
    return last_layer.mean(0)[answer_pieces, answer_pieces].mean(0).cpu()
