"""Readers of Excel and OpenDocument workbooks."""
