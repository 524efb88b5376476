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
FROM (SELECT * FROM read_csv('loans.csv', auto_detect = false, header = false, skip = 1,
  delim = ',', quote = '"', escape = '"', max_line_size = 2000000, hive_partitioning = false,
  columns = {'sex': 'VARCHAR', 'race': 'VARCHAR', 'region': 'VARCHAR', 'purpose': 'VARCHAR', 'income': 'VARCHAR', 'defaulted': 'VARCHAR', 'denied': 'VARCHAR'}))
)
WHERE CASE WHEN CAST("income" AS DOUBLE) BETWEEN -1e100 AND 1e100 THEN CAST("income" AS DOUBLE) END IS NOT NULL
  AND "sex" IS NOT NULL;

CREATE OR REPLACE TEMP TABLE encoded AS
SELECT * FROM (SELECT *, FLOOR(r * 1048576 + 5e-1) AS s1, FLOOR(r * r * 1048576 + 5e-1) AS s2 FROM (SELECT * FROM (SELECT *, LEAST(GREATEST(COALESCE((y - 5.9466...e+01) * -4.3103...e-02, 0), -30), 30) AS r FROM (SELECT
  CAST(COALESCE(ENUM_CODE(TRY_CAST("region" AS ENUM('north', 'east', 'south'))), 3) AS TINYINT) AS c0,
  CAST(COALESCE(ENUM_CODE(TRY_CAST("purpose" AS ENUM('study', 'car', 'home'))), 3) AS TINYINT) AS c1,
  CAST(2 * (1 * CAST(CASE WHEN "sex" = 'Female' THEN 0 ELSE 1 + COALESCE(ENUM_CODE(TRY_CAST("sex" AS ENUM('Male'))), 1) END AS INTEGER)) + CASE WHEN FALSE THEN 1 ELSE 0 END AS TINYINT) AS outcome,
  CAST(CASE WHEN CAST("income" AS DOUBLE) BETWEEN -1e100 AND 1e100 THEN CAST("income" AS DOUBLE) END AS DOUBLE) AS y,
  CAST(CASE WHEN CAST("income" AS DOUBLE) BETWEEN -1e100 AND 1e100 THEN CAST("income" AS DOUBLE) END AS DOUBLE) AS x
FROM records) AS carried) AS extended) AS carried) AS extended;

WITH cells AS (
  SELECT k // 4 % 3 AS c0, k // 12 % 3 AS c1, k % 4 // 2 AS cell, k % 2 AS adverse, n, s1, s2
  FROM (SELECT 1 * CAST(outcome + 4 * c0 + 12 * c1 AS TINYINT) AS k, COUNT(*) AS n, SUM(s1) AS s1, SUM(s2) AS s2 FROM encoded GROUP BY 1) AS packed
), cubed AS MATERIALIZED (
  SELECT CAST(COALESCE(c0 + 1, 0) AS INTEGER) AS i0, CAST(COALESCE(c1 + 1, 0) AS INTEGER) AS i1,
    cell, CAST(SUM(n) AS BIGINT) AS n, CAST(SUM(n * adverse) AS BIGINT) AS a, SUM(s1) AS s1, SUM(s2) AS s2
  FROM cells
  GROUP BY CUBE (c0, c1), cell
  HAVING COALESCE(c0, 0) < 3 AND COALESCE(c1, 0) < 3
)
SELECT * FROM cubed
WHERE (i0, i1) IN (SELECT i0, i1 FROM cubed GROUP BY i0, i1 HAVING SUM(n) >= 40 AND SUM(CASE WHEN cell IN (0) THEN n END) >= 20 AND SUM(CASE WHEN cell IN (1) THEN n END) >= 20);

SELECT
  COUNT(CASE WHEN "sex" = 'Female' THEN 1 END) AS n1,
  COUNT(CASE WHEN "sex" <> 'Female' THEN 1 END) AS n2,
  SUM(CASE WHEN "sex" = 'Female' THEN CASE WHEN CAST("income" AS DOUBLE) BETWEEN -1e100 AND 1e100 THEN CAST("income" AS DOUBLE) END END) / COUNT(CASE WHEN "sex" = 'Female' THEN 1 END) AS mean1,
  SUM(CASE WHEN "sex" <> 'Female' THEN CASE WHEN CAST("income" AS DOUBLE) BETWEEN -1e100 AND 1e100 THEN CAST("income" AS DOUBLE) END END) / COUNT(CASE WHEN "sex" <> 'Female' THEN 1 END) AS mean2,
  SUM(CASE WHEN "sex" = 'Female' THEN CASE WHEN CAST("income" AS DOUBLE) BETWEEN -1e100 AND 1e100 THEN CAST("income" AS DOUBLE) END END) / COUNT(CASE WHEN "sex" = 'Female' THEN 1 END) - SUM(CASE WHEN "sex" <> 'Female' THEN CASE WHEN CAST("income" AS DOUBLE) BETWEEN -1e100 AND 1e100 THEN CAST("income" AS DOUBLE) END END) / COUNT(CASE WHEN "sex" <> 'Female' THEN 1 END) AS gap
FROM records WHERE TRUE;
