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
WHERE (("score" > 64) OR NOT ("score" > 64));

SELECT c0, stratum, outcome, COUNT(*) AS n FROM (SELECT
  CAST(COALESCE(ENUM_CODE(TRY_CAST("job" AS ENUM('clerk', 'driver'))), 2) AS TINYINT) AS c0,
  CAST(2 * (1 * CAST(0 + COALESCE(ENUM_CODE(TRY_CAST("sex" AS ENUM('Female', 'Male'))), 2) AS INTEGER) + 3 * CAST(0 + COALESCE(ENUM_CODE(TRY_CAST("race" AS ENUM('Asian', 'Black', 'Native', 'White'))), 4) AS INTEGER)) + CASE WHEN NOT ("score" > 64) THEN 1 ELSE 0 END AS TINYINT) AS outcome,
  0 AS stratum
FROM records) AS encoded GROUP BY c0, stratum, outcome LIMIT 20000001;

SELECT
  '"sex" = ''Female''' AS protected,
  'NOT ("sex" = ''Female'')' AS reference,
  'TRUE' AS context,
  COUNT(CASE WHEN "sex" = 'Female' AND NOT ("score" > 64) THEN 1 END) AS a1,
  COUNT(CASE WHEN "sex" = 'Female' THEN 1 END) AS n1,
  COUNT(CASE WHEN NOT ("sex" = 'Female') AND NOT ("score" > 64) THEN 1 END) AS a2,
  COUNT(CASE WHEN NOT ("sex" = 'Female') THEN 1 END) AS n2
FROM records WHERE TRUE
UNION ALL
SELECT
  '"sex" = ''Male''' AS protected,
  'NOT ("sex" = ''Male'')' AS reference,
  'TRUE' AS context,
  COUNT(CASE WHEN "sex" = 'Male' AND NOT ("score" > 64) THEN 1 END) AS a1,
  COUNT(CASE WHEN "sex" = 'Male' THEN 1 END) AS n1,
  COUNT(CASE WHEN NOT ("sex" = 'Male') AND NOT ("score" > 64) THEN 1 END) AS a2,
  COUNT(CASE WHEN NOT ("sex" = 'Male') THEN 1 END) AS n2
FROM records WHERE TRUE
UNION ALL
SELECT
  '"race" = ''Asian''' AS protected,
  'NOT ("race" = ''Asian'')' AS reference,
  'TRUE' AS context,
  COUNT(CASE WHEN "race" = 'Asian' AND NOT ("score" > 64) THEN 1 END) AS a1,
  COUNT(CASE WHEN "race" = 'Asian' THEN 1 END) AS n1,
  COUNT(CASE WHEN NOT ("race" = 'Asian') AND NOT ("score" > 64) THEN 1 END) AS a2,
  COUNT(CASE WHEN NOT ("race" = 'Asian') THEN 1 END) AS n2
FROM records WHERE TRUE
UNION ALL
SELECT
  '"race" = ''Black''' AS protected,
  'NOT ("race" = ''Black'')' AS reference,
  'TRUE' AS context,
  COUNT(CASE WHEN "race" = 'Black' AND NOT ("score" > 64) THEN 1 END) AS a1,
  COUNT(CASE WHEN "race" = 'Black' THEN 1 END) AS n1,
  COUNT(CASE WHEN NOT ("race" = 'Black') AND NOT ("score" > 64) THEN 1 END) AS a2,
  COUNT(CASE WHEN NOT ("race" = 'Black') THEN 1 END) AS n2
FROM records WHERE TRUE
UNION ALL
SELECT
  '"race" = ''Native''' AS protected,
  'NOT ("race" = ''Native'')' AS reference,
  'TRUE' AS context,
  COUNT(CASE WHEN "race" = 'Native' AND NOT ("score" > 64) THEN 1 END) AS a1,
  COUNT(CASE WHEN "race" = 'Native' THEN 1 END) AS n1,
  COUNT(CASE WHEN NOT ("race" = 'Native') AND NOT ("score" > 64) THEN 1 END) AS a2,
  COUNT(CASE WHEN NOT ("race" = 'Native') THEN 1 END) AS n2
