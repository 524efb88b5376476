"""The road from a source to its findings."""
