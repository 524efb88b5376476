CREATE OR REPLACE TEMP VIEW records AS
SELECT * FROM (
SELECT
  "sex",
  "race",
  "region",
  "purpose",
  CAST("income" AS BIGINT) AS "income",
  "defaulted",
  "denied"
FROM (SELECT * FROM read_csv('/data/audit/loans.csv', auto_detect = false, header = false, skip = 1,
  delim = ',', quote = '"', escape = '"', max_line_size = 2000000, hive_partitioning = false,
  columns = {'sex': 'VARCHAR', 'race': 'VARCHAR', 'region': 'VARCHAR', 'purpose': 'VARCHAR', 'income': 'VARCHAR', 'defaulted': 'VARCHAR', 'denied': 'VARCHAR'}))
)
WHERE CASE WHEN CAST("income" AS DOUBLE) BETWEEN -1e100 AND 1e100 THEN CAST("income" AS DOUBLE) END IS NOT NULL
  AND "sex" IS NOT NULL;

SELECT
  COUNT(CASE WHEN "sex" = 'Female' THEN 1 END) AS n1,
  COUNT(CASE WHEN "sex" <> 'Female' THEN 1 END) AS n2,
  SUM(CASE WHEN "sex" = 'Female' THEN CASE WHEN CAST("income" AS DOUBLE) BETWEEN -1e100 AND 1e100 THEN CAST("income" AS DOUBLE) END END) / COUNT(CASE WHEN "sex" = 'Female' THEN 1 END) AS mean1,
  SUM(CASE WHEN "sex" <> 'Female' THEN CASE WHEN CAST("income" AS DOUBLE) BETWEEN -1e100 AND 1e100 THEN CAST("income" AS DOUBLE) END END) / COUNT(CASE WHEN "sex" <> 'Female' THEN 1 END) AS mean2,
  SUM(CASE WHEN "sex" = 'Female' THEN CASE WHEN CAST("income" AS DOUBLE) BETWEEN -1e100 AND 1e100 THEN CAST("income" AS DOUBLE) END END) / COUNT(CASE WHEN "sex" = 'Female' THEN 1 END) - SUM(CASE WHEN "sex" <> 'Female' THEN CASE WHEN CAST("income" AS DOUBLE) BETWEEN -1e100 AND 1e100 THEN CAST("income" AS DOUBLE) END END) / COUNT(CASE WHEN "sex" <> 'Female' THEN 1 END) AS gap
FROM records WHERE TRUE;
