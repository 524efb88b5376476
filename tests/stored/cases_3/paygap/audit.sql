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
FROM (SELECT * FROM read_csv('/data/audit/loans.csv', auto_detect = false, header = false, skip = 1,
  delim = ',', quote = '"', escape = '"', max_line_size = 2000000, hive_partitioning = false,
  columns = {'sex': 'VARCHAR', 'race': 'VARCHAR', 'region': 'VARCHAR', 'purpose': 'VARCHAR', 'income': 'VARCHAR', 'defaulted': 'VARCHAR', 'denied': 'VARCHAR'}))
)
WHERE ("sex" = 'Female' OR "sex" = 'Male')
  AND CASE WHEN CAST("income" AS DOUBLE) BETWEEN -1e100 AND 1e100 THEN CAST("income" AS DOUBLE) END IS NOT NULL
  AND "sex" IS NOT NULL;

CREATE OR REPLACE TEMP TABLE employees AS
SELECT
  0 AS employer,
  1 * CAST(COALESCE(ENUM_CODE(TRY_CAST("purpose" AS ENUM('study', 'car', 'home'))), 3) AS BIGINT) AS category,
  CASE WHEN "sex" = 'Female' THEN 1 ELSE 0 END AS g,
  1 AS w,
  CASE WHEN TRUE THEN CASE WHEN CAST("income" AS DOUBLE) BETWEEN -1e100 AND 1e100 THEN CAST("income" AS DOUBLE) END END AS basic,
  0 AS extra,
  1 AS hours
FROM records WHERE 1 > 0;

SELECT employer,
  MAX(all_women) AS n_women,
  MAX(all_women - none_women) AS paid_women,
  SUM(x * women) AS sum_women,
  (MIN(CASE WHEN women > 0 AND 2 * upto_women >= all_women + 0 THEN x END) + MIN(CASE WHEN women > 0 AND 2 * upto_women > all_women + 0 THEN x END)) * 5e-1 AS median_women,
  (MIN(CASE WHEN women > 0 AND 2 * upto_women >= all_women + none_women THEN x END) + MIN(CASE WHEN women > 0 AND 2 * upto_women > all_women + none_women THEN x END)) * 5e-1 AS median_paid_women,
  MAX(all_men) AS n_men,
  MAX(all_men - none_men) AS paid_men,
  SUM(x * men) AS sum_men,
  (MIN(CASE WHEN men > 0 AND 2 * upto_men >= all_men + 0 THEN x END) + MIN(CASE WHEN men > 0 AND 2 * upto_men > all_men + 0 THEN x END)) * 5e-1 AS median_men,
  (MIN(CASE WHEN men > 0 AND 2 * upto_men >= all_men + none_men THEN x END) + MIN(CASE WHEN men > 0 AND 2 * upto_men > all_men + none_men THEN x END)) * 5e-1 AS median_paid_men,
  MAX((1 * FLOOR((all_women + all_men) * 25e-2) + LEAST((all_women + all_men - 4 * FLOOR((all_women + all_men) * 25e-2)), 1))) AS end1,
  SUM(FLOOR(LEAST(GREATEST((1 * FLOOR((all_women + all_men) * 25e-2) + LEAST((all_women + all_men - 4 * FLOOR((all_women + all_men) * 25e-2)), 1)) - (upto_women + upto_men - (women + men)), 0), (women + men)) * women / (women + men) + 5e-1)) AS women1,
  MAX((2 * FLOOR((all_women + all_men) * 25e-2) + FLOOR(((all_women + all_men - 4 * FLOOR((all_women + all_men) * 25e-2)) + 1) * 5e-1))) AS end2,
  SUM(FLOOR(LEAST(GREATEST((2 * FLOOR((all_women + all_men) * 25e-2) + FLOOR(((all_women + all_men - 4 * FLOOR((all_women + all_men) * 25e-2)) + 1) * 5e-1)) - (upto_women + upto_men - (women + men)), 0), (women + men)) * women / (women + men) + 5e-1)) AS women2,
  MAX((3 * FLOOR((all_women + all_men) * 25e-2) + (all_women + all_men - 4 * FLOOR((all_women + all_men) * 25e-2)))) AS end3,
  SUM(FLOOR(LEAST(GREATEST((3 * FLOOR((all_women + all_men) * 25e-2) + (all_women + all_men - 4 * FLOOR((all_women + all_men) * 25e-2))) - (upto_women + upto_men - (women + men)), 0), (women + men)) * women / (women + men) + 5e-1)) AS women3
FROM (
  SELECT *, SUM(women) OVER (PARTITION BY employer ORDER BY x NULLS FIRST) AS upto_women, SUM(women) OVER (PARTITION BY employer) AS all_women, SUM(CASE WHEN x = 0 THEN women ELSE 0 END) OVER (PARTITION BY employer) AS none_women, SUM(men) OVER (PARTITION BY employer ORDER BY x NULLS FIRST) AS upto_men, SUM(men) OVER (PARTITION BY employer) AS all_men, SUM(CASE WHEN x = 0 THEN men ELSE 0 END) OVER (PARTITION BY employer) AS none_men FROM (
    SELECT employer, x, CAST(SUM(w * g) AS DOUBLE) AS women, CAST(SUM(w * (1 - g)) AS DOUBLE) AS men
    FROM (SELECT employer, g, w, (basic + extra) / 1 AS x FROM employees) AS own
    WHERE x IS NOT NULL GROUP BY employer, x
  ) AS amounts
) AS ranked GROUP BY employer;

SELECT employer, category,
  CAST(SUM(w * g * 1) AS DOUBLE) AS n_women,
  CAST(SUM(w * (1 - g) * 1) AS DOUBLE) AS n_men,
  CAST(SUM(w * g * (basic + extra) / 1) AS DOUBLE) AS sum0_women,
  CAST(SUM(w * (1 - g) * (basic + extra) / 1) AS DOUBLE) AS sum0_men,
  CAST(SUM(w * g * basic / 1) AS DOUBLE) AS sum1_women,
  CAST(SUM(w * (1 - g) * basic / 1) AS DOUBLE) AS sum1_men
FROM employees GROUP BY employer, category;
