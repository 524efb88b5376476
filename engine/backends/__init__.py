"""Backends run SQL and know nothing of audits."""
