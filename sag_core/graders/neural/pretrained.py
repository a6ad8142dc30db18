"""Pretrained models, from the Hugging Face hub or a folder. No code that comes with one is run."""

import json
import os
import threading
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from pickle import UnpicklingError
from typing import Any

from cachetools import LRUCache, cached

from sag_core.errors import DownloadError, SagError
from sag_core.store.disk.pinned_encoders import is_hub_snapshot

# transformers would otherwise ask a remote service to convert pickled weights.
os.environ["DISABLE_SAFETENSORS_CONVERSION"] = "true"
# On a GPU it would otherwise download compiled layers from the hub, and run them.
os.environ["USE_HUB_KERNELS"] = "NO"

ADAPTER_CONFIG = "adapter_config.json"
_SAFETENSORS = "model.safetensors"
_SAFETENSORS_INDEX = "model.safetensors.index.json"


def encoder_folder(encoder: str) -> Path:
    """Return the encoder's folder or place in the hub's cache. Only config.json is downloaded."""
    return _local_file(encoder, "config.json").parent


def read_encoder_config(encoder: str) -> dict[str, Any]:
    """Return the encoder's config.json, without importing torch."""
    file = encoder_folder(encoder) / "config.json"
    try:
        return dict(json.loads(file.read_text("utf-8")))
    except (OSError, TypeError, ValueError) as error:
        raise _failure(encoder, error) from error


@dataclass(frozen=True)
class EncoderShape:
    """An encoder's width and depth, and the number of weights in a layer and in its embeddings."""

    width: int
    layers: int
    layer_weights: int
    table_weights: int


def encoder_shape(encoder: str) -> EncoderShape:
    """Return the encoder's size, from its config.json alone."""
    config = read_encoder_config(encoder)

    def first_stated(*keys: str, default: int) -> int:
        return next((config[key] for key in keys if config.get(key)), default)

    width = first_stated("hidden_size", "dim", "d_model", "n_embd", default=768)
    return EncoderShape(
        width,
        first_stated("num_hidden_layers", "n_layers", "num_layers", "n_layer", default=12),
        width * (4 * width + 2 * config.get("intermediate_size", 4 * width)),
        width * config.get("vocab_size", 30_000),
    )


def load_pretrained(encoder: str, layers: int | None = None) -> tuple[Any, Any]:
    """Return the encoder's model and tokenizer. `layers` keeps only so many of the lowest."""
    model, tokenizer, _ = load_model("AutoModel", encoder, layers=layers, shares_tokenizer=True)
    if model.config.is_encoder_decoder or tokenizer.pad_token_id is None:
        raise SagError(f"{encoder} is not an encoder like BERT, so it cannot be used here.")
    return model, tokenizer


def load_model(
    auto_class: str,
    name: str,
    *,
    layers: int | None = None,
    attention: str | None = None,
    shares_tokenizer: bool = False,
    labels: Sequence[str] = (),
    tokenizer_from: str | None = None,
) -> tuple[Any, Any, list[str]]:
    """Return a model in float32, its tokenizer, and the names of the weights that its files lack.

    `auto_class` names a class of transformers, and `attention` one of its attention functions.
    With `shares_tokenizer`, others may hold the same tokenizer: call it only by a `PieceSplitter`.
    `labels` names the outputs of a classifier whose head an adapter will supply, and
    `tokenizer_from` is a model or folder whose tokenizer is used in place of the model's.
    """
    import torch
    import transformers

    stated = read_encoder_config(name)
    # transformers would load the adapter too, with whatever base and pickles it names.
    if _has_file(str(encoder_folder(name)) if _is_cached(name) else name, ADAPTER_CONFIG):
        raise SagError(
            f"{name} holds a PEFT adapter, which can only be attached. To use it here, save the "
            "result of its merge_and_unload()."
        )
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    # With no network, asking the hub about a model that is here already takes minutes of retries.
    options: dict[str, Any] = {"trust_remote_code": False, "local_files_only": _is_cached(name)}
    try:
        config = transformers.AutoConfig.from_pretrained(name, **options)
        if layers and layers != config.num_hidden_layers:
            _keep_layers(config, layers)
        if labels:
            config.id2label = dict(enumerate(labels))
            config.label2id = {label: index for index, label in enumerate(labels)}
        # config.json could otherwise name an attention function that is code on the hub.
        config._attn_implementation = attention
        is_shared = shares_tokenizer and is_hub_snapshot(encoder_folder(name))
        tokenizer = (_shared_tokenizer if is_shared else _load_tokenizer)(
            tokenizer_from or name, options
        )
        model, report = getattr(transformers, auto_class).from_pretrained(
            name,
            config=config,
            weights_only=True,
            dtype=torch.float32,
            output_loading_info=True,
            **options,
        )
    except SagError:
        raise
    except Exception as error:
        if "auto_map" in stated and "custom code" in str(error):
            raise own_code_error(name) from error
        raise _failure(name, error) from error
    return model, tokenizer, sorted(report["missing_keys"])


