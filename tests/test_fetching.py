"""Fetching, from a server on this machine that has the published layouts."""

import csv
import io
import threading
import zipfile
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from sag_core.errors import SagError
from sag_core.formats import gather_files, read_files
from sag_core.formats.files.writing import Table
from sag_core.public_data import fetching
from sag_core.store.datasets import get_dataset, list_datasets, load_annotations, load_answers
from sag_core.store.hosted.visitors import admit_visitor
from sag_core.store.imports import list_imports

ZENG = "/douglashiwo/AttentionAlignmentASAS/raw/cb3f59b4c0c643ff88c35e35971a3edc4581c80f/data"
AERA = "/lijiazheng99/aera/raw/76ca952555aaf33edc40c49725909d3c6af7f8b2/dataset/asap-sas-splitted"
POULTON = "/andrewPoulton/explainable-asag/raw/f973c778e2ad9f48684806934a0cb12176a6093e"
SEMEVAL = (
    "/myrosia/semeval-2013-task7/raw/5157c69f914e8c581045c03e98f96398d40a91b8/semeval-3way.zip"
)
SAF = "/SebOchs/SAF/raw/09949e912d266777a752ac7d51cfcddb4b3f6978/SAF2_0.zip"


@pytest.fixture
def host(monkeypatch):
    """The files that it serves, by path."""
    files = {}

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200 if self.path in files else 404)
            self.end_headers()
            self.wfile.write(files.get(self.path, b""))

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        monkeypatch.setenv("SAG_FETCH_FROM", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield files
        server.shutdown()


def zipped(folder):
    """The folder as an archive. SemEval's real one has each file again with two-way labels."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for file in folder.rglob("*.*"):
            name = file.relative_to(folder).as_posix()
            archive.write(file, name)
            if "/3way/" in name:
                coarser = file.read_bytes().replace(b'"contradictory"', b'"incorrect"')
                archive.writestr(name.replace("/3way/", "/2way/"), coarser)
    return buffer.getvalue()


def essentials(answers):
    return {(*a.key, " ".join(a.text.split()), a.score, a.score2, a.split) for a in answers}


def ours(*paths):
    return essentials(entry.record for entry in read_files(gather_files(paths)).answers)


def test_scientsbank_comes_with_its_highlights_licence_and_citation(
    workspace, host, public_data, sag
):
    folder = public_data / "scientsbank"
    published = folder / "as-published"
    served = {f"{POULTON}/{f.relative_to(published).as_posix()}": f for f in published.rglob("*.*")}
    host |= {path: file.read_bytes() for path, file in served.items() if file.suffix == ".csv"}
    assert "lacks the highlights" in sag("fetch", "scientsbank", fails=True)
    host |= {path: file.read_bytes() for path, file in served.items()}
    assert "Licence: Text CC BY-SA 3.0" in sag("fetch", "scientsbank")
    dataset, tables = get_dataset(workspace, "scientsbank"), read_files(gather_files([folder]))
    assert essentials(load_answers(dataset)) == essentials(e.record for e in tables.answers)
    assert {(a.answer_key, a.spans) for a in load_annotations(dataset)} == {
        (entry.record.answer_key, entry.record.spans) for entry in tables.annotations
    }
    assert "Dzikovska" in list_imports(dataset)[0].files[0]


def test_asap_sas_gets_the_corrected_labels_in_the_papers_split(workspace, host, public_data):
    folder = public_data / "asap-sas"
    host |= {f"{ZENG}/{f.name}": f.read_bytes() for f in (folder / "as-published").glob("*.xlsx")}
    with (folder / "answers-corrected.csv").open(encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file))
    for prompt in range(1, 11):
        fields = ("answer_id", "question_id", "score", "score2", "text")
        own = [[row[name] for name in fields] for row in rows if row["question_id"] == str(prompt)]
        for name, part in (("train", own[100:]), ("val", own[:100])):
            table = Table(["Id", "EssaySet", "Score1", "Score2", "EssayText"], part)
            host[f"{AERA}/asap-{prompt}/{name}.csv"] = table.to_csv().encode()
    assert "164 answers" in fetching.fetch(workspace, "asap-sas").notes[0]
    fetched = load_answers(get_dataset(workspace, "asap-sas"))
    assert essentials(fetched) == ours(folder / "answers-corrected.csv")
    as_in_the_paper = read_files(gather_files((folder / "as-published").glob("*.xlsx")))
    assert fetching.content_digest(as_in_the_paper) == fetching.PUBLIC_SETS["asap-sas-paper"].digest


@pytest.mark.parametrize(
    ("name", "path", "count"), [("saf", SAF, 2981), ("semeval-2013", SEMEVAL, 16003)]
)
def test_the_xml_sets_come_whole(workspace, host, public_data, name, path, count):
    host[path] = zipped(public_data / name)
    assert f"Added {count:,} answers." in fetching.fetch(workspace, name, "mine").changes


def test_a_missing_or_altered_download_saves_nothing(workspace, host, tmp_path, monkeypatch, sag):
    assert "the server answered 404" in sag("fetch", "saf", fails=True)
    assert "There are: scientsbank" in sag("fetch", "other", fails=True)
    (tmp_path / "set/training").mkdir(parents=True)
    (tmp_path / "set/training/1.xml").write_text(
        '<question id="1"><studentAnswers><studentAnswer id="a"><response>x</response>'
        "<score>1</score></studentAnswer></studentAnswers></question>"
    )
    host[SAF] = zipped(tmp_path / "set")
    with pytest.raises(SagError, match="not SAF as it was published"):
        fetching.fetch(workspace, "saf")
    assert list_datasets(workspace) == []
    digest = fetching.content_digest(read_files(gather_files([tmp_path / "set"])))
    monkeypatch.setitem(
        fetching.PUBLIC_SETS, "saf", replace(fetching.PUBLIC_SETS["saf"], digest=digest)
    )
    with pytest.raises(SagError, match="visitors cannot download"):
        fetching.fetch(admit_visitor(workspace.home)[1], "saf")
    assert "Added 1 answer." in fetching.fetch(workspace, "saf").changes
