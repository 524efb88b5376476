"""Ordinary records with a known truth, on which a plain method goes wrong. See docs/controls.md.

The group is B. It plays no part in the outcome, given the controls, unless a `ratio` is planted.
"""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
import polars as pl
from numpy.random import Generator
from numpy.typing import ArrayLike, NDArray
from scipy.special import expit, logit

Array = NDArray[Any]
# For the true model, and never audited: the log odds or logarithm without bias, and who is harmed.
HIDDEN = ("unbiased", "harmed")
_JOBS = np.array(["eng", "sales", "admin", "support", "ops"])
# By job, in logarithms: its pay, and what a grade adds where each job has its own ladder.
_PAY, _RUNG = np.array([11, 10.8, 10.5, 10.45, 10.6]), np.array([0.19, 0.17, 0.08, 0.07, 0.1])
_SUBPRIME = (0.1, 0.5)


@dataclass(frozen=True)
class Trap:
    """`draw` makes the records, and `options` are all that the auditor adds to the roles.

    Attributes:
        ratio, scale: What is planted, and the column of the findings that should estimate it.
        pocket: The columns and values to which it is confined, if a search is to find them.
        is_diluted: Only some of the group bear it, so the overall estimate is smaller.
        has_raw_gap: The overall gap can be real, so only the contexts below it are judged.
    """

    draw: Callable[..., pl.DataFrame]
    options: Mapping[str, Any] = field(default_factory=dict)
    command: str = "measure"
    ratio: float = 1
    scale: str = "slift"
    pocket: Mapping[str, str] = field(default_factory=dict)
    is_diluted: bool = False
    has_raw_gap: bool = False

    def records(self, seed: int) -> pl.DataFrame:
        planted = {"ratio": self.ratio} if self.ratio != 1 else {}
        return self.draw(np.random.default_rng(seed), **planted)

    @property
    def settings(self) -> dict[str, Any]:
        decision = {} if "outcome" in self.options else {"adverse": "denied"}
        return {"protected": "grp=B", "threads": 1, **decision, **self.options}


def _table(in_b: Array, **columns: ArrayLike) -> pl.DataFrame:
    return pl.DataFrame({"grp": np.where(in_b, "B", "A"), **columns}, nan_to_null=True)


def _denials(
    rng: Generator, in_b: Array, odds: ArrayLike, bias: ArrayLike = 0, **columns: ArrayLike
) -> pl.DataFrame:
    """Decide by these log `odds`, to which the group's records add the `bias`."""
    odds, bias = np.broadcast_to(odds, in_b.shape), in_b * bias
    denied = rng.random(len(in_b)) < expit(odds + bias)
    return _table(in_b, **columns, denied=denied, unbiased=odds, harmed=bias != 0)


def _payroll(
    in_b: Array, level: Array, noise: Array, ratio: float, **columns: ArrayLike
) -> pl.DataFrame:
    pay = np.rint(np.exp(level + noise) * ratio**in_b)
    return _table(in_b, **columns, pay=pay, unbiased=level, harmed=in_b)


def _places(rng: Generator, n: int, *, of_loans: bool = True) -> dict[str, Array]:
    places = {"region": rng.choice([*"NESW"], n)}
    return places | ({"channel": rng.choice(["web", "branch", "broker"], n)} if of_loans else {})


def _applicants(
    rng: Generator, n: int = 10_000, share: float = 0.3, behind: int = 45, usual: int = 715
) -> tuple[Array, Array]:
    """Give the group's members, and credit scores, in which they are `behind`."""
    in_b = rng.random(n) < share
    return in_b, np.rint(usual - behind * in_b + rng.normal(0, 55, n))


def _borrowers(rng: Generator, n: int, share: float = 0.3) -> tuple[Array, Array, Array, Array]:
    """Give the members, and a score, ltv and dti that are all worse for them."""
    in_b, fico = _applicants(rng, n, share, usual=725)
    ltv, dti = np.rint(rng.normal([75 + 9 * in_b, 35 + 4 * in_b], [[12], [8]]))
    return in_b, fico.clip(450, 850), ltv.clip(20, 100), dti


