"""Addresses of servers, as they may be shown and stored."""

import os
import re
from pathlib import Path
from urllib.parse import unquote, unquote_plus

from faircube.engine.errors import InputError

_URL = re.compile(r"([a-z][a-z0-9+_]*://)(?:([^:/?@]*)(?::[^/]*)?@)?([^?;#]*)(.*)", re.I | re.S)
# What says which database is meant, and how it is reached. Any other parameter may be a secret.
HARMLESS = {
    *("host", "hostaddr", "port", "dbname", "user", "service", "sslmode", "use_ssl"),
    *("account", "database", "catalog", "schema", "warehouse", "role", "http_path", "location"),
    *("authenticator", "externalauthentication", "maximum_bytes_billed", "service_name", "charset"),
    *("driver", "encrypt", "trustservercertificate", "trusted_connection", "authentication"),
    *("connect_timeout", "application_name", "channel_binding", "target_session_attrs", "user_id"),
}
PASSWORD_VARIABLE = "FAIRCUBE_PASSWORD"
_SECRET = re.compile(
    r"(?=[?&;]\s*\w*(?:pass|pwd|token|secret|key|credential|odbc_connect|headers)\w*=([^&]*))", re.I
)
# After the colon comes no port, so it is a password that holds a /.
_NO_PORT = r"[^/]*//[^/?#@:\[]*:(?!\d+[/?;#,])[^/@]*"
# A bucket's or a web server's path may hold an @. A database's is the end of a login.
_SPLIT_STORED = re.compile(rf"{_NO_PORT}[/?#].*@", re.S)
_SPLIT = re.compile(rf"{_NO_PORT}/.*@|[^/]*//[^/]+/([^?;]*|[^=]*)@", re.S)
_LOGIN = re.compile(r"(?!(?<=^.):[\\/]):/*(.*)@", re.S)
_SETTINGS = re.compile(r"(?:[?;][\w %-]+|\b(?:password|pwd) *)=(.*)", re.I | re.S)
# SQLAlchemy's URLs for files that have readers of their own.
_DATABASE_FILE = re.compile(r"(?:sqlite(?:\+\w+)?|duckdb):///(?!:memory:)([^?]+)", re.I)


def is_url(source: str) -> bool:
    return _URL.match(source) is not None


def is_stored(source: object) -> bool:
    """Is it the URL of something in a bucket or on a web server?"""
    return isinstance(source, str) and re.match(r"(s3|gs|az|https?)://", source, re.I) is not None


def is_alchemy(source: object) -> bool:
    """Is it one of SQLAlchemy's objects?"""
    return any(kind.__module__.startswith("sqlalchemy.") for kind in type(source).__mro__)


def is_split(url: str) -> bool:
    """Would a driver take part of its login for the host or the path?"""
    return (_SPLIT_STORED if is_stored(url) else _SPLIT).match(url) is not None


def database_path(source: object, folder: Path) -> str | None:
    """The file that sqlite:///FILE or duckdb:///FILE names, when read from this folder."""
    found = _DATABASE_FILE.fullmatch(source) if isinstance(source, str) else None
    return str((folder / found[1]).absolute()) if found else None


def parameters(url: str) -> list[tuple[str, str]]:
    """List each parameter's name, as the most lenient driver reads it, and its text."""
    path, _, query = url.partition("?")
    written = (*path.split(";")[1:], *query.split("&"))
    return [(unquote(x.partition("=")[0]).strip(" ").lower(), x) for x in written if "=" in x]


def masked(text: str) -> str:
    """Hide whatever could be a secret in what may be a mistyped URL."""
    login, settings = _LOGIN.search(text), _SETTINGS.search(text)
    if login and settings and settings.start() < login.end():
        return f"{text[: min(login.start(1), settings.start(1))]}***"
    for found in filter(None, (settings, login)):
        text = f"{text[: found.start(1)]}***{text[found.end(1) :]}"
    return text


def scrubbed(message: str, url: str) -> str:
    """A driver's message, less any secret of the URL that it repeats."""
    password = re.match(r"[^/]*//[^:/@]*:([^/]*)@", url, re.S)
    # One setting can hold others, as ODBC's and JSON do.
    values = [value for text in (url, unquote(url)) for value in _SECRET.findall(text)]
    secrets = {*(password.groups() if password else ()), os.getenv("TRINO_TOKEN", "").strip()}
    for value in values:
        secrets |= {value, value.partition(";")[0].strip("{}")}
        secrets |= set(re.findall(r'[:,] *"([^"]+)"', value))
    secrets |= {*map(unquote, secrets), *map(unquote_plus, secrets)}
    for secret in sorted(filter(None, secrets), key=len, reverse=True):
        message = message.replace(secret, "***")
    return message


def without_secrets(source: str) -> str:
    """A URL less its password and tokens. Anything else is left as it is."""
    parts = _URL.match(source)
    if parts is None:
        return source
    if is_stored(source) and is_split(source):
        return masked(source)
    scheme, user, place, rest = parts.groups()
    # A web address's user name is often itself the token.
    named = f"{user}@" if user and not scheme.lower().startswith("http") else ""
    kept = [re.split("[?;#]", x)[0] for name, x in parameters(rest) if name in HARMLESS]
    first, joint = (";", ";") if rest.startswith(";") else ("?", "&")
    return scheme + named + place + (first + joint.join(kept) if kept else "")


def scheme_of(source: str) -> str:
    """In lower case, and less any driver, as in SQLAlchemy's postgresql+psycopg2://."""
    return source.partition("://")[0].partition("+")[0].lower() if is_url(source) else ""


def check_password(url: str, variable: str) -> None:
    """A driver would take part of such a password for the host, and then show it."""
    place = url.partition("://")[2].partition("?")[0]
    if place.count("@") > 1 or "/" in place.rpartition("@")[0] or is_split(url):
        raise InputError(f"In the URL's password write @ as %40 and / as %2F, or use {variable}.")
