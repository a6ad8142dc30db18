"""Any text as LaTeX that prints it as it is."""

import re
import unicodedata
from collections.abc import Sequence


def _math(characters: str, commands: str) -> dict[str, str]:
    pairs = zip(characters, commands.split(), strict=True)
    return {character: rf"\ensuremath{{\{command}}}" for character, command in pairs}


_ESCAPES = str.maketrans(
    {
        **{character: "\\" + character for character in "&%$#_{}"},
        **{character: f"{{{character}}}" for character in "[]*`"},
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "−": "$-$",
        **_math("αβγδεζηθικλμνξ", "alpha beta gamma delta varepsilon zeta eta theta iota kappa "
                "lambda mu nu xi"),
        **_math("πρςστυφχψω", "pi rho varsigma sigma tau upsilon varphi chi psi omega"),
        **_math("ΓΔΘΛΞΠΣΥΦΨΩ", "Gamma Delta Theta Lambda Xi Pi Sigma Upsilon Phi Psi Omega"),
        **dict(zip("ΑΒΕΖΗΙΚΜΝΟΡΤΧο", "ABEZHIKMNOPTXo", strict=True)),
        **_math("×≥≤≠≈≡∝∞√∑∫∂∆", "times geq leq neq approx equiv propto infty surd sum int "
                "partial Delta"),
        **_math("∈∩∪⇒⇌↔⋅′", "in cap cup Rightarrow rightleftharpoons leftrightarrow cdot prime"),
        **_math("✓✗", "surd times"),
        **{c: rf"\textsuperscript{{{s}}}" for c, s in zip("⁰⁴⁵⁶⁷⁸⁹⁺⁻ⁿ", "0456789+-n", strict=True)},
        **{c: rf"\textsubscript{{{s}}}" for c, s in zip("₀₁₂₃₄₅₆₇₈₉", "0123456789", strict=True)},
    }
)  # fmt: skip
_BEYOND_PDFLATEX = re.compile("[^\x00-\u017f–—‘’“”„…•†‡‰€™←↑→↓]")


def escape_latex(text: str) -> str:
    """Return the text on one line, with special signs, Greek letters and symbols as commands."""
    text = unicodedata.normalize("NFC", re.sub(r"\s+", " ", text))
    visible = "".join(c for c in text if unicodedata.category(c) not in ("Cc", "Cf"))
    return visible.translate(_ESCAPES)


def latex_label(name: str) -> str:
    """Return a name in the letters that a `\\label` can hold."""
    return re.sub("[^a-z0-9]+", "-", name.lower()).strip("-")


def with_requirements(lines: Sequence[str], packages: str) -> str:
    """Return the lines as a file, after comments on what a document needs to include it."""
    comments = [rf"% Needs \usepackage{{{packages}}}"]
    if any(map(_BEYOND_PDFLATEX.search, lines)):
        comments.append("% Needs XeLaTeX or LuaLaTeX, and a font for the script of this text.")
    return "\n".join([*comments, *lines]) + "\n"
