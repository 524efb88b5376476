"""The version of this release, and of its methods."""

VERSION = "0.3.0"
# Raise this whenever the same records and settings can get another verdict or estimate, or are read
# otherwise. Cases of formats 1 and 2 record none.
METHODS = 1
