"""Downloads make few requests, wait out a rate limit, and go on where they stopped."""

import threading
import time
from collections import Counter
from dataclasses import replace
from email.utils import formatdate
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from conftest import add

from sag_core.common import rate_limits
from sag_core.errors import SagError
from sag_core.formats import Upload
from sag_core.formats.layouts import poulton
from sag_core.progress import Progress
from sag_core.public_data import fetching
from sag_core.store.datasets import get_dataset, list_datasets, load_annotations, load_answers

REPOSITORY = "/andrewPoulton/explainable-asag"
COMMIT = "f973c778e2ad9f48684806934a0cb12176a6093e"
FOLDER_PAGE = f"{REPOSITORY}/tree/{COMMIT}/annotator/annotations"
HIGHLIGHTED = [f"sebas_scientsbank_unseen_answers_{row}.annotation" for row in range(1, 30, 3)]


def table(rows):
    header = "question_text,student_answers,reference_answers,label,source,origin\n"
    row = "Why?,Answer number {},Because.,correct,scientsbank,unseen_answers\n"
    return (header + "".join(map(row.format, rows))).encode()


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        host = self.server
        is_limited = host.is_limited()
        status = 429 if is_limited else 200 if self.path in host.files else 404
        host.log.append((self.path, status))
        self.send_response(status)
        self.end_headers()
        self.wfile.write(host.files[self.path] if status == 200 else b"")

    def log_message(self, *_):
        pass


@pytest.fixture
def host(monkeypatch):
    """A server with 30 test answers in SciEntsBank's layout, of which 10 have highlights."""
    train, test, raw = table(range(30, 35)), table(range(30)), f"{REPOSITORY}/raw/{COMMIT}"
    digest = fetching.content_digest(poulton.read(Upload("a.csv", train), Upload("b.csv", test)))
    small = replace(fetching.PUBLIC_SETS["scientsbank"], digest=digest)
    monkeypatch.setitem(fetching.PUBLIC_SETS, "scientsbank", small)
    monkeypatch.setattr(fetching, "_HIGHLIGHTED_ANSWERS", len(HIGHLIGHTED))
    monkeypatch.setattr(rate_limits, "PAUSES", [pause / 200 for pause in rate_limits.PAUSES])
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.log, server.is_limited = [], lambda: False
        server.files = {
            f"{raw}/data/flat_semeval5way_train.csv": train,
            f"{raw}/data/flat_semeval5way_test.csv": test,
            FOLDER_PAGE: "".join(f"<a>{name}</a>" for name in HIGHLIGHTED).encode(),
        } | {f"{raw}/annotator/annotations/{name}": b"word_1" for name in HIGHLIGHTED}
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setenv("SAG_FETCH_FROM", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield server
        server.shutdown()


def fetch_all(workspace, progress=None):
    fetching.fetch(workspace, "scientsbank", progress=progress or Progress())
    assert len(load_annotations(get_dataset(workspace, "scientsbank"))) == len(HIGHLIGHTED)
    assert list(workspace.home.glob("downloads/*")) == []


def test_only_files_that_exist_are_asked_for(workspace, host):
    fetch_all(workspace)
    assert sorted(host.log) == sorted((path, 200) for path in host.files)


def test_a_page_that_lists_only_some_files_loses_no_highlight(workspace, host):
    host.files[FOLDER_PAGE] = HIGHLIGHTED[0].encode()
    fetch_all(workspace)


def test_a_limit_by_the_minute_is_waited_out_and_shown(workspace, host, monkeypatch):
    monkeypatch.setattr("sag_core.public_data.downloading._SECONDS_BETWEEN_REPORTS", 0.01)
    began, messages = [], []

    def is_limited():
        if len(host.log) >= 6:
            began.append(time.monotonic())
        return bool(began) and time.monotonic() - began[0] < 60 / 200

    host.is_limited = is_limited
    fetch_all(workspace, Progress(lambda _, message: messages.append(message)))
    assert "waiting for the server's rate limit to lift" in messages


@pytest.mark.parametrize("has_page", [True, False])
def test_after_a_lasting_limit_nothing_is_asked_for_twice(workspace, host, has_page):
    if not has_page:
        del host.files[FOLDER_PAGE]
    host.is_limited = lambda: len(host.log) >= 7
    with pytest.raises(SagError, match=r"rate limit.*goes on from here"):
        fetching.fetch(workspace, "scientsbank")
    assert list_datasets(workspace) == []
    host.is_limited = lambda: False
    fetch_all(workspace)
    assert set(Counter(path for path, status in host.log if status != 429).values()) == {1}


def test_a_download_that_the_user_stops_resumes(workspace, host):
    def stop(fraction, _):
        if fraction > 0.5:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        fetching.fetch(workspace, "scientsbank", progress=Progress(stop))
    fetch_all(workspace)
    assert len(host.log) == len(host.files)


def test_a_wrong_file_is_not_kept(workspace, host):
    path, right = next(iter(host.files.items()))
    host.files[path] = table(range(40, 45))
    with pytest.raises(SagError, match="as it was published"):
        fetching.fetch(workspace, "scientsbank")
    host.files[path] = right
    fetch_all(workspace)


def test_fetching_again_asks_for_nothing_and_keeps_a_corrected_score(workspace, host):
    fetch_all(workspace)
    corrected = "question_id,answer_id,text,score\nq001,test-0,Answer number 0,0\n"
    dataset, _ = add(workspace, "scientsbank", a_csv=corrected)
    host.log.clear()
    assert "holds SciEntsBank already" in fetching.fetch(workspace, "scientsbank").notes[0]
    assert host.log == [] and load_answers(dataset)[0].score == 0

    mine, _ = add(workspace, "mine", a_csv=corrected)
    with pytest.raises(SagError, match="would replace what “mine” holds"):
        fetching.fetch(workspace, "scientsbank", "mine")
    assert [answer.score for answer in load_answers(mine)] == [0]


def test_the_wait_that_a_server_asks_for_is_read_in_each_form():
    assert rate_limits.retry_after({"retry-after": "60"}) == 60
    assert rate_limits.retry_after({"retry-after-ms": "1500", "retry-after": "2"}) == 1.5
    date = formatdate(time.time() + 30, usegmt=True)
    assert rate_limits.retry_after({"retry-after": date}) == pytest.approx(30, abs=5)
    assert rate_limits.retry_after({"retry-after": "soon"}) is None
