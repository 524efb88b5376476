"""`indirect` and `proxies`: auditing for a group that the records do not name."""
