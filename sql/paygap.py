"""The figures of a statutory pay return.

They read the working table `employees`: a row's `employer`, `category` and weight `w`, whether it
is a woman's (`g`), and its amounts.
"""

from collections.abc import Sequence

from faircube.sql import quoting

_SIDES = {"women": "g", "men": "(1 - g)"}


def ranked_sql(amount: str) -> str:
    """For each employer and sex: counts, sums, exact medians, and who is in each quarter.

    A median is given of all, and of those who got anything. Rows with no amount are left out.
    """
    figures = []
    for side in _SIDES:
        figures += [f"MAX(all_{side}) AS n_{side}", f"MAX(all_{side} - none_{side}) AS paid_{side}"]
        figures.append(f"SUM(x * {side}) AS sum_{side}")
        for name, start in (("median", "0"), ("median_paid", f"none_{side}")):
            middle = f"{side} > 0 AND 2 * upto_{side} {{}} all_{side} + {start}"
            ends = (f"MIN(CASE WHEN {middle.format(sign)} THEN x END)" for sign in (">=", ">"))
            figures.append(f"({' + '.join(ends)}) * 5e-1 AS {name}_{side}")
    # Quarters hold whole people. Those left over go to the first, the third and then the second.
    quarter = "FLOOR((all_women + all_men) * 25e-2)"
    over = f"(all_women + all_men - 4 * {quarter})"
    ends_of = [f"LEAST({over}, 1)", f"FLOOR(({over} + 1) * 5e-1)", over]
    for at, more in enumerate(ends_of, start=1):
        end, tied = f"({at} * {quarter} + {more})", "(women + men)"
        within = f"LEAST(GREATEST({end} - (upto_women + upto_men - {tied}), 0), {tied})"
        figures += [
            f"MAX({end}) AS end{at}",
            f"SUM(FLOOR({within} * women / {tied} + 5e-1)) AS women{at}",
        ]
    running = (
        f"SUM({x}) OVER (PARTITION BY employer ORDER BY x NULLS FIRST) AS upto_{x}, "
        f"SUM({x}) OVER (PARTITION BY employer) AS all_{x}, "
        f"SUM(CASE WHEN x = 0 THEN {x} ELSE 0 END) OVER (PARTITION BY employer) AS none_{x}"
        for x in _SIDES
    )
    counts = (f"CAST(SUM(w * {on}) AS DOUBLE) AS {side}" for side, on in _SIDES.items())
    return f"""\
SELECT employer,{quoting.lines(figures)}
FROM (
  SELECT *, {", ".join(running)} FROM (
    SELECT employer, x, {", ".join(counts)}
    FROM (SELECT employer, g, w, {amount} AS x FROM employees) AS own
    WHERE x IS NOT NULL GROUP BY employer, x
  ) AS amounts
) AS ranked GROUP BY employer"""


def categories_sql(amounts: Sequence[str]) -> str:
    """For each employer, category and sex: the count, and the sum of each amount in turn."""
    sums = (
        f"CAST(SUM(w * {on} * {x}) AS DOUBLE) AS {name}_{side}"
        for name, x in [("n", "1"), *((f"sum{at}", x) for at, x in enumerate(amounts))]
        for side, on in _SIDES.items()
    )
    keys = "employer, category"
    return f"SELECT {keys},{quoting.lines(sums)}\nFROM employees GROUP BY {keys}"
