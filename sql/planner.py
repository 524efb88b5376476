"""Picks the plan for a search."""

from math import comb

from faircube.sql.bitmap import WIDEST
from faircube.sql.encoded import Layout

# A bitmap's cost grows with rows x contexts, and the cube's with the number of sets of columns. So
# the more rows there are, the more sets it takes for bitmaps to pay.
_FEW_ROWS, _SOME_SETS = 50_000, 500
_MOST_ROWS, _MANY_SETS = 200_000, 5_000
_CUBE_DEPTH = 3
_CUBE_COLUMNS = 7
# Past `WIDEST` words, each cell adds to the cost of every context that is tried.
_BITMAP_CELLS = 64


def choose_plan(wanted: str, layout: Layout) -> str:
    """`auto` takes the bitmap plan only for a small table that is searched deeply or is wide."""
    if wanted != "auto":
        return wanted
    is_tiny = layout.rows <= 64 * WIDEST and not layout.weighted
    is_small = layout.rows <= _MOST_ROWS and len(layout.cells) <= _BITMAP_CELLS
    if not (layout.dialect.is_vectorised and (is_tiny or is_small)):
        return "cube"
    columns = len(layout.sizes)
    sets = comb(columns, min(layout.depth, _CUBE_DEPTH))
    is_deep = layout.depth > _CUBE_DEPTH and columns > _CUBE_COLUMNS
    is_wide = layout.depth >= _CUBE_DEPTH and sets > _MANY_SETS
    is_short = layout.depth > 1 and layout.rows <= _FEW_ROWS and sets > _SOME_SETS
    return "bitmap" if is_deep or is_wide or is_short else "cube"
