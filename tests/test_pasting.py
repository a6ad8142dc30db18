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


@pytest.mark.parametrize("row", ["{text}", "{name}: {text}"])
@pytest.mark.parametrize(
    "heading",
    ["Answer", "Response 1", "Q1", "Student answer", "解答", "Why does a puddle dry?",
     "Explain why a puddle dries.", "Question 2: Puddles", "1. Warum trocknet eine Pfütze aus?"],
)  # fmt: skip
def test_a_columns_heading_is_no_answer(heading, row):
    lines = [row.format(name=a, text=b) for a, b in zip(NAMES, TEXTS, strict=True)]
    assert [answer.text for answer in read("\n".join([heading, *lines]))] == TEXTS


@pytest.mark.parametrize(
    ("rows", "first"),
    [
        ("s7001\tIt dries\ns7002\tThe sun", "It dries"),
        ("a@example.org\tIt dries\nb@example.org\tThe sun", "It dries"),
        ("2024-01-01 10:00\tIt dries\n2024-01-01 10:01\tThe sun", "It dries"),
        ("ola k\tIt dries\njan n\tThe sun", "It dries"),
        ("Ola\tIs it the sun?\nJan\tIt dries", "Is it the sun?"),
        ("Ola\tno idea\nJan\t42\nEwa\t41", "no idea"),
        ("Ola\tIt dries\t-\nJan\tThe sun\t2", "It dries"),
        ('"It dries.\nIt is gone."\nThe sun', "It dries.\nIt is gone."),
    ],
)
def test_cells_with_no_heading_keep_the_first_student(rows, first):
    assert read(rows)[0].text == first


@pytest.mark.parametrize("title", ["Quiz 3\n", "Quiz 3\t\n\t\n"])
def test_a_title_above_the_headings_is_no_answer(title):
    pasted = pasted_upload(f"{title}Name\tAnswer\nAl Bo\tIt dries\nCy Do\tThe sun")
    assert [entry.record.text for entry in read_files([pasted]).answers] == ["It dries", "The sun"]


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
        ["Is it the sun?", "It dries.", "Wind"],
        ["Why is the sky blue?", "How do magnets work?", "What is light made of?"],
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
