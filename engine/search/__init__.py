"""The search for contexts: screen, refine, confirm, and choose headlines."""
