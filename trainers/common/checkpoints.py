"""All that training needs to go on after its last finished epoch, in one safetensors file."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import torch
from safetensors import safe_open
from safetensors.torch import save_file
from torch import Tensor, nn

from sag_core.progress import Epoch
from sag_core.store.database.codec import from_json, to_json


@dataclass(frozen=True)
class Checkpoint:
    """A file with a training's weights, optimiser state and random state."""

    file: Path
    weights: Mapping[str, nn.Parameter]
    optimizer: torch.optim.Optimizer

    @property
    def _device(self) -> torch.device:
        return next(iter(self.weights.values())).device

    def save(self, epochs: Sequence[Epoch], kept: Mapping[str, Tensor], *, is_last: bool) -> None:
        """Write the file, whole or not at all. `kept` has the best epoch's weights, if any."""
        tensors = {f"kept/{name}": weight for name, weight in kept.items()}
        tensors["random/cpu"] = torch.get_rng_state()
        if (device := self._device).type != "cpu":
            tensors[f"random/{device.type}"] = torch.get_device_module(device).get_rng_state(device)
        for name, weight in self.weights.items():
            if not (is_last and kept):
                tensors[f"weights/{name}"] = weight.detach()
            for part, value in () if is_last else self.optimizer.state[weight].items():
                tensors[f"{part}/{name}"] = value
        self.file.parent.mkdir(parents=True, exist_ok=True)
        partial = self.file.with_suffix(".partial")
        save_file(tensors, partial, {"epochs": json.dumps([to_json(epoch) for epoch in epochs])})
        partial.replace(self.file)

    def restore(self) -> tuple[list[Epoch], dict[str, Tensor]]:
        """Return the epochs and kept weights that were saved; nothing if there is no checkpoint."""
        kept: dict[str, Tensor] = {}
        if not self.file.exists():
            return [], kept
        with safe_open(self.file, "pt") as stored:
            for key in stored.keys():  # noqa: SIM118  (it is no mapping)
                (part, name), tensor = key.split("/"), stored.get_tensor(key).clone()
                if part == "kept":
                    kept[name] = tensor
                elif part == "random":
                    if name == "cpu":
                        torch.set_rng_state(tensor)
                    elif name == self._device.type:
                        torch.get_device_module(name).set_rng_state(tensor, self._device)
                elif part == "weights":
                    self.weights[name].detach().copy_(tensor)
                else:
                    self.optimizer.state[self.weights[name]][part].copy_(tensor)
            epochs = json.loads(stored.metadata()["epochs"])
        return [from_json(Epoch, epoch) for epoch in epochs], kept
