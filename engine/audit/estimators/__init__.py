"""The ways to estimate a gap. Each gives arrays and tests, and none gives a verdict."""
