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
  AND "sex" IS NOT NULL;

SELECT stratum, outcome, COUNT(*) AS n FROM (SELECT
  CAST(2 * (1 * CAST(CASE WHEN "sex" = 'Female' THEN 0 ELSE 1 + COALESCE(ENUM_CODE(TRY_CAST("sex" AS ENUM('Male'))), 1) END AS INTEGER)) + CASE WHEN "denied" = 'yes' THEN 1 ELSE 0 END AS TINYINT) AS outcome,
  1 * CAST(COALESCE(ENUM_CODE(TRY_CAST("purpose" AS ENUM('study', 'car', 'home'))), 3) AS BIGINT) AS stratum
FROM records) AS encoded GROUP BY stratum, outcome LIMIT 20000001;

SELECT
  '"sex" = ''Female''' AS protected,
  '"sex" <> ''Female''' AS reference,
  'TRUE' AS context,
  COUNT(CASE WHEN "sex" = 'Female' AND "denied" = 'yes' THEN 1 END) AS a1,
  COUNT(CASE WHEN "sex" = 'Female' THEN 1 END) AS n1,
  COUNT(CASE WHEN "sex" <> 'Female' AND "denied" = 'yes' THEN 1 END) AS a2,
  COUNT(CASE WHEN "sex" <> 'Female' THEN 1 END) AS n2
FROM records WHERE TRUE;
