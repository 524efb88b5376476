"""Two cases' findings side by side: each gap's change, and which flags came and went."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from faircube.engine.measures import MEASURES
from faircube.engine.result.data import ResultData
from faircube.engine.result.sub_audits import sub_audit
from faircube.engine.stats.change import Quantity, from_interval, harm_of, known, rate
from faircube.engine.stats.multiplicity import adjusted
from faircube.engine.stats.tables import Bools, Floats
from faircube.engine.stats.verdicts import Caution

# Each family's part of alpha. They add up to 1, so that alpha bounds any false change at all.
BUDGET = {"overall": 0.6, "strata": 0.2, "searched": 0.1, "shares": 0.1}
KEYS = ("id", "protected", "reference", "context")
SIDES = ("old", "new")
# The old audit and the new, by their step or kind of error. A case's only audit is named "".
Audits = dict[str, tuple[ResultData, ResultData]]
_OF_A_SIDE = ("held", "verdict", "headline", "a1", "n1", "a2", "n2", "slift", "caution")
_READ = {
    **dict.fromkeys(["a1", "n1", "a2", "n2", "clusters"], pl.Int64),
    **dict.fromkeys(["verdict", "mh_verdict", "caution"], pl.String),
    **dict.fromkeys(["headline", "trusted"], pl.Boolean),
    **dict.fromkeys(["share", "design_effect", "gap", "lower", "upper", "mean2"], pl.Float64),
    **dict.fromkeys(["p1", "p2", "worth"], pl.Float64),
    **{f"{x}{end}": pl.Float64 for x in ("slift", "impact") for end in ("", "_lower", "_upper")},
    **{
        f"controlled_{name}{end}": pl.Float64
        for name in ("gap", "slift", "impact", "olift")
        for end in ("", "_lower", "_upper")
    },
}
# The later cautions doubt a flag, and leave the estimate and its error standing.
_HOLDING_BACK = [each.name.lower() for each in Caution if each <= Caution.FEW_EVENTS]


@dataclass(frozen=True)
class _Side:
    """One case's rows, lined up with the other's. A row that it lacks is null."""

    data: ResultData
    rows: pl.DataFrame
    scale: str
    level: float

    def _floats(self, *columns: str | pl.Expr) -> list[Floats]:
        return [self.rows.select(x).to_series().cast(float).to_numpy() for x in columns]

    @property
    def is_small(self) -> pl.Series:
        least = self.data.manifest.settings.get("min_group") or 1
        return self.rows.select(pl.min_horizontal("n1", "n2") < least).to_series().fill_null(False)

    def rates(self) -> list[Quantity]:
        manifest = self.data.manifest
        if manifest.variant == "benchmark":
            spread = pl.col("design_effect").fill_null(1)
            p1, p2, n1, n2 = self._floats(
                "p1", "p2", pl.col("n1") / spread, pl.col("worth") / spread
            )
            is_known = manifest.settings["basis"] == "shares"
            return [rate(p1 * n1, n1), known(p2) if is_known else rate(p2 * n2, n2)]
        effect = self._floats("design_effect")[0] if manifest.allows_for else 1
        a1, n1, a2, n2 = self._floats("a1", "n1", "a2", "n2")
        sides = ((a, np.where(n > 0, n, np.nan)) for a, n in ((a1, n1), (a2, n2)))
        return [rate(a / effect, n / effect, self._freedom()) for a, n in sides]

    def _freedom(self) -> Floats | None:
        manifest = self.data.manifest
        units = ["clusters"] * bool(manifest.allows_for)
        units += ["n1", "n2"] * bool(manifest.about.outcome)
        return self._floats((pl.min_horizontal(units) - 1).clip(1))[0] if units else None

    def _saved(self, name: str) -> Quantity:
        """A figure with its saved interval. A ratio is logged."""
        prefix = "" if name == "gap" else f"{name}_"
        limits = [pl.col(x) for x in (name, f"{prefix}lower", f"{prefix}upper")]
        limits = limits if name.endswith("gap") else [x.log() for x in limits]
        is_known = pl.all_horizontal(x.is_finite() for x in limits)
        values = self._floats(*(pl.when(is_known).then(x) for x in limits))
        return from_interval(values, self.level, self._freedom())

    def ratio(self, measure: str) -> Quantity:
        """The logarithm of a raw ratio, which rises with the group's rate."""
        if self.data.manifest.variant == "probability":
            is_impact = measure == "impact"
            saved = self._saved("impact" if is_impact else "slift")
            return known(0 * saved.value) - saved if is_impact else saved
        group, reference = self.rates()
        if measure == "impact":
            return reference.complement().logged() - group.complement().logged()
        if measure == "olift":
            return group.log_odds() - reference.log_odds()
        return group.logged() - reference.logged()

    def gap(self) -> Quantity:
        """By the case's own method: controls, an amount or clusters are never undone."""
        about = self.data.manifest.about
        if about.controls:
            is_ratio = not about.outcome and self.scale != "rate"
            return self._saved(f"controlled_{self.scale[4:] if is_ratio else 'gap'}")
        if about.outcome or self.data.manifest.variant == "probability":
            return self._saved("gap")
        group, reference = self.rates()
        return group - reference

    @property
    def is_held_back(self) -> pl.Series:
        held, manifest = pl.col("caution").is_in(_HOLDING_BACK), self.data.manifest
        if manifest.allows_for:
            # Strata cannot allow for survey weights, so their saved interval is too narrow.
            held |= pl.col("design_effect").is_null()
        if manifest.about.controls:
            held |= ~pl.col("trusted")
        elif manifest.allows_for and not manifest.about.outcome and manifest.variant != "benchmark":
            # A rate of 0 or 1 shows no spread, so the design effect says nothing of that side.
            held |= pl.any_horizontal(pl.col(f"a{x}") % pl.col(f"n{x}") == 0 for x in "12")
        return self.rows.select(held.fill_null(False)).to_series()


