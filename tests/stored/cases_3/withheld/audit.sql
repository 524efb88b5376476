-- The working queries are left out, as they hold figures that are withheld.
CREATE OR REPLACE TEMP VIEW records AS
SELECT * FROM (
SELECT *, ("income" // 2) AS "team" FROM (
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
WHERE ("income" < 24)
  AND CASE WHEN CAST("income" AS DOUBLE) BETWEEN -1e100 AND 1e100 THEN CAST("income" AS DOUBLE) END IS NOT NULL
  AND "sex" IS NOT NULL;

SELECT
  COUNT(CASE WHEN "sex" = 'Female' THEN 1 END) AS n1,
  COUNT(CASE WHEN "sex" <> 'Female' THEN 1 END) AS n2,
  SUM(CASE WHEN "sex" = 'Female' THEN CASE WHEN CAST("income" AS DOUBLE) BETWEEN -1e100 AND 1e100 THEN CAST("income" AS DOUBLE) END END) / COUNT(CASE WHEN "sex" = 'Female' THEN 1 END) AS mean1,
  SUM(CASE WHEN "sex" <> 'Female' THEN CASE WHEN CAST("income" AS DOUBLE) BETWEEN -1e100 AND 1e100 THEN CAST("income" AS DOUBLE) END END) / COUNT(CASE WHEN "sex" <> 'Female' THEN 1 END) AS mean2,
  SUM(CASE WHEN "sex" = 'Female' THEN CASE WHEN CAST("income" AS DOUBLE) BETWEEN -1e100 AND 1e100 THEN CAST("income" AS DOUBLE) END END) / COUNT(CASE WHEN "sex" = 'Female' THEN 1 END) - SUM(CASE WHEN "sex" <> 'Female' THEN CASE WHEN CAST("income" AS DOUBLE) BETWEEN -1e100 AND 1e100 THEN CAST("income" AS DOUBLE) END END) / COUNT(CASE WHEN "sex" <> 'Female' THEN 1 END) AS gap
FROM records WHERE TRUE;

SELECT
  COUNT(CASE WHEN "sex" = 'Female' THEN 1 END) AS n1,
  COUNT(CASE WHEN "sex" <> 'Female' THEN 1 END) AS n2,
  SUM(CASE WHEN "sex" = 'Female' THEN CASE WHEN CAST("income" AS DOUBLE) BETWEEN -1e100 AND 1e100 THEN CAST("income" AS DOUBLE) END END) / COUNT(CASE WHEN "sex" = 'Female' THEN 1 END) AS mean1,
  SUM(CASE WHEN "sex" <> 'Female' THEN CASE WHEN CAST("income" AS DOUBLE) BETWEEN -1e100 AND 1e100 THEN CAST("income" AS DOUBLE) END END) / COUNT(CASE WHEN "sex" <> 'Female' THEN 1 END) AS mean2,
  SUM(CASE WHEN "sex" = 'Female' THEN CASE WHEN CAST("income" AS DOUBLE) BETWEEN -1e100 AND 1e100 THEN CAST("income" AS DOUBLE) END END) / COUNT(CASE WHEN "sex" = 'Female' THEN 1 END) - SUM(CASE WHEN "sex" <> 'Female' THEN CASE WHEN CAST("income" AS DOUBLE) BETWEEN -1e100 AND 1e100 THEN CAST("income" AS DOUBLE) END END) / COUNT(CASE WHEN "sex" <> 'Female' THEN 1 END) AS gap
FROM records WHERE "race" = 'White' AND "region" = 'east' AND "team" = 11;

SELECT
  COUNT(CASE WHEN "sex" = 'Female' THEN 1 END) AS n1,
  COUNT(CASE WHEN "sex" <> 'Female' THEN 1 END) AS n2,
  SUM(CASE WHEN "sex" = 'Female' THEN CASE WHEN CAST("income" AS DOUBLE) BETWEEN -1e100 AND 1e100 THEN CAST("income" AS DOUBLE) END END) / COUNT(CASE WHEN "sex" = 'Female' THEN 1 END) AS mean1,
  SUM(CASE WHEN "sex" <> 'Female' THEN CASE WHEN CAST("income" AS DOUBLE) BETWEEN -1e100 AND 1e100 THEN CAST("income" AS DOUBLE) END END) / COUNT(CASE WHEN "sex" <> 'Female' THEN 1 END) AS mean2,
  SUM(CASE WHEN "sex" = 'Female' THEN CASE WHEN CAST("income" AS DOUBLE) BETWEEN -1e100 AND 1e100 THEN CAST("income" AS DOUBLE) END END) / COUNT(CASE WHEN "sex" = 'Female' THEN 1 END) - SUM(CASE WHEN "sex" <> 'Female' THEN CASE WHEN CAST("income" AS DOUBLE) BETWEEN -1e100 AND 1e100 THEN CAST("income" AS DOUBLE) END END) / COUNT(CASE WHEN "sex" <> 'Female' THEN 1 END) AS gap
FROM records WHERE "race" = 'White' AND "region" = 'east' AND "team" = 10;

SELECT
  COUNT(CASE WHEN "sex" = 'Female' THEN 1 END) AS n1,
  COUNT(CASE WHEN "sex" <> 'Female' THEN 1 END) AS n2,
  SUM(CASE WHEN "sex" = 'Female' THEN CASE WHEN CAST("income" AS DOUBLE) BETWEEN -1e100 AND 1e100 THEN CAST("income" AS DOUBLE) END END) / COUNT(CASE WHEN "sex" = 'Female' THEN 1 END) AS mean1,
  SUM(CASE WHEN "sex" <> 'Female' THEN CASE WHEN CAST("income" AS DOUBLE) BETWEEN -1e100 AND 1e100 THEN CAST("income" AS DOUBLE) END END) / COUNT(CASE WHEN "sex" <> 'Female' THEN 1 END) AS mean2,
  SUM(CASE WHEN "sex" = 'Female' THEN CASE WHEN CAST("income" AS DOUBLE) BETWEEN -1e100 AND 1e100 THEN CAST("income" AS DOUBLE) END END) / COUNT(CASE WHEN "sex" = 'Female' THEN 1 END) - SUM(CASE WHEN "sex" <> 'Female' THEN CASE WHEN CAST("income" AS DOUBLE) BETWEEN -1e100 AND 1e100 THEN CAST("income" AS DOUBLE) END END) / COUNT(CASE WHEN "sex" <> 'Female' THEN 1 END) AS gap
FROM records WHERE "race" = 'White' AND "region" = 'north' AND "team" = 11;

SELECT
  COUNT(CASE WHEN "sex" = 'Female' THEN 1 END) AS n1,
  COUNT(CASE WHEN "sex" <> 'Female' THEN 1 END) AS n2,
  SUM(CASE WHEN "sex" = 'Female' THEN CASE WHEN CAST("income" AS DOUBLE) BETWEEN -1e100 AND 1e100 THEN CAST("income" AS DOUBLE) END END) / COUNT(CASE WHEN "sex" = 'Female' THEN 1 END) AS mean1,
  SUM(CASE WHEN "sex" <> 'Female' THEN CASE WHEN CAST("income" AS DOUBLE) BETWEEN -1e100 AND 1e100 THEN CAST("income" AS DOUBLE) END END) / COUNT(CASE WHEN "sex" <> 'Female' THEN 1 END) AS mean2,
  SUM(CASE WHEN "sex" = 'Female' THEN CASE WHEN CAST("income" AS DOUBLE) BETWEEN -1e100 AND 1e100 THEN CAST("income" AS DOUBLE) END END) / COUNT(CASE WHEN "sex" = 'Female' THEN 1 END) - SUM(CASE WHEN "sex" <> 'Female' THEN CASE WHEN CAST("income" AS DOUBLE) BETWEEN -1e100 AND 1e100 THEN CAST("income" AS DOUBLE) END END) / COUNT(CASE WHEN "sex" <> 'Female' THEN 1 END) AS gap
FROM records WHERE "race" = 'White' AND "region" = 'north' AND "team" = 10;

SELECT
  COUNT(CASE WHEN "sex" = 'Female' THEN 1 END) AS n1,
  COUNT(CASE WHEN "sex" <> 'Female' THEN 1 END) AS n2,
  SUM(CASE WHEN "sex" = 'Female' THEN CASE WHEN CAST("income" AS DOUBLE) BETWEEN -1e100 AND 1e100 THEN CAST("income" AS DOUBLE) END END) / COUNT(CASE WHEN "sex" = 'Female' THEN 1 END) AS mean1,
  SUM(CASE WHEN "sex" <> 'Female' THEN CASE WHEN CAST("income" AS DOUBLE) BETWEEN -1e100 AND 1e100 THEN CAST("income" AS DOUBLE) END END) / COUNT(CASE WHEN "sex" <> 'Female' THEN 1 END) AS mean2,
  SUM(CASE WHEN "sex" = 'Female' THEN CASE WHEN CAST("income" AS DOUBLE) BETWEEN -1e100 AND 1e100 THEN CAST("income" AS DOUBLE) END END) / COUNT(CASE WHEN "sex" = 'Female' THEN 1 END) - SUM(CASE WHEN "sex" <> 'Female' THEN CASE WHEN CAST("income" AS DOUBLE) BETWEEN -1e100 AND 1e100 THEN CAST("income" AS DOUBLE) END END) / COUNT(CASE WHEN "sex" <> 'Female' THEN 1 END) AS gap
FROM records WHERE "race" = 'White' AND "region" = 'south' AND "team" = 11;

SELECT
  COUNT(CASE WHEN "sex" = 'Female' THEN 1 END) AS n1,
  COUNT(CASE WHEN "sex" <> 'Female' THEN 1 END) AS n2,
  SUM(CASE WHEN "sex" = 'Female' THEN CASE WHEN CAST("income" AS DOUBLE) BETWEEN -1e100 AND 1e100 THEN CAST("income" AS DOUBLE) END END) / COUNT(CASE WHEN "sex" = 'Female' THEN 1 END) AS mean1,
  SUM(CASE WHEN "sex" <> 'Female' THEN CASE WHEN CAST("income" AS DOUBLE) BETWEEN -1e100 AND 1e100 THEN CAST("income" AS DOUBLE) END END) / COUNT(CASE WHEN "sex" <> 'Female' THEN 1 END) AS mean2,
  SUM(CASE WHEN "sex" = 'Female' THEN CASE WHEN CAST("income" AS DOUBLE) BETWEEN -1e100 AND 1e100 THEN CAST("income" AS DOUBLE) END END) / COUNT(CASE WHEN "sex" = 'Female' THEN 1 END) - SUM(CASE WHEN "sex" <> 'Female' THEN CASE WHEN CAST("income" AS DOUBLE) BETWEEN -1e100 AND 1e100 THEN CAST("income" AS DOUBLE) END END) / COUNT(CASE WHEN "sex" <> 'Female' THEN 1 END) AS gap
FROM records WHERE "race" = 'White' AND "region" = 'south' AND "team" = 10;

SELECT
  COUNT(CASE WHEN "sex" = 'Female' THEN 1 END) AS n1,
  COUNT(CASE WHEN "sex" <> 'Female' THEN 1 END) AS n2,
  SUM(CASE WHEN "sex" = 'Female' THEN CASE WHEN CAST("income" AS DOUBLE) BETWEEN -1e100 AND 1e100 THEN CAST("income" AS DOUBLE) END END) / COUNT(CASE WHEN "sex" = 'Female' THEN 1 END) AS mean1,
  SUM(CASE WHEN "sex" <> 'Female' THEN CASE WHEN CAST("income" AS DOUBLE) BETWEEN -1e100 AND 1e100 THEN CAST("income" AS DOUBLE) END END) / COUNT(CASE WHEN "sex" <> 'Female' THEN 1 END) AS mean2,
  SUM(CASE WHEN "sex" = 'Female' THEN CASE WHEN CAST("income" AS DOUBLE) BETWEEN -1e100 AND 1e100 THEN CAST("income" AS DOUBLE) END END) / COUNT(CASE WHEN "sex" = 'Female' THEN 1 END) - SUM(CASE WHEN "sex" <> 'Female' THEN CASE WHEN CAST("income" AS DOUBLE) BETWEEN -1e100 AND 1e100 THEN CAST("income" AS DOUBLE) END END) / COUNT(CASE WHEN "sex" <> 'Female' THEN 1 END) AS gap
FROM records WHERE "race" = 'Black' AND "region" = 'east' AND "team" = 11;

SELECT
  COUNT(CASE WHEN "sex" = 'Female' THEN 1 END) AS n1,
  COUNT(CASE WHEN "sex" <> 'Female' THEN 1 END) AS n2,
  SUM(CASE WHEN "sex" = 'Female' THEN CASE WHEN CAST("income" AS DOUBLE) BETWEEN -1e100 AND 1e100 THEN CAST("income" AS DOUBLE) END END) / COUNT(CASE WHEN "sex" = 'Female' THEN 1 END) AS mean1,
  SUM(CASE WHEN "sex" <> 'Female' THEN CASE WHEN CAST("income" AS DOUBLE) BETWEEN -1e100 AND 1e100 THEN CAST("income" AS DOUBLE) END END) / COUNT(CASE WHEN "sex" <> 'Female' THEN 1 END) AS mean2,
  SUM(CASE WHEN "sex" = 'Female' THEN CASE WHEN CAST("income" AS DOUBLE) BETWEEN -1e100 AND 1e100 THEN CAST("income" AS DOUBLE) END END) / COUNT(CASE WHEN "sex" = 'Female' THEN 1 END) - SUM(CASE WHEN "sex" <> 'Female' THEN CASE WHEN CAST("income" AS DOUBLE) BETWEEN -1e100 AND 1e100 THEN CAST("income" AS DOUBLE) END END) / COUNT(CASE WHEN "sex" <> 'Female' THEN 1 END) AS gap
FROM records WHERE "race" = 'Black' AND "region" = 'east' AND "team" = 10;

SELECT
  COUNT(CASE WHEN "sex" = 'Female' THEN 1 END) AS n1,
  COUNT(CASE WHEN "sex" <> 'Female' THEN 1 END) AS n2,
  SUM(CASE WHEN "sex" = 'Female' THEN CASE WHEN CAST("income" AS DOUBLE) BETWEEN -1e100 AND 1e100 THEN CAST("income" AS DOUBLE) END END) / COUNT(CASE WHEN "sex" = 'Female' THEN 1 END) AS mean1,
  SUM(CASE WHEN "sex" <> 'Female' THEN CASE WHEN CAST("income" AS DOUBLE) BETWEEN -1e100 AND 1e100 THEN CAST("income" AS DOUBLE) END END) / COUNT(CASE WHEN "sex" <> 'Female' THEN 1 END) AS mean2,
  SUM(CASE WHEN "sex" = 'Female' THEN CASE WHEN CAST("income" AS DOUBLE) BETWEEN -1e100 AND 1e100 THEN CAST("income" AS DOUBLE) END END) / COUNT(CASE WHEN "sex" = 'Female' THEN 1 END) - SUM(CASE WHEN "sex" <> 'Female' THEN CASE WHEN CAST("income" AS DOUBLE) BETWEEN -1e100 AND 1e100 THEN CAST("income" AS DOUBLE) END END) / COUNT(CASE WHEN "sex" <> 'Female' THEN 1 END) AS gap
FROM records WHERE "race" = 'Black' AND "region" = 'north' AND "team" = 11;

SELECT
  COUNT(CASE WHEN "sex" = 'Female' THEN 1 END) AS n1,
  COUNT(CASE WHEN "sex" <> 'Female' THEN 1 END) AS n2,
  SUM(CASE WHEN "sex" = 'Female' THEN CASE WHEN CAST("income" AS DOUBLE) BETWEEN -1e100 AND 1e100 THEN CAST("income" AS DOUBLE) END END) / COUNT(CASE WHEN "sex" = 'Female' THEN 1 END) AS mean1,
  SUM(CASE WHEN "sex" <> 'Female' THEN CASE WHEN CAST("income" AS DOUBLE) BETWEEN -1e100 AND 1e100 THEN CAST("income" AS DOUBLE) END END) / COUNT(CASE WHEN "sex" <> 'Female' THEN 1 END) AS mean2,
  SUM(CASE WHEN "sex" = 'Female' THEN CASE WHEN CAST("income" AS DOUBLE) BETWEEN -1e100 AND 1e100 THEN CAST("income" AS DOUBLE) END END) / COUNT(CASE WHEN "sex" = 'Female' THEN 1 END) - SUM(CASE WHEN "sex" <> 'Female' THEN CASE WHEN CAST("income" AS DOUBLE) BETWEEN -1e100 AND 1e100 THEN CAST("income" AS DOUBLE) END END) / COUNT(CASE WHEN "sex" <> 'Female' THEN 1 END) AS gap
FROM records WHERE "race" = 'Black' AND "region" = 'north' AND "team" = 10;

SELECT
  COUNT(CASE WHEN "sex" = 'Female' THEN 1 END) AS n1,
  COUNT(CASE WHEN "sex" <> 'Female' THEN 1 END) AS n2,
  SUM(CASE WHEN "sex" = 'Female' THEN CASE WHEN CAST("income" AS DOUBLE) BETWEEN -1e100 AND 1e100 THEN CAST("income" AS DOUBLE) END END) / COUNT(CASE WHEN "sex" = 'Female' THEN 1 END) AS mean1,
  SUM(CASE WHEN "sex" <> 'Female' THEN CASE WHEN CAST("income" AS DOUBLE) BETWEEN -1e100 AND 1e100 THEN CAST("income" AS DOUBLE) END END) / COUNT(CASE WHEN "sex" <> 'Female' THEN 1 END) AS mean2,
  SUM(CASE WHEN "sex" = 'Female' THEN CASE WHEN CAST("income" AS DOUBLE) BETWEEN -1e100 AND 1e100 THEN CAST("income" AS DOUBLE) END END) / COUNT(CASE WHEN "sex" = 'Female' THEN 1 END) - SUM(CASE WHEN "sex" <> 'Female' THEN CASE WHEN CAST("income" AS DOUBLE) BETWEEN -1e100 AND 1e100 THEN CAST("income" AS DOUBLE) END END) / COUNT(CASE WHEN "sex" <> 'Female' THEN 1 END) AS gap
FROM records WHERE "race" = 'Black' AND "region" = 'south' AND "team" = 11;

SELECT
  COUNT(CASE WHEN "sex" = 'Female' THEN 1 END) AS n1,
  COUNT(CASE WHEN "sex" <> 'Female' THEN 1 END) AS n2,
  SUM(CASE WHEN "sex" = 'Female' THEN CASE WHEN CAST("income" AS DOUBLE) BETWEEN -1e100 AND 1e100 THEN CAST("income" AS DOUBLE) END END) / COUNT(CASE WHEN "sex" = 'Female' THEN 1 END) AS mean1,
  SUM(CASE WHEN "sex" <> 'Female' THEN CASE WHEN CAST("income" AS DOUBLE) BETWEEN -1e100 AND 1e100 THEN CAST("income" AS DOUBLE) END END) / COUNT(CASE WHEN "sex" <> 'Female' THEN 1 END) AS mean2,
  SUM(CASE WHEN "sex" = 'Female' THEN CASE WHEN CAST("income" AS DOUBLE) BETWEEN -1e100 AND 1e100 THEN CAST("income" AS DOUBLE) END END) / COUNT(CASE WHEN "sex" = 'Female' THEN 1 END) - SUM(CASE WHEN "sex" <> 'Female' THEN CASE WHEN CAST("income" AS DOUBLE) BETWEEN -1e100 AND 1e100 THEN CAST("income" AS DOUBLE) END END) / COUNT(CASE WHEN "sex" <> 'Female' THEN 1 END) AS gap
FROM records WHERE "race" = 'Black' AND "region" = 'south' AND "team" = 10;

SELECT
  COUNT(CASE WHEN "sex" = 'Female' THEN 1 END) AS n1,
  COUNT(CASE WHEN "sex" <> 'Female' THEN 1 END) AS n2,
  SUM(CASE WHEN "sex" = 'Female' THEN CASE WHEN CAST("income" AS DOUBLE) BETWEEN -1e100 AND 1e100 THEN CAST("income" AS DOUBLE) END END) / COUNT(CASE WHEN "sex" = 'Female' THEN 1 END) AS mean1,
  SUM(CASE WHEN "sex" <> 'Female' THEN CASE WHEN CAST("income" AS DOUBLE) BETWEEN -1e100 AND 1e100 THEN CAST("income" AS DOUBLE) END END) / COUNT(CASE WHEN "sex" <> 'Female' THEN 1 END) AS mean2,
  SUM(CASE WHEN "sex" = 'Female' THEN CASE WHEN CAST("income" AS DOUBLE) BETWEEN -1e100 AND 1e100 THEN CAST("income" AS DOUBLE) END END) / COUNT(CASE WHEN "sex" = 'Female' THEN 1 END) - SUM(CASE WHEN "sex" <> 'Female' THEN CASE WHEN CAST("income" AS DOUBLE) BETWEEN -1e100 AND 1e100 THEN CAST("income" AS DOUBLE) END END) / COUNT(CASE WHEN "sex" <> 'Female' THEN 1 END) AS gap
FROM records WHERE "race" = 'Asian' AND "region" = 'east' AND "team" = 11;

SELECT
  COUNT(CASE WHEN "sex" = 'Female' THEN 1 END) AS n1,
  COUNT(CASE WHEN "sex" <> 'Female' THEN 1 END) AS n2,
  SUM(CASE WHEN "sex" = 'Female' THEN CASE WHEN CAST("income" AS DOUBLE) BETWEEN -1e100 AND 1e100 THEN CAST("income" AS DOUBLE) END END) / COUNT(CASE WHEN "sex" = 'Female' THEN 1 END) AS mean1,
  SUM(CASE WHEN "sex" <> 'Female' THEN CASE WHEN CAST("income" AS DOUBLE) BETWEEN -1e100 AND 1e100 THEN CAST("income" AS DOUBLE) END END) / COUNT(CASE WHEN "sex" <> 'Female' THEN 1 END) AS mean2,
  SUM(CASE WHEN "sex" = 'Female' THEN CASE WHEN CAST("income" AS DOUBLE) BETWEEN -1e100 AND 1e100 THEN CAST("income" AS DOUBLE) END END) / COUNT(CASE WHEN "sex" = 'Female' THEN 1 END) - SUM(CASE WHEN "sex" <> 'Female' THEN CASE WHEN CAST("income" AS DOUBLE) BETWEEN -1e100 AND 1e100 THEN CAST("income" AS DOUBLE) END END) / COUNT(CASE WHEN "sex" <> 'Female' THEN 1 END) AS gap
FROM records WHERE "race" = 'Asian' AND "region" = 'east' AND "team" = 10;

SELECT
  COUNT(CASE WHEN "sex" = 'Female' THEN 1 END) AS n1,
  COUNT(CASE WHEN "sex" <> 'Female' THEN 1 END) AS n2,
  SUM(CASE WHEN "sex" = 'Female' THEN CASE WHEN CAST("income" AS DOUBLE) BETWEEN -1e100 AND 1e100 THEN CAST("income" AS DOUBLE) END END) / COUNT(CASE WHEN "sex" = 'Female' THEN 1 END) AS mean1,
  SUM(CASE WHEN "sex" <> 'Female' THEN CASE WHEN CAST("income" AS DOUBLE) BETWEEN -1e100 AND 1e100 THEN CAST("income" AS DOUBLE) END END) / COUNT(CASE WHEN "sex" <> 'Female' THEN 1 END) AS mean2,
  SUM(CASE WHEN "sex" = 'Female' THEN CASE WHEN CAST("income" AS DOUBLE) BETWEEN -1e100 AND 1e100 THEN CAST("income" AS DOUBLE) END END) / COUNT(CASE WHEN "sex" = 'Female' THEN 1 END) - SUM(CASE WHEN "sex" <> 'Female' THEN CASE WHEN CAST("income" AS DOUBLE) BETWEEN -1e100 AND 1e100 THEN CAST("income" AS DOUBLE) END END) / COUNT(CASE WHEN "sex" <> 'Female' THEN 1 END) AS gap
FROM records WHERE "race" = 'Asian' AND "region" = 'north' AND "team" = 11;

SELECT
  COUNT(CASE WHEN "sex" = 'Female' THEN 1 END) AS n1,
  COUNT(CASE WHEN "sex" <> 'Female' THEN 1 END) AS n2,
  SUM(CASE WHEN "sex" = 'Female' THEN CASE WHEN CAST("income" AS DOUBLE) BETWEEN -1e100 AND 1e100 THEN CAST("income" AS DOUBLE) END END) / COUNT(CASE WHEN "sex" = 'Female' THEN 1 END) AS mean1,
  SUM(CASE WHEN "sex" <> 'Female' THEN CASE WHEN CAST("income" AS DOUBLE) BETWEEN -1e100 AND 1e100 THEN CAST("income" AS DOUBLE) END END) / COUNT(CASE WHEN "sex" <> 'Female' THEN 1 END) AS mean2,
  SUM(CASE WHEN "sex" = 'Female' THEN CASE WHEN CAST("income" AS DOUBLE) BETWEEN -1e100 AND 1e100 THEN CAST("income" AS DOUBLE) END END) / COUNT(CASE WHEN "sex" = 'Female' THEN 1 END) - SUM(CASE WHEN "sex" <> 'Female' THEN CASE WHEN CAST("income" AS DOUBLE) BETWEEN -1e100 AND 1e100 THEN CAST("income" AS DOUBLE) END END) / COUNT(CASE WHEN "sex" <> 'Female' THEN 1 END) AS gap
FROM records WHERE "race" = 'Asian' AND "region" = 'north' AND "team" = 10;

SELECT
  COUNT(CASE WHEN "sex" = 'Female' THEN 1 END) AS n1,
  COUNT(CASE WHEN "sex" <> 'Female' THEN 1 END) AS n2,
  SUM(CASE WHEN "sex" = 'Female' THEN CASE WHEN CAST("income" AS DOUBLE) BETWEEN -1e100 AND 1e100 THEN CAST("income" AS DOUBLE) END END) / COUNT(CASE WHEN "sex" = 'Female' THEN 1 END) AS mean1,
  SUM(CASE WHEN "sex" <> 'Female' THEN CASE WHEN CAST("income" AS DOUBLE) BETWEEN -1e100 AND 1e100 THEN CAST("income" AS DOUBLE) END END) / COUNT(CASE WHEN "sex" <> 'Female' THEN 1 END) AS mean2,
  SUM(CASE WHEN "sex" = 'Female' THEN CASE WHEN CAST("income" AS DOUBLE) BETWEEN -1e100 AND 1e100 THEN CAST("income" AS DOUBLE) END END) / COUNT(CASE WHEN "sex" = 'Female' THEN 1 END) - SUM(CASE WHEN "sex" <> 'Female' THEN CASE WHEN CAST("income" AS DOUBLE) BETWEEN -1e100 AND 1e100 THEN CAST("income" AS DOUBLE) END END) / COUNT(CASE WHEN "sex" <> 'Female' THEN 1 END) AS gap
FROM records WHERE "race" = 'Asian' AND "region" = 'south' AND "team" = 11;

SELECT
  COUNT(CASE WHEN "sex" = 'Female' THEN 1 END) AS n1,
  COUNT(CASE WHEN "sex" <> 'Female' THEN 1 END) AS n2,
  SUM(CASE WHEN "sex" = 'Female' THEN CASE WHEN CAST("income" AS DOUBLE) BETWEEN -1e100 AND 1e100 THEN CAST("income" AS DOUBLE) END END) / COUNT(CASE WHEN "sex" = 'Female' THEN 1 END) AS mean1,
  SUM(CASE WHEN "sex" <> 'Female' THEN CASE WHEN CAST("income" AS DOUBLE) BETWEEN -1e100 AND 1e100 THEN CAST("income" AS DOUBLE) END END) / COUNT(CASE WHEN "sex" <> 'Female' THEN 1 END) AS mean2,
  SUM(CASE WHEN "sex" = 'Female' THEN CASE WHEN CAST("income" AS DOUBLE) BETWEEN -1e100 AND 1e100 THEN CAST("income" AS DOUBLE) END END) / COUNT(CASE WHEN "sex" = 'Female' THEN 1 END) - SUM(CASE WHEN "sex" <> 'Female' THEN CASE WHEN CAST("income" AS DOUBLE) BETWEEN -1e100 AND 1e100 THEN CAST("income" AS DOUBLE) END END) / COUNT(CASE WHEN "sex" <> 'Female' THEN 1 END) AS gap
FROM records WHERE "race" = 'Asian' AND "region" = 'south' AND "team" = 10;
