"""The ledger, in which every record is either used or set aside for a named reason."""

from dataclasses import dataclass

# Why a record is set aside. The first reason that applies is the one recorded.
REASONS = {
    "ragged_row": "in ragged rows",
    "summary_row": "in totals or footnotes",
    "outside_where": "outside --where",
    "purchased": "purchased from another lender",
    "unknown_decision": "with an unknown decision",
    "other_decision": "with neither decision",
    "unknown_outcome": "with an unknown outcome",
    "not_positive": "with an outcome that is too low for --log",
    "unknown_score": "with an unknown score",
    "unknown_truth": "with an unknown truth",
    "other_truth": "that could not be this kind of error",
    "unknown_stage": "with an unknown stage",
    "unlisted_stage": "at a stage that is not listed",
    "not_reached": "that did not reach the step",
    "withdrew": "that withdrew",
    "unknown_side": "that may or may not be a peer's",
    "other_sex": "of another or an unknown sex",
    "unknown_group": "with an unknown group",
    "unknown_share": "with no share or probability",
}
COUNTED_AS_A_VALUE = "for some records, which are counted like any other value"


@dataclass(frozen=True, kw_only=True)
class Ledger:
    """The account of every record: `read` is `used` plus all that are set aside."""

    read: int
    used: int
    set_aside: dict[str, int]
    unknown_groups: dict[str, int]

    def in_words(self, reasons: dict[str, str] = REASONS) -> str:
        aside = [f"{n:,} {reasons[reason]}" for reason, n in self.set_aside.items() if n]
        return f"{self.read:,} read, {self.used:,} used" + (
            f"; set aside: {', '.join(aside)}" if aside else ""
        )
