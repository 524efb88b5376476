"""From counts to findings."""
