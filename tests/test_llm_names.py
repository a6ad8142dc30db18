"""What the LLM grader keeps from the server, and how its quotations get back into the answer."""

# ruff: noqa: F811  (imported fixtures)

import json

import pandas as pd
import pytest
from byte_search import files_holding
from conftest import add
from llm_runs import llm_run, server  # noqa: F401  (a fixture)
from stand_in_llm import completion, data_of

import sag_core
from sag_core.classroom.proposals import store_proposals
from sag_core.explain.quotations import read_rationale
from sag_core.formats.options import ReadOptions
from sag_core.formats.people.name_hashes import NameHashes
from sag_core.graders.external.llm.names import NameMask
from sag_core.graders.external.llm.quoting import FROM_AN_EXAMPLE
from sag_core.progress import SILENT
from sag_core.records import Answer, Question
from sag_core.store.datasets import delete_dataset, get_dataset
from sag_core.store.deleting.trash import list_trash, remove_for_good
from sag_core.store.deleting.undo import undo_import
from sag_core.store.results.runs import load_graded
from sag_core.training.calls import allow_calls
from sag_core.training.grading import grade

SIGNED = """name,text,score,split
Ada Quill,"Ada Quill thinks that osmosis moves the water, like Marsh. - ada",2,test
Bo Marsh,Salt moves through the leaf. Bo Marsh,0,train
山田 太郎,山田太郎です。塩。,2,train
Zofia Unsigned,Roots.,0,train
Ed Vane,Stems.,0,dev
"""


def sent_words(server, *words):
    sent = json.dumps(server.requests, ensure_ascii=False).lower()
    return [word for word in words if word in sent]


def test_names_that_the_import_dropped_are_masked_in_answers_and_examples(workspace, server):
    add(workspace, answers_csv=SIGNED)
    server.reply = lambda _: completion({"score": 2})
    llm_run(server)
    [sent] = map(data_of, server.requests)
    assert sent["answer"] == (
        "[name] [name] thinks that osmosis moves the water, like [name]. - [name]"
    )
    assert {example["text"] for example in sent["graded_examples"]} == {
        "Salt moves through the leaf. [name] [name]",
        "[name]です。塩。",
        "Roots.",
    }
    assert files_holding(workspace.home, "Zofia") == files_holding(workspace.home, "zofia") == []


def test_the_names_of_a_graded_file_or_another_class_are_masked_too(
    workspace, server, sag, tmp_path
):
    add(workspace, answers_csv=SIGNED)
    server.reply = lambda _: completion({"score": 2})
    run = llm_run(server)
    (tmp_path / "new.csv").write_text("name,text\nCy Rook,Osmosis says Cy Rook to Quill.\n")
    assert "Cy Rook" in sag("grade", "llm", str(tmp_path / "new.csv"), "--yes")
    other, _ = add(workspace, "other", answers_csv="name,text\nDi Fenn,Osmosis. Di Fenn\n")
    with allow_calls(1):
        store_proposals(other, run, "q1", SILENT)
    assert len(server.requests) == 3 and sent_words(server, "rook", "fenn", "quill") == []


def test_replies_that_quote_a_class_or_an_import_go_when_that_is_removed(workspace, server):
    first, _ = add(workspace, answers_csv=SIGNED)
    server.reply = lambda r: completion({"score": 2, "quotes": [data_of(r)["answer"]]})
    run = llm_run(server)
    other, _ = add(workspace, "other", answers_csv="text\nXylem.\n")
    add(workspace, late_csv="answer_id,text\nlate,Phloem.\n")
    with allow_calls(2):
        store_proposals(other, run, "q1", SILENT)
        store_proposals(first, run, "q1", SILENT)
    assert files_holding(workspace.models_folder, "Xylem")
    delete_dataset(other)
    remove_for_good(workspace, list_trash(workspace))
    assert files_holding(workspace.models_folder, "Xylem") == []
    assert files_holding(workspace.models_folder, "Phloem")
    undo_import(get_dataset(workspace, "d"))
    remove_for_good(workspace, list_trash(workspace))
    assert files_holding(workspace.models_folder, "Phloem") == []


