"""What sentence-transformers does around a CrossEncoder's model, read from the files it saves."""

from dataclasses import dataclass
from typing import Any

from sag_core.errors import SagError
from sag_core.graders.external.hugging_face_source import (
    ATTACH_ITS_SCORES,
    ModelSource,
    is_saved_cross_encoder,
    read_json,
)

_OLD_ACTIVATION_KEY = "sbert_ce_default_activation_function"


@dataclass(frozen=True)
class CrossEncoder:
    """The settings of a CrossEncoder that transformers does not know."""

    has_sigmoid: bool
    max_length: int | None


def read_cross_encoder(source: ModelSource, output_count: int) -> CrossEncoder | None:
    """Return the model's settings as a CrossEncoder, or None if nothing says that it is one.

    Raises SagError if its library would give other outputs than can be given here.
    """
    in_config = source.config.get("sentence_transformers")
    in_config = in_config if isinstance(in_config, dict) else {}
    older = in_config.get("activation_fn") or source.config.get(_OLD_ACTIVATION_KEY)
    if not older and not is_saved_cross_encoder(source.folder):
        return None
    stated = read_json(source.folder / "config_sentence_transformers.json")
    module = read_json(source.folder / "sentence_bert_config.json")
    usual = "torch.nn.Sigmoid" if output_count == 1 else "torch.nn.Identity"
    activation = str(stated.get("activation_fn") or older or usual)
    function = activation.rpartition(".")[2] if activation.startswith("torch.") else activation
    if function not in ("Identity", "Sigmoid" if output_count == 1 else "Softmax"):
        raise _refusal(source, f"passes its outputs through {activation}")
    if step := _further_step(source, stated, module):
        raise _refusal(source, step)
    return CrossEncoder(function == "Sigmoid", module.get("max_seq_length"))


def _further_step(source: ModelSource, stated: dict[str, Any], module: dict[str, Any]) -> str:
    """Return what its library does beside tokenizing, the model and the activation, or ""."""
    if source.is_language_model or len(read_json(source.folder / "modules.json", list)) > 1:
        return "computes its score in modules of its own"
    if (stated.get("prompts") or {}).get(stated.get("default_prompt_name")):
        return "puts a prompt before each pair"
    if "message" in (module.get("modality_config") or ()):
        return "puts each pair in a chat template"
    changed = [name for name in ("do_lower_case", "processing_kwargs") if module.get(name)]
    return f"changes its texts with {changed[0]}" if changed else ""


def _refusal(source: ModelSource, step: str) -> SagError:
    return SagError(
        f"{source.name} is a CrossEncoder that {step}, which cannot be done here. "
        f"{ATTACH_ITS_SCORES}"
    )
