"""Says where the packages are. The rest of the build is in pyproject.toml."""

from pathlib import Path

from setuptools import setup

# Type checkers can follow an editable install only if it is one plain folder, as the links under
# src/faircube make it. A checkout without links still installs, from the real folders.
FOLDERS = {"faircube": "src/faircube"} | {f"faircube.{x}": x for x in ("cli", "engine", "sql")}

setup(package_dir={"": "src"} if Path("src/faircube/engine").is_dir() else FOLDERS)