def _load_tokenizer(name: str, options: dict[str, Any]) -> Any:
    from transformers import AutoTokenizer

    tokenizer = AutoTokenizer.from_pretrained(name, **options)
    # With no tokenizer files, transformers makes one up that knows only the special tokens.
    if not any(map(str.isalnum, set(tokenizer.get_vocab()) - set(tokenizer.all_special_tokens))):
        raise SagError(
            f"{name} has no tokenizer. Save it beside the model, with tokenizer.save_pretrained."
        )
    return tokenizer


@cached(LRUCache(maxsize=1), key=lambda name, _: encoder_folder(name), lock=threading.Lock())
def _shared_tokenizer(name: str, options: dict[str, Any]) -> Any:
    """Return a download's tokenizer. Its files never change, and loading can take seconds."""
    return _load_tokenizer(name, options)


def own_code_error(name: str) -> SagError:
    """Return the error for a model that works only with the Python files that come with it."""
    return SagError(f"{name} needs code of its own, and a model's code is never run here.")


def has_safetensors(name: str) -> bool:
    """Return whether transformers would load safetensors weights, and so needs no pickle."""
    if stated := read_encoder_config(name).get("transformers_weights"):
        return str(stated).endswith(".safetensors")
    if _has_file(name, _SAFETENSORS):
        return True
    if not _has_file(name, _SAFETENSORS_INDEX):
        return False
    try:
        shards = json.loads(_local_file(name, _SAFETENSORS_INDEX).read_bytes())["weight_map"]
        return all(shard.endswith(".safetensors") for shard in shards.values())
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        raise SagError(f"The {_SAFETENSORS_INDEX} of {name} is damaged.") from error


def require_safetensors(name: str) -> None:
    """Raise SagError if the model's weights are pickled. A demo loads none for its visitors."""
    if not has_safetensors(name):
        raise SagError(f"{name} has no safetensors weights, so it cannot be used in this demo.")


def _keep_layers(config: Any, layers: int) -> None:
    # Such as ModernBERT's list of which layers attend locally.
    for per_layer in ("layer_types", "mlp_layer_types", "attention_window"):
        if isinstance(values := getattr(config, per_layer, None), list):
            setattr(config, per_layer, values[:layers])
    config.num_hidden_layers = layers


def _local_file(name: str, file: str) -> Path:
    """Return the model's file in its folder, or in the hub's cache, downloaded if need be."""
    from huggingface_hub import hf_hub_download

    if Path(name).is_dir():
        return Path(name) / file
    if Path(name).is_absolute() or name.startswith((".", "~")):
        raise SagError(f"There is no folder {name}.")
    try:
        found = _cached(name, file)
        return Path(found if isinstance(found, str) else hf_hub_download(name, file))
    except Exception as error:  # the hub client's failures share no base class
        raise _failure(name, error) from error


def _has_file(name: str, file: str) -> bool:
    from huggingface_hub import file_exists
    from huggingface_hub.errors import HfHubHTTPError

    if Path(name).is_dir():
        return (Path(name) / file).is_file()
    if found := _cached(name, file):
        return isinstance(found, str)
    try:
        return file_exists(name, file)
    except Exception as error:
        # The hub's client knows a missing file only by a header, which mirrors leave out.
        if isinstance(error, HfHubHTTPError) and error.response.status_code == 404:
            return False
        raise _failure(name, error) from error


def _cached(name: str, file: str) -> object:
    """Return the file's path in the hub's cache, a marker if the hub lacks it, or else None."""
    from huggingface_hub import try_to_load_from_cache

    return try_to_load_from_cache(name, file)


def _is_cached(name: str) -> bool:
    """Return whether all of its files are on this machine. The weights are always fetched last."""
    if Path(name).is_dir():
        return True
    weights = _cached(name, _SAFETENSORS)
    if weights and not isinstance(weights, str) and not has_safetensors(name):
        weights = _cached(name, "pytorch_model.bin")
    return isinstance(weights, str) and isinstance(_cached(name, "tokenizer_config.json"), str)


def _failure(name: str, error: Exception) -> SagError:
    cause = str(error).strip().partition("\n")[0]
    if isinstance(error, UnpicklingError):
        return SagError(
            f"The .bin file of {name} is damaged or holds more than weights, so it is not loaded. "
            "Save the model as safetensors."
        )
    is_explained = "model type" in cause or "does not appear to have" in cause
    if Path(name).is_dir() or isinstance(error, ImportError) or is_explained:
        return SagError(f"The model {name} cannot be loaded: {cause or type(error).__name__}")
    return DownloadError(name)
