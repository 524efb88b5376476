"""`inspect`: what is in a table, and which column plays which role."""
