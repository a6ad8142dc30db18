"""The check on requests that run no page, such as downloads and uploads.

It lists what is open to anyone, and refuses the rest. So if Streamlit moves an address or adds
one, that address is guarded, and at worst the app does not load. The local user needs no pass.
"""

import asyncio
import re
from collections.abc import Callable

from starlette.concurrency import run_in_threadpool
from starlette.datastructures import Headers, MutableHeaders
from starlette.requests import HTTPConnection
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from starlette.websockets import WebSocketClose

from sag_core.config import read_config
from sag_core.errors import SagError
from sag_core.hosting.downloads import is_owned_by, is_still_offered, is_up_to_date
from sag_core.hosting.made_files import file_response
from sag_core.hosting.passes import COOKIE, anonymous_visitor, workspace_for

_PAGE = r"(/[\w-]+)?"
_PING = re.compile(rf"{_PAGE}/_stcore/(health|host-config)")
"""What a page asks again and again once it has lost the server."""
_PUBLIC = re.compile(
    rf"{_PAGE}/?"  # the empty shell into which the browser draws every page
    rf"|{_PING.pattern}"
    r"|/static/(css|js|media)/[^/]+|/favicon\.png|/manifest\.json"
)
_PAGE_STREAM = re.compile(rf"{_PAGE}/_stcore/stream")
"""The WebSocket over which pages run. They check the pass themselves."""
_MADE_FILE = re.compile(rf"{_PAGE}/made-files/(?P<token>\w+)")
_FORM_OVERHEAD = 10_000
_CONTENT_POLICY = "default-src 'self' 'unsafe-inline' 'unsafe-eval' data: blob:"
"""It tells the browser to load nothing from another host, whatever a page or a library asks."""


class RequestGuard:
    """ASGI middleware that asks for a pass in team and demo mode, and meters visitors' uploads.

    In every mode it withholds outdated downloads, and keeps pages from asking other hosts.
    It also answers the requests for `made_files`, so that they pass the same checks.
    `base_path` gives the path under which the app is served.
    """

    def __init__(self, app: ASGIApp, base_path: Callable[[], str] = str) -> None:
        self._app = app
        self._base_path = base_path

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        is_local = read_config().mode == "local"
        if scope["type"] == "lifespan":
            return await self._app(scope, receive, send)
        path = scope["path"].removeprefix(f"/{self._base_path().strip('/')}".rstrip("/"))
        if scope["type"] == "websocket":
            app = self._app if is_local or _PAGE_STREAM.fullmatch(path) else WebSocketClose()
            return await app(scope, receive, send)
        request = HTTPConnection(scope)
        secret = request.cookies.get(COOKIE, "")
        is_read = scope["method"] in ("GET", "HEAD")
        is_public = is_local or (is_read and bool(_PUBLIC.fullmatch(path)))
        try:
            if not is_public:
                await run_in_threadpool(_check_request, secret, scope["method"], request.headers)
        except SagError as error:
            return await PlainTextResponse(str(error), 403)(scope, receive, send)
        is_withheld = False

        async def send_if_theirs(message: Message) -> None:
            nonlocal is_withheld
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                headers.append("content-security-policy", _CONTENT_POLICY)
                if _PING.fullmatch(path):
                    # A stopping server waits for its connections, and pings would keep one open.
                    headers["connection"] = "close"
                name = headers.get("content-disposition", "")
                if name:
                    headers["cache-control"] = "no-store"  # or the browser would not ask again
                is_download = name or (is_read and not is_public)
                if is_download and not await run_in_threadpool(_may_download, secret, name):
                    is_withheld = True
                    await PlainTextResponse("Not found", 404)(scope, receive, send)
            if not is_withheld:
                await send(message)

        app = self._app
        if is_read and (address := _MADE_FILE.fullmatch(path)):
            # Not in Starlette's pool, where slow files would hold up the checks above.
            app = await asyncio.to_thread(file_response, address["token"])
        return await app(scope, receive, send_if_theirs)


def _check_request(secret: str, method: str, headers: Headers) -> None:
    """Raise unless the sender has a pass and, if a visitor, room for what they send."""
    config, workspace = read_config(), workspace_for(secret)
    if config.cookies and not workspace:
        raise SagError("This browser is not signed in. Allow cookies, and reload the page.")
    if config.mode != "demo":
        return
    length = headers.get("content-length", "0")
    if "transfer-encoding" in headers or not length.isdecimal():
        raise SagError("An upload must state its length.")
    if method in ("GET", "HEAD", "DELETE") and int(length) <= _FORM_OVERHEAD:
        return  # taking a file back must work with no quota left
    sender = workspace or anonymous_visitor()
    if int(length) > sender.read_options.megabytes * 10**6 + _FORM_OVERHEAD:
        raise SagError(f"A file can have at most {sender.read_options.megabytes} MB.")
    sender.spend("upload_megabytes", int(length) / 1e6)


def _may_download(secret: str, file_name: str) -> bool:
    if not is_up_to_date(file_name, secret):
        return False
    if read_config().mode == "local":
        return True
    if read_config().cookies and not (is_owned_by(file_name, secret) and workspace_for(secret)):
        return False
    return is_still_offered(file_name)