FROM records WHERE TRUE
UNION ALL
SELECT
  '"race" = ''White''' AS protected,
  'NOT ("race" = ''White'')' AS reference,
  'TRUE' AS context,
  COUNT(CASE WHEN "race" = 'White' AND NOT ("score" > 64) THEN 1 END) AS a1,
  COUNT(CASE WHEN "race" = 'White' THEN 1 END) AS n1,
  COUNT(CASE WHEN NOT ("race" = 'White') AND NOT ("score" > 64) THEN 1 END) AS a2,
  COUNT(CASE WHEN NOT ("race" = 'White') THEN 1 END) AS n2
FROM records WHERE TRUE
UNION ALL
SELECT
  '"sex" = ''Female'' AND "race" = ''Asian''' AS protected,
  'NOT ("sex" = ''Female'' AND "race" = ''Asian'')' AS reference,
  'TRUE' AS context,
  COUNT(CASE WHEN "sex" = 'Female' AND "race" = 'Asian' AND NOT ("score" > 64) THEN 1 END) AS a1,
  COUNT(CASE WHEN "sex" = 'Female' AND "race" = 'Asian' THEN 1 END) AS n1,
  COUNT(CASE WHEN NOT ("sex" = 'Female' AND "race" = 'Asian') AND NOT ("score" > 64) THEN 1 END) AS a2,
  COUNT(CASE WHEN NOT ("sex" = 'Female' AND "race" = 'Asian') THEN 1 END) AS n2
FROM records WHERE TRUE
UNION ALL
SELECT
  '"sex" = ''Female'' AND "race" = ''Black''' AS protected,
  'NOT ("sex" = ''Female'' AND "race" = ''Black'')' AS reference,
  'TRUE' AS context,
  COUNT(CASE WHEN "sex" = 'Female' AND "race" = 'Black' AND NOT ("score" > 64) THEN 1 END) AS a1,
  COUNT(CASE WHEN "sex" = 'Female' AND "race" = 'Black' THEN 1 END) AS n1,
  COUNT(CASE WHEN NOT ("sex" = 'Female' AND "race" = 'Black') AND NOT ("score" > 64) THEN 1 END) AS a2,
  COUNT(CASE WHEN NOT ("sex" = 'Female' AND "race" = 'Black') THEN 1 END) AS n2
FROM records WHERE TRUE
UNION ALL
SELECT
  '"sex" = ''Female'' AND "race" = ''Native''' AS protected,
  'NOT ("sex" = ''Female'' AND "race" = ''Native'')' AS reference,
  'TRUE' AS context,
  COUNT(CASE WHEN "sex" = 'Female' AND "race" = 'Native' AND NOT ("score" > 64) THEN 1 END) AS a1,
  COUNT(CASE WHEN "sex" = 'Female' AND "race" = 'Native' THEN 1 END) AS n1,
  COUNT(CASE WHEN NOT ("sex" = 'Female' AND "race" = 'Native') AND NOT ("score" > 64) THEN 1 END) AS a2,
  COUNT(CASE WHEN NOT ("sex" = 'Female' AND "race" = 'Native') THEN 1 END) AS n2
FROM records WHERE TRUE
UNION ALL
SELECT
  '"sex" = ''Female'' AND "race" = ''White''' AS protected,
  'NOT ("sex" = ''Female'' AND "race" = ''White'')' AS reference,
  'TRUE' AS context,
  COUNT(CASE WHEN "sex" = 'Female' AND "race" = 'White' AND NOT ("score" > 64) THEN 1 END) AS a1,
  COUNT(CASE WHEN "sex" = 'Female' AND "race" = 'White' THEN 1 END) AS n1,
  COUNT(CASE WHEN NOT ("sex" = 'Female' AND "race" = 'White') AND NOT ("score" > 64) THEN 1 END) AS a2,
  COUNT(CASE WHEN NOT ("sex" = 'Female' AND "race" = 'White') THEN 1 END) AS n2
