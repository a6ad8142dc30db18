"""Other tools' annotations, on a text whose emoji, 𠮷 and CRLF shift every careless offset."""

import io
import json
import zipfile

import pytest
from conftest import add, current
from drawing import save_annotation

from sag_core.errors import InputError, SagError, UnmatchedError
from sag_core.formats import Upload, read_files
from sag_core.formats.files.writing import Table
from sag_core.records import Annotation, Span
from sag_core.store.datasets import get_dataset, load_annotations, load_answers
from sag_core.store.deleting.undo import undo_import
from sag_core.store.imports import import_bundle, preview_import
from sag_core.store.merging.matching import ImportOptions

TEXT = "😀 𠮷田 said:\r\nadd vinegar, then add water"
START, END = 12, 23  # "add vinegar", in code points; UTF-16 counts two more
LS_SPAN = {"start": START, "end": END, "text": "add vinegar", "labels": ["KEY"]}


def archive(**files):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as packed:
        for name, content in files.items():
            packed.writestr(name, content)
    return buffer.getvalue()


def task(span, **annotation):
    result = [{"type": "labels", "value": span}, {"type": "choices", "value": {"choices": ["x"]}}]
    cancelled = {"completed_by": 9, "was_cancelled": True, "result": []}
    return {
        "data": {"title": "A long title that is not the annotated text, at all", "essay": TEXT},
        "annotations": [{"completed_by": 7, "result": result, **annotation}, cancelled],
        "predictions": [{"result": result}],
    }


def brat(text=TEXT, line=f"T1\tKEY {START} {END}\tadd vinegar"):
    return {"doc.txt": text, "doc.ann": f"{line}\nA1\tNegated T1\n#1\tAnnotatorNotes T1\thm\n"}


FORMATS = {
    "doccano": (
        "kim",
        {
            "d.zip": archive(
                **{"kim.jsonl": json.dumps({"id": 2, "text": TEXT, "label": [[14, 25, "KEY"]]})}
            )
        },
    ),
    "doccano entities": (
        "all",
        {
            "all.jsonl": {
                "id": 2,
                "text": TEXT,
                "entities": [{"label": "KEY", "start_offset": 14, "end_offset": 25}],
            }
        },
    ),
    "doccano with LF": (
        "u",
        {"u.jsonl": {"text": TEXT.replace("\r", ""), "label": [[13, 24, "KEY"]]}},
    ),
    "Label Studio": ("7", {"p.json": [task(LS_SPAN)]}),
    "Label Studio in UTF-16": (
        "7",
        {"p.json": [task({**LS_SPAN, "start": 14, "end": 25}, completed_by={"id": 7})]},
    ),
    "JSON-MIN": ("7", {"p.json": [{"essay": TEXT, "id": 2, "ner": [LS_SPAN], "annotator": 7}]}),
    "Prodigy": (
        "set-kim",
        {
            "p.jsonl": {
                "text": TEXT,
                "answer": "accept",
                "_session_id": "set-kim",
                "spans": [{"start": START, "end": END, "token_end": 5, "label": "KEY"}],
            }
        },
    ),
    "brat": ("brat", brat()),
    "brat in a folder": (
        "kim",
        {"b.zip": archive(**{f"kim/{name}": text for name, text in brat().items()})},
    ),
    "offsets": (
        "kim",
        {"s.csv": f"answer_id,annotator,start,end,label\n1,kim,{START},{END},KEY\n"},
    ),
    "quote": ("kim", {"s.csv": "Answer ID;Annotator;Quote;Label\n1;kim;add vinegar;KEY\n"}),
}


def bundle(files):
    def data(content):
        content = json.dumps(content) if isinstance(content, dict | list) else content
        return content if isinstance(content, bytes) else content.encode()

    return read_files(Upload(name, data(content)) for name, content in files.items())


@pytest.fixture
def dataset(workspace):
    rows = [["1", TEXT], ["2", "same"], ["3", "same"]]
    return add(workspace, a_csv=Table(["answer_id", "text"], rows).to_csv())[0]


