"""The entries of options that are written NAME=VALUE, and can be repeated."""

from collections.abc import Iterable

from faircube.engine.errors import InputError, listed
from faircube.engine.settings.parsers import Lenient, label_name

TERMS = ("adverse", "favourable", "records", "period")
# In these the value may hold an equals sign. In the others the name may.
_SPLIT_AT_FIRST = ("define", "disclose", "join")


def label_parts(entry: str) -> tuple[str, str | None, str]:
    """Split an entry of --label into its name, the value if it is for one, and its words."""
    name, words = label_name(entry), entry.partition("=")[2].strip()
    if name in TERMS or "=" not in words[1:-1]:
        return name, None, words
    value, _, words = words.rpartition("=")
    return name, value.strip(), words.strip()


def check_each_once(option: str, entries: Iterable[str], called: str) -> None:
    """Refuse two values for one name, since one of them would be passed over."""
    # Its entries name several columns, and are checked once those are known.
    if option == "better":
        return
    own = [entry for entry in entries if not isinstance(entry, Lenient)]
    first: dict[object, tuple[str, str]] = {}
    for entry in own:
        key: object
        if option == "label":
            name, coded, value = label_parts(entry)
            key = name, coded
        else:
            name, _, value = (str.partition if option in _SPLIT_AT_FIRST else str.rpartition)(
                entry, "="
            )
            key = name.strip().lower().replace("-", "_")
        earlier, given = first.setdefault(key, (entry, value.strip()))
        if given != value.strip():
            raise InputError(
                f"{called} names {name.strip()} twice: {listed([earlier, entry])}. Keep one."
            )
