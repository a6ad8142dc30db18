"""From the upload of answers and of fifteen graders' outputs to a shared failure in Compare."""

import re

from browsing import open_page, press, server, settle, type_and_click, visit
from playwright.sync_api import expect


def test_from_the_upload_to_a_shared_failure(browser, public_data, tmp_path):
    def upload(*names):
        settle(page)
        page.locator("input[type=file]").set_input_files([public_data / "khan" / n for n in names])

    with server({"SAG_HOME": str(tmp_path), "SAG_EXAMPLES": "false"}) as address:
        page = visit(browser, f"{address}/data")
        upload("answers.csv", "questions.csv")
        type_and_click(page, {"Into the data set": "khan"}, "Save")
        open_page(page, "Train")
        page.get_by_role("tab", name="Attach your own").click()
        upload("predictions.csv")
        expect(page.get_by_text("There are 15 runs of 15 graders.")).to_be_visible()
        press(page, re.compile("Attach$"))

        verdict = page.locator(".st-key-verdict")
        expect(verdict).to_contain_text("“khan Gemini 2.5 Pro” has the highest pooled QWK, 0.937.")
        settle(page)
        page.get_by_role("tab", name="Shared failures").click()
        expect(page.locator(".sag-failure").first).to_contain_text("Question 9, answer 661")
        press(page, "Compare")
        expect(page.locator(".sag-votes")).to_contain_text("Gave 1 ✗15 graders")
        expect(page.get_by_text("1 of 31", exact=True)).to_be_visible()
