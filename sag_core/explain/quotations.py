"""A grader's quotations, placed in the answer or traced to the question's other texts."""

import hashlib
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Literal

from sag_core.errors import DiskError, QuotaError
from sag_core.explain.explanation import Case, Explanation
from sag_core.records import Prediction, Question, Span
from sag_core.store.results.runs import Run
from sag_core.store.results.weights import load_weights, save_weights
from sag_core.text import Passage
from sag_core.text.languages import ENGLISH
from sag_core.text.quotation_marks import Quoted, find_quoted
from sag_core.text.quote_search import QuoteSearch, Range, words_of

Origin = Literal["answer", "rubric", "reference", "question", "material", "nowhere"]

_ORIGINS_KEY = "quotation-origins/1"
"""Raise its number whenever the same quotation gets another origin."""
_ARTICLE = re.compile(r"\b(?:[Tt]he|[Aa]n|a) ")
_FEWEST_WORDS_OF_A_FRAMED_KEYPHRASE = 3


@dataclass(frozen=True)
class Quotation:
    """A passage that a grader quotes, and where it comes from."""

    text: str
    origin: Origin
    spans: tuple[Range, ...] = ()
    """Its ranges in the answer: one, or several if it has ellipses."""
    in_rationale: Range | None = None
    """Its range in the rationale, without the marks. None for one of `Prediction.quotes`."""

    def words(self, passage: Passage) -> frozenset[int]:
        """The positions of the answer's words that it quotes."""
        return passage.marked(Span(*span) for span in self.spans)

    def as_json(self) -> dict[str, object]:
        spans = [{"start": start, "end": end} for start, end in self.spans]
        return {"text": self.text, "origin": self.origin, "spans": spans}


@dataclass(frozen=True)
class Rationale:
    """A grader's account of a score, with its quotations and then those listed apart from it."""

    text: str
    quotations: tuple[Quotation, ...]

    @property
    def distinct(self) -> list[Quotation]:
        """The quotations, each only the first time that it is made."""
        first: dict[str, Quotation] = {}
        for quotation in self.quotations:
            first.setdefault(" ".join(words_of(quotation.text)), quotation)
        return list(first.values())

    def explanation(self, passage: Passage) -> Explanation:
        """A weight of 1 on the answer's quoted words, and 0 on the rest."""
        quoted = frozenset[int]().union(
            *(quotation.words(passage) for quotation in self.quotations)
        )
        weights = tuple(float(index in quoted) for index in range(len(passage.words)))
        return Explanation(weights, chosen=quoted)


def gives_quotations(run: Run | None) -> bool:
    """Whether the run's predictions come with rationales or quotes."""
    return run is not None and "quotes" in run.record.abilities


def is_justified_by_quotations(run: Run | None) -> bool:
    """Whether its quotations are the run's justification, as its grader has none of its own."""
    return run is not None and gives_quotations(run) and "justification" not in run.record.abilities


def rationale_of(case: Case, run: Run | None) -> Rationale:
    """The rationale of the case's prediction. It is empty where there is none."""
    if not case.graded:
        return Rationale("", ())
    return read_rationale(case.graded.prediction, case.answer.text, _versions(case.question, run))


def _versions(question: Question, run: Run | None) -> list[Question]:
    """Return the question as it is and as it was, since the grader may have read an old rubric."""
    then = run.record.questions.get(question.question_id) if run else None
    return [question, then] if then and then != question else [question]


def quotation_origins(run: Run, cases: Sequence[Case]) -> list[list[Origin]]:
    """Return the origins of each case's distinct quotations. Finding them is slow, and stored."""
    questions = {case.answer.question_id: case.question for case in cases}
    digests = {name: _digest(_versions(question, run)) for name, question in questions.items()}
    tested = {case.graded.id: case for case in cases if case.graded}
    stored = load_weights(run, _ORIGINS_KEY, tested)
    new = {
        pk: [digest, *(quotation.origin for quotation in rationale_of(case, run).distinct)]
        for pk, case in tested.items()
        if (digest := digests[case.answer.question_id]) not in stored.get(pk, ())
    }
    if new:
        with suppress(DiskError, QuotaError):  # the figures must show on a full disk
            save_weights(run, _ORIGINS_KEY, new)
    stored |= new
    return [stored[case.graded.id][1:] if case.graded else [] for case in cases]


def _digest(questions: Sequence[Question]) -> str:
    """Return a hash of the texts that a quotation is traced to."""
    texts = [pair for question in questions for pair in _texts_of(question)]
    return hashlib.sha256(repr(texts).encode()).hexdigest()[:16]


