"""From the raw cells of text or a sheet to a header and typed columns."""
