"""Google Cloud Storage and Azure Blob Storage, through obstore."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import Any

from faircube.engine.errors import InputError
from faircube.engine.extras import optional
from faircube.engine.storage.patience import CHUNK, Arrived
from faircube.engine.storage.store import Denied, Store, StoredObject

_CLOUDS = {"gs": "Google Cloud", "az": "Azure"}
_RETRIES = {"max_retries": 4, "retry_timeout": timedelta(minutes=1)}
_CONNECTION = re.compile(
    r"allow_(http|invalid_certificates)|proxy_(url|ca_certificate|excludes)|http[12]_only"
    r"|(connect_|read_)?timeout|user_agent"
)


class Blobs(Store):
    """The library's errors repeat the request's URL, which may be signed. So none is chained."""

    can_list = True

    def __init__(self, scheme: str, bucket: str) -> None:
        super().__init__(f"{scheme}://{bucket}")
        self._cloud = _CLOUDS[scheme]
        stores = optional("obstore.store", "storage")
        self._errors = optional("obstore.exceptions", "storage")
        try:
            self._store = stores.from_url(
                self.root, retry_config=_RETRIES, client_options=_client(scheme)
            )
        except self._errors.BaseError as error:
            raise InputError(
                f"{self._cloud}'s settings cannot be used: {_reason(error)}. Check them."
            ) from None

    def _find(self, key: str, arrived: Arrived) -> StoredObject | None:
        with self._asking(key):
            try:
                return _described(self._store.head(key))
            except FileNotFoundError:
                return None

    def _listed(self, folder: str) -> Iterator[StoredObject]:
        with self._asking(folder):
            for page in self._store.list(folder or None):
                yield from map(_described, page)

    def _read(self, stored: StoredObject, start: int, end: int) -> Iterator[bytes]:
        options = {"range": (start, end), "if_match": f'"{stored.etag}"'}
        with self._asking(stored.key):
            try:
                reply = self._store.get(stored.key, options=options)
            except (FileNotFoundError, self._errors.PreconditionError):
                raise self.changed(stored.key) from None
            if _described(reply.meta).etag != stored.etag:
                raise self.changed(stored.key)
            yield from map(bytes, reply.stream(min_chunk_size=CHUNK))

    @contextmanager
    def _asking(self, key: str) -> Iterator[None]:
        try:
            yield
        except (self._errors.BaseError, OSError, ValueError) as error:
            # A listing's failure has no class of its own.
            status = re.search(r"status code: (\d+)", str(error))
            if status and status[1] in ("401", "403"):
                raise Denied(
                    f"Access to {self.url(key)} is denied ({status[1]}). Check the {self._cloud} "
                    "credentials, which must allow listing and reading it."
                ) from None
            if status and status[1] == "404":
                raise self.missing(key) from None
            # The library has asked again by itself, unless a body had begun.
            if re.search(r"body|decoding", _reason(error)) and not status:
                raise self.cut_off(key) from None
            raise self.failed(key, _reason(error)) from None


def _client(scheme: str) -> dict[str, str]:
    """Lifts the library's limit of 30 seconds, which takes no account of a reply's size.

    Given one such option, it reads none from the environment, so those are passed on.
    """
    settings = ((*name.lower().partition("_")[::2], value) for name, value in os.environ.items())
    cloud = _CLOUDS[scheme].split()[0].lower()
    own = {key: value for x, key, value in settings if x == cloud and _CONNECTION.fullmatch(key)}
    return {"timeout": "1h", **own}


def _described(meta: Any) -> StoredObject:
    # Azure quotes an ETag in a reply's header, and not in a listing.
    return StoredObject(meta["path"], meta["size"], (meta["e_tag"] or "").strip('"'))


def _reason(error: Exception) -> str:
    return re.sub(r"\?\S+", "", str(error).strip().partition("\n")[0])[:300].rstrip(".")