def read_rationale(prediction: Prediction, answer: str, questions: Sequence[Question]) -> Rationale:
    """The prediction's rationale, with each quotation looked for in the answer, then elsewhere."""
    placed = _place(prediction.rationale, tuple(prediction.quotes), answer)
    return Rationale(
        prediction.rationale,
        tuple(
            quotation
            if quotation.spans
            else replace(quotation, origin=_origin(quotation.text, tuple(questions)))
            for quotation in placed
        ),
    )


def placed_quotations(case: Case) -> tuple[Quotation, ...]:
    """Those of the grader's quotations that are in the answer."""
    if not case.graded:
        return ()
    prediction = case.graded.prediction
    found = _place(prediction.rationale, tuple(prediction.quotes), case.answer.text)
    return tuple(quotation for quotation in found if quotation.spans)


def quoted_words(case: Case) -> Explanation:
    """The words of the answer that the grader quoted."""
    return Rationale("", placed_quotations(case)).explanation(case.passage)


@lru_cache(maxsize=4096)
def _place(rationale: str, quotes: tuple[str, ...], answer: str) -> tuple[Quotation, ...]:
    """The quotations with their places in the answer. The others' origin is `nowhere` so far."""
    marked = find_quoted(rationale)
    if not marked and not quotes:
        return ()
    search, length = QuoteSearch(answer), len(rationale.strip())
    places: dict[str, tuple[Range, ...]] = {}

    def placed(text: str, at: Range | None = None) -> Quotation:
        if text not in places:
            places[text] = search.find(text)
        return Quotation(text, "answer" if places[text] else "nowhere", places[text], at)

    def read(quoted: Quoted) -> list[Quotation]:
        start, text = quoted.start, rationale[quoted.start : quoted.end]
        if not quoted.lacks:
            whole = placed(text, (start, quoted.end))
            if whole.spans or not quoted.inner:
                return [whole]
            # Any other inner quotation would hide that the passage around it is not the answer's.
            has_shorter_reading = quoted.inner[0].start == start
            wraps_rationale = len(text) + 2 == length
            if has_shorter_reading or wraps_rationale:
                return [quotation for part in quoted.inner for quotation in read(part)] or [whole]
            return [whole]
        if quoted.lacks == "closing" and (whole := placed(text, (start, quoted.end))).spans:
            return [whole]
        # With one mark missing, only the answer can tell how long the quotation is.
        if edge := search.find_edge(text, at_start=quoted.lacks == "closing"):
            (first, last), span = edge
            at = (start + first, start + last)
            apart = [part for part in quoted.inner if part.end <= at[0] or part.start >= at[1]]
            found = [Quotation(text[first:last], "answer", (span,), at)]
        else:
            apart, found = quoted.inner, []
        found += [quotation for part in apart for quotation in read(part)]
        return sorted(found, key=lambda quotation: quotation.in_rationale or (0, 0))

    found = [*(quotation for quoted in marked for quotation in read(quoted)), *map(placed, quotes)]
    return tuple(quotation for quotation in found if words_of(quotation.text))


@lru_cache(maxsize=4096)
def _origin(quotation: str, questions: tuple[Question, ...]) -> Origin:
    """Which of the question's texts a quotation is from, allowing for added or dropped articles.

    A keyphrase is often part of a longer sentence in the rubric that the grader read, so a
    quotation is the rubric's too if a keyphrase is at least half of it.
    """
    if ENGLISH.stop_words.issuperset(words_of(quotation)):
        return "nowhere"  # any text may hold such words by chance
    bare = _ARTICLE.sub("", quotation)
    texts = dict.fromkeys(pair for question in questions for pair in _texts_of(question))
    for origin, text in texts:
        if _search_of(text).find(bare):
            return origin
    search = QuoteSearch(bare)
    fewest = max(_FEWEST_WORDS_OF_A_FRAMED_KEYPHRASE, len(words_of(bare)) / 2)
    keyphrases = (text for origin, text in texts if origin == "rubric")
    is_framed = any(len(words_of(text)) >= fewest and search.find(text) for text in keyphrases)
    return "rubric" if is_framed else "nowhere"


def _texts_of(question: Question) -> Iterator[tuple[Origin, str]]:
    texts: list[tuple[Origin, str]] = [
        ("rubric", phrase)
        for row in question.rubric.rows
        for phrase in (row.item, *row.keyphrase.split("|"))
    ]
    texts += [
        *(("rubric", text) for text in question.criteria_columns.values()),
        *(("reference", text) for text in question.references),
        ("question", question.prompt),
        ("material", question.material),
    ]
    return ((origin, _ARTICLE.sub("", text)) for origin, text in texts if text)


_search_of = lru_cache(maxsize=256)(QuoteSearch)
