"""`faircube rules train`, `show` and `correct`."""

from typing import Annotated

import typer

from faircube.cli.flags import SourceArgument, with_flags_of
from faircube.cli.present import present, tell
from faircube.engine.commands.on_sources import RULES_CORRECT, RULES_SHOW, RULES_TRAIN

rules = typer.Typer(no_args_is_help=True, help="Train, list and correct a rule classifier.")

ModelArgument = Annotated[
    str,
    typer.Argument(
        metavar="MODEL",
        help="A rules file, or a CSV of premise, class and confidence.",
        show_default=False,
    ),
]


@rules.command()
@with_flags_of(RULES_TRAIN)
def train(source: SourceArgument, **options: object) -> None:
    present(RULES_TRAIN, source, options)
    if not (options["output"] or options["format"]):
        tell("The rules were not kept. To keep them, add --output model.json.")


@rules.command()
@with_flags_of(RULES_SHOW)
def show(
    model: ModelArgument,
    source: Annotated[str | None, typer.Argument(help="Records to count the rules in.")] = None,
    **options: object,
) -> None:
    present(RULES_SHOW, source, {**options, "model": model})


@rules.command()
@with_flags_of(RULES_CORRECT)
def correct(model: ModelArgument, source: SourceArgument, **options: object) -> None:
    present(RULES_CORRECT, source, {**options, "model": model})
