-- denials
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
  AND ("sex" IS NOT NULL OR "race" IS NOT NULL);

SELECT stratum, outcome, COUNT(*) AS n FROM (SELECT
  CAST(2 * (1 * CAST(0 + COALESCE(ENUM_CODE(TRY_CAST("sex" AS ENUM('Female', 'Male'))), 2) AS INTEGER) + 3 * CAST(0 + COALESCE(ENUM_CODE(TRY_CAST("race" AS ENUM('Asian', 'Black', 'White'))), 3) AS INTEGER)) + CASE WHEN "denied" = 'yes' THEN 1 ELSE 0 END AS TINYINT) AS outcome,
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
FROM records WHERE TRUE
UNION ALL
SELECT
  '"sex" = ''Female'' AND "race" = ''Black''' AS protected,
  '("sex" = ''Female'' AND "race" = ''Black'') IS NOT TRUE AND "sex" IS NOT NULL AND "race" IS NOT NULL' AS reference,
  'TRUE' AS context,
  COUNT(CASE WHEN "sex" = 'Female' AND "race" = 'Black' AND "denied" = 'yes' THEN 1 END) AS a1,
  COUNT(CASE WHEN "sex" = 'Female' AND "race" = 'Black' THEN 1 END) AS n1,
  COUNT(CASE WHEN ("sex" = 'Female' AND "race" = 'Black') IS NOT TRUE AND "sex" IS NOT NULL AND "race" IS NOT NULL AND "denied" = 'yes' THEN 1 END) AS a2,
  COUNT(CASE WHEN ("sex" = 'Female' AND "race" = 'Black') IS NOT TRUE AND "sex" IS NOT NULL AND "race" IS NOT NULL THEN 1 END) AS n2
FROM records WHERE TRUE
UNION ALL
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
  '"sex" = ''Female'' AND "race" = ''Asian''' AS protected,
  '("sex" = ''Female'' AND "race" = ''Asian'') IS NOT TRUE AND "sex" IS NOT NULL AND "race" IS NOT NULL' AS reference,
  'TRUE' AS context,
  COUNT(CASE WHEN "sex" = 'Female' AND "race" = 'Asian' AND "denied" = 'yes' THEN 1 END) AS a1,
  COUNT(CASE WHEN "sex" = 'Female' AND "race" = 'Asian' THEN 1 END) AS n1,
  COUNT(CASE WHEN ("sex" = 'Female' AND "race" = 'Asian') IS NOT TRUE AND "sex" IS NOT NULL AND "race" IS NOT NULL AND "denied" = 'yes' THEN 1 END) AS a2,
  COUNT(CASE WHEN ("sex" = 'Female' AND "race" = 'Asian') IS NOT TRUE AND "sex" IS NOT NULL AND "race" IS NOT NULL THEN 1 END) AS n2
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
  '"sex" = ''Female'' AND "race" = ''White''' AS protected,
  '("sex" = ''Female'' AND "race" = ''White'') IS NOT TRUE AND "sex" IS NOT NULL AND "race" IS NOT NULL' AS reference,
  'TRUE' AS context,
  COUNT(CASE WHEN "sex" = 'Female' AND "race" = 'White' AND "denied" = 'yes' THEN 1 END) AS a1,
  COUNT(CASE WHEN "sex" = 'Female' AND "race" = 'White' THEN 1 END) AS n1,
  COUNT(CASE WHEN ("sex" = 'Female' AND "race" = 'White') IS NOT TRUE AND "sex" IS NOT NULL AND "race" IS NOT NULL AND "denied" = 'yes' THEN 1 END) AS a2,
  COUNT(CASE WHEN ("sex" = 'Female' AND "race" = 'White') IS NOT TRUE AND "sex" IS NOT NULL AND "race" IS NOT NULL THEN 1 END) AS n2
FROM records WHERE TRUE
UNION ALL
SELECT
  '"sex" = ''Male'' AND "race" = ''Black''' AS protected,
  '("sex" = ''Male'' AND "race" = ''Black'') IS NOT TRUE AND "sex" IS NOT NULL AND "race" IS NOT NULL' AS reference,
  'TRUE' AS context,
  COUNT(CASE WHEN "sex" = 'Male' AND "race" = 'Black' AND "denied" = 'yes' THEN 1 END) AS a1,
  COUNT(CASE WHEN "sex" = 'Male' AND "race" = 'Black' THEN 1 END) AS n1,
  COUNT(CASE WHEN ("sex" = 'Male' AND "race" = 'Black') IS NOT TRUE AND "sex" IS NOT NULL AND "race" IS NOT NULL AND "denied" = 'yes' THEN 1 END) AS a2,
  COUNT(CASE WHEN ("sex" = 'Male' AND "race" = 'Black') IS NOT TRUE AND "sex" IS NOT NULL AND "race" IS NOT NULL THEN 1 END) AS n2
FROM records WHERE TRUE
UNION ALL
SELECT
  '"sex" = ''Male''' AS protected,
  '"sex" <> ''Male''' AS reference,
  'TRUE' AS context,
  COUNT(CASE WHEN "sex" = 'Male' AND "denied" = 'yes' THEN 1 END) AS a1,
  COUNT(CASE WHEN "sex" = 'Male' THEN 1 END) AS n1,
  COUNT(CASE WHEN "sex" <> 'Male' AND "denied" = 'yes' THEN 1 END) AS a2,
  COUNT(CASE WHEN "sex" <> 'Male' THEN 1 END) AS n2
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
FROM records WHERE TRUE
UNION ALL
SELECT
  '"sex" = ''Male'' AND "race" = ''Asian''' AS protected,
  '("sex" = ''Male'' AND "race" = ''Asian'') IS NOT TRUE AND "sex" IS NOT NULL AND "race" IS NOT NULL' AS reference,
  'TRUE' AS context,
  COUNT(CASE WHEN "sex" = 'Male' AND "race" = 'Asian' AND "denied" = 'yes' THEN 1 END) AS a1,
  COUNT(CASE WHEN "sex" = 'Male' AND "race" = 'Asian' THEN 1 END) AS n1,
  COUNT(CASE WHEN ("sex" = 'Male' AND "race" = 'Asian') IS NOT TRUE AND "sex" IS NOT NULL AND "race" IS NOT NULL AND "denied" = 'yes' THEN 1 END) AS a2,
  COUNT(CASE WHEN ("sex" = 'Male' AND "race" = 'Asian') IS NOT TRUE AND "sex" IS NOT NULL AND "race" IS NOT NULL THEN 1 END) AS n2
FROM records WHERE TRUE
UNION ALL
SELECT
  '"sex" = ''Male'' AND "race" = ''White''' AS protected,
  '("sex" = ''Male'' AND "race" = ''White'') IS NOT TRUE AND "sex" IS NOT NULL AND "race" IS NOT NULL' AS reference,
  'TRUE' AS context,
  COUNT(CASE WHEN "sex" = 'Male' AND "race" = 'White' AND "denied" = 'yes' THEN 1 END) AS a1,
  COUNT(CASE WHEN "sex" = 'Male' AND "race" = 'White' THEN 1 END) AS n1,
  COUNT(CASE WHEN ("sex" = 'Male' AND "race" = 'White') IS NOT TRUE AND "sex" IS NOT NULL AND "race" IS NOT NULL AND "denied" = 'yes' THEN 1 END) AS a2,
  COUNT(CASE WHEN ("sex" = 'Male' AND "race" = 'White') IS NOT TRUE AND "sex" IS NOT NULL AND "race" IS NOT NULL THEN 1 END) AS n2
FROM records WHERE TRUE;

-- incomes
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

SELECT
  COUNT(CASE WHEN "sex" = 'Female' THEN 1 END) AS n1,
  COUNT(CASE WHEN "sex" <> 'Female' THEN 1 END) AS n2,
  SUM(CASE WHEN "sex" = 'Female' THEN CASE WHEN CAST("income" AS DOUBLE) BETWEEN -1e100 AND 1e100 THEN CAST("income" AS DOUBLE) END END) / COUNT(CASE WHEN "sex" = 'Female' THEN 1 END) AS mean1,
  SUM(CASE WHEN "sex" <> 'Female' THEN CASE WHEN CAST("income" AS DOUBLE) BETWEEN -1e100 AND 1e100 THEN CAST("income" AS DOUBLE) END END) / COUNT(CASE WHEN "sex" <> 'Female' THEN 1 END) AS mean2,
  SUM(CASE WHEN "sex" = 'Female' THEN CASE WHEN CAST("income" AS DOUBLE) BETWEEN -1e100 AND 1e100 THEN CAST("income" AS DOUBLE) END END) / COUNT(CASE WHEN "sex" = 'Female' THEN 1 END) - SUM(CASE WHEN "sex" <> 'Female' THEN CASE WHEN CAST("income" AS DOUBLE) BETWEEN -1e100 AND 1e100 THEN CAST("income" AS DOUBLE) END END) / COUNT(CASE WHEN "sex" <> 'Female' THEN 1 END) AS gap
FROM records WHERE TRUE;

-- search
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
  AND ("sex" IS NOT NULL OR "race" IS NOT NULL);

SELECT stratum, outcome, COUNT(*) AS n FROM (SELECT
  CAST(2 * (1 * CAST(0 + COALESCE(ENUM_CODE(TRY_CAST("sex" AS ENUM('Female', 'Male'))), 2) AS INTEGER) + 3 * CAST(0 + COALESCE(ENUM_CODE(TRY_CAST("race" AS ENUM('Asian', 'Black', 'White'))), 3) AS INTEGER)) + CASE WHEN "denied" = 'yes' THEN 1 ELSE 0 END AS TINYINT) AS outcome,
  1 * CAST(COALESCE(ENUM_CODE(TRY_CAST("purpose" AS ENUM('study', 'car', 'home'))), 3) AS BIGINT) AS stratum
FROM records) AS encoded GROUP BY stratum, outcome LIMIT 20000001;

CREATE OR REPLACE TEMP TABLE encoded AS
SELECT * FROM (SELECT *, FLOOR(r * 1048576 + 5e-1) AS s1, FLOOR(r * (1 - r) * 1048576 + 5e-1) AS s2 FROM (SELECT * FROM (SELECT *, adverse / n AS r FROM (SELECT * FROM (SELECT *, CAST(SUM(1 * (outcome % 2)) OVER (PARTITION BY stratum) AS DOUBLE) AS adverse, CAST(SUM(1) OVER (PARTITION BY stratum) AS DOUBLE) AS n FROM (SELECT
  CAST(COALESCE(ENUM_CODE(TRY_CAST("region" AS ENUM('north', 'east', 'south'))), 3) AS TINYINT) AS c0,
  CAST(2 * (1 * CAST(0 + COALESCE(ENUM_CODE(TRY_CAST("sex" AS ENUM('Female', 'Male'))), 2) AS INTEGER) + 3 * CAST(0 + COALESCE(ENUM_CODE(TRY_CAST("race" AS ENUM('Asian', 'Black', 'White'))), 3) AS INTEGER)) + CASE WHEN "denied" = 'yes' THEN 1 ELSE 0 END AS TINYINT) AS outcome,
  1 * CAST(COALESCE(ENUM_CODE(TRY_CAST("purpose" AS ENUM('study', 'car', 'home'))), 3) AS BIGINT) AS stratum
FROM records) AS carried) AS extended) AS carried) AS extended) AS carried) AS extended;

WITH cells AS (
  SELECT k // 18 % 3 AS c0, k % 18 // 2 AS cell, k % 2 AS adverse, n, s1, s2
  FROM (SELECT 1 * CAST(outcome + 18 * c0 AS TINYINT) AS k, COUNT(*) AS n, SUM(s1) AS s1, SUM(s2) AS s2 FROM encoded GROUP BY 1) AS packed
), cubed AS MATERIALIZED (
  SELECT CAST(COALESCE(c0 + 1, 0) AS INTEGER) AS i0,
    cell, CAST(SUM(n) AS BIGINT) AS n, CAST(SUM(n * adverse) AS BIGINT) AS a, SUM(s1) AS s1, SUM(s2) AS s2
  FROM cells
  GROUP BY CUBE (c0), cell
  HAVING COALESCE(c0, 0) < 3
)
SELECT * FROM cubed
WHERE (i0) IN (SELECT i0 FROM cubed GROUP BY i0 HAVING SUM(n) >= 40 AND SUM(CASE WHEN cell IN (0, 1, 2, 3, 4, 6, 7, 8) THEN n END) >= 20);

SELECT context, outcome, COUNT(*) AS n, SUM(s1) AS s1, SUM(s2) AS s2 FROM (SELECT 1 AS context, outcome, s1, s2 FROM encoded WHERE c0 = 0) AS members GROUP BY context, outcome
UNION ALL SELECT context, outcome, COUNT(*) AS n, SUM(s1) AS s1, SUM(s2) AS s2 FROM (SELECT 4 AS context, outcome, s1, s2 FROM encoded WHERE c0 BETWEEN 1 AND 2) AS members GROUP BY context, outcome
UNION ALL SELECT context, outcome, COUNT(*) AS n, SUM(s1) AS s1, SUM(s2) AS s2 FROM (SELECT 3 AS context, outcome, s1, s2 FROM encoded WHERE c0 = 2) AS members GROUP BY context, outcome;

SELECT context_row, stratum, outcome, CAST(n AS BIGINT) AS n
FROM (SELECT c0, stratum, outcome, COUNT(*) AS n FROM encoded GROUP BY c0, stratum, outcome) AS counted
JOIN (VALUES (1, 0), (2, 1), (3, 2)) AS wanted(context_row, c0) USING (c0);

SELECT context, stratum, outcome, COUNT(*) AS n FROM (SELECT 4 AS context, outcome, stratum AS stratum FROM encoded WHERE c0 BETWEEN 1 AND 2) AS members GROUP BY context, stratum, outcome;

SELECT context, stratum, outcome, COUNT(*) AS n FROM (SELECT 4 AS context, outcome, stratum % 2305843009213693952 * 2 + (0 * 2 + CASE WHEN c0 < 2 THEN 0 ELSE 1 END) AS stratum FROM encoded WHERE c0 BETWEEN 1 AND 2) AS members GROUP BY context, stratum, outcome;

SELECT place, adverse, COUNT(*) AS n FROM (
SELECT
  CASE WHEN "sex" = 'Female' AND "region" = 'north' THEN 0 WHEN "sex" = 'Female' AND "race" = 'White' AND "region" = 'north' THEN 1 ELSE NULL END AS place,
  ("denied" = 'yes') IS TRUE AS adverse
FROM records
) AS keyed GROUP BY place, adverse;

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
  '"sex" = ''Female'' AND "race" = ''Black''' AS protected,
  '("sex" = ''Female'' AND "race" = ''Black'') IS NOT TRUE AND "sex" IS NOT NULL AND "race" IS NOT NULL' AS reference,
  'TRUE' AS context,
  COUNT(CASE WHEN "sex" = 'Female' AND "race" = 'Black' AND "denied" = 'yes' THEN 1 END) AS a1,
  COUNT(CASE WHEN "sex" = 'Female' AND "race" = 'Black' THEN 1 END) AS n1,
  COUNT(CASE WHEN ("sex" = 'Female' AND "race" = 'Black') IS NOT TRUE AND "sex" IS NOT NULL AND "race" IS NOT NULL AND "denied" = 'yes' THEN 1 END) AS a2,
  COUNT(CASE WHEN ("sex" = 'Female' AND "race" = 'Black') IS NOT TRUE AND "sex" IS NOT NULL AND "race" IS NOT NULL THEN 1 END) AS n2
FROM records WHERE TRUE
UNION ALL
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
  '"sex" = ''Female'' AND "race" = ''Asian''' AS protected,
  '("sex" = ''Female'' AND "race" = ''Asian'') IS NOT TRUE AND "sex" IS NOT NULL AND "race" IS NOT NULL' AS reference,
  'TRUE' AS context,
  COUNT(CASE WHEN "sex" = 'Female' AND "race" = 'Asian' AND "denied" = 'yes' THEN 1 END) AS a1,
  COUNT(CASE WHEN "sex" = 'Female' AND "race" = 'Asian' THEN 1 END) AS n1,
  COUNT(CASE WHEN ("sex" = 'Female' AND "race" = 'Asian') IS NOT TRUE AND "sex" IS NOT NULL AND "race" IS NOT NULL AND "denied" = 'yes' THEN 1 END) AS a2,
  COUNT(CASE WHEN ("sex" = 'Female' AND "race" = 'Asian') IS NOT TRUE AND "sex" IS NOT NULL AND "race" IS NOT NULL THEN 1 END) AS n2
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
  '"sex" = ''Female'' AND "race" = ''White''' AS protected,
  '("sex" = ''Female'' AND "race" = ''White'') IS NOT TRUE AND "sex" IS NOT NULL AND "race" IS NOT NULL' AS reference,
  'TRUE' AS context,
  COUNT(CASE WHEN "sex" = 'Female' AND "race" = 'White' AND "denied" = 'yes' THEN 1 END) AS a1,
  COUNT(CASE WHEN "sex" = 'Female' AND "race" = 'White' THEN 1 END) AS n1,
  COUNT(CASE WHEN ("sex" = 'Female' AND "race" = 'White') IS NOT TRUE AND "sex" IS NOT NULL AND "race" IS NOT NULL AND "denied" = 'yes' THEN 1 END) AS a2,
  COUNT(CASE WHEN ("sex" = 'Female' AND "race" = 'White') IS NOT TRUE AND "sex" IS NOT NULL AND "race" IS NOT NULL THEN 1 END) AS n2
FROM records WHERE TRUE
UNION ALL
SELECT
  '"sex" = ''Male'' AND "race" = ''Black''' AS protected,
  '("sex" = ''Male'' AND "race" = ''Black'') IS NOT TRUE AND "sex" IS NOT NULL AND "race" IS NOT NULL' AS reference,
  'TRUE' AS context,
  COUNT(CASE WHEN "sex" = 'Male' AND "race" = 'Black' AND "denied" = 'yes' THEN 1 END) AS a1,
  COUNT(CASE WHEN "sex" = 'Male' AND "race" = 'Black' THEN 1 END) AS n1,
  COUNT(CASE WHEN ("sex" = 'Male' AND "race" = 'Black') IS NOT TRUE AND "sex" IS NOT NULL AND "race" IS NOT NULL AND "denied" = 'yes' THEN 1 END) AS a2,
  COUNT(CASE WHEN ("sex" = 'Male' AND "race" = 'Black') IS NOT TRUE AND "sex" IS NOT NULL AND "race" IS NOT NULL THEN 1 END) AS n2
FROM records WHERE TRUE
UNION ALL
SELECT
  '"sex" = ''Male''' AS protected,
  '"sex" <> ''Male''' AS reference,
  'TRUE' AS context,
  COUNT(CASE WHEN "sex" = 'Male' AND "denied" = 'yes' THEN 1 END) AS a1,
  COUNT(CASE WHEN "sex" = 'Male' THEN 1 END) AS n1,
  COUNT(CASE WHEN "sex" <> 'Male' AND "denied" = 'yes' THEN 1 END) AS a2,
  COUNT(CASE WHEN "sex" <> 'Male' THEN 1 END) AS n2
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
FROM records WHERE TRUE
UNION ALL
SELECT
  '"sex" = ''Male'' AND "race" = ''Asian''' AS protected,
  '("sex" = ''Male'' AND "race" = ''Asian'') IS NOT TRUE AND "sex" IS NOT NULL AND "race" IS NOT NULL' AS reference,
  'TRUE' AS context,
  COUNT(CASE WHEN "sex" = 'Male' AND "race" = 'Asian' AND "denied" = 'yes' THEN 1 END) AS a1,
  COUNT(CASE WHEN "sex" = 'Male' AND "race" = 'Asian' THEN 1 END) AS n1,
  COUNT(CASE WHEN ("sex" = 'Male' AND "race" = 'Asian') IS NOT TRUE AND "sex" IS NOT NULL AND "race" IS NOT NULL AND "denied" = 'yes' THEN 1 END) AS a2,
  COUNT(CASE WHEN ("sex" = 'Male' AND "race" = 'Asian') IS NOT TRUE AND "sex" IS NOT NULL AND "race" IS NOT NULL THEN 1 END) AS n2
FROM records WHERE TRUE
UNION ALL
SELECT
  '"sex" = ''Male'' AND "race" = ''White''' AS protected,
  '("sex" = ''Male'' AND "race" = ''White'') IS NOT TRUE AND "sex" IS NOT NULL AND "race" IS NOT NULL' AS reference,
  'TRUE' AS context,
  COUNT(CASE WHEN "sex" = 'Male' AND "race" = 'White' AND "denied" = 'yes' THEN 1 END) AS a1,
  COUNT(CASE WHEN "sex" = 'Male' AND "race" = 'White' THEN 1 END) AS n1,
  COUNT(CASE WHEN ("sex" = 'Male' AND "race" = 'White') IS NOT TRUE AND "sex" IS NOT NULL AND "race" IS NOT NULL AND "denied" = 'yes' THEN 1 END) AS a2,
  COUNT(CASE WHEN ("sex" = 'Male' AND "race" = 'White') IS NOT TRUE AND "sex" IS NOT NULL AND "race" IS NOT NULL THEN 1 END) AS n2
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
FROM records WHERE "region" = 'north'
UNION ALL
SELECT
  '"sex" = ''Female'' AND "race" = ''White''' AS protected,
  '("sex" = ''Female'' AND "race" = ''White'') IS NOT TRUE AND "sex" IS NOT NULL AND "race" IS NOT NULL' AS reference,
  '"region" = ''north''' AS context,
  COUNT(CASE WHEN "sex" = 'Female' AND "race" = 'White' AND "denied" = 'yes' THEN 1 END) AS a1,
  COUNT(CASE WHEN "sex" = 'Female' AND "race" = 'White' THEN 1 END) AS n1,
  COUNT(CASE WHEN ("sex" = 'Female' AND "race" = 'White') IS NOT TRUE AND "sex" IS NOT NULL AND "race" IS NOT NULL AND "denied" = 'yes' THEN 1 END) AS a2,
  COUNT(CASE WHEN ("sex" = 'Female' AND "race" = 'White') IS NOT TRUE AND "sex" IS NOT NULL AND "race" IS NOT NULL THEN 1 END) AS n2
FROM records WHERE "region" = 'north';