FROM records WHERE TRUE
UNION ALL
SELECT
  '"sex" = ''Male'' AND "race" = ''Asian''' AS protected,
  'NOT ("sex" = ''Male'' AND "race" = ''Asian'')' AS reference,
  'TRUE' AS context,
  COUNT(CASE WHEN "sex" = 'Male' AND "race" = 'Asian' AND NOT ("score" > 64) THEN 1 END) AS a1,
  COUNT(CASE WHEN "sex" = 'Male' AND "race" = 'Asian' THEN 1 END) AS n1,
  COUNT(CASE WHEN NOT ("sex" = 'Male' AND "race" = 'Asian') AND NOT ("score" > 64) THEN 1 END) AS a2,
  COUNT(CASE WHEN NOT ("sex" = 'Male' AND "race" = 'Asian') THEN 1 END) AS n2
FROM records WHERE TRUE
UNION ALL
SELECT
  '"sex" = ''Male'' AND "race" = ''Black''' AS protected,
  'NOT ("sex" = ''Male'' AND "race" = ''Black'')' AS reference,
  'TRUE' AS context,
  COUNT(CASE WHEN "sex" = 'Male' AND "race" = 'Black' AND NOT ("score" > 64) THEN 1 END) AS a1,
  COUNT(CASE WHEN "sex" = 'Male' AND "race" = 'Black' THEN 1 END) AS n1,
  COUNT(CASE WHEN NOT ("sex" = 'Male' AND "race" = 'Black') AND NOT ("score" > 64) THEN 1 END) AS a2,
  COUNT(CASE WHEN NOT ("sex" = 'Male' AND "race" = 'Black') THEN 1 END) AS n2
FROM records WHERE TRUE
UNION ALL
SELECT
  '"sex" = ''Male'' AND "race" = ''Native''' AS protected,
  'NOT ("sex" = ''Male'' AND "race" = ''Native'')' AS reference,
  'TRUE' AS context,
  COUNT(CASE WHEN "sex" = 'Male' AND "race" = 'Native' AND NOT ("score" > 64) THEN 1 END) AS a1,
  COUNT(CASE WHEN "sex" = 'Male' AND "race" = 'Native' THEN 1 END) AS n1,
  COUNT(CASE WHEN NOT ("sex" = 'Male' AND "race" = 'Native') AND NOT ("score" > 64) THEN 1 END) AS a2,
  COUNT(CASE WHEN NOT ("sex" = 'Male' AND "race" = 'Native') THEN 1 END) AS n2
FROM records WHERE TRUE
UNION ALL
SELECT
  '"sex" = ''Male'' AND "race" = ''White''' AS protected,
  'NOT ("sex" = ''Male'' AND "race" = ''White'')' AS reference,
  'TRUE' AS context,
  COUNT(CASE WHEN "sex" = 'Male' AND "race" = 'White' AND NOT ("score" > 64) THEN 1 END) AS a1,
  COUNT(CASE WHEN "sex" = 'Male' AND "race" = 'White' THEN 1 END) AS n1,
  COUNT(CASE WHEN NOT ("sex" = 'Male' AND "race" = 'White') AND NOT ("score" > 64) THEN 1 END) AS a2,
  COUNT(CASE WHEN NOT ("sex" = 'Male' AND "race" = 'White') THEN 1 END) AS n2
FROM records WHERE TRUE
UNION ALL
SELECT
  '"sex" = ''Female''' AS protected,
  'NOT ("sex" = ''Female'')' AS reference,
  '"job" = ''clerk''' AS context,
  COUNT(CASE WHEN "sex" = 'Female' AND NOT ("score" > 64) THEN 1 END) AS a1,
  COUNT(CASE WHEN "sex" = 'Female' THEN 1 END) AS n1,
  COUNT(CASE WHEN NOT ("sex" = 'Female') AND NOT ("score" > 64) THEN 1 END) AS a2,
  COUNT(CASE WHEN NOT ("sex" = 'Female') THEN 1 END) AS n2
FROM records WHERE "job" = 'clerk'
UNION ALL
SELECT
  '"sex" = ''Male''' AS protected,
  'NOT ("sex" = ''Male'')' AS reference,
  '"job" = ''clerk''' AS context,
  COUNT(CASE WHEN "sex" = 'Male' AND NOT ("score" > 64) THEN 1 END) AS a1,
  COUNT(CASE WHEN "sex" = 'Male' THEN 1 END) AS n1,
  COUNT(CASE WHEN NOT ("sex" = 'Male') AND NOT ("score" > 64) THEN 1 END) AS a2,
  COUNT(CASE WHEN NOT ("sex" = 'Male') THEN 1 END) AS n2