def audits_of(old: ResultData, new: ResultData) -> Audits:
    """Pair the cases' audits. One that a case could not make stands there with no rows."""

    def own(data: ResultData, other: ResultData, name: str) -> ResultData:
        if name in data.manifest.audits:
            return sub_audit(data, name)
        theirs = sub_audit(other, name)
        return replace(theirs, tables={key: x.clear() for key, x in theirs.tables.items()})

    names = new.manifest.audits | old.manifest.audits
    return {x: (own(old, new, x), own(new, old, x)) for x in names} or {"": (old, new)}


def of_each(
    audits: Audits, table: Callable[[ResultData, ResultData], pl.DataFrame]
) -> pl.DataFrame:
    """Join the tables of all the pairs, with a first column that names each, if it has a name."""
    return pl.concat(
        table(old, new).select(
            *[pl.lit(name).alias(new.manifest.audit_column)] * bool(name), pl.all()
        )
        for name, (old, new) in audits.items()
    )


def _of_benchmark(rows: pl.LazyFrame) -> pl.LazyFrame:
    """Restate a share and its benchmark as two rates. `worth` is the peers' effective number."""
    share, peers = pl.col("benchmark"), pl.col("peers")
    is_overall = pl.col("context") == "TRUE"
    # Over strata the peers are weighted by our own mix, and so can be worth far fewer.
    n = pl.when(~is_overall & share.is_not_null()).then(pl.col("n").cast(float))
    part, spread = (n / n.sum()) ** 2 / peers, share * (1 - share)
    worth = pl.min_horizontal(
        peers,
        (1 / part.sum()).over("protected"),
        (spread / (part * spread).sum().over("protected")).fill_nan(None),
    )
    return rows.select(
        pl.exclude("share", "lower", "upper"),
        **{"a1": "observed", "n1": "n", "p1": "share", "slift": "ratio"},
        **{"a2": "peers_observed", "n2": "peers", "p2": "benchmark"},
        reference=pl.lit("the benchmark"),
        worth=pl.when(peers > 0).then(pl.when(is_overall).then(worth).otherwise(peers)),
    )


def _of_errors(rows: pl.LazyFrame) -> pl.LazyFrame:
    """Restate the figures of the adverse decision as those of the favours that a1 and a2 count."""
    turned = {"slift": pl.col("impact")}
    if "controlled_gap" in rows.collect_schema():
        for end, other in (("", ""), ("_lower", "_upper"), ("_upper", "_lower")):
            turned[f"controlled_slift{end}"] = pl.col(f"controlled_impact{end}")
            turned[f"controlled_impact{end}"] = pl.col(f"controlled_slift{end}")
            turned[f"controlled_olift{end}"] = 1 / pl.col(f"controlled_olift{other}")
            turned[f"controlled_gap{end}"] = -pl.col(f"controlled_gap{other}")
    return rows.with_columns(**turned)


