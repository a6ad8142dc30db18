"""Charts and tables on a page, with their downloads."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from sag_core.ui.common.downloads import download, slug
from sag_core.ui.common.markdown import escape_markdown
from sag_core.views.exhibit import SVG_EXPORT, Exhibit
from sag_core.views.tables import ResultTable

_MOST_ROWS = 200


def show_chart(exhibit: Exhibit, key: str, **widget: Any) -> None:
    """Show the exhibit's chart, if it has one, and its caption."""
    if exhibit.figure:
        saved_as = {"format": "svg", "filename": slug(exhibit.title)}
        config = {**SVG_EXPORT, "toImageButtonOptions": saved_as, "displayModeBar": True}
        st.plotly_chart(exhibit.figure, key=key, config=config, alt=exhibit.title, **widget)
    st.caption(escape_markdown(exhibit.caption))


def table_menu(table: ResultTable, title: str, key: str, *, shows_table: bool = False) -> None:
    """Show a button that opens a table's downloads and, with `shows_table`, the table itself."""
    label, icon = ("Table", "table") if shows_table else ("Download", "download")
    with st.popover(label, type="tertiary", icon=f":material/{icon}:"):
        with st.container(horizontal=True):
            # The byte order mark makes Excel read Japanese as UTF-8.
            download("CSV", f"{key}.csv", table.to_csv().encode("utf-8-sig"))
            download("LaTeX", f"{key}.tex", table.to_latex(title).encode())
        if shows_table:
            st.html(table.to_html())


def show(
    exhibit: Exhibit, *, with_table: bool = False, key: str = "", **chart_widget: Any
) -> DeltaGenerator:
    """Show and return a card with the chart and, in the open or behind a button, its figures."""
    key = key or exhibit.title
    card = st.card(escape_markdown(exhibit.title), border=True)
    if table := exhibit.table:
        with card.header_extras:
            is_hidden = bool(exhibit.figure) and not with_table
            table_menu(table, exhibit.title, key, shows_table=is_hidden)
    with card:
        if table and not exhibit.figure:
            st.html(table.to_html())
        show_chart(exhibit, f"chart_{key}", **chart_widget)
        if table and exhibit.figure and with_table:
            st.html(exhibit.table_html())
    return card


def show_verdict(paragraphs: Sequence[str], warnings: Sequence[str] = ()) -> None:
    """Show a verdict with its first paragraph in bold, and any warnings under it."""
    first, *rest = map(escape_markdown, paragraphs)
    with st.container(border=True, gap="xsmall", key="verdict"):
        for paragraph in filter(None, [f"**{first}**", *rest]):
            st.markdown(paragraph)
        for warning in warnings:
            st.caption(escape_markdown(warning))


def show_long_table(exhibit: Exhibit | None, key: str) -> None:
    """Show a closed list of the first rows of any exhibit's table, with downloads of all."""
    if not (exhibit and (table := exhibit.table)):
        return
    with st.expander(f"{escape_markdown(exhibit.title)} ({len(table.rows):,})", type="compact"):
        table_menu(table, exhibit.title, key)
        with st.container(height=360 if len(table.rows) > 8 else "content", border=False):
            st.html(replace(table, rows=table.rows[:_MOST_ROWS]).to_html())
        if len(table.rows) > _MOST_ROWS:
            st.caption(f"These are the first {_MOST_ROWS}. The download has all.")
