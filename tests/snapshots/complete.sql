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
WHERE "denied" IS NOT NULL
  AND "sex" IS NOT NULL;

SELECT stratum, outcome, COUNT(*) AS n FROM (SELECT
  CAST(2 * (1 * CAST(CASE WHEN "sex" = 'Female' THEN 0 ELSE 1 + COALESCE(ENUM_CODE(TRY_CAST("sex" AS ENUM('Male'))), 1) END AS INTEGER)) + CASE WHEN "denied" = 'yes' THEN 1 ELSE 0 END AS TINYINT) AS outcome,
  1 * CAST(COALESCE(ENUM_CODE(TRY_CAST("purpose" AS ENUM('study', 'car', 'home'))), 3) AS BIGINT) AS stratum
FROM records) AS encoded GROUP BY stratum, outcome LIMIT 20000001;

CREATE OR REPLACE TEMP TABLE encoded AS
SELECT * FROM (SELECT *, FLOOR(r * 1048576 + 5e-1) AS s1, FLOOR(r * (1 - r) * 1048576 + 5e-1) AS s2 FROM (SELECT * FROM (SELECT *, adverse / n AS r FROM (SELECT * FROM (SELECT *, CAST(SUM(1 * (outcome % 2)) OVER (PARTITION BY stratum) AS DOUBLE) AS adverse, CAST(SUM(1) OVER (PARTITION BY stratum) AS DOUBLE) AS n FROM (SELECT
  CAST(COALESCE(ENUM_CODE(TRY_CAST("region" AS ENUM('north', 'east', 'south'))), 3) AS TINYINT) AS c0,
  CAST(COALESCE(ENUM_CODE(TRY_CAST("purpose" AS ENUM('study', 'car', 'home'))), 3) AS TINYINT) AS c1,
  CAST(CASE WHEN "income" <= 39 THEN 0 WHEN "income" > 39 AND "income" <= 60 THEN 1 WHEN "income" > 60 AND "income" <= 79 THEN 2 WHEN "income" > 79 THEN 3 ELSE 4 END AS TINYINT) AS c2,
  CAST(2 * (1 * CAST(CASE WHEN "sex" = 'Female' THEN 0 ELSE 1 + COALESCE(ENUM_CODE(TRY_CAST("sex" AS ENUM('Male'))), 1) END AS INTEGER)) + CASE WHEN "denied" = 'yes' THEN 1 ELSE 0 END AS TINYINT) AS outcome,
  1 * CAST(COALESCE(ENUM_CODE(TRY_CAST("purpose" AS ENUM('study', 'car', 'home'))), 3) AS BIGINT) AS stratum
FROM records) AS carried) AS extended) AS carried) AS extended) AS carried) AS extended;

WITH cells AS (
  SELECT k // 4 % 3 AS c0, k // 12 % 3 AS c1, k // 36 % 4 AS c2, k % 4 // 2 AS cell, k % 2 AS adverse, n, s1, s2
  FROM (SELECT 1 * CAST(outcome + 4 * c0 + 12 * c1 AS SMALLINT) + 36 * CAST(c2 AS SMALLINT) AS k, COUNT(*) AS n, SUM(s1) AS s1, SUM(s2) AS s2 FROM encoded GROUP BY 1) AS packed
), cubed AS MATERIALIZED (
  SELECT CAST(COALESCE(c0 + 1, 0) AS INTEGER) AS i0, CAST(COALESCE(c1 + 1, 0) AS INTEGER) AS i1, CAST(COALESCE(c2 + 1, 0) AS INTEGER) AS i2,
    cell, CAST(SUM(n) AS BIGINT) AS n, CAST(SUM(n * adverse) AS BIGINT) AS a, SUM(s1) AS s1, SUM(s2) AS s2
  FROM cells
  GROUP BY CUBE (c0, c1, c2), cell
  HAVING COALESCE(c0, 0) < 3 AND COALESCE(c1, 0) < 3 AND COALESCE(c2, 0) < 4 AND GROUPING(c0) + GROUPING(c1) + GROUPING(c2) >= 1
)
SELECT * FROM cubed
WHERE (i0, i1, i2) IN (SELECT i0, i1, i2 FROM cubed GROUP BY i0, i1, i2 HAVING SUM(n) >= 40 AND SUM(CASE WHEN cell IN (0) THEN n END) >= 20 AND SUM(CASE WHEN cell IN (1) THEN n END) >= 20);

SELECT context_row, stratum, outcome, CAST(n AS BIGINT) AS n
FROM (SELECT c0, stratum, outcome, COUNT(*) AS n FROM encoded GROUP BY c0, stratum, outcome) AS counted
JOIN (VALUES (1, 0)) AS wanted(context_row, c0) USING (c0);

SELECT context_row, stratum, outcome, CAST(n AS BIGINT) AS n
FROM (SELECT c1, stratum, outcome, COUNT(*) AS n FROM encoded GROUP BY c1, stratum, outcome) AS counted
JOIN (VALUES (4, 0), (5, 1), (6, 2)) AS wanted(context_row, c1) USING (c1);

SELECT context_row, stratum, outcome, CAST(n AS BIGINT) AS n
FROM (SELECT c2, stratum, outcome, COUNT(*) AS n FROM encoded GROUP BY c2, stratum, outcome) AS counted
JOIN (VALUES (7, 0), (8, 1), (9, 2), (10, 3)) AS wanted(context_row, c2) USING (c2);

SELECT context_row, stratum, outcome, CAST(n AS BIGINT) AS n
FROM (SELECT c0, c1, stratum, outcome, COUNT(*) AS n FROM encoded GROUP BY c0, c1, stratum, outcome) AS counted
JOIN (VALUES (11, 0, 0), (12, 0, 1), (13, 0, 2)) AS wanted(context_row, c0, c1) USING (c0, c1);

SELECT context_row, stratum, outcome, CAST(n AS BIGINT) AS n
FROM (SELECT c0, c2, stratum, outcome, COUNT(*) AS n FROM encoded GROUP BY c0, c2, stratum, outcome) AS counted
JOIN (VALUES (14, 0, 0), (15, 0, 1), (16, 0, 2), (17, 0, 3)) AS wanted(context_row, c0, c2) USING (c0, c2);

SELECT context_row, stratum, outcome, CAST(n AS BIGINT) AS n
FROM (SELECT c1, c2, stratum, outcome, COUNT(*) AS n FROM encoded GROUP BY c1, c2, stratum, outcome) AS counted
JOIN (VALUES (32, 0, 0), (36, 1, 0), (38, 1, 2), (39, 1, 3), (40, 2, 0)) AS wanted(context_row, c1, c2) USING (c1, c2);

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
