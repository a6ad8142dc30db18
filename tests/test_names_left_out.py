"""Names are not stored, whatever heads their column, and their hashes follow the import."""

import pytest
from conftest import add, on_both

import sag_core
from sag_core.classroom.hand_back.students import find_students
from sag_core.errors import InputError
from sag_core.formats import ReadOptions, Upload
from sag_core.formats.files.writing import Table
from sag_core.formats.people.name_columns import holds_names
from sag_core.formats.people.name_hashes import word_pair
from sag_core.store.backup import back_up, restore
from sag_core.store.contents.names import load_name_hashes
from sag_core.store.contents.reuploads import read_as_imported
from sag_core.store.datasets import delete_dataset, get_dataset, load_answers
from sag_core.store.deleting.trash import list_trash, remove_for_good, restore_item
from sag_core.store.deleting.undo import undo_import
from sag_core.store.workspace import open_workspace

PUPILS = ["Zofia", "Kacper", "Łucja", "Bartosz", "Zofia", "Wiktor"]


def table(header, cells, **others):
    rows = [
        [cell, *(column[n] for column in others.values()), f"It dries in {n} ways."]
        for n, cell in enumerate(cells)
    ]
    return Table([header, *others, "text"], rows).to_csv()


def stored_columns(workspace, text, options=None):
    return list(load_answers(add(workspace, options=options, a_csv=text)[0])[0].extra)


def on_disk(workspace):
    return b"".join(file.read_bytes() for file in workspace.home.rglob("*") if file.is_file())


@pytest.mark.parametrize(
    ("header", "cells"),
    [
        ("Uczeń", PUPILS),
        ("Player", ["ola", "kacper07", "zosia_k", "jan"]),
        ("Player", ["Ola K.", "Jan", "12 Ewa (3b)"]),
        ("Uczeń", ["Zofia"]),
        ("Jak masz na imię?", PUPILS),
        ("", PUPILS),
        ("ID", PUPILS),
        ("同学", ["王芳", "李娜", "张伟"]),
        ("छात्र", ["प्रिया", "राहुल", "अंजलि"]),
        ("Spieler", [f"Ka{a}{b}" for a in "lmnrs" for b in "aeiou"] + ["Mia", "Ben", "Leo"] * 20),
        ("RecipientLastName", ["Kim", "Kim", "Kim"]),
        ("Origin", ["192.0.2.1", "192.0.2.1", "2001:db8::7:1"]),
        ("LocationLatitude", ["0.1", "0.1"]),
    ],
)
def test_a_personal_column_is_not_stored(workspace, header, cells):
    assert stored_columns(workspace, table(header, cells)) == []


@pytest.mark.parametrize(
    ("header", "cells"),
    [
        ("Zespół", ["Red", "Blue", "Green"] * 4),
        ("Szkoła", [f"Li{a}{b}" for a in "lmnrs" for b in "aeiou"] * 4),
        ("Group", ["Red", "Blue", "Green"]),
        ("Seat", ["S01", "S02", "S03"]),
        ("Ref", ["R_1aXk", "R_9Qpz", "R_3mmB"]),
        ("uid", ["abc123", "xyz456", "klm789"]),
        ("Participant", ["P1", "P2", "P3"]),
        ("Sitting", ["Round 1", "Round 2", "Round 3"]),
        ("When", ["4 March 2026", "5 April 2026", "6 May 2026"]),
        ("Why", ["It is hot today", "The sun is out", "There is wind"]),
        ("Done", ["Yes", "No"]),
    ],
)
def test_groups_ids_and_sentences_are_stored(workspace, header, cells):
    assert stored_columns(workspace, table(header, cells)) == [header]


@pytest.mark.parametrize("question", ["question_id", "Zadanie"])
def test_names_that_recur_under_each_question_are_not_stored(workspace, question):
    names = list(dict.fromkeys(PUPILS))
    text = table("Uczeń", names * 3, **{question: [q for q in "123" for _ in names]})
    assert "Uczeń" not in stored_columns(workspace, text)
    assert b"Kacper" not in on_disk(workspace)


def test_one_word_answers_are_answers_and_names_come_back_from_the_file(workspace):
    text = "Player,Gas\nOla,Oxygen\nJan,Helium\nEwa,Neon\n"
    options = ReadOptions(answer_columns=("Gas",))
    dataset, _ = add(workspace, options=options, a_csv=text)
    answers = load_answers(dataset)
    assert [(a.text, a.extra) for a in answers] == [("Oxygen", {}), ("Helium", {}), ("Neon", {})]
    original = read_as_imported(dataset, [Upload("a.csv", text.encode())], options)
    assert [s.label for s in find_students(answers, [original]).students] == ["Ola", "Jan", "Ewa"]


