"""The size and type of a figure for a paper."""

from sag_core.errors import SagError

_COLUMN_WIDTH = 3.3
"""The inches of one column in the two-column styles of ACL, ACM and IEEE, roughly."""
FONT = "Helvetica, Arial, 'Liberation Sans', sans-serif"
FONT_SIZE = 10
"""In pixels, which is 7.5 points: a little under a caption's size."""
_PIXELS_AN_INCH = 96
_NARROWEST, _WIDEST = 2, 20


def pixels(inches: float | None) -> int:
    """Return a figure's width in pixels, by default a column's. It has to suit some page."""
    inches = _COLUMN_WIDTH if inches is None else inches
    if not _NARROWEST <= inches <= _WIDEST:
        raise SagError(f"The width is in inches, from {_NARROWEST} to {_WIDEST}, not {inches:g}.")
    return round(inches * _PIXELS_AN_INCH)
