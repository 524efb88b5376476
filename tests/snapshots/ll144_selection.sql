CREATE OR REPLACE TEMP VIEW records AS
SELECT * FROM (
SELECT
  "sex",
  "race",
  "job",
  CAST("score" AS BIGINT) AS "score",
  "hired"
FROM (SELECT * FROM read_csv('applicants.csv', auto_detect = false, header = false, skip = 1,
  delim = ',', quote = '"', escape = '"', max_line_size = 2000000, hive_partitioning = false,
  columns = {'sex': 'VARCHAR', 'race': 'VARCHAR', 'job': 'VARCHAR', 'score': 'VARCHAR', 'hired': 'VARCHAR'}))
)
WHERE "hired" IS NOT NULL;

SELECT
  '"sex" = ''Female''' AS protected,
  'NOT ("sex" = ''Female'')' AS reference,
  'TRUE' AS context,
  COUNT(CASE WHEN "sex" = 'Female' AND "hired" <> 'yes' THEN 1 END) AS a1,
  COUNT(CASE WHEN "sex" = 'Female' THEN 1 END) AS n1,
  COUNT(CASE WHEN NOT ("sex" = 'Female') AND "hired" <> 'yes' THEN 1 END) AS a2,
  COUNT(CASE WHEN NOT ("sex" = 'Female') THEN 1 END) AS n2
FROM records WHERE TRUE
UNION ALL
SELECT
  '"sex" = ''Male''' AS protected,
  'NOT ("sex" = ''Male'')' AS reference,
  'TRUE' AS context,
  COUNT(CASE WHEN "sex" = 'Male' AND "hired" <> 'yes' THEN 1 END) AS a1,
  COUNT(CASE WHEN "sex" = 'Male' THEN 1 END) AS n1,
  COUNT(CASE WHEN NOT ("sex" = 'Male') AND "hired" <> 'yes' THEN 1 END) AS a2,
  COUNT(CASE WHEN NOT ("sex" = 'Male') THEN 1 END) AS n2
FROM records WHERE TRUE
UNION ALL
SELECT
  '"race" = ''Asian''' AS protected,
  'NOT ("race" = ''Asian'')' AS reference,
  'TRUE' AS context,
  COUNT(CASE WHEN "race" = 'Asian' AND "hired" <> 'yes' THEN 1 END) AS a1,
  COUNT(CASE WHEN "race" = 'Asian' THEN 1 END) AS n1,
  COUNT(CASE WHEN NOT ("race" = 'Asian') AND "hired" <> 'yes' THEN 1 END) AS a2,
  COUNT(CASE WHEN NOT ("race" = 'Asian') THEN 1 END) AS n2
FROM records WHERE TRUE
UNION ALL
SELECT
  '"race" = ''Black''' AS protected,
  'NOT ("race" = ''Black'')' AS reference,
  'TRUE' AS context,
  COUNT(CASE WHEN "race" = 'Black' AND "hired" <> 'yes' THEN 1 END) AS a1,
  COUNT(CASE WHEN "race" = 'Black' THEN 1 END) AS n1,
  COUNT(CASE WHEN NOT ("race" = 'Black') AND "hired" <> 'yes' THEN 1 END) AS a2,
  COUNT(CASE WHEN NOT ("race" = 'Black') THEN 1 END) AS n2
FROM records WHERE TRUE
UNION ALL
SELECT
  '"race" = ''Native''' AS protected,
  'NOT ("race" = ''Native'')' AS reference,
  'TRUE' AS context,
  COUNT(CASE WHEN "race" = 'Native' AND "hired" <> 'yes' THEN 1 END) AS a1,
  COUNT(CASE WHEN "race" = 'Native' THEN 1 END) AS n1,
  COUNT(CASE WHEN NOT ("race" = 'Native') AND "hired" <> 'yes' THEN 1 END) AS a2,
  COUNT(CASE WHEN NOT ("race" = 'Native') THEN 1 END) AS n2
FROM records WHERE TRUE
UNION ALL
SELECT
  '"race" = ''White''' AS protected,
  'NOT ("race" = ''White'')' AS reference,
  'TRUE' AS context,
  COUNT(CASE WHEN "race" = 'White' AND "hired" <> 'yes' THEN 1 END) AS a1,
  COUNT(CASE WHEN "race" = 'White' THEN 1 END) AS n1,
  COUNT(CASE WHEN NOT ("race" = 'White') AND "hired" <> 'yes' THEN 1 END) AS a2,
  COUNT(CASE WHEN NOT ("race" = 'White') THEN 1 END) AS n2
FROM records WHERE TRUE
UNION ALL
SELECT
  '"sex" = ''Female'' AND "race" = ''Asian''' AS protected,
  'NOT ("sex" = ''Female'' AND "race" = ''Asian'')' AS reference,
  'TRUE' AS context,
  COUNT(CASE WHEN "sex" = 'Female' AND "race" = 'Asian' AND "hired" <> 'yes' THEN 1 END) AS a1,
  COUNT(CASE WHEN "sex" = 'Female' AND "race" = 'Asian' THEN 1 END) AS n1,
  COUNT(CASE WHEN NOT ("sex" = 'Female' AND "race" = 'Asian') AND "hired" <> 'yes' THEN 1 END) AS a2,
  COUNT(CASE WHEN NOT ("sex" = 'Female' AND "race" = 'Asian') THEN 1 END) AS n2
