"""A result as plain data, whether it is live or was read from a case."""
