"""Posts JSON to a model's server, and tries again after a failure that may pass."""

import json
import math
import os
import re
import time
from contextlib import suppress
from typing import Any

import requests
from urllib3.exceptions import InvalidHeader
from urllib3.util import Retry

from faircube.engine import limits
from faircube.engine.errors import InputError
from faircube.engine.models.excerpts import excerpt
from faircube.engine.models.model import ModelFault, too_slow

HEADERS = "FAIRCUBE_MODEL_HEADERS"
# The seconds before each further try, unless the server names its own.
_WAITS = (0, 0.5, 1)
_TRIES = len(_WAITS) + 1
_PASSING = (408, 429, 500, 502, 503, 504)
_EXPLAINED = (400, 404, 415, 422, 500)
_EACH = f", in each of {_TRIES} tries"
_CUT_OFF = f"broke off its reply{_EACH}. A lower --batch-size may help"


class _Passing(ModelFault):
    def __init__(self, message: str, wait: float | None = None) -> None:
        super().__init__(message)
        self.wait = wait


class Client:
    """One server. `timeout` is the seconds for all the tries of a request, or 0 for no limit.

    A socket's own limit is for each read, so a caller must give up on a reply that trickles.
    """

    def __init__(self, url: str, timeout: float) -> None:
        self._url, self._timeout, self._headers = url, timeout, _headers()
        self._session = requests.Session()
        self._session.headers.update({"Content-Type": "application/json", **self._headers})
        self._session.hooks["response"].append(_close_redirect)
        if "Authorization" in self._session.headers:
            # With no `auth`, requests writes a login from .netrc or the URL over the header.
            self._session.auth = lambda request: request

    def post(self, body: str) -> Any:
        """The reply's JSON. Raises ValueError if it has none."""
        deadline = time.monotonic() + (self._timeout or math.inf)
        for usual in _WAITS:
            try:
                return self._tried(body, deadline)
            except _Passing as fault:
                if time.monotonic() + (wait := fault.wait or usual) >= deadline:
                    said = str(fault).replace(_EACH, "", 1)
                    raise ModelFault(f"{said}. Raise --model-timeout for another try") from None
                time.sleep(wait)
        return self._tried(body, deadline)

    def _tried(self, body: str, deadline: float) -> Any:
        reply = None
        try:
            # A redirect could carry the records and the headers to another host.
            reply = self._session.post(
                self._url,
                body.encode(),
                timeout=max(deadline - time.monotonic(), 0.001) if self._timeout else None,
                allow_redirects=False,
                stream=True,
            )
            with reply:
                if reply.status_code != 200:
                    raise self._refusal(reply)
                return _parsed(reply)
        except requests.RequestException as error:
            if time.monotonic() >= deadline:
                raise too_slow(self._timeout) from None
            # The library's own message holds the whole URL, with any token in it.
            lost = f"cannot be reached, or broke off its reply ({type(error).__name__})"
            raise _Passing(lost if reply is None else _CUT_OFF) from None

    def _refusal(self, reply: requests.Response) -> ModelFault:
        status = reply.status_code
        said = f"answered HTTP {status}"
        if status in _PASSING:
            said += _EACH
        if status in _EXPLAINED and (start := self._start_of(reply)):
            said += f", and said {start}"
        if status in (400, 415, 422):
            said += ". Check --model-protocol and --model-inputs"
        elif status in (401, 403):
            said += f". Set its credentials in {HEADERS}"
        elif status == 413:
            said += ": the request is too large. Lower --batch-size"
        return _Passing(said, _retry_after(reply)) if status in _PASSING else ModelFault(said)

    def _start_of(self, reply: requests.Response) -> str:
        start, is_whole = b"", False
        # The body may have no end.
        with suppress(requests.RequestException):
            for piece in reply.iter_content(2**12):
                if len(start := start + piece) > 2**16:
                    break
            else:
                is_whole = True
        login = str(reply.request.headers.get("Authorization", ""))
        sent = [login, *self._headers.values()]
        return excerpt(start.decode(errors="replace"), self._url, sent, is_whole=is_whole)


def _headers() -> dict[str, str]:
    lines = [line.strip() for line in os.environ.get(HEADERS, "").splitlines() if line.strip()]
    if not all(re.fullmatch(r"[\w-]+:[ -~]+", line, re.ASCII) for line in lines):
        raise InputError(f"{HEADERS} must hold one header to a line, as in Authorization: Bearer X")
    return {name: value.strip() for name, _, value in (line.partition(":") for line in lines)}


def _close_redirect(reply: requests.Response, **_: object) -> None:
    # Otherwise requests reads its body to the end, which it may not have.
    if reply.is_redirect:
        reply.close()


def _retry_after(reply: requests.Response) -> float | None:
    try:
        wait = Retry().parse_retry_after(reply.headers.get("Retry-After", "0"))
    except InvalidHeader:
        return None
    # Asking again sooner than the server allows would not respect it, so give up.
    if wait > limits.RETRY_SECONDS:
        raise ModelFault(f"asks for a wait of {wait:,.0f} s. Try again after that")
    return wait


def _parsed(reply: requests.Response) -> Any:
    body = bytearray()
    for piece in reply.iter_content(2**16):
        body += piece
        if len(body) > limits.REPLY_MB * 10**6:
            raise ModelFault(
                f"gave a reply of over {limits.REPLY_MB} MB, which is the limit. Lower --batch-size"
            )
    try:
        return json.loads(body)
    except ValueError:
        # A reply that states no length ends where its connection does, even if that is too soon.
        has_length = "Content-Length" in reply.headers or "Transfer-Encoding" in reply.headers
        if not has_length and re.match(rb"\s*(\{|$)", body):
            raise _Passing(_CUT_OFF) from None
        raise