def imported(dataset, files, **options):
    import_bundle(dataset.workspace, dataset.name, bundle(files), ImportOptions(**options))
    return load_annotations(dataset)


@pytest.mark.parametrize("name", FORMATS)
def test_each_format_marks_the_same_words_once_and_can_be_undone(dataset, name):
    annotator, files = FORMATS[name]
    assert TEXT[START:END] == "add vinegar"
    assert imported(dataset, files) == [
        Annotation("q1", "1", annotator, (Span(START, END, None, "KEY"),))
    ]
    assert import_bundle(dataset.workspace, "d", bundle(files)).changes == []
    undo_import(current(dataset))
    assert load_annotations(dataset) == []


@pytest.mark.parametrize("name", ["doccano", "Label Studio", "JSON-MIN", "Prodigy", "brat"])
def test_a_file_with_its_own_texts_creates_the_data_set(workspace, name):
    import_bundle(workspace, "new", bundle(FORMATS[name][1]))
    assert import_bundle(workspace, "new", bundle(FORMATS[name][1])).changes == []
    [answer] = load_answers(get_dataset(workspace, "new"))
    [annotation] = load_annotations(get_dataset(workspace, "new"))
    assert answer.text[annotation.spans[0].start : annotation.spans[0].end] == "add vinegar"


def test_equal_texts_stay_apart_by_task_or_by_line_also_when_uploaded_again(workspace):
    lines = [
        {"id": 1, "data": "same", "labels": []},
        {"id": 2, "text": "same", "annotator": "x", "label": [[0, 4, "K"]]},
    ]
    tasks = [task(LS_SPAN), task(LS_SPAN, completed_by=8)]
    for name, files, marked in (
        ("a", {"u.json": lines}, ["2"]),
        ("b", {"p.json": tasks}, ["1", "2"]),
    ):
        import_bundle(workspace, name, bundle(files))
        assert import_bundle(workspace, name, bundle(files)).changes == []
        assert len(load_answers(get_dataset(workspace, name))) == 2
        assert [a.answer_id[-1] for a in load_annotations(get_dataset(workspace, name))] == marked


def test_prodigys_own_score_and_session_time_are_not_read(workspace):
    line = {
        "text": "a",
        "answer": "accept",
        "_session_id": "2023-07-25_14-50-21",
        "meta": {"score": 0.4},
    }
    import_bundle(workspace, "new", bundle({"kim.jsonl": line}))
    dataset = get_dataset(workspace, "new")
    assert (load_answers(dataset)[0].score, load_annotations(dataset)[0].annotator) == (None, "kim")


def test_metadata_gives_new_answers_their_ids_and_scores(workspace):
    lines = [{"text": "same", "label": [], "score": 2, "question_id": 5}] * 2
    lines.append({"text": "b", "label": [[0, 1, "pos"]], "answer_id": "007", "question_id": 5})
    import_bundle(workspace, "new", bundle({"all.jsonl": "\n".join(map(json.dumps, lines))}))
    dataset = get_dataset(workspace, "new")
    assert [(a.question_id, a.score) for a in load_answers(dataset)] == [
        ("5", 2),
        ("5", 2),
        ("5", None),
    ]
    assert load_annotations(dataset) == [Annotation("5", "007", "all", (Span(0, 1, "positive"),))]


@pytest.mark.parametrize(
    ("meaning", "spans"),
    [
        ("negative", [("negative", None)]),
        ("A", [(None, "A")]),
        ("none", [(None, None)]),
        ("ignore", []),
    ],
)
def test_labels_map_to_a_polarity_or_an_item(dataset, meaning, spans):
    [annotation] = imported(dataset, brat(), labels={"KEY": meaning})
    assert [(span.polarity, span.item) for span in annotation.spans] == spans


def test_quotes_across_line_ends_and_in_fragments(dataset):
    across = {"start": 5, "end": 15, "text": "said:\\n\\nadd", "labels": []}
    first, second = imported(
        dataset, {"p.json": [task(across)], **brat(line="T1\tK 12 15;34 39\tadd water")}
    )
    assert [TEXT[span.start : span.end] for span in (*first.spans, *second.spans)] == [
        "said:\r\nadd",
        "add",
        "water",
    ]