def rows_of(data: ResultData) -> pl.LazyFrame:
    """The same columns from any case. `held` says how it came by each row."""
    about, rows = data.manifest.about, data.detailed
    rows = _of_errors(rows) if data.manifest.lets_off else rows
    if data.manifest.variant == "benchmark":
        rows = _of_benchmark(rows)
    elif data.manifest.variant == "probability":
        rows = rows.with_columns(pl.col("n1", "n2").round(), protected="group")
    has, is_planned = rows.collect_schema(), pl.col("context").is_in(about.planned)
    rows = rows.select(
        *KEYS,
        *((pl.col(x) if x in has else pl.lit(None)).cast(to).alias(x) for x, to in _READ.items()),
        held=pl.when(is_planned).then(pl.lit("planned")).otherwise(pl.lit("searched")),
    )
    if about.controls:
        rows = rows.with_columns(slift="controlled_slift")
    if search := about.search:
        share = pl.col("share").fill_null(1 / max(search.tested, 1))
        rows = rows.with_columns(share=pl.when(~is_planned).then(share))
        if about.controls and search.confirmed is None:
            # The verdicts of a complete search by strata are raw.
            rows = rows.with_columns(
                verdict=pl.when(is_planned).then("verdict").otherwise("mh_verdict")
            )
    return rows.with_columns(pl.col("headline").fill_null(False))


def changes(audits: Audits, level: float, paired: pl.DataFrame) -> pl.DataFrame:
    """A row for each comparison that either case planned or flagged. All share one budget.

    `paired` has the `error` and `freedom` of each change that is of the same people, by `id`.
    """
    frame = of_each(audits, lambda old, new: _tested(old, new, level, paired))
    frame = frame.with_columns(_adjusted(frame, len(audits)))
    frame = frame.with_columns(result=pl.coalesce("result", _result(level)))
    frame = frame.with_columns(worsened=_is_worsened()).drop("is_scaled", "share", "harm")
    is_headline = (pl.col("headline_old") | pl.col("headline_new")).fill_null(False)
    is_searched = pl.col("kind") == "searched"
    frame = frame.sort(is_searched, is_searched & ~is_headline, maintain_order=True)
    return frame.select("id", pl.exclude("id"))


def _tested(old: ResultData, new: ResultData, level: float, paired: pl.DataFrame) -> pl.DataFrame:
    """Test each change of one pair of audits alone."""
    both, scale = [rows_of(old), rows_of(new)], _scale(old, new)
    is_wanted = (pl.col("held") == "planned") | (pl.col("verdict") == "flagged")
    wanted = pl.concat(x.filter(is_wanted).select(KEYS) for x in reversed(both))
    keys = wanted.unique("id", keep="first", maintain_order=True).collect()

    def side(data: ResultData, rows: pl.LazyFrame) -> _Side:
        own = rows.filter(pl.col("id").is_in(keys["id"].implode())).drop(KEYS[1:]).collect()
        own = own.with_columns(pl.col("headline").any().over("id")).unique("id", keep="first")
        own = keys.join(own, on="id", how="left", maintain_order="left")
        return _Side(data, own, scale, level)

    then, now = side(old, both[0]), side(new, both[1])
    frame, gaps = keys.with_columns(scale=pl.lit(scale)), [then.gap(), now.gap()]
    for name, one, gap in zip(SIDES, (then, now), gaps, strict=True):
        frame = frame.hstack(one.rows.select(pl.col(_OF_A_SIDE).name.suffix(f"_{name}")))
        if new.manifest.variant == "benchmark":
            frame = frame.with_columns(one.rows["p2"].alias(f"benchmark_{name}"))
        frame = frame.hstack(_columns(f"gap_{name}", gap.value, *gap.interval(level)))
    errors = keys.join(paired, on="id", how="left", maintain_order="left")
    apart, is_paired = gaps[1] - gaps[0], errors["error"].is_not_null()
    change = apart.with_error(errors["error"].to_numpy(), errors["freedom"].to_numpy())
    untested = (
        pl.when(pl.col("held_new").is_null())
        .then(pl.lit("only in old"))
        .when(pl.col("held_old").is_null())
        .then(pl.lit("only in new"))
        .when(then.is_small | now.is_small)
        .then(pl.lit("too small"))
        .when(then.is_held_back | now.is_held_back | pl.Series(np.isnan(change.value)))
        .then(pl.lit("not tested"))
    )
    tests = _columns("change", change.value, *change.interval(level)).with_columns(
        *_slift_ratio(then, now, level), p_change=pl.Series(change.two_sided()), paired=is_paired
    )
    tests = tests.with_columns(pl.when(~is_paired).then(pl.col("^slift_ratio_(lower|upper)$")))
    frame = frame.hstack(tests).with_columns(result=untested, kind=_kind(), status=_status())
    frame = frame.with_columns(pl.when(pl.col("result").is_null()).then(pl.col(tests.columns)))
    frame = frame.with_columns(
        _similar(frame),
        is_scaled=pl.Series(_is_scaled(then, now, apart, change, level)),
        share=np.fmax(*(x.rows["share"].to_numpy() for x in (then, now))),
        harm=harm_of(new.manifest.worse, new.manifest.settings.get("errors"), scale),
        **dict.fromkeys(["worsened", "p_adjusted"]),
    )
    first = [*KEYS, "kind", "result", "worsened", "status", "scale", "gap_old", "gap_new"]
    first += [*tests.columns, "p_adjusted"]
    return frame.select(*first, pl.exclude(first))


