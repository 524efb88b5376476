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

SELECT CASE WHEN "p_minority" <= 0.05 THEN 0 WHEN "p_minority" > 0.05 AND "p_minority" <= 0.1 THEN 1 WHEN "p_minority" > 0.1 AND "p_minority" <= 0.15 THEN 2 WHEN "p_minority" > 0.15 AND "p_minority" <= 0.2 THEN 3 WHEN "p_minority" > 0.2 AND "p_minority" <= 0.25 THEN 4 WHEN "p_minority" > 0.25 AND "p_minority" <= 0.3 THEN 5 WHEN "p_minority" > 0.3 AND "p_minority" <= 0.35 THEN 6 WHEN "p_minority" > 0.35 AND "p_minority" <= 0.4 THEN 7 WHEN "p_minority" > 0.4 AND "p_minority" <= 0.45 THEN 8 WHEN "p_minority" > 0.45 AND "p_minority" <= 0.5 THEN 9 WHEN "p_minority" > 0.5 AND "p_minority" <= 0.55 THEN 10 WHEN "p_minority" > 0.55 AND "p_minority" <= 0.6 THEN 11 WHEN "p_minority" > 0.6 AND "p_minority" <= 0.65 THEN 12 WHEN "p_minority" > 0.65 AND "p_minority" <= 0.7 THEN 13 WHEN "p_minority" > 0.7 AND "p_minority" <= 0.75 THEN 14 WHEN "p_minority" > 0.75 AND "p_minority" <= 0.8 THEN 15 WHEN "p_minority" > 0.8 AND "p_minority" <= 0.85 THEN 16 WHEN "p_minority" > 0.85 AND "p_minority" <= 0.9 THEN 17 WHEN "p_minority" > 0.9 AND "p_minority" <= 0.95 THEN 18 WHEN "p_minority" > 0.95 THEN 19 ELSE 20 END AS band, COUNT(*) AS n, COUNT(CASE WHEN "denied" = 'yes' THEN 1 END) AS a,
  SUM(CAST(LEAST(GREATEST("p_minority", 0), 1) AS DECIMAL(19, 15)) * 1) AS k, SUM(CASE WHEN "denied" = 'yes' THEN CAST(LEAST(GREATEST("p_minority", 0), 1) AS DECIMAL(19, 15)) * 1 ELSE 0 END) AS ak,
  COUNT(CASE WHEN "p_minority" NOT BETWEEN 0 AND 1 THEN 1 END) AS improper
FROM records WHERE "p_minority" IS NOT NULL AND 1 > 0 GROUP BY 1 ORDER BY 1;

SELECT stratum, outcome, COUNT(*) AS n FROM (SELECT
  CAST(2 * (0) + CASE WHEN "denied" = 'yes' THEN 1 ELSE 0 END AS TINYINT) AS outcome,
  1 * CAST(CASE WHEN "p_minority" <= 0.05 THEN 0 WHEN "p_minority" > 0.05 AND "p_minority" <= 0.1 THEN 1 WHEN "p_minority" > 0.1 AND "p_minority" <= 0.15 THEN 2 WHEN "p_minority" > 0.15 AND "p_minority" <= 0.2 THEN 3 WHEN "p_minority" > 0.2 AND "p_minority" <= 0.25 THEN 4 WHEN "p_minority" > 0.25 AND "p_minority" <= 0.3 THEN 5 WHEN "p_minority" > 0.3 AND "p_minority" <= 0.35 THEN 6 WHEN "p_minority" > 0.35 AND "p_minority" <= 0.4 THEN 7 WHEN "p_minority" > 0.4 AND "p_minority" <= 0.45 THEN 8 WHEN "p_minority" > 0.45 AND "p_minority" <= 0.5 THEN 9 WHEN "p_minority" > 0.5 AND "p_minority" <= 0.55 THEN 10 WHEN "p_minority" > 0.55 AND "p_minority" <= 0.6 THEN 11 WHEN "p_minority" > 0.6 AND "p_minority" <= 0.65 THEN 12 WHEN "p_minority" > 0.65 AND "p_minority" <= 0.7 THEN 13 WHEN "p_minority" > 0.7 AND "p_minority" <= 0.75 THEN 14 WHEN "p_minority" > 0.75 AND "p_minority" <= 0.8 THEN 15 WHEN "p_minority" > 0.8 AND "p_minority" <= 0.85 THEN 16 WHEN "p_minority" > 0.85 AND "p_minority" <= 0.9 THEN 17 WHEN "p_minority" > 0.9 AND "p_minority" <= 0.95 THEN 18 WHEN "p_minority" > 0.95 THEN 19 ELSE 20 END AS BIGINT) AS stratum
FROM records) AS encoded GROUP BY stratum, outcome LIMIT 20000001;
