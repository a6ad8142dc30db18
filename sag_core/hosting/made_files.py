"""Files that are made when a browser asks for them, and sent in reply to that same request.

Streamlit can make a file on a click too, but then has the browser fetch it, and forgets it as
soon as any two runs of anyone's page have ended. On a busy server, that is often sooner.
"""

import secrets
from collections.abc import Callable
from dataclasses import dataclass
from urllib.parse import quote
from weakref import WeakValueDictionary

from starlette.responses import PlainTextResponse, Response

from sag_core.errors import SagError, disk_errors


@dataclass(frozen=True)
class Recipe:
    """A file's name, its `download_tag`, and the function that gives its content."""

    name: str
    tag: str
    make: Callable[[], bytes]


class Offer:
    """An unguessable address for a file. It works for as long as someone holds this object."""

    def __init__(self) -> None:
        self.token = secrets.token_hex(16)
        self.recipe: Recipe | None = None
        """None while the file is not offered."""
        self.error: SagError | None = None
        """Why the file could not be made, for the page to show."""
        _OFFERS[self.token] = self


_OFFERS: WeakValueDictionary[str, Offer] = WeakValueDictionary()


def file_response(token: str) -> Response:
    """Return the response with the file that is offered at this token, which it makes now."""
    if (offer := _OFFERS.get(token)) and (recipe := offer.recipe):
        try:
            with disk_errors():
                content = recipe.make()
        except SagError as error:
            offer.error = error
        else:
            # The guard finds the tag in the first name, and the file is saved under the second.
            names = f"filename=\"{recipe.tag}\"; filename*=utf-8''{quote(recipe.name)}"
            headers = {"content-disposition": f"attachment; {names}"}
            return Response(content, headers=headers, media_type="application/octet-stream")
    return PlainTextResponse("Not found", 404)
