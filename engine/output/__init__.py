"""Results as files and as screens."""
