"""Libraries that come with an extra, imported when they are first needed."""

from importlib import import_module
from typing import Any

from faircube.engine.errors import InputError


def optional(module: str, extra: str) -> Any:
    try:
        return import_module(module)
    except ImportError as error:
        raise InputError(
            f"This needs {error.name or module}, which comes with the extra `{extra}`. "
            f"In faircube's folder, run: pip install '.[{extra}]'"
        ) from error
