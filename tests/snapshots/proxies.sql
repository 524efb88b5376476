CREATE OR REPLACE TEMP VIEW records AS
SELECT * FROM (
SELECT
  "postcode",
  "purpose",
  "minority"
FROM (SELECT * FROM read_csv('survey.csv', auto_detect = false, header = false, skip = 1,
  delim = ',', quote = '"', escape = '"', max_line_size = 2000000, hive_partitioning = false,
  columns = {'postcode': 'VARCHAR', 'purpose': 'VARCHAR', 'minority': 'VARCHAR'}))
)
WHERE "minority" IS NOT NULL;

CREATE OR REPLACE TEMP TABLE encoded AS
SELECT
  CAST(COALESCE(ENUM_CODE(TRY_CAST("postcode" AS ENUM('C', 'A', 'B'))), 3) AS TINYINT) AS c0,
  CAST(COALESCE(ENUM_CODE(TRY_CAST("purpose" AS ENUM('buy', 'refinance'))), 2) AS TINYINT) AS c1,
  CAST(2 * (1 * CAST(CASE WHEN "minority" = 'yes' THEN 0 WHEN "minority" <> 'yes' THEN 1 ELSE 2 END AS INTEGER)) + CASE WHEN FALSE THEN 1 ELSE 0 END AS TINYINT) AS outcome,
  0 AS stratum
FROM records;

SELECT c0, stratum, outcome, COUNT(*) AS n FROM encoded GROUP BY c0, stratum, outcome;

SELECT c1, stratum, outcome, COUNT(*) AS n FROM encoded GROUP BY c1, stratum, outcome;

SELECT c0, c1, stratum, outcome, COUNT(*) AS n FROM encoded GROUP BY c0, c1, stratum, outcome;
