CREATE OR REPLACE TEMP VIEW records AS
SELECT * FROM (
SELECT * REPLACE (
  NULLIF("postcode", '') AS "postcode",
  NULLIF("purpose", '') AS "purpose",
  NULLIF("p_minority", 'NaN') AS "p_minority",
  NULLIF("denied", '') AS "denied"
) FROM (WITH source AS (
SELECT
  "postcode",
  "purpose",
  CAST("p_minority" AS DOUBLE) AS "p_minority",
  "denied"
FROM (SELECT * FROM read_csv('/data/audit/town.csv', auto_detect = false, header = false, skip = 1,
  delim = ',', quote = '"', escape = '"', max_line_size = 2000000, hive_partitioning = false,
  columns = {'postcode': 'VARCHAR', 'purpose': 'VARCHAR', 'p_minority': 'VARCHAR', 'denied': 'VARCHAR'}))
), "census" AS (
SELECT
  "postcode",
  CAST("minority" AS BIGINT) AS "minority"
FROM (SELECT * FROM read_csv('/data/audit/census.csv', auto_detect = false, header = false, skip = 1,
  delim = ',', quote = '"', escape = '"', max_line_size = 2000000, hive_partitioning = false,
  columns = {'postcode': 'VARCHAR', 'minority': 'VARCHAR'}))
) SELECT * FROM (SELECT * FROM source JOIN census USING (postcode)))
)
WHERE "denied" IS NOT NULL
  AND (("minority" > 50) OR NOT ("minority" > 50) AND "minority" IS NOT NULL);

SELECT
  '("minority" > 50)' AS protected,
  'NOT ("minority" > 50) AND "minority" IS NOT NULL' AS reference,
  'TRUE' AS context,
  COUNT(CASE WHEN ("minority" > 50) AND "denied" = 'yes' THEN 1 END) AS a1,
  COUNT(CASE WHEN ("minority" > 50) THEN 1 END) AS n1,
  COUNT(CASE WHEN NOT ("minority" > 50) AND "minority" IS NOT NULL AND "denied" = 'yes' THEN 1 END) AS a2,
  COUNT(CASE WHEN NOT ("minority" > 50) AND "minority" IS NOT NULL THEN 1 END) AS n2
FROM records WHERE TRUE;