FROM records WHERE TRUE
UNION ALL
SELECT
  '"sex" = ''Female'' AND "race" = ''Black''' AS protected,
  'NOT ("sex" = ''Female'' AND "race" = ''Black'')' AS reference,
  'TRUE' AS context,
  COUNT(CASE WHEN "sex" = 'Female' AND "race" = 'Black' AND "hired" <> 'yes' THEN 1 END) AS a1,
  COUNT(CASE WHEN "sex" = 'Female' AND "race" = 'Black' THEN 1 END) AS n1,
  COUNT(CASE WHEN NOT ("sex" = 'Female' AND "race" = 'Black') AND "hired" <> 'yes' THEN 1 END) AS a2,
  COUNT(CASE WHEN NOT ("sex" = 'Female' AND "race" = 'Black') THEN 1 END) AS n2
FROM records WHERE TRUE
UNION ALL
SELECT
  '"sex" = ''Female'' AND "race" = ''Native''' AS protected,
  'NOT ("sex" = ''Female'' AND "race" = ''Native'')' AS reference,
  'TRUE' AS context,
  COUNT(CASE WHEN "sex" = 'Female' AND "race" = 'Native' AND "hired" <> 'yes' THEN 1 END) AS a1,
  COUNT(CASE WHEN "sex" = 'Female' AND "race" = 'Native' THEN 1 END) AS n1,
  COUNT(CASE WHEN NOT ("sex" = 'Female' AND "race" = 'Native') AND "hired" <> 'yes' THEN 1 END) AS a2,
  COUNT(CASE WHEN NOT ("sex" = 'Female' AND "race" = 'Native') THEN 1 END) AS n2
FROM records WHERE TRUE
UNION ALL
SELECT
  '"sex" = ''Female'' AND "race" = ''White''' AS protected,
  'NOT ("sex" = ''Female'' AND "race" = ''White'')' AS reference,
  'TRUE' AS context,
  COUNT(CASE WHEN "sex" = 'Female' AND "race" = 'White' AND "hired" <> 'yes' THEN 1 END) AS a1,
  COUNT(CASE WHEN "sex" = 'Female' AND "race" = 'White' THEN 1 END) AS n1,
  COUNT(CASE WHEN NOT ("sex" = 'Female' AND "race" = 'White') AND "hired" <> 'yes' THEN 1 END) AS a2,
  COUNT(CASE WHEN NOT ("sex" = 'Female' AND "race" = 'White') THEN 1 END) AS n2
FROM records WHERE TRUE
UNION ALL
SELECT
  '"sex" = ''Male'' AND "race" = ''Asian''' AS protected,
  'NOT ("sex" = ''Male'' AND "race" = ''Asian'')' AS reference,
  'TRUE' AS context,
  COUNT(CASE WHEN "sex" = 'Male' AND "race" = 'Asian' AND "hired" <> 'yes' THEN 1 END) AS a1,
  COUNT(CASE WHEN "sex" = 'Male' AND "race" = 'Asian' THEN 1 END) AS n1,
  COUNT(CASE WHEN NOT ("sex" = 'Male' AND "race" = 'Asian') AND "hired" <> 'yes' THEN 1 END) AS a2,
  COUNT(CASE WHEN NOT ("sex" = 'Male' AND "race" = 'Asian') THEN 1 END) AS n2
FROM records WHERE TRUE
UNION ALL
SELECT
  '"sex" = ''Male'' AND "race" = ''Black''' AS protected,
  'NOT ("sex" = ''Male'' AND "race" = ''Black'')' AS reference,
  'TRUE' AS context,
  COUNT(CASE WHEN "sex" = 'Male' AND "race" = 'Black' AND "hired" <> 'yes' THEN 1 END) AS a1,
  COUNT(CASE WHEN "sex" = 'Male' AND "race" = 'Black' THEN 1 END) AS n1,
  COUNT(CASE WHEN NOT ("sex" = 'Male' AND "race" = 'Black') AND "hired" <> 'yes' THEN 1 END) AS a2,
  COUNT(CASE WHEN NOT ("sex" = 'Male' AND "race" = 'Black') THEN 1 END) AS n2
FROM records WHERE TRUE
UNION ALL
SELECT
  '"sex" = ''Male'' AND "race" = ''Native''' AS protected,
  'NOT ("sex" = ''Male'' AND "race" = ''Native'')' AS reference,
  'TRUE' AS context,
  COUNT(CASE WHEN "sex" = 'Male' AND "race" = 'Native' AND "hired" <> 'yes' THEN 1 END) AS a1,
  COUNT(CASE WHEN "sex" = 'Male' AND "race" = 'Native' THEN 1 END) AS n1,
  COUNT(CASE WHEN NOT ("sex" = 'Male' AND "race" = 'Native') AND "hired" <> 'yes' THEN 1 END) AS a2,
  COUNT(CASE WHEN NOT ("sex" = 'Male' AND "race" = 'Native') THEN 1 END) AS n2
FROM records WHERE TRUE
UNION ALL
SELECT
  '"sex" = ''Male'' AND "race" = ''White''' AS protected,
  'NOT ("sex" = ''Male'' AND "race" = ''White'')' AS reference,
  'TRUE' AS context,
  COUNT(CASE WHEN "sex" = 'Male' AND "race" = 'White' AND "hired" <> 'yes' THEN 1 END) AS a1,
  COUNT(CASE WHEN "sex" = 'Male' AND "race" = 'White' THEN 1 END) AS n1,
  COUNT(CASE WHEN NOT ("sex" = 'Male' AND "race" = 'White') AND "hired" <> 'yes' THEN 1 END) AS a2,
  COUNT(CASE WHEN NOT ("sex" = 'Male' AND "race" = 'White') THEN 1 END) AS n2
FROM records WHERE TRUE;
