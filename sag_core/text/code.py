"""Telling code and formulas from prose. In them every sign and every capital counts."""

import keyword
import re
from collections.abc import Iterable, Sequence
from functools import lru_cache

from sag_core.records import Question
from sag_core.text.quantities import find_quantities
from sag_core.text.splitting import split_text

_NOTATION = re.compile(
    r"""
      [=<>{}\\^|`≠≤≥√∑∫∧∨¬∪∩∈→⇌] | && | \+\+ | \*\* | (?<!:)// | ::     # operators
    | \w[(\[] (?!e?s\)) | \[\] | \(\) | ,\) | ^\s*[(\[].*,.*[)\]]\s*$     # f(x), a[0], (5,)
    | [^\W_]_[^\W_] | __\w | \b[a-z]+\.[a-z]+[A-Z]                        # a_name, a.someName
    | [\w)] \s? [+*×÷·] \s? [\w(] | [\w)] \s [/%] \s [\w(]                # a + b, a / b
    | [a-z)] [/%] [\d(] | \b\d*[a-z]\s?[-−]\s?(?:\d+|\d*[a-z])\b          # x/2, x - 1
    | \b\d*[a-z][²³] | \w--(?![\w ]) | (?<![\w ])--\w                     # x², i--
    | (?<!\S) [*&!~$@\#] [A-Za-z_] | \b[a-z] \s?&\s? [a-z]\b              # *p, x & y
    | ^(?:for|while|if|class) \s .{1,40} :$
    """,
    re.VERBOSE | re.MULTILINE,
)
_STATEMENT = re.compile(
    r"""
      SELECT \s .* | select \s [\w*,. ]{1,80} \s from \s \w+ (?:;|\s where \s .*[=<>].*)?
    | (?:INSERT \s INTO | DELETE \s FROM | (?:CREATE|DROP|ALTER) \s TABLE) \s .*
    | (?:(?:for|while|if|elif|else|try|except)\b [^.?]{0,60} : \s*)
      (?:return|pass|break|continue|raise|print|yield)\b [^.?]{0,40}
    | (?:return|raise|yield|del) \s (?:not\s)? \w+
    | import \s [\w.]+ (?:\s as \s \w+)? | from \s [\w.]+ \s import \s \S+
    | [a-z]+ \s \w+; | [a-z]+ (?:\s[a-z]+)? \s --?[a-z]+ (?:\s\S+){0,2}   # int count;  ls -l
    """,
    re.VERBOSE | re.DOTALL,
)
"""Whole texts that are code, though they are mostly words."""
_STRING_OR_COMMENT = re.compile(r"""(?<!\w)(["']).{0,200}?\1|(?<!\S)(?:# |// (?=[^\W\d]{2})).*""")
_IDEOGRAPHS = re.compile(r"[\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff]{1,2}")
"""About one word of a script that is written without spaces."""
_PLAIN_WORD = re.compile(r"(?!.*--)[(“]?[^\s\d!-&(-,./:-@\[-`{-~]{2,}[)”]?[.,;:?!]*")
_OPERATOR = re.compile(r"[-+*/%=<>!&|^:×÷−→]+")
_OTHER_KEYWORDS = (
    "bool boolean case catch char const do double float fn func function int let long new nil "
    "null print private public static struct switch this undefined var void"
)
_KEYWORDS = frozenset(word.casefold() for word in (*keyword.kwlist, *_OTHER_KEYWORDS.split()))
_PROGRAMMING = re.compile(
    r"\b(?:python|java|javascript|typescript|sql|html|css|bash|matlab|php|in [cr])\b|\bc[+#]"
    r"|\b(?!sin|cos|tan|log|exp|sqrt)[a-z_]{3,}\((?!e?s\))",
    re.IGNORECASE,
)
_TOKEN = re.compile(
    r"""(?<!\w)[a-z]?(?:"[^"\n]{0,200}"|'[^'\n]{0,200}')"""  # spaces count inside a string
    r"|(?<= )[-.]+[^\W\d]\w*"  # ls -l is not ls - l
    r"|[\w.]+|[-+*/%=<>!&|^:]+|\n[ \t]*(?=\S)|\S"
)
_SIGNS = re.compile(r"[-+*/%=<>!&|^≠≤≥]+")
_SIGNS_OF_PROSE = "-+/%!"
_EMPTY_MARKS = " \t\r\n.-?…。？ー"
"""What students type in place of an answer."""
_MOST_PLAIN_WORDS = 1 / 3
_LONGEST_LOOKED_AT = 2000
_MOST_TEXTS_LOOKED_AT = 150
_USUAL_SHARE = 0.1
_FEWEST_TO_BE_USUAL = 3