def _scale(old: ResultData, new: ResultData) -> str:
    if new.manifest.about.outcome:
        return "log_amount" if new.manifest.settings.get("log") else "amount"
    measure = _judged(old, new)
    if not (measure and new.manifest.about.controls):
        return "rate"
    # A gap in points follows the mix of the controls, though each stratum's ratio stays.
    has_it = all(f"controlled_{measure}" in x.detailed.collect_schema() for x in (old, new))
    return f"log_{measure if has_it else 'slift'}"


def _judged(old: ResultData, new: ResultData) -> str | None:
    """The ratio that the audits judged, of what a1 and a2 count. None if it was a difference."""
    if new.manifest.variant == "benchmark":
        return "slift"
    if not (name := new.manifest.settings.get("measure")):
        # Of the two defaults, that of the rarer decision is the first to reach its threshold.
        rows = pl.concat(rows_of(x).filter(context="TRUE") for x in (old, new)).collect()
        a1, a2 = (pl.coalesce(f"a{x}", pl.col(f"p{x}") * pl.col(f"n{x}")) for x in "12")
        is_common = rows.select(2 * (a1 + a2).sum() > (pl.col("n1") + pl.col("n2")).sum()).item()
        return "impact" if is_common else "slift"
    measure = MEASURES[name]
    if measure.is_difference or measure.base == "olift":
        return None if measure.is_difference else "olift"
    return "impact" if measure.lower_is_worse != new.manifest.lets_off else "slift"


def _is_scaled(then: _Side, now: _Side, apart: Quantity, change: Quantity, level: float) -> Bools:
    """Could a change in a difference be only that of all the rates, or amounts, alike?"""
    about, settings = now.data.manifest.about, now.data.manifest.settings
    is_absolute = settings.get("threshold") and not isinstance(settings["threshold"], str)
    if about.outcome and not (settings.get("log") or is_absolute):
        growth = (now.rows["mean2"] / then.rows["mean2"]).to_numpy()
        # A mean that is near 0, or changes its sign, is no scale.
        scaled = np.where(np.abs(np.log2(growth)) < 1, growth - 1, 0) * then.gap().value
        lower, upper = change.interval(level)
        return np.where(change.value > 0, lower <= scaled, upper >= scaled)
    if about.controls or about.outcome or not (measure := _judged(then.data, now.data)):
        return np.zeros(len(change.value), dtype=bool)
    ratio = now.ratio(measure) - then.ratio(measure)
    # Pairing is taken to narrow the ratio's interval as it narrows the gap's.
    narrowing = np.subtract(*change.interval(level)) / np.subtract(*apart.interval(level))
    lower, upper = (ratio.value + narrowing * (x - ratio.value) for x in ratio.interval(level))
    return np.where(change.value > 0, lower <= 0, upper >= 0)


def _columns(name: str, value: Floats, lower: Floats, upper: Floats) -> pl.DataFrame:
    columns = {name: value, f"{name}_lower": lower, f"{name}_upper": upper}
    return pl.DataFrame(columns, nan_to_null=True)


