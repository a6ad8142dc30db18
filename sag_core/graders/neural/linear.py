"""Linear layers, multiplied by oneDNN on a CPU with AVX-512.

In float32, torch uses MKL, which runs at half of that speed on AMD's processors.
"""

import math
from typing import Any, TypeVar

import torch
from torch import Tensor, nn
from torch.nn import functional

Model = TypeVar("Model", bound=nn.Module)

ROWS_ROUNDED_TO = 32
"""oneDNN compiles a kernel for each new shape, which can take longer than the product."""
_IMAGES = 16
"""On one thread, torch gives oneDNN a 1 × 1 convolution only if it has this many images."""


def has_onednn(device: torch.device) -> bool:
    """Return whether oneDNN multiplies on this device."""
    is_wide = device.type == "cpu" and torch.backends.cpu.get_cpu_capability() == "AVX512"
    return is_wide and torch.backends.mkldnn.is_available()


def linear(layer: nn.Linear, rows: Tensor) -> Tensor:
    """Return what the layer gives for [rows, width]."""
    output: Tensor
    # In bfloat16, torch turns to oneDNN by itself.
    if not has_onednn(rows.device) or torch.is_autocast_enabled("cpu") or _is_half(rows):
        output = functional.linear(rows, layer.weight, layer.bias)
    else:
        output = _Linear.apply(rows, layer.weight, layer.bias)  # type: ignore[no-untyped-call]
    return output


def with_quick_layers(model: Model) -> Model:
    """Return the model, changed so that its linear layers give the same outputs through oneDNN."""
    for path, layer in list(model.named_modules()):
        if type(layer) is nn.Linear:
            quick = _QuickLinear(layer.in_features, layer.out_features, device="meta")
            quick.weight, quick.bias = layer.weight, layer.bias
            model.set_submodule(path, quick)
    return model


def _is_half(rows: Tensor) -> bool:
    return rows.dtype == torch.bfloat16


class _QuickLinear(nn.Linear):
    def forward(self, states: Tensor) -> Tensor:
        rows = states.reshape(-1, self.in_features)
        # For a few rows, oneDNN takes longer to rearrange the weights than it saves.
        if len(rows) < ROWS_ROUNDED_TO or not has_onednn(rows.device):
            return super().forward(states)
        padded = functional.pad(rows, (0, 0, 0, -len(rows) % ROWS_ROUNDED_TO))
        return linear(self, padded)[: len(rows)].reshape(*states.shape[:-1], -1)


class _Linear(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, rows: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
        context.save_for_backward(rows if weight.requires_grad else None, weight)
        return _product(rows, weight.T, bias)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        rows, weight = context.saved_tensors
        of_rows, of_weight, of_bias = context.needs_input_grad
        return (
            _product(gradient, weight) if of_rows else None,
            _product(gradient.T, rows) if of_weight else None,
            gradient.sum(0) if of_bias else None,
        )


def _product(left: Tensor, right: Tensor, bias: Tensor | None = None) -> Tensor:
    """Return `left @ right + bias`, as a 1 × 1 convolution over images whose pixels are the rows.

    That reaches oneDNN through torch's public interface, and unlike `to_mkldnn` copies nothing.
    """
    images = left.contiguous().view(math.gcd(len(left), _IMAGES), -1, 1, left.shape[1])
    product = functional.conv2d(images.permute(0, 3, 1, 2), right.T[:, :, None, None], bias)
    return product.permute(0, 2, 3, 1).reshape(len(left), -1)
