"""What is asked of a bucket or a web server."""

import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import islice

from faircube.engine.errors import InputError
from faircube.engine.run_log import RunLog
from faircube.engine.storage.patience import Arrived, Dropped, Reply, TooSlow, patiently

# About what one object takes in a listing.
_ENTRY_BYTES = 300


@dataclass(frozen=True, order=True)
class StoredObject:
    """One version of an object. `key` is its path in the store."""

    key: str
    size: int
    etag: str


class Denied(InputError):
    """The store refused the credentials, or what was asked with them."""


class Missing(InputError):
    """The store has nothing by that name."""


class Store(ABC):
    """`root` is what a key follows in a URL. It holds no secret."""

    can_list: bool

    def __init__(self, root: str) -> None:
        self.root, self._closed = root, threading.Event()

    def close(self) -> None:
        """Requests that are under way are given up."""
        self._closed.set()

    def url(self, key: str) -> str:
        return f"{self.root}/{key}"

    def find(self, key: str) -> StoredObject | None:
        return self._ask(key, lambda arrived: self._find(key, arrived))

    def listed(self, folder: str, most: int | None = None) -> list[StoredObject]:
        """Every object below this folder, at any depth; or the first few."""

        def request(arrived: Arrived) -> list[StoredObject]:
            found = []
            for each in islice(self._listed(folder), most):
                arrived(_ENTRY_BYTES)
                found.append(each)
            return sorted(found)

        return self._ask(folder, request)

    def read(self, stored: StoredObject, start: int, end: int) -> bytes:
        """These bytes of that very version."""

        def request(arrived: Arrived) -> bytes:
            chunks, size = [], 0
            for chunk in self._read(stored, start, end):
                arrived(len(chunk))
                chunks.append(chunk)
                if (size := size + len(chunk)) > end - start:
                    raise self.failed(stored.key, "the server sent more than was asked for")
            if size < end - start:
                raise self.cut_off(stored.key)
            return b"".join(chunks)

        return self._ask(stored.key, request)

    def _ask(self, key: str, request: Callable[[Arrived], Reply]) -> Reply:
        try:
            return patiently(request, self._closed)
        except TooSlow:
            raise self.failed(key, "the server is too slow") from None

    @abstractmethod
    def _find(self, key: str, arrived: Arrived) -> StoredObject | None: ...

    @abstractmethod
    def _listed(self, folder: str) -> Iterator[StoredObject]: ...

    @abstractmethod
    def _read(self, stored: StoredObject, start: int, end: int) -> Iterator[bytes]: ...

    def record(self, log: RunLog, objects: Iterable[StoredObject]) -> None:
        log.objects.update({self.url(each.key): (each.size, each.etag) for each in objects})

    def missing(self, key: str) -> InputError:
        return Missing(f"There is nothing at {self.url(key)}, or it is empty. Check the URL.")

    def changed(self, key: str) -> InputError:
        return InputError(
            f"{self.url(key)} has changed during the audit. Audit it again, or audit a copy."
        )

    def cut_off(self, key: str) -> InputError:
        return self.failed(key, "the reply was cut off", may_pass=True)

    def failed(self, key: str, reason: str, *, may_pass: bool = False) -> InputError:
        return (Dropped if may_pass else InputError)(
            f"Cannot read {self.url(key)}: {reason.rstrip('.')}. Check the connection and the "
            "address, and try again."
        )
