"""Readers of databases, here and elsewhere."""
