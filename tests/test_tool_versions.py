"""Annotation tools' other layouts, versions and kinds of task."""

import json

import pytest

from sag_core.errors import InputError
from sag_core.formats import ReadOptions, Upload, read_files
from sag_core.formats.files.writing import Table
from sag_core.store.merging.matching import ImportOptions
from sag_core.store.merging.merge import Contents, merge

TEXT = "The moon pulls the sea."
PULLS = {"start": 9, "end": 14, "text": "pulls"}


def merged(*records, name="kim.json", **options):
    data = records[0] if isinstance(records[0], str) else json.dumps(records)
    bundle = read_files([Upload(name, data.encode())], ReadOptions(**options))
    return merge(Contents(), bundle, ImportOptions())


def marked(result):
    """Each annotation's annotator, and the text and item of its spans."""
    assert not result.unmatched
    answers = result.contents.answers
    return [
        (a.annotator, [(answers[a.answer_key].text[s.start : s.end], s.item) for s in a.spans])
        for a in result.contents.annotations.values()
    ]


def task(*results, text=TEXT, key="annotations"):
    listed = [{"type": kind, "value": value} for kind, value in results]
    return {"data": {"text": text}, key: [{"completed_by": 4, "result": listed}]}


def in_html(start, end, quote, key="hypertextlabels"):
    place = {"start": "/p[1]/text()[1]", "end": "/p[1]/text()[1]", "startOffset": 0, "endOffset": 1}
    offsets = {} if start is None else {"globalOffsets": {"start": start, "end": end}}
    return "hypertextlabels", {**place, **offsets, "text": quote, key: ["K"]}


@pytest.mark.parametrize(
    ("text", "word", "starts"),
    [
        ("High tide.\r\nLow tide.\r\nThe moon pulls.", "moon", [27, 25]),
        ("👩‍🔬 says: the moon pulls", "moon", [16, 12, 14]),
        ("पृथ्वी को चाँद खींचता है", "चाँद", [10, 6]),
    ],
)
def test_doccanos_unit_is_the_one_in_which_spans_are_whole_words(text, word, starts):
    for place, start in enumerate(starts):
        length = 2 if word == "चाँद" and place else len(word)
        line = {"text": text, "label": [[start, start + length, "K"]]}
        assert marked(merged(line)) == [("kim", [(word, "K")])]


def test_doccanos_unit_is_asked_for_where_words_do_not_show_it():
    lines = [
        {"text": "満潮です\r\n月が海を引くから", "label": [[6, 8, "K"]]},
        {"text": "月", "label": [[0, 1, "K"]]},
    ]
    result = merged(*lines)
    assert (len(result.unmatched), len(result.contents.annotations)) == (1, 1)
    assert "--offsets utf-16 for “月が”, or --offsets graphemes for “が海”" in result.notes[0]
    assert marked(merged(*lines, offsets="graphemes"))[0] == ("kim", [("が海", "K")])


def test_old_doccano_has_its_users_and_metadata_in_the_line():
    spans = [
        {"label": 3, "start_offset": 4, "end_offset": 8, "user": 5},
        {"label": 3.0, "start_offset": "9", "end_offset": 14.0, "user": 6.0},
    ]
    meta = {"question_id": "tides", "score": float("nan")}
    result = merged({"id": 1, "text": TEXT, "annotations": spans, "meta": meta})
    assert marked(result) == [("5", [("moon", "3")]), ("6", [("pulls", "3")])]
    assert [(a.question_id, a.score) for a in result.contents.answers.values()] == [("tides", None)]


@pytest.mark.parametrize(
    "record",
    [
        task(("labels", PULLS | {"labels": ["K"]}), key="completions"),
        task(("labels", PULLS | {"labels": ["K"]}), ("textarea", PULLS | {"text": ["Good."]})),
        task(("taxonomy", PULLS | {"taxonomy": [["Forces", "K"]]})),
        task(in_html(9, 14, "pulls")),
        task(in_html(None, None, "pulls", "htmllabels"), text=f"<p>{TEXT}</p>"),
        task(in_html(10, 15, "pulls"), text='<p title="pulls">A&amp;B pulls<br><b>pulls</b></p>'),
        {"id": 1, "annotator": 4, "html": TEXT, "ner": [in_html(9, 14, "pulls")[1]]},
        {
            **task(("labels", PULLS | {"labels": ["K"]}))["annotations"][0],
            "task": {"data": {"t": TEXT}},
        },
    ],
)
def test_label_studios_kinds_of_span(record):
    assert marked(merged(record)) == [("4", [("pulls", "K")])]


def test_a_span_in_html_is_the_occurrence_that_was_marked():
    text = "<p>pulls &amp; <b>pulls</b></p>"
    [annotation] = merged(task(in_html(8, 13, "pulls"), text=text)).contents.annotations.values()
    assert annotation.spans[0].start == text.rindex("pulls")


