CREATE OR REPLACE TEMP VIEW records AS
SELECT * FROM (
SELECT *, ("score" // 34) AS "stage" FROM (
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
)
WHERE (("stage" = 2) IS NOT TRUE OR "stage" = 2)
  AND "stage" IS NOT NULL
  AND "stage" IN (0, 1, 2)
  AND "race" IS NOT NULL;

SELECT
  '"race" = ''Black''' AS protected,
  '"race" = ''White''' AS reference,
  '"stage" IN (0, 1, 2)' AS context,
  COUNT(CASE WHEN "race" = 'Black' AND ("stage" = 2) IS NOT TRUE THEN 1 END) AS a1,
  COUNT(CASE WHEN "race" = 'Black' THEN 1 END) AS n1,
  COUNT(CASE WHEN "race" = 'White' AND ("stage" = 2) IS NOT TRUE THEN 1 END) AS a2,
  COUNT(CASE WHEN "race" = 'White' THEN 1 END) AS n2
FROM records WHERE "stage" IN (0, 1, 2);

SELECT
  '"race" = ''Black''' AS protected,
  '"race" = ''White''' AS reference,
  '"stage" IN (0, 1, 2)' AS context,
  COUNT(CASE WHEN "race" = 'Black' AND ("stage" IN (1, 2)) IS NOT TRUE THEN 1 END) AS a1,
  COUNT(CASE WHEN "race" = 'Black' THEN 1 END) AS n1,
  COUNT(CASE WHEN "race" = 'White' AND ("stage" IN (1, 2)) IS NOT TRUE THEN 1 END) AS a2,
  COUNT(CASE WHEN "race" = 'White' THEN 1 END) AS n2
FROM records WHERE "stage" IN (0, 1, 2);

SELECT
  '"race" = ''Black''' AS protected,
  '"race" = ''White''' AS reference,
  '"stage" IN (1, 2)' AS context,
  COUNT(CASE WHEN "race" = 'Black' AND ("stage" = 2) IS NOT TRUE THEN 1 END) AS a1,
  COUNT(CASE WHEN "race" = 'Black' THEN 1 END) AS n1,
  COUNT(CASE WHEN "race" = 'White' AND ("stage" = 2) IS NOT TRUE THEN 1 END) AS a2,
  COUNT(CASE WHEN "race" = 'White' THEN 1 END) AS n2
FROM records WHERE "stage" IN (1, 2);
