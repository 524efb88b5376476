"""Statutory pay returns, and remedies."""
