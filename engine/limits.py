"""The sizes past which input is refused. docs/limits.md states each one."""

GROUPS = 2_000
GROUP_COMBINATIONS = 1_000_000
BANDS = 100
STRATA = 100_000
STRATIFIED_CELLS = 20_000_000
COLUMN_SETS = 100_000
CONTEXTS = 3_000_000
BITMAP_WORDS = 100_000_000
COMPARISONS = 30_000_000
EXACT_RECORDS = 100
# Counts pass through 64-bit floats, which hold whole numbers exactly below 9e15.
RECORDS = 10**15
XLSX_ROWS = 1_048_575
