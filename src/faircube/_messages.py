"""The engine's messages name flags. For a Python caller they name keywords."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from faircube.engine.errors import FaircubeError
from faircube.engine.settings.catalogue import OPTIONS

# A flag in quotes is the user's own text, and one in a shell command stays a flag.
_FLAG = re.compile(
    r"(?P<command>run: faircube .*)|(?<![^\s(])--(?P<flag>[a-z]+(?:-[a-z]+)*)(?![\w'\"])"
    r"(?: (?P<next>[^\s'\"]*[^\s.,;:)'\"]))?"
)
_ADVERBS = ("again", "alone", "first", "instead", "out", "too", "yourself")
_WORDS = {"reference": ("auto", "best", "rest"), "depth": ("all", "auto")}


def in_keywords(message: str) -> str:
    def keyword(found: re.Match[str]) -> str:
        name, after = (found["flag"] or "").replace("-", "_"), found["next"]
        if name not in OPTIONS or OPTIONS[name].declared.terminal_only:
            return found[0]
        if after and re.fullmatch(r"[0-9]+(\.[0-9]+)?", after):
            return f"`{name}={after}`"
        is_last = message.startswith(".", found.end())
        if after and (_is_value(name, after) or (is_last and _is_column(name, after))):
            return f'`{name}="{after}"`'
        rest = in_keywords(found[0][len(name) + 2 :])
        return f"`{name}{'=True' if OPTIONS[name].default is False else ''}`{rest}"

    return _FLAG.sub(keyword, message)


def _is_column(name: str, word: str) -> bool:
    """As in "add --cluster id", where it ends the sentence."""
    return OPTIONS[name].declared.metavar in ("COLUMN", "COLS") and word not in _ADVERBS


def _is_value(name: str, word: str) -> bool:
    declared = OPTIONS[name].declared
    if not declared.metavar:
        return False
    if "=" in word or word.isupper() or word in _WORDS.get(name, ()):
        return True
    # An option that refuses other words takes this as one of its choices.
    return _accepts(declared.parse, word) and not _accepts(declared.parse, f"not {word}")


def _accepts(parse: Callable[[object], object], word: str) -> bool:
    try:
        parse(word)
    except ValueError:
        return False
    return True


@contextmanager
def naming_keywords() -> Iterator[None]:
    try:
        yield
    except FaircubeError as error:
        error.args = (in_keywords(str(error)),)
        raise
