"""Units of measurement, read from the text that follows a number."""

import re
from collections import Counter
from functools import cache, lru_cache
from importlib.resources import files
from typing import NamedTuple

from rapidfuzz import process
from rapidfuzz.distance import OSA

from sag_core.text.numerals import THIN_SPACES

_PREFIXES = {
    "m": ("milli", "ミリ"),
    "k": ("kilo", "キロ"),
    "c": ("centi", "センチ"),
    "d": ("deci", "デシ"),
    "h": ("hecto", "ヘクト"),
    "μ": ("micro", "マイクロ"),
    "u": ("micro",),
    "n": ("nano", "ナノ"),
    "M": ("mega", "メガ"),
    "G": ("giga", "ギガ"),
}
_LEADING_POWERS = {"square": 2, "sq": 2, "cubic": 3, "平方": 2, "立方": 3}
_TRAILING_POWERS = {"squared": 2, "cubed": 3}
_MIN_LENGTH_FOR_A_TYPO = 7

_LETTER = "A-Za-zÀ-ÖØ-öø-žΑ-ω"
_POWER = re.compile(
    r"\^\(?(-?\d)\)?(?!\d)|(⁻?[¹²³⁴])|([23])(?![\dA-Za-z]|\.\d)| (squared|cubed)", re.IGNORECASE
)
_BARE_NEGATIVE_POWER = re.compile(r"(-[123])(?![\dA-Za-z]|\.\d)")
_DIVIDES = re.compile(r" ?(?:/|毎) ?| per ")
_MULTIPLIES = re.compile(r" ?[·⋅・*] ?| ")
_NEXT_WORD = re.compile(" ?([A-Za-z]+)")
_SUPERSCRIPTS = str.maketrans("⁻¹²³⁴", "-1234")


class Unit(NamedTuple):
    """A unit that was found in a text, and the offset at which it ends."""

    symbol: str
    """The same for every spelling: `m·s^-1` for m/s, m s⁻¹ and metres per second."""
    end: int


class _Factor(NamedTuple):
    """One part of a unit with its power, such as the s⁻¹ of m/s."""

    symbol: str
    power: int
    end: int


def read_unit(text: str, start: int) -> Unit | None:
    """The unit that stands at `start`, or after a space or hyphen, in a text of ordinary width."""
    is_attached = not text.startswith((" ", "\n", "-", *THIN_SPACES), start)
    factor = _read_factor(text, start if is_attached else start + 1, is_attached=is_attached)
    if factor is None:
        return None
    powers, end = Counter({factor.symbol: factor.power}), factor.end
    while factor := _read_next_factor(text, end):
        powers[factor.symbol] += factor.power
        end = factor.end
    symbols = (name if n == 1 else f"{name}^{n}" for name, n in sorted(powers.items()))
    return Unit("·".join(symbols), end)


def _read_next_factor(text: str, start: int) -> _Factor | None:
    if (sign := _DIVIDES.match(text, start)) and (factor := _read_factor(text, sign.end())):
        return factor._replace(power=-factor.power)
    if (sign := _MULTIPLIES.match(text, start)) and (factor := _read_factor(text, sign.end())):
        if power := _BARE_NEGATIVE_POWER.match(text, factor.end):
            return _Factor(factor.symbol, int(power[1]), power.end())
        # A space multiplies in "kg m/s" and "m s⁻¹", but not in "5 mol N2".
        if sign[0] != " " or factor.power < 0 or text.startswith("/", factor.end):
            return factor
    return None


def _read_factor(text: str, start: int, *, is_attached: bool = False) -> _Factor | None:
    found = _factor_pattern().match(text, start)
    if not found or not (symbol := _symbol(found["name"])):
        return None
    if found["name"] == "a" and not is_attached:  # the article, not amperes
        return None
    if symbol == "°" and (scale := _read_scale(text, found.end())):
        return scale
    power, end = _LEADING_POWERS.get((found["power"] or "").lower(), 1), found.end()
    if raised := _POWER.match(text, end):
        written = next(filter(None, raised.groups())).lower()
        power = _TRAILING_POWERS.get(written) or int(written.translate(_SUPERSCRIPTS))
        end = raised.end()
    return _Factor(symbol, power, end)


def _read_scale(text: str, start: int) -> _Factor | None:
    """The scale of temperature that follows "degrees"."""
    found = _NEXT_WORD.match(text, start)
    symbol = _symbol(found[1]) if found else None
    return _Factor(symbol, 1, found.end()) if found and symbol in ("°C", "°F", "K") else None


@lru_cache(maxsize=4096)
def _symbol(name: str) -> str | None:
    """The symbol of the unit with this name, which may have one typo if it is long.

    Case is ignored, as in KG, unless it tells two units apart, as in mW and MW.
    """
    exact, in_any_case = _spellings()
    lowered = name.lower()
    if symbol := exact.get(name) or in_any_case.get(lowered):
        return symbol
    if len(name) < _MIN_LENGTH_FOR_A_TYPO:
        return None
    near = process.extract(lowered, list(in_any_case), scorer=OSA.distance, score_cutoff=1)
    symbols = {in_any_case[spelling] for spelling, _, _ in near}
    return symbols.pop() if len(symbols) == 1 else None


@cache
def _spellings() -> tuple[dict[str, str], dict[str, str]]:
    """The symbol for each spelling, and for each spelling in lower case."""
    listing = files("sag_core.text").joinpath("units.txt").read_text("utf-8")
    plain: dict[str, str] = {}
    prefixed: dict[str, str] = {}
    for line in listing.splitlines():
        if line.startswith("#"):
            continue
        symbol, *names = line.removeprefix("+").split(", ")
        plain |= dict.fromkeys((symbol, *names), symbol)
        for letter, prefixes in _PREFIXES.items() if line.startswith("+") else ():
            written = [letter + symbol, *(prefix + name for prefix in prefixes for name in names)]
            prefixed |= dict.fromkeys(written, letter.replace("u", "μ") + symbol)
    exact = prefixed | plain
    in_any_case: dict[str, str] = {}
    for spelling, symbol in (*plain.items(), *prefixed.items()):
        in_any_case.setdefault(spelling.lower(), symbol)
    return exact, in_any_case


@cache
def _factor_pattern() -> re.Pattern[str]:
    """Any word in Latin or Greek letters, or a listed name that is not one such word."""
    others = [name for name in _spellings()[0] if not re.fullmatch(f"[{_LETTER}]+", name)]
    names = "|".join(map(re.escape, sorted(others, key=len, reverse=True)))
    listed = f"(?:{names})(?!(?<=[{_LETTER}])[{_LETTER}])"  # it may not end within a word
    return re.compile(
        rf"(?:(?P<power>{'|'.join(_LEADING_POWERS)}) ?)?(?P<name>{listed}|[{_LETTER}]+)",
        re.IGNORECASE,
    )
