"""The trash on the Data page."""

from functools import partial

import streamlit as st

from sag_core.store.deleting.trash import (
    TrashItem,
    has_unfinished_removal,
    list_trash,
    remove_for_good,
    restore_item,
)
from sag_core.store.handle import Workspace
from sag_core.ui.common.confirmation import confirm_button
from sag_core.ui.common.markdown import escape_markdown
from sag_core.ui.common.session import guarded
from sag_core.wording import moment, plural, shortened

_SHOWN = 50


def _restore(item: TrashItem) -> None:
    st.toast(
        f"Restored {escape_markdown(restore_item(item))}.", icon=":material/restore_from_trash:"
    )


def _describe(item: TrashItem) -> str:
    kind = "Undone import" if item.kind == "import" else item.kind.capitalize()
    place = "" if item.kind == "data set" else f" of {item.dataset_name}"
    details = escape_markdown(f"{kind}{place} · {moment(item.deleted_at)}")
    return f"**{escape_markdown(shortened(item.name, 100))}**  \n:gray[:small[{details}]]"


def _show_item(item: TrashItem) -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        st.markdown(_describe(item), width="stretch")
        # Both ask first: the next row moves under the pointer, and would take a second click.
        confirm_button(
            "Restore",
            target=f"restore {item.key} {item.deleted_at}",
            question=f"Restore **{escape_markdown(item.name)}**?",
            confirm="Restore it",
            action=partial(_restore, item),
            icon=":material/restore_from_trash:",
        )
        confirm_button(
            "Remove",
            target=f"remove {item.key} {item.deleted_at}",
            question=f"Remove **{escape_markdown(item.name)}** from the disk, for good?",
            confirm="Remove it for good",
            action=partial(remove_for_good, item.workspace, [item]),
            icon=":material/delete_forever:",
        )


def _offer_finishing(workspace: Workspace) -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        st.warning("A removal is not finished, so some of its text may still be on the disk.")
        st.button("Finish it", on_click=guarded(partial(remove_for_good, workspace, [])))


def show_trash(workspace: Workspace) -> None:
    """Show what can be restored or removed for good, if there is anything."""
    if has_unfinished_removal(workspace):
        _offer_finishing(workspace)
    if not (items := list_trash(workspace)):
        return
    card = st.card("Trash", caption="Kept until you remove it", border=True)
    with card.header_extras:
        confirm_button(
            "Empty the trash",
            target=f"trash {len(items)} {items[0].deleted_at}",
            question=f"Remove {plural(len(items), 'item')} from the disk? This cannot be undone.",
            confirm="Remove them for good",
            action=partial(remove_for_good, workspace, items),
            icon=":material/delete_forever:",
        )
    with card:
        for item in items[:_SHOWN]:
            _show_item(item)
        if len(items) > _SHOWN:
            st.caption(f"… and {len(items) - _SHOWN:,} older ones, which `sag trash` lists.")
