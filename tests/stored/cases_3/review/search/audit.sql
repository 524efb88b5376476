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

CREATE OR REPLACE TEMP TABLE encoded AS
SELECT * FROM (SELECT *, FLOOR(r * 1048576 + 5e-1) AS s1, FLOOR(r * (1 - r) * 1048576 + 5e-1) AS s2 FROM (SELECT * FROM (SELECT *, adverse / n AS r FROM (SELECT * FROM (SELECT *, CAST(SUM(1 * (outcome % 2)) OVER (PARTITION BY stratum) AS DOUBLE) AS adverse, CAST(SUM(1) OVER (PARTITION BY stratum) AS DOUBLE) AS n FROM (SELECT
  CAST(COALESCE(ENUM_CODE(TRY_CAST("region" AS ENUM('north', 'east', 'south'))), 3) AS TINYINT) AS c0,
  CAST(2 * (1 * CAST(CASE WHEN "sex" = 'Female' THEN 0 ELSE 1 + COALESCE(ENUM_CODE(TRY_CAST("sex" AS ENUM('Male'))), 1) END AS INTEGER)) + CASE WHEN "denied" = 'yes' THEN 1 ELSE 0 END AS TINYINT) AS outcome,
  1 * CAST(COALESCE(ENUM_CODE(TRY_CAST("purpose" AS ENUM('study', 'car', 'home'))), 3) AS BIGINT) AS stratum
FROM records) AS carried) AS extended) AS carried) AS extended) AS carried) AS extended;

WITH cells AS (
  SELECT k // 4 % 3 AS c0, k % 4 // 2 AS cell, k % 2 AS adverse, n, s1, s2
  FROM (SELECT 1 * CAST(outcome + 4 * c0 AS TINYINT) AS k, COUNT(*) AS n, SUM(s1) AS s1, SUM(s2) AS s2 FROM encoded GROUP BY 1) AS packed
), cubed AS MATERIALIZED (
  SELECT CAST(COALESCE(c0 + 1, 0) AS INTEGER) AS i0,
    cell, CAST(SUM(n) AS BIGINT) AS n, CAST(SUM(n * adverse) AS BIGINT) AS a, SUM(s1) AS s1, SUM(s2) AS s2
  FROM cells
  GROUP BY CUBE (c0), cell
  HAVING COALESCE(c0, 0) < 3
)
SELECT * FROM cubed
WHERE (i0) IN (SELECT i0 FROM cubed GROUP BY i0 HAVING SUM(n) >= 40 AND SUM(CASE WHEN cell IN (0) THEN n END) >= 20 AND SUM(CASE WHEN cell IN (1) THEN n END) >= 20);

SELECT context, outcome, COUNT(*) AS n, SUM(s1) AS s1, SUM(s2) AS s2 FROM (SELECT 1 AS context, outcome, s1, s2 FROM encoded WHERE c0 = 0) AS members GROUP BY context, outcome;

SELECT context_row, stratum, outcome, CAST(n AS BIGINT) AS n
FROM (SELECT c0, stratum, outcome, COUNT(*) AS n FROM encoded GROUP BY c0, stratum, outcome) AS counted
JOIN (VALUES (1, 0), (2, 1), (3, 2)) AS wanted(context_row, c0) USING (c0);

SELECT
  '"sex" = ''Female''' AS protected,
  '"sex" <> ''Female''' AS reference,
  'TRUE' AS context,
  COUNT(CASE WHEN "sex" = 'Female' AND "denied" = 'yes' THEN 1 END) AS a1,
  COUNT(CASE WHEN "sex" = 'Female' THEN 1 END) AS n1,
  COUNT(CASE WHEN "sex" <> 'Female' AND "denied" = 'yes' THEN 1 END) AS a2,
  COUNT(CASE WHEN "sex" <> 'Female' THEN 1 END) AS n2
FROM records WHERE TRUE
UNION ALL
SELECT
  '"sex" = ''Female''' AS protected,
  '"sex" <> ''Female''' AS reference,
  '"region" = ''north''' AS context,
  COUNT(CASE WHEN "sex" = 'Female' AND "denied" = 'yes' THEN 1 END) AS a1,
  COUNT(CASE WHEN "sex" = 'Female' THEN 1 END) AS n1,
  COUNT(CASE WHEN "sex" <> 'Female' AND "denied" = 'yes' THEN 1 END) AS a2,
  COUNT(CASE WHEN "sex" <> 'Female' THEN 1 END) AS n2
FROM records WHERE "region" = 'north';
