"""A demo on loopback, and a visitor who speaks Streamlit's protocol with no browser."""

import socket
import subprocess
import sys
import time
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from os import environ
from pathlib import Path
from typing import Any

from streamlit.proto.Alert_pb2 import Alert
from streamlit.proto.BackMsg_pb2 import BackMsg
from streamlit.proto.ForwardMsg_pb2 import ForwardMsg
from websockets.asyncio.client import ClientConnection, connect
from websockets.typing import Subprotocol


@contextmanager
def demo_server(mode: str = "demo") -> Iterator[tuple[int, "subprocess.Popen[bytes]"]]:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    options = [
        f"--server.port={port}",
        "--server.headless=true",
        "--server.enableXsrfProtection=false",
    ]
    app = subprocess.Popen(
        [sys.executable, "-m", "streamlit", "run", "app.py", *options],
        cwd=Path(__file__).parents[1],
        env={**environ, "SAG_MODE": mode, "SAG_EXAMPLES": "false"},
        stdout=subprocess.DEVNULL,
    )
    try:
        while not _listens(port):
            assert app.poll() is None
            time.sleep(0.05)
        yield port, app
    finally:
        app.terminate()
        app.wait()


def _listens(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("localhost", port)) == 0


class Visitor:
    def __init__(self, connection: ClientConnection) -> None:
        self._connection = connection
        self.elements: list[Any] = []
        """Those of the page that was last drawn."""
        self.session_id = ""

    @classmethod
    @asynccontextmanager
    async def connected(cls, port: int) -> AsyncIterator["Visitor"]:
        url, protocols = f"ws://localhost:{port}/_stcore/stream", [Subprotocol("streamlit")]
        async with connect(
            url, subprotocols=protocols, max_size=None, proxy=None, open_timeout=60
        ) as connection:
            yield cls(connection)

    async def open(self, page: str, query: str = "", widgets: tuple[Any, ...] = ()) -> list[str]:
        """Run a page to its end, with these widget states. Gives the errors that it shows."""
        request = BackMsg()
        request.rerun_script.page_name, request.rerun_script.query_string = page, query
        request.rerun_script.widget_states.widgets.extend(widgets)
        await self._connection.send(request.SerializeToString())
        while True:
            message = ForwardMsg.FromString(await self._connection.recv(decode=False))
            if message.HasField("new_session"):
                self.elements = []
                self.session_id = message.new_session.initialize.session_id
            elif message.delta.HasField("new_element"):
                self.elements.append(message.delta.new_element)
            elif (
                message.HasField("script_finished")
                and message.script_finished != ForwardMsg.FINISHED_EARLY_FOR_RERUN
            ):
                break
        errors = [e.alert.body for e in self.elements if e.alert.format == Alert.ERROR]
        return errors + [e.exception.message for e in self.elements if e.HasField("exception")]

    def widget(self, kind: str, label: str) -> str:
        """The id of the first such widget whose label starts so."""
        widgets = (getattr(element, kind) for element in self.elements if element.HasField(kind))
        return str(next(widget.id for widget in widgets if widget.label.startswith(label)))
