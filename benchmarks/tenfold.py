"""Runs each command on a table, and on ten times its rows, strata, groups and columns in turn."""

import sys
from pathlib import Path

import inputs
from timing import Side

BASE = {"rows": 30_000, "strata": 20, "groups": 4, "columns": 12}
DENIED = "--protected race --adverse decision=deny"
PAID = "--outcome salary --worse lower"
CONTROLS = "--control score,x0,x1"
COMMANDS = {
    "measure": f"measure {DENIED}",
    "--by": f"measure {DENIED} --by site",
    "--control site": f"measure {DENIED} --control site",
    "a regression": f"measure {DENIED} {CONTROLS},site",
    "an amount": f"measure --protected race {PAID} {CONTROLS},site",
    "--by, --control": f"measure {DENIED} --by site {CONTROLS}",
    "--by, --save": f"measure {DENIED} --by site --save case",
    "discover": f"discover {DENIED}",
    "discover --save": f"discover {DENIED} --save case",
    "count": f"count {DENIED}",
    "inspect": "inspect",
    "proxies": "proxies --protected race",
    "scorecard": "scorecard --protected race --score score --worse lower --cutoff 650 "
    "--truth decision=deny",
    "ll144": "ll144 --favourable decision=grant --sex sex --race race --by site",
    "paygap": "paygap --rules eu --protected sex --outcome salary --category site",
    "indirect": "indirect --protected race=v1 --adverse decision=deny --labelled {file}",
}
# These search to a fixed depth, so that many columns pass the limit on contexts.
REFUSED = {("count", "columns"), ("indirect", "columns")}


def sides(name: str) -> list[Side]:
    """The command on the base table, and then on each larger one."""
    shapes = {"base": BASE} | {part: BASE | {part: 10 * size} for part, size in BASE.items()}
    made = []
    for part, shape in shapes.items():
        file = inputs.shaped(**shape)
        command, *options = (word.format(file=file) for word in COMMANDS[name].split())
        faircube = Path(sys.executable).with_name("faircube")
        refusal = "would finish" if (name, part) in REFUSED else None
        made.append(Side(f"{name}, {part}", [faircube, command, file, *options], refusal=refusal))
    return made


def run() -> None:
    print("\nTen times each part: the ratios of time and of memory to the base (one run)")
    print(f"  {'':<16}{'base':>16}", *(f"{part:>13} " for part in BASE))
    for name in COMMANDS:
        base, *larger = each = sides(name)
        for side in each:
            side.run()
        ratios = (
            f"{x.median / base.median:8.1f}{x.peak_bytes / base.peak_bytes:5.1f}"
            + ("*" if x.refusal else " ")
            for x in larger
        )
        own = f"{base.median:6.1f} s{base.peak_bytes / 1e9:5.2f} GB"
        print(f"  {name:<16}{own}", *ratios, flush=True)
    print("  * Refused.")
