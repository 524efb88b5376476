"""Trino, at trino://user@host:port/catalog/schema. It is sent only SELECT."""

import json
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from getpass import getuser
from typing import Any
from urllib.parse import parse_qsl, unquote, urlsplit

from faircube.engine.backends.runner import Runner
from faircube.engine.errors import InputError
from faircube.engine.extras import optional
from faircube.engine.files import escape_controls
from faircube.engine.settings.urls import check_password, without_secrets
from faircube.sql.dialects import TRINO

_FORM = "trino://user@host:port/catalog/schema"
_HTTP_PORT, _HTTPS_PORT = 8080, 443
# The client's settings, as its own SQLAlchemy dialect reads them from a URL.
_IN_JSON = {
    *("verify", "roles", "session_properties", "client_tags", "http_headers", "extra_credential")
}
_PLAIN = {"use_ssl", "access_token", "externalAuthentication", "cert", "key", "source"}
_SECURE = {"use_ssl", "verify", "http_headers", "extra_credential"}
_NAME_IT = ". Check --table, which may need its catalog and schema, as in hive.audit.loans"
_HINTS = {
    **dict.fromkeys(["CATALOG_NOT_FOUND", "SCHEMA_NOT_FOUND", "TABLE_NOT_FOUND"], _NAME_IT),
    **dict.fromkeys(["MISSING_CATALOG_NAME", "MISSING_SCHEMA_NAME"], _NAME_IT),
    "PERMISSION_DENIED": ". Ask for SELECT on it",
    "EXCEEDED_TIME_LIMIT": ". Shrink the search, or add --pull",
}


class Trino(Runner):
    """Trino's client, with its errors in plain words."""

    def reason(self, error: Exception) -> str:
        if name := getattr(error, "error_name", None):
            said = getattr(error, "message", name).rstrip(".") + _HINTS.get(name, "")
        elif "error 401" in str(error):
            said = "the login was refused. Check the user, and TRINO_PASSWORD or TRINO_TOKEN"
        elif "CERTIFICATE_VERIFY_FAILED" in str(error):
            said = "its certificate is not trusted. Name its authority's file in REQUESTS_CA_BUNDLE"
        elif "SSLError" in str(error):
            said = "it did not answer in HTTPS, which a password or a token needs. Check the port"
        elif isinstance(error, optional("trino.exceptions", "trino").TrinoConnectionError):
            said = (
                f"the connection to {without_secrets(self.url)} failed or was lost. Check the "
                "address, and that the server is up"
            )
        else:
            said = str(error)
        return str(said)


@contextmanager
def trino(url: str) -> Iterator[Trino]:
    client = optional("trino", "trino")
    check_password(url, "TRINO_PASSWORD")
    try:
        parts = urlsplit(url)
        port, asked = parts.port, dict(parse_qsl(parts.query))
        settings = {name: json.loads(asked[name]) for name in asked.keys() & _IN_JSON}
    except ValueError:
        raise InputError(
            f"The URL cannot be read. Write it as {_FORM}, with settings in JSON."
        ) from None
    catalog, _, schema = parts.path.strip("/").partition("/")
    switches = {asked.get(name, "true").lower() for name in ("use_ssl", "externalAuthentication")}
    is_plain = switches == {"true"} and ("cert" in asked) == ("key" in asked)
    if asked.keys() - _IN_JSON - _PLAIN or not (is_plain and parts.hostname) or "/" in schema:
        raise InputError(
            f"Write the URL as {_FORM}. It can set use_ssl=true, externalAuthentication=true, "
            f"access_token, cert with key, {', '.join(sorted(_IN_JSON))} and source. For any other "
            "setting, give your own connection or SQLAlchemy's Engine from Python."
        )
    user, login = _login(client.auth, unquote(parts.username or ""), parts.password, asked)
    # A secret is never sent in the clear.
    is_secure = bool(login or asked.keys() & _SECURE or port == _HTTPS_PORT)
    connection = client.dbapi.connect(
        host=parts.hostname,
        port=port or (_HTTPS_PORT if is_secure else _HTTP_PORT),
        http_scheme="https" if is_secure else "http",
        user=user,
        auth=login,
        catalog=unquote(catalog) or None,
        schema=unquote(schema) or None,
        source=asked.get("source", "faircube"),
        # Otherwise a date in --query would depend on where the audit is run.
        timezone="UTC",
        **settings,
    )
    with Trino(connection, TRINO, url).held(connection.close) as runner:
        yield runner


def _login(
    auth: Any, user: str, password: str | None, asked: dict[str, str]
) -> tuple[str | None, Any]:
    """The user and the way to log in. What the URL gives comes before the environment."""
    if "externalAuthentication" in asked:
        return user or None, auth.OAuth2Authentication(
            auth.CompositeRedirectHandler([_show_login_page, auth.WebBrowserRedirectHandler()])
        )
    if "cert" in asked:
        return user or None, auth.CertificateAuthentication(asked["cert"], asked["key"])
    if token := asked.get("access_token") or (None if password else os.getenv("TRINO_TOKEN")):
        return user or None, auth.JWTAuthentication("".join(token.split()))
    user, password = user or getuser(), unquote(password or "") or os.getenv("TRINO_PASSWORD")
    return user, auth.BasicAuthentication(user, password) if password else None


def _show_login_page(page: str) -> None:
    # The client would print this among the results.
    print(f"To log in to Trino, open {escape_controls(page)}", file=sys.stderr)
