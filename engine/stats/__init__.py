"""Statistics on arrays of 2x2 tables."""
