"""Which stored answer another tool's marks belong to."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Iterable

from sag_core.errors import SagError
from sag_core.formats.answers import SPLITS
from sag_core.formats.cells import read_choice, read_number
from sag_core.formats.markup import Markup
from sag_core.formats.placing import comparable
from sag_core.records import DEFAULT_QUESTION_ID, Answer
from sag_core.wording import shortened


class AnswerFinder:
    """With `may_add`, a text that matches no answer becomes a new one."""

    def __init__(self, answers: Iterable[Answer], *, may_add: bool) -> None:
        self._may_add = may_add
        self._by_id: dict[str, list[Answer]] = defaultdict(list)
        self._by_text: dict[str, list[Answer]] = defaultdict(list)
        self._seen: Counter[tuple[str | None, ...]] = Counter()
        for answer in answers:
            self._by_id[answer.answer_id].append(answer)
            self._by_text[comparable(answer.text)].append(answer)

    def find(self, markup: Markup) -> Answer:
        """By `answer_id` if the file gives one, and otherwise by the text."""
        question_id, stated_id = markup.about.get("question_id"), markup.about.get("answer_id")
        answer_id = stated_id or markup.file_stem or self._made_id(markup)
        text = None if markup.text is None else comparable(markup.text)

        def in_question(answers: list[Answer]) -> list[Answer]:
            return [answer for answer in answers if question_id in (None, answer.question_id)]

        named = in_question(self._by_id[answer_id])
        found = [answer for answer in named if text in (None, comparable(answer.text))]
        if not stated_id and not found and text is not None:
            found = in_question(self._by_text[text])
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
        if markup.text is None or not self._may_add:
            which = (
                f"the id {stated_id}" if stated_id else f"the text “{shortened(text or '', 40)}”"
            )
            raise SagError(f"no answer has {which}.")
        self._by_id[answer_id].append(new := _new_answer(markup, answer_id))
        return new

    def _made_id(self, markup: Markup) -> str:
        """The same for every annotator of a text; a text that one meets twice is two answers."""
        text = comparable(markup.text or "")
        key = (markup.annotator, markup.about.get("question_id"), text)
        self._seen[key] += 1
        return f"{hashlib.sha256(text.encode()).hexdigest()[:8]}-{self._seen[key]}"


def _new_answer(markup: Markup, answer_id: str) -> Answer:
    about = defaultdict(str, markup.about)
    return Answer(
        about["question_id"] or DEFAULT_QUESTION_ID,
        answer_id,
        markup.text or "",
        read_number(about["score"], "score"),
        read_number(about["score2"], "score2"),
        read_choice(about["split"], "split", SPLITS),
    )
