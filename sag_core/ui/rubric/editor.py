"""Editing a question's rubric, matcher and threshold, and saving them."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import pandas as pd
import streamlit as st

from sag_core.classroom.proposals import matcher_of
from sag_core.errors import SagError
from sag_core.records import Question, Rubric, RubricRow
from sag_core.rubric import DEFAULT_MATCHER, MATCHER_NAMES, Matcher, check_row
from sag_core.store.datasets import Dataset, load_questions
from sag_core.store.editing.question_edits import save_rubric
from sag_core.ui.common import forms
from sag_core.ui.common.markdown import escape_markdown
from sag_core.ui.common.session import guarded, key_for, on_change
from sag_core.ui.grade.sections import wait_for_matcher
from sag_core.views.rubrics import rubric_table

_COLUMNS = {
    "item": st.column_config.TextColumn(
        "Item", help="Rows of one item and step are alternatives.", width=100
    ),
    "step": st.column_config.TextColumn("Step", help="An item is the sum of its steps.", width=70),
    "points": st.column_config.NumberColumn("Points", default=1.0, width=80),
    "keyphrase": st.column_config.TextColumn(
        "Keyphrase", help="(optional part), one|another", width=250
    ),
    "exclude": st.column_config.TextColumn(
        "Exclude", help="Phrases that must not count, split by |.", width=150
    ),
}


@dataclass
class _DraftState:
    started_from: Question
    """The stored question that the edits were made to."""
    edited: Question
    table_rows: tuple[RubricRow, ...]
    """What the table was given. It holds its own edits on top of these."""
    suggested: list[str] = field(default_factory=list)
    """Keyphrases to add once the table's cells have been read."""


