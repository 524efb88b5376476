-- Plain SQL cannot read this source, so this needs --save-records.
CREATE OR REPLACE TEMP VIEW records AS
SELECT * FROM read_parquet('/data/audit/records.parquet', hive_partitioning = false, can_have_nan = true);

SELECT
  '"sex" = ''Female''' AS protected,
  '"sex" <> ''Female''' AS reference,
  'TRUE' AS context,
  CAST(COALESCE(SUM(CASE WHEN "sex" = 'Female' AND (NOT "favourable") THEN CAST("times" AS BIGINT) END), 0) AS BIGINT) AS a1,
  CAST(COALESCE(SUM(CASE WHEN "sex" = 'Female' THEN CAST("times" AS BIGINT) END), 0) AS BIGINT) AS n1,
  CAST(COALESCE(SUM(CASE WHEN "sex" <> 'Female' AND (NOT "favourable") THEN CAST("times" AS BIGINT) END), 0) AS BIGINT) AS a2,
  CAST(COALESCE(SUM(CASE WHEN "sex" <> 'Female' THEN CAST("times" AS BIGINT) END), 0) AS BIGINT) AS n2
FROM records WHERE TRUE
UNION ALL
SELECT
  '"sex" = ''Female'' AND "race" = ''Asian''' AS protected,
  '("sex" = ''Female'' AND "race" = ''Asian'') IS NOT TRUE AND "sex" IS NOT NULL AND "race" IS NOT NULL' AS reference,
  'TRUE' AS context,
  CAST(COALESCE(SUM(CASE WHEN "sex" = 'Female' AND "race" = 'Asian' AND (NOT "favourable") THEN CAST("times" AS BIGINT) END), 0) AS BIGINT) AS a1,
  CAST(COALESCE(SUM(CASE WHEN "sex" = 'Female' AND "race" = 'Asian' THEN CAST("times" AS BIGINT) END), 0) AS BIGINT) AS n1,
  CAST(COALESCE(SUM(CASE WHEN ("sex" = 'Female' AND "race" = 'Asian') IS NOT TRUE AND "sex" IS NOT NULL AND "race" IS NOT NULL AND (NOT "favourable") THEN CAST("times" AS BIGINT) END), 0) AS BIGINT) AS a2,
  CAST(COALESCE(SUM(CASE WHEN ("sex" = 'Female' AND "race" = 'Asian') IS NOT TRUE AND "sex" IS NOT NULL AND "race" IS NOT NULL THEN CAST("times" AS BIGINT) END), 0) AS BIGINT) AS n2
FROM records WHERE TRUE
UNION ALL
SELECT
  '"sex" = ''Female'' AND "race" = ''White''' AS protected,
  '("sex" = ''Female'' AND "race" = ''White'') IS NOT TRUE AND "sex" IS NOT NULL AND "race" IS NOT NULL' AS reference,
  'TRUE' AS context,
  CAST(COALESCE(SUM(CASE WHEN "sex" = 'Female' AND "race" = 'White' AND (NOT "favourable") THEN CAST("times" AS BIGINT) END), 0) AS BIGINT) AS a1,
  CAST(COALESCE(SUM(CASE WHEN "sex" = 'Female' AND "race" = 'White' THEN CAST("times" AS BIGINT) END), 0) AS BIGINT) AS n1,
  CAST(COALESCE(SUM(CASE WHEN ("sex" = 'Female' AND "race" = 'White') IS NOT TRUE AND "sex" IS NOT NULL AND "race" IS NOT NULL AND (NOT "favourable") THEN CAST("times" AS BIGINT) END), 0) AS BIGINT) AS a2,
  CAST(COALESCE(SUM(CASE WHEN ("sex" = 'Female' AND "race" = 'White') IS NOT TRUE AND "sex" IS NOT NULL AND "race" IS NOT NULL THEN CAST("times" AS BIGINT) END), 0) AS BIGINT) AS n2
