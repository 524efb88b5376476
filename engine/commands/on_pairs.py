"""The command that works on two saved cases. Its data is the pair of their folders."""

from faircube.engine.commands.command import Implementation, command
from faircube.engine.commands.on_sources import HEADING


@command("compare", "save fail_on output", "format", "output", "save", "force", "fail_on", *HEADING)
def COMPARE() -> Implementation:
    """Test what changed between two cases that asked the same question.

    Save the same audit of two periods.
    $ faircube measure demo:loans --adverse denied=1 --protected group=B
      --query "FROM source WHERE application <= 15000" --save march
    $ faircube measure demo:loans --adverse denied=1 --protected group=B
      --query "FROM source WHERE application > 15000" --save april

    Did the gap change?
    $ faircube compare march april
    """
    from faircube.engine.commands.compare import IMPLEMENTATION

    return IMPLEMENTATION
