"""Other tools' marks, put on the stored answers that they belong to."""

import hashlib
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field

from sag_core.errors import SagError
from sag_core.formats import Bundle, Entry
from sag_core.formats.bundle import check_answer
from sag_core.formats.files.cells import read_choice, read_score
from sag_core.formats.files.sheets import SPLITS
from sag_core.formats.markup import Markup
from sag_core.formats.tools.placing import LABEL_MEANINGS, comparable, guess_meaning, spans_of
from sag_core.records import DEFAULT_QUESTION_ID, Annotation, Answer, Question, Source
from sag_core.wording import plural, shortened


@dataclass(frozen=True)
class ImportOptions:
    """How a file's rows are matched with what is stored, and what they may change."""

    labels: Mapping[str, str] = field(default_factory=dict)
    """What other tools' labels mean: positive, negative, none, ignore, or a rubric item."""
    add_answers: bool = False
    """Make answers of texts that match none. In a data set with no answers, they always are."""
    keep_empty: bool = False
    """Take doccano's and brat's empty annotations as "read it and marked nothing"."""
    skip_unmatched: bool = False
    clear_empty: bool = False
    """An empty cell clears the stored value, except a score given on the Grade page."""
    new_students: bool = False
    """Take no row for a stored answer unless its name, student number or stated id is the same."""
    same_students: bool = False
    """Take rows for the stored answers with their texts, though they could be another class's."""
    graded: tuple[float, ...] = ()
    """Scores that are meant as such, though they stand far from the others."""
    same_quiz: bool = False
    """A report's numbered questions are those that have answers under these numbers already."""
    earlier: Mapping[str, Question] = field(default_factory=dict, repr=False)
    """By a question's id, the same question in an earlier class, from which its gaps are filled."""


@dataclass
class Placed:
    """The result of `place_markups`. `unmatched` names each markup that fits no answer, and why."""

    annotations: list[Entry[Annotation]] = field(default_factory=list)
    new_answers: list[Entry[Answer]] = field(default_factory=list)
    unmatched: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def place_markups(bundle: Bundle, answers: Collection[Answer], options: ImportOptions) -> Placed:
    """Turn the bundle's markups into annotations of `answers`, or of new answers if allowed."""
    placed = Placed()
    finder = _AnswerFinder(
        answers if bundle.markups else (), may_add=options.add_answers or not answers
    )
    first_by_annotator: dict[tuple[object, ...], Entry[Annotation]] = {}
    unread = doubtful = 0
    for entry in bundle.markups:
        markup = entry.record
        is_doubtful = markup.may_be_unread and not (
            markup.marks or markup.fault or options.keep_empty
        )
        unread += not markup.annotator and not markup.unread
        doubtful += is_doubtful
        annotator = None if is_doubtful else markup.annotator
        try:
            answer = finder.find(entry, placed.new_answers)
            if not annotator:
                continue
            spans = spans_of(markup, answer.text, options.labels)
            source: Source = "model" if markup.is_model else "human"
            annotation_entry = Entry(
                Annotation(*answer.key, annotator, spans, markup.score, source), entry.where
            )
            first = first_by_annotator.setdefault((answer.key, annotator), annotation_entry)
            if first.record != annotation_entry.record:
                raise SagError(f"{annotator} marks the same answer differently in {first.where}.")
            placed.annotations.append(annotation_entry)
        except SagError as error:
            if annotator or finder.may_add:
                placed.unmatched.append(f"{entry.where}: {error}")
    meanings = {label: options.labels.get(label) or guess_meaning(label) for label in bundle.labels}
    read_as = (
        f"{label} as {m if m in LABEL_MEANINGS else f'the item {m}'}"
        for label, m in meanings.items()
    )
    scored = sum(entry.record.score is not None for entry in placed.new_answers)
    notes = {
        f"Labels are read: {', '.join(read_as)}.": len(meanings),
        f"{plural(unread, 'text')} had no finished, accepted annotation.": unread,
        f"{plural(doubtful, 'empty annotation')} stayed out, as maybe never read.": doubtful,
        f"The file's “score” was taken as the true score of {plural(scored, 'answer')}.": scored,
    }
    placed.notes = [note for note, count in notes.items() if count]
    return placed


