"""Picks the plan for a search."""

from math import comb

from faircube.sql.encoded import Layout

# A bitmap's cost grows with rows x contexts, and the cube's with the number of sets of columns.
_BITMAP_ROWS = 200_000
_BITMAP_CELLS = 64
_CUBE_DEPTH = 3
_CUBE_COLUMNS = 7
_CUBE_SETS = 5_000


def choose_plan(wanted: str, layout: Layout) -> str:
    """`auto` takes the bitmap plan only for a small table that is searched deeply or is wide."""
    if wanted != "auto":
        return wanted
    if not layout.dialect.is_vectorised:
        return "cube"
    columns = len(layout.sizes)
    small = layout.rows <= _BITMAP_ROWS and len(layout.cells) <= _BITMAP_CELLS
    deep = layout.depth > _CUBE_DEPTH and columns > _CUBE_COLUMNS
    wide = layout.depth >= _CUBE_DEPTH and comb(columns, _CUBE_DEPTH) > _CUBE_SETS
    return "bitmap" if small and (deep or wide) else "cube"
