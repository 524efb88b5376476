CREATE OR REPLACE TEMP VIEW records AS
SELECT * FROM (
SELECT
  "sex",
  "race",
  "job",
  CAST("score" AS BIGINT) AS "score",
  "hired"
FROM (SELECT * FROM read_csv('/data/audit/applicants.csv', auto_detect = false, header = false, skip = 1,
  delim = ',', quote = '"', escape = '"', max_line_size = 2000000, hive_partitioning = false,
  columns = {'sex': 'VARCHAR', 'race': 'VARCHAR', 'job': 'VARCHAR', 'score': 'VARCHAR', 'hired': 'VARCHAR'}))
)
WHERE CASE WHEN CAST("score" AS DOUBLE) BETWEEN -1e100 AND 1e100 THEN CAST("score" AS DOUBLE) END IS NOT NULL
  AND "hired" IS NOT NULL
  AND "race" IS NOT NULL;

SELECT risk AS bin, outcome, COUNT(*) AS n,
  MIN(risk) AS low, MAX(risk) AS high, SUM(risk) AS total, SUM(risk * risk) AS squares
FROM (SELECT
  -CASE WHEN CAST("score" AS DOUBLE) BETWEEN -1e100 AND 1e100 THEN CAST("score" AS DOUBLE) END AS risk,
  CAST(4 * (1 * CAST(CASE WHEN "race" = 'Black' THEN 0 ELSE 1 + COALESCE(ENUM_CODE(TRY_CAST("race" AS ENUM('Asian', 'Native', 'White'))), 3) END AS INTEGER)) + 2 * CASE WHEN CASE WHEN CAST("score" AS DOUBLE) BETWEEN -1e100 AND 1e100 THEN CAST("score" AS DOUBLE) END <= 6.00000000000000000e+01 THEN 1 ELSE 0 END + CASE WHEN "hired" = 'no' THEN 1 ELSE 0 END AS BIGINT) AS outcome
FROM records) AS scored GROUP BY 1, 2 LIMIT 20000000;

SELECT
  '"race" = ''Black''' AS protected,
  '"race" = ''Asian''' AS reference,
  'TRUE' AS context,
  COUNT(CASE WHEN "race" = 'Black' AND CASE WHEN CAST("score" AS DOUBLE) BETWEEN -1e100 AND 1e100 THEN CAST("score" AS DOUBLE) END <= 6.00000000000000000e+01 THEN 1 END) AS a1,
  COUNT(CASE WHEN "race" = 'Black' THEN 1 END) AS n1,
  COUNT(CASE WHEN "race" = 'Asian' AND CASE WHEN CAST("score" AS DOUBLE) BETWEEN -1e100 AND 1e100 THEN CAST("score" AS DOUBLE) END <= 6.00000000000000000e+01 THEN 1 END) AS a2,
  COUNT(CASE WHEN "race" = 'Asian' THEN 1 END) AS n2
FROM records WHERE TRUE;