@lru_cache(maxsize=4096)
def has_code(text: str) -> bool:
    """Return whether the text holds any code or formula, even inside a sentence.

    A number with its unit, such as 9.8 m/s^2, is not a formula.
    """
    text = text.strip()[:_LONGEST_LOOKED_AT]
    if not any(map(str.isalnum, text)):
        return bool(text.strip(_EMPTY_MARKS))
    if _STATEMENT.fullmatch(text):
        return True
    if not _NOTATION.search(text):
        return False
    quantities = find_quantities(split_text(text, "en"))
    return not any(text[found.start : found.end] == text.rstrip(".") for found in quantities)


def is_code(text: str) -> bool:
    """Return whether the text is code or a formula, and not a sentence that mentions some.

    Example:
        >>> is_code("while count != 0"), is_code("You can get it by using len()")
        (True, False)
    """
    if not has_code(text):
        return False
    if _STATEMENT.fullmatch(text.strip()):
        return True
    bare = _STRING_OR_COMMENT.sub("''", text[:_LONGEST_LOOKED_AT])
    chunks = _IDEOGRAPHS.sub(" word ", bare).split()
    operators = {at for at, chunk in enumerate(chunks) if _OPERATOR.fullmatch(chunk)}
    plain = sum(
        bool(_PLAIN_WORD.fullmatch(chunk))
        and not (is_keyword(chunk.rstrip(":;")) or {at - 1, at + 1} & operators)
        for at, chunk in enumerate(chunks)
    )
    return plain <= _MOST_PLAIN_WORDS * len(chunks)


def is_keyword(word: str) -> bool:
    """Return whether the word, in any case, is reserved in a common programming language."""
    return word.casefold() in _KEYWORDS


def exact_form(text: str) -> tuple[str, ...]:
    """Return a value that two texts share only if they differ in nothing but idle spaces.

    Case, signs, strings, line breaks and indentation all count.
    """
    return tuple(_TOKEN.findall(text.strip()))


def operators_in(text: str) -> set[str]:
    """Return the comparisons, assignments and like operators that the text has."""
    return {signs for signs in _SIGNS.findall(text) if signs.strip(_SIGNS_OF_PROSE)}


def is_about_a_program(question: Question) -> bool:
    """Return whether the prompt names a programming language, or calls a function."""
    return bool(_PROGRAMMING.search(question.prompt))


def is_answered_in_code(question: Question, texts: Iterable[str] = ()) -> bool:
    """Return whether the question's answers are code or formulas.

    They are if a model answer is, or if it is a single word, such as `True`, and the prompt is
    about a program. Without a model answer, they are if most of the answers' `texts` are.
    """
    if not question.references:
        written = [text for text in texts if text.strip(_EMPTY_MARKS)]
        return 2 * sum(map(is_code, written)) > len(written)
    return any(
        is_code(reference)
        or not any(map(str.isalnum, reference))
        or (is_about_a_program(question) and len(reference.split()) == 1)
        for reference in question.references
    )


def is_code_usual(question: Question, texts: Sequence[str]) -> bool:
    """Return whether honest answers to the question may hold code, also inside sentences."""
    texts = texts[:_MOST_TEXTS_LOOKED_AT]
    return (
        is_answered_in_code(question, texts)
        or is_about_a_program(question)
        or any(map(has_code, question.references))
        or sum(map(is_code, texts)) >= max(_FEWEST_TO_BE_USUAL, _USUAL_SHARE * len(texts))
    )
