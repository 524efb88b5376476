"""What a command is. The heavy libraries load only when one is run, so --help is instant."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from inspect import cleandoc
from typing import TYPE_CHECKING, Any

from faircube.engine.progress import Progress, Step
from faircube.engine.settings.catalogue import OPTIONS, Option
from faircube.engine.settings.settings import Settings, make_settings
from faircube.engine.settings.support import check_support

if TYPE_CHECKING:
    from faircube.engine.report.blocks import Card, View
    from faircube.engine.report.wording import Row
    from faircube.engine.result.data import ResultData
    from faircube.engine.result.manifest import Manifest


@dataclass(frozen=True)
class Implementation:
    """What a command does.

    Attributes:
        view: All that is said of a result, in brief or in full.
        recount: The SQL that counts one finding again from `records`, if any can.
        card: One finding in full, for `explain`.
        figures: Those without which its case is damaged.
    """

    run: Callable[[Settings, Progress], ResultData]
    view: Callable[[ResultData, bool], View]
    recount: Callable[[Manifest, Row], str | None] | None = None
    card: Callable[[Manifest, Row], Card] | None = None
    figures: tuple[str, ...] = ()


@dataclass(frozen=True, kw_only=True)
class Command:
    """A command, as the command line and the Python API both offer it.

    Attributes:
        help: Its summary, and then the paragraphs and examples that cli/help.py lays out.
        common: The options that most runs use, in the order of --help.
        accepts: The names of its options. It is given no other.
        load: Imports its implementation.
        own_formats: What it can write, beside its screen, Markdown and the data formats.
        shows_screen: Its screen is printed even when its result goes to a file.
        draws_records: It tests a draw of the records, which only running it again can give.
        keeps_bands: It is run again with the bands that it chose.
        steps: Those by which its progress is numbered, saving aside.
    """

    name: str
    help: str
    common: tuple[str, ...]
    accepts: tuple[str, ...]
    load: Callable[[], Implementation]
    defaults: Mapping[str, object] = field(default_factory=dict)
    own_formats: tuple[str, ...] = ()
    shows_screen: bool = False
    draws_records: bool = False
    keeps_bands: bool = True
    steps: tuple[Step, ...] = ()

    @cached_property
    def options(self) -> dict[str, Option]:
        return {
            name: replace(OPTIONS[name], default=self.defaults.get(name, OPTIONS[name].default))
            for name in self.accepts
        }

    def settings(
        self,
        data: object,
        keywords: Mapping[str, object],
        *,
        is_of_case: bool = False,
        audit: str | None = None,
        source: object = None,
        is_kept: bool = False,
    ) -> Settings:
        """For one `audit` of a review, `source` takes the place of the one at the file's top."""
        return make_settings(
            self.name, self.options, data, keywords, False, is_of_case, audit, source, is_kept
        )

    def run(self, settings: Settings, progress: Progress) -> ResultData:
        """Check that the options work together, and run it."""
        idle = check_support(settings)
        return replace(self.load().run(settings, progress), idle=idle)


def command(
    name: str, common: str, *accepts: str, **more: Any
) -> Callable[[Callable[[], Implementation]], Command]:
    """Makes a Command of its loader, whose docstring is its help. Spaces divide `common`."""
    return lambda load: Command(
        name=name,
        help=cleandoc(load.__doc__ or ""),
        common=tuple(common.split()),
        accepts=accepts,
        load=load,
        **more,
    )