FROM records WHERE "job" = 'clerk'
UNION ALL
SELECT
  '"race" = ''Asian''' AS protected,
  'NOT ("race" = ''Asian'')' AS reference,
  '"job" = ''clerk''' AS context,
  COUNT(CASE WHEN "race" = 'Asian' AND NOT ("score" > 64) THEN 1 END) AS a1,
  COUNT(CASE WHEN "race" = 'Asian' THEN 1 END) AS n1,
  COUNT(CASE WHEN NOT ("race" = 'Asian') AND NOT ("score" > 64) THEN 1 END) AS a2,
  COUNT(CASE WHEN NOT ("race" = 'Asian') THEN 1 END) AS n2
FROM records WHERE "job" = 'clerk'
UNION ALL
SELECT
  '"race" = ''Black''' AS protected,
  'NOT ("race" = ''Black'')' AS reference,
  '"job" = ''clerk''' AS context,
  COUNT(CASE WHEN "race" = 'Black' AND NOT ("score" > 64) THEN 1 END) AS a1,
  COUNT(CASE WHEN "race" = 'Black' THEN 1 END) AS n1,
  COUNT(CASE WHEN NOT ("race" = 'Black') AND NOT ("score" > 64) THEN 1 END) AS a2,
  COUNT(CASE WHEN NOT ("race" = 'Black') THEN 1 END) AS n2
FROM records WHERE "job" = 'clerk'
UNION ALL
SELECT
  '"race" = ''Native''' AS protected,
  'NOT ("race" = ''Native'')' AS reference,
  '"job" = ''clerk''' AS context,
  COUNT(CASE WHEN "race" = 'Native' AND NOT ("score" > 64) THEN 1 END) AS a1,
  COUNT(CASE WHEN "race" = 'Native' THEN 1 END) AS n1,
  COUNT(CASE WHEN NOT ("race" = 'Native') AND NOT ("score" > 64) THEN 1 END) AS a2,
  COUNT(CASE WHEN NOT ("race" = 'Native') THEN 1 END) AS n2
FROM records WHERE "job" = 'clerk'
UNION ALL
SELECT
  '"race" = ''White''' AS protected,
  'NOT ("race" = ''White'')' AS reference,
  '"job" = ''clerk''' AS context,
  COUNT(CASE WHEN "race" = 'White' AND NOT ("score" > 64) THEN 1 END) AS a1,
  COUNT(CASE WHEN "race" = 'White' THEN 1 END) AS n1,
  COUNT(CASE WHEN NOT ("race" = 'White') AND NOT ("score" > 64) THEN 1 END) AS a2,
  COUNT(CASE WHEN NOT ("race" = 'White') THEN 1 END) AS n2
FROM records WHERE "job" = 'clerk'
UNION ALL
SELECT
  '"sex" = ''Female'' AND "race" = ''Asian''' AS protected,
  'NOT ("sex" = ''Female'' AND "race" = ''Asian'')' AS reference,
  '"job" = ''clerk''' AS context,
  COUNT(CASE WHEN "sex" = 'Female' AND "race" = 'Asian' AND NOT ("score" > 64) THEN 1 END) AS a1,
  COUNT(CASE WHEN "sex" = 'Female' AND "race" = 'Asian' THEN 1 END) AS n1,
  COUNT(CASE WHEN NOT ("sex" = 'Female' AND "race" = 'Asian') AND NOT ("score" > 64) THEN 1 END) AS a2,
  COUNT(CASE WHEN NOT ("sex" = 'Female' AND "race" = 'Asian') THEN 1 END) AS n2
