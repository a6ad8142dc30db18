"""Leaving, erasing and signing out in a real browser, with double clicks and a second tab."""

import pytest
from browsing import PATIENCE_MS, press, server, settle, upload
from byte_search import files_holding
from conftest import add
from playwright.sync_api import expect

from sag_core.hosting.passes import COOKIE, workspace_for
from sag_core.store.datasets import list_datasets, publish_dataset
from sag_core.store.hosted.visitors import find_visitor

PASSWORD = "a long password"
PHONE = {"width": 390, "height": 700}


def tab(context, url, heading="Data"):
    page = context.new_page()
    page.set_default_timeout(PATIENCE_MS)
    page.goto(url)
    expect(page.get_by_role("heading", level=1)).to_have_text(heading)
    page.wait_for_function("window.sagLens")
    return page


def unreachable_tab(context, url):
    """A tab that no other can tell to reload, so that only the server stands in its way."""
    page = tab(context, url)
    page.evaluate("window.sagLens.tabs.close()")
    return page


def pass_of(context):
    return next((cookie["value"] for cookie in context.cookies() if cookie["name"] == COOKIE), "")


def double_click(page, name):
    settle(page)
    page.get_by_role("button", name=name, exact=True).dblclick()


def change_pass(page, name):
    """Double-click a button that gives the browser another pass."""
    before = pass_of(page.context)
    double_click(page, name)
    page.wait_for_function("before => !document.cookie.includes(before)", arg=before)
    settle(page)


def export(page):
    settle(page)
    with page.expect_download() as saved:
        page.get_by_role("button", name="Export answers").click()
    return saved.value


def lasting_link(page):
    """The address of a template. An export's download has only an address within the browser."""
    settle(page)
    with page.expect_download() as saved:
        page.locator("[class*=st-key-download_template]").first.locator("button").click()
    return saved.value.url


def status_with(context, secret, url):
    return context.request.get(url, headers={"cookie": f"{COOKIE}={secret}"}).status


def chosen(page):
    return page.locator(".st-key-choice_dataset input")


@pytest.fixture
def context(browser):
    with browser.new_context(viewport={"width": 1400, "height": 1300}) as opened:
        yield opened


def test_a_visitor_leaves_returns_and_erases(context, workspace, tmp_path, monkeypatch):
    monkeypatch.setenv("SAG_MODE", "demo")
    shown, _ = add(workspace, "shown", a_csv="text\nfor everyone\n")
    publish_dataset(shown)
    with server({"SAG_QUOTA_UPLOAD_MEGABYTES": "0.01"}) as address:
        page = tab(context, f"{address}/data")
        assert not export(page).failure()
        publish_dataset(shown, False)
        press(page, "Export answers")
        expect(page.get_by_text("That file could not be downloaded")).to_be_visible()
        publish_dataset(shown)

        upload(page, tmp_path, large_csv="text\n" + "word\n" * 4000)
        expect(page.locator(".sag-refused-uploads")).to_contain_text(
            "“large.csv” was not uploaded. A visitor gets 0.01 MB of uploads a day"
        )
        expect(page.get_by_test_id("stFileChip")).to_have_count(0)
        upload(page, tmp_path, mine_csv="text\nmy very own words\n")
        press(page, "Save")
        expect(chosen(page)).to_have_value("mine")
        first_pass, link = pass_of(context), lasting_link(page)
        other, stale = tab(context, page.url), unreachable_tab(context, page.url)

        press(page, "Your workspace")
        key = page.get_by_test_id("stPopoverBody").locator("code").inner_text()
        double_click(page, "Leave")
        expect(page.get_by_test_id("stPopoverBody").last).to_contain_text(f"first: {key}")
        assert pass_of(context) == first_pass
        double_click(page, "I have the key: close it")
        for each in (page, other):
            expect(chosen(each)).to_have_value("shown")
        other.close()
        assert status_with(context, first_pass, link) == 403
        press(stale, "Your workspace")
        expect(stale.get_by_role("heading", level=1)).to_have_text("This workspace is closed")
        stale.close()
        own = find_visitor(workspace.home, key)
        assert workspace_for(pass_of(context)) not in (None, own)

        press(page, "Your workspace")
        page.get_by_label("Open another workspace by its key").fill(key)
        change_pass(page, "Open it")
        assert workspace_for(pass_of(context)) == own
        page.set_viewport_size(PHONE)
        page.reload()
        page.get_by_test_id("stExpandSidebarButton").click()
        press(page, "Your workspace")
        expect(page.get_by_text(key)).to_be_in_viewport(ratio=1)
        assert page.get_by_test_id("stPopoverBody").bounding_box()["width"] > 350
        double_click(page, "Delete everything of mine")
        settle(page)
        assert [dataset.name for dataset in list_datasets(own)] == ["shown", "mine"]
        assert files_holding(workspace.home, "my very own words")
        if not page.get_by_role("button", name="Delete for good").is_visible():
            press(page, "Delete everything of mine")
        change_pass(page, "Delete for good")
        expect(page.get_by_role("alert")).to_have_count(0)
        assert find_visitor(workspace.home, key) is None and workspace_for(pass_of(context))
        assert not files_holding(workspace.home, "my very own words", "mine.csv", key)


def test_signing_out_of_a_team_ends_the_pass_in_every_tab(context, workspace):
    dataset, _ = add(workspace, "class", a_csv="text\nprivate words\n")
    with server({"SAG_MODE": "team", "SAG_PASSWORD": PASSWORD}) as address:
        page, other = (tab(context, f"{address}/data", "Sign in") for _ in range(2))
        page.get_by_label("The team's password").fill(PASSWORD)
        double_click(page, "Sign in")
        expect(chosen(other)).to_have_value("class")
        stale = unreachable_tab(context, page.url)
        press(stale, "Delete")
        secret, link = pass_of(context), lasting_link(page)
        assert status_with(context, secret, link) == 200

        double_click(page, "Sign out")
        for each in (page, other):
            expect(each.get_by_role("heading", level=1)).to_have_text("Sign in")
        assert (pass_of(context), status_with(context, secret, link)) == ("", 403)
        stale.get_by_test_id("stPopoverBody").get_by_role("button").click()
        expect(stale.get_by_role("heading", level=1)).to_have_text("Sign in")
        assert list_datasets(workspace) == [dataset]
