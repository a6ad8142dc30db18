"""Take the manual's screenshots again, by following its guides in an empty workspace.

Run `python docs/screenshots.py`, or name some guides, as in `python docs/screenshots.py teacher`.
It needs the `dev` extra and Chromium, and downloads the models that the guides use.
"""

import csv
import io
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

from PIL import Image
from playwright.sync_api import Locator, Page, expect

ROOT = Path(__file__).parents[1]
sys.path.insert(0, str(ROOT / "tests"))

from browsing import PATIENCE_MS, choose, chromium, press, server, settle, type_and_click  # noqa: E402
from guides import blocks, commands  # noqa: E402

PICTURED_ANSWER = "there is moisture in the air and the cold cup cools it"


def save(page: Page, name: str, size: tuple[int, int], part: Locator | None = None) -> None:
    """Save a window of this size, or a part of it, in 256 colours to keep the file small."""
    page.set_viewport_size({"width": size[0], "height": size[1]})
    page.add_style_tag(content="* { text-rendering: geometricPrecision }")
    page.mouse.move(size[0] - 1, size[1] - 1)
    settle(page)
    page.wait_for_timeout(1000)
    image = Image.open(io.BytesIO((part or page).screenshot())).convert("RGB")
    image.quantize().save(ROOT / f"docs/images/{name}.png", optimize=True)


def run_commands_before_the_dashboard(guide: str) -> None:
    for command in commands(guide):
        if command == ["sag", "app"]:
            return
        subprocess.run(command, cwd=ROOT, check=True)


def researcher(page: Page, address: str) -> None:
    page.goto(f"{address}/compare?dataset=glass&run=glass-bert&answer=029")
    rows = page.locator(".sag-rows").first
    expect(rows).to_contain_text("Evidence")
    page.add_style_tag(content="div:has(> .sag-rows) { padding: 1rem }")
    save(page, "compare", (1900, 1300), rows.locator(".."))


def choosing(page: Page, address: str) -> None:
    page.goto(f"{address}/versus?dataset=trial")
    expect(page.locator(".js-plotly-plot").first).to_be_visible()
    save(page, "graders", (1280, 720))


def teacher(page: Page, address: str) -> None:
    page.goto(address)
    press(page, "Grade my class")
    page.locator("input[type=file]").set_input_files(ROOT / "examples/class.csv")
    press(page, "Save")
    [model_answer] = blocks("teacher", "text")
    type_and_click(page, {"Model answer": model_answer.strip(), "Out of": 4}, "Propose scores")
    expect(page.get_by_text(re.compile(r"Mark \d+ more"))).to_be_visible()

    with (ROOT / "sag_core/examples/english/answers.csv").open(encoding="utf-8") as file:
        scores = {" ".join(row["text"].split()): row["score"] for row in csv.DictReader(file)}
    while not page.get_by_role("button", name="Accept").count():
        answer = answer_on_screen(page)
        type_key(page, "s" if answer.startswith(PICTURED_ANSWER) else scores[answer])
    while not answer_on_screen(page).startswith(PICTURED_ANSWER):
        type_key(page, "s")
    save(page, "grade", (1280, 730))

    for button in ("Accept", "Make them final", "Hand them back"):
        press(page, button)
    choose(page, "Feedback for", "Student 02")
    downloads = page.get_by_role("button", name="Feedback pages")
    downloads.evaluate("button => { button.style.scrollMargin = '70px'; button.scrollIntoView() }")
    save(page, "hand-back", (1280, 620))


def answer_on_screen(page: Page) -> str:
    return " ".join((page.locator(".highlighter .text").text_content() or "").split())


def type_key(page: Page, key: str) -> None:
    page.keyboard.press(key)
    page.wait_for_timeout(500)
    settle(page)


def main() -> None:
    guides = {guide.__name__: guide for guide in (researcher, choosing, teacher)}
    with tempfile.TemporaryDirectory() as home:
        os.environ.update(SAG_HOME=home, SAG_EXAMPLES="false")
        with server({}) as address, chromium() as browser:
            for name in sys.argv[1:] or guides:
                run_commands_before_the_dashboard(name)
                page = browser.new_page(device_scale_factor=1.5)
                page.set_default_timeout(PATIENCE_MS)
                guides[name](page, address)


if __name__ == "__main__":
    main()
