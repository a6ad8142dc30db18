"""Every word of the participants' pages, from one table for each language."""

import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from importlib.resources import files

from sag_core.errors import SagError
from sag_core.records import Language

PAGE_LANGUAGES: tuple[Language, ...] = ("en", "ja")
"""The languages that have a table here, as `CODE.toml`."""


@dataclass(frozen=True)
class PageText:
    """One language's table.

    Example:
        >>> page_text("en")("steps.progress", done=1, total=3)
        '1 of 3 answers done'
    """

    language: Language
    sections: Mapping[str, Mapping[str, str]]

    def __call__(self, key: str, /, **values: object) -> str:
        """Return the text under the key `section.name`, with its {placeholders} filled in."""
        section, name = key.split(".")
        return self.sections[section][name].format(**values)


@cache
def page_text(language: Language) -> PageText:
    """Return the language's table. Raises `SagError` if it has none."""
    if language not in PAGE_LANGUAGES:
        raise SagError(
            f"Participants' pages do not come in “{language}”. "
            f"Choose from {', '.join(PAGE_LANGUAGES)}."
        )
    table = files(__package__).joinpath(f"{language}.toml").read_text("utf-8")
    return PageText(language, tomllib.loads(table))


ENGLISH = page_text("en")
"""Also the words of the dashboard, where it shares a part with the participants' pages."""
