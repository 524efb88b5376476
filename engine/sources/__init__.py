"""The one place where sources are read."""