FROM records WHERE TRUE
UNION ALL
SELECT
  '"sex" = ''Female'' AND "race" = ''Black''' AS protected,
  '("sex" = ''Female'' AND "race" = ''Black'') IS NOT TRUE AND "sex" IS NOT NULL AND "race" IS NOT NULL' AS reference,
  'TRUE' AS context,
  CAST(COALESCE(SUM(CASE WHEN "sex" = 'Female' AND "race" = 'Black' AND (NOT "favourable") THEN CAST("times" AS BIGINT) END), 0) AS BIGINT) AS a1,
  CAST(COALESCE(SUM(CASE WHEN "sex" = 'Female' AND "race" = 'Black' THEN CAST("times" AS BIGINT) END), 0) AS BIGINT) AS n1,
  CAST(COALESCE(SUM(CASE WHEN ("sex" = 'Female' AND "race" = 'Black') IS NOT TRUE AND "sex" IS NOT NULL AND "race" IS NOT NULL AND (NOT "favourable") THEN CAST("times" AS BIGINT) END), 0) AS BIGINT) AS a2,
  CAST(COALESCE(SUM(CASE WHEN ("sex" = 'Female' AND "race" = 'Black') IS NOT TRUE AND "sex" IS NOT NULL AND "race" IS NOT NULL THEN CAST("times" AS BIGINT) END), 0) AS BIGINT) AS n2
FROM records WHERE TRUE
UNION ALL
SELECT
  '"race" = ''Asian''' AS protected,
  '"race" <> ''Asian''' AS reference,
  'TRUE' AS context,
  CAST(COALESCE(SUM(CASE WHEN "race" = 'Asian' AND (NOT "favourable") THEN CAST("times" AS BIGINT) END), 0) AS BIGINT) AS a1,
  CAST(COALESCE(SUM(CASE WHEN "race" = 'Asian' THEN CAST("times" AS BIGINT) END), 0) AS BIGINT) AS n1,
  CAST(COALESCE(SUM(CASE WHEN "race" <> 'Asian' AND (NOT "favourable") THEN CAST("times" AS BIGINT) END), 0) AS BIGINT) AS a2,
  CAST(COALESCE(SUM(CASE WHEN "race" <> 'Asian' THEN CAST("times" AS BIGINT) END), 0) AS BIGINT) AS n2
FROM records WHERE TRUE
UNION ALL
SELECT
  '"race" = ''Black''' AS protected,
  '"race" <> ''Black''' AS reference,
  'TRUE' AS context,
  CAST(COALESCE(SUM(CASE WHEN "race" = 'Black' AND (NOT "favourable") THEN CAST("times" AS BIGINT) END), 0) AS BIGINT) AS a1,
  CAST(COALESCE(SUM(CASE WHEN "race" = 'Black' THEN CAST("times" AS BIGINT) END), 0) AS BIGINT) AS n1,
  CAST(COALESCE(SUM(CASE WHEN "race" <> 'Black' AND (NOT "favourable") THEN CAST("times" AS BIGINT) END), 0) AS BIGINT) AS a2,
  CAST(COALESCE(SUM(CASE WHEN "race" <> 'Black' THEN CAST("times" AS BIGINT) END), 0) AS BIGINT) AS n2
FROM records WHERE TRUE
UNION ALL
SELECT
  '"race" = ''White''' AS protected,
  '"race" <> ''White''' AS reference,
  'TRUE' AS context,
  CAST(COALESCE(SUM(CASE WHEN "race" = 'White' AND (NOT "favourable") THEN CAST("times" AS BIGINT) END), 0) AS BIGINT) AS a1,
  CAST(COALESCE(SUM(CASE WHEN "race" = 'White' THEN CAST("times" AS BIGINT) END), 0) AS BIGINT) AS n1,
  CAST(COALESCE(SUM(CASE WHEN "race" <> 'White' AND (NOT "favourable") THEN CAST("times" AS BIGINT) END), 0) AS BIGINT) AS a2,
  CAST(COALESCE(SUM(CASE WHEN "race" <> 'White' THEN CAST("times" AS BIGINT) END), 0) AS BIGINT) AS n2
FROM records WHERE TRUE
UNION ALL
SELECT
  '"sex" = ''Male'' AND "race" = ''Black''' AS protected,
  '("sex" = ''Male'' AND "race" = ''Black'') IS NOT TRUE AND "sex" IS NOT NULL AND "race" IS NOT NULL' AS reference,
  'TRUE' AS context,
  CAST(COALESCE(SUM(CASE WHEN "sex" = 'Male' AND "race" = 'Black' AND (NOT "favourable") THEN CAST("times" AS BIGINT) END), 0) AS BIGINT) AS a1,
  CAST(COALESCE(SUM(CASE WHEN "sex" = 'Male' AND "race" = 'Black' THEN CAST("times" AS BIGINT) END), 0) AS BIGINT) AS n1,
  CAST(COALESCE(SUM(CASE WHEN ("sex" = 'Male' AND "race" = 'Black') IS NOT TRUE AND "sex" IS NOT NULL AND "race" IS NOT NULL AND (NOT "favourable") THEN CAST("times" AS BIGINT) END), 0) AS BIGINT) AS a2,
  CAST(COALESCE(SUM(CASE WHEN ("sex" = 'Male' AND "race" = 'Black') IS NOT TRUE AND "sex" IS NOT NULL AND "race" IS NOT NULL THEN CAST("times" AS BIGINT) END), 0) AS BIGINT) AS n2
