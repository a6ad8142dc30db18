"""The Learning curve page in a real browser."""

from browsing import press, server, settle, visit
from conftest import add, planted_files
from playwright.sync_api import expect

from sag_core.settings import CurveDesign
from sag_core.store.results.curves import list_curves
from sag_core.training.curve import plan_curve


def test_a_double_click_deletes_one_experiment(browser, workspace):
    dataset, _ = add(workspace, **planted_files(60, 10))
    older, _ = (plan_curve(dataset, CurveDesign(("regexp-rule",), (10,), n)).save() for n in (1, 2))
    with server({}) as address:
        page = visit(browser, f"{address}/curve")
        expect(page.get_by_role("alert")).to_contain_text("was stopped with 0 of its 2 models")
        press(page, "Delete")
        page.get_by_role("button", name="Delete this experiment").dblclick(delay=60)
        expect(page.get_by_role("alert")).to_contain_text("was stopped with 0 of its 1 model")
        settle(page)
    assert list_curves(dataset) == [older]
