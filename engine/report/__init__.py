"""One view of each result, and its rendering for a terminal, as HTML and as Markdown."""