class _Index:
    """Answers by their id or their text, in one question or in all."""

    def __init__(self) -> None:
        self._answers: dict[str | None, dict[str, list[Answer]]] = defaultdict(dict)

    def add(self, key: str, answer: Answer) -> None:
        for question_id in (None, answer.question_id):
            self._answers[question_id].setdefault(key, []).append(answer)

    def get(self, key: str, question_id: str | None) -> list[Answer]:
        return self._answers[question_id].get(key, [])


class _AnswerFinder:
    """Finds a markup's answer. With `may_add`, a text that matches none becomes a new one."""

    def __init__(self, answers: Iterable[Answer], *, may_add: bool) -> None:
        self.may_add = may_add
        self._by_id, self._by_text = _Index(), _Index()
        self._occasions: dict[tuple[str | None, ...], dict[str, int]] = defaultdict(dict)
        for answer in answers:
            self._by_id.add(answer.answer_id, answer)
            self._by_text.add(comparable(answer.text), answer)

    def find(self, entry: Entry[Markup], new_answers: list[Entry[Answer]]) -> Answer:
        """Return the answer with the markup's `answer_id` or, if it gives none, with its text.

        Raises a SagError if there is not exactly one, and none may be added to `new_answers`.
        """
        markup = entry.record
        question_id, stated_id = markup.about.get("question_id"), markup.about.get("answer_id")
        answer_id = stated_id or markup.file_stem or self._made_id(entry)
        text = None if markup.text is None else comparable(markup.text)
        named = self._by_id.get(answer_id, question_id)
        found = [answer for answer in named if text in (None, comparable(answer.text))]
        if not stated_id and not found and text is not None:
            found = self._by_text.get(text, question_id)
        if len(found) > 1:
            same, remedy = ("id", "question_id") if stated_id else ("text", "answer_id")
            raise SagError(
                f"{len(found)} answers have this {same}, so it is ambiguous. "
                f"Add {remedy} to the file."
            )
        if found:
            return found[0]
        if named:
            raise SagError(
                f"its text is not that of the answer {answer_id}, so its spans could be shifted."
            )
        if markup.text is None or not self.may_add:
            which = (
                f"the id {stated_id}" if stated_id else f"the text “{shortened(text or '', 40)}”"
            )
            raise SagError(f"no answer has {which}.")
        check_answer(new := _new_answer(markup, answer_id))
        self._by_id.add(answer_id, new)
        new_answers.append(Entry(new, entry.where))
        return new

    def _made_id(self, entry: Entry[Markup]) -> str:
        """Return an id from the text, distinct if that is in two tasks or twice for one person."""
        markup = entry.record
        text, question_id = comparable(markup.text or ""), markup.about.get("question_id")
        digest = hashlib.sha256(text.encode()).hexdigest()
        annotator = None if markup.task else markup.annotator
        seen = self._occasions[annotator, question_id, digest]
        count = seen.setdefault(markup.task or entry.where, len(seen) + 1)
        # Among 100,000 texts, two are likely to share eight digits.
        holders = self._by_id.get(f"{digest[:8]}-{count}", question_id)
        is_taken = holders and all(comparable(answer.text) != text for answer in holders)
        return f"{digest[: 16 if is_taken else 8]}-{count}"


def _new_answer(markup: Markup, answer_id: str) -> Answer:
    about = defaultdict(str, markup.about)
    return Answer(
        about["question_id"] or DEFAULT_QUESTION_ID,
        answer_id,
        markup.text or "",
        read_score(about["score"], "score"),
        read_score(about["score2"], "score2"),
        read_choice(about["split"], "split", SPLITS),
    )
