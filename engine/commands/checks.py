"""What commands check of their settings before any record is read."""

from faircube.engine.errors import InputError
from faircube.engine.settings.settings import Settings
from faircube.engine.sources.names import mentions, probability_column


def require_roles(settings: Settings) -> None:
    require_decision(settings)
    require_groups(settings)


def require_decision(settings: Settings) -> None:
    roles = settings.roles
    sides = [side for side in (roles.adverse, roles.favourable, roles.outcome) if side]
    column, modelled = settings.modelling.model_column, settings.modelling.model is not None
    example = f"--favourable {column}=1" if modelled else "--adverse deny=yes"
    if not sides:
        raise InputError(f"Name the decision with --adverse or --favourable, as in {example}.")
    outputs, sources = (column, probability_column(column)), (*sides, *settings.source.define)
    if modelled and not any(mentions(each, output) for each in sources for output in outputs):
        raise InputError(
            f"With --model the decision must be about its output, as in {example}. To set "
            "recorded decisions beside it, name them with --compare."
        )


def require_groups(settings: Settings) -> None:
    if not settings.roles.protected:
        raise InputError(
            "Name a group with --protected, as in --protected sex or --protected sex=female."
        )