FROM records WHERE "job" = 'clerk'
UNION ALL
SELECT
  '"sex" = ''Female'' AND "race" = ''Black''' AS protected,
  'NOT ("sex" = ''Female'' AND "race" = ''Black'')' AS reference,
  '"job" = ''clerk''' AS context,
  COUNT(CASE WHEN "sex" = 'Female' AND "race" = 'Black' AND NOT ("score" > 64) THEN 1 END) AS a1,
  COUNT(CASE WHEN "sex" = 'Female' AND "race" = 'Black' THEN 1 END) AS n1,
  COUNT(CASE WHEN NOT ("sex" = 'Female' AND "race" = 'Black') AND NOT ("score" > 64) THEN 1 END) AS a2,
  COUNT(CASE WHEN NOT ("sex" = 'Female' AND "race" = 'Black') THEN 1 END) AS n2
FROM records WHERE "job" = 'clerk'
UNION ALL
SELECT
  '"sex" = ''Female'' AND "race" = ''Native''' AS protected,
  'NOT ("sex" = ''Female'' AND "race" = ''Native'')' AS reference,
  '"job" = ''clerk''' AS context,
  COUNT(CASE WHEN "sex" = 'Female' AND "race" = 'Native' AND NOT ("score" > 64) THEN 1 END) AS a1,
  COUNT(CASE WHEN "sex" = 'Female' AND "race" = 'Native' THEN 1 END) AS n1,
  COUNT(CASE WHEN NOT ("sex" = 'Female' AND "race" = 'Native') AND NOT ("score" > 64) THEN 1 END) AS a2,
  COUNT(CASE WHEN NOT ("sex" = 'Female' AND "race" = 'Native') THEN 1 END) AS n2
FROM records WHERE "job" = 'clerk'
UNION ALL
SELECT
  '"sex" = ''Female'' AND "race" = ''White''' AS protected,
  'NOT ("sex" = ''Female'' AND "race" = ''White'')' AS reference,
  '"job" = ''clerk''' AS context,
  COUNT(CASE WHEN "sex" = 'Female' AND "race" = 'White' AND NOT ("score" > 64) THEN 1 END) AS a1,
  COUNT(CASE WHEN "sex" = 'Female' AND "race" = 'White' THEN 1 END) AS n1,
  COUNT(CASE WHEN NOT ("sex" = 'Female' AND "race" = 'White') AND NOT ("score" > 64) THEN 1 END) AS a2,
  COUNT(CASE WHEN NOT ("sex" = 'Female' AND "race" = 'White') THEN 1 END) AS n2
FROM records WHERE "job" = 'clerk'
UNION ALL
SELECT
  '"sex" = ''Male'' AND "race" = ''Asian''' AS protected,
  'NOT ("sex" = ''Male'' AND "race" = ''Asian'')' AS reference,
  '"job" = ''clerk''' AS context,
  COUNT(CASE WHEN "sex" = 'Male' AND "race" = 'Asian' AND NOT ("score" > 64) THEN 1 END) AS a1,
  COUNT(CASE WHEN "sex" = 'Male' AND "race" = 'Asian' THEN 1 END) AS n1,
  COUNT(CASE WHEN NOT ("sex" = 'Male' AND "race" = 'Asian') AND NOT ("score" > 64) THEN 1 END) AS a2,
  COUNT(CASE WHEN NOT ("sex" = 'Male' AND "race" = 'Asian') THEN 1 END) AS n2
FROM records WHERE "job" = 'clerk'
UNION ALL
SELECT
  '"sex" = ''Male'' AND "race" = ''Black''' AS protected,
  'NOT ("sex" = ''Male'' AND "race" = ''Black'')' AS reference,
  '"job" = ''clerk''' AS context,
  COUNT(CASE WHEN "sex" = 'Male' AND "race" = 'Black' AND NOT ("score" > 64) THEN 1 END) AS a1,
  COUNT(CASE WHEN "sex" = 'Male' AND "race" = 'Black' THEN 1 END) AS n1,
  COUNT(CASE WHEN NOT ("sex" = 'Male' AND "race" = 'Black') AND NOT ("score" > 64) THEN 1 END) AS a2,
  COUNT(CASE WHEN NOT ("sex" = 'Male' AND "race" = 'Black') THEN 1 END) AS n2
