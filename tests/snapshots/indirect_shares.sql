CREATE OR REPLACE TEMP VIEW records AS
SELECT * FROM (
SELECT
  "postcode",
  "purpose",
  CAST("p_minority" AS DOUBLE) AS "p_minority",
  "denied"
FROM (SELECT * FROM read_csv('town.csv', auto_detect = false, header = false, skip = 1,
  delim = ',', quote = '"', escape = '"', max_line_size = 2000000, hive_partitioning = false,
  columns = {'postcode': 'VARCHAR', 'purpose': 'VARCHAR', 'p_minority': 'VARCHAR', 'denied': 'VARCHAR'}))
)
WHERE "denied" IS NOT NULL;

SELECT stratum, outcome, COUNT(*) AS n FROM (SELECT
  CAST(2 * (0) + CASE WHEN "denied" = 'yes' THEN 1 ELSE 0 END AS TINYINT) AS outcome,
  1 * CAST(COALESCE(ENUM_CODE(TRY_CAST("postcode" AS ENUM('B', 'A', 'C'))), 3) AS BIGINT) AS stratum
FROM records) AS encoded GROUP BY stratum, outcome LIMIT 20000001;
