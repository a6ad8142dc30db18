"""What a real browser is given after an erasure, whom it asks, and whose workspace a tab gets."""

from urllib.parse import urlsplit

from browsing import (
    PATIENCE_MS,
    click_at_once,
    open_page,
    press,
    server,
    settle,
    type_and_click,
    upload,
)
from conftest import add, planted_files, trained
from playwright.sync_api import expect

from sag_core.explain.explainer import Explainer
from sag_core.explain.methods import usual_methods
from sag_core.hosting.passes import COOKIE, key_in, workspace_for
from sag_core.store.hosted.visitors import admit_visitor
from sag_core.studies.erasure import erase_annotator

PASSWORD = "a long password"
PAGES = ["Data", "Rubric", "Train", "Grade", "Annotate", "Studies", "Compare", "Scores", "Audit"]
PAGES += ["Graders", "Learning curve", "Alignment"]


def context_without_network(browser, **options):
    """A browser context that stops every request to another host, and the list of those."""
    context = browser.new_context(viewport={"width": 1400, "height": 1300}, **options)
    context.set_default_timeout(PATIENCE_MS)
    stopped = []

    def stop(route):
        stopped.append(route.request.url)
        route.abort()

    context.route(lambda url: urlsplit(url).hostname not in ("localhost", None), stop)
    return context, stopped


def saved(page, button):
    settle(page)
    with page.expect_download() as download:
        button.click()
    return download.value


def pass_of(page):
    return page.evaluate("window.sagLens.pass")


def test_no_page_asks_another_host_and_no_download_outlives_an_erasure(browser, workspace):
    add(workspace, **planted_files(30, 6))
    dataset, _ = add(
        workspace,
        more_csv="question_id,answer_id,text,score,split\nq1,z,The zebrafinch osmosis.,2,test\n",
        marks_csv="question_id,answer_id,annotator,quote\nq1,z,leaver,zebrafinch\n",
    )
    run = trained(dataset, grader="regexp-rule")
    explainer = Explainer(dataset, run)
    for method in usual_methods(run):
        explainer.compute(method, explainer.cases())
    with server({"SAG_MODE": "team", "SAG_PASSWORD": PASSWORD}) as address:
        # Without the policy, which would hide what the pages ask for.
        context, stopped = context_without_network(browser, bypass_csp=True)
        page = context.new_page()
        # A browser with no window fetches no icon, so each one that is named is noted.
        page.add_init_script(
            """window.icons = [];
            const watched = {subtree: true, attributeFilter: ["href"], attributeOldValue: true};
            new MutationObserver((changes) => icons.push(...changes.map((one) => one.oldValue)))
              .observe(document, watched)"""
        )
        policy = page.goto(address).headers["content-security-policy"]
        assert policy == "default-src 'self' 'unsafe-inline' 'unsafe-eval' data: blob:"
        type_and_click(page, {"The team's password": PASSWORD}, "Sign in")
        for title in PAGES:
            open_page(page, title)
        icon = page.locator("link[rel='shortcut icon']").get_attribute("href")
        assert icon.startswith("data:image/svg+xml")
        named = {urlsplit(url or "").hostname for url in page.evaluate("icons")}
        assert (stopped, named - {"localhost", None}) == ([], set())

        report = page.get_by_role("button", name="Report")
        assert "zebrafinch" in saved(page, report).path().read_text("utf-8")
        press(page, "Download")
        table = page.get_by_role("button", name="CSV")
        link = saved(page, table).url
        settle(page)
        erase_annotator(dataset, "leaver")
        assert page.request.get(link).status == 404
        assert "zebrafinch" not in saved(page, report).path().read_text("utf-8")
        press(page, "Download")
        assert saved(page, table).failure()
        expect(page.get_by_role("alert").first).to_contain_text("That file was withheld")
        expect(page.get_by_text("zebrafinch")).to_have_count(0)


def test_demo_tabs_that_load_together_share_one_workspace_which_is_not_left_unasked(
    browser, workspace, tmp_path, monkeypatch
):
    monkeypatch.setenv("SAG_MODE", "demo")
    other_key, other = admit_visitor(workspace.home)
    add(other, "elsewhere", a_csv="text\nx\n")
    with server({}) as address:
        context, stopped = context_without_network(browser)
        # Both connect before either has a cookie, however the two loads are timed.
        context.add_init_script(
            """const write = Object.getOwnPropertyDescriptor(Document.prototype, "cookie");
            Object.defineProperty(document, "cookie", {
              get: () => write.get.call(document),
              set(value) {
                window.release = () => write.set.call(document, value);
                if (localStorage.released || !value.startsWith("sag_lens")) release();
              },
            })"""
        )
        tabs = [context.new_page() for _ in range(2)]
        for tab in tabs:
            tab.goto(f"{address}/data")
            tab.wait_for_function("window.sagLens")
        assert pass_of(tabs[0]) != pass_of(tabs[1])
        for tab in tabs:  # as if they had written at the same moment
            tab.evaluate(
                "localStorage.released = 1; release(); sagLens.tabs.postMessage('written')"
            )
        for tab in tabs:
            tab.wait_for_function(f"document.cookie.includes('{COOKIE}=' + window.sagLens?.pass)")
        assert pass_of(tabs[0]) == pass_of(tabs[1])
        page, secret = tabs[0], pass_of(tabs[0])
        upload(page, tmp_path, mine_csv="text\nmy words\n")
        press(page, "Save")
        expect(page.locator(".st-key-choice_dataset input")).to_have_value("mine")
        for tab in tabs:
            tab.reload()
            expect(tab.locator(".st-key-choice_dataset input")).to_have_value("mine")

        press(page, "Your workspace")
        type_and_click(page, {"Open another workspace by its key": other_key}, "Open it")
        expect(page.get_by_role("alert")).to_contain_text(f"save that first: {key_in(secret)}")
        assert workspace_for(secret)
        click_at_once(page, "I have the key: open the other")
        expect(page.locator(".st-key-choice_dataset input")).to_have_value("elsewhere")
        assert (workspace_for(secret), stopped) == (None, [])