FROM records WHERE "job" = 'clerk'
UNION ALL
SELECT
  '"sex" = ''Male'' AND "race" = ''Native''' AS protected,
  'NOT ("sex" = ''Male'' AND "race" = ''Native'')' AS reference,
  '"job" = ''clerk''' AS context,
  COUNT(CASE WHEN "sex" = 'Male' AND "race" = 'Native' AND NOT ("score" > 64) THEN 1 END) AS a1,
  COUNT(CASE WHEN "sex" = 'Male' AND "race" = 'Native' THEN 1 END) AS n1,
  COUNT(CASE WHEN NOT ("sex" = 'Male' AND "race" = 'Native') AND NOT ("score" > 64) THEN 1 END) AS a2,
  COUNT(CASE WHEN NOT ("sex" = 'Male' AND "race" = 'Native') THEN 1 END) AS n2
FROM records WHERE "job" = 'clerk'
UNION ALL
SELECT
  '"sex" = ''Male'' AND "race" = ''White''' AS protected,
  'NOT ("sex" = ''Male'' AND "race" = ''White'')' AS reference,
  '"job" = ''clerk''' AS context,
  COUNT(CASE WHEN "sex" = 'Male' AND "race" = 'White' AND NOT ("score" > 64) THEN 1 END) AS a1,
  COUNT(CASE WHEN "sex" = 'Male' AND "race" = 'White' THEN 1 END) AS n1,
  COUNT(CASE WHEN NOT ("sex" = 'Male' AND "race" = 'White') AND NOT ("score" > 64) THEN 1 END) AS a2,
  COUNT(CASE WHEN NOT ("sex" = 'Male' AND "race" = 'White') THEN 1 END) AS n2
FROM records WHERE "job" = 'clerk'
UNION ALL
SELECT
  '"sex" = ''Female''' AS protected,
  'NOT ("sex" = ''Female'')' AS reference,
  '"job" = ''driver''' AS context,
  COUNT(CASE WHEN "sex" = 'Female' AND NOT ("score" > 64) THEN 1 END) AS a1,
  COUNT(CASE WHEN "sex" = 'Female' THEN 1 END) AS n1,
  COUNT(CASE WHEN NOT ("sex" = 'Female') AND NOT ("score" > 64) THEN 1 END) AS a2,
  COUNT(CASE WHEN NOT ("sex" = 'Female') THEN 1 END) AS n2
FROM records WHERE "job" = 'driver'
UNION ALL
SELECT
  '"sex" = ''Male''' AS protected,
  'NOT ("sex" = ''Male'')' AS reference,
  '"job" = ''driver''' AS context,
  COUNT(CASE WHEN "sex" = 'Male' AND NOT ("score" > 64) THEN 1 END) AS a1,
  COUNT(CASE WHEN "sex" = 'Male' THEN 1 END) AS n1,
  COUNT(CASE WHEN NOT ("sex" = 'Male') AND NOT ("score" > 64) THEN 1 END) AS a2,
  COUNT(CASE WHEN NOT ("sex" = 'Male') THEN 1 END) AS n2
FROM records WHERE "job" = 'driver'
UNION ALL
SELECT
  '"race" = ''Asian''' AS protected,
  'NOT ("race" = ''Asian'')' AS reference,
  '"job" = ''driver''' AS context,
  COUNT(CASE WHEN "race" = 'Asian' AND NOT ("score" > 64) THEN 1 END) AS a1,
  COUNT(CASE WHEN "race" = 'Asian' THEN 1 END) AS n1,
  COUNT(CASE WHEN NOT ("race" = 'Asian') AND NOT ("score" > 64) THEN 1 END) AS a2,
  COUNT(CASE WHEN NOT ("race" = 'Asian') THEN 1 END) AS n2
FROM records WHERE "job" = 'driver'
UNION ALL
SELECT
  '"race" = ''Black''' AS protected,
  'NOT ("race" = ''Black'')' AS reference,
  '"job" = ''driver''' AS context,
  COUNT(CASE WHEN "race" = 'Black' AND NOT ("score" > 64) THEN 1 END) AS a1,
  COUNT(CASE WHEN "race" = 'Black' THEN 1 END) AS n1,
  COUNT(CASE WHEN NOT ("race" = 'Black') AND NOT ("score" > 64) THEN 1 END) AS a2,
  COUNT(CASE WHEN NOT ("race" = 'Black') THEN 1 END) AS n2
