"""Each stated limit is refused with its figure, and no bytes make a reader fail in another way."""

import io
import zipfile

import pytest
import xlsxwriter
from conftest import ROOT, add
from exports import CANVAS, FORM, moodle_grades, moodle_responses
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from sag_core.errors import SagError
from sag_core.formats import ReadOptions, Upload, read_files
from sag_core.formats.files.writing import Table
from sag_core.store.merging.matching import ImportOptions
from sag_core.store.merging.merge import Contents, merge

SMALL = ReadOptions(megabytes=1)
seeded = settings(
    derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)


def zipped(files):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return buffer.getvalue()


def far_cell():
    buffer = io.BytesIO()
    with xlsxwriter.Workbook(buffer) as workbook:
        sheet = workbook.add_worksheet()
        sheet.write(0, 0, "text")
        sheet.write(90_000, 1000, "stray")
    return buffer.getvalue()


@pytest.mark.parametrize(
    ("name", "make", "message"),
    [
        ("a.csv", lambda: b"text\n" + b"a\n" * 600_000, "larger than the limit of 1 MB"),
        (
            "a.zip",
            lambda: zipped({"a.csv": b"a" * 6_000_000}),
            "unpacks to 6 MB, and the limit is 1",
        ),
        ("a.xlsx", lambda: zipped({"xl/a.xml": b"a" * 6_000_000}), "unpacks to 6 MB"),
        ("a.xlsx", far_cell, "limit of 250,000 cells"),
        ("a.csv", lambda: b"text" + b",x" * 2000, "2,001 columns, and the limit is 2,000"),
        ("a.csv", lambda: b"text\n" + b"a" * 32_001, "row 2: the answer has 32,001 characters"),
        ("a.csv", lambda: b"answer_id,text\n" + b"a" * 201 + b",x", "an id has 201 characters"),
        ("a.jsonl", lambda: b'{"a":' * 60 + b"1" + b"}" * 60, "nested more than 50 deep"),
        ("a.json", lambda: b"[" * 100_000, "nested too deeply"),
        ("a.csv", lambda: b"keyphrase\n" + b"(a" * 9 + b")" * 9, "8"),
    ],
)
def test_a_file_over_a_limit_is_refused_with_the_limit(name, make, message):
    with pytest.raises(SagError, match=message):
        read_files([Upload(name, make())], SMALL)


def test_too_many_rows_or_keyphrases_are_refused(workspace):
    with pytest.raises(SagError, match="1,001 keyphrases, and the limit is 1,000"):
        add(workspace, r_csv="keyphrase\n" + "".join(f"k{n}\n" for n in range(1001)))
    add(workspace, options=ReadOptions(rows=30), a_csv="text\n" + "a\n" * 30)
    with pytest.raises(SagError, match="more rows than the limit of 30"):
        add(workspace, options=ReadOptions(rows=30), a_csv="text\n" + "a\n" * 500)


def head(name):
    return "".join(
        (ROOT / "sag_core/examples/english" / name).read_text("utf-8").splitlines(True)[:3]
    )


SAMPLES = [
    *(
        (name, head(name))
        for name in ("answers.csv", "questions.csv", "rubric.csv", "highlights.jsonl")
    ),
    ("moodle.csv", moodle_responses([["a", "b"], ["-", "c"]])),
    ("grades.csv", moodle_grades([["1.00", "-"], ["0.50", "2.00"]])),
    ("canvas.csv", CANVAS),
    ("form.csv", FORM.replace("Gas", "text").replace("Mark", "score")),
    ("quotes.csv", "answer_id,annotator,quote,start,end,label\n1,p,a,,,KEY\n1,q,,0,1,\n"),
    ("doccano.jsonl", '{"id": 1, "text": "a 😀 b", "label": [[2, 4, "KEY"]]}'),
    (
        "prodigy.jsonl",
        '{"text": "a b", "spans": [{"start": 0, "end": 1, "label": "K"}], "answer": "accept"}',
    ),
    (
        "studio.json",
        '[{"id": 1, "data": {"text": "a b"}, "annotations": [{"completed_by": 1, "result": '
        '[{"type": '
        '"labels", "value": {"start": 0, "end": 1, "text": "a", "labels": ["K"]}}]}]}]',
    ),
    ("riken.json", '[{"id": 1, "mecab": "海 風", "score": 2, "A_Score": 2, "A": "0 1"}]'),
    ("brat.ann", "T1\tKEY 0 1;2 3\ta b\n"),
    (
        "saf.xml",
        '<question id="1"><questionText>Why?</questionText><studentAnswers><studentAnswer id="a">'
        '<response>x</response><score>0.5</score></studentAnswer><studentAnswer id="b" '
        'accuracy="correct">y</studentAnswer></studentAnswers></question>',
    ),
]
PIECES = [
    *'",;\t\n\r\0{}[]:|()<>/\\-. 019',
    "",
    "null",
    "1e99",
    "-1",
    "NaN",
    "9" * 30,
    "²",
    "𠮷",
    "\\ud83d",
    "text",
    "true",
]


