"""Readers of Parquet, Delta Lake and Iceberg, on a disk or in a store."""