FROM records WHERE "job" = 'driver'
UNION ALL
SELECT
  '"race" = ''Native''' AS protected,
  'NOT ("race" = ''Native'')' AS reference,
  '"job" = ''driver''' AS context,
  COUNT(CASE WHEN "race" = 'Native' AND NOT ("score" > 64) THEN 1 END) AS a1,
  COUNT(CASE WHEN "race" = 'Native' THEN 1 END) AS n1,
  COUNT(CASE WHEN NOT ("race" = 'Native') AND NOT ("score" > 64) THEN 1 END) AS a2,
  COUNT(CASE WHEN NOT ("race" = 'Native') THEN 1 END) AS n2
FROM records WHERE "job" = 'driver'
UNION ALL
SELECT
  '"race" = ''White''' AS protected,
  'NOT ("race" = ''White'')' AS reference,
  '"job" = ''driver''' AS context,
  COUNT(CASE WHEN "race" = 'White' AND NOT ("score" > 64) THEN 1 END) AS a1,
  COUNT(CASE WHEN "race" = 'White' THEN 1 END) AS n1,
  COUNT(CASE WHEN NOT ("race" = 'White') AND NOT ("score" > 64) THEN 1 END) AS a2,
  COUNT(CASE WHEN NOT ("race" = 'White') THEN 1 END) AS n2
FROM records WHERE "job" = 'driver'
UNION ALL
SELECT
  '"sex" = ''Female'' AND "race" = ''Asian''' AS protected,
  'NOT ("sex" = ''Female'' AND "race" = ''Asian'')' AS reference,
  '"job" = ''driver''' AS context,
  COUNT(CASE WHEN "sex" = 'Female' AND "race" = 'Asian' AND NOT ("score" > 64) THEN 1 END) AS a1,
  COUNT(CASE WHEN "sex" = 'Female' AND "race" = 'Asian' THEN 1 END) AS n1,
  COUNT(CASE WHEN NOT ("sex" = 'Female' AND "race" = 'Asian') AND NOT ("score" > 64) THEN 1 END) AS a2,
  COUNT(CASE WHEN NOT ("sex" = 'Female' AND "race" = 'Asian') THEN 1 END) AS n2
FROM records WHERE "job" = 'driver'
UNION ALL
SELECT
  '"sex" = ''Female'' AND "race" = ''Black''' AS protected,
  'NOT ("sex" = ''Female'' AND "race" = ''Black'')' AS reference,
  '"job" = ''driver''' AS context,
  COUNT(CASE WHEN "sex" = 'Female' AND "race" = 'Black' AND NOT ("score" > 64) THEN 1 END) AS a1,
  COUNT(CASE WHEN "sex" = 'Female' AND "race" = 'Black' THEN 1 END) AS n1,
  COUNT(CASE WHEN NOT ("sex" = 'Female' AND "race" = 'Black') AND NOT ("score" > 64) THEN 1 END) AS a2,
  COUNT(CASE WHEN NOT ("sex" = 'Female' AND "race" = 'Black') THEN 1 END) AS n2
FROM records WHERE "job" = 'driver'
UNION ALL
SELECT
  '"sex" = ''Female'' AND "race" = ''Native''' AS protected,
  'NOT ("sex" = ''Female'' AND "race" = ''Native'')' AS reference,
  '"job" = ''driver''' AS context,
  COUNT(CASE WHEN "sex" = 'Female' AND "race" = 'Native' AND NOT ("score" > 64) THEN 1 END) AS a1,
  COUNT(CASE WHEN "sex" = 'Female' AND "race" = 'Native' THEN 1 END) AS n1,
  COUNT(CASE WHEN NOT ("sex" = 'Female' AND "race" = 'Native') AND NOT ("score" > 64) THEN 1 END) AS a2,
  COUNT(CASE WHEN NOT ("sex" = 'Female' AND "race" = 'Native') THEN 1 END) AS n2
