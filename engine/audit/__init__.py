"""One audit: its comparisons, their estimates, the one judge, and the table of findings."""
