-- Plain SQL cannot read this source, so this needs --save-records.
CREATE OR REPLACE TEMP VIEW records AS
SELECT * FROM read_parquet('records.parquet', hive_partitioning = false, can_have_nan = true);

SELECT
  '"sex" = ''Female''' AS protected,
  '"sex" <> ''Female''' AS reference,
  'TRUE' AS context,
  CAST(COALESCE(SUM(CASE WHEN "sex" = 'Female' AND "denied" = 'yes' THEN CAST("people" AS BIGINT) END), 0) AS BIGINT) AS a1,
  CAST(COALESCE(SUM(CASE WHEN "sex" = 'Female' THEN CAST("people" AS BIGINT) END), 0) AS BIGINT) AS n1,
  CAST(COALESCE(SUM(CASE WHEN "sex" <> 'Female' AND "denied" = 'yes' THEN CAST("people" AS BIGINT) END), 0) AS BIGINT) AS a2,
  CAST(COALESCE(SUM(CASE WHEN "sex" <> 'Female' THEN CAST("people" AS BIGINT) END), 0) AS BIGINT) AS n2
FROM records WHERE TRUE;
