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

CREATE OR REPLACE TEMP TABLE encoded AS
SELECT
  CAST(COALESCE(ENUM_CODE(TRY_CAST("region" AS ENUM('north', 'east', 'south'))), 3) AS TINYINT) AS c0,
  CAST(COALESCE(ENUM_CODE(TRY_CAST("purpose" AS ENUM('study', 'car', 'home'))), 3) AS TINYINT) AS c1,
  CAST(CASE WHEN "income" <= 39 THEN 0 WHEN "income" > 39 AND "income" <= 60 THEN 1 WHEN "income" > 60 AND "income" <= 79 THEN 2 WHEN "income" > 79 THEN 3 ELSE 4 END AS TINYINT) AS c2,
  CAST(2 * (1 * CAST(CASE WHEN "sex" = 'Female' THEN 0 ELSE 1 + COALESCE(ENUM_CODE(TRY_CAST("sex" AS ENUM('Male'))), 1) END AS INTEGER)) + CASE WHEN "denied" = 'yes' THEN 1 ELSE 0 END AS TINYINT) AS outcome,
  CAST(CASE WHEN "income" IS NULL THEN 80 + 0 ELSE CASE WHEN "income" <= 59 THEN CASE WHEN "income" <= 39 THEN CASE WHEN "income" <= 29 THEN CASE WHEN "income" <= 24 THEN CASE WHEN "income" <= 22 THEN CASE WHEN "income" <= 21 THEN CASE WHEN "income" <= 20 THEN 0 ELSE 1 END ELSE 2 END ELSE CASE WHEN "income" <= 23 THEN 3 ELSE 4 END END ELSE CASE WHEN "income" <= 27 THEN CASE WHEN "income" <= 26 THEN CASE WHEN "income" <= 25 THEN 5 ELSE 6 END ELSE 7 END ELSE CASE WHEN "income" <= 28 THEN 8 ELSE 9 END END END ELSE CASE WHEN "income" <= 34 THEN CASE WHEN "income" <= 32 THEN CASE WHEN "income" <= 31 THEN CASE WHEN "income" <= 30 THEN 10 ELSE 11 END ELSE 12 END ELSE CASE WHEN "income" <= 33 THEN 13 ELSE 14 END END ELSE CASE WHEN "income" <= 37 THEN CASE WHEN "income" <= 36 THEN CASE WHEN "income" <= 35 THEN 15 ELSE 16 END ELSE 17 END ELSE CASE WHEN "income" <= 38 THEN 18 ELSE 19 END END END END ELSE CASE WHEN "income" <= 49 THEN CASE WHEN "income" <= 44 THEN CASE WHEN "income" <= 42 THEN CASE WHEN "income" <= 41 THEN CASE WHEN "income" <= 40 THEN 20 ELSE 21 END ELSE 22 END ELSE CASE WHEN "income" <= 43 THEN 23 ELSE 24 END END ELSE CASE WHEN "income" <= 47 THEN CASE WHEN "income" <= 46 THEN CASE WHEN "income" <= 45 THEN 25 ELSE 26 END ELSE 27 END ELSE CASE WHEN "income" <= 48 THEN 28 ELSE 29 END END END ELSE CASE WHEN "income" <= 54 THEN CASE WHEN "income" <= 52 THEN CASE WHEN "income" <= 51 THEN CASE WHEN "income" <= 50 THEN 30 ELSE 31 END ELSE 32 END ELSE CASE WHEN "income" <= 53 THEN 33 ELSE 34 END END ELSE CASE WHEN "income" <= 57 THEN CASE WHEN "income" <= 56 THEN CASE WHEN "income" <= 55 THEN 35 ELSE 36 END ELSE 37 END ELSE CASE WHEN "income" <= 58 THEN 38 ELSE 39 END END END END END ELSE CASE WHEN "income" <= 79 THEN CASE WHEN "income" <= 69 THEN CASE WHEN "income" <= 64 THEN CASE WHEN "income" <= 62 THEN CASE WHEN "income" <= 61 THEN CASE WHEN "income" <= 60 THEN 40 ELSE 41 END ELSE 42 END ELSE CASE WHEN "income" <= 63 THEN 43 ELSE 44 END END ELSE CASE WHEN "income" <= 67 THEN CASE WHEN "income" <= 66 THEN CASE WHEN "income" <= 65 THEN 45 ELSE 46 END ELSE 47 END ELSE CASE WHEN "income" <= 68 THEN 48 ELSE 49 END END END ELSE CASE WHEN "income" <= 74 THEN CASE WHEN "income" <= 72 THEN CASE WHEN "income" <= 71 THEN CASE WHEN "income" <= 70 THEN 50 ELSE 51 END ELSE 52 END ELSE CASE WHEN "income" <= 73 THEN 53 ELSE 54 END END ELSE CASE WHEN "income" <= 77 THEN CASE WHEN "income" <= 76 THEN CASE WHEN "income" <= 75 THEN 55 ELSE 56 END ELSE 57 END ELSE CASE WHEN "income" <= 78 THEN 58 ELSE 59 END END END END ELSE CASE WHEN "income" <= 89 THEN CASE WHEN "income" <= 84 THEN CASE WHEN "income" <= 82 THEN CASE WHEN "income" <= 81 THEN CASE WHEN "income" <= 80 THEN 60 ELSE 61 END ELSE 62 END ELSE CASE WHEN "income" <= 83 THEN 63 ELSE 64 END END ELSE CASE WHEN "income" <= 87 THEN CASE WHEN "income" <= 86 THEN CASE WHEN "income" <= 85 THEN 65 ELSE 66 END ELSE 67 END ELSE CASE WHEN "income" <= 88 THEN 68 ELSE 69 END END END ELSE CASE WHEN "income" <= 94 THEN CASE WHEN "income" <= 92 THEN CASE WHEN "income" <= 91 THEN CASE WHEN "income" <= 90 THEN 70 ELSE 71 END ELSE 72 END ELSE CASE WHEN "income" <= 93 THEN 73 ELSE 74 END END ELSE CASE WHEN "income" <= 97 THEN CASE WHEN "income" <= 96 THEN CASE WHEN "income" <= 95 THEN 75 ELSE 76 END ELSE 77 END ELSE CASE WHEN "income" <= 98 THEN 78 ELSE 79 END END END END END END END AS TINYINT) AS f2