def _jobs(rng: Generator, chance_of_top: Array) -> Array:
    n = len(chance_of_top)
    return np.where(rng.random(n) < chance_of_top, rng.integers(2, size=n), rng.integers(2, 5, n))


def _staff(rng: Generator, n: int) -> tuple[Array, Array, dict[str, Array]]:
    """Give the members, log pay by job and grade, and the columns. B has the lesser of both."""
    in_b = rng.random(n) < 0.45
    job = _jobs(rng, 0.55 - 0.35 * in_b)
    grade = np.rint(rng.normal(3.4 - 0.8 * in_b, 1.5)).clip(1, 7).astype(int)
    columns = {"job": _JOBS[job], "grade": grade, "years": rng.integers(30, size=n)}
    return in_b, _PAY[job] + 0.15 * grade, columns


def _units(rng: Generator, n: int, shares: Array) -> tuple[Array, Array]:
    """Spread records over units that hold these shares of the group. Give members and units."""
    unit = rng.integers(len(shares), size=n)
    return rng.random(n) < shares[unit], unit


def _named(prefix: str, numbers: Array) -> Array:
    return np.char.add(prefix, numbers.astype(str))


def _product_slopes(rng: Generator) -> pl.DataFrame:
    """Cards, which B takes more, go by the score, and car loans by dti."""
    in_b, fico = _applicants(rng)
    n = len(in_b)
    dti, is_card = np.rint(rng.normal(35, 8, n)), rng.random(n) < 0.4 + 0.25 * in_b
    odds = np.where(is_card, (700 - fico) / 35, (dti - 35) / 6) - 1.5
    product = np.where(is_card, "card", "auto")
    return _denials(rng, in_b, odds, fico=fico, dti=dti, product=product, **_places(rng, n))


def _knockouts(rng: Generator, ratio: float = 1, n: int = 10_000) -> pl.DataFrame:
    """Any one of three cut-offs denies."""
    in_b, fico, ltv, dti = _borrowers(rng, n)
    odds = logit(np.where((fico < 640) | (ltv > 95) | (dti > 45), 0.85, 0.05))
    return _denials(rng, in_b, odds, math.log(ratio), fico=fico, ltv=ltv, dti=dti)


def _matrix(rng: Generator) -> pl.DataFrame:
    """Only two cut-offs together deny."""
    in_b, fico, ltv, _ = _borrowers(rng, 20_000, 0.15)
    odds = logit(np.where((fico < 680) & (ltv > 80), 0.8, 0.08))
    return _denials(rng, in_b, odds, fico=fico, ltv=ltv)


def _numbered(rng: Generator, name: str, n: int, units: int) -> pl.DataFrame:
    """A number names the unit, and B is in the harsher ones."""
    harshness = rng.standard_normal(units)
    in_b, unit = _units(rng, n, expit(rng.normal(harshness - 1, 0.7)))
    return _denials(rng, in_b, 0.6 * harshness[unit] - 1.6, **{name: unit + 1})


def _no_score(rng: Generator, odds: float, ratio: float = 1) -> pl.DataFrame:
    """30% of B have no score, and 10% of A. Those have these log `odds`, and bear any bias."""
    in_b, fico = _applicants(rng, behind=30)
    lacks = rng.random(len(in_b)) < 0.1 + 0.2 * in_b
    own = np.where(lacks, odds, (700 - fico) / 50 - 1.6)
    return _denials(rng, in_b, own, lacks * math.log(ratio), fico=np.where(lacks, np.nan, fico))


def _sentinel(rng: Generator) -> pl.DataFrame:
    """No score is written as 0."""
    in_b, fico = _applicants(rng)
    lacks = rng.random(len(in_b)) < 0.04
    return _denials(rng, in_b, np.where(lacks, -1.5, (700 - fico) / 40 - 1.6), fico=fico * ~lacks)


def _by_score(rng: Generator) -> pl.DataFrame:
    in_b, fico = _applicants(rng)
    return _denials(rng, in_b, (700 - fico) / 35 - 1.6, fico=fico, **_places(rng, len(in_b)))