@st.composite
def damaged_files(draw):
    name, text = draw(st.sampled_from(SAMPLES))
    for _ in range(draw(st.integers(1, 4))):
        start = draw(st.integers(0, len(text)))
        text = (
            text[:start] + draw(st.sampled_from(PIECES)) + text[start + draw(st.integers(0, 6)) :]
        )
    beside = {"grades.csv": dict(SAMPLES)["moodle.csv"], "brat.ann": "a b"}
    other = (
        [Upload("brat.txt" if name == "brat.ann" else "moodle.csv", beside[name].encode())]
        if name in beside
        else []
    )
    return [Upload(name, text.encode()), *other]


def read_or_refuse(uploads):
    try:
        contents = merge(Contents(), read_files(uploads), ImportOptions()).contents
    except SagError as error:
        assert any(upload.name in str(error) for upload in uploads)
        return
    for annotation in contents.annotations.values():
        text = contents.answers[annotation.answer_key].text
        assert all(0 <= span.start < span.end <= len(text) for span in annotation.spans)
    for answer in contents.answers.values():
        assert (
            answer.score is None
            or answer.score in contents.questions[answer.question_id].scale.levels
        )
        assert answer.text.encode() is not None


@settings(seeded, max_examples=500)
@given(damaged_files())
def test_a_damaged_file_is_read_soundly_or_refused_by_name(uploads):
    read_or_refuse(uploads)


@settings(seeded, max_examples=100)
@given(st.sampled_from(["a.csv", "a.jsonl", "a.xml", "a.zip"]), st.binary(max_size=60))
def test_any_bytes_are_read_soundly_or_refused_by_name(name, data):
    read_or_refuse([Upload(name, data)])


@settings(seeded, max_examples=150)
@given(
    st.lists(
        st.text(st.characters(codec="utf-8", exclude_characters="\0"), max_size=12),
        min_size=1,
        max_size=4,
    )
)
def test_any_answers_come_back_from_a_clean_file_as_they_were(texts):
    rows = [[str(number), text, "1"] for number, text in enumerate(texts)]
    data = Table(["answer_id", "text", "score"], rows).to_csv().encode("utf-8-sig")
    assert [entry.record.text for entry in read_files([Upload("a.csv", data)]).answers] == texts


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({f"{n}.csv": "text\n" + "a\n" * 20 for n in range(2)}, "more rows than the limit of 30"),
        (
            {"a.csv": "text\n" + ("a" + "," * 200 + "\n") * 10},
            "2,010 cells, and the limit is 1,500",
        ),
        ({"a.csv": "Response 1,Response 2\n" + "a,b\n" * 16}, "32 answers, and the limit is 30"),
        ({"a.jsonl": '{"text": "a", "label": [[0, 1, "K"]]}\n' * 16}, "more records and spans"),
        ({"a.xml": f"<question>{'<a/>' * 1500}</question>"}, "1,501 tags and attributes"),
        ({"a.json": f'["{"a" * 5_000_001}"]'}, "record 1: it is over the limit of 5 MB"),
    ],
)
def test_every_kind_of_file_counts_towards_the_limits(files, message):
    with pytest.raises(SagError, match=message):
        read_files([Upload("a.zip", zipped(files))], ReadOptions(rows=30))
