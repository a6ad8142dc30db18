"""The readers advise a command's options. The library's callers hear of arguments instead."""

import re
import shlex
from operator import itemgetter

from sag_core.api.messages import option_text
from sag_core.common.grouping import grouped

_REPLY = re.compile(
    r"--(new-students|same-students|same-quiz|include-unfinished|names-in-text|zero-ungraded"
    r"|(?:un)?graded(?= -?[0-9]))(?: (-?[0-9]+(?:\.[0-9]+)?))?"
)
_VALUE = r"""(?:'[^']*'|"[^"]*"|[^\s'"])+"""
_WITH_VALUES = re.compile(
    rf"(?: --(?:answer-|score-)?column {_VALUE})+(?<![.,)])$"  # a suggested mapping
    r"""| ?--column (?:\w+=\w*|"\w+=[^"]*")(?=[\s.,)])"""
    r"|(?: --score-label \w+){2}"
)
_NAME = re.compile(
    r"--((?:answer-|score-|keep-|grader-)?column|score-label)\b"
    r"|--(ungraded|leave-out|encoding|offsets|annotator)\b"
)


def for_the_caller(message: str) -> str:
    """Return the message with the options that it advises as its caller would type them."""
    if option_text("column").startswith("--"):
        return message
    message = _REPLY.sub(lambda found: option_text(found[1].replace("-", "_"), found[2]), message)
    message = _WITH_VALUES.sub(lambda found: _as_arguments(found[0]), message)
    return _NAME.sub(
        lambda found: _argument_name(found[0]) if found[1] else found[2].replace("-", "_"), message
    )


def _argument_name(option: str) -> str:
    """Return the argument that takes all the values of an option that can be repeated."""
    return f"{option[2:].replace('-', '_')}s"


def _as_arguments(options: str) -> str:
    """Return options with their values as arguments, after any space that they start with."""
    words = shlex.split(options)
    arguments = []
    for option, pairs in grouped(zip(words[::2], words[1::2], strict=True), itemgetter(0)).items():
        values = [value for _, value in pairs]
        given = dict(v.partition("=")[::2] for v in values) if option == "--column" else values
        arguments.append(f"{_argument_name(option)}={given!r}")
    return " " * options.startswith(" ") + ", ".join(arguments)
