"""The servers to which the operator lets graders send answers.

The list is in no backup, so a restored run cannot bring a server of its own.
"""

import hashlib
from pathlib import Path

from sag_core.config import read_config
from sag_core.errors import SagError, disk_errors


def _file(home: Path, address: str) -> Path:
    return home / "endpoints" / hashlib.sha256(address.encode()).hexdigest()[:32]


def approve_address(home: Path, address: str) -> None:
    """Note that the operator has typed this address."""
    file = _file(home, address)
    with disk_errors():
        file.parent.mkdir(exist_ok=True)
        file.write_text(address, "utf-8")


def check_address(home: Path, address: str) -> None:
    """Raise SagError unless the operator has typed this address here, or has listed it."""
    if address not in read_config().allowed_endpoints and not _file(home, address).exists():
        raise SagError(
            f"Nothing was sent: the endpoint {address} was not set by this installation's "
            "operator. If it is to get the answers and the key, add it to SAG_LLM_ENDPOINTS."
        )
