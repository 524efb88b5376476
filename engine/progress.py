"""How long work reports on itself."""

from collections.abc import Callable

# Called with what is being done now, such as "Counting contexts of 3 items: 40%".
Progress = Callable[[str], None]


def silent(_doing: str) -> None:
    pass
