"""Downloads and uploads, which reach the server without running a page, are checked here."""

import re

from starlette.concurrency import run_in_threadpool
from starlette.datastructures import Headers
from starlette.requests import HTTPConnection
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from sag_core import limits
from sag_core.access import COOKIE, is_team_pass, owner_tag
from sag_core.config import read_config
from sag_core.errors import SagError
from sag_core.store.spending import spend
from sag_core.store.visitors import find_visitor
from sag_core.store.workspace import Workspace, open_workspace

_DOWNLOAD = re.compile("(?<!/static)/media/")
"""Under /static are Streamlit's own fonts."""
_FORM_OVERHEAD = 10_000


class Doorman:
    """ASGI middleware."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        is_download = bool(_DOWNLOAD.search(scope.get("path", "")))
        is_upload = "/_stcore/upload_file/" in scope.get("path", "") and scope["method"] == "PUT"
        if (
            scope["type"] != "http"
            or read_config().mode == "local"
            or not (is_download or is_upload)
        ):
            return await self._app(scope, receive, send)
        request = HTTPConnection(scope)
        secret = request.cookies.get(COOKIE, "")
        try:
            await run_in_threadpool(_check, secret, request.headers if is_upload else None)
        except SagError as error:
            return await PlainTextResponse(str(error), 403)(scope, receive, send)
        if is_upload or not read_config().cookies:
            return await self._app(scope, receive, send)
        is_refused = False

        async def send_if_theirs(message: Message) -> None:
            nonlocal is_refused
            if message["type"] == "http.response.start":
                name = Headers(raw=message["headers"]).get("content-disposition", "")
                if is_refused := owner_tag(secret) not in name:
                    await PlainTextResponse("Not found", 404)(scope, receive, send)
            if not is_refused:
                await send(message)

        return await self._app(scope, receive, send_if_theirs)


def _check(secret: str, upload_headers: Headers | None) -> None:
    config = read_config()
    if config.mode == "team":
        if config.cookies and not is_team_pass(secret):
            raise SagError("Sign in first.")
        return
    prepared = open_workspace()
    visitor = find_visitor(prepared.home, secret)
    if config.cookies and not visitor:
        raise SagError("This browser has no workspace here. Allow cookies, and reload the page.")
    if upload_headers is not None:
        length = upload_headers.get("content-length", "")
        if (
            not length.isdecimal()
            or int(length) > limits.DEMO_FILE_MEGABYTES * 10**6 + _FORM_OVERHEAD
        ):
            raise SagError(f"A file can have at most {limits.DEMO_FILE_MEGABYTES} MB.")
        spender = visitor or Workspace(prepared.home, prepared.id, prepared.id).onlooker
        spend(spender, "upload_megabytes", int(length) / 1e6)
