"""Which device a network runs on, and in what precision it trains there."""

import gc
import logging
import re
import threading
from contextlib import AbstractContextManager, nullcontext
from functools import cache
from typing import TypeVar

import torch
from torch import nn

from sag_core.config import read_config
from sag_core.errors import SagError

AnyModule = TypeVar("AnyModule", bound=nn.Module)

_SHORTEST_BUCKET = 32
_FEWEST_FOR_BFLOAT16 = {"cpu": 1_000_000, "cuda": 50_000_000}
"""In a network with fewer weights, converting costs more than the products save."""
_OUT_OF_MEMORY = ("out of memory", "can't allocate memory", "not enough memory", "_ALLOC_FAILED")
_MPS_LOCK = threading.RLock()


def best_device() -> torch.device:
    """Return the device that SAG_DEVICE names, or by default a GPU that works, or else the CPU."""
    wanted = read_config().device
    if wanted != "auto":
        device = torch.device(wanted)
        if problem := _problem_with(device):
            raise SagError(f"SAG_DEVICE is {wanted}, but {problem}. Set it to auto or cpu.")
        return device
    if usable := [gpu for gpu in _cuda_gpus() if not _problem_with(gpu)]:
        return usable[0]
    for note in device_notes():
        _warn_once(note)
    return torch.device("mps" if torch.backends.mps.is_available() else "cpu")


def device_notes() -> tuple[str, ...]:
    """Return a note that says why the CPU is used, if the machine has a GPU that is passed over."""
    problems = [_problem_with(gpu) for gpu in _cuda_gpus()]
    if read_config().device != "auto" or not problems or not all(problems):
        return ()
    return (f"The CPU is used, because {problems[0]}.",)


def _cuda_gpus() -> list[torch.device]:
    count = torch.cuda.device_count() if torch.cuda.is_available() else 0
    return [torch.device("cuda", index) for index in range(count)]


def _problem_with(device: torch.device) -> str:
    """Return why torch cannot compute on the device, or "" if it can."""
    if device.type == "mps" and not torch.backends.mps.is_available():
        return "torch finds no Apple GPU"
    if device.type != "cuda":
        return ""
    if not (count := len(_cuda_gpus())):
        return "torch finds no CUDA GPU"
    if (device.index or 0) >= count:
        return f"the last CUDA GPU here is cuda:{count - 1}"
    major, minor = torch.cuda.get_device_capability(device)
    if _has_code_for(major, minor):
        return ""
    return (
        f"torch {torch.__version__} has no code for the {torch.cuda.get_device_name(device)} "
        f"(compute capability {major}.{minor}); pytorch.org lists builds for other CUDA versions"
    )


def _has_code_for(major: int, minor: int) -> bool:
    """Return whether this build of torch runs on a CUDA GPU of that compute capability.

    Machine code (`sm_`) runs within its own generation, and PTX (`compute_`) on any later GPU.
    """
    builds = re.findall(r"(sm|compute)_(\d+)(\d)", " ".join(torch.cuda.get_arch_list()))
    return not builds or any(  # AMD's GPUs have other names
        (int(first), int(second)) <= (major, minor) and (kind == "compute" or int(first) == major)
        for kind, first, second in builds
    )


@cache
def _warn_once(message: str) -> None:
    logging.getLogger(__name__).warning(message)


def exclusive_use(device: torch.device) -> AbstractContextManager[object]:
    """Return a context in which to compute on the device. On Apple's GPU, threads take turns.

    Two threads that use MPS at once can abort the whole process.
    """
    return _MPS_LOCK if device.type == "mps" else nullcontext()


def to_device(module: AnyModule) -> AnyModule:
    """Move a network to `best_device`, and return it. Raises SagError if it does not fit there."""
    device = best_device()
    with exclusive_use(device):
        for _ in range(2):
            try:
                return module.to(device)
            except RuntimeError as error:
                if not is_out_of_memory(error):
                    raise
            module.cpu()
            free_memory(device)
    size = sum(weight.nbytes for weight in module.parameters())
    raise SagError(
        f"The GPU has too little free memory for a model of {size / 1e6:,.0f} MB. Close other "
        "programs that use it, choose a smaller model, or set SAG_DEVICE=cpu."
    )


def is_out_of_memory(error: RuntimeError) -> bool:
    """Return whether torch raised this for lack of memory. Only CUDA has a class for that."""
    return any(words in str(error) for words in _OUT_OF_MEMORY)


def free_memory(device: torch.device) -> None:
    """Give a GPU back the memory of tensors that are no longer used.

    Call it outside an `except` block, whose traceback keeps the failed work's tensors alive.
    """
    if device.type in ("cuda", "mps"):
        gc.collect()
        torch.get_device_module(device).empty_cache()


def has_bfloat16(device: torch.device) -> bool:
    """Return whether the device has instructions for bfloat16. Emulating them is slow."""
    if device.type == "cuda":
        with torch.cuda.device(device):
            return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    # Every CPU with AMX has AVX-512 BF16 too, and oneDNN uses the better of the two.
    return device.type == "cpu" and bool(torch.cpu.get_capabilities().get("avx512_bf16"))


def training_precision(device: torch.device, weights: int) -> AbstractContextManager[object]:
    """Return a context that trains a network of this many weights in bfloat16, if that is quicker.

    Scores need float32's digits, so it is for training alone.
    """
    if not has_bfloat16(device) or weights < _FEWEST_FOR_BFLOAT16[device.type]:
        return nullcontext()
    return torch.autocast(device.type, torch.bfloat16)


def bucket_length(longest: int) -> int:
    """Return the length to pad to: 32, 48, 64, 96 and so on. At most a third of it is padding.

    A GPU's libraries prepare their kernels anew for each shape, so few shapes are quicker.
    """
    power = max(_SHORTEST_BUCKET, 1 << (longest - 1).bit_length())
    return power * 3 // 4 if _SHORTEST_BUCKET < longest <= power * 3 // 4 else power