def _job_numbers(rng: Generator, n: int = 3_000) -> pl.DataFrame:
    """A number names each of 60 jobs, and B is in the lower-paid ones."""
    worth = rng.standard_normal(60)
    (in_b, job), years = _units(rng, n, expit(-0.7 * worth)), rng.integers(30, size=n)
    level = 11 + worth[job] / 4 + years / 100
    return _payroll(in_b, level, rng.normal(0, 0.08, n), 1, job=job + 101, years=years)


def _firm(rng: Generator, ratio: float = 1, n: int = 4_000, tails: float = 0) -> pl.DataFrame:
    """Pay multiplies. Its noise is normal, or Student's t with so many degrees of freedom."""
    in_b, level, columns = _staff(rng, n)
    noise = 0.08 * (rng.standard_t(tails, n) if tails else rng.standard_normal(n))
    columns |= _places(rng, n, of_loans=False)
    return _payroll(in_b, level + columns["years"] / 200, noise, ratio, **columns)


def _bonus(rng: Generator, ratio: float, n: int = 4_000) -> pl.DataFrame:
    """B gets a bonus less often, and one of the same size."""
    in_b, _, columns = _staff(rng, n)
    size = rng.lognormal(7 + 0.3 * columns["grade"], 0.4).round(-2)
    paid = rng.random(n) < 0.6 * ratio**in_b
    return _table(in_b, **columns, pay=size * paid, unbiased=np.zeros(n), harmed=in_b)


def _layoffs(rng: Generator) -> pl.DataFrame:
    in_b, _, columns = _staff(rng, 300)
    odds = 0.7 * (columns["job"] == "admin") - 0.3 * (columns["grade"] + 1)
    return _denials(rng, in_b, odds, **columns)


def _new_engineers(rng: Generator, n: int = 3_000) -> pl.DataFrame:
    """B is newer, and more often in the jobs where pay rises fastest."""
    in_b = rng.random(n) < 0.2
    job, years = _jobs(rng, 0.35 + 0.35 * in_b), np.rint(rng.gamma(2, 5.5 - 2.5 * in_b)).clip(0, 40)
    level = _PAY[job] + _RUNG[job] * years / 8
    return _payroll(in_b, level, rng.normal(0, 0.08, n), 1, job=_JOBS[job], years=years)


def _ladders(rng: Generator, ratio: float = 1, n: int = 4_000) -> pl.DataFrame:
    """Each job has its own ladder, and B is low on the flatter ones."""
    in_b = rng.random(n) < 0.2
    job = _jobs(rng, 0.6 - 0.4 * in_b)
    grade = np.rint(rng.normal(3.8 - 1.2 * in_b, 1.5)).clip(1, 7).astype(int)
    level = _PAY[job] + _RUNG[job] * grade
    return _payroll(in_b, level, rng.normal(0, 0.06, n), ratio, job=_JOBS[job], grade=grade)


def _person_months(rng: Generator, people: int = 1_000) -> pl.DataFrame:
    who = np.arange(people).repeat(12)
    values = {"dept": "abcdefgh", "site": "NESW", "band": "xyz"}
    columns = {name: rng.choice([*each], people)[who] for name, each in values.items()}
    in_b, odds = (rng.random(people) < 0.3)[who], rng.normal(-1.5, 2, people)[who]
    return _denials(rng, in_b, odds, employee_id=_named("E", who), **columns)


def _pay_panel(rng: Generator, people: int = 800) -> pl.DataFrame:
    in_b, level, own = _staff(rng, people)
    who, year = np.divmod(np.arange(people * 5), 5)
    own |= {"employee_id": _named("E", np.arange(people)), **_places(rng, people, of_loans=False)}
    columns = {name: each[who] for name, each in own.items() if name != "years"}
    noise = rng.normal(rng.normal(0, 0.1, people)[who], 0.02)
    return _payroll(in_b[who], level[who] + 0.03 * year, noise, 1, year=2020 + year, **columns)


