"""What a Hugging Face folder or name holds, read from its settings files. It needs no torch."""

import json
import threading
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from cachetools import TTLCache, cached

from sag_core.errors import DownloadError, SagError
from sag_core.graders.neural.pretrained import ADAPTER_CONFIG, own_code_error, read_encoder_config

ADAPTER_WEIGHTS = "adapter_model.safetensors"
ATTACH_ITS_SCORES = (
    "Attach its scores with --predictions, or attach it in Python as a function, with function=."
)
CLASSIFIER = "AutoModelForSequenceClassification"
CAUSAL = "AutoModelForCausalLM"
ENCODER_DECODER = "AutoModelForSeq2SeqLM"

_SETTINGS_FILES = ("config*.json", "modules.json", "sentence_bert_config.json", ADAPTER_CONFIG)
_ADAPTER_TASKS = {"SEQ_CLS": CLASSIFIER, "CAUSAL_LM": CAUSAL, "SEQ_2_SEQ_LM": ENCODER_DECODER}
_LANGUAGE_MODEL_ENDINGS = ("ForCausalLM", "LMHeadModel", "ForConditionalGeneration", "MTModel")
_WHOLE_WEIGHTS = ("model*.safetensors", "pytorch_model*.bin")


@dataclass(frozen=True)
class ModelSource:
    """A model that the user wants to attach."""

    name: str
    """Its folder, or its name on Hugging Face."""
    folder: Path
    """Where its settings files are on this machine."""
    config: Mapping[str, Any]
    """Its config.json. An adapter has its base's."""
    auto_class: str
    """The name of the class of transformers that loads it."""
    base: str | None = None
    """For a PEFT adapter, the folder or the name of the model that it changes."""

    @property
    def is_language_model(self) -> bool:
        return self.auto_class != CLASSIFIER


def is_adapter(name: str) -> bool:
    """Return whether the folder or the name holds a PEFT adapter."""
    return (model_files(name) / ADAPTER_CONFIG).exists()


def read_source(name: str, base: str | None = None) -> ModelSource:
    """Return the model with this folder or name. `base` replaces the base that an adapter names.

    Raises SagError for anything but a classifier, a regressor or a language model.
    """
    folder = model_files(name)
    _refuse_embedding_models(name, folder)
    if not is_adapter(name):
        if base:
            raise SagError(f"A base is for a PEFT adapter, and {name} holds none.")
        config = read_encoder_config(name)
        return ModelSource(name, folder, config, _auto_class(name, config))
    adapter = read_json(folder / ADAPTER_CONFIG)
    if not adapter.get("peft_type"):
        raise SagError(f"{name} holds an adapter that PEFT did not save. {ATTACH_ITS_SCORES}")
    base = base or _stated_base(name, folder, adapter)
    try:
        config = read_encoder_config(base)
    except SagError as error:
        raise SagError(
            f"{name} is an adapter, and its base, {base}, could not be read. Give the base's "
            f"folder or name, as with --base. {error}"
        ) from error
    if (task := adapter.get("task_type")) and task not in _ADAPTER_TASKS:
        raise SagError(f"{name} is an adapter for {task}, which gives no score for a text.")
    return ModelSource(name, folder, config, _auto_class(base, config, task), base)


def model_files(name: str, patterns: Sequence[str] = _SETTINGS_FILES) -> Path:
    """Return the model's folder, or its place in the hub's cache with these files downloaded."""
    if Path(name).is_dir():
        return Path(name)
    if Path(name).is_absolute() or name.startswith((".", "~")):
        raise SagError(f"There is no folder {name}.")
    return _download(name, tuple(patterns))


def read_json(file: Path, kind: type = dict) -> Any:
    """Return a settings file's contents, which are a `kind`; empty if there is no such file."""
    try:
        contents = json.loads(file.read_bytes()) if file.exists() else kind()
    except (OSError, ValueError) as error:
        raise SagError(f"{file} cannot be read: {error}") from error
    if not isinstance(contents, kind):
        raise SagError(f"{file} is damaged.")
    return contents


def is_saved_cross_encoder(folder: Path) -> bool:
    """Return whether a file of sentence-transformers says that this is a CrossEncoder."""
    stated = read_json(folder / "config_sentence_transformers.json")
    return bool(stated.get("model_type") == "CrossEncoder")


# A plan reads the source for each question, and a page at each click.
@cached(TTLCache(maxsize=16, ttl=60), lock=threading.Lock())
def _download(name: str, patterns: tuple[str, ...]) -> Path:
    from huggingface_hub import snapshot_download, try_to_load_from_cache
    from huggingface_hub.utils.tqdm import disable_progress_bars

    disable_progress_bars()
    try:
        # The version that is here already is kept, so that all files come from one.
        config = try_to_load_from_cache(name, "config.json")
        revision = Path(config).parent.name if isinstance(config, str) else None
        found = snapshot_download(name, revision=revision, allow_patterns=list(patterns))
    except Exception as error:  # the hub client's failures share no base class
        raise DownloadError(name) from error
    return Path(found)


def _refuse_embedding_models(name: str, folder: Path) -> None:
    if (folder / "config_setfit.json").exists() or (folder / "model_head.pkl").exists():
        raise SagError(
            f"{name} is a SetFit model, whose head is a pickle and is never loaded here. "
            f"{ATTACH_ITS_SCORES}"
        )
    if len(read_json(folder / "modules.json", list)) > 1 and not is_saved_cross_encoder(folder):
        raise SagError(
            f"{name} is a sentence-transformers model that gives embeddings, and no score. To "
            "train a grader from it, give it as the encoder of `bert`."
        )


def _stated_base(name: str, folder: Path, adapter: Mapping[str, Any]) -> str:
    """Return the model beside the adapter, as transformers does, or else the one it names."""
    is_local = Path(name).is_dir()
    if is_local and any(any(folder.glob(pattern)) for pattern in _WHOLE_WEIGHTS):
        return name
    if not (stated := str(adapter.get("base_model_name_or_path") or "")):
        raise SagError(f"{name} is an adapter that names no base. Give it, as with --base.")
    for place in [Path(stated), folder.parent / stated] if is_local else []:
        if (place / "config.json").is_file():
            return str(place.resolve())
    if (revision := adapter.get("revision")) not in (None, "main"):
        raise SagError(
            f"{name} is an adapter for the revision {revision} of {stated}. Download that "
            "revision and give its folder, as with --base."
        )
    return stated


def _auto_class(name: str, config: Mapping[str, Any], adapter_task: str | None = None) -> str:
    architecture = str(next(iter(config.get("architectures") or ()), ""))
    if adapter_task:
        found = _ADAPTER_TASKS[adapter_task]
    elif not architecture or architecture.endswith("ForSequenceClassification"):
        found = CLASSIFIER
    elif architecture.endswith(_LANGUAGE_MODEL_ENDINGS):
        found = ENCODER_DECODER if config.get("is_encoder_decoder") else CAUSAL
    else:
        raise SagError(
            f"{name} is a {architecture}, and not a sequence classifier, a regressor or a language "
            "model that writes text. To train a grader from it, give it as the encoder of `bert`."
        )
    if found == CLASSIFIER and found in (config.get("auto_map") or ()):
        raise own_code_error(name)
    return found
