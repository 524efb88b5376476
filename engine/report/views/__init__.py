"""For each command, `view(data, full)`. The full view says all that the brief one does."""
