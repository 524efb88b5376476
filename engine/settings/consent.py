"""What an audit.toml or a case may reach or run. Either may be someone else's."""

import re
from collections.abc import Mapping
from urllib.parse import unquote

from faircube.engine.errors import InputError
from faircube.engine.settings.model_specs import described
from faircube.engine.settings.urls import (
    HARMLESS,
    is_split,
    is_stored,
    is_url,
    masked,
    parameters,
    scheme_of,
    without_secrets,
)

_LOCAL_SPARK = re.compile(r"local(-cluster)?(\[[\d*, ]+\])?")
# Drivers disagree on the host of any other URL, so the one shown might not be the one reached.
_ONE_HOST = re.compile(r"[^/]*//([^/?#@\\]*@)?[^/?#;@\\]*(/.*|\?[^@]*)?", re.S)
# Only what the refusal shows, and a secret. Any other parameter may lead elsewhere, run SQL or use
# a file here; and so may a value that is an address, or a driver that is a path.
_ALLOWED = {
    **dict.fromkeys(HARMLESS, r"[\w +.@/$-]*"),
    **dict.fromkeys(("host", "hostaddr", "port"), r"[\w ./:,-]*"),
    **dict.fromkeys(("password", "sslpassword", "token", "access_token"), r"(?s).*"),
    "driver": r"[\w +.-]*",
}


def addresses_in(named: Mapping[str, object]) -> list[str]:
    """List the servers, buckets and clusters that these settings would reach."""
    source, master = named.get("source"), named.get("spark")
    joins = named.get("join")
    others = (
        [x.partition("=")[2].strip() for x in joins] if isinstance(joins, (list, tuple)) else []
    )
    found = [x for x in (source, *others) if isinstance(x, str) and is_url(x)]
    return [*found, str(master)] if master and not _LOCAL_SPARK.fullmatch(str(master)) else found


def check_consent(named: Mapping[str, object], given: Mapping[str, object]) -> None:
    """Refuse what a file `named` and the user has not agreed to in the options `given`."""
    addresses = addresses_in(named)
    for url in filter(is_url, addresses):
        _check_plain(url)
    if addresses and not (given.get("connect") or given.get("pull")):
        raise InputError(
            f"These settings name {' and '.join(map(without_secrets, addresses))}. Your login "
            "could be sent there, so it is reached only if you say so: add --connect."
        )
    if named.get("model") is not None and not given.get("run_model"):
        raise InputError(
            f"These settings name the model {described(named['model'])}. A model can run code or "
            "send records away, so it runs only if you say so: add --run-model."
        )


def _check_plain(url: str) -> None:
    """Refuse a URL that does more than name a place, since consent is only to that."""
    # In SQL Server's, a backslash comes before the name of an instance.
    plain = url.replace("\\", "") if scheme_of(url) == "mssql" else url
    if is_split(url) or not _ONE_HOST.fullmatch(plain):
        problem = f"could be read as more than one server ({masked(url)})"
    elif not is_stored(url) and (acting := _acting_in(url)) is not None:
        problem = f"sets {acting}"
    else:
        return
    raise InputError(
        f"These settings name a URL that {problem}, which no file may do. If you trust it, "
        "give it yourself: as the source with --preset FILE, or for a case with --source URL."
    )


def _acting_in(url: str) -> str | None:
    """The name of a parameter that may do more than say which database is meant."""
    for name, written in parameters(url):
        value = unquote(written.partition("=")[2])
        if name not in _ALLOWED or not re.fullmatch(_ALLOWED[name], value):
            return name
    return None
