"""Which rows of a file without ids are answers that are stored already. No database is used."""

from collections import Counter, defaultdict, deque
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, groupby

from sag_core.common.grouping import grouped
from sag_core.formats.bundle import MadeId
from sag_core.formats.files.cells import TIME_OF_DAY
from sag_core.formats.people.name_columns import student_number
from sag_core.records import Answer

_LONGEST_GAP = 5
"""More stored answers in a row than this, all missing from a file, are another class's."""
LONGEST_SEAT_NUMBER = 3
_FEWEST_UNIQUE_TEXTS = 3
_FEWEST_UNCOMMON_TEXTS = 5
_SHARE_OF_UNIQUE_TEXTS = 0.8


@dataclass(frozen=True, eq=False)
class FileAnswer:
    """An answer whose id was made. `answer` has the id that it gets if it is new."""

    answer: Answer
    where: str
    made: MadeId
    file_id: str
    """The id that the file's reader made, before it was hashed with a key."""
    number: str
    """The student's number; empty if the row has none."""

    @property
    def names(self) -> Mapping[str, str]:
        return self.made.names


def id_digest(answer_id: str) -> str:
    """Return a made id without the count at its end."""
    return answer_id.partition("-")[0]


def times_of(answer: Answer) -> tuple[str, ...]:
    """Return when the attempt began and ended. A total, headed "Grade/10", is no time."""
    cells = (cell for title, cell in answer.extra.items() if "/" not in title)
    return tuple(" ".join(cell.split()) for cell in cells if TIME_OF_DAY.search(cell))


def is_distinctive(texts: Sequence[Hashable]) -> bool:
    """Return whether the texts vary so much that no other class would give them in this order."""
    counts = Counter(texts)
    unique = sum(count == 1 for count in counts.values())
    uncommon = len(texts) - max(counts.values(), default=0)
    return unique >= _FEWEST_UNIQUE_TEXTS or uncommon >= _FEWEST_UNCOMMON_TEXTS


def _content(answer: Answer) -> tuple[str, str]:
    return answer.question_id, answer.text


def _filled(columns: Mapping[str, str], titles: Iterable[str]) -> Hashable:
    """Return the (title, cell) pairs of those of these columns that are not empty."""
    return frozenset((title, cell) for title in titles if (cell := columns.get(title, "").strip()))


def _unique_texts(answers: Iterable[Answer]) -> set[tuple[str, str]]:
    return {content for content, count in Counter(map(_content, answers)).items() if count == 1}


