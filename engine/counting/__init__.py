"""From records to the counts of every frequent context."""
