CREATE OR REPLACE TEMP VIEW records AS
SELECT * FROM (
SELECT * REPLACE (
  NULLIF("group", '') AS "group",
  NULLIF("channel", '') AS "channel",
  NULLIF("purpose", '') AS "purpose",
  NULLIF("dti", 'NaN') AS "dti",
  NULLIF("rate", 'NaN') AS "rate"
) FROM (SELECT * FROM read_parquet('generated_loans.parquet', hive_partitioning = false, can_have_nan = true))
)
WHERE "denied" IS NOT NULL
  AND "group" IS NOT NULL;

SELECT c0, stratum, outcome, COUNT(*) AS n FROM (SELECT
  CAST(COALESCE(ENUM_CODE(TRY_CAST("channel" AS ENUM('retail', 'broker'))), 2) AS TINYINT) AS c0,
  CAST(2 * (1 * CAST(CASE WHEN "group" = 'B' THEN 0 ELSE 1 + COALESCE(ENUM_CODE(TRY_CAST("group" AS ENUM('A'))), 1) END AS INTEGER)) + CASE WHEN "denied" = 1 THEN 1 ELSE 0 END AS TINYINT) AS outcome,
  0 AS stratum
FROM records) AS encoded GROUP BY c0, stratum, outcome LIMIT 20000001;

SELECT
  '"group" = ''B''' AS protected,
  '"group" <> ''B''' AS reference,
  'TRUE' AS context,
  COUNT(CASE WHEN "group" = 'B' AND "denied" = 1 THEN 1 END) AS a1,
  COUNT(CASE WHEN "group" = 'B' THEN 1 END) AS n1,
  COUNT(CASE WHEN "group" <> 'B' AND "denied" = 1 THEN 1 END) AS a2,
  COUNT(CASE WHEN "group" <> 'B' THEN 1 END) AS n2
FROM records WHERE TRUE
UNION ALL
SELECT
  '"group" = ''B''' AS protected,
  '"group" <> ''B''' AS reference,
  '"channel" = ''retail''' AS context,
  COUNT(CASE WHEN "group" = 'B' AND "denied" = 1 THEN 1 END) AS a1,
  COUNT(CASE WHEN "group" = 'B' THEN 1 END) AS n1,
  COUNT(CASE WHEN "group" <> 'B' AND "denied" = 1 THEN 1 END) AS a2,
  COUNT(CASE WHEN "group" <> 'B' THEN 1 END) AS n2
FROM records WHERE "channel" = 'retail'
UNION ALL
SELECT
  '"group" = ''B''' AS protected,
  '"group" <> ''B''' AS reference,
  '"channel" = ''broker''' AS context,
  COUNT(CASE WHEN "group" = 'B' AND "denied" = 1 THEN 1 END) AS a1,
  COUNT(CASE WHEN "group" = 'B' THEN 1 END) AS n1,
  COUNT(CASE WHEN "group" <> 'B' AND "denied" = 1 THEN 1 END) AS a2,
  COUNT(CASE WHEN "group" <> 'B' THEN 1 END) AS n2
FROM records WHERE "channel" = 'broker';
