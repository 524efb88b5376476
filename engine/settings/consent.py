"""What an audit.toml or a case may reach or run. Either may be someone else's."""

import re
from collections.abc import Mapping
from urllib.parse import unquote

from faircube.engine.errors import InputError
from faircube.engine.settings.model_specs import described
from faircube.engine.settings.urls import HARMLESS, is_stored, is_url, scheme_of, without_secrets

_LOCAL_SPARK = re.compile(r"local(-cluster)?(\[[\d*, ]+\])?")
# Drivers disagree on the host of any other URL, so the one shown might not be the one reached.
_ONE_HOST = re.compile(r"[^/]*//([^/?#@\\]*@)?[^/?#;@\\]*(/.*|\?[^@]*)?", re.S)
# Parameters that make a driver write, send or load something of this machine's.
_ACTS_HERE = re.compile(r"[?&;](\w*(?:file|plugin)\w*)=", re.I)
# Any other driver's parameters are unknown, and some of them write tables or run SQL. A value that
# is an address, or a driver that is a path, would lead elsewhere.
_KNOWN_DRIVERS = ("postgres", "postgresql", "sc")
_NAMING = re.compile(
    rf"driver=[\w +.-]*|(?!driver=)({'|'.join(HARMLESS)})=[\w +.@/$-]*|(password|access_token)=.*",
    re.S,
)
# A password that holds a /, which would be shown as part of the path.
_SPLIT_PASSWORD = re.compile(r"[^/]*//[^/@]*:[^/@]*/[^?;]*@")


def addresses_in(named: Mapping[str, object]) -> list[str]:
    """List the servers, buckets and clusters that these settings would reach."""
    source, master = named.get("source"), named.get("spark")
    found = [source] if isinstance(source, str) and is_url(source) else []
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
    acting = None if is_stored(url) else _acting_in(url)
    is_split = not is_stored(url) and _SPLIT_PASSWORD.match(url)
    if acting or is_split or not _ONE_HOST.fullmatch(url):
        problem = f"sets {acting}" if acting else "could be read as more than one server"
        raise InputError(
            f"These settings name a URL that {problem}, which no file may do. If you trust it, "
            "give it yourself: as the source with --preset FILE, or for a case with --source URL."
        )


def _acting_in(url: str) -> str | None:
    """The name of a parameter that may do more than say which database is meant."""
    if found := _ACTS_HERE.search(unquote(url)):
        return found[1]
    if scheme_of(url) in _KNOWN_DRIVERS:
        return None
    parameters = map(unquote, re.findall(r"[^&=]*=[^&]*", url.partition("?")[2]))
    return next((x.partition("=")[0] for x in parameters if not _NAMING.fullmatch(x)), None)
