"""A real server and a real Chromium, for the browser tests."""

import os
import shutil
import socket
import subprocess
import sys
import time
import urllib.request
from contextlib import contextmanager

import pytest
from conftest import ROOT
from playwright.sync_api import TimeoutError as BrowserTimeout
from playwright.sync_api import expect, sync_playwright

PATIENCE_MS = int(os.environ.get("SAG_TEST_PATIENCE_MS", "120000"))
# The first has no window to draw, and takes half the time.
_PROGRAMS = ("chromium-headless-shell", "chromium", "chromium-browser", "google-chrome")
_QUIET = ["--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking"]
_QUIET += ["--disable-component-update", "--disable-sync"]
_QUIET += ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE localhost, EXCLUDE 127.0.0.1"]


@contextmanager
def chromium():
    if not (program := next(filter(None, map(shutil.which, _PROGRAMS)), None)):
        pytest.skip("there is no chromium on PATH")
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=_QUIET)


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@contextmanager
def server(variables, port=None):
    """The app as the README starts it. Gives its address."""
    port = port or free_port()
    command = [
        sys.executable,
        "-m",
        "streamlit",
        "run",
        "app.py",
        f"--server.port={port}",
        "--server.headless=true",
    ]
    process = subprocess.Popen(command, cwd=ROOT, env={**os.environ, **variables})
    address = f"http://localhost:{port}"
    try:
        deadline = time.monotonic() + PATIENCE_MS / 1000
        while True:
            try:
                urllib.request.build_opener(urllib.request.ProxyHandler({})).open(
                    f"{address}/_stcore/health"
                ).close()
                break
            except OSError:
                assert process.poll() is None and time.monotonic() < deadline
                time.sleep(0.2)
        yield address
    finally:
        process.terminate()
        process.wait(30)


def visit(browser, url):
    page = browser.new_page(viewport={"width": 1400, "height": 1300})
    page.set_default_timeout(PATIENCE_MS)
    page.goto(url)
    return page


def settle(page):
    """Wait until the script has run to its end, so that a click does not hit a stale widget."""
    page.wait_for_timeout(250)
    expect(page.get_by_test_id("stApp")).to_have_attribute("data-test-script-state", "notRunning")
    expect(page.get_by_test_id("stException")).to_have_count(0, timeout=1000)


def open_page(page, title):
    sidebar_link(page, title).click()
    expect(page.get_by_role("heading", level=1)).to_have_text(title)
    settle(page)


def press(page, name):
    settle(page)
    page.get_by_role("button", name=name).first.click()
    settle(page)


def field(page, label):
    return page.get_by_label(label, exact=True).and_(page.locator("input, textarea")).first


def enter(page, label, value):
    settle(page)
    field(page, label).fill(str(value))
    field(page, label).blur()
    settle(page)


def click_at_once(page, target, hold_ms=0):
    """One click on a button's name or a locator, which does not wait for it to be enabled.

    The mouse stays down on that spot for `hold_ms`, whatever the page does meanwhile.
    """
    if isinstance(target, str):
        target = page.get_by_role("button", name=target).first
    target.hover(force=True)
    page.mouse.down()
    page.wait_for_timeout(hold_ms)
    page.mouse.up()
    settle(page)


def type_and_click(page, typed, target, hold_ms=0):
    """Type into the fields, given as {label: text}, and click at once: no Enter, and no pause."""
    settle(page)
    for label, text in typed.items():
        field(page, label).fill(str(text))
    click_at_once(page, target, hold_ms)


def type_in_cell(page, x, row, text):
    """Type into the first table's cell at `x` pixels from the left, and leave the cell open."""
    settle(page)
    table = page.get_by_test_id("stDataFrame").first
    cell = page.locator("#portal textarea, #portal input")
    deadline = time.monotonic() + PATIENCE_MS / 1000
    while not cell.count():  # one click selects the cell, and the next opens it
        assert time.monotonic() < deadline
        table.click(position={"x": x, "y": 33 * (row + 1.5)})
        page.wait_for_timeout(400)
    cell.fill(text)


def sidebar_link(page, title):
    return page.get_by_test_id("stSidebar").get_by_role("link", name=title, exact=True)


def choose(page, label, option):
    """Pick from a list. It is opened again if it closes, as it does while the page still moves."""
    settle(page)
    deadline = time.monotonic() + PATIENCE_MS / 1000
    while True:
        page.get_by_role("combobox", name=label).click()
        try:
            page.get_by_role("option", name=option).click(timeout=5000)
            break
        except BrowserTimeout:
            assert time.monotonic() < deadline, f"{label} has no option {option}"
            page.get_by_role("combobox", name=label).blur()
    settle(page)


def upload(page, folder, **files):
    paths = [folder / ".".join(name.rsplit("_", 1)) for name in files]
    for path, text in zip(paths, files.values(), strict=True):
        path.write_text(text, "utf-8", newline="")
    settle(page)
    page.locator("input[type=file]").set_input_files(paths)


def double_click(page, name):
    """Two clicks on one spot, as slowly as people make them: the page may change in between."""
    settle(page)
    button = page.get_by_role("button", name=name).first
    button.hover()
    for count, pause in ((1, 300), (2, 0)):
        page.mouse.down(click_count=count)
        page.mouse.up(click_count=count)
        page.wait_for_timeout(pause)
    settle(page)