FROM records WHERE TRUE
UNION ALL
SELECT
  '"sex" = ''Male'' AND "race" = ''Asian''' AS protected,
  '("sex" = ''Male'' AND "race" = ''Asian'') IS NOT TRUE AND "sex" IS NOT NULL AND "race" IS NOT NULL' AS reference,
  'TRUE' AS context,
  CAST(COALESCE(SUM(CASE WHEN "sex" = 'Male' AND "race" = 'Asian' AND (NOT "favourable") THEN CAST("times" AS BIGINT) END), 0) AS BIGINT) AS a1,
  CAST(COALESCE(SUM(CASE WHEN "sex" = 'Male' AND "race" = 'Asian' THEN CAST("times" AS BIGINT) END), 0) AS BIGINT) AS n1,
  CAST(COALESCE(SUM(CASE WHEN ("sex" = 'Male' AND "race" = 'Asian') IS NOT TRUE AND "sex" IS NOT NULL AND "race" IS NOT NULL AND (NOT "favourable") THEN CAST("times" AS BIGINT) END), 0) AS BIGINT) AS a2,
  CAST(COALESCE(SUM(CASE WHEN ("sex" = 'Male' AND "race" = 'Asian') IS NOT TRUE AND "sex" IS NOT NULL AND "race" IS NOT NULL THEN CAST("times" AS BIGINT) END), 0) AS BIGINT) AS n2
FROM records WHERE TRUE
UNION ALL
SELECT
  '"sex" = ''Male'' AND "race" = ''White''' AS protected,
  '("sex" = ''Male'' AND "race" = ''White'') IS NOT TRUE AND "sex" IS NOT NULL AND "race" IS NOT NULL' AS reference,
  'TRUE' AS context,
  CAST(COALESCE(SUM(CASE WHEN "sex" = 'Male' AND "race" = 'White' AND (NOT "favourable") THEN CAST("times" AS BIGINT) END), 0) AS BIGINT) AS a1,
  CAST(COALESCE(SUM(CASE WHEN "sex" = 'Male' AND "race" = 'White' THEN CAST("times" AS BIGINT) END), 0) AS BIGINT) AS n1,
  CAST(COALESCE(SUM(CASE WHEN ("sex" = 'Male' AND "race" = 'White') IS NOT TRUE AND "sex" IS NOT NULL AND "race" IS NOT NULL AND (NOT "favourable") THEN CAST("times" AS BIGINT) END), 0) AS BIGINT) AS a2,
  CAST(COALESCE(SUM(CASE WHEN ("sex" = 'Male' AND "race" = 'White') IS NOT TRUE AND "sex" IS NOT NULL AND "race" IS NOT NULL THEN CAST("times" AS BIGINT) END), 0) AS BIGINT) AS n2
FROM records WHERE TRUE
UNION ALL
SELECT
  '"sex" = ''Male''' AS protected,
  '"sex" <> ''Male''' AS reference,
  'TRUE' AS context,
  CAST(COALESCE(SUM(CASE WHEN "sex" = 'Male' AND (NOT "favourable") THEN CAST("times" AS BIGINT) END), 0) AS BIGINT) AS a1,
  CAST(COALESCE(SUM(CASE WHEN "sex" = 'Male' THEN CAST("times" AS BIGINT) END), 0) AS BIGINT) AS n1,
  CAST(COALESCE(SUM(CASE WHEN "sex" <> 'Male' AND (NOT "favourable") THEN CAST("times" AS BIGINT) END), 0) AS BIGINT) AS a2,
  CAST(COALESCE(SUM(CASE WHEN "sex" <> 'Male' THEN CAST("times" AS BIGINT) END), 0) AS BIGINT) AS n2
FROM records WHERE TRUE;
