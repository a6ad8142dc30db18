"""Drawing charts and pages as SVG and PDF, in the Chrome that Plotly's Kaleido starts."""

import asyncio
import base64
import os
import re
import shutil
from collections.abc import Collection, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from html import escape
from importlib.resources import files
from typing import Any

import plotly.graph_objects as go

from sag_core.errors import SagError

DRAWN_FORMATS = ("pdf", "svg")
_NO_CHROME = (
    "PDF and SVG files are drawn by Chrome, and none was found. Install Chrome or Chromium, or run "
    "`plotly_get_chrome`. If you have one, set BROWSER_PATH to its program."
)
_SVG_TAG = re.compile(r"<svg\b[^>]*>")
_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


@dataclass(frozen=True)
class Drawing:
    """A chart, or a page's HTML, that is to be drawn `width` pixels wide."""

    content: go.Figure | str
    width: int
    description: str
    """What it shows and came from. The file keeps this as its title, which is not printed."""


def draw(drawings: Mapping[str, Drawing], formats: Collection[str]) -> dict[str, bytes]:
    """Return the files `NAME.pdf` and `NAME.svg` of each drawing, as far as `formats` has them."""
    formats = [name for name in formats if name in DRAWN_FORMATS]
    if not (drawings and formats):
        return {}
    # A notebook's own thread already runs an event loop.
    with ThreadPoolExecutor(1) as thread:
        return thread.submit(asyncio.run, _draw_all(drawings, formats)).result()


async def _draw_all(drawings: Mapping[str, Drawing], formats: Collection[str]) -> dict[str, bytes]:
    import kaleido
    from kaleido.errors import BrowserClosedError, BrowserFailedError, ChromeNotFoundError

    # Kaleido finds the usual browsers by itself, but not the one that servers tend to have.
    program = os.environ.get("BROWSER_PATH") or shutil.which("chromium-headless-shell")
    contents = {}
    try:
        # MathJax would be fetched from the internet, and would typeset text between dollar signs.
        async with kaleido.Kaleido(mathjax=False, path=program) as chrome:
            tab = await chrome.create_tab()
            for name, drawing in drawings.items():
                svg = await _as_svg(chrome, tab, drawing)
                for suffix in formats:
                    file = svg.encode() if suffix == "svg" else await _as_pdf(tab, svg)
                    contents[f"{name}.{suffix}"] = file
    except ChromeNotFoundError as error:
        raise SagError(_NO_CHROME) from error
    except (BrowserClosedError, BrowserFailedError, TimeoutError) as error:
        raise SagError(f"Chrome failed while it drew the figures: {error}") from error
    return contents


async def _as_svg(chrome: Any, tab: Any, drawing: Drawing) -> str:
    if isinstance(drawing.content, str):
        await _show(tab, f'<body style="width:{drawing.width}px">{drawing.content}')
        convert = files(__package__).joinpath("page_to_svg.js").read_text("utf-8")
        svg = await _evaluate(tab, f"({convert})()")
    else:
        size = {"width": drawing.width, "height": drawing.content.layout.height}
        svg = (await chrome.calc_fig(drawing.content, opts={"format": "svg", **size})).decode()
    title = f"<title>{escape(drawing.description)}</title>"
    return _NOT_IN_XML.sub("", _SVG_TAG.sub(lambda tag: tag[0] + title, svg, count=1))


async def _as_pdf(tab: Any, svg: str) -> bytes:
    await _show(tab, f"<style>body{{margin:0}}svg{{display:block}}</style>{svg}")
    fit_page = """
        document.title = document.querySelector("svg title").textContent;
        var {width, height} = document.querySelector("svg").getBoundingClientRect();
        document.styleSheets[0].insertRule(`@page {margin: 0; size: ${width}px ${height}px}`)
    """
    await _evaluate(tab, fit_page)
    options = {"printBackground": True, "preferCSSPageSize": True, "pageRanges": "1"}
    return base64.b64decode((await _send(tab, "Page.printToPDF", **options))["data"])


async def _show(tab: Any, html: str) -> None:
    await _send(
        tab, "Page.setDocumentContent", frameId=tab.target_id, html=f"<!doctype html>{html}"
    )


async def _evaluate(tab: Any, script: str) -> str:
    reply = await _send(tab, "Runtime.evaluate", expression=script)
    if "exceptionDetails" in reply:
        raise SagError(f"Chrome could not draw the figure: {reply['result'].get('description')}")
    return str(reply["result"]["value"])


async def _send(tab: Any, command: str, **parameters: object) -> Any:
    reply = await tab.send_command(command, params=parameters)
    if "error" in reply:
        raise SagError(f"Chrome could not draw the figure: {reply['error'].get('message')}")
    return reply["result"]
