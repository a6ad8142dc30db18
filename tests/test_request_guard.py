"""Requests that run no page, sent to the guard in front of a stand-in for Streamlit."""

import asyncio
import time

import pytest
from conftest import add, on_both, planted_files, trained
from starlette.responses import Response

from sag_core.errors import SagError
from sag_core.hosting.downloads import count_deletions, download_tag
from sag_core.hosting.guard import RequestGuard
from sag_core.hosting.made_files import Offer, Recipe
from sag_core.hosting.passes import COOKIE, end_pass, key_in, new_pass, workspace_for
from sag_core.store.datasets import delete_dataset, get_dataset, publish_dataset
from sag_core.store.deleting.undo import undo_import
from sag_core.store.editing.annotators import delete_work, load_work
from sag_core.store.hosted.visitors import admit_visitor
from sag_core.store.results.runs import delete_run
from sag_core.studies.erasure import erase_annotator
from sag_core.studies.protocol import Design
from sag_core.studies.registry import create_study, delete_study
from sag_core.studies.setup import plan_study

UPLOAD = "PUT", "/_stcore/upload_file/session/file"
DOWNLOAD = "GET", "/media/x.csv"


def answer_to(method, path, secret="", tag=None, length=0, base="", more_headers=()):
    """The status and body. Behind the guard, every address gives a file that is named `tag`."""

    async def app(scope, receive, send):
        headers = {} if tag is None else {"content-disposition": f'attachment; filename="a{tag}"'}
        await Response(b"data", headers=headers)(scope, receive, send)

    async def send(message):
        sent.append(message)

    headers = [(b"cookie", f"{COOKIE}={secret}".encode()), (b"content-length", b"%d" % length)]
    scope = {"type": "http", "method": method, "path": path, "headers": [*headers, *more_headers]}
    sent = []
    asyncio.run(RequestGuard(app, lambda: base)(scope, None, send))
    start, body = sent
    assert (start["status"] == 200) == (body["body"] == b"data")
    return start["status"], body["body"].decode()


def status_of(*request, **options):
    return answer_to(*request, **options)[0]


@pytest.fixture(params=["team", "demo"])
def passes(request, workspace, monkeypatch):
    monkeypatch.setenv("SAG_MODE", request.param)
    monkeypatch.setenv("SAG_PASSWORD", "the first password")
    is_demo = request.param == "demo"
    return [new_pass(admit_visitor(workspace.home)[0] if is_demo else "") for _ in range(2)]


@pytest.fixture
def visitor(workspace, monkeypatch):
    monkeypatch.setenv("SAG_MODE", "demo")
    return new_pass(admit_visitor(workspace.home)[0])


@pytest.mark.parametrize("path", ["/media/x.csv", "/_stcore/files/x", "/static/user/x", "/x.csv"])
def test_a_download_is_only_its_owners_at_whatever_address(passes, path):
    own, other = passes
    senders = (own, other, "", own[:-1], key_in(own))
    statuses = [status_of("GET", path, secret, download_tag(own)) for secret in senders]
    assert statuses == [200, 404, 403, 403, 403]
    assert [status_of("GET", path, secret) for secret in (own, "")] == [404, 403]


@pytest.mark.parametrize("base", ["", "/lens"])
def test_a_file_made_on_the_click_is_only_its_owners_while_it_is_offered(passes, base):
    own, other = passes
    offer = Offer()
    offer.recipe = Recipe('成績 "1".csv', download_tag(own), lambda: b"data")
    path = f"{base}/made-files/{offer.token}"
    statuses = [status_of("GET", path, secret, base=base) for secret in (own, own, other, "")]
    assert statuses == [200, 200, 404, 403]
    del offer
    assert status_of("GET", path, own, base=base) == 404


def test_why_a_file_could_not_be_made_is_kept_for_the_page(workspace):
    def make():
        raise SagError("The run was deleted.")

    offer = Offer()
    offer.recipe = Recipe("report.html", download_tag(""), make)
    assert answer_to("GET", f"/made-files/{offer.token}") == (404, "Not found")
    assert str(offer.error) == "The run was deleted."


@pytest.mark.parametrize("path", ["/files", "/static/media/x.csv"])
def test_a_download_that_moves_to_a_public_address_is_still_guarded(passes, path):
    tag = download_tag(passes[0])
    assert [status_of("GET", path, secret, tag) for secret in (*passes, "")] == [200, 404, 404]


@pytest.mark.parametrize("upload", [UPLOAD, ("POST", "/_stcore/send/file"), ("PATCH", "/data")])
def test_an_upload_needs_a_pass_at_whatever_address(passes, upload):
    assert [status_of(*upload, secret, length=10) for secret in (passes[0], "")] == [200, 403]


@pytest.mark.parametrize("base", ["", "/lens/"])
def test_what_the_sign_in_page_needs_is_public(passes, base):
    paths = ["", "/", "/grade", "/_stcore/health", "/grade/_stcore/host-config", "/favicon.png"]
    paths += ["/static/media/icons.woff2", "/static/js/index.js"]
    assert {status_of("GET", base.rstrip("/") + path, base=base) for path in paths} == {200}
    assert status_of("GET", f"{base.rstrip('/')}/_stcore/metrics", base=base) == 403


@pytest.mark.parametrize(
    ("path", "is_closed"),
    [("/_stcore/health", True), ("/grade/_stcore/host-config", True), ("/static/js/a.js", False)],
)
def test_pings_keep_no_connection_open_that_a_stopping_server_waits_for(workspace, path, is_closed):
    async def send(message):
        sent.append(message)

    sent, scope = [], {"type": "http", "method": "GET", "path": path, "headers": []}
    asyncio.run(RequestGuard(Response())(scope, None, send))
    assert ((b"connection", b"close") in sent[0]["headers"]) == is_closed


