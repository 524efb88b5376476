CREATE OR REPLACE TEMP VIEW records AS
SELECT * FROM (
SELECT *, NULLIF(("income" / 7), 'NaN') AS "w" FROM (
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
)
WHERE "denied" IS NOT NULL
  AND "sex" IS NOT NULL;

SELECT c0, stratum, outcome, CAST(COALESCE(SUM(weight), 0) AS BIGINT) AS n FROM (SELECT
  CAST(COALESCE(ENUM_CODE(TRY_CAST("region" AS ENUM('north', 'east', 'south'))), 3) AS TINYINT) AS c0,
  CAST(2 * (1 * CAST(CASE WHEN "sex" = 'Female' THEN 0 ELSE 1 + COALESCE(ENUM_CODE(TRY_CAST("sex" AS ENUM('Male'))), 1) END AS INTEGER)) + CASE WHEN "denied" = 'yes' THEN 1 ELSE 0 END AS TINYINT) AS outcome,
  CAST(ROUND(CAST("w" AS DOUBLE) * 10000) AS BIGINT) AS weight,
  0 AS stratum
FROM records WHERE CAST(ROUND(CAST("w" AS DOUBLE) * 10000) AS BIGINT) > 0) AS encoded GROUP BY c0, stratum, outcome LIMIT 20000001;

SELECT
  '"sex" = ''Female''' AS protected,
  '"sex" <> ''Female''' AS reference,
  'TRUE' AS context,
  CAST(COALESCE(SUM(CASE WHEN "sex" = 'Female' AND "denied" = 'yes' THEN (CAST(ROUND(CAST("w" AS DOUBLE) * 10000) AS BIGINT) / 1.000000e+04) END), 0) AS BIGINT) AS a1,
  CAST(COALESCE(SUM(CASE WHEN "sex" = 'Female' THEN (CAST(ROUND(CAST("w" AS DOUBLE) * 10000) AS BIGINT) / 1.000000e+04) END), 0) AS BIGINT) AS n1,
  CAST(COALESCE(SUM(CASE WHEN "sex" <> 'Female' AND "denied" = 'yes' THEN (CAST(ROUND(CAST("w" AS DOUBLE) * 10000) AS BIGINT) / 1.000000e+04) END), 0) AS BIGINT) AS a2,
  CAST(COALESCE(SUM(CASE WHEN "sex" <> 'Female' THEN (CAST(ROUND(CAST("w" AS DOUBLE) * 10000) AS BIGINT) / 1.000000e+04) END), 0) AS BIGINT) AS n2
FROM records WHERE TRUE
UNION ALL
SELECT
  '"sex" = ''Female''' AS protected,
  '"sex" <> ''Female''' AS reference,
  '"region" = ''north''' AS context,
  CAST(COALESCE(SUM(CASE WHEN "sex" = 'Female' AND "denied" = 'yes' THEN (CAST(ROUND(CAST("w" AS DOUBLE) * 10000) AS BIGINT) / 1.000000e+04) END), 0) AS BIGINT) AS a1,
  CAST(COALESCE(SUM(CASE WHEN "sex" = 'Female' THEN (CAST(ROUND(CAST("w" AS DOUBLE) * 10000) AS BIGINT) / 1.000000e+04) END), 0) AS BIGINT) AS n1,
  CAST(COALESCE(SUM(CASE WHEN "sex" <> 'Female' AND "denied" = 'yes' THEN (CAST(ROUND(CAST("w" AS DOUBLE) * 10000) AS BIGINT) / 1.000000e+04) END), 0) AS BIGINT) AS a2,
  CAST(COALESCE(SUM(CASE WHEN "sex" <> 'Female' THEN (CAST(ROUND(CAST("w" AS DOUBLE) * 10000) AS BIGINT) / 1.000000e+04) END), 0) AS BIGINT) AS n2
FROM records WHERE "region" = 'north'
UNION ALL
SELECT
  '"sex" = ''Female''' AS protected,
  '"sex" <> ''Female''' AS reference,
  '"region" = ''east''' AS context,
  CAST(COALESCE(SUM(CASE WHEN "sex" = 'Female' AND "denied" = 'yes' THEN (CAST(ROUND(CAST("w" AS DOUBLE) * 10000) AS BIGINT) / 1.000000e+04) END), 0) AS BIGINT) AS a1,
  CAST(COALESCE(SUM(CASE WHEN "sex" = 'Female' THEN (CAST(ROUND(CAST("w" AS DOUBLE) * 10000) AS BIGINT) / 1.000000e+04) END), 0) AS BIGINT) AS n1,
  CAST(COALESCE(SUM(CASE WHEN "sex" <> 'Female' AND "denied" = 'yes' THEN (CAST(ROUND(CAST("w" AS DOUBLE) * 10000) AS BIGINT) / 1.000000e+04) END), 0) AS BIGINT) AS a2,
  CAST(COALESCE(SUM(CASE WHEN "sex" <> 'Female' THEN (CAST(ROUND(CAST("w" AS DOUBLE) * 10000) AS BIGINT) / 1.000000e+04) END), 0) AS BIGINT) AS n2
FROM records WHERE "region" = 'east'
UNION ALL
SELECT
  '"sex" = ''Female''' AS protected,
  '"sex" <> ''Female''' AS reference,
  '"region" = ''south''' AS context,
  CAST(COALESCE(SUM(CASE WHEN "sex" = 'Female' AND "denied" = 'yes' THEN (CAST(ROUND(CAST("w" AS DOUBLE) * 10000) AS BIGINT) / 1.000000e+04) END), 0) AS BIGINT) AS a1,
  CAST(COALESCE(SUM(CASE WHEN "sex" = 'Female' THEN (CAST(ROUND(CAST("w" AS DOUBLE) * 10000) AS BIGINT) / 1.000000e+04) END), 0) AS BIGINT) AS n1,
  CAST(COALESCE(SUM(CASE WHEN "sex" <> 'Female' AND "denied" = 'yes' THEN (CAST(ROUND(CAST("w" AS DOUBLE) * 10000) AS BIGINT) / 1.000000e+04) END), 0) AS BIGINT) AS a2,
  CAST(COALESCE(SUM(CASE WHEN "sex" <> 'Female' THEN (CAST(ROUND(CAST("w" AS DOUBLE) * 10000) AS BIGINT) / 1.000000e+04) END), 0) AS BIGINT) AS n2
FROM records WHERE "region" = 'south';