def test_only_a_finished_annotation_with_no_spans_means_marked_nothing(dataset):
    unsure = {"d.jsonl": {"text": TEXT, "label": []}}
    rejected = {"r.jsonl": {"text": TEXT, "answer": "reject", "spans": [{"start": 0, "end": 1}]}}
    unread = {"m.json": [{"text": TEXT, "id": 1, "annotation_id": None}]}
    assert imported(dataset, unsure | rejected | unread) == []
    certain = {
        "m.json": [{"text": TEXT, "id": 1, "annotator": 3}],
        "s.csv": "answer_id,annotator,quote\n1,kim,\n",
    }
    found = imported(dataset, unsure | certain, keep_empty=True)
    assert [(annotation.annotator, annotation.spans) for annotation in found] == [
        ("d", ()),
        ("3", ()),
        ("kim", ()),
    ]


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        (
            {"s.csv": "answer_id,annotator,quote\n1,kim,add\n"},
            "s.csv, row 2: “add” stands 2 times .* ambiguous",
        ),
        ({"s.csv": "answer_id,annotator,quote\n1,kim,salt\n"}, "“salt” is not in the answer"),
        ({"s.csv": "answer_id,annotator,start,end\n9,kim,0,1\n"}, "no answer has the id 9"),
        (
            {"p.json": [task({**LS_SPAN, "start": 11, "end": 22})]},
            "but the file quotes “add vinegar”",
        ),
        (brat(TEXT.replace("\r", "")), "but the file quotes"),
        ({"d.jsonl": {"text": TEXT, "label": [[1, 4, "K"]]}}, "could be shifted. Say which"),
        ({"d.jsonl": {"text": "same", "label": [[0, 4, "K"]]}}, "2 answers have this text"),
        ({"d.jsonl": {"text": "new", "label": [[0, 1, "K"]]}}, "no answer has the text “new”"),
        (
            {"d.jsonl": {"text": f"x{TEXT}", "answer_id": 1, "label": [[0, 1, "K"]]}},
            "could be shifted",
        ),
    ],
)
def test_what_does_not_match_is_listed_with_its_cause_and_never_stored(dataset, files, cause):
    files = {**files, **FORMATS["Prodigy"][1]}
    with pytest.raises(UnmatchedError, match=cause):
        imported(dataset, files)
    assert len(preview_import(dataset.workspace, "d", bundle(files)).unmatched) == 1
    assert load_annotations(dataset) == []
    assert [a.annotator for a in imported(dataset, files, skip_unmatched=True)] == ["set-kim"]


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"doc.ann": "T1\tK 0 1\tx"}, "doc.txt, must come with it"),
        (brat(line="T1 K 0 1"), "doc.ann, line 1: a T line is"),
        ({"a.zip": "text"}, "cannot be opened as a ZIP"),
        ({"d.jsonl": {"text": "a", "label": [[0, "K"]]}}, "line 1: the field “spans.0” is"),
    ],
)
def test_broken_files_name_the_cause(files, cause):
    with pytest.raises(InputError, match=cause):
        bundle(files)


def test_the_command_takes_a_brat_folder_and_maps_labels(dataset, sag, tmp_path):
    (folder := tmp_path / "kim").mkdir()
    for name, text in brat().items():
        (folder / name).write_bytes(text.encode())
    assert "There are: KEY" in sag("import", "d", folder, "--label", "KYE=positive", fails=True)
    sag("import", "d", folder, "--label", "KEY=positive")
    assert load_annotations(dataset) == [
        Annotation("q1", "1", "kim", (Span(START, END, "positive"),))
    ]


def test_undo_never_takes_marks_that_were_drawn_since(dataset):
    imported(dataset, FORMATS["quote"][1])
    save_annotation(dataset, Annotation("q1", "2", "lee", (Span(0, 4),)))
    undo_import(current(dataset))
    with pytest.raises(SagError, match="would lose 1 annotation drawn here"):
        undo_import(current(dataset))
    assert [annotation.annotator for annotation in load_annotations(dataset)] == ["lee"]
