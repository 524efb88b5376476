"""Which records had the adverse decision, and how many records a row stands for."""

from dataclasses import dataclass

from faircube.engine.errors import InputError
from faircube.engine.records.conditions import Condition, read_condition
from faircube.engine.records.schema import Schema
from faircube.engine.settings.options import Roles
from faircube.sql import quoting
from faircube.sql.columns import Column
from faircube.sql.quoting import Predicate

KINDS = ("false-adverse", "false-favourable")


@dataclass(frozen=True)
class Truth:
    """When adverse was deserved. Only the records where `base` holds can be this error.

    With `both` errors that is all whose truth is known, and each kind is then audited apart.
    """

    condition: Condition
    errors: str

    @property
    def base(self) -> Predicate:
        if self.errors == "both":
            return Predicate(self.condition.known, "the truth is known")
        return self.condition.fails if self.errors == "false-adverse" else self.condition.holds


@dataclass(frozen=True)
class Decision:
    """Which records had the adverse decision, and which the favourable one."""

    adverse: Predicate
    favourable: Predicate
    conditions: tuple[Condition, ...]
    truth: Truth | None
    # Under --compare, the other decision must be known as well.
    also_known: str | None = None

    @property
    def lets_off(self) -> bool:
        """Is its error a favour? Fewer of them harm a group, so adverse is still what is judged."""
        return self.truth is not None and self.truth.errors == "false-favourable"

    @property
    def counted(self) -> Predicate:
        """What a1 and a2 count: the adverse decision, or the error that is audited."""
        return self.favourable if self.lets_off else self.adverse

    @property
    def is_one_sided(self) -> bool:
        """Did the user list the values of one decision, and leave the rest to be the other?"""
        first, *others = self.conditions
        return bool(first.values and not others and first.option in ("--adverse", "--favourable"))

    @property
    def kept(self) -> list[str]:
        """The predicates that a record must meet for its decision to be audited."""
        decided = quoting.any_of([self.adverse.sql, self.favourable.sql])
        if len(self.conditions) == 1:
            decided = self.conditions[0].known
        decided = quoting.all_of(filter(None, [decided, self.also_known]))
        return [decided, self.truth.base.sql] if self.truth else [decided]

    @property
    def all_conditions(self) -> tuple[Condition, ...]:
        return (*self.conditions, self.truth.condition) if self.truth else self.conditions

    @property
    def columns(self) -> list[Column]:
        return [column for condition in self.all_conditions for column in condition.columns]


def decision_of(roles: Roles, schema: Schema, *, errors: str | None = None) -> Decision | None:
    """The decision that the user named, if any. Only by `errors` is --errors both taken."""
    if roles.errors == "both" and roles.truth and errors is None:
        raise InputError(
            "--errors both is for measure and discover. Here give false-adverse or "
            "false-favourable, one run for each."
        )
    return read_decision(
        schema, roles.adverse, roles.favourable, roles.truth, errors or roles.errors
    )


def read_decision(
    schema: Schema,
    adverse_if: str | None = None,
    favourable_if: str | None = None,
    deserved_if: str | None = None,
    errors: str | None = None,
) -> Decision | None:
    given = {"--adverse": adverse_if, "--favourable": favourable_if, "--truth": deserved_if}
    adverse, favourable, deserved = (
        read_condition(source, flag, schema) if source else None for flag, source in given.items()
    )
    if errors and not deserved:
        raise InputError("--errors needs --truth: the condition under which adverse was deserved.")
    truth = Truth(deserved, errors or "false-adverse") if deserved else None
    if adverse and favourable:
        return Decision(adverse.holds, favourable.holds, (adverse, favourable), truth)
    if adverse:
        return Decision(adverse.holds, adverse.fails, (adverse,), truth)
    if favourable:
        return Decision(favourable.fails, favourable.holds, (favourable,), truth)
    if truth:
        raise InputError("--truth needs the decision too: give --adverse or --favourable.")
    return None
