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
WHERE "denied" IS NOT NULL
  AND "race" IS NOT NULL;

SELECT
  '"race" = ''Black''' AS protected,
  '"race" = ''White''' AS reference,
  'TRUE' AS context,
  COUNT(CASE WHEN "race" = 'Black' AND "denied" = 'yes' THEN 1 END) AS a1,
  COUNT(CASE WHEN "race" = 'Black' THEN 1 END) AS n1,
  COUNT(CASE WHEN "race" = 'White' AND "denied" = 'yes' THEN 1 END) AS a2,
  COUNT(CASE WHEN "race" = 'White' THEN 1 END) AS n2
FROM records WHERE TRUE
UNION ALL
SELECT
  '"race" = ''Asian''' AS protected,
  '"race" = ''White''' AS reference,
  'TRUE' AS context,
  COUNT(CASE WHEN "race" = 'Asian' AND "denied" = 'yes' THEN 1 END) AS a1,
  COUNT(CASE WHEN "race" = 'Asian' THEN 1 END) AS n1,
  COUNT(CASE WHEN "race" = 'White' AND "denied" = 'yes' THEN 1 END) AS a2,
  COUNT(CASE WHEN "race" = 'White' THEN 1 END) AS n2
FROM records WHERE TRUE
UNION ALL
SELECT
  '"race" = ''White''' AS protected,
  '"race" = ''Asian''' AS reference,
  'TRUE' AS context,
  COUNT(CASE WHEN "race" = 'White' AND "denied" = 'yes' THEN 1 END) AS a1,
  COUNT(CASE WHEN "race" = 'White' THEN 1 END) AS n1,
  COUNT(CASE WHEN "race" = 'Asian' AND "denied" = 'yes' THEN 1 END) AS a2,
  COUNT(CASE WHEN "race" = 'Asian' THEN 1 END) AS n2
FROM records WHERE TRUE;
