import json
import re

from browsing import enter, open_page, press, server, settle, upload, visit
from conftest import KEYWORD, add, environment, planted_files
from playwright.sync_api import expect

from sag_core.config import Config

MARKUP = "a < b <b>x</b> $5 and $6 *x* ![](y) :smile: ->"


def test_from_upload_through_training_to_compare_and_the_charts(
    browser, tmp_path, sag, monkeypatch
):
    """With the real default encoder, and /data as a fresh server's first request."""
    variables = environment(tmp_path / "home", Config.model_fields["encoder_en"].default)
    with server(variables) as address:
        page = visit(browser, f"{address}/data")
        upload(page, tmp_path, bad_csv="text,score\na,good\n")
        expect(page.get_by_role("alert")).to_contain_text("bad.csv, row 2: score is “good”")
        page.reload()
        upload(page, tmp_path, **planted_files(60, 8))
        expect(page.get_by_text("Saving will add 120 annotations.")).to_be_visible()
        press(page, "Save")

        open_page(page, "Train")
        expect(
            page.get_by_text(re.compile("1 model for 1 question: about .* of disk"))
        ).to_be_visible()
        enter(page, "Run name", "first")
        press(page, "Start training")
        expect(page.get_by_role("button", name="Cancel")).to_be_visible()
        page.close()

        page = visit(browser, f"{address}/compare?answer=a1")
        rows = page.locator(".sag-row .sag-label b")
        expect(rows).to_have_text(
            ["Attention", "Integrated Gradients", "Rubric cues", "Evidence", "p1", "p2"]
        )
        expect(page.locator(".sag-text", has_text=KEYWORD)).to_have_count(6)
        word = page.locator(".sag-row", has_text="Integrated Gradients").locator(
            ".sag-word", has_text=KEYWORD
        )
        word.hover()
        assert re.fullmatch(
            r'"\+\d\.\d{3} · selected"',
            word.evaluate("w => getComputedStyle(w, '::after').content"),
        )
        enter(page, "Edit the answer, and see the score and highlights change", "The salt leaf.")
        press(page, "Grade the edit")
        expect(page.locator(".sag-tile", has_text="After").locator("b")).to_have_text("0")
        press(page, "Next")
        expect(page).to_have_url(
            re.compile("dataset=answers&run=first&question=q1&answer=a2|answer=a2&")
        )

        open_page(page, "Scores")
        expect(page.locator(".js-plotly-plot")).to_have_count(4)
        expect(page).to_have_url(re.compile("answer=a2"))
        with page.expect_download() as saved:
            page.locator(".modebar-btn").first.click()
        assert saved.value.path().read_text().startswith("<svg")

        open_page(page, "Alignment")
        for name, value in variables.items():
            monkeypatch.setenv(name, value)
        figures = json.loads(sag("align", "first", "--json"))["methods"]
        expect(page.locator(".sag-table tbody td:nth-child(4)")).to_contain_text(
            [f"{m['jaccard']:.3f}" for m in figures]
        )
        settle(page)
        with page.expect_download() as saved:
            page.get_by_role("button", name="Report").click()
        saved.value.save_as(tmp_path / "report.html")

        page.get_by_role("tab", name="Disagreements").click()
        point = page.locator(".scatterlayer .point").first
        point.wait_for()
        settle(page)
        point.click(force=True)
        expect(page.get_by_role("heading", level=1)).to_have_text("Compare")
        expect(page).to_have_url(re.compile("answer=a0"))

    report = browser.new_page()
    requests = []
    report.on("request", lambda request: requests.append(request.url))
    report.goto((tmp_path / "report.html").as_uri())
    expect(report.locator(".js-plotly-plot .main-svg").first).to_be_visible()
    expect(report.get_by_text("transformers", exact=True)).to_be_visible()
    assert len(requests) == 1


def test_a_first_start_with_no_network_shows_cues_and_names_the_model(browser, workspace, tmp_path):
    add(workspace, MARKUP, a_csv=f"answer_id,text\n1,{MARKUP}\n", r_csv="keyphrase\nx\n")
    offline = {
        "HF_HUB_OFFLINE": "1",
        "HF_HOME": str(tmp_path / "empty"),
        "SAG_ENCODER_EN": "",
        "SAG_ENCODER_MULTILINGUAL": "",
    }
    with server({**offline, "SAG_EXAMPLES": "true"}) as address:
        page = visit(browser, f"{address}/compare")
        expect(page.locator(".sag-text").first).to_have_text(MARKUP)
        expect(page.locator(".st-key-answer_list")).to_contain_text(
            re.compile("\u2060?".join(map(re.escape, MARKUP)))
        )

        page.goto(f"{address}/compare?dataset=Japanese example")
        expect(page.locator(".sag-label")).to_contain_text(["levenshtein match", "model-labelled"])
        expect(page.get_by_role("alert")).to_contain_text(
            "paraphrase-multilingual-MiniLM-L12-v2 could not be downloaded"
        )
