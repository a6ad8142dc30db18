"""The `bert` grader, and its files."""

from pathlib import Path

import torch
from safetensors import safe_open
from safetensors.torch import load_file, save_file
from torch import Tensor

from sag_core.graders.base import ModelFolders
from sag_core.graders.neural.bert_network import BertNetwork
from sag_core.graders.neural.devices import to_device
from sag_core.graders.neural.grader import Head, NeuralGrader
from sag_core.graders.neural.stored_encoder import load_encoder, save_encoder_files
from sag_core.store.disk.pinned_encoders import pinned_folder

_WEIGHTS_FILE = "weights.safetensors"
_CHANGES_FILE = "changes.safetensors"


def bert_grader(network: BertNetwork) -> NeuralGrader:
    """Return the network as a grader that has self-attention."""
    return NeuralGrader(network, network.head, frozenset({"self-attention"}))


def save_bert(network: BertNetwork, head: Head, folders: ModelFolders) -> None:
    """Write the network to `folders`.

    With a pinned encoder, only what training changed is written. With any other, the frozen
    weights are copied once for all of a run's models.
    """
    frozen = {name for name, weight in network.named_parameters() if not weight.requires_grad}
    weights = {name: tensor.cpu() for name, tensor in network.state_dict().items()}

    def write_encoder(folder: Path) -> None:
        if not save_encoder_files(network.encoder, network.splitter.tokenizer, folder):
            save_file({name: weights[name].clone() for name in frozen}, folder / _WEIGHTS_FILE)

    folders.write_common(write_encoder)
    if pinned_folder(folders.common):
        pretrained = _in_network(load_encoder(folders.common)[2])
        # A change is far smaller than its weight, so float16 loses little of their sum.
        changes = {
            name: (weights[name] - before).half()
            for name, before in pretrained.items()
            if not torch.equal(weights[name], before)
        }
        save_file(changes, folders.own / _CHANGES_FILE)
        stored = set(pretrained)
    else:
        with safe_open(folders.common / _WEIGHTS_FILE, "pt") as common:
            stored = frozen.intersection(common.keys())
    changed = {name: weight.clone() for name, weight in weights.items() if name not in stored}
    save_file(changed, folders.own / _WEIGHTS_FILE)
    head.save(folders.own)


def load_bert(folders: ModelFolders, kind: type[BertNetwork] = BertNetwork) -> NeuralGrader:
    """Return the grader that `save_bert` wrote, on the best device."""
    # Encoders that are run by transformers would otherwise return an empty tuple of attentions.
    encoder, tokenizer, pretrained = load_encoder(folders.common, attention="eager")
    if weights := _in_network(pretrained):
        for name, change in load_file(folders.own / _CHANGES_FILE).items():
            weights[name] = weights[name] + change
    else:
        weights = load_file(folders.common / _WEIGHTS_FILE)
    network = kind(encoder, tokenizer, Head.load(folders.own))
    network.load_state_dict(weights | load_file(folders.own / _WEIGHTS_FILE))
    return bert_grader(to_device(network.requires_grad_(False).eval()))


def _in_network(encoder_weights: dict[str, Tensor]) -> dict[str, Tensor]:
    """Return an encoder's weights, under the names that they have in a `BertNetwork`."""
    return {f"encoder.{name}": weight for name, weight in encoder_weights.items()}
