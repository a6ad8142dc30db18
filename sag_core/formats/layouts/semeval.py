"""The XML of SemEval-2013 task 7 and of SAF: a question a file, and the folder gives the split."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import PurePath
from xml.etree.ElementTree import Element, ParseError

from defusedxml import DefusedXmlException
from defusedxml.ElementTree import XMLParser

from sag_core.common import limits
from sag_core.errors import SagError
from sag_core.formats.bundle import Bundle, Entry, Upload
from sag_core.formats.files.cells import read_choice
from sag_core.formats.options import ReadOptions
from sag_core.formats.tables.scores import ScoreReader
from sag_core.records import Answer, Question, Split

LABEL_SCORES = {
    **dict.fromkeys(["contradictory", "irrelevant", "non_domain"], 0.0),
    **dict.fromkeys(["incorrect", "partially_correct_incomplete"], 1.0),
    "correct": 2.0,
}
_MAPPING = (
    "SemEval's labels are read as scores: correct 2; incorrect or partially correct 1; "
    "contradictory, irrelevant or off the domain 0."
)
_FOLDERS_LOOKED_AT = 3
_PIECE = 1_000_000
_WITH_SCORE = frozenset({"score"})
_LABEL_SETS = ("2way", "3way", "5way")


def without_coarser_labels(files: Sequence[Upload], bundle: Bundle) -> list[Upload]:
    """Return the files, without the copies that SemEval's archives hold under fewer labels."""

    def fineness(file: Upload) -> int:
        folders = PurePath(file.name).parts if file.name.endswith(".xml") else ()
        return next((_LABEL_SETS.index(f) for f in reversed(folders) if f in _LABEL_SETS), -1)

    finest = max(map(fineness, files), default=-1)
    kept = [file for file in files if fineness(file) in (-1, finest)]
    if len(kept) < len(files):
        bundle.notes.append(
            f"The folders named {_LABEL_SETS[finest]} are read. The other sets hold the same "
            "answers under fewer labels, and are left out."
        )
    return kept


def count_parts(upload: Upload) -> int:
    """Return the most tags and attributes that the file can have, told without parsing it."""
    return upload.data.count(b"<") - upload.data.count(b"</") + upload.data.count(b"=")


def read(upload: Upload, options: ReadOptions, bundle: Bundle) -> None:
    """Add one XML file's question and answers to the bundle."""
    try:
        root = _parsed(upload)
    except ParseError as error:
        raise SagError(f"it is not well-formed XML ({error}).") from error
    except DefusedXmlException as error:
        raise SagError("XML with a DOCTYPE is not read. Remove that line.") from error
    if root.tag != "question" or not (name := root.get("id", "").strip()):
        raise SagError("XML must be a <question> with an id, as in SemEval-2013 and SAF.")
    folder, split = _split(upload.name)
    question, scores = _question(root, name), ScoreReader(options, bundle)
    elements = root.findall("studentAnswers/studentAnswer")
    limits.check(len(elements), options.rows, "it has {} answers")
    for position, element in enumerate(elements, 1):
        where = f"{upload.name}, answer {position}"
        with bundle.collecting(where):
            if not (answer_id := element.get("id", "").strip()):
                raise SagError("it has no id.")
            extra = {"folder": folder} if folder else {}
            if (response := element.find("response")) is not None:
                score = scores.read(element.findtext("score", ""), "score", name, where)
                extra |= {c.tag: _text(c) for c in element if c.tag not in ("response", "score")}
                # SAF uses some ids of training answers again, for other texts.
                if folder == "unseen_answers":
                    answer_id += "-ua"
            else:
                response, extra["label"] = element, element.get("accuracy", "")
                if options.score_labels or options.ignore_scores:
                    score = scores.read(extra["label"], "accuracy", name, where)
                else:
                    score = read_choice(extra["label"], "accuracy", LABEL_SCORES)
                    question = replace(question, max_score=2.0)
                    if _MAPPING not in bundle.notes:
                        bundle.notes.append(_MAPPING)
            answer = Answer(name, answer_id, _text(response), score, split=split, extra=extra)
            bundle.add_answer(answer, where, frozenset() if score is None else _WITH_SCORE)
    bundle.implied_questions.append(Entry(question, upload.name))


def _parsed(upload: Upload) -> Element:
    """Return the file's root element. It is read in pieces, so its text is in memory once."""
    parser = XMLParser(forbid_dtd=True)
    with upload.opened() as file:
        parser.feed(file.read(_PIECE).lstrip())
        while piece := file.read(_PIECE):
            parser.feed(piece)
    root: Element = parser.close()
    return root


def _text(element: Element | None) -> str:
    if element is not None and len(element):
        raise SagError(f"<{element.tag}> holds the tag <{element[0].tag}>. Write < as &lt;.")
    return "" if element is None else element.text or ""


def _question(root: Element, name: str) -> Question:
    """Return the file's question. Of Beetle's many references, the best comes first."""
    listed = root.findall("referenceAnswers/referenceAnswer")
    best_first = sorted(listed, key=lambda reference: reference.get("category") != "BEST")
    reference, *others = list(map(_text, best_first)) or [""]
    extra = {f"reference{place}": text for place, text in enumerate(others, 2)}
    return Question(name, _text(root.find("questionText")), reference, min_score=0.0, extra=extra)


def _split(path: str) -> tuple[str, Split | None]:
    """Return the folder in the path that names a split, and that split."""
    for folder in reversed(PurePath(path).parent.parts[-_FOLDERS_LOOKED_AT:]):
        if folder.lower() in ("train", "training"):
            return folder, "train"
        if folder.lower() == "test" or folder.lower().startswith(("test-unseen", "unseen_")):
            return folder, "test"
    return "", None