FROM records;

WITH cells AS (
  SELECT k // 4 % 3 AS c0, k // 12 % 3 AS c1, k // 36 % 4 AS c2, k % 4 // 2 AS cell, k % 2 AS adverse, n
  FROM (SELECT 1 * CAST(outcome + 4 * c0 + 12 * c1 AS SMALLINT) + 36 * CAST(c2 AS SMALLINT) AS k, COUNT(*) AS n FROM encoded GROUP BY 1) AS packed
), cubed AS MATERIALIZED (
  SELECT CAST(COALESCE(c0 + 1, 0) AS INTEGER) AS i0, CAST(COALESCE(c1 + 1, 0) AS INTEGER) AS i1, CAST(COALESCE(c2 + 1, 0) AS INTEGER) AS i2,
    cell, CAST(SUM(n) AS BIGINT) AS n, CAST(SUM(n * adverse) AS BIGINT) AS a
  FROM cells
  GROUP BY CUBE (c0, c1, c2), cell
  HAVING COALESCE(c0, 0) < 3 AND COALESCE(c1, 0) < 3 AND COALESCE(c2, 0) < 4
)
SELECT * FROM cubed
WHERE (i0, i1, i2) IN (SELECT i0, i1, i2 FROM cubed GROUP BY i0, i1, i2 HAVING SUM(n) >= 40 AND SUM(CASE WHEN cell IN (0) THEN n END) >= 20 AND SUM(CASE WHEN cell IN (1) THEN n END) >= 20);

SELECT context, outcome, COUNT(*) AS n FROM (SELECT 1 AS context, outcome FROM encoded WHERE c0 = 0) AS members GROUP BY context, outcome;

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
