"""One group's adverse-impact table, as `measure` prints it."""

from __future__ import annotations

from faircube.engine.output.sentences import Narrator, Row, ratio_and_interval
from faircube.engine.output.wording import counted, p_phrase, ratio
from faircube.engine.stats.sensitivity import POWER


def impact_table(row: Row, narrator: Narrator) -> list[tuple[str, str]]:
    """Pairs of a label and its figures."""
    like = row.get("cmh_p") is not None

    def beside(measure: str) -> str:
        raw = ratio(row[measure])
        if f"{measure}_lower" in row:
            raw = ratio_and_interval(row, measure, narrator.level)
        if not like:
            return raw
        return f"{raw:<21} like for like {ratio_and_interval(row, f'mh_{measure}', narrator.level)}"

    deviations = "" if row["z"] is None else f"; {abs(row['z']):.2f} standard deviations"
    entries = [
        (f"{narrator.bad} ratio", beside("slift")),
        ("impact ratio", beside("impact")),
        *[("odds ratio", beside("olift"))] * like,
        ("gap", f"{row['slift_d'] * 100:+.1f} points{deviations}; Fisher {p_phrase(row['p_gap'])}"),
        (
            "shortfall",
            f"{row['shortfall']:,.1f} to the reference's rate; "
            f"{row['shortfall_pooled']:,.1f} to the pooled rate"
            + (f"; {row['mh_shortfall']:,.1f} within strata" if like else ""),
        ),
    ]
    if like:
        alike = ""
        if row["breslow_day_p"] is not None:
            alike = f"; Breslow-Day {row['breslow_day']:.2f}, {p_phrase(row['breslow_day_p'])}"
        entries += [
            ("strata", f"CMH {row['cmh']:.2f}, {p_phrase(row['cmh_p'])}{alike}"),
            ("lost", f"{counted(row['records_lost'], 'record')} in strata with only one side"),
        ]
    if row["changes_to_alter"] is not None:
        changes = counted(row["changes_to_alter"], "changed decision")
        entries.append(("firmness", f"{changes} in this group would alter the verdict"))
    if row["verdict"] == "inconclusive" and not like:
        gap = row["detectable_gap"]
        least = "no gap" if gap is None else f"a gap of {gap * 100:.1f} points"
        entries.append(("power", f"this much data would show {least} with {POWER:.0%} power"))
    return entries
