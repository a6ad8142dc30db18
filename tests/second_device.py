"""A second device for a CPU-only torch. It holds real values, and enforces a GPU's rules.

Tensors of two devices cannot meet, NumPy cannot read its tensors, and like MPS it has no float64.
Importing this changes torch for the whole process, and relies on torch's experimental interfaces.
"""

from functools import partial

import torch
from torch.utils import backend_registration
from torch.utils._pytree import tree_leaves, tree_map

aten = torch.ops.aten
COPIES = {aten.copy_.default, aten._to_copy.default}
TAKE_CPU_INDEXES = {
    aten.index.Tensor,
    aten.index_put.default,
    aten.index_put_.default,
    aten._index_put_impl_.default,
}
FACTORIES = {
    "empty.memory_format": aten.empty.memory_format,
    "empty_strided": aten.empty_strided.default,
    "arange": aten.arange.default,
    "arange.start": aten.arange.start,
    "arange.start_step": aten.arange.start_step,
    "eye": aten.eye.default,
}


class Backend(backend_registration._DummyBackendModule):
    """The device shares the CPU's random numbers."""

    def get_rng_state(self, device=None):
        return torch.get_rng_state()

    def set_rng_state(self, state, device=None):
        torch.set_rng_state(state)


backend_registration._setup_privateuseone_for_python_backend("gpu", Backend())
DEVICE = torch.device("gpu", 0)


class DeviceTensor(torch.Tensor):
    """A tensor that says it is on `DEVICE`, and keeps its values in one on the CPU."""

    __torch_function__ = torch._C._disabled_torch_function_impl

    def __new__(cls, on_cpu):
        if on_cpu.dtype == torch.float64:
            raise TypeError("MPS has no float64")
        tensor = cls._make_wrapper_subclass(
            cls,
            on_cpu.shape,
            on_cpu.stride(),
            on_cpu.storage_offset(),
            dtype=on_cpu.dtype,
            device=DEVICE,
        )
        tensor.on_cpu = on_cpu
        return tensor

    def __deepcopy__(self, memo):
        return self.detach().clone()

    def tolist(self):
        return self.on_cpu.tolist()

    def untyped_storage(self):  # safetensors asks for this and the next
        return self.on_cpu.untyped_storage()

    def data_ptr(self):
        return self.on_cpu.data_ptr()

    @classmethod
    def __torch_dispatch__(cls, operator, types, args=(), kwargs=None):
        kwargs = dict(kwargs or {})
        checked = (args[0], args[2:]) if operator in TAKE_CPU_INDEXES else (args, kwargs)
        if operator not in COPIES and any(t.is_cpu and t.dim() for t in tensors_in(checked)):
            raise RuntimeError(f"{operator}: expected all tensors to be on the same device")
        stays = kwargs.get("device", DEVICE).type != "cpu"
        if "device" in kwargs:
            kwargs["device"] = torch.device("cpu")
        given = {id(values_of(tensor)): tensor for tensor in tensors_in((args, kwargs))}

        def wrapped(result):
            if id(result) in given:  # the operator worked in place
                return given[id(result)]
            return cls(result) if torch.is_tensor(result) and stays else result

        args, kwargs = tree_map(values_of, (args, kwargs))
        return tree_map(wrapped, operator(*args, **kwargs))


def tensors_in(tree):
    return [leaf for leaf in tree_leaves(tree) if torch.is_tensor(leaf)]


def values_of(value):
    return value.on_cpu if isinstance(value, DeviceTensor) else value


def made_on_device(factory, *args, **kwargs):
    return DeviceTensor(factory(*args, **kwargs | {"device": "cpu"}))


def copied(source, target, non_blocking=False):
    values_of(target).copy_(values_of(source))
    return target


def lstm_cell(gates, hidden_gates, cell, bias=None, hidden_bias=None):
    entering, kept, new, leaving = (gates + hidden_gates + bias + hidden_bias).chunk(4, 1)
    cell = kept.sigmoid() * cell + entering.sigmoid() * new.tanh()
    return leaving.sigmoid() * cell.tanh(), cell, gates


operators = torch.library.Library("aten", "IMPL", "PrivateUse1")
for name, factory in FACTORIES.items():
    operators.impl(name, partial(made_on_device, factory))
operators.impl("_copy_from", copied)
composed = torch.library.Library("aten", "IMPL", "AutogradPrivateUse1")
composed.impl("_thnn_fused_lstm_cell", lstm_cell)
