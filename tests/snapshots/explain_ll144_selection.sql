WITH records AS (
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
WHERE "hired" IS NOT NULL
)
SELECT
  COUNT(CASE WHEN "sex" = 'Female' THEN 1 END) AS applicants,
  COUNT(CASE WHEN "sex" = 'Female' AND ("hired" <> 'yes') IS NOT TRUE THEN 1 END) AS selected
FROM records WHERE TRUE;
