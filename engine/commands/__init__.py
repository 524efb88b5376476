"""The commands. Each checks its settings, analyses, and builds a result."""
