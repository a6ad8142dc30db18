"""Pasted answers: the names come off, and nothing else does."""

import pytest

from sag_core.classroom.pasting import Layout, pasted_upload
from sag_core.formats import ReadOptions, read_files

NAMES = ["Ola", "Jan Nowak", "Łucja"]
TEXTS = ["It evaporates.", "The sun, which is hot: it dries it", "no idea"]


def read(text):
    return [entry.record for entry in read_files([pasted_upload(text)]).answers]


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("", "{name}: {text}"),
        ("", "{name}：{text}"),
        ("", "{n}. {name}: {text}"),
        ("", "{name} - {text}"),
        ("", "{name},{text}"),
        ("", "{name}, {text}"),
        ("", '{name},"{text}"'),
        ("", "{name};{text}"),
        ("", "{name}\t{text}"),
        ("", "{n}\t{name}\t{text}"),
        ("", '{n},{name},"{text}"'),
        ("", '{name},"{text}",{n}'),
        ("", "p{n}@example.org: {text}"),
        ("name,answer", "{name},{text}"),
        ("Name, Answer, Score", "{name}, {text}, {n}"),
        ("Uczeń;Odpowiedź", "{name};{text}"),
        ("Player\tAnswer", "{name}\t{text}"),
    ],
)
def test_names_are_taken_off_the_answers(header, row):
    pairs = enumerate(zip(NAMES, TEXTS, strict=True))
    answers = read("\n".join([header, *(row.format(n=n, name=a, text=b) for n, (a, b) in pairs)]))
    assert [answer.text for answer in answers] == TEXTS
    assert not any(name in repr(answers) for name in NAMES)


def test_last_and_first_names_both_come_off():
    answers = read("Nowak,Ola,It evaporates.\nSowa,Jan,It is hot.\nWrona,Ewa,Wind.")
    assert [answer.text for answer in answers] == ["It evaporates.", "It is hot.", "Wind."]


@pytest.mark.parametrize(
    "lines",
    [
        ["Yes, it does.", "No, it sinks.", "Well, it floats."],
        ["First, it warms.", "Basically, it dries.", "However, it stays."],
        ["Answer: it dries", "Answer: it sinks", "Answer: wind"],
        ["Evaporation: it dries", "It sinks in.", "The wind takes it."],
        ["oxygen, water", "iron, air", "salt, rain"],
        ["3:1", "2:1", "1:1"],
        ["if x: y", "while y: z", "for a in b: c", "a = b[1:]"],
    ],
)
def test_ordinary_answers_stay_whole(lines):
    assert [answer.text for answer in read("\n".join(lines))] == lines


def test_the_user_can_say_that_they_are_no_names():
    lines = ["Heat: it dries", "Wind: it blows", "Soil: it sinks"]
    upload = pasted_upload("\n".join(lines), Layout())
    bundle = read_files([upload], ReadOptions(names_in_text=False))
    assert ([entry.record.text for entry in bundle.answers], bundle.doubts) == (lines, [])
