"""Builds SQL and plans cubes. Runs nothing."""