def test_quotations_of_a_masked_answer_are_placed_in_the_original(workspace, server):
    add(workspace, answers_csv=SIGNED)
    reply = {
        "quotes": ["[name] [name] thinks that", "moves the water", "osmosis … like [name]"],
        "rationale": 'It says "the water, like [name]", and not "Salt moves through the leaf".',
        "score": 2,
    }
    server.reply = lambda _: completion(reply)
    [one] = load_graded(llm_run(server))
    text, rationale = one.answer.text, read_rationale(one.prediction, one.answer.text, [])
    assert rationale.text == f'It says "the water, like Marsh", and not "{FROM_AN_EXAMPLE}".'
    assert [[text[slice(*span)] for span in q.spans] for q in rationale.quotations] == [
        ["the water, like Marsh"],
        [],
        ["Ada Quill thinks that"],
        ["moves the water"],
        ["osmosis", "like Marsh"],
    ]


def test_no_name_id_or_duplicate_is_sent(workspace, server):
    rows = [
        ["id-71", "Ada Quill", "secret-class", "Osmosis moves water. ada quill", 2, "test"],
        ["id-72", "Bo Marsh", "secret-class", "osmosis moves  water! Bo Marsh", 2, "train"],
        ["id-73", "Cy Rook", "secret-class", "Osmosis moves salt, says Quill.", 0, "train"],
        ["id-74", "Di Fenn", "secret-class", "Leaves. di@school.example", 0, "train"],
        ["id-75", "Ed Vane", "secret-class", "Roots.", 0, "dev"],
    ]
    frame = pd.DataFrame(rows, columns=["answer_id", "name", "class", "text", "score", "split"])
    add(workspace, options=ReadOptions(keep_personal=True), answers_csv=frame.to_csv(index=False))
    run = llm_run(server)
    with allow_calls(1):
        grade(run, [Answer("q1", "id-71", "Osmosis water.")])  # as occlusion deletes words
    whole, shortened = map(data_of, server.requests)
    assert whole["answer"] == "Osmosis moves water. [name] [name]"
    assert (
        whole["graded_examples"]
        == shortened["graded_examples"]
        == [
            {"text": "Leaves. [e-mail]", "score": 0},
            {"text": "Osmosis moves salt, says [name].", "score": 0},
        ]
    )
    sent = json.dumps(server.requests).lower()
    assert not [word for word in ("id-7", "quill", "marsh", "secret", "q1") if word in sent]


@pytest.mark.parametrize(
    ("text", "sent"),
    [
        ("It will rise, says WILL.", "It will rise, says [name]."),
        ("Paul is sad. paul young", "Paul is sad. [name] [name]"),
        ("My name is Zed Oak and it boils.", "My name is [name] and it boils."),
        ("It is 12, 0204857", "It is 12, [name]"),
        ("山田太郎です。森で蒸発する。", "[name]です。森で蒸発する。"),
        ("私の名前は花子です。", "私の名前は[name]です。"),
        ("Will it boil? It will. - will", "Will it boil? It will. - [name]"),
        ("stone: it is as hard as stone", "[name]: it is as hard as stone"),
        ("so says kowalska today", "so says [name] today"),
        ("It boils. Jose\u0301's guess", "It boils. [name]'s guess"),
        ("It boils.\nKind regards,\nZed Oak", "It boils.\nKind regards,\n[name]"),
        ("It boils. will.stone@school.example", "It boils. [e-mail]"),
    ],
)
def test_names_in_a_text_are_masked_and_its_other_words_stay(text, sent):
    names = {"Will Stone", "Young, Paul", "12", "204857", "山田 太郎", "森 一", "José Kowalska"}
    mask = NameMask([NameHashes("key").with_names(names)], Question("q", "How does Paul feel?"))
    assert mask(text).text == sent


def test_a_name_stays_masked_when_the_words_around_it_are_deleted(workspace, server):
    rows = "answer_id,text,score,split\n1,My name is Zed. zed9@oak.example osmosis,2,test\n"
    add(workspace, answers_csv=f"{rows}2,私の名前は花子です。塩。,0,test\n3,salt,0,train\n")
    run = llm_run(server)
    with allow_calls(100):
        sag_core.open_run("llm").explain("occlusion")
        grade(run, [Answer("q1", "1 (edited)", "is Zed osmosis")])
    sent = " ".join(data_of(request)["answer"] for request in server.requests)
    assert len(server.requests) > 10 and "is [name] osmosis" in sent
    assert not [part for part in ("zed", "oak", "花", "子") if part in sent.lower()]
