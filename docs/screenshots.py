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
from playwright.sync_api import Page, expect

ROOT = Path(__file__).parents[1]
sys.path.insert(0, str(ROOT / "tests"))

from browsing import chromium, press, server, settle, type_and_click, visit  # noqa: E402
from guides import blocks, commands  # noqa: E402

WIDTH = 1280


def save(page: Page, name: str, height: int) -> None:
    """Save the top of the page with 256 colours, which keeps the file small."""
    page.set_viewport_size({"width": WIDTH, "height": height})
    page.mouse.move(0, 0)
    settle(page)
    page.wait_for_timeout(1000)
    image = Image.open(io.BytesIO(page.screenshot())).convert("RGB")
    image.quantize().save(ROOT / f"docs/images/{name}.png", optimize=True)


def run_commands_before_the_dashboard(guide: str) -> None:
    for command in commands(guide):
        if command == ["sag", "app"]:
            return
        subprocess.run(command, cwd=ROOT, check=True)


def researcher(page: Page, address: str) -> None:
    page.goto(f"{address}/compare?dataset=glass&run=glass-bert&answer=017")
    expect(page.get_by_text("Example highlights").first).to_be_visible()
    expect(page.get_by_role("progressbar")).to_have_count(0)
    save(page, "compare", 720)


def choosing(page: Page, address: str) -> None:
    page.goto(f"{address}/versus?dataset=trial")
    expect(page.locator(".js-plotly-plot").first).to_be_visible()
    save(page, "graders", 760)


def teacher(page: Page, address: str) -> None:
    page.goto(address)
    press(page, "Grade my class")
    page.locator("input[type=file]").set_input_files(ROOT / "examples/class.csv")
    press(page, "Save")
    [model_answer] = blocks("teacher", "text")
    type_and_click(page, {"Model answer": model_answer.strip(), "Out of": 4}, "Propose scores")
    expect(page.get_by_text(re.compile(r"Mark \d+ more"))).to_be_visible()
    while not page.get_by_role("button", name="Accept").count():
        mark_as_the_example_does(page)
    save(page, "grade", 720)
    for button in ("Accept", "Make them final", "Hand them back"):
        press(page, button)
    page.get_by_role("button", name="Feedback pages").evaluate("button => button.scrollIntoView()")
    save(page, "hand-back", 620)


def mark_as_the_example_does(page: Page) -> None:
    """Type the score that the bundled example gives to the answer on screen."""
    with (ROOT / "sag_core/examples/english/answers.csv").open(encoding="utf-8") as file:
        scores = {"".join(row["text"].split()): row["score"] for row in csv.DictReader(file)}
    shown = "".join(page.locator(".st-key-marking .highlighter .text").text_content().split())
    page.keyboard.press(scores[shown])
    page.wait_for_timeout(500)
    settle(page)


def main() -> None:
    guides = {guide.__name__: guide for guide in (researcher, choosing, teacher)}
    with tempfile.TemporaryDirectory() as home:
        os.environ.update(SAG_HOME=home, SAG_EXAMPLES="false")
        with server({}) as address, chromium() as browser:
            for name in sys.argv[1:] or guides:
                run_commands_before_the_dashboard(name)
                guides[name](visit(browser, "about:blank"), address)


if __name__ == "__main__":
    main()
