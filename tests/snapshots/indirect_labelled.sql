CREATE OR REPLACE TEMP VIEW records AS
SELECT * FROM (
SELECT
  "postcode",
  "purpose",
  CAST("p_minority" AS DOUBLE) AS "p_minority",
  "denied"
FROM (SELECT * FROM read_csv('town.csv', auto_detect = false, header = false, skip = 1,
  delim = ',', quote = '"', escape = '"', max_line_size = 2000000, hive_partitioning = false,
  columns = {'postcode': 'VARCHAR', 'purpose': 'VARCHAR', 'p_minority': 'VARCHAR', 'denied': 'VARCHAR'}))
)
WHERE "denied" IS NOT NULL;

CREATE OR REPLACE TEMP TABLE encoded AS
SELECT
  CAST(COALESCE(ENUM_CODE(TRY_CAST("postcode" AS ENUM('B', 'A', 'C'))), 3) AS TINYINT) AS c0,
  CAST(COALESCE(ENUM_CODE(TRY_CAST("purpose" AS ENUM('buy', 'refinance'))), 2) AS TINYINT) AS c1,
  CAST(2 * (0) + CASE WHEN "denied" = 'yes' THEN 1 ELSE 0 END AS TINYINT) AS outcome
FROM records;

WITH cells AS (
  SELECT k // 2 % 3 AS c0, k // 6 % 2 AS c1, k % 2 // 2 AS cell, k % 2 AS adverse, n
  FROM (SELECT 1 * CAST(outcome + 2 * c0 + 6 * c1 AS TINYINT) AS k, COUNT(*) AS n FROM encoded GROUP BY 1) AS packed
), cubed AS MATERIALIZED (
  SELECT CAST(COALESCE(c0 + 1, 0) AS INTEGER) AS i0, CAST(COALESCE(c1 + 1, 0) AS INTEGER) AS i1,
    cell, CAST(SUM(n) AS BIGINT) AS n, CAST(SUM(n * adverse) AS BIGINT) AS a
  FROM cells
  GROUP BY CUBE (c0, c1), cell
  HAVING COALESCE(c0, 0) < 3 AND COALESCE(c1, 0) < 2
)
SELECT * FROM cubed
WHERE (i0, i1) IN (SELECT i0, i1 FROM cubed GROUP BY i0, i1 HAVING SUM(n) >= 40);
