CREATE OR REPLACE TEMP VIEW records AS
SELECT * FROM (
SELECT
  "sex",
  "region",
  "denied",
  CAST("people" AS BIGINT) AS "people"
FROM (SELECT * FROM read_csv('tallies.csv', auto_detect = false, header = false, skip = 1,
  delim = ',', quote = '"', escape = '"', max_line_size = 2000000, hive_partitioning = false,
  columns = {'sex': 'VARCHAR', 'region': 'VARCHAR', 'denied': 'VARCHAR', 'people': 'VARCHAR'}))
)
WHERE "denied" IS NOT NULL
  AND "sex" IS NOT NULL;

SELECT
  '"sex" = ''Female''' AS protected,
  '"sex" <> ''Female''' AS reference,
  'TRUE' AS context,
  CAST(COALESCE(SUM(CASE WHEN "sex" = 'Female' AND "denied" = 'yes' THEN CAST("people" AS BIGINT) END), 0) AS BIGINT) AS a1,
  CAST(COALESCE(SUM(CASE WHEN "sex" = 'Female' THEN CAST("people" AS BIGINT) END), 0) AS BIGINT) AS n1,
  CAST(COALESCE(SUM(CASE WHEN "sex" <> 'Female' AND "denied" = 'yes' THEN CAST("people" AS BIGINT) END), 0) AS BIGINT) AS a2,
  CAST(COALESCE(SUM(CASE WHEN "sex" <> 'Female' THEN CAST("people" AS BIGINT) END), 0) AS BIGINT) AS n2
FROM records WHERE TRUE;
