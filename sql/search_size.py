"""How many frequent contexts some sets of columns hold, from which a search's size is estimated."""

from collections.abc import Sequence

from faircube.sql import quoting
from faircube.sql.encoded import Layout


def frequent_counts_sql(sets: Sequence[Sequence[int]], layout: Layout) -> str:
    """A row for each set."""

    def held(cells: Sequence[int] | None) -> str:
        within = cells and f"outcome // 2 IN ({', '.join(map(str, cells))})"
        return quoting.total(layout.weight, within or None)

    enough = quoting.all_of(f"{held(each.cells)} >= {each.least}" for each in layout.min_supports)
    selects = (
        f"SELECT COUNT(*) AS contexts FROM (SELECT 1 AS one FROM encoded "
        f"WHERE {quoting.all_of(f'c{c} < {layout.sizes[c]}' for c in columns)} "
        f"GROUP BY {', '.join(f'c{c}' for c in columns)} HAVING {enough}) AS frequent"
        for columns in sets
    )
    return "\nUNION ALL ".join(selects)
