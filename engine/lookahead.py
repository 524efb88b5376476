"""Keeps background work under way while its caller is busy with earlier results."""

from collections import deque
from collections.abc import Iterable, Iterator
from typing import TypeVar

Work = TypeVar("Work")


def looking_ahead(started: Iterable[Work], count: int) -> Iterator[Work]:
    """Taking an item from `started` starts it. Each is given once `count` more have been."""
    waiting: deque[Work] = deque()
    for work in started:
        waiting.append(work)
        if len(waiting) > count:
            yield waiting.popleft()
    while waiting:
        yield waiting.popleft()