def _officers(rng: Generator, n: int = 10_000) -> pl.DataFrame:
    """Forty officers differ in how harsh they are and, apart from that, in whom they see."""
    in_b, officer = _units(rng, n, expit(rng.normal(-0.8, 1.2, 40)))
    odds = rng.normal(-1.4, 0.7, 40)[officer]
    return _denials(rng, in_b, odds, officer=_named("O", officer), **_places(rng, n))


def _simpson(rng: Generator, n: int = 30_000) -> pl.DataFrame:
    """Each side has its own harsh jobs and its own mild ones."""
    in_b, job = _units(rng, n, np.tile([0.9, 0.9, 0.1, 0.1], 2))
    return _denials(rng, in_b, logit(0.1 + job % 2 * 0.4), job=_named("J", job), **_places(rng, n))


def _survey(rng: Generator, n: int = 8_000) -> pl.DataFrame:
    weight = np.ceil(rng.lognormal(4.4, 0.7, n)).astype(int)
    return _denials(rng, rng.random(n) < 0.3, logit(0.2), PWGTP=weight, **_places(rng, n))


def _let_off(rng: Generator, ratio: float, n: int = 6_000) -> pl.DataFrame:
    """Of those who deserved denial, 30% of A are let off, and fewer of B."""
    in_b, bad = rng.random((2, n)) < [[0.3], [0.4]]
    bias = bad * (logit(0.3) - logit(0.3 * ratio))
    return _denials(rng, in_b, logit(0.1 + 0.6 * bad), bias, bad=bad)


def _three_groups(rng: Generator, ratio: float, n: int = 12_000) -> pl.DataFrame:
    """B and C are both harmed, so each would hide the other's gap."""
    grp = rng.choice([*"ABC"], n, p=[0.25, 0.3, 0.45])
    bias = logit(0.15 * ratio) - logit(0.15)
    return _denials(rng, grp != "A", logit(0.15), bias, grp=grp)


def _weak_pocket(rng: Generator, ratio: float, n: int = 6_000) -> pl.DataFrame:
    places = _places(rng, n)
    inside = (places["region"] == "N") & (places["channel"] == "broker")
    bias = inside * (logit(0.2 * ratio) - logit(0.2))
    return _denials(rng, rng.random(n) < 0.3, logit(0.2), bias, **places)


def _mix_shift(rng: Generator, n: int = 8_000) -> pl.DataFrame:
    """B's rate is 1.6 times A's in each product and period. Only the subprime share moves."""
    period = np.arange(2).repeat(n)
    in_b, is_sub = rng.random(2 * n) < 0.3, rng.random(2 * n) < np.take(_SUBPRIME, period)
    odds = logit(np.where(is_sub, 0.4, 0.08) * 1.6**in_b)
    return _denials(rng, in_b, odds, period=period, product=np.where(is_sub, "sub", "prime"))


def _u_shape(rng: Generator, n: int = 8_000) -> pl.DataFrame:
    """Risk is high at both ends of age, where more of B are."""
    in_b = rng.random(n) < 0.3
    age = np.rint(rng.normal(45, 9 + 5 * in_b)).clip(18, 85)
    return _denials(rng, in_b, ((age - 45) / 17) ** 2 - 2.2, age=age)


def _three_way(rng: Generator, n: int = 10_000) -> pl.DataFrame:
    """Only three conditions together raise the risk."""
    in_b, fico, ltv, dti = _borrowers(rng, n)
    odds = 2.2 * ((fico < 700) & (ltv > 78) & (dti > 36)) - 2
    return _denials(rng, in_b, odds, fico=fico, ltv=ltv, dti=dti)


def _heavy_tail(rng: Generator, n: int = 4_000) -> pl.DataFrame:
    """Pay follows the logarithm of sales, which have a Pareto tail and are lower for B."""
    in_b = rng.random(n) < 0.3
    sales = np.rint((rng.pareto(1.2, n) + 0.05) * 1e5 * 0.6**in_b)
    return _payroll(in_b, 8 + np.log(sales) / 4, 0.08 * rng.standard_t(3, n), 1, sales=sales)


