"""A PEFT adapter: what its files hold, and the model that it makes of its base."""

import re
import shutil
from pathlib import Path
from typing import Any

from safetensors import SafetensorError, safe_open

from sag_core.errors import SagError
from sag_core.graders.external.hugging_face_source import (
    ADAPTER_WEIGHTS,
    ATTACH_ITS_SCORES,
    ModelSource,
    model_files,
    read_json,
)
from sag_core.graders.neural.pretrained import ADAPTER_CONFIG, load_model

_HEAD = re.compile(r"\.(classifier|score|logits_proj|out_proj)\.weight$")
_BODY = re.compile(r"\.\d+\.")
"""A weight of a numbered layer, which is no head."""
_NAME_PREFIX = "base_model.model."
_TOKENIZER_FILES = ("*token*", "*vocab*", "merges.txt", "*.model", "*.jinja")


def head_size(source: ModelSource) -> int | None:
    """Return the number of outputs of the classifier head that the adapter brings, if any."""
    heads = [
        s for name, s in _shapes(source).items() if _HEAD.search(name) and not _BODY.search(name)
    ]
    return heads[0][0] if heads else None


def tokenizer_folder(source: ModelSource) -> str | None:
    """Return the folder of the tokenizer that an adapter brings, or None if there is none."""
    if not source.base:
        return None
    folder = model_files(source.name, _TOKENIZER_FILES)
    return str(folder) if (folder / "tokenizer_config.json").exists() else None


def load_adapted(source: ModelSource, labels: tuple[str, ...], scratch: Path) -> tuple[Any, Any]:
    """Return the base with the adapter on it, as a model of PEFT, and its tokenizer."""
    from peft import PeftConfig, PeftModel

    assert source.base
    if read_json(source.folder / ADAPTER_CONFIG).get("megatron_config"):
        # PEFT would import whichever module the file names.
        raise SagError(f"{source.name} is an adapter for Megatron. {ATTACH_ITS_SCORES}")
    folder = model_files(source.name, (ADAPTER_CONFIG, ADAPTER_WEIGHTS))
    base, tokenizer, missing = load_model(
        source.auto_class,
        _without_adapter(source.base, scratch),
        attention="eager",
        labels=labels,
        tokenizer_from=tokenizer_folder(source),
    )
    brought = {name.removeprefix(_NAME_PREFIX) for name in _shapes(source)}
    if random := [name for name in missing if name not in brought]:
        raise SagError(
            f"Neither the adapter {source.name} nor its base has weights for {random[0]}, so its "
            "scores would be random."
        )
    if len(tokenizer) > len(base.get_input_embeddings().weight):  # it was trained with new tokens
        base.resize_token_embeddings(len(tokenizer))
    try:
        config = PeftConfig.from_pretrained(str(folder))
        if config.is_prompt_learning or config.peft_type == "XLORA":
            raise cannot_merge(source)
        model = PeftModel.from_pretrained(
            base, str(folder), config=config, torch_device="cpu", strict_adapter_check="error"
        )
    except SagError:
        raise
    except Exception as error:  # each kind of adapter fails in its own way
        cause = " ".join(str(error).split())[:300]
        raise SagError(
            f"The adapter {source.name} does not fit its base, {source.base}: {cause}"
        ) from error
    return model.eval(), tokenizer


def cannot_merge(source: ModelSource) -> SagError:
    """Return the error for an adapter whose outputs no merged copy of its base gives."""
    kind = read_json(source.folder / ADAPTER_CONFIG)["peft_type"]
    return SagError(
        f"{source.name} is a {kind} adapter that merge_and_unload() cannot merge into its base "
        f"with the same outputs. {ATTACH_ITS_SCORES}"
    )


def _shapes(source: ModelSource) -> dict[str, list[int]]:
    """Return the shape of each of the adapter's weights, by name."""
    file = model_files(source.name, (ADAPTER_WEIGHTS,)) / ADAPTER_WEIGHTS
    if not file.exists():
        raise SagError(
            f"The adapter {source.name} has no {ADAPTER_WEIGHTS}. Save it again with a recent "
            "PEFT, or attach the result of its merge_and_unload()."
        )
    try:
        with safe_open(file, "numpy") as weights:
            return {name: weights.get_slice(name).get_shape() for name in weights.keys()}  # noqa: SIM118
    except SafetensorError as error:
        raise SagError(f"{file} is damaged: {error}") from error


def _without_adapter(base: str, scratch: Path) -> str:
    """Return the base, or a copy of it if an adapter beside it would be loaded too."""
    if not (Path(base) / ADAPTER_CONFIG).exists():
        return base
    for file in Path(base).iterdir():
        if file.is_file() and not file.name.startswith(("adapter_", "optimizer.")):
            shutil.copyfile(file, scratch / file.name)
    return str(scratch)
