"""Trying a language model on two short inputs, to find how it can be run and explained."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from sag_core.errors import SagError
from sag_core.graders.external.hugging_face_copy import SAMPLE_TEXT
from sag_core.graders.external.language_model.network import (
    CausalNetwork,
    LanguageNetwork,
    Shortcuts,
)
from sag_core.graders.external.language_model.prompts import Prompt
from sag_core.graders.external.language_model.spellings import Spellings
from sag_core.graders.neural.pieces import Window

_QUICKEST_FIRST = (Shortcuts(True, True), Shortcuts(True, False), Shortcuts(False, False))
_SHORTCUT_TOLERANCE, _PLAIN_TOLERANCE = 1e-5, 1e-4
"""As shares of the largest log-probability. Rounding in float32 gives about 1e-6."""
_RULED_OUT = -1e4
"""Some models put the logits of tokens that they never write far below this."""
_SHARED = 3


@dataclass(frozen=True)
class Examination:
    """What trying a language model showed."""

    shortcuts: Shortcuts
    has_gradients: bool
    layers: int = 0
    """The layers whose attention it gives; 0 if it gives none."""
    heads: int = 0


def examine(network: LanguageNetwork, name: str) -> Examination:
    """Find the quickest way to run the model that gives the outputs of a plain forward pass."""
    is_causal = isinstance(network, CausalNetwork)
    expected = torch.stack([_plain(network, prompt) for prompt in _samples(network, False)])
    found = []
    for shortcuts in _QUICKEST_FIRST if is_causal else [Shortcuts()]:
        network.shortcuts, prompts = shortcuts, _samples(network, shortcuts.shares_start)
        if _holds(_gives_scores, network, prompts, expected):
            has_gradients = _holds(_gives_gradients, network, prompts, expected)
            found.append(Examination(shortcuts, has_gradients, *_attention_shape(network, prompts)))
            if has_gradients:
                return found[-1]
    if not found:
        raise SagError(
            f"{name} cannot be run as a language model: its outputs change with the tokens that "
            "follow, or with the other texts of a batch."
        )
    return found[0]


def _samples(network: LanguageNetwork, shares: bool) -> list[Prompt]:
    """Return two prompts of different lengths, whose scores' spellings branch."""
    ids = (network.maker.tokenizer.encode(SAMPLE_TEXT, add_special_tokens=False) * 12)[:12]
    first, second, third = list(dict.fromkeys(ids))[:3]
    spellings = Spellings([[(first,)], [(first, second, third)], [(second, first)]])
    shared = _SHARED if shares else 0
    return [
        Prompt(tuple(ids[:shared]), Window(ids[shared:end], [], 4 - shared, range(2)), spellings)
        for end in (8, 12)
    ]


@torch.no_grad()
def _plain(network: LanguageNetwork, prompt: Prompt) -> Tensor:
    """Return [stems, vocabulary]: the log-probabilities from a plain forward pass a stem."""
    rows = []
    for stem in prompt.spellings.stems:
        if isinstance(network, CausalNetwork):
            inputs = {"input_ids": [*prompt.window.ids, *stem]}
        else:
            start = network.model.generation_config.decoder_start_token_id
            inputs = {"input_ids": prompt.window.ids, "decoder_input_ids": [start, *stem]}
        tensors = {name: torch.tensor([ids]).to(network.device) for name, ids in inputs.items()}
        rows.append(network.model(**tensors).logits[0, -1])
    return torch.stack(rows).log_softmax(-1)


def _holds(
    check: Callable[[LanguageNetwork, Sequence[Prompt], Tensor], bool],
    network: LanguageNetwork,
    prompts: Sequence[Prompt],
    expected: Tensor,
) -> bool:
    try:
        return check(network, prompts, expected)
    except Exception:  # each architecture refuses a cache, a mask or vectors in its own way
        return False


def _is_close(network: LanguageNetwork, logits: Tensor, expected: Tensor) -> bool:
    # A shortcut that is refused costs only time, so it is held to the stricter limit.
    share = _SHORTCUT_TOLERANCE if network.shortcuts.shares_start else _PLAIN_TOLERANCE
    limit = share * float(expected[expected > _RULED_OUT].abs().max())
    return torch.allclose(logits.log_softmax(-1), expected, rtol=share, atol=limit)


@torch.no_grad()
def _gives_scores(network: LanguageNetwork, prompts: Sequence[Prompt], expected: Tensor) -> bool:
    return _is_close(network, network.stem_logits(prompts, None), expected)


@torch.enable_grad()
def _gives_gradients(network: LanguageNetwork, prompts: Sequence[Prompt], expected: Tensor) -> bool:
    ids = torch.tensor([prompt.window.ids[prompt.positions] for prompt in prompts])
    vectors = network.model.get_input_embeddings()(ids.to(network.device)).requires_grad_()
    logits = network.stem_logits(prompts, vectors)
    torch.autograd.grad(logits.sum(), vectors)
    return _is_close(network, logits, expected)


@torch.no_grad()
def _attention_shape(network: LanguageNetwork, prompts: Sequence[Prompt]) -> tuple[int, int]:
    """Return the numbers of layers and heads, or zeros unless every layer has attention."""
    try:
        layers, heads, senders, receivers = network.maps(prompts, slice(None))[0].shape
    except Exception:  # such as a model with no attention, or with layers of several shapes
        return 0, 0
    config = network.model.config.get_text_config()
    # Where some layers mix tokens in other ways, attention does not show what was read.
    is_whole = not isinstance(network, CausalNetwork) or layers == config.num_hidden_layers
    return (
        (layers, heads)
        if is_whole and senders == receivers >= len(prompts[0].window.ids)
        else (0, 0)
    )
