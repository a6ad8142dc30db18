"""Compare in a real browser: typed text counts with no Enter, and outlasts a page switch."""

from browsing import (
    choose,
    field,
    open_page,
    press,
    server,
    settle,
    sidebar_link,
    type_and_click,
    visit,
)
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


def test_a_click_on_alignment_keeps_the_method_and_filters_and_back_the_tab(
    workspace, tiny_encoder, browser
):
    trained(add(workspace, **planted_files(40, 16))[0], grader="regexp-rule")
    sag_core.open_run("run").alignment_results(["justification", "evidence", "lime"])
    with server(environment(workspace.home, tiny_encoder)) as address:
        page = visit(browser, f"{address}/alignment")
        expect(page.locator(".st-key-verdict")).to_contain_text("Evidence learnt from")
        page.get_by_test_id("stButtonGroup").get_by_text("LIME").click()
        press(page, "Filters")
        page.get_by_text("Count negations as content words").click()
        choose(page, "Quality", "high")
        choose(page, "Polarity", "positive")
        page.keyboard.press("Escape")
        tab = page.get_by_role("tab", name="Disagreements")
        tab.click()
        choose(page, "Method", "LIME")
        filters = "Filters: positive spans; high-quality answers; negations count as content words"

        def go_back():
            press(page, "Next")  # another answer is not another step to go back through
            page.go_back()

        for leave in (go_back, page.get_by_role("link", name="Back to Alignment").click):
            expect(page.get_by_text("LIME, answer by answer")).to_be_visible()
            settle(page)
            page.locator(".scatterlayer .point").first.click(force=True)
            expect(page.get_by_role("heading", level=1)).to_have_text("Compare")
            expect(page.locator(".sag-label b", has_text="LIME")).to_be_visible()
            expect(page.get_by_text(filters, exact=False).first).to_be_visible()
            expect(page.get_by_text("1 of 8", exact=True)).to_be_visible()
            leave()
            expect(page.get_by_role("heading", level=1)).to_have_text("Alignment")
            settle(page)
            expect(tab).to_have_attribute("aria-selected", "true")
            expect(page.get_by_text(filters, exact=False).first).to_be_visible()