class Draft:
    """A question's rubric, matcher and threshold as they are being edited.

    It lasts for the session, across pages, and whatever others save meanwhile.
    """

    def __init__(self, dataset: Dataset, stored: Question) -> None:
        self.dataset = dataset
        self.stored = stored
        self._name = f"draft {dataset.id} {key_for(stored.question_id)}"
        self._state: _DraftState = st.session_state.setdefault(
            self._name, _DraftState(stored, stored, stored.rubric.rows)
        )

    @property
    def is_changed(self) -> bool:
        """Whether what is on screen differs from what is stored."""
        return self._state.edited.rule != self.stored.rule

    def _set_rows(self, rows: Sequence[RubricRow]) -> None:
        self._state.edited = replace(self._state.edited, rubric=Rubric(tuple(rows)))

    def _redraw(self) -> None:
        """Give the table the edited rows, and have it drop its own edits."""
        self._state.table_rows = self._state.edited.rubric.rows
        forms.clear(f"{self._name} table")

    def discard(self) -> None:
        """Drop the edits, and start again from the stored question."""
        self._state.started_from = self._state.edited = self.stored
        self._redraw()

    def add(self, keyphrase: str) -> None:
        """Have `edit` add a row for the keyphrase, unless the rubric has one."""
        self._state.suggested.append(keyphrase)

    def edit(self) -> Question:
        """Show the table, and give the question with the rows that can be used."""
        state = self._state
        self._set_rows(_edit_rows(state.table_rows, f"{self._name} table"))
        # Only now is it known whether a cell was typed in, which neither of these may lose.
        has_nothing_to_lose = state.edited.rule in (state.started_from.rule, self.stored.rule)
        if self.stored.rule != state.started_from.rule and has_nothing_to_lose:
            self.discard()
            st.rerun()
        if state.suggested:
            rows = state.edited.rubric.rows
            new = sorted(set(state.suggested) - {row.keyphrase for row in rows})
            state.suggested.clear()
            self._set_rows([*rows, *map(RubricRow, new)])
            self._redraw()
            st.rerun()
        usable = tuple(row for row in state.edited.rubric.rows if _is_usable(row))
        return replace(self.stored, rubric=Rubric(usable))

    def choose_matching(self) -> tuple[Matcher, float] | None:
        """Show the matcher and the threshold, and return them. None while its model is missing."""
        state, key = self._state, self._name
        name = state.edited.matcher or DEFAULT_MATCHER

        def set_matcher(chosen: str) -> None:
            state.edited = replace(state.edited, matcher=chosen, threshold=None)

        def set_threshold(value: float) -> None:
            state.edited = replace(state.edited, matcher=name, threshold=round(value, 2))

        st.session_state[f"{key} matcher"] = name
        st.segmented_control(
            "Matcher",
            MATCHER_NAMES,
            required=True,
            key=f"{key} matcher",
            on_change=on_change(f"{key} matcher", set_matcher),
        )
        question = replace(state.edited, matcher=name)
        if not (matcher := matcher_of(question, download=False)):
            wait_for_matcher(self.dataset, question, "rubric")
            return None
        st.caption(escape_markdown(matcher.description))
        threshold = state.edited.threshold or matcher.credit_threshold
        st.session_state[f"{key} threshold"] = threshold
        st.slider(
            "Threshold for earning points",
            0.1,
            1.0,
            step=0.05,
            key=f"{key} threshold",
            on_change=on_change(f"{key} threshold", set_threshold),
            disabled=matcher.name == "regexp",
        )
        return matcher, threshold

    def show_buttons(self, usable: Rubric) -> None:
        """Save and Discard, under the rubric that someone else saved meanwhile, if any."""
        is_overtaken = self._state.started_from.rule != self.stored.rule
        if is_overtaken:
            st.warning(
                "Someone saved this rubric while you were editing. Yours is above, and unsaved. "
                "This is theirs:",
                icon=":material/group:",
            )
            st.html(rubric_table(self.stored).to_html())
        with st.container(horizontal=True, vertical_alignment="center"):
            is_asked = forms.submit_button(
                "Replace theirs with mine" if is_overtaken else "Save rubric",
                key=self._name,
                shown=self.stored.rule,
                type="primary",
            )
            st.button("Discard changes", key=f"{self._name} discard", on_click=self.discard)
            if self.is_changed:
                st.caption("Unsaved changes. What is below already follows them.")
            else:
                st.caption("Edit a cell, or add a row at the bottom.")
        if is_asked:
            guarded(self._save)(usable)

    def _save(self, usable: Rubric) -> None:
        edited = self._state.edited
        if not self.is_changed:
            st.toast("The rubric is saved as it is.")
            return
        if not edited.rubric:
            raise SagError("A rubric needs at least one keyphrase before it can be saved.")
        if usable != edited.rubric:
            raise SagError("The rubric is not saved. First correct the rows that have a warning.")
        save_rubric(self.dataset, self.stored, edited)
        self.stored = load_questions(self.dataset)[edited.question_id]
        self.discard()
        st.toast("Saved.", icon=":material/check_circle:")
        st.rerun()


def _edit_rows(base: Sequence[RubricRow], key: str) -> list[RubricRow]:
    """Show the table, which starts with the rows `base`, and return its rows that are not blank."""
    table = pd.DataFrame([vars(row) for row in base], columns=[*_COLUMNS]).assign(
        origin=range(len(base))
    )
    table = table.astype(
        {name: "float64" if name in ("points", "origin") else "string" for name in table}
    )
    edited = forms.data_editor(
        table,
        key=key,
        num_rows="dynamic",
        height="content" if len(base) < 16 else 560,
        hide_index=True,
        column_config={**_COLUMNS, "origin": None},
        placeholder="",
    )
    rows = [_row_from_cells(cells, base) for cells in edited.to_dict("records")]
    return [row for row in rows if row.keyphrase or row.item or row.exclude]


def _row_from_cells(cells: Mapping[Hashable, Any], base: Sequence[RubricRow]) -> RubricRow:
    """Return a row of the table, with the extra columns of its hidden `origin` in `base`."""
    filled = {name: cell for name, cell in cells.items() if not pd.isna(cell)}
    texts = {name: str(filled.get(name, "")).strip() for name in _COLUMNS if name != "points"}
    extra = base[int(filled["origin"])].extra if "origin" in filled else {}
    return RubricRow(**texts, points=float(filled.get("points", 1.0)), extra=extra)


def _is_usable(row: RubricRow) -> bool:
    """Return whether the row is valid. If not, show a warning that says why."""
    try:
        check_row(row)
    except SagError as error:
        st.warning(escape_markdown(f"{row.keyphrase or row.item}: {error}"))
        return False
    return True
