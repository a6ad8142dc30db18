"""The other answers that a mark covers. Each is on screen in full, and a click takes it out."""

from collections.abc import Sequence
from dataclasses import dataclass

import streamlit as st

from sag_core.classroom.paraphrases import paraphrases
from sag_core.classroom.review import Group, Review
from sag_core.common.grouping import grouped
from sag_core.records import Answer
from sag_core.ui.common import forms
from sag_core.ui.common.markdown import escape_markdown
from sag_core.ui.common.session import key_for
from sag_core.wording import plural

_MOST_SPELLINGS = 12
_WANTS_PARAPHRASES = "mark paraphrases at once"

_Copies = Sequence[Answer]
"""Answers with the very same text."""


@dataclass(frozen=True)
class Companions:
    """The answers that are listed under the one on screen, by their text."""

    key: str
    near_identical: Sequence[_Copies]
    paraphrases: Sequence[_Copies]
    are_paraphrases_shown: bool

    @classmethod
    def of(cls, review: Review, group: Group, key: str) -> "Companions":
        """Return those of the group's first answer. `key` starts their widgets' keys."""
        others = [answer for found in paraphrases(review, group.first) for answer in found.answers]
        is_wanted = bool(st.session_state.get(_WANTS_PARAPHRASES))
        return cls(key, _by_text(group.answers[1:]), _by_text(others), is_wanted)

    def covered(self) -> tuple[list[Answer], list[Answer]]:
        """Return the near-identical answers and the paraphrases that a mark covers now."""
        if not st.session_state.get(f"{self.key} all", True):
            return [], []
        return self._ticked()

    def show(self) -> None:
        """Show the lists, and the switch that adds the paraphrases."""
        if self.near_identical:
            st.html('<div class="sag-eyebrow">Near-identical answers</div>')
            self._show_list(self.near_identical)
        if count := sum(map(len, self.paraphrases)):
            st.toggle(
                f"Also mark {plural(count, 'answer')} that {'seem' if count > 1 else 'seems'} to "
                "say the same",
                help="Read each one, and untick any that should not get this score. They do not "
                "count as checks of the grader.",
                **forms.kept(_WANTS_PARAPHRASES, False),
            )
            if self.are_paraphrases_shown:
                self._show_list(self.paraphrases)

    def show_count(self) -> None:
        """Show how many answers the mark covers, as a box that takes all the others out."""
        if others := sum(map(len, self._ticked())):
            label = f"Give all {plural(1 + others, 'answer')} this score"
            st.checkbox(label, **forms.kept(f"{self.key} all", True))

    def _show_list(self, rows: Sequence[_Copies]) -> None:
        for copies in rows:
            text = escape_markdown(copies[0].text.strip()) or "*A blank answer.*"
            st.checkbox(
                f"{text} :gray[× {len(copies):,}]" if len(copies) > 1 else text,
                disabled=not st.session_state.get(f"{self.key} all", True),
                **forms.kept(self._key_of(copies), True),
            )

    def _ticked(self) -> tuple[list[Answer], list[Answer]]:
        def ticked(rows: Sequence[_Copies]) -> list[Answer]:
            kept = (row for row in rows if st.session_state.get(self._key_of(row), True))
            return [answer for copies in kept for answer in copies]

        # The switch may have been turned off in the same message as the mark.
        is_shown = self.are_paraphrases_shown and st.session_state.get(_WANTS_PARAPHRASES)
        return ticked(self.near_identical), ticked(self.paraphrases) if is_shown else []

    def _key_of(self, copies: _Copies) -> str:
        return f"{self.key} covers {key_for(copies[0].text.strip())}"


def _by_text(answers: Sequence[Answer]) -> Sequence[_Copies]:
    """Return the commonest texts' copies. The others are left for a later mark."""
    by_text = grouped(answers, lambda answer: answer.text.strip())
    return sorted(by_text.values(), key=len, reverse=True)[:_MOST_SPELLINGS]
