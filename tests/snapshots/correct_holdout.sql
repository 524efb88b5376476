-- Plain SQL cannot read this source, so this needs --save-records.
CREATE OR REPLACE TEMP VIEW records AS
SELECT * FROM read_parquet('records.parquet', hive_partitioning = false, can_have_nan = true);

CREATE OR REPLACE TEMP TABLE encoded AS
SELECT
  CAST(COALESCE(ENUM_CODE(TRY_CAST("region" AS ENUM('east', 'south', 'north'))), 3) AS TINYINT) AS c0,
  CAST(COALESCE(ENUM_CODE(TRY_CAST("purpose" AS ENUM('study', 'car', 'home'))), 3) AS TINYINT) AS c1,
  CAST(2 * (1 * CAST(CASE WHEN "sex" = 'Female' THEN 0 ELSE 1 + COALESCE(ENUM_CODE(TRY_CAST("sex" AS ENUM('Male'))), 1) END AS INTEGER)) + CASE WHEN ("prediction" IN ('yes')) THEN 1 ELSE 0 END AS TINYINT) AS outcome,
  CAST("times" AS BIGINT) AS weight
FROM records WHERE CAST("times" AS BIGINT) > 0;

WITH cells AS (
  SELECT k // 6 % 3 AS c0, k // 18 % 3 AS c1, k % 6 // 2 AS cell, k % 2 AS adverse, n
  FROM (SELECT 1 * CAST(outcome + 6 * c0 + 18 * c1 AS TINYINT) AS k, CAST(COALESCE(SUM(weight), 0) AS BIGINT) AS n FROM encoded GROUP BY 1) AS packed
), cubed AS MATERIALIZED (
  SELECT CAST(COALESCE(c0 + 1, 0) AS INTEGER) AS i0, CAST(COALESCE(c1 + 1, 0) AS INTEGER) AS i1,
    cell, CAST(SUM(n) AS BIGINT) AS n, CAST(SUM(n * adverse) AS BIGINT) AS a
  FROM cells
  GROUP BY CUBE (c0, c1), cell
  HAVING COALESCE(c0, 0) < 3 AND COALESCE(c1, 0) < 3 AND GROUPING(c0) + GROUPING(c1) >= 1
)
SELECT * FROM cubed
WHERE (i0, i1) IN (SELECT i0, i1 FROM cubed GROUP BY i0, i1 HAVING SUM(n) >= 40 AND SUM(CASE WHEN cell IN (0) THEN n END) >= 20 AND SUM(CASE WHEN cell IN (1) THEN n END) >= 20);

SELECT
  '"sex" = ''Female''' AS protected,
  '"sex" <> ''Female''' AS reference,
  'TRUE' AS context,
  CAST(COALESCE(SUM(CASE WHEN "sex" = 'Female' AND ("prediction" IN ('yes')) THEN CAST("times" AS BIGINT) END), 0) AS BIGINT) AS a1,
  CAST(COALESCE(SUM(CASE WHEN "sex" = 'Female' THEN CAST("times" AS BIGINT) END), 0) AS BIGINT) AS n1,
  CAST(COALESCE(SUM(CASE WHEN "sex" <> 'Female' AND ("prediction" IN ('yes')) THEN CAST("times" AS BIGINT) END), 0) AS BIGINT) AS a2,
  CAST(COALESCE(SUM(CASE WHEN "sex" <> 'Female' THEN CAST("times" AS BIGINT) END), 0) AS BIGINT) AS n2
FROM records WHERE TRUE;