def _boosted(rng: Generator, n: int = 10_000) -> pl.DataFrame:
    """The log odds add up 30 random rules, each of up to three cut-offs, as boosted trees do."""
    in_b, fico, ltv, dti = _borrowers(rng, n)
    risks, odds = np.array([-fico, ltv, dti]), np.full(n, -3.0)
    for _ in range(30):
        used = risks[rng.integers(3, size=3)]
        edges = [[np.quantile(x, rng.uniform(0.1, 0.9))] for x in used]
        odds += rng.exponential(0.3) * (used > edges).all(axis=0)
    return _denials(rng, in_b, odds, fico=fico, ltv=ltv, dti=dti)


def _of_pay(control: str, *, log: bool = True, **more: str) -> dict[str, Any]:
    return {"outcome": "pay", "worse": "lower", "log": log, "control": control, **more}


_FICO, _CREDIT = {"control": "fico"}, {"control": "fico,ltv,dti"}
_CAREER = "job,grade,years"
TRAPS = {
    "product_slopes": Trap(_product_slopes, {"control": "fico,dti,product"}),
    "knockouts": Trap(_knockouts, _CREDIT),
    "knockouts_biased": Trap(_knockouts, _CREDIT, ratio=1.5, scale="olift"),
    "matrix": Trap(_matrix, {"control": "fico,ltv"}),
    "precinct": Trap(
        partial(_numbered, name="precinct", n=10_000, units=77), {"control": "precinct"}
    ),
    "offence_numbers": Trap(
        partial(_numbered, name="offense", n=6_000, units=40), {"control": "offense"}
    ),
    "missing_null": Trap(partial(_no_score, odds=-0.3), _FICO),
    "thin_file": Trap(
        partial(_no_score, odds=-0.7), _FICO, ratio=3, scale="olift", is_diluted=True
    ),
    "sentinel": Trap(_sentinel, _FICO),
    "small_rif": Trap(_layoffs, {"control": "job,grade"}),
    "job_numbers": Trap(_job_numbers, _of_pay("job,years")),
    "new_engineers": Trap(_new_engineers, _of_pay("job,years")),
    "ladders": Trap(_ladders, _of_pay("job,grade")),
    "ladders_hidden": Trap(_ladders, _of_pay("job,grade"), ratio=0.98),
    "small_firm": Trap(partial(_firm, n=200, tails=4), _of_pay(_CAREER)),
    "pay_unlogged": Trap(_firm, _of_pay(_CAREER, log=False)),
    "bonus_zeros": Trap(_bonus, _of_pay("job,grade", threshold="5%"), ratio=35 / 60),
    "false_favourable": Trap(
        _let_off, {"truth": "bad", "errors": "false-favourable"}, ratio=1 / 3, scale="impact"
    ),
    "three_groups": Trap(_three_groups, {"protected": "grp"}, ratio=22 / 15),
    "pay_uniform_ratio": Trap(_firm, _of_pay(_CAREER, log=False), "discover", ratio=0.93),
    "weak_pocket": Trap(
        _weak_pocket, {}, "discover", ratio=1.9, pocket={"region": "N", "channel": "broker"}
    ),
    "simpson": Trap(_simpson, {}, "discover", has_raw_gap=True),
    "officers": Trap(_officers, {}, "discover", has_raw_gap=True),
    "repeats": Trap(_person_months, {}, "discover"),
    "pay_panel": Trap(_pay_panel, _of_pay("job,grade,year"), "discover"),
    "survey": Trap(_survey, {"weight": "PWGTP"}, "discover"),
    "complete_control": Trap(_by_score, {**_FICO, "search": "complete"}, "discover"),
    "mix_shift": Trap(_mix_shift, {"control": "product"}, "compare"),
    # Shapes that were made up after the method, and that it was not tuned to.
    "u_shape": Trap(_u_shape, {"control": "age"}),
    "three_way": Trap(_three_way, _CREDIT),
    "heavy_tail": Trap(_heavy_tail, _of_pay("sales")),
    "boosted": Trap(_boosted, _CREDIT),
    "tiny_firm": Trap(partial(_firm, n=80), _of_pay(_CAREER), ratio=0.95),
}