def test_label_studios_table():
    spans = json.dumps([PULLS | {"labels": ["K"]}])
    header = ["annotation_id", "annotator", "id", "ner", "essay", "was_cancelled"]
    rows = [
        ["1", "4", "1", spans, TEXT, "False"],
        ["2", "5", "1", "", TEXT, "False"],
        ["3", "6", "1", "", TEXT, "True"],
        ["", "", "2", "", "Nobody read this.", ""],
    ]
    result = merged(Table(header, rows).to_csv(), name="a.csv")
    assert marked(result) == [("4", [("pulls", "K")]), ("5", [])]
    assert len(result.contents.answers) == 2
    rows[1][3] = "9 to 14"
    with pytest.raises(InputError, match="row 3: the spans under “ner” are not valid JSON"):
        merged(Table(header, rows).to_csv(), name="a.csv")


@pytest.mark.parametrize(
    "record",
    [
        task(
            (
                "paragraphlabels",
                {
                    "start": "0",
                    "end": "0",
                    "startOffset": 9,
                    "endOffset": 14,
                    "paragraphlabels": ["K"],
                },
            )
        ),
        task(("labels", {"start": 0.5, "end": 2.5, "labels": ["K"]})),
        task(("newlabels", {"from": 9, "to": 14})),
        task(in_html(None, None, "pulls"), text="<p>pulls and pulls</p>"),
        task(in_html(9, 14, None), text=f"<p>{TEXT}</p>"),
        task(("labels", {"start": 2, "end": 3, "labels": ["K"]}), text="🌊満潮です"),
        {"id": 1, "text": TEXT, "annotator": 4, "marks": [{"begin": 9, "finish": 14}]},
        {"text": TEXT, "label": [], "highlights": [[9, 14, "K"]]},
        {"text": TEXT, "answer": "accept", "entities": [PULLS]},
    ],
)
def test_marks_that_cannot_be_read_are_refused(record):
    result = merged(record)
    assert (len(result.unmatched), result.contents.annotations) == (1, {})


@pytest.mark.parametrize(
    "table",
    ["id,text,label,start_offset,end_offset\n1,sea,2,0,3\n", "text,label\nsea,\"[[0, 3, 'K']]\"\n"],
)
def test_a_table_of_highlights_is_not_taken_for_plain_answers(table):
    with pytest.raises(InputError, match="highlights in a layout that cannot be read"):
        merged(table, name="a.csv")


def prodigy(**fields):
    return {"text": TEXT, "answer": "accept", **fields}


@pytest.mark.parametrize(
    ("records", "note"),
    [
        (
            [task(("choices", {"choices": ["a"]}), ("number", {"number": 2}))],
            "“number” are not read",
        ),
        ([{"id": 1, "text": TEXT, "annotator": 4, "verdict": "good"}], "stayed out"),
        ([{"text": TEXT, "label": ["GOOD"]}], "labels of whole texts"),
        ([{"text": TEXT, "annotations": [{"label": 2, "user": 1}]}], "labels of whole texts"),
        ([prodigy(spans=[PULLS], _view_id="ner")] * 2, "yes-or-no"),
        ([prodigy(spans=[PULLS | {"score": 0.7}])], "yes-or-no"),
        ([prodigy(spans=[PULLS], _view_id="review", view_id="spans")], "yes-or-no"),
        ([prodigy(spans=[PULLS], label="GOOD", score=0.7)], "yes-or-no"),
        ([prodigy(options=[], accept=["good"], _view_id="choice")], "“choice”"),
        ([prodigy(spans=[PULLS | {"answer": "reject"}])], "no finished, accepted annotation"),
    ],
)
def test_a_task_that_was_not_marking_gives_an_ungraded_answer_and_no_annotation(records, note):
    result = merged(*records)
    assert (marked(result), [a.score for a in result.contents.answers.values()]) == ([], [None])
    assert any(note in own for own in result.notes)


def test_prodigy_keeps_the_spans_that_a_person_accepted_or_corrected():
    rejected = {"start": 0, "end": 3, "answer": "reject"}
    corrected = prodigy(spans=[PULLS | {"score": 0.7}], _view_id="ner_manual", score=2)
    for line in (prodigy(spans=[rejected, PULLS | {"answer": "accept"}], score=2), corrected):
        result = merged(line)
        assert marked(result) == [("kim", [("pulls", None)])]
        assert [answer.score for answer in result.contents.answers.values()] == [2]


def test_two_texts_whose_hashes_start_alike_get_their_own_ids():
    lines = [{"text": text, "label": [[0, 4, "K"]]} for text in ("tide 37109", "tide 225644")]
    result = merged(*lines)
    first, second = (answer_id for _, answer_id in result.contents.answers)
    assert (first[:8], len(marked(result))) == (second[:8], 2)
