"""The tag in a download's name, from which the request guard learns who may have the file."""

import hmac
import secrets

from sag_core.config import read_config
from sag_core.hosting.passes import anonymous_visitor, workspace_for
from sag_core.store.datasets import Dataset, list_datasets
from sag_core.store.handle import Workspace

_SERVER_KEY = secrets.token_bytes(32)
"""Downloads are held in memory, so their tags need not outlive the process."""


def download_tag(secret: str, dataset: Dataset | None = None, deletions: int | None = None) -> str:
    """Return the tag for a file that is offered to the holder of a pass, on a page on `dataset`.

    `deletions` is `count_deletions` as it was before the file's content was read, or None for a
    file that is read at the click. The tag also makes the file's address unguessable.
    """
    access = _owner_tag(secret) + _source_tag(dataset) if secret else ""  # none for the local user
    return access + _deletions_tag(deletions)


def count_deletions(workspace: Workspace | None) -> int:
    """Return how many deletions, undos and erasures the guard knows of for this workspace."""
    is_known = read_config().cookies or read_config().mode == "local"
    return (workspace if workspace and is_known else anonymous_visitor()).count_deletions()


def is_up_to_date(file_name: str, secret: str) -> bool:
    """Return whether nothing has been deleted or erased since the file's content was read."""
    counts = None, count_deletions(workspace_for(secret))
    return any(_deletions_tag(count) in file_name for count in counts)


def is_owned_by(file_name: str, secret: str) -> bool:
    """Return whether the file was offered to the holder of this pass."""
    return _owner_tag(secret) in file_name


def is_still_offered(file_name: str) -> bool:
    """Return whether the file has a tag, and any published data set that it came from still is.

    A button on a page that is already open makes its file on the click, with no page being run.
    """
    if _source_tag(None) in file_name:
        return True
    return any(_source_tag(dataset) in file_name for dataset in list_datasets(anonymous_visitor()))


def _owner_tag(secret: str) -> str:
    return _signed(f"owner {secret}")[:16]


def _source_tag(dataset: Dataset | None) -> str:
    return _signed(f"source {dataset.id if dataset and dataset.is_read_only else 'own'}")[:10]


def _deletions_tag(deletions: int | None) -> str:
    return _signed(f"deletions {deletions}")[:6]


def _signed(text: str) -> str:
    return hmac.new(_SERVER_KEY, text.encode("utf-8", "replace"), "sha256").hexdigest()
