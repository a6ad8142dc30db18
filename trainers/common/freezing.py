"""Freezing the lower part of an encoder before it is fine-tuned."""

from typing import Any


def prepare_for_regression(encoder: Any, frozen_share: float) -> None:
    """Freeze the embeddings and this share of the lowest layers, and switch off dropout."""
    from torch import nn

    # Training would move only the vectors of the words that it sees, away from their synonyms.
    getattr(encoder, "embeddings", encoder.get_input_embeddings()).requires_grad_(False)
    depth = encoder.config.num_hidden_layers
    for module in encoder.modules():
        if isinstance(module, nn.ModuleList) and len(module) == depth:
            module[: int(depth * frozen_share)].requires_grad_(False)
        # Dropout shifts a regression's outputs between training and grading.
        if isinstance(module, nn.Dropout):
            module.p = 0.0
