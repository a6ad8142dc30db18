"""The copy of an attached Hugging Face model that a run keeps. It is always a whole model."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import torch
from torch import Tensor

from sag_core.errors import SagError
from sag_core.graders.base import Ability
from sag_core.graders.external.hugging_face_adapter import cannot_merge, load_adapted
from sag_core.graders.external.hugging_face_source import ENCODER_DECODER, ModelSource
from sag_core.graders.neural.bert_network import first_position
from sag_core.graders.neural.pretrained import has_safetensors, load_model

SAMPLE_TEXT = "a short answer to try the model on"
NO_LIMIT = 10**6
"""A tokenizer that states no greatest length gives one above this."""
_MODEL_FOLDER = "model"


def write_copy(source: ModelSource, folder: Path, labels: tuple[str, ...] = ()) -> tuple[Any, Any]:
    """Write the model and its tokenizer to a run's folder, and return them as read from there.

    An adapter is merged into its base. `labels` names the outputs of a head that it brings.
    """
    if not source.base:
        _save(*_load(source.auto_class, source.name), folder)
        return load_copy(source.auto_class, folder)
    expected = _save_merged(source, folder, labels)
    model, tokenizer = load_copy(source.auto_class, folder)
    if not torch.allclose(_sample_logits(source, model, tokenizer), expected, 1e-3, 1e-3):
        raise cannot_merge(source)
    return model, tokenizer


def load_copy(auto_class: str, folder: Path) -> tuple[Any, Any]:
    """Return the model and the tokenizer that `write_copy` wrote, on the CPU."""
    copy = str(folder / _MODEL_FOLDER)
    if not has_safetensors(copy):  # a restored backup may come from anyone
        raise FileNotFoundError("its weights are not stored as safetensors")
    return _load(auto_class, copy)


def most_positions(model: Any) -> int:
    """Return the most tokens that the model can take, or `NO_LIMIT` if it states none."""
    positions = getattr(model.config.get_text_config(), "max_position_embeddings", None) or 0
    return positions - first_position(model.base_model) if positions > 0 else NO_LIMIT


def abilities_of(has_gradients: bool, attention_layers: int) -> frozenset[Ability]:
    """Return what a model gives beside its score, from what trying it showed."""
    has: dict[Ability, bool] = {"gradients": has_gradients, "self-attention": attention_layers > 0}
    return frozenset(ability for ability in has if has[ability])


@contextmanager
def trying(source: ModelSource) -> Iterator[None]:
    """Turn any failure of the model on a sample into a SagError that names it."""
    try:
        yield
    except SagError:
        raise
    except Exception as error:  # each architecture fails in its own way
        cause = str(error).partition("\n")[0]
        raise SagError(
            f"{source.name} fails on a short text. {type(error).__name__}: {cause}"
        ) from error


def _load(auto_class: str, name: str) -> tuple[Any, Any]:
    # Only the plain attention function returns its weights.
    model, tokenizer, missing = load_model(auto_class, name, attention="eager")
    if missing:
        raise SagError(
            f"{name} is not a trained classifier, regressor or language model: it has no weights "
            f"for {missing[0]}, so its scores would be random."
        )
    return model.requires_grad_(False).eval(), tokenizer


def _save(model: Any, tokenizer: Any, folder: Path) -> None:
    weights = [one for one in model.state_dict().values() if one.is_floating_point()]
    # Most language models are published in 16 bits, and need no more disk than that.
    for half in (torch.bfloat16, torch.float16):
        if all(torch.equal(one.to(half).to(one.dtype), one) for one in weights):
            model.to(half)
            break
    if model.can_generate():  # nothing is generated, and transformers refuses to save odd settings
        model.generation_config = type(model.generation_config)(
            decoder_start_token_id=model.generation_config.decoder_start_token_id
        )
    model.save_pretrained(folder / _MODEL_FOLDER)
    tokenizer.save_pretrained(folder / _MODEL_FOLDER)


def _save_merged(source: ModelSource, folder: Path, labels: tuple[str, ...]) -> Tensor:
    """Save the base with the adapter merged into it. Returns PEFT's own outputs for a sample."""
    with TemporaryDirectory(dir=folder) as scratch:
        adapted, tokenizer = load_adapted(source, labels, Path(scratch))
        expected = _sample_logits(source, adapted, tokenizer)
        try:
            merged = adapted.merge_and_unload()
        except (AttributeError, NotImplementedError, ValueError) as error:
            raise cannot_merge(source) from error
        _save(merged, tokenizer, folder)
    return expected


@torch.no_grad()
def _sample_logits(source: ModelSource, model: Any, tokenizer: Any) -> Tensor:
    with trying(source):
        inputs = {"input_ids": tokenizer(SAMPLE_TEXT, return_tensors="pt")["input_ids"]}
        if source.auto_class == ENCODER_DECODER:
            inputs["decoder_input_ids"] = inputs["input_ids"]
        logits: Tensor = model(**inputs).logits
    return logits
