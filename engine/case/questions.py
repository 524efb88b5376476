"""Whether two cases asked the same question, and what else sets them apart."""

import re
import shlex
from collections.abc import Iterator
from dataclasses import fields
from typing import Any

from faircube.engine.errors import InputError, listed
from faircube.engine.result.case import Case
from faircube.engine.result.manifest import Manifest
from faircube.engine.settings.catalogue import flag_of
from faircube.engine.settings.chosen import NO_CLUSTER, REFERENCE_WORDS, Chosen
from faircube.engine.settings.parsers import join_row, split_row

_AS_GIVEN = ("outcome", "log", "truth", "weight", "withdrew")
_OF_RETURNS = ("rules", "outcome", "hours", "category", "full_pay", "weight")
_CHOSEN = [each.name for each in fields(Chosen)]
_JUDGING = ("level", "multiplicity", "interval")
# These can move a count or a verdict, but leave the question as it was.
_TOLD = (
    *("model", "compare", "define", "missing", "by", "protected_depth", "min_group"),
    *("search", "context", "ignore", "depth", "min_support", "min_adverse", "min_base_rate"),
)


def check_comparable(old: Case, new: Case) -> None:
    for case in (old, new):
        _check_usable(case)
    if (old.manifest.command == "paygap") != (new.manifest.command == "paygap"):
        raise InputError("A case of paygap can be compared only with another of paygap.")
    if new.manifest.command == "paygap":
        _check_returns(old, new)
        return
    then, now = question(old.manifest), question(new.manifest)
    # A decision can be spelled in several ways, and the SQL that counted it settles that.
    if (old.recount.adverse, old.recount.kept) == (new.recount.adverse, new.recount.kept):
        then |= {name: now[name] for name in ("adverse", "favourable")}
    sides = {flag_of(name): (then[name], now[name]) for name in then}
    before, after = _definitions(old.manifest), _definitions(new.manifest)
    sides |= {f"--define {x}": (before[x], after[x]) for x in before if x in after}
    if not (then["benchmark"] and now["benchmark"]):
        del sides["--by"]
    if not (then["control"] and now["control"]):
        del sides["--control-method"]
    if not (then["weight"] and now["weight"]):
        then["weight_kind"] = now["weight_kind"]
        del sides["--weight-kind"]
    if told := [_difference(name, *pair) for name, pair in sides.items() if pair[0] != pair[1]]:
        hint = " To pick a period from one file, use --query." * (then["where"] != now["where"])
        mend = "Run one of them again with the other's settings."
        if len(told) == sum(then[name] != now[name] for name in _CHOSEN):
            mend = f"Run the audit of {new.folder} again with {_aligning(then, now)}"
            mend += ", in place of its own." if _was_given(new, then, now) else "."
        raise InputError(
            f"{old.folder} and {new.folder} asked different questions: {'; '.join(told)}. "
            f"{mend}{hint}"
        )


def _check_returns(old: Case, new: Case) -> None:
    then, now = question(old.manifest), question(new.manifest)
    before, after = _definitions(old.manifest), _definitions(new.manifest)
    sides = {flag_of(name): (then[name], now[name]) for name in then}
    sides |= {f"--define {x}": (before[x], after[x]) for x in before if x in after}
    if told := [_difference(name, *pair) for name, pair in sides.items() if pair[0] != pair[1]]:
        raise InputError(
            f"{old.folder} and {new.folder} asked different questions: {'; '.join(told)}. "
            "Run one of them again with the other's settings."
        )


def _aligning(then: dict[str, Any], now: dict[str, Any]) -> str:
    """Spell the options by which the new audit would take what the old one did."""
    before, after = ({x.partition("=")[0] for x in each["reference"]} for each in (then, now))
    # A column for which the old audit named no value had the rest.
    is_open = after - before - set(REFERENCE_WORDS) and not before & set(REFERENCE_WORDS)
    values = {
        "reference": [*then["reference"], *(["rest"] if is_open else [])],
        "cluster": [then["cluster"] or NO_CLUSTER],
        "weight_kind": [then["weight_kind"]],
    }
    unlike = (name for name in _CHOSEN if then[name] != now[name])
    return shlex.join(word for name in unlike for x in values[name] for word in (flag_of(name), x))


def _was_given(new: Case, then: dict[str, Any], now: dict[str, Any]) -> bool:
    given = (new.manifest.settings.get(name) for name in _CHOSEN if then[name] != now[name])
    return any(value not in (None, ["auto"]) for value in given)


def _check_usable(case: Case) -> None:
    manifest = case.manifest
    if manifest.command not in ("measure", "discover", "paygap"):
        raise InputError(
            f"{case.folder} is a case of {manifest.command}. compare takes cases of measure, "
            "discover and paygap."
        )
    if edited := next(case.edits(), None):
        raise InputError(
            f"The case {case.folder} was changed after it was saved ({edited[0]}). Get a new copy."
        )
    if not manifest.settings.get("level") and manifest.command != "paygap":
        raise InputError(f"{case.folder} was run with --level 0, so it has no interval to compare.")


