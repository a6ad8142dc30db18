"""Asking what an import leaves open: the files' encoding, and each of its doubts."""

import codecs
from collections.abc import Sequence
from dataclasses import replace

import streamlit as st

from sag_core.formats import Bundle, ReadOptions, Upload, read_files
from sag_core.formats.doubts import Doubt
from sag_core.formats.files.gathering import legacy_encodings
from sag_core.store.merging.matching import ImportOptions
from sag_core.ui.common import forms
from sag_core.ui.common.markdown import escape_markdown

_ENCODINGS = {
    "cp1252": "Western European, Windows",
    "mac-roman": "Western European, Mac",
    "cp850": "Western European, DOS",
    "cp1250": "Central European",
    "cp1251": "Cyrillic",
    "cp1253": "Greek",
    "cp1254": "Turkish",
    "cp1255": "Hebrew",
    "cp1256": "Arabic",
    "cp1257": "Baltic",
    "cp1258": "Vietnamese",
    "cp874": "Thai",
    "cp932": "Japanese, Shift JIS",
    "euc_jp": "Japanese, EUC",
    "gb18030": "Simplified Chinese",
    "cp950": "Traditional Chinese",
    "cp949": "Korean",
}
_MOST_ASKED = 8


def choose_encoding(uploads: Sequence[Upload], options: ReadOptions) -> ReadOptions:
    """Name the encoding of files that are not Unicode, and let the user change it."""
    detected = [codecs.lookup(name).name for name in legacy_encodings(uploads, options.megabytes)]
    if not detected:
        return options

    def title(name: str) -> str:
        if not name:
            return f"Detected: {', '.join(map(title, dict.fromkeys(detected)))}"
        return f"{_ENCODINGS[name]} ({name})" if name in _ENCODINGS else name

    chosen = st.selectbox(
        "Encoding",
        ["", *_ENCODINGS],
        format_func=title,
        help="The file does not state its encoding. Choose another if its letters look wrong.",
        width=420,
        key=f"encoding {[(upload.name, len(upload.data)) for upload in uploads]}",
    )
    return replace(options, encoding=chosen)


class Interview:
    """Reads uploads, asks the user about each doubt, and collects the replies as options."""

    def __init__(self, uploads: Sequence[Upload], reading: ReadOptions, key: str) -> None:
        self.uploads, self.reading, self.options = uploads, reading, ImportOptions()
        self._key = key
        self._asked: set[str] = set()
        self._read: tuple[ReadOptions, Bundle] | None = None

    def bundle(self) -> Bundle:
        """Return the files as the replies so far have them read, with the doubts that are left."""
        if not self._read or self._read[0] != self.reading:
            self._read = self.reading, read_files(self.uploads, self.reading)
        bundle = self._read[1]
        return replace(bundle, doubts=[d for d in bundle.doubts if not self.has_asked(d)])

    def has_asked(self, doubt: Doubt) -> bool:
        return doubt.question in self._asked

    def ask_about_files(self) -> bool:
        """Ask what the files leave open, and return whether every question has a reply."""
        while doubts := self.bundle().doubts:
            doubt = min(doubts, key=lambda doubt: doubt.usual_reply is not None)
            if len(self._asked) >= _MOST_ASKED and not doubt.stops_import:
                break  # the rest are shown as notes
            if not self.ask(doubt):
                return False
        return True

    def ask(self, doubt: Doubt, subject: str = "") -> bool:
        """Ask one question, and return whether it has a reply, which holds only for `subject`."""
        self._asked.add(doubt.question)
        question, replies = escape_markdown(doubt.question), list(doubt.replies)
        key = f"doubt {self._key} {subject} {doubt.question}"
        if len(replies) == 1:
            st.markdown(question)
            is_ticked = st.checkbox(escape_markdown(replies[0]), **forms.kept(key, False))
            reply = replies[0] if is_ticked else None
        else:
            reply = st.radio(
                question,
                replies,
                index=None,
                format_func=escape_markdown,
                horizontal=True,
                **forms.kept(key, doubt.usual_reply),
            )
        if reply is not None:
            self.reading = doubt.applied(reply, self.reading)
            self.options = doubt.applied(reply, self.options)
        return reply is not None
