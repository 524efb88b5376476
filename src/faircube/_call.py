"""From a public function to the engine, whose heavy libraries are imported only now."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import ExitStack
from os import PathLike
from typing import TYPE_CHECKING

from faircube._keywords import python_settings
from faircube._messages import naming_keywords
from faircube.engine.commands.command import Command
from faircube.engine.errors import InputError

if TYPE_CHECKING:
    from faircube._result import Result


def call(command: Command, source: object, options: Mapping[str, object], **more: object) -> Result:
    from faircube._result import Result
    from faircube.engine.commands.output import as_folder, run

    with naming_keywords(), ExitStack() as stack:
        if isinstance(source, Result):
            own = {"source": source._source} if "source" in command.options else {}
            options, source = {**own, **options}, stack.enter_context(as_folder(source._data))
        elif command.name == "compare" and isinstance(source, tuple):
            from faircube.engine.case.save import UNSAVED

            is_unsaved = any(isinstance(x, Result) and not x._data.folder for x in source)
            if is_unsaved and options.get("save"):
                raise InputError(UNSAVED)
            source = tuple(
                stack.enter_context(as_folder(x._data, name)) if isinstance(x, Result) else x
                for name, x in zip(("old", "new"), source, strict=True)
            )
        data = run(python_settings(command, source, {**options, **more}))
    source = options.get("source") if command.name == "review" else source
    is_object = not isinstance(source, (str, PathLike, tuple))
    return Result(data, source if is_object and "save" in command.options else None)
