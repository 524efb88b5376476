"""`faircube rules train`, `show` and `correct`."""

from typing import Annotated

import typer

from faircube.cli.flags import SourceArgument, with_flags_of
from faircube.cli.help import HelpfulCommand, HelpfulGroup
from faircube.cli.present import present, tell
from faircube.engine.commands.on_sources import RULES_CORRECT, RULES_SHOW, RULES_TRAIN

rules = typer.Typer(cls=HelpfulGroup, no_args_is_help=True)

ModelArgument = Annotated[
    str,
    typer.Argument(
        metavar="MODEL",
        help="A rules file, or a CSV of premise, class and confidence.",
        show_default=False,
    ),
]


@rules.callback()
def _rules() -> None:
    """Train, list and correct a classifier made of if-then rules.

    Train one, and list its first rules.
    $ faircube rules train demo:german --target credit --holdout 0.4 --output model.json
    $ faircube rules show model.json --top 10
    """


@rules.command(cls=HelpfulCommand)
@with_flags_of(RULES_TRAIN)
def train(source: SourceArgument, **options: object) -> None:
    present(RULES_TRAIN, source, options)
    if not (options["output"] or options["format"]):
        tell("The rules were not kept. To keep them, add --output model.json.")


@rules.command(cls=HelpfulCommand)
@with_flags_of(RULES_SHOW)
def show(
    model: ModelArgument,
    source: Annotated[
        str | None, typer.Argument(metavar="SOURCE", help="Records to count the rules in.")
    ] = None,
    **options: object,
) -> None:
    present(RULES_SHOW, source, {**options, "model": model})


@rules.command(cls=HelpfulCommand)
@with_flags_of(RULES_CORRECT)
def correct(model: ModelArgument, source: SourceArgument, **options: object) -> None:
    present(RULES_CORRECT, source, {**options, "model": model})
