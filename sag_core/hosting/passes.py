"""Passes: session tokens, given to a browser for the team's password or a visitor's key.

A pass is random, and the browser keeps it in a cookie. The server lists those in force, so ending
one ends it for every tab. A visitor's pass begins with their key, which the sidebar shows them.
"""

import hmac
import secrets

from sag_core.config import read_config
from sag_core.errors import SagError
from sag_core.store.handle import Workspace
from sag_core.store.hosted.passes import add_pass, has_pass, remove_pass
from sag_core.store.hosted.visitors import find_visitor
from sag_core.store.visitor import NOBODY, VisitorWorkspace
from sag_core.store.workspace import open_workspace

COOKIE = "sag_lens"


def _digest(secret: str) -> str:
    """Return what is stored of a pass, keyed so that another mode or password ends every pass."""
    config = read_config()
    key = f"{config.mode} {config.password.get_secret_value()}"
    return hmac.new(
        key.encode("utf-8", "replace"), secret.encode("utf-8", "replace"), "sha256"
    ).hexdigest()


def new_pass(key: str = "") -> str:
    """Return a pass for the visitor with this key, or with no key for a team member."""
    secret = f"{key}.{secrets.token_urlsafe(24)}"
    add_pass(open_workspace().home, _digest(secret))
    return secret


def end_pass(secret: str) -> None:
    """Make the pass invalid, in every tab that holds it."""
    remove_pass(open_workspace().home, _digest(secret))


def key_in(secret: str) -> str:
    """Return the key in a visitor's pass."""
    return secret.partition(".")[0]


def workspace_for(secret: str) -> Workspace | None:
    """Return the workspace that the pass opens, or None. The local user needs no pass."""
    mode, shared = read_config().mode, open_workspace()
    if mode == "local":
        return shared
    if not has_pass(shared.home, _digest(secret)):
        return None
    return shared if mode == "team" else find_visitor(shared.home, key_in(secret))


def anonymous_visitor() -> Workspace:
    """Return a visitor with no workspace of their own, who sees only what is published."""
    shared = open_workspace()
    return VisitorWorkspace(shared.home, NOBODY, shared.id)


def check_pass(secret: str) -> None:
    """Raise if the pass has ended. The local user and a study's participants have none."""
    if secret and not workspace_for(secret):
        raise SagError("Nothing changed: this tab has been signed out.")