def _slift_ratio(then: _Side, now: _Side, level: float) -> pl.DataFrame:
    """Only raw counts of independent records give it an interval."""
    manifest = now.data.manifest
    if manifest.about.controls or manifest.about.outcome or manifest.allows_for:
        ratio = (now.rows["slift"] / then.rows["slift"]).to_numpy()
        none = np.full(len(ratio), np.nan)
        ratio = np.where(np.isfinite(ratio) & (ratio > 0), ratio, np.nan)
        return _columns("slift_ratio", ratio, none, none)
    change = now.ratio("slift") - then.ratio("slift")
    return _columns("slift_ratio", *map(np.exp, (change.value, *change.interval(level))))


def _kind() -> pl.Expr:
    is_searched = (pl.col("held_old") == "searched") | (pl.col("held_new") == "searched")
    return pl.when(is_searched).then(pl.lit("searched")).otherwise(pl.lit("planned"))


def _status() -> pl.Expr:
    then, now = (pl.col(f"verdict_{side}") == "flagged" for side in SIDES)
    return (
        pl.when(then & now)
        .then(pl.lit("persists"))
        .when(now)
        .then(pl.lit("new"))
        .when(then)
        .then(pl.lit("no longer shown"))
    )


def holm(p: Floats, family: str) -> Floats:
    """Within the family's part of alpha. NaN is no test."""
    is_tested, result = ~np.isnan(p), np.full(len(p), np.nan)
    result[is_tested] = adjusted(p[is_tested], "holm", int(is_tested.sum()))
    return np.asarray(np.minimum(result / BUDGET[family], 1))


def _adjusted(frame: pl.DataFrame, audits: int) -> pl.Series:
    p, is_planned = frame["p_change"].to_numpy(), (frame["kind"] == "planned").to_numpy()
    # A search picked these for their gaps, so each pays for all that either search could pick.
    share = frame["share"].to_numpy() / (2 * audits) * BUDGET["searched"]
    searched = np.minimum(p / np.maximum(share, 1e-300), 1)
    is_overall = (frame["context"] == "TRUE").to_numpy()
    overall = holm(np.where(is_planned & is_overall, p, np.nan), "overall")
    strata = holm(np.where(is_planned & ~is_overall, p, np.nan), "strata")
    planned = np.where(is_overall, overall, strata)
    return pl.Series("p_adjusted", np.where(is_planned, planned, searched), nan_to_null=True)


def _result(level: float) -> pl.Expr:
    """A gap whose own interval holds 0 has no side, so it cannot be said to have reversed."""
    then, now = pl.col("gap_old"), pl.col("gap_new")
    was_shown, is_shown = (pl.col(f"gap_{x}_lower") * pl.col(f"gap_{x}_upper") > 0 for x in SIDES)
    keeps_side = then * now >= 0
    return (
        pl.when(pl.col("p_adjusted").fill_null(1) > 1 - level)
        .then(pl.lit("no change shown"))
        .when("is_scaled")
        .then(pl.lit("not as a ratio"))
        .when(~keeps_side & was_shown & is_shown)
        .then(pl.lit("reversed"))
        .when((now.abs() > then.abs()) & (keeps_side | is_shown))
        .then(pl.lit("widened"))
        .when((now.abs() < then.abs()) & (keeps_side | was_shown))
        .then(pl.lit("narrowed"))
        .otherwise(pl.lit("moved"))
    )


def _is_worsened() -> pl.Expr:
    """Is a gap against the group shown to have widened, or to have taken the place of another?"""
    result, is_shown = pl.col("result"), pl.col("gap_new_lower") * pl.col("gap_new_upper") > 0
    is_wider = result.is_in(["widened", "reversed"]) | ((result == "moved") & is_shown)
    return (is_wider & (pl.col("harm") * pl.col("gap_new") > 0)).fill_null(False)


def _similar(frame: pl.DataFrame) -> pl.Series:
    """For a headline of one case, the other's best headline for that group on the same columns."""

    def key(row: dict[str, str]) -> tuple[str, str, frozenset[str]]:
        quoted = re.findall(r""""(?:[^"]|"")*"|'(?:[^']|'')*'""", row["context"])
        return row["protected"], row["reference"], frozenset(x for x in quoted if x[0] == '"')

    then, now = (pl.col(f"headline_{side}").fill_null(False) for side in SIDES)
    lone = [frame.filter(x).to_dicts() for x in (then & ~now, now & ~then)]
    similar: dict[str, str | None] = {}
    for own, others in (lone, lone[::-1]):
        best = {key(row): row["id"] for row in reversed(others)}
        similar |= {row["id"]: best.get(key(row)) for row in own}
    return pl.Series("similar", [similar.get(x) for x in frame["id"]], pl.String)