class AnswerMatcher:
    """Pairs rows with stored answers that have the same question and text, each at most once."""

    def __init__(self, rows: Sequence[FileAnswer], stored: Iterable[Answer]) -> None:
        asked = {row.answer.question_id for row in rows}
        self._stored = {answer.key: answer for answer in stored if answer.question_id in asked}
        stored_questions = {question_id for question_id, _ in self._stored}
        self._rows = [row for row in rows if row.answer.question_id in stored_questions]
        self._unmatched_stored = dict(self._stored)
        self._name_titles = {title for row in rows for title in row.names}
        self.found: dict[FileAnswer, Answer] = {}

    def match_by_identity(self) -> None:
        """Match rows by the student's number, then by names that were stored, then by the id."""
        self._pair_in_order()
        if self._numbers_mean_the_same_people():
            self._pair(
                [row for row in self._rows if row.number],
                lambda row: row.number,
                lambda answer: student_number(answer.extra),
            )
        titles = self._name_titles.intersection(
            t for a in self._unmatched_stored.values() for t in a.extra
        )
        self._pair(
            [row for row in self._rows if _filled(row.names, titles)],
            lambda row: _filled(row.names, titles),
            lambda answer: _filled(answer.extra, titles),
        )
        self._pair_by_id(row for row in self._rows if row.names)
        unnamed = [row for row in self._rows if not row.names]
        # Without names, an id may stand for the text alone, which another class may share.
        keys = {row.answer.key for row in unnamed}
        if keys <= self._stored.keys() or keys >= self._stored.keys():
            self._pair_by_id(
                row for row in unnamed if self._stored.get(row.answer.key) == row.answer
            )
            self._pair_by_columns([row for row in unnamed if row.answer.extra])
            self._pair_by_id(unnamed)

    def match_by_text(self) -> list[FileAnswer]:
        """Match the rows left over where the file as a whole is the stored class. Returns them."""
        proven = set(self.found)
        named = [row for row in self._unmatched(self._rows) if row.names or row.number]
        self._pair_by_student(named, self._in_gaps())
        self._match_unnamed([row for row in self._rows if not row.names])
        return [row for row in self._rows if row in self.found and row not in proven]

    def _pair_in_order(self) -> None:
        """Pair by position, if the file has grown or is one of several stored classes.

        One side is then an unbroken part of the other, and only the order tells equal texts apart.
        """
        rows = grouped(self._rows, lambda row: row.answer.question_id)
        stored = grouped(self._stored.values(), lambda answer: answer.question_id)

        def details(answer: Answer) -> Hashable:
            who = id_digest(answer.answer_id) if self._name_titles else ""
            return answer.text, who, student_number(answer.extra), times_of(answer)

        runs = []
        for name, part in rows.items():
            if len(part) == len(stored[name]):
                return
            ours, theirs = [details(r.answer) for r in part], list(map(details, stored[name]))
            if (start := _find(ours, theirs)) >= 0:
                runs.append(list(zip(part, stored[name][start:], strict=False)))
            elif (start := _find(theirs, ours)) >= 0:
                runs.append(list(zip(part[start:], stored[name], strict=False)))
            else:
                return
        if any(is_distinctive([answer.text for _, answer in run]) for run in runs):
            for row, answer in chain.from_iterable(runs):
                self._take(row, answer)

    def _match_unnamed(self, rows: Sequence[FileAnswer]) -> None:
        """Match rows without names, if the file has most of the texts that are stored only once.

        Two classes share their common answers, but few of those that only one student gave.
        """
        ours = _unique_texts(row.answer for row in rows)
        theirs = _unique_texts(self._stored.values())
        shared = ours & theirs
        needed = max(_FEWEST_UNIQUE_TEXTS, _SHARE_OF_UNIQUE_TEXTS * min(len(ours), len(theirs)))
        if len(shared) < needed:
            return
        if any(student_number(answer.extra) for answer in self._stored.values()):
            rows = [row for row in rows if not row.number]
        self._pair([row for row in rows if _content(row.answer) in shared], _nothing, _nothing)
        # Among equal texts, a timestamp or a score tells which is whose.
        unchanged = self._unchanged_columns()
        for with_score in (True, False):

            def details(answer: Answer, with_score: bool = with_score) -> Hashable:
                return _filled(answer.extra, unchanged), with_score and answer.score

            scored = [row for row in rows if not with_score or row.answer.score is not None]
            self._pair(scored, lambda row: details(row.answer), details)

    def _numbers_mean_the_same_people(self) -> bool:
        """Return whether the file's student numbers stand for the same people as the stored ones.

        Short ones may start at 1 in each class. Then most of a number's answers differ.
        """
        if all(len(row.number) > LONGEST_SEAT_NUMBER for row in self._rows if row.number):
            return True
        texts = defaultdict(set)
        for answer in self._stored.values():
            texts[answer.question_id, student_number(answer.extra)].add(answer.text)
        agree = [
            row.answer.text in stored_texts
            for row in self._rows
            if row.number and (stored_texts := texts.get((row.answer.question_id, row.number)))
        ]
        return 2 * sum(agree) > len(agree)

    def _in_gaps(self) -> list[Answer]:
        """Return the stored answers that the file lacks, though it has those stored around them."""
        by_question = grouped(self._stored.values(), lambda answer: answer.question_id)
        missing = []
        for answers in by_question.values():
            longest = min(
                _LONGEST_GAP, sum(answer.key not in self._unmatched_stored for answer in answers)
            )
            for is_missing, run in groupby(
                answers, lambda answer: answer.key in self._unmatched_stored
            ):
                if is_missing and len(gap := list(run)) <= longest:
                    missing += gap
        return missing

    def _unchanged_columns(self) -> set[str]:
        """Return the stored columns in which all rows matched so far agree with their answers."""
        shared, changed = set(), set()
        for row, answer in self.found.items():
            for title in row.answer.extra.keys() & answer.extra.keys():
                shared.add(title)
                if row.answer.extra[title].strip() != answer.extra[title].strip():
                    changed.add(title)
        return shared - changed - self._name_titles

    def _pair_by_student(self, rows: Sequence[FileAnswer], missing: Sequence[Answer]) -> None:
        """Match a student with a missing one if all their answers and unchanged columns agree."""
        unchanged = self._unchanged_columns()

        def details(answer: Answer) -> Hashable:
            return _content(answer), _filled(answer.extra, unchanged)

        pools: dict[Hashable, deque[Answer]] = defaultdict(deque)
        for answer in missing:
            pools[details(answer)].append(answer)
        students = grouped(rows, lambda row: (row.number, *row.names.values()))
        for of_student in students.values():
            wanted = Counter(details(row.answer) for row in of_student)
            if all(len(pools[detail]) >= count for detail, count in wanted.items()):
                for row in of_student:
                    self._take(row, pools[details(row.answer)].popleft())

    def _pair_by_id(self, rows: Iterable[FileAnswer]) -> None:
        for row in self._unmatched(rows):
            for answer_id in (row.answer.answer_id, row.file_id):
                answer = self._unmatched_stored.get((row.answer.question_id, answer_id))
                if not answer or answer.text != row.answer.text:
                    continue
                if row.names or not row.number or student_number(answer.extra) in ("", row.number):
                    self._take(row, answer)
                    break

    def _pair_by_columns(self, rows: Sequence[FileAnswer]) -> None:
        def columns(answer: Answer) -> Hashable:
            return _filled(answer.extra, answer.extra)

        self._pair(rows, lambda row: columns(row.answer), columns)

    def _pair(
        self,
        rows: Sequence[FileAnswer],
        of_row: Callable[[FileAnswer], Hashable],
        of_stored: Callable[[Answer], Hashable],
    ) -> None:
        """Pair, in order, the rows and stored answers for which the two functions agree."""
        if not (waiting := self._unmatched(rows)):
            return
        pools: dict[Hashable, deque[Answer]] = defaultdict(deque)
        for answer in self._unmatched_stored.values():
            pools[_content(answer), of_stored(answer)].append(answer)
        for row in waiting:
            if pool := pools.get((_content(row.answer), of_row(row))):
                self._take(row, pool.popleft())

    def _unmatched(self, rows: Iterable[FileAnswer]) -> list[FileAnswer]:
        return [row for row in rows if row not in self.found]

    def _take(self, row: FileAnswer, answer: Answer) -> None:
        self.found[row] = self._unmatched_stored.pop(answer.key)


def _find(part: Sequence[Hashable], whole: Sequence[Hashable]) -> int:
    """Return where `part` starts in `whole`, or -1. Strings are searched in linear time."""
    codes: dict[Hashable, int] = {}
    needle, haystack = (
        "".join(f"|{codes.setdefault(item, len(codes)):08}" for item in items)
        for items in (part, whole)
    )
    return haystack.find(needle) // len("|00000000")


def _nothing(_: object) -> None:
    return None
