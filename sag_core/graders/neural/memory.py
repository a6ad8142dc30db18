"""How much goes through a network at once, and what happens when memory runs out."""

from collections.abc import Callable
from typing import TypeVar

import torch

from sag_core.errors import SagError
from sag_core.graders.neural.devices import exclusive_use, free_memory, is_out_of_memory

Result = TypeVar("Result")

_TOKENS_A_PASS = {"cpu": 2048, "mps": 4096, "cuda": 16384}


class PassBudget:
    """A budget says how many tokens go through a network at once. It halves if memory runs out."""

    def __init__(self) -> None:
        self.halvings = 0

    def tokens(self, device: torch.device) -> int:
        """Return how many tokens one pass may hold on this device."""
        return _TOKENS_A_PASS.get(device.type, _TOKENS_A_PASS["cpu"]) >> self.halvings

    def attempt(self, work: Callable[[], Result], device: torch.device) -> Result:
        """Return the result of `work`, which is tried again with smaller passes if memory runs out.

        `work` must be safe to repeat, and ask `tokens` for the size of its passes.
        """
        halvings_before = self.halvings
        with exclusive_use(device):
            while self.tokens(device):
                try:
                    return work()
                except RuntimeError as error:
                    if not is_out_of_memory(error):
                        raise
                self.halvings += 1
                free_memory(device)
        # Smaller passes were no help, so they must not slow down the next call.
        self.halvings = halvings_before
        advice = "" if device.type == "cpu" else ", or set SAG_DEVICE=cpu"
        raise SagError(
            f"There is too little memory for even one answer. Try a smaller model{advice}."
        )
