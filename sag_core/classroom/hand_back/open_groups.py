"""Groups of like answers whose lost marks only the teacher can explain."""

from collections.abc import Iterable
from dataclasses import dataclass

from sag_core.classroom.hand_back.feedback import Feedback
from sag_core.common.grouping import grouped
from sag_core.records import Question
from sag_core.store.grading.feedback import FeedbackLine

_MOST_IN_A_GROUP = 12
"""The teacher reads a group's answers before deciding, so a larger one is asked in parts."""


@dataclass(frozen=True)
class OpenGroup:
    """Answers to one question with the same score, and the same ideas found, missed and unsure."""

    members: tuple[Feedback, ...]

    @property
    def question(self) -> Question:
        return self.members[0].question

    @property
    def score(self) -> float:
        assert self.members[0].score is not None
        return self.members[0].score

    @property
    def texts(self) -> list[str]:
        """The answers' texts, each once."""
        return list(dict.fromkeys(member.answer.text for member in self.members))

    @property
    def undecided(self) -> tuple[FeedbackLine, ...]:
        """The ideas to ask about, each as it is more likely to be."""
        return self.members[0].undecided


def group_open_feedback(every: Iterable[Feedback]) -> list[OpenGroup]:
    """Return one question's open feedback in groups, the largest first."""
    alike = grouped(
        (feedback for feedback in every if feedback.is_open),
        lambda feedback: (feedback.score, _pattern(feedback.lines), _pattern(feedback.undecided)),
    )
    return [
        group
        for members in sorted(alike.values(), key=len, reverse=True)
        for group in _in_parts(members)
    ]


def _pattern(lines: Iterable[FeedbackLine]) -> tuple[tuple[str, bool], ...]:
    return tuple((line.idea, line.is_credited) for line in lines)


def _in_parts(members: list[Feedback]) -> list[OpenGroup]:
    """Return groups of at most `_MOST_IN_A_GROUP` different texts. Copies stay together."""
    copies: dict[str, list[Feedback]] = {}
    for feedback in sorted(members, key=lambda feedback: feedback.answer.text.casefold()):
        copies.setdefault(feedback.answer.text, []).append(feedback)
    listed = list(copies.values())
    return [
        OpenGroup(tuple(one for same in listed[at : at + _MOST_IN_A_GROUP] for one in same))
        for at in range(0, len(listed), _MOST_IN_A_GROUP)
    ]
