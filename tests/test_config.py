"""Settings from the environment."""

import pytest

from sag_core.config import read_config
from sag_core.errors import SagError


def test_the_device_is_chosen_automatically_by_default(monkeypatch):
    monkeypatch.delenv("SAG_DEVICE", raising=False)
    assert read_config().device == "auto"


@pytest.mark.parametrize("device", ["auto", "cpu", "cuda", "cuda:0", "cuda:12", "mps"])
def test_a_device_can_be_named(monkeypatch, device):
    monkeypatch.setenv("SAG_DEVICE", device)
    assert read_config().device == device


@pytest.mark.parametrize("device", ["gpu", "0", "cuda:", "cuda:-1", "cuda:01", "cuda:0,1", "mps:0"])
def test_any_other_device_is_refused_with_the_choices(monkeypatch, device):
    monkeypatch.setenv("SAG_DEVICE", device)
    with pytest.raises(SagError, match=f"^SAG_DEVICE: “{device}” is not a device. Use auto, cpu, "):
        read_config()
