CREATE OR REPLACE TEMP VIEW records AS
SELECT * FROM (
SELECT *, NULLIF((1 - "p_minority"), 'NaN') AS "p_other" FROM (
SELECT
  "postcode",
  "purpose",
  CAST("p_minority" AS DOUBLE) AS "p_minority",
  "denied"
FROM (SELECT * FROM read_csv('/data/audit/town.csv', auto_detect = false, header = false, skip = 1,
  delim = ',', quote = '"', escape = '"', max_line_size = 2000000, hive_partitioning = false,
  columns = {'postcode': 'VARCHAR', 'purpose': 'VARCHAR', 'p_minority': 'VARCHAR', 'denied': 'VARCHAR'}))
)
)
WHERE "denied" IS NOT NULL
  AND "p_minority" IS NOT NULL AND "p_other" IS NOT NULL;

SELECT
  SUM(CAST("p_minority" AS DOUBLE)) AS n1,
  SUM(CAST("p_other" AS DOUBLE)) AS n2,
  SUM(CAST("p_minority" AS DOUBLE) * (CASE WHEN "denied" = 'yes' THEN 1 ELSE 0 END - (
    1.1020670365925375e-01
  ))) / SUM(CASE WHEN (CASE WHEN "denied" = 'yes' THEN 1 ELSE 0 END - (
    1.1020670365925375e-01
  )) IS NOT NULL THEN CAST("p_minority" AS DOUBLE) * CAST("p_minority" AS DOUBLE) END) AS gap
FROM records WHERE TRUE;
