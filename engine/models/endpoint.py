"""An HTTP endpoint as a model. docs/models.md has the protocol."""

import json
import os
import re
from typing import Any

import polars as pl
import requests
from requests.adapters import HTTPAdapter
from urllib3.util import Retry

from faircube.engine import limits
from faircube.engine.errors import InputError
from faircube.engine.models.model import Model, ModelFault
from faircube.engine.settings.model_options import Modelling

HEADERS = "FAIRCUBE_MODEL_HEADERS"
_TRIES = 4
_PASSING = (408, 429, 500, 502, 503, 504)


class _Retry(Retry):
    def increment(self, *arguments: Any, **named: Any) -> Any:
        # Otherwise a failure's body is read to its end, which it may not have.
        if named.get("response") is not None:
            named["response"].close()
        return super().increment(*arguments, **named)

    def get_retry_after(self, response: Any) -> float | None:
        """Asking again sooner than the server allows would not respect it, so give up."""
        wait = super().get_retry_after(response)
        if wait and wait > limits.RETRY_SECONDS:
            raise ModelFault(f"asks for a wait of {wait:,.0f} s. Try again after that")
        return wait


def endpoint_model(url: str, options: Modelling) -> Model:
    headers, timeout = {"Content-Type": "application/json", **_headers()}, options.model_timeout
    retry = _Retry(
        total=_TRIES - 1,
        backoff_factor=0.25,
        status_forcelist=_PASSING,
        allowed_methods=None,
        raise_on_status=False,
    )
    session = requests.Session()
    session.stream = True
    session.hooks["response"].append(_close_unless_answered)
    for scheme in ("http://", "https://"):
        session.mount(scheme, HTTPAdapter(max_retries=retry))

    def answer(frame: pl.DataFrame) -> object:
        body = f'{{"records": {frame.write_json()}}}'.encode()
        try:
            # A redirect could carry the records and the headers to another host.
            reply = session.post(
                url, body, headers=headers, timeout=timeout or None, allow_redirects=False
            )
            with reply:
                return _predictions(reply)
        except requests.RequestException as error:
            # The library's own message holds the whole URL, with any token in it.
            raise ModelFault(_why(error, timeout)) from None

    patience = timeout and _TRIES * (timeout + limits.RETRY_SECONDS)
    return Model(answer=answer, patience=patience, batch=1_000)


def _headers() -> dict[str, str]:
    lines = [line.strip() for line in os.environ.get(HEADERS, "").splitlines() if line.strip()]
    if not all(re.fullmatch(r"[\w-]+:[ -~]+", line, re.ASCII) for line in lines):
        raise InputError(f"{HEADERS} must hold one header to a line, as in Authorization: Bearer X")
    return {name: value.strip() for name, _, value in (line.partition(":") for line in lines)}


def _why(error: requests.RequestException, timeout: float) -> str:
    if "timed out" in str(error):
        return f"gave no answer in {timeout:g} s, in {_TRIES} tries. Raise --model-timeout"
    return f"cannot be reached, or broke off its reply ({type(error).__name__})"


def _close_unless_answered(reply: requests.Response, **_: object) -> None:
    if reply.status_code != 200:
        reply.close()


def _body(reply: requests.Response) -> bytearray:
    body = bytearray()
    for piece in reply.iter_content(2**16):
        body += piece
        if len(body) > limits.REPLY_MB * 10**6:
            raise ModelFault(
                f"gave a reply of over {limits.REPLY_MB} MB, which is the limit. Lower --batch-size"
            )
    return body


def _predictions(reply: requests.Response) -> dict[str, object]:
    if reply.status_code != 200:
        tries = f", in each of {_TRIES} tries" if reply.status_code in _PASSING else ""
        hint = f". Set its credentials in {HEADERS}" if reply.status_code in (401, 403) else ""
        raise ModelFault(f"answered HTTP {reply.status_code}{tries}{hint}")
    try:
        body = json.loads(_body(reply))
        given = {"prediction": body["predictions"], "confidence": body.get("confidences")}
    except (ValueError, KeyError, TypeError, RecursionError):
        raise ModelFault('gave a reply that is not JSON such as {"predictions": [...]}') from None
    return {name: values for name, values in given.items() if values is not None}
