"""Fits regressions by passes of SQL sums. Records stay in the database."""
