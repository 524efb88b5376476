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
