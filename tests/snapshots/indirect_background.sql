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

SELECT
  COUNT(CASE WHEN TRUE AND "postcode" = 'A' AND "denied" = 'yes' THEN 1 END),
  COUNT(CASE WHEN TRUE AND "postcode" = 'A' THEN 1 END),
  COUNT(CASE WHEN TRUE AND ("postcode" = 'A') IS NOT TRUE AND "denied" = 'yes' THEN 1 END),
  COUNT(CASE WHEN TRUE AND ("postcode" = 'A') IS NOT TRUE THEN 1 END),
  COUNT(CASE WHEN "purpose" = 'buy' AND "postcode" = 'A' AND "denied" = 'yes' THEN 1 END),
  COUNT(CASE WHEN "purpose" = 'buy' AND "postcode" = 'A' THEN 1 END),
  COUNT(CASE WHEN "purpose" = 'buy' AND ("postcode" = 'A') IS NOT TRUE AND "denied" = 'yes' THEN 1 END),
  COUNT(CASE WHEN "purpose" = 'buy' AND ("postcode" = 'A') IS NOT TRUE THEN 1 END),
  COUNT(CASE WHEN TRUE AND "purpose" = 'buy' AND "denied" = 'yes' THEN 1 END),
  COUNT(CASE WHEN TRUE AND "purpose" = 'buy' THEN 1 END),
  COUNT(CASE WHEN TRUE AND ("purpose" = 'buy') IS NOT TRUE AND "denied" = 'yes' THEN 1 END),
  COUNT(CASE WHEN TRUE AND ("purpose" = 'buy') IS NOT TRUE THEN 1 END)
FROM records;
