CREATE OR REPLACE TEMP VIEW records AS
SELECT * FROM (
SELECT * REPLACE (
  NULLIF("sex", '') AS "sex",
  NULLIF("race", '') AS "race",
  NULLIF("region", '') AS "region",
  NULLIF("purpose", '') AS "purpose",
  NULLIF("defaulted", '') AS "defaulted",
  NULLIF("denied", '') AS "denied"
) FROM (WITH source AS (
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
) SELECT * FROM (SELECT * FROM source WHERE purpose = 'home'))
)
WHERE "denied" IS NOT NULL
  AND "sex" IS NOT NULL;

SELECT c0, stratum, outcome, COUNT(*) AS n FROM (SELECT
  CAST("listed_context" AS TINYINT) AS c0,
  CAST(2 * (1 * CAST(CASE WHEN "sex" = 'Female' THEN 0 ELSE 1 + COALESCE(ENUM_CODE(TRY_CAST("sex" AS ENUM('Male'))), 1) END AS INTEGER)) + CASE WHEN "denied" = 'yes' THEN 1 ELSE 0 END AS TINYINT) AS outcome,
  0 AS stratum
FROM listed) AS encoded GROUP BY c0, stratum, outcome LIMIT 20000001;

CREATE OR REPLACE TEMP TABLE encoded AS
SELECT
  CAST(COALESCE(ENUM_CODE(TRY_CAST("region" AS ENUM('south', 'north', 'east'))), 3) AS TINYINT) AS c0,
  CAST(2 * (1 * CAST(CASE WHEN "sex" = 'Female' THEN 0 ELSE 1 + COALESCE(ENUM_CODE(TRY_CAST("sex" AS ENUM('Male'))), 1) END AS INTEGER)) + CASE WHEN "denied" = 'yes' THEN 1 ELSE 0 END AS TINYINT) AS outcome
FROM records;

WITH cells AS (
  SELECT k // 4 % 3 AS c0, k % 4 // 2 AS cell, k % 2 AS adverse, n
  FROM (SELECT 1 * CAST(outcome + 4 * c0 AS TINYINT) AS k, COUNT(*) AS n FROM encoded GROUP BY 1) AS packed
), cubed AS MATERIALIZED (
  SELECT CAST(COALESCE(c0 + 1, 0) AS INTEGER) AS i0,
    cell, CAST(SUM(n) AS BIGINT) AS n, CAST(SUM(n * adverse) AS BIGINT) AS a
  FROM cells
  GROUP BY CUBE (c0), cell
  HAVING COALESCE(c0, 0) < 3
)
SELECT * FROM cubed
WHERE (i0) IN (SELECT i0 FROM cubed GROUP BY i0 HAVING SUM(n) >= 40 AND SUM(CASE WHEN cell IN (0) THEN n END) >= 20 AND SUM(CASE WHEN cell IN (1) THEN n END) >= 20);

SELECT context, outcome, COUNT(*) AS n FROM (SELECT 2 AS context, outcome FROM encoded WHERE c0 = 1) AS members GROUP BY context, outcome;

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
