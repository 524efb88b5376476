"""The command that works on two saved cases. Its data is the pair of their folders."""

from faircube.engine.commands.command import Implementation, command
from faircube.engine.commands.on_sources import HEADING


@command(
    "compare", "march april --save change", "format", "output", "save", "force", "fail_on", *HEADING
)
def COMPARE() -> Implementation:
    """Test what changed between two cases that asked the same question."""
    from faircube.engine.commands.compare import IMPLEMENTATION

    return IMPLEMENTATION
