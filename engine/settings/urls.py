"""Addresses of servers, as they may be shown and stored."""

import os
import re
from urllib.parse import unquote, unquote_plus

from faircube.engine.errors import InputError

_URL = re.compile(r"([a-z][a-z0-9+_]*://)(?:([^:/?@]*)(?::[^/]*)?@)?([^?;#]*)(.*)", re.I | re.S)
# What says which database is meant, and how it is reached. Any other parameter may be a secret.
HARMLESS = {
    *("host", "hostaddr", "port", "dbname", "user", "service", "sslmode", "use_ssl"),
    *("account", "database", "catalog", "schema", "warehouse", "role", "http_path", "location"),
    *("authenticator", "externalAuthentication", "maximum_bytes_billed", "service_name", "charset"),
    *("driver", "Encrypt", "TrustServerCertificate", "trusted_connection"),
}
PASSWORD_VARIABLE = "FAIRCUBE_PASSWORD"
_SECRET = re.compile(
    r"(?=[?&;]\s*\w*(?:pass|pwd|token|secret|key|credential|odbc_connect|headers)\w*=([^&]*))", re.I
)


def is_url(source: str) -> bool:
    return _URL.match(source) is not None


def is_stored(source: object) -> bool:
    """Is it the URL of something in a bucket or on a web server?"""
    return isinstance(source, str) and re.match(r"(s3|gs|az|https?)://", source, re.I) is not None


def is_alchemy(source: object) -> bool:
    """Is it one of SQLAlchemy's objects?"""
    return any(kind.__module__.startswith("sqlalchemy.") for kind in type(source).__mro__)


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
    scheme, user, place, rest = parts.groups()
    # A web address's user name is often itself the token.
    named = f"{user}@" if user and not scheme.lower().startswith("http") else ""
    kept = [x for x in re.split("[?&;#]", rest) if unquote(x.partition("=")[0]) in HARMLESS]
    first, joint = (";", ";") if rest.startswith(";") else ("?", "&")
    return scheme + named + place + (first + joint.join(kept) if kept else "")


def scheme_of(source: str) -> str:
    """In lower case, and less any driver, as in SQLAlchemy's postgresql+psycopg2://."""
    return source.partition("://")[0].partition("+")[0].lower() if is_url(source) else ""


def check_password(url: str, variable: str) -> None:
    """A driver would take part of such a password for the host, and then show it."""
    place = url.partition("://")[2].partition("?")[0]
    if place.count("@") > 1 or "/" in place.rpartition("@")[0]:
        raise InputError(f"In the URL's password write @ as %40 and / as %2F, or use {variable}.")