def test_the_user_can_say_that_a_column_holds_no_names(workspace, sag, tmp_path):
    (file := tmp_path / "a.csv").write_text(table("Pet", ["Cat", "Dog", "Newt"]), newline="")
    assert "Added 3 answers" in sag("import", "d", file, "--keep-column", "Pet")
    dataset = get_dataset(workspace, "d")
    assert [answer.extra["Pet"] for answer in load_answers(dataset)] == ["Cat", "Dog", "Newt"]
    assert "newt" not in load_name_hashes(dataset)
    assert "Nothing changed" in sag("import", "d", file)


def test_names_before_the_answers_are_asked_about(workspace, tmp_path):
    text = "text\nOla: It evaporates.\nJan: The sun: it is hot.\nEwa: No idea\n"
    (file := tmp_path / "a.csv").write_text(text)
    with pytest.raises(InputError, match="names_in_text=True"):
        sag_core.load(file, name="d")
    data = sag_core.load(file, name="d", names_in_text=True)
    assert list(data.answers().text) == ["It evaporates.", "The sun: it is hot.", "No idea"]
    assert b"Ewa" not in on_disk(workspace)
    original = read_as_imported(data.stored, [Upload("a.csv", text.encode())], ReadOptions())
    assert [entry.record for entry in original.answers] == load_answers(data.stored)
    whole = sag_core.load(file, name="e", names_in_text=False)
    assert whole.answers().text[0] == "Ola: It evaporates."


def test_addresses_as_ids_are_asked_about(workspace, sag, tmp_path):
    (file := tmp_path / "a.csv").write_text(
        "answer_id,text\nola@example.org,a\njan@example.org,b\n"
    )
    assert "--keep-column answer_id" in sag("import", "d", file, fails=True)
    sag("import", "d", file, "--column", "answer_id=")
    assert b"example.org" not in on_disk(workspace)
    sag("import", "e", file, "--keep-column", "answer_id")
    assert load_answers(get_dataset(workspace, "e"))[0].answer_id == "ola@example.org"


@on_both
def test_hashes_tell_a_names_words_and_follow_undo_restore_and_backup(
    workspace, tmp_path, monkeypatch
):
    add(workspace, a_csv=table("Name", ["Zofia Wrona", "山田 花子"]))
    dataset, _ = add(workspace, b_csv="Name,text\nKacper Sowa,Wind.\n")
    names = load_name_hashes(dataset)
    parts = ["zofia", "wrona", word_pair("wrona", "zofia"), "山田", "山田花子", "kacper"]
    assert all(part in names for part in parts)
    assert not any(part in names for part in ("dries", word_pair("zofia", "sowa")))
    undo_import(dataset)
    assert ("zofia" in load_name_hashes(dataset), "kacper" in load_name_hashes(dataset)) == (
        True,
        False,
    )
    restore_item(list_trash(workspace)[0])
    assert load_name_hashes(dataset) == names
    back_up(workspace, tmp_path / "backup.zip")
    monkeypatch.delenv("SAG_DATABASE_URL", raising=False)
    restore(elsewhere := open_workspace(tmp_path / "elsewhere"), tmp_path / "backup.zip")
    assert load_name_hashes(get_dataset(elsewhere, "d")) == names


def test_hashes_are_keyed_and_go_with_their_data_set(workspace, tmp_path):
    dataset, _ = add(workspace, a_csv=table("Uczeń", PUPILS))
    hashes = load_name_hashes(dataset).hashes
    theirs, _ = add(open_workspace(tmp_path / "elsewhere"), a_csv=table("Uczeń", PUPILS))
    assert len(hashes) == 5
    assert hashes.isdisjoint(load_name_hashes(theirs).hashes)
    assert min(hashes).encode() in on_disk(workspace)
    delete_dataset(dataset)
    remove_for_good(workspace, list_trash(workspace))
    assert not any(digest.encode() in on_disk(workspace) for digest in hashes)


def test_a_file_that_changes_nothing_still_leaves_its_hashes(workspace):
    add(workspace, a_csv="answer_id,text\n1,Wind.\n")
    dataset, report = add(workspace, a_csv="answer_id,Name,text\n1,Zofia,Wind.\n")
    assert (report.changes, "zofia" in load_name_hashes(dataset)) == ([], True)


@pytest.mark.parametrize(
    ("header", "cells", "is_personal"),
    [
        ("School login ID", "1 2", True),
        ("Parent's email address (optional)", "none none", True),
        ("Naam", "1 2", True),
        ("First", "Ola Kim", True),
        ("First", "1 2", False),
        ("Team name", "1 2", False),
        ("Middle school", "North North", False),
        ("Name the gas", "oxygen oxygen", False),
    ],
)
def test_one_vocabulary_tells_the_headers_of_names(header, cells, is_personal):
    assert holds_names(header, cells.split()) == is_personal
