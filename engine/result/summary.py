"""The table `summary`: the figures that were judged, in the same columns for every audit."""

from collections.abc import Callable
from datetime import datetime
from typing import Any

import polars as pl

from faircube.engine.measures import MEASURES, one_way
from faircube.engine.result.data import ResultData
from faircube.engine.result.manifest import Manifest
from faircube.engine.result.sub_audits import sub_audit

_TYPES: dict[str, Any] = {
    "audit": pl.String,
    "run_at": pl.Datetime("us", "UTC"),
    **dict.fromkeys(["id", "outcome", "group", "reference", "context"], pl.String),
    **dict.fromkeys(["n1", "n2"], pl.Int64),
    "scale": pl.String,
    **dict.fromkeys(["raw", "estimate", "lower", "upper", "p"], pl.Float64),
    "significant": pl.Boolean,
    **dict.fromkeys(["verdict", "caution"], pl.String),
}
SCHEMA = pl.Schema(_TYPES)
Columns = dict[str, pl.Expr]
_ENDS = {"estimate": "", "lower": "_lower", "upper": "_upper"}


def summary_of(data: ResultData, audit: str | None = None) -> pl.DataFrame:
    """Give a row for each planned comparison and each headline. `audit` names it in a review."""
    manifest, parts = data.manifest, [pl.DataFrame(schema=SCHEMA)]
    name = audit or manifest.command
    if data.audits is not None:
        return pl.concat([*parts, *(summary_of(x, name) for name, x in data.audits.items())])
    if manifest.audits:
        return pl.concat(
            summary_of(sub_audit(data, each), name).with_columns(
                outcome=f"{each}: " + pl.col("outcome").fill_null("")
            )
            for each in manifest.audits
        )
    subject = data.subject if data.subject and manifest.command == "explain" else manifest
    if reader := _READERS.get(subject.command):
        rows, when = data.detailed, manifest.run_at or manifest.saved
        if manifest.command == "rules correct" and "audit" in data.tables:
            # Its findings are rules. What was judged is the corrected classifier.
            rows = data.tables["audit"].filter(stage="after")
        elif subject.about.search and subject is manifest:
            is_planned = pl.col("context").is_in(subject.about.planned)
            rows = rows.filter(
                is_planned | pl.col("headline") | pl.col("id").is_in(subject.about.baseline)
            )
        shared = {
            "audit": pl.lit(name),
            "run_at": pl.lit(datetime.fromisoformat(when)),
            "outcome": pl.lit(outcome_of(subject)),
            "group": _any("protected", "group"),
        }
        if subject.command == "paygap":
            is_headline = pl.col("category").is_null() & (pl.col("figure") == "median")
            rows = rows.filter(is_headline | (pl.col("figure") == "mean"))
        table = rows.collect()
        for own in reader(table, subject):
            chosen = {x: _any(x) for x in SCHEMA} | shared | own
            chosen |= {name: chosen[name].cast(pl.Float64).round() for name in ("n1", "n2")}
            parts.append(table.with_columns(**chosen).select(SCHEMA.names()).cast(SCHEMA))
    return pl.concat(parts).fill_nan(None)


def outcome_of(manifest: Manifest) -> str | None:
    """Name what its figures are of. Where a group is let off, that is the adverse decision."""
    about = manifest.about
    return about.outcome or (about.adverse if manifest.lets_off else about.counted or about.adverse)


def _any(*names: str) -> pl.Expr:
    """Take the first of these columns that there is and that is known."""
    return pl.coalesce(*(pl.col(f"^{name}$") for name in names), pl.lit(None))


def _of_audit(rows: pl.DataFrame, manifest: Manifest) -> list[Columns]:
    about = manifest.about
    if "observed" in rows:
        share, sides = pl.col("share"), {"n1": pl.col("n"), "n2": pl.col("peers")}
        own = {"outcome": pl.lit("presence"), "reference": pl.lit("benchmark"), "p": _any("p_gap")}
        return [{"scale": pl.lit("share"), "raw": share, "estimate": share, **sides, **own}]
    is_like = pl.lit(bool(about.controls)) | _any("held").is_not_null()
    if manifest.format < 3 and "controlled_verdict" in rows:
        # The complete search of those releases judged the raw counts.
        is_like &= pl.col("verdict").eq_missing(pl.col("controlled_verdict"))

    def judged(raw: Columns, like: str) -> Columns:
        figures = {
            name: pl.when(is_like).then(_any(f"controlled_{like}{end}")).otherwise(raw[name])
            for name, end in _ENDS.items()
        }
        return figures | {"p": pl.when(is_like).then(_any("controlled_p")).otherwise(_any("p_gap"))}

    if about.outcome:
        scale = pl.lit("log_difference" if manifest.settings.get("log") else "difference")
        raw = {"estimate": _any("gap"), "lower": _any("lower"), "upper": _any("upper")}
        return [{"scale": scale, "raw": raw["estimate"], **judged(raw, "gap")}]
    scale, each = _scale(rows, manifest, is_like), {}
    for name in (name for name in MEASURES if name in manifest.thresholds or name == "slift"):
        like = "gap" if one_way(name) == "slift_d" else one_way(name)
        is_judged = _any("measure") == name if "measure" in rows else pl.lit(like == "gap")
        value = _any("value", "gap" if like == "gap" else name, name)
        given = {"estimate": value, "lower": _any("lower"), "upper": _any("upper")}
        raw = {
            k: pl.when(is_judged).then(x).otherwise(_any(name + _ENDS[k])) for k, x in given.items()
        }
        each[name] = {"raw": raw["estimate"], **judged(raw, like)}
    figures = {
        column: pl.coalesce(pl.when(scale == name).then(own[column]) for name, own in each.items())
        for column in each["slift"]
    }
    return [{"scale": scale, **figures}]


