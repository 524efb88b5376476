"""Files on a web server, which has no way to list them."""

import hashlib
import re
from collections.abc import Iterator
from contextlib import contextmanager
from http import HTTPStatus
from pathlib import Path
from urllib.parse import quote, unquote, urlsplit

import requests

from faircube.engine.errors import InputError
from faircube.engine.files import scratch_file
from faircube.engine.settings.urls import masked, without_secrets
from faircube.engine.storage.patience import CHUNK, SECONDS, Arrived, Dropped
from faircube.engine.storage.store import Denied, Store, StoredObject

_BUSY = (408, 429, 500, 502, 503, 504)


class Web(Store):
    """The URL's query, which may be a signature, is sent with every request and never shown."""

    can_list = False

    def __init__(self, url: str, scratch: Path) -> None:
        try:
            parts = urlsplit(url)
        except ValueError:
            raise InputError(f"{masked(url)} is not a URL. Check it.") from None
        super().__init__(without_secrets(f"{parts.scheme.lower()}://{parts.netloc}"))
        self.key = unquote(parts.path).removeprefix("/")
        self._parts, self._session, self._scratch = parts, requests.Session(), scratch
        self._downloaded: dict[StoredObject, Path] = {}

    def close(self) -> None:
        super().close()
        self._session.close()

    def _find(self, key: str, arrived: Arrived) -> StoredObject | None:
        # A signed URL allows only GET, so the first byte stands in for HEAD.
        with self._get(key, {"Range": "bytes=0-0"}) as reply:
            if reply.status_code == HTTPStatus.NOT_FOUND:
                return None
            if reply.status_code == HTTPStatus.OK:
                return self._download(key, reply, arrived)
            etag, (_, _, size) = reply.headers.get("ETag", ""), _range_of(reply)
        if size and etag.startswith('"'):
            return StoredObject(key, size, etag.strip('"'))
        # Without a strong ETag, two ranges could be of two versions.
        with self._get(key, {}) as reply:
            is_there = reply.status_code == HTTPStatus.OK
            return self._download(key, reply, arrived) if is_there else None

    def _listed(self, folder: str) -> Iterator[StoredObject]:
        raise InputError(
            f"A web server cannot list the files of {self.url(folder)}. Name one Parquet file, a "
            "Delta Lake table or an Iceberg metadata file; or use the bucket's own URL."
        )

    def _read(self, stored: StoredObject, start: int, end: int) -> Iterator[bytes]:
        if stored in self._downloaded:
            with self._downloaded[stored].open("rb") as stream:
                stream.seek(start)
                yield stream.read(end - start)
            return
        etag = f'"{stored.etag}"'
        with self._get(stored.key, {"Range": f"bytes={start}-{end - 1}", "If-Match": etag}) as got:
            # Some servers pass over If-Match.
            if not got.ok or got.headers.get("ETag") != etag:
                raise self.changed(stored.key)
            if _range_of(got) != (start, end - 1, stored.size):
                raise self.failed(stored.key, "the server sent another part than was asked for")
            yield from got.iter_content(CHUNK)

    def _download(self, key: str, reply: requests.Response, arrived: Arrived) -> StoredObject:
        """The whole file from one reply. Its checksum stands in for an ETag."""
        path, checksum = scratch_file(self._scratch), hashlib.sha256()
        try:
            with path.open("wb") as stream:
                for chunk in reply.iter_content(CHUNK):
                    arrived(len(chunk))
                    stream.write(chunk)
                    checksum.update(chunk)
        except BaseException:
            path.unlink(missing_ok=True)
            raise
        stored = StoredObject(key, path.stat().st_size, checksum.hexdigest())
        self._downloaded[stored] = path
        return stored

    @contextmanager
    def _get(self, key: str, headers: dict[str, str]) -> Iterator[requests.Response]:
        # A signature covers the path as it was spelled.
        url = self._parts if key == self.key else self._parts._replace(path=f"/{quote(key)}")
        headers = {"Accept-Encoding": "identity", **headers}
        try:
            # This time limit only ends a request that was given up.
            with self._session.get(
                url.geturl(), headers=headers, stream=True, timeout=2 * SECONDS
            ) as reply:
                self._check(key, reply)
                yield reply
        # The library's message repeats the URL, so it is neither shown nor chained.
        except requests.RequestException as error:
            raise self._explained(key, error) from None

    def _check(self, key: str, reply: requests.Response) -> None:
        status, pause = reply.status_code, reply.headers.get("Retry-After", "")
        if status in (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN):
            raise Denied(
                f"Access to {self.url(key)} is denied ({status}). Give a signed URL that has not "
                "expired; for a case or an audit.toml, which keep no signature, give it again."
            )
        if status not in (200, 206, 404, 412, 416):
            error = self.failed(key, f"the server answered {status}", may_pass=status in _BUSY)
            if isinstance(error, Dropped) and pause.isdecimal():
                error.pause = float(pause)
            raise error

    def _explained(self, key: str, error: requests.RequestException) -> InputError:
        if "CERTIFICATE_VERIFY_FAILED" in str(error):
            fix = "REQUESTS_CA_BUNDLE names a private authority's"
            return self.failed(key, f"its certificate is not trusted ({fix})")
        if isinstance(error, requests.exceptions.ChunkedEncodingError):
            return self.cut_off(key)
        if isinstance(error, (requests.ConnectionError, requests.Timeout)):
            return self.failed(key, "the server did not answer", may_pass=True)
        return self.failed(key, type(error).__name__)


def _range_of(reply: requests.Response) -> tuple[int, ...]:
    """The first byte, the last, and the file's size."""
    found = re.fullmatch(r"bytes (\d+)-(\d+)/(\d+)", reply.headers.get("Content-Range", ""))
    return tuple(map(int, found.groups())) if found else (0, 0, 0)
