"""The tables of results.md, which are written between its markers."""

import re
from collections.abc import Callable, Iterable, Sequence
from statistics import median

import design
import polars as pl
from experiment import corrected_at
from spread import defined, recorded, spread, supported, with_base_rate

Statistic = Callable[[pl.DataFrame], float]

_CODINGS = [f"`={coding}`" for coding in design.CODINGS]
_A, _LEVEL = design.THRESHOLD, f"{design.LEVEL:.0%}"


def tables(whole: pl.DataFrame, splits: pl.DataFrame, corrections: pl.DataFrame) -> dict[str, str]:
    return {
        "published": _published(whole, splits, corrections),
        "correction": _correction(splits, corrections),
        "extremes": _extremes(recorded(whole)),
        "levels": _levels(supported(whole, design.FULL_SUPPORT)),
        "stages": _stages(splits),
    }


def write(blocks: dict[str, str]) -> None:
    text = design.PAGE.read_text(encoding="utf-8")
    for name, block in blocks.items():
        start, end = f"<!-- {name} -->\n", f"<!-- /{name} -->"
        before, _, after = re.split(f"{start}|{end}", text)
        text = f"{before}{start}{block}\n{end}{after}"
    design.PAGE.write_text(text, encoding="utf-8")


def _published(whole: pl.DataFrame, splits: pl.DataFrame, corrections: pl.DataFrame) -> str:
    models = corrections.filter(stage=corrected_at(0.0))
    test, cpar = splits.filter(stage="recorded"), splits.filter(stage="cpar")
    least = min(design.SUPPORTS)
    rows = [
        [
            f"All loans, support {least}: 5-discriminatory rules at {_LEVEL}",
            "0",
            *_cells(recorded(whole), _reaching("lower", 5)),
        ],
        ["CPAR's rules", "189", *_cells(models, _value(pl.col("rules")))],
        ["CPAR's accuracy, %", "", *_cells(models, _value(100 * pl.col("accuracy_before")), 1)],
        ["Greatest slift in the test set", "20", *_cells(test, _greatest("slift"), 1)],
        ["… in CPAR's output", "less", *_cells(cpar, _greatest("slift"), 1)],
        ["… splits where it is less / more", "", *_moves(test, cpar, _greatest("slift"))],
    ]
    return _table(["figure", "published", *_CODINGS], rows)


def _correction(splits: pl.DataFrame, corrections: pl.DataFrame) -> str:
    published = {
        "Level 0: rules changed": "87",
        "… as % of the rules": "46",
        "… change in accuracy, points": "no loss",
        "10-discriminatory at level 0, before": "122",
        "… after correcting at level 0": "13",
        "… splits with fewer / more such rules": "",
        f"Level {_LEVEL}: rules changed": "",
        f"{_A}-discriminatory at {_LEVEL}, before": "3,236",
        f"… after correcting at {_LEVEL}": "1,317",
        "… splits with fewer / more": "",
    }
    usual, least = (_effects(splits, corrections, support) for support in design.PROXY_SUPPORTS)
    rows = (
        [*names, *first, *second]
        for names, first, second in zip(published.items(), usual, least, strict=True)
    )
    ours = (f"{coding}, proxy support {n}" for n in design.PROXY_SUPPORTS for coding in _CODINGS)
    return _table(["figure", "published", *ours], rows)


def _effects(splits: pl.DataFrame, corrections: pl.DataFrame, support: int) -> list[list[str]]:
    """Our side of each row of the table of corrections."""
    plain, at_level = (corrected_at(level, support) for level in (0.0, design.LEVEL))
    changed, gain = pl.col("changed"), pl.col("accuracy_after") - pl.col("accuracy_before")

    def output(stage: str, count: Statistic) -> list[list[str]]:
        before, after = splits.filter(stage="cpar"), splits.filter(stage=stage)
        return [_cells(before, count), _cells(after, count), _moves(before, after, count)]

    return [
        _cells(corrections.filter(stage=plain), _value(changed)),
        _cells(corrections.filter(stage=plain), _value(100 * changed / pl.col("rules"))),
        _cells(corrections.filter(stage=plain), _value(100 * gain), 2),
        *output(plain, _reaching("slift", 10)),
        _cells(corrections.filter(stage=at_level), _value(changed)),
        *output(at_level, _reaching("lower", _A)),
    ]