FROM records WHERE "job" = 'driver'
UNION ALL
SELECT
  '"sex" = ''Female'' AND "race" = ''White''' AS protected,
  'NOT ("sex" = ''Female'' AND "race" = ''White'')' AS reference,
  '"job" = ''driver''' AS context,
  COUNT(CASE WHEN "sex" = 'Female' AND "race" = 'White' AND NOT ("score" > 64) THEN 1 END) AS a1,
  COUNT(CASE WHEN "sex" = 'Female' AND "race" = 'White' THEN 1 END) AS n1,
  COUNT(CASE WHEN NOT ("sex" = 'Female' AND "race" = 'White') AND NOT ("score" > 64) THEN 1 END) AS a2,
  COUNT(CASE WHEN NOT ("sex" = 'Female' AND "race" = 'White') THEN 1 END) AS n2
FROM records WHERE "job" = 'driver'
UNION ALL
SELECT
  '"sex" = ''Male'' AND "race" = ''Asian''' AS protected,
  'NOT ("sex" = ''Male'' AND "race" = ''Asian'')' AS reference,
  '"job" = ''driver''' AS context,
  COUNT(CASE WHEN "sex" = 'Male' AND "race" = 'Asian' AND NOT ("score" > 64) THEN 1 END) AS a1,
  COUNT(CASE WHEN "sex" = 'Male' AND "race" = 'Asian' THEN 1 END) AS n1,
  COUNT(CASE WHEN NOT ("sex" = 'Male' AND "race" = 'Asian') AND NOT ("score" > 64) THEN 1 END) AS a2,
  COUNT(CASE WHEN NOT ("sex" = 'Male' AND "race" = 'Asian') THEN 1 END) AS n2
FROM records WHERE "job" = 'driver'
UNION ALL
SELECT
  '"sex" = ''Male'' AND "race" = ''Black''' AS protected,
  'NOT ("sex" = ''Male'' AND "race" = ''Black'')' AS reference,
  '"job" = ''driver''' AS context,
  COUNT(CASE WHEN "sex" = 'Male' AND "race" = 'Black' AND NOT ("score" > 64) THEN 1 END) AS a1,
  COUNT(CASE WHEN "sex" = 'Male' AND "race" = 'Black' THEN 1 END) AS n1,
  COUNT(CASE WHEN NOT ("sex" = 'Male' AND "race" = 'Black') AND NOT ("score" > 64) THEN 1 END) AS a2,
  COUNT(CASE WHEN NOT ("sex" = 'Male' AND "race" = 'Black') THEN 1 END) AS n2
FROM records WHERE "job" = 'driver'
UNION ALL
SELECT
  '"sex" = ''Male'' AND "race" = ''Native''' AS protected,
  'NOT ("sex" = ''Male'' AND "race" = ''Native'')' AS reference,
  '"job" = ''driver''' AS context,
  COUNT(CASE WHEN "sex" = 'Male' AND "race" = 'Native' AND NOT ("score" > 64) THEN 1 END) AS a1,
  COUNT(CASE WHEN "sex" = 'Male' AND "race" = 'Native' THEN 1 END) AS n1,
  COUNT(CASE WHEN NOT ("sex" = 'Male' AND "race" = 'Native') AND NOT ("score" > 64) THEN 1 END) AS a2,
  COUNT(CASE WHEN NOT ("sex" = 'Male' AND "race" = 'Native') THEN 1 END) AS n2
FROM records WHERE "job" = 'driver'
UNION ALL
SELECT
  '"sex" = ''Male'' AND "race" = ''White''' AS protected,
  'NOT ("sex" = ''Male'' AND "race" = ''White'')' AS reference,
  '"job" = ''driver''' AS context,
  COUNT(CASE WHEN "sex" = 'Male' AND "race" = 'White' AND NOT ("score" > 64) THEN 1 END) AS a1,
  COUNT(CASE WHEN "sex" = 'Male' AND "race" = 'White' THEN 1 END) AS n1,
  COUNT(CASE WHEN NOT ("sex" = 'Male' AND "race" = 'White') AND NOT ("score" > 64) THEN 1 END) AS a2,
  COUNT(CASE WHEN NOT ("sex" = 'Male' AND "race" = 'White') THEN 1 END) AS n2
FROM records WHERE "job" = 'driver';
