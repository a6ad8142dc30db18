"""Downloading single files from one host, in a way that resumes after an interruption."""

import hashlib
import shutil
import threading
import uuid
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from http import HTTPStatus
from pathlib import Path, PurePosixPath
from typing import Self

import requests
from requests.adapters import HTTPAdapter, Retry

from sag_core.common.rate_limits import RateLimit, RateLimitedError, retry_after
from sag_core.errors import DiskError, SagError, disk_errors
from sag_core.formats import Upload
from sag_core.progress import Progress

_TIMEOUT_SECONDS = 60
_SECONDS_BETWEEN_REPORTS = 0.5
_AT_ONCE = 6
_RETRY = Retry(
    total=4,
    connect=1,
    backoff_factor=1,
    status_forcelist=(500, 502, 503, 504),
    raise_on_status=False,
    respect_retry_after_header=False,  # `RateLimit` does the long waits, as those can be stopped
)


class DownloadStoppedError(SagError):
    """A file could not be downloaded for now. The files that have arrived are kept."""


class Download:
    """Called with a path on `host`, it returns that file, or raises a SagError with the cause.

    Files are kept in `folder`, so each path must name content that never changes. Use it in a
    `with` block: its end removes the folder, unless the download was interrupted.
    """

    def __init__(self, host: str, folder: Path, progress: Progress) -> None:
        self._host, self._folder, self._progress = host.rstrip("/"), folder, progress
        self._stop = threading.Event()
        self._rate_limit = RateLimit(self._stop)
        self._pool = ThreadPoolExecutor(_AT_ONCE)
        self._session = requests.Session()
        for scheme in ("http://", "https://"):
            self._session.mount(scheme, HTTPAdapter(max_retries=_RETRY))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        self._stop.set()
        self._pool.shutdown(cancel_futures=True)
        self._session.close()
        # Any other error may come from a wrong file, which must not be used again.
        is_interrupted = isinstance(error, DownloadStoppedError | DiskError) or (
            error is not None and not isinstance(error, Exception)  # such as Ctrl-C
        )
        if not is_interrupted:
            shutil.rmtree(self._folder, ignore_errors=True)

    def __call__(self, path: str) -> Upload:
        if not (files := self.those_present([path], PurePosixPath(path).name)):
            raise SagError(self._failure(path, f"the server answered {HTTPStatus.NOT_FOUND.value}"))
        return files[0]

    def those_present(self, paths: Sequence[str], what: str) -> list[Upload]:
        """Return the files at those of the paths that the host has. `what` names them."""
        files = []
        for done, future in enumerate([self._pool.submit(self._get, path) for path in paths]):
            while True:
                is_waiting = self._rate_limit.is_reached
                doing = "waiting for the server's rate limit to lift" if is_waiting else ""
                self._progress.step(done / len(paths), doing or f"downloading {what}")
                if wait([future], _SECONDS_BETWEEN_REPORTS).done:
                    break
            files.append(future.result())
        return [file for file in files if file]

    def listed_on(self, page: str, names: Sequence[str]) -> list[str]:
        """Return those of the file names that a folder's page shows; none if it cannot be had."""
        with suppress(DownloadStoppedError):
            for listing in self.those_present([page], "a list of files"):
                return [name for name in names if name.encode() in listing.data]
        return []

    def _get(self, path: str) -> Upload | None:
        """Return the file, or None if the host has none at this path. It is asked only once."""
        kept = self._folder / hashlib.sha256(f"{self._host}/{path}".encode()).hexdigest()
        if (absent := kept.with_suffix(".absent")).exists():
            return None
        with suppress(OSError):
            return Upload(PurePosixPath(path).name, kept.read_bytes())
        try:
            content = self._rate_limit.outlast(lambda: self._request(path))
        except RateLimitedError as error:
            raise self._stopped(path, str(error)) from error
        with disk_errors(f"The download could not be saved in {self._folder}"):
            self._folder.mkdir(parents=True, exist_ok=True)
            (partial := self._folder / f"{uuid.uuid4().hex}.partial").write_bytes(content or b"")
            partial.replace(absent if content is None else kept)
        return None if content is None else Upload(PurePosixPath(path).name, content)

    def _request(self, path: str) -> bytes | None:
        try:
            response = self._session.get(f"{self._host}/{path}", timeout=_TIMEOUT_SECONDS)
        except requests.RequestException as error:
            raise self._stopped(path, "check the connection") from error
        if response.status_code == HTTPStatus.NOT_FOUND:
            return None
        if response.status_code == HTTPStatus.TOO_MANY_REQUESTS:
            cause = "the server's rate limit has not lifted (429)"
            raise RateLimitedError(cause, retry_after(response.headers))
        if not response.ok:
            raise self._stopped(path, f"the server answered {response.status_code}")
        return response.content

    def _failure(self, path: str, cause: str) -> str:
        return f"{self._host}/{path} could not be downloaded: {cause}."

    def _stopped(self, path: str, cause: str) -> DownloadStoppedError:
        return DownloadStoppedError(f"{self._failure(path, cause)} Trying again goes on from here.")
