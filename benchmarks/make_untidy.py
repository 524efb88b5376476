#!/usr/bin/env python3
"""Write a CSV of 112 columns, as untidy as the export of a hand-filled form.

    make_untidy.py ROWS OUT.csv

Most columns are tick boxes, many of them seldom ticked. The rest are codes, amounts, dates and
addresses, with blanks, stray spaces and slips of the shift key. Women in the first five districts
are denied an extra quarter of the time.
"""

import sys

import duckdb

BOXES, CODES, AMOUNTS, DATES, ADDRESSES = 64, 18, 14, 2, 10
THEMES = 6


def draw(name: str) -> str:
    """A number from 0 to 1, fixed by the row and the name."""
    return f"(md5_number_lower(range || '{name}') % 1000003 / 1000003)"


def one_of(name: str, values: int) -> str:
    """The first values are much the commonest."""
    return f"CAST(floor(pow({values + 1}, {draw(name)})) AS INTEGER)"


def often_blank(name: str, cell: str, share: float) -> str:
    return f"if({draw(f'{name} blank')} < {share}, ' ', CAST({cell} AS VARCHAR))"


def columns() -> dict[str, str]:
    risk = f"0.1 + 0.3 * {draw('theme 0')} + if(sex = 'female' AND district <= 5, 0.25, 0)"
    made = {
        "form_id": "range",
        "district": f"1 + CAST(floor(70 * {draw('district')}) AS INTEGER)",
        "sex": f"if({draw('sex')} < 0.45, 'female', 'male')",
        "decision": f"if({draw('decision')} < {risk}, 'deny', 'grant')",
    }
    for index in range(BOXES):
        name, share = f"box{index}", 0.5 * 0.945**index
        # Boxes of one theme tend to be ticked together.
        chance = f"{3 * share} * pow({draw(f'theme {index % THEMES}')}, 2)"
        made[name] = f"if({draw(name)} < {chance}, 'Y', '{'N' if index % 7 else ' '}')"
    for index in range(CODES):
        name = f"code{index}"
        made[name] = often_blank(name, f"'K' || {one_of(name, 4 + 2 * index)}", index % 4 / 5)
    for index in range(AMOUNTS):
        name = f"amount{index}"
        made[name] = often_blank(name, one_of(name, 30 * 2 ** (index % 8)), index % 3 / 8)
    for index in range(DATES):
        day = f"DATE '2024-01-01' + CAST(365 * {draw(f'day{index}')} AS INTEGER)"
        made[f"day{index}"] = f"strftime({day}, '%m/%d/%Y')"
    for index in range(ADDRESSES):
        name = f"address{index}"
        slip = draw(f"{name} slip")
        road = f"CASE WHEN {slip} < 0.02 THEN ' MILL RD' WHEN {slip} < 0.04 THEN '  Mill Rd ' "
        road += "ELSE ' Mill Rd' END"
        made[name] = often_blank(name, f"{one_of(name, 400 + 500 * index)} || {road}", index / 11)
    return made


def main(rows: int, path: str) -> None:
    selected = ", ".join(f"{sql} AS {name}" for name, sql in columns().items())
    duckdb.execute("SET enable_progress_bar = false")
    duckdb.execute(f"COPY (SELECT {selected} FROM range({rows})) TO '{path}' (FORMAT csv)")


if __name__ == "__main__":
    main(int(sys.argv[1]), sys.argv[2])