def test_only_the_pages_websocket_is_open(passes):
    async def app(scope, receive, send):
        await send({"type": "websocket.accept"})

    async def send(message):
        sent.append(message["type"])

    sent = []
    for path in ("/_stcore/stream", "/_stcore/upload"):
        asyncio.run(RequestGuard(app)({"type": "websocket", "path": path}, None, send))
    assert sent == ["websocket.accept", "websocket.close"]


def test_the_local_user_needs_no_pass(workspace):
    assert (status_of(*DOWNLOAD), status_of(*UPLOAD)) == (200, 200)


@on_both
def test_an_ended_pass_neither_downloads_nor_uploads_and_others_hold(passes):
    end_pass(passes[0])
    assert [status_of(*DOWNLOAD, secret, download_tag(secret)) for secret in passes] == [403, 200]
    assert [status_of(*UPLOAD, secret) for secret in passes] == [403, 200]


@pytest.mark.parametrize("change", ["password", "mode", "time"])
def test_a_pass_ends_with_its_password_its_mode_and_disuse(passes, monkeypatch, change):
    assert workspace_for(passes[0])
    if change == "password":
        monkeypatch.setenv("SAG_PASSWORD", "the second password")
    elif change == "mode":
        monkeypatch.setenv("SAG_MODE", "team" if key_in(passes[0]) else "demo")
    else:
        now = time.time()
        monkeypatch.setattr(time, "time", lambda: now + 5 * 24 * 3600)
        assert workspace_for(passes[1])
        monkeypatch.setattr(time, "time", lambda: now + 8 * 24 * 3600)
        assert workspace_for(passes[1])
    assert workspace_for(passes[0]) is None


def test_uploads_are_metered_at_whatever_address_and_the_refusal_says_why(visitor, monkeypatch):
    monkeypatch.setenv("SAG_QUOTA_UPLOAD_MEGABYTES", "6")
    assert answer_to(*UPLOAD, visitor, length=6 * 10**6) == (403, "A file can have at most 5 MB.")
    assert status_of(*UPLOAD, visitor, length=4 * 10**6) == 200
    assert status_of("POST", "/elsewhere", visitor, length=2 * 10**6) == 200
    assert answer_to(*UPLOAD, visitor, length=10) == (
        403,
        "A visitor gets 6 MB of uploads a day, and this is more.",
    )
    assert status_of(*UPLOAD, visitor, more_headers=[(b"transfer-encoding", b"chunked")]) == 403
    assert status_of("DELETE", UPLOAD[1], visitor, length=50) == 200


@pytest.mark.parametrize("cookies", ["true", "false"])
def test_a_download_from_a_published_data_set_ends_with_its_publication(
    workspace, visitor, monkeypatch, cookies
):
    monkeypatch.setenv("SAG_COOKIES", cookies)
    datasets = [add(workspace, name, a_csv="text\nx\n")[0] for name in ("one", "two")]
    for dataset in datasets:
        publish_dataset(dataset)
    seen = [get_dataset(workspace_for(visitor), dataset.name) for dataset in datasets]
    tags = [download_tag(visitor, dataset) for dataset in seen]
    publish_dataset(datasets[0], False)
    secret = visitor if cookies == "true" else ""
    assert [status_of(*DOWNLOAD, secret, tag) for tag in (*tags, "", None)] == [404, 200, 404, 404]


def delete_a_study(dataset):
    design = Design("annotation", ("q1",), 1, 1, "Yes?", graders_an_answer=1, practice_answers=0)
    delete_study(create_study(dataset, "S", plan_study(dataset, design)))


DELETIONS = {
    "erasure": lambda dataset: erase_annotator(dataset, "p1"),
    "annotations": lambda dataset: delete_work(dataset, load_work(dataset, "p1")),
    "data set": delete_dataset,
    "run": lambda dataset: delete_run(trained(dataset, grader="regexp-rule")),
    "study": delete_a_study,
    "undo": undo_import,
}


@pytest.mark.parametrize("deletion", DELETIONS)
def test_a_file_prepared_before_a_deletion_is_withheld_also_from_the_local_user(
    workspace, deletion
):
    dataset, _ = add(workspace, **planted_files(30, 6))
    before, read_on_click = download_tag("", dataset, count_deletions(workspace)), download_tag("")
    add(workspace, "other", a_csv="text\nAdding withholds nothing.\n")
    assert status_of(*DOWNLOAD, tag=before) == 200
    DELETIONS[deletion](dataset)
    after = download_tag("", dataset, count_deletions(workspace))
    statuses = [status_of(*DOWNLOAD, tag=tag) for tag in (before, after, read_on_click)]
    assert statuses == [404, 200, 200]


@on_both
def test_the_operators_erasure_reaches_visitors_files_and_a_visitors_only_their_own(
    workspace, visitor
):
    published, _ = add(workspace, **planted_files(30, 6))
    publish_dataset(published)
    other = new_pass(admit_visitor(workspace.home)[0])
    tags = {s: download_tag(s, None, count_deletions(workspace_for(s))) for s in (visitor, other)}
    delete_dataset(add(workspace_for(visitor), "mine", a_csv="text\nx\n")[0])
    assert [status_of(*DOWNLOAD, secret, tag) for secret, tag in tags.items()] == [404, 200]
    erase_annotator(published, "p1")
    assert status_of(*DOWNLOAD, other, tags[other]) == 404