def question(manifest: Manifest) -> dict[str, Any]:
    """The settings that two cases must share, free of their order and of defaults left unsaid."""
    settings, about, chosen = manifest.settings, manifest.about, manifest.chosen
    if manifest.command == "paygap":
        lists = {x: _entries(settings[x]) for x in ("variable", "by", "where")}
        return {x: settings[x] for x in _OF_RETURNS} | lists
    thresholds = [f"{name} at {at:g}" for name, at in sorted(manifest.thresholds.items())]
    return {
        **{x: settings.get(x) or None for x in ("adverse", "favourable", *_AS_GIVEN, *_JUDGING)},
        "worse": manifest.worse,
        "stages": _stages(settings.get("stages")),
        "benchmark": _benchmark(settings),
        # The overall benchmark is a sum over the strata.
        "by": _entries(settings.get("by") or []) if manifest.variant == "benchmark" else None,
        "probability": sorted(
            re.sub(r"\s*=\s*", "=", x.strip())
            for x in settings.get("probability") or settings.get("bisg") or []
        ),
        "protected": _entries(settings.get("protected") or []),
        "reference": chosen.references(settings.get("reference") or []),
        "cluster": manifest.cluster,
        "weight_kind": chosen.weight_kind.replace("either", "survey")
        if settings.get("weight")
        else None,
        "where": sorted(settings.get("where") or []),
        "errors": (settings.get("errors") or "false-adverse") if settings.get("truth") else None,
        "control": sorted(about.controls),
        "control_method": about.estimator
        or [f"{x.about.estimator} for {k}" for k, x in manifest.audits.items() if about.controls]
        or None,
        "measure": None if about.outcome else settings.get("measure"),
        "threshold": settings.get("threshold") if about.outcome else thresholds,
    }


def _stages(given: str | None) -> str | None:
    column, _, values = (given or "").partition("=")
    return given and f"{column.strip()}={join_row([x.strip() for x in split_row(values)])}"


def _benchmark(settings: dict[str, Any]) -> str | None:
    """Its kind. Its figures may differ between periods."""
    kinds = {"shares": "a known share", "counts": "a file of counts"}
    given = settings.get("benchmark")
    if lender := settings.get("peers_of"):
        return f"the peers of {lender}, at {settings['peer_volume']} percent of its volume"
    return given and kinds.get(settings["basis"], f"the peers where {given}")


def _entries(given: list[str]) -> list[str]:
    """Columns can be joined by commas, but a condition's commas are its own."""
    parts = (x.split(",") if re.fullmatch(r"[\w ,]+", x) else [x] for x in given)
    return sorted({each.strip() for part in parts for each in part})


def _definitions(manifest: Manifest) -> dict[str, str]:
    pairs = (entry.partition("=") for entry in manifest.settings.get("define") or [])
    return {name.strip().lower(): sql.strip() for name, _, sql in pairs}


def _difference(name: str, then: object, now: object) -> str:
    def said(value: object) -> str:
        if value is None or value == []:
            return "not given"
        return (
            ", ".join(value) if isinstance(value, list) else "on" if value is True else f"{value}"
        )

    return f"{name} was {said(then)}, and is {said(now)}"


def is_same_input(old: Manifest, new: Manifest) -> bool:
    picks = ("query", "table", "sheet")
    is_same_part = all(old.settings.get(x) == new.settings.get(x) for x in picks)
    return is_same_part and bool(_checksums(old)) and _checksums(old) == _checksums(new)


def _checksums(manifest: Manifest) -> set[str]:
    """Of the records: not of settings, a model, a baseline or a benchmark."""
    apart = [str(manifest.settings.get(name)) for name in ("model", "baseline", "benchmark")]

    def is_records(path: str) -> bool:
        is_apart = any(x.startswith(path) or path.startswith(f"{x}/") for x in apart)
        return not (is_apart or path.lower().endswith(".toml"))

    # An ETag tells only of its own URL.
    objects = {f"{x.url} {x.etag}" for x in manifest.inputs if x.etag}
    return objects | {x.sha256 for x in manifest.inputs if x.sha256 and is_records(x.path or "-")}


def notes_on(old: Manifest, new: Manifest, *, is_shared: bool) -> Iterator[str]:
    if is_same_input(old, new):
        yield (
            "Both cases read the same input, by its checksum. They are not independent samples, "
            "so the intervals and tests of a change do not hold."
        )
    elif _checksums(old) & _checksums(new) and not is_shared:
        yield (
            "The two cases read a file in common, by its checksum. If they share records, they "
            "are not independent samples, and the intervals and tests of a change do not hold."
        )
    if moved := [name for name, cut in old.bands.items() if new.bands.get(name, cut) != cut]:
        is_control = set(moved) & (set(new.about.controls) - set(new.about.numbers))
        yield (
            f"The bands of {listed(moved)} differ, so a group or context made from them may be in "
            "only one case. "
            + ("A control's bands can also move a like-for-like gap. " if is_control else "")
            + "To keep the old bands, run the new audit with --baseline or --bins."
        )
    if old.about.numbers != new.about.numbers:
        yield "The two regressions took different controls as numbers, which can move a gap."
    if "best" in (new.settings.get("reference") or []):
        yield (
            "Each case picked its own best-treated reference. Where they picked differently, a "
            "comparison is in only one of them."
        )
    for name, one, other in (("old", old, new), ("new", new, old)):
        if other.about.search and not one.about.search:
            yield f"The {name} case made no search."
        if one.is_partial:
            yield f"The {name} case was saved with --show or --top, so it lacks some findings."
    shared = (x for x in _TOLD if x in old.settings and x in new.settings)
    # Without a search, --ignore bears only on --challenge.
    shared = (x for x in shared if x != "ignore" or old.command == new.command == "discover")
    pairs = ((flag_of(x), old.settings[x], new.settings[x]) for x in shared)
    if told := [_difference(*each) for each in pairs if each[1] != each[2]]:
        yield f"Settings that differ, and can move a result: {'; '.join(told)}."
    if repeated := old.about.repeated or new.about.repeated:
        yield (
            f"{repeated} looks like a person who appears more than once. If it is, a change looks "
            f"surer than it is: run both audits with --cluster {repeated}."
        )
