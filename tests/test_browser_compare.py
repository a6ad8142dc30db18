"""Compare in a real browser: typed text counts with no Enter, and outlasts a page switch."""

from browsing import field, open_page, server, settle, sidebar_link, type_and_click, visit
from conftest import add, environment, planted_files, trained
from playwright.sync_api import expect

import sag_core

EDIT = "Edit the answer, and see the score and highlights change"


def test_search_and_what_if_act_on_what_is_typed(workspace, tiny_encoder, browser):
    trained(add(workspace, **planted_files(30, 10))[0], grader="regexp-rule")
    for method in ("justification", "evidence"):
        sag_core.open_run("run").explain(method)
    with server(environment(workspace.home, tiny_encoder)) as address:
        page = visit(browser, f"{address}/compare?answer=a0")
        after = page.locator(".sag-tile", has_text="After")
        type_and_click(page, {EDIT: "It is osmosis."}, "Grade the edit")
        expect(after.locator("b")).to_have_text("2")

        type_and_click(page, {EDIT: "It is salt."}, "Next")
        expect(page.get_by_text("2 of 10")).to_be_visible()
        page.get_by_role("button", name="Previous").click()
        expect(field(page, EDIT)).to_have_value("It is salt.")
        expect(after).to_have_count(0)  # that result was for another text

        type_and_click(page, {"Search": "a7"}, sidebar_link(page, "Scores"))
        expect(page.get_by_role("heading", level=1)).to_have_text("Scores")
        settle(page)
        open_page(page, "Compare")
        expect(field(page, "Search")).to_have_value("a7")
        expect(page.get_by_text("1 of 1", exact=True)).to_be_visible()
