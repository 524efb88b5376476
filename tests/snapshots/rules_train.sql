-- Plain SQL cannot read this source, so this needs --save-records.
CREATE OR REPLACE TEMP VIEW records AS
SELECT * FROM read_parquet('records.parquet', hive_partitioning = false, can_have_nan = true);
