"""The output of a batch of calls to a language model, in which each reply is nested deeply."""

from dataclasses import replace

from sag_core.formats.files.nested_fields import nested_cells, with_nested_fields
from sag_core.formats.files.sheets import Sheet
from sag_core.formats.options import ReadOptions

_HEADER = "response"
_ID_HEADERS = ("custom_id", "key")
_REPLIES = (
    "response.body.choices.0.message.content",  # OpenAI's chat completions
    "response.body.choices.0.message.tool_calls.0.function.arguments",
    "response.body.output.-1.content.0.text",  # OpenAI's responses
    "response.choices.0.message.content",
    "result.message.content.-1.text",  # Anthropic's
    "result.message.content.-1.input",
    "response.candidates.0.content.parts.-1.text",  # Gemini's
)
_ERRORS = (
    "error.message",
    "response.body.error.message",
    "response.body.choices.0.message.refusal",
    "result.error.error.message",
)
FAILURE = "failure"
"""Our name for the column that says why a call gave no reply."""


def in_our_columns(sheet: Sheet, options: ReadOptions) -> Sheet:
    """Return a batch's sheet with the replies under `response`, or any other sheet as it is.

    Unless the user maps others, the replies are the scores and `custom_id` is the answer's id.
    """
    id_header = next((header for header in _ID_HEADERS if header in sheet.header), None)
    if not id_header or not any(replies := _first_filled(sheet, _REPLIES)):
        return sheet
    errors = _first_filled(sheet, _ERRORS) or [""] * len(replies)
    failures = [
        "" if reply else f"The call gave no reply. {error[:200]}".strip()
        for reply, error in zip(replies, errors, strict=True)
    ]
    if _HEADER in sheet.header:  # a DataFrame has the whole response in one cell
        sheet = sheet.with_cells(sheet.header.index(_HEADER), replies)
    else:
        mapped = (ours for ours, theirs in options.columns.items() if theirs == _HEADER)
        sheet = sheet.with_column(_HEADER, next(mapped, None), replies)
    sheet = with_nested_fields(sheet.with_column(FAILURE, FAILURE, failures), options.columns)
    usual = {id_header: "answer_id", _HEADER: "predicted"}
    taken = {*sheet.known, *options.columns}
    columns = (
        usual[header] if not name and header in usual and usual[header] not in taken else name
        for header, name in zip(sheet.header, sheet.columns, strict=True)
    )
    return replace(sheet, columns=tuple(columns))


def _first_filled(sheet: Sheet, paths: tuple[str, ...]) -> list[str]:
    """Return each row's value at the first of the paths where it has one."""
    found = filter(None, (nested_cells(sheet, path) for path in paths))
    return [next(filter(None, cells), "") for cells in zip(*found, strict=True)]
