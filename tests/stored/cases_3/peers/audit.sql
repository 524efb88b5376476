CREATE OR REPLACE TEMP VIEW records AS
SELECT * FROM (
SELECT *, ("income" % 8) AS "lender" FROM (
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
WHERE "lender" IS NOT NULL
  AND "lender" IS NOT NULL
  AND "race" IS NOT NULL;

SELECT c0, stratum, outcome, COUNT(*) AS n FROM (SELECT
  CAST(COALESCE(ENUM_CODE(TRY_CAST("region" AS ENUM('north', 'east', 'south'))), 3) AS TINYINT) AS c0,
  CAST(2 * (1 * CAST(CASE WHEN "race" = 'Black' THEN 0 WHEN "race" <> 'Black' THEN 1 ELSE 2 END AS INTEGER)) + CASE WHEN "lender" <> 0 THEN 1 ELSE 0 END AS TINYINT) AS outcome,
  0 AS stratum
FROM records) AS encoded GROUP BY c0, stratum, outcome LIMIT 20000001;

SELECT stratum, cell, lender, COUNT(*) AS n FROM (
SELECT
  1 * CAST(COALESCE(ENUM_CODE(TRY_CAST("region" AS ENUM('north', 'east', 'south'))), 3) AS BIGINT) AS stratum,
  1 * CAST(CASE WHEN "race" = 'Black' THEN 0 WHEN "race" <> 'Black' THEN 1 ELSE 2 END AS INTEGER) AS cell,
  CASE WHEN "lender" <> 0 THEN CAST("lender" AS VARCHAR) END AS lender
FROM records
) AS keyed GROUP BY stratum, cell, lender;

SELECT
  CAST(SUM(observed) AS BIGINT) AS observed,
  CAST(SUM(n) AS BIGINT) AS n,
  CAST(SUM(peers_observed) AS BIGINT) AS peers_observed,
  CAST(SUM(peers) AS BIGINT) AS peers,
  SUM(CAST(n AS DOUBLE) * peers_observed / NULLIF(peers, 0)) AS expected,
  SUM(CAST(n AS DOUBLE) * peers_observed / NULLIF(peers, 0)) / NULLIF(SUM(n), 0) AS benchmark
FROM (
SELECT
  CASE WHEN "region" = 'north' THEN 0 WHEN "region" = 'east' THEN 1 WHEN "region" = 'south' THEN 2 ELSE NULL END AS stratum,
  COUNT(CASE WHEN ("lender" <> 0) IS NOT TRUE AND "race" = 'Black' THEN 1 END) AS observed,
  COUNT(CASE WHEN ("lender" <> 0) IS NOT TRUE THEN 1 END) AS n,
  COUNT(CASE WHEN "lender" <> 0 AND "race" = 'Black' THEN 1 END) AS peers_observed,
  COUNT(CASE WHEN "lender" <> 0 THEN 1 END) AS peers
FROM records WHERE TRUE AND "race" IS NOT NULL AND (("region" = 'east' AND ("lender" = 0 OR "lender" IN (1, 2, 3, 4, 5, 6, 7))) OR ("region" = 'north' AND ("lender" = 0 OR "lender" IN (1, 2, 3, 4, 5, 6, 7))) OR ("region" = 'south' AND ("lender" = 0 OR "lender" IN (1, 2, 3, 4, 5, 6, 7)))) GROUP BY 1
) AS strata;

SELECT
  COUNT(CASE WHEN ("lender" <> 0) IS NOT TRUE AND "race" = 'Black' THEN 1 END) AS observed,
  COUNT(CASE WHEN ("lender" <> 0) IS NOT TRUE THEN 1 END) AS n,
  COUNT(CASE WHEN "lender" <> 0 AND "race" = 'Black' THEN 1 END) AS peers_observed,
  COUNT(CASE WHEN "lender" <> 0 THEN 1 END) AS peers
FROM records WHERE "region" = 'north' AND "race" IS NOT NULL AND ("lender" = 0 OR "lender" IN (1, 2, 3, 4, 5, 6, 7));

SELECT
  COUNT(CASE WHEN ("lender" <> 0) IS NOT TRUE AND "race" = 'Black' THEN 1 END) AS observed,
  COUNT(CASE WHEN ("lender" <> 0) IS NOT TRUE THEN 1 END) AS n,
  COUNT(CASE WHEN "lender" <> 0 AND "race" = 'Black' THEN 1 END) AS peers_observed,
  COUNT(CASE WHEN "lender" <> 0 THEN 1 END) AS peers
FROM records WHERE "region" = 'east' AND "race" IS NOT NULL AND ("lender" = 0 OR "lender" IN (1, 2, 3, 4, 5, 6, 7));

SELECT
  COUNT(CASE WHEN ("lender" <> 0) IS NOT TRUE AND "race" = 'Black' THEN 1 END) AS observed,
  COUNT(CASE WHEN ("lender" <> 0) IS NOT TRUE THEN 1 END) AS n,
  COUNT(CASE WHEN "lender" <> 0 AND "race" = 'Black' THEN 1 END) AS peers_observed,
  COUNT(CASE WHEN "lender" <> 0 THEN 1 END) AS peers
FROM records WHERE "region" = 'south' AND "race" IS NOT NULL AND ("lender" = 0 OR "lender" IN (1, 2, 3, 4, 5, 6, 7));