def _scale(rows: pl.DataFrame, manifest: Manifest, is_like: pl.Expr) -> pl.Expr:
    """Name the measure that was judged: of the two defaults, the one that is past its threshold."""
    bars = manifest.thresholds
    if len(bars) < 2:
        return pl.lit(next(iter(bars), "slift"))
    slift, impact = (
        pl.when(is_like).then(_any(f"controlled_{name}")).otherwise(_any(name))
        for name in ("slift_lower", "impact_upper")
    )
    is_slift, is_impact = slift >= bars["slift"], (impact < bars["impact"]) & (impact > 0)
    # Where neither is past, it is the ratio of the rates that the audit is told in.
    name, told = ("impact", impact) if manifest.is_favourable else ("slift", slift)
    is_open = pl.col("verdict").is_in(["within", "inconclusive"]) & told.is_not_null()
    return (
        pl.when(is_open)
        .then(pl.lit(name))
        .when((is_like | ("measure" not in rows)) & (is_slift != is_impact))
        .then(pl.when(is_slift).then(pl.lit("slift")).otherwise(pl.lit("impact")))
        .otherwise(_any("measure").fill_null("slift"))
    )


def _interval(name: str) -> Columns:
    figures = {column: _any(name + end) for column, end in _ENDS.items()}
    return {"scale": pl.lit(name), "raw": figures["estimate"], **figures}


def _of_scorecard(rows: pl.DataFrame, _: Manifest) -> list[Columns]:
    own = {"outcome": pl.col("score"), "n1": pl.col("n")}
    return [
        own | _interval(scale) | {x: _any(f"{rate}{x}") for x in ("verdict", "significant")}
        for rate, scale in (("", "impact"), ("fpr_", "fpr_gap"), ("fnr_", "fnr_gap"))
        if f"{rate}verdict" in rows and (not rate or rows[f"{rate}verdict"].count())
    ]


def _of_return(rows: pl.DataFrame, _: Manifest) -> list[Columns]:
    verdict = pl.col("past_threshold").replace_strict({True: "flagged", False: "within"})
    sides = {"group": pl.lit("women"), "reference": pl.lit("men")}
    sides |= {"n1": pl.col("n_women"), "n2": pl.col("n_men")}
    own = {"outcome": pl.format("{} {}", "basis", "figure"), "scale": pl.lit("percent")}
    return [sides | own | {"raw": pl.col("gap"), "estimate": pl.col("gap"), "verdict": verdict}]


def _of_change(rows: pl.DataFrame, _: Manifest) -> list[Columns]:
    own = {name: _any(f"change{end}") for name, end in _ENDS.items()}
    if "figure" not in rows:
        named = {"scale": "scale", "p": "p_change", "verdict": "result"}
        return [own | {k: _any(x) for k, x in (named | {"n1": "n1_new", "n2": "n2_new"}).items()}]
    verdict = pl.when("worsened").then(pl.lit("widened"))
    own |= {"n1": pl.col("n_women_new"), "n2": pl.col("n_men_new"), "verdict": verdict}
    return [_of_return(rows, _)[0] | own | {"raw": own["estimate"]}]


def _of_bounds(_rows: pl.DataFrame, _: Manifest) -> list[Columns]:
    mildest = pl.when(measure="impact").then("bound_upper").otherwise("bound_lower")
    own = {"raw": _any("estimate"), "p": _any("p_value")}
    return [{"scale": pl.col("measure"), "estimate": mildest, **own}]


def _plain(scale: str, **named: str) -> Callable[[pl.DataFrame, Manifest], list[Columns]]:
    """Read a command whose figure is one column. `scale` may be a column too."""

    def read(rows: pl.DataFrame, _: Manifest) -> list[Columns]:
        own = {name: _any(column) for name, column in named.items()}
        return [{"scale": pl.col(scale) if scale == "scale" else pl.lit(scale), **own}]

    return read


_READERS: dict[str, Callable[[pl.DataFrame, Manifest], list[Columns]]] = {
    **dict.fromkeys(["measure", "discover", "rules correct"], _of_audit),
    "scorecard": _of_scorecard,
    "paygap": _of_return,
    "ll144": _plain("impact", raw="impact_ratio", estimate="impact_ratio", n1="applicants"),
    "indirect": _of_bounds,
    "probe": _plain("gain", raw="gain", estimate="gain", n1="k"),
    "compare": _of_change,
}
