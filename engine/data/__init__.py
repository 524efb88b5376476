"""Data shipped with the package; README.md has the credits."""
