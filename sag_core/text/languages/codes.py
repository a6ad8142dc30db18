"""ISO 639-1 codes, and what Unicode's CLDR says about each language."""

import re
from collections.abc import Mapping
from functools import cache

from babel import Locale, localedata

from sag_core.errors import SagError
from sag_core.records import Language
from sag_core.text.normalize import fold

# Country codes, and codes that were withdrawn, which people still write for a language.
_OTHER_CODES = {"jp": "ja", "cn": "zh", "iw": "he", "in": "id"}


@cache
def language_names() -> Mapping[Language, str]:
    """Each ISO 639-1 code with its language's English name, in the order of the names."""
    names = {code: name for code, name in Locale("en").languages.items() if len(code) == 2}
    return dict(sorted(names.items(), key=lambda entry: entry[1]))


def locale_of(language: Language) -> Locale:
    """The language's CLDR data; English's for the few that have none."""
    return Locale(language if localedata.exists(language) else "en")


def language_code(written: str) -> Language:
    """The ISO 639-1 code for a code, a tag or a name, such as "de", "de-AT", "German" or "Deutsch".

    Raises SagError if it is none of these.
    """
    name = fold(written).strip()
    tag = re.fullmatch(r"([a-z]{2})(?:[-_][a-z\d]{2,8})*", name)
    code = _OTHER_CODES.get(tag[1], tag[1]) if tag else _code_for_name(name)
    if code not in language_names():
        raise SagError(
            f"language is “{written.strip()[:40]}”; write an ISO 639-1 code, such as en, de or zh."
        )
    return code


def _code_for_name(name: str) -> str:
    """The code of the language with this name in English, in Japanese or in itself; else ""."""
    for code, english in language_names().items():
        if name in (fold(english), fold(Locale("ja").languages.get(code, english))):
            return code
    own_names = ((code, locale_of(code).languages.get(code, code)) for code in language_names())
    return next((code for code, native in own_names if fold(native) == name), "")
