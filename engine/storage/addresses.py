"""From a URL to its store, and the key within that."""

import re
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from faircube.engine.errors import InputError
from faircube.engine.storage.store import Store

_BUCKET = re.compile(r"(\w+)://([\w.-]+)(?:/([^?#;]*))?", re.ASCII)


@contextmanager
def open_store(url: str, scratch: Path) -> Iterator[tuple[Store, str]]:
    if url.lower().startswith("http"):
        from faircube.engine.storage.web import Web

        with closing(Web(url, scratch)) as web:
            yield web, web.key
        return
    # A case would not keep what follows one of these marks, since it may be a secret.
    if (parts := _BUCKET.fullmatch(url)) is None:
        raise InputError(
            f"Write the URL as {url[:2].lower()}://BUCKET/PATH, with no ?, # or ; in it. "
            "Credentials come from the cloud's usual settings. In a glob, use * or [...]."
        )
    scheme, bucket, key = parts[1].lower(), parts[2], parts[3] or ""
    if scheme == "s3":
        from faircube.engine.storage.s3 import S3

        with closing(S3(bucket)) as s3:
            yield s3, key
    else:
        from faircube.engine.storage.blobs import Blobs

        with closing(Blobs(scheme, bucket)) as blobs:
            yield blobs, key