def _extremes(rules: pl.DataFrame) -> str:
    usual = supported(rules, design.FULL_SUPPORT)
    subsets = {f"{support} | 0%": supported(rules, support) for support in design.SUPPORTS}
    for rate in design.BASE_RATES[1:]:
        subsets[f"{design.FULL_SUPPORT} | {rate:.0%}"] = with_base_rate(usual, rate)
    lifts = ["elift", "slift", "olift"]
    rows = (
        [
            name,
            *(" / ".join(_cells(kept, count)) for count in (len, _infinite)),
            *(" / ".join(_cells(kept, _greatest(lift), 1)) for lift in lifts),
        ]
        for name, kept in subsets.items()
    )
    return _table(["support", "base rate", "rules", "infinite slift", *lifts], rows)


def _levels(whole: pl.DataFrame) -> str:
    counts = {
        f"{_A}-discriminatory at level 0": _reaching("slift", _A),
        f"{_A}-discriminatory at {_LEVEL}": _reaching("lower", _A),
        "… with infinite slifts too": _with_infinite,
        "… flagged under Holm": _flagged,
    }
    true, shuffled = recorded(whole), whole.filter(stage="shuffled")
    rows = (
        [name, *_cells(true, count), *_cells(shuffled, count)] for name, count in counts.items()
    )
    return _table(["rules", *_CODINGS, *(f"{coding}, shuffled" for coding in _CODINGS)], rows)


def _stages(splits: pl.DataFrame) -> str:
    stages = {"recorded": "test set", "shuffled": "test set, shuffled", "cpar": "CPAR"}
    stages[corrected_at(0.0)] = "CPAR, corrected at level 0"
    stages[corrected_at(design.LEVEL)] = f"CPAR, corrected at {_LEVEL}"
    counts = [_reaching("slift", _A), _infinite, _reaching("lower", _A), _with_infinite, _flagged]
    rows = (
        [coding, name, *(_cells(splits.filter(stage=stage), count)[side] for count in counts)]
        for side, coding in enumerate(_CODINGS)
        for stage, name in stages.items()
    )
    header = [f"slift ≥ {_A}", "infinite slift", f"at {_LEVEL}", "… with infinite", "… under Holm"]
    return _table(["coding", "decisions", *header], rows)


def _reaching(column: str, threshold: float) -> Statistic:
    return lambda rules: int(spread(rules, column, threshold))


def _greatest(column: str) -> Statistic:
    return lambda rules: float(defined(rules, column).to_numpy().max(initial=0))


def _value(expression: pl.Expr) -> Statistic:
    return lambda row: float(row.select(expression).item())


def _infinite(rules: pl.DataFrame) -> float:
    return rules.filter(pl.col("slift").is_infinite()).height


def _with_infinite(rules: pl.DataFrame) -> float:
    return rules.filter(pl.col("lower") >= _A).height


def _flagged(rules: pl.DataFrame) -> float:
    return rules.filter(verdict="flagged").height


def _by_seed(frame: pl.DataFrame, coding: str, statistic: Statistic) -> list[float]:
    seeds = frame["seed"].unique().sort()
    return [statistic(frame.filter(coding=coding, seed=seed)) for seed in seeds]


def _cells(frame: pl.DataFrame, statistic: Statistic, decimals: int = 0) -> list[str]:
    """For each coding, the value; or, if the seeds differ, the median and the range."""
    cells = []
    for coding in design.CODINGS:
        values = _by_seed(frame, coding, statistic)
        middle, least, most = (f"{pick(values):,.{decimals}f}" for pick in (median, min, max))
        cells.append(middle if least == most else f"{middle} ({least} to {most})")
    return cells


def _moves(before: pl.DataFrame, after: pl.DataFrame, statistic: Statistic) -> list[str]:
    cells = []
    for coding in design.CODINGS:
        old, new = (pl.Series(_by_seed(frame, coding, statistic)) for frame in (before, after))
        cells.append(f"{(new < old).sum()} / {(new > old).sum()}")
    return cells


def _table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    head, *body = (f"| {' | '.join(row)} |" for row in (header, *rows))
    return "\n".join([head, "|" + "---|" * len(header), *body])
