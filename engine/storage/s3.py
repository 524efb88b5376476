"""Amazon S3 and the stores that speak its protocol, with the settings of AWS's own tools."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import Any

from urllib3.exceptions import SSLError

from faircube.engine.errors import InputError
from faircube.engine.extras import optional
from faircube.engine.storage.patience import CHUNK, Arrived
from faircube.engine.storage.store import Denied, Store, StoredObject


class S3(Store):
    """The library asks again after a busy or a lost reply, but not for a body that is cut off."""

    can_list = True

    def __init__(self, bucket: str) -> None:
        super().__init__(f"s3://{bucket}")
        self._bucket = bucket
        botocore = optional("botocore", "storage")
        self._errors = optional("botocore.exceptions", "storage")
        self._garbled = optional("botocore.parsers", "storage").ResponseParserError
        try:
            session = optional("botocore.session", "storage").Session()
            self._is_signed = session.get_credentials() is not None
            public = {} if self._is_signed else {"signature_version": botocore.UNSIGNED}
            config = optional("botocore.config", "storage").Config(**public)
            self._client = session.create_client("s3", config=config)
        except (self._errors.BotoCoreError, ValueError) as error:
            raise InputError(f"AWS's settings cannot be used: {error}. Check them.") from error

    def close(self) -> None:
        super().close()
        self._client.close()

    def _find(self, key: str, arrived: Arrived) -> StoredObject | None:
        with self._asking(key):
            try:
                head = self._client.head_object(Bucket=self._bucket, Key=key)
            except self._errors.ClientError as error:
                # Who may read only below a folder is denied its bare name, which is no object.
                if _status(error) == 404 or (_status(error) == 403 and self._is_folder(key)):
                    return None
                raise
        return StoredObject(key, head["ContentLength"], head["ETag"].strip('"'))

    def _listed(self, folder: str) -> Iterator[StoredObject]:
        with self._asking(folder):
            pages = self._client.get_paginator("list_objects_v2").paginate(
                Bucket=self._bucket, Prefix=folder and f"{folder}/"
            )
            for each in (each for page in pages for each in page.get("Contents", ())):
                if not each["Key"].endswith("/"):
                    yield StoredObject(each["Key"], each["Size"], each["ETag"].strip('"'))

    def _read(self, stored: StoredObject, start: int, end: int) -> Iterator[bytes]:
        etag = f'"{stored.etag}"'
        with self._asking(stored.key, is_known=True):
            reply = self._client.get_object(
                Bucket=self._bucket, Key=stored.key, Range=f"bytes={start}-{end - 1}", IfMatch=etag
            )
            with closing(reply["Body"]) as body:
                if reply["ETag"].strip('"') != stored.etag:
                    raise self.changed(stored.key)
                yield from body.iter_chunks(CHUNK)

    def _is_folder(self, key: str) -> bool:
        page = self._client.list_objects_v2(Bucket=self._bucket, Prefix=f"{key}/", MaxKeys=1)
        return bool(page.get("Contents"))

    @contextmanager
    def _asking(self, key: str, *, is_known: bool = False) -> Iterator[None]:
        try:
            yield
        except self._errors.ClientError as error:
            status, code = _status(error), error.response.get("Error", {}).get("Code")
            if status in (404, 412):
                raise (self.changed if is_known else self.missing)(key) from None
            if status == 403 or "Token" in str(code):
                fix = "Check the AWS credentials" if self._is_signed else "Set AWS credentials"
                raise Denied(
                    f"Access to {self.url(key)} is denied ({code}). {fix}, which must allow "
                    "listing and reading it."
                ) from None
            raise self.failed(key, f"the store answered {status} ({code})") from None
        except (self._errors.IncompleteReadError, self._errors.ResponseStreamingError, SSLError):
            raise self.cut_off(key) from None
        except self._garbled:
            raise self.failed(key, "the reply is not one of S3's") from None
        except self._errors.BotoCoreError as error:
            raise self.failed(key, " ".join(str(error).split())[:300]) from None


def _status(error: Any) -> object:
    return error.response.get("ResponseMetadata", {}).get("HTTPStatusCode")
