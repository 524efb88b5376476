"""How long work reports on itself."""

from collections.abc import Callable, Sequence
from enum import StrEnum

# Called with what is being done now, such as "Counting contexts: 40%".
Progress = Callable[[str], None]


class Step(StrEnum):
    """The steps of a search, in order. A report that starts with one's words begins it."""

    READING = "Reading the source"
    BANDING = "Banding the columns"
    COUNTING = "Counting contexts"
    REFINING = "Refining contexts"
    JUDGING = "Judging contexts"
    CHALLENGING = "Challenging findings"
    SAVING = "Saving the case"

    def at(self, done: float, total: float = 1) -> str:
        return f"{self}: {int(100 * done / total)}%"


def silent(_doing: str) -> None:
    pass


def numbered(progress: Progress, steps: Sequence[Step]) -> Progress:
    """Puts "Step 3 of 5" before each report. One that names no step is part of the last named."""
    place = 1

    def report(doing: str) -> None:
        nonlocal place
        place = next((n for n, step in enumerate(steps, 1) if doing.startswith(step)), place)
        progress(f"Step {place} of {len(steps)}, {doing[0].lower()}{doing[1:]}")

    return report
