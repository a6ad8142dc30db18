"""An encoder in a run's folder: the name of a pinned download, or else a whole copy."""

from pathlib import Path
from typing import Any

import torch
from torch import Tensor
from transformers import AutoConfig, AutoModel, AutoTokenizer

from sag_core.graders.neural.pretrained import encoder_folder, load_model
from sag_core.store.disk.pinned_encoders import is_hub_snapshot, pinned_folder, write_pin

_HUB_WEIGHTS = "model.safetensors"
_SETTINGS_FILES = (
    "config.json",
    "tokenizer.json",
    "tokenizer_config.json",
    "special_tokens_map.json",
    "added_tokens.json",
)


def save_encoder_files(encoder: Any, tokenizer: Any, folder: Path) -> bool:
    """Write what builds the encoder and its tokenizer, and return whether it could be pinned.

    If not, the caller has to store all of its weights. A folder may change or go, and pickled
    weights must not get into a backup.
    """
    encoder.config.save_pretrained(folder)
    name = encoder.name_or_path
    has_other_weights = getattr(encoder.config, "transformers_weights", None)
    if name and not Path(name).is_dir() and not has_other_weights:
        source = encoder_folder(name)
        if is_hub_snapshot(source) and (source / _HUB_WEIGHTS).is_file():
            files = (_HUB_WEIGHTS, *_SETTINGS_FILES, *tokenizer.vocab_files_names.values())
            write_pin(folder, name, source, files)
            return True
    tokenizer.save_pretrained(folder)
    return False


def load_encoder(folder: Path, attention: str | None = None) -> tuple[Any, Any, dict[str, Tensor]]:
    """Return the encoder that `save_encoder_files` wrote, its tokenizer and pretrained weights.

    Without a pin there are none of those, and the encoder's own are random.
    """
    config = AutoConfig.from_pretrained(folder, trust_remote_code=False)
    if source := pinned_folder(folder):
        encoder, tokenizer, missing = load_model(
            "AutoModel",
            str(source),
            layers=config.num_hidden_layers,
            attention=attention,
            shares_tokenizer=True,
        )
        weights = {k: v for k, v in encoder.state_dict().items() if k not in missing}
        return encoder, tokenizer, weights
    encoder = AutoModel.from_config(
        config, attn_implementation=attention, dtype=torch.float32, trust_remote_code=False
    )
    return encoder, AutoTokenizer.from_pretrained(folder, trust_remote_code=False), {}
