CREATE OR REPLACE TEMP VIEW records AS
SELECT * FROM (
SELECT *, ['no', 'yes'][LIST_GRADE_UP(LIST_TRANSFORM([CAST([
  CASE WHEN ("sex" = 'Female') AND ("region" = 'south') AND ("defaulted" = 'no') THEN 835714286 END,
  CASE WHEN ("sex" = 'Male') AND ("region" = 'east') AND ("defaulted" = 'no') THEN 835365854 END,
  CASE WHEN ("sex" IS NULL) AND ("region" = 'east') AND ("defaulted" = 'no') THEN 833333333 END,
  CASE WHEN ("sex" IS NULL) AND ("region" = 'east') THEN 833333333 END,
  CASE WHEN ("sex" = 'Male') AND ("region" = 'north') AND ("defaulted" = 'no') THEN 831395349 END,
  CASE WHEN ("sex" = 'Male') AND ("defaulted" = 'no') THEN 830645161 END,
  CASE WHEN ("sex" = 'Male') AND ("region" = 'south') AND ("defaulted" = 'no') THEN 817073171 END,
  CASE WHEN ("sex" = 'Female') AND ("region" = 'east') AND ("defaulted" = 'no') THEN 810457516 END,
  CASE WHEN ("sex" = 'Male') AND ("region" = 'east') THEN 798029557 END,
  CASE WHEN ("sex" = 'Male') AND ("region" = 'north') THEN 783410138 END,
  CASE WHEN ("region" = 'east') THEN 775561097 END,
  CASE WHEN ("sex" = 'Female') AND ("region" = 'south') THEN 771428571 END,
  CASE WHEN ("sex" = 'Male') AND ("region" = 'south') THEN 768867925 END,
  CASE WHEN ("region" = 'south') THEN 768041237 END,
  CASE WHEN ("sex" = 'Female') AND ("region" = 'north') AND ("defaulted" = 'no') THEN 717213115 END,
  CASE WHEN ("sex" = 'Male') AND ("region" = 'east') AND ("defaulted" = 'yes') THEN 634146341 END,
  CASE WHEN ("region" = 'north') AND ("defaulted" = 'no') THEN 622291022 END,
  CASE WHEN ("sex" = 'Male') AND ("defaulted" = 'yes') THEN 611940299 END,
  CASE WHEN ("sex" = 'Male') AND ("region" = 'south') AND ("defaulted" = 'yes') THEN 600000000 END,
  CASE WHEN ("sex" IS NULL) AND ("region" = 'north') AND ("defaulted" = 'no') THEN 600000000 END,
  CASE WHEN ("sex" = 'Male') AND ("region" = 'north') AND ("defaulted" = 'yes') THEN 595744681 END,
  CASE WHEN ("region" = 'north') THEN 563549161 END,
  CASE WHEN ("region" = 'south') AND ("defaulted" = 'yes') THEN 563218391 END,
  CASE WHEN ("sex" = 'Female') AND ("region" = 'east') AND ("defaulted" = 'yes') THEN 511111111 END
] AS BIGINT[]), CAST([
  CASE WHEN ("sex" = 'Female') AND ("region" = 'north') AND ("defaulted" = 'yes') THEN 682926829 END,
  CASE WHEN ("sex" IS NULL) AND ("region" = 'north') AND ("defaulted" = 'yes') THEN 666666667 END,
  CASE WHEN ("region" = 'north') AND ("defaulted" = 'yes') THEN 635416667 END,
  CASE WHEN ("sex" = 'Female') AND ("defaulted" = 'yes') THEN 625000000 END,
  CASE WHEN ("sex" IS NULL) AND ("region" = 'south') THEN 600000000 END,
  CASE WHEN ("defaulted" = 'yes') THEN 505703422 END,
  CASE WHEN ("sex" IS NULL) AND ("region" = 'north') THEN 500000000 END,
  CASE WHEN ("region" = 'south') AND ("defaulted" = 'yes') THEN 436781609 END,
  CASE WHEN ("region" = 'north') THEN 436450839 END,
  CASE WHEN ("region" = 'east') AND ("defaulted" = 'yes') THEN 428571429 END,
  CASE WHEN ("sex" = 'Female') AND ("region" = 'north') THEN 348765432 END,
  CASE WHEN ("sex" = 'Female') AND ("region" = 'north') AND ("defaulted" = 'no') THEN 282786885 END,
  CASE WHEN ("sex" = 'Female') AND ("region" = 'east') THEN 255102041 END,
  CASE WHEN ("region" = 'south') THEN 231958763 END,
  CASE WHEN ("sex" = 'Male') AND ("region" = 'south') THEN 231132075 END,
  CASE WHEN ("sex" = 'Female') AND ("region" = 'south') THEN 228571429 END,
  CASE WHEN ("sex" = 'Male') AND ("region" = 'east') THEN 201970443 END,
  CASE WHEN ("sex" = 'Female') AND ("region" = 'east') AND ("defaulted" = 'no') THEN 189542484 END
] AS BIGINT[])], lambda scores: COALESCE(CAST(LIST_SUM(LIST_FILTER(scores, lambda score: score IS NOT NULL)[1:5]) AS DOUBLE) / LEN(LIST_FILTER(scores, lambda score: score IS NOT NULL)[1:5]), -1)), 'DESC')[1]] AS "prediction" FROM (
SELECT *, ['no', 'yes'][LIST_GRADE_UP(LIST_TRANSFORM([CAST([
  CASE WHEN ("sex" = 'Female') AND ("region" = 'south') AND ("defaulted" = 'no') THEN 835714286 END,
  CASE WHEN ("sex" = 'Male') AND ("region" = 'east') AND ("defaulted" = 'no') THEN 835365854 END,
  CASE WHEN ("sex" IS NULL) AND ("region" = 'east') AND ("defaulted" = 'no') THEN 833333333 END,
  CASE WHEN ("sex" IS NULL) AND ("region" = 'east') THEN 833333333 END,
  CASE WHEN ("sex" = 'Male') AND ("region" = 'north') AND ("defaulted" = 'no') THEN 831395349 END,
  CASE WHEN ("sex" = 'Male') AND ("defaulted" = 'no') THEN 830645161 END,
  CASE WHEN ("sex" = 'Male') AND ("region" = 'south') AND ("defaulted" = 'no') THEN 817073171 END,
  CASE WHEN ("sex" = 'Female') AND ("region" = 'east') AND ("defaulted" = 'no') THEN 810457516 END,
  CASE WHEN ("sex" = 'Male') AND ("region" = 'east') THEN 798029557 END,
  CASE WHEN ("sex" = 'Male') AND ("region" = 'north') THEN 783410138 END,
  CASE WHEN ("region" = 'east') THEN 775561097 END,
  CASE WHEN ("sex" = 'Female') AND ("region" = 'south') THEN 771428571 END,
  CASE WHEN ("sex" = 'Male') AND ("region" = 'south') THEN 768867925 END,
  CASE WHEN ("region" = 'south') THEN 768041237 END,
  CASE WHEN ("sex" = 'Male') AND ("region" = 'east') AND ("defaulted" = 'yes') THEN 634146341 END,
  CASE WHEN ("region" = 'north') AND ("defaulted" = 'no') THEN 622291022 END,
  CASE WHEN ("sex" = 'Male') AND ("defaulted" = 'yes') THEN 611940299 END,
  CASE WHEN ("sex" = 'Male') AND ("region" = 'south') AND ("defaulted" = 'yes') THEN 600000000 END,
  CASE WHEN ("sex" IS NULL) AND ("region" = 'north') AND ("defaulted" = 'no') THEN 600000000 END,
  CASE WHEN ("sex" = 'Male') AND ("region" = 'north') AND ("defaulted" = 'yes') THEN 595744681 END,
  CASE WHEN ("region" = 'north') THEN 563549161 END,
  CASE WHEN ("region" = 'south') AND ("defaulted" = 'yes') THEN 563218391 END,
  CASE WHEN ("sex" = 'Female') AND ("region" = 'east') AND ("defaulted" = 'yes') THEN 511111111 END,
  CASE WHEN ("sex" = 'Female') AND ("region" = 'north') AND ("defaulted" = 'no') THEN 380000000 END
] AS BIGINT[]), CAST([
  CASE WHEN ("sex" = 'Female') AND ("region" = 'north') AND ("defaulted" = 'yes') THEN 840000000 END,
  CASE WHEN ("sex" = 'Female') AND ("region" = 'north') THEN 676767677 END,
  CASE WHEN ("sex" IS NULL) AND ("region" = 'north') AND ("defaulted" = 'yes') THEN 666666667 END,
  CASE WHEN ("region" = 'north') AND ("defaulted" = 'yes') THEN 635416667 END,
  CASE WHEN ("sex" = 'Female') AND ("defaulted" = 'yes') THEN 625000000 END,
  CASE WHEN ("sex" = 'Female') AND ("region" = 'north') AND ("defaulted" = 'no') THEN 620000000 END,
  CASE WHEN ("sex" IS NULL) AND ("region" = 'south') THEN 600000000 END,
  CASE WHEN ("defaulted" = 'yes') THEN 505703422 END,
  CASE WHEN ("sex" IS NULL) AND ("region" = 'north') THEN 500000000 END,
  CASE WHEN ("region" = 'south') AND ("defaulted" = 'yes') THEN 436781609 END,
  CASE WHEN ("region" = 'north') THEN 436450839 END,
  CASE WHEN ("region" = 'east') AND ("defaulted" = 'yes') THEN 428571429 END,
  CASE WHEN ("sex" = 'Female') AND ("region" = 'east') THEN 255102041 END,
  CASE WHEN ("region" = 'south') THEN 231958763 END,
  CASE WHEN ("sex" = 'Male') AND ("region" = 'south') THEN 231132075 END,
  CASE WHEN ("sex" = 'Female') AND ("region" = 'south') THEN 228571429 END,
  CASE WHEN ("sex" = 'Male') AND ("region" = 'east') THEN 201970443 END,
  CASE WHEN ("sex" = 'Female') AND ("region" = 'east') AND ("defaulted" = 'no') THEN 189542484 END
] AS BIGINT[])], lambda scores: COALESCE(CAST(LIST_SUM(LIST_FILTER(scores, lambda score: score IS NOT NULL)[1:5]) AS DOUBLE) / LEN(LIST_FILTER(scores, lambda score: score IS NOT NULL)[1:5]), -1)), 'DESC')[1]] AS "prediction_before" FROM (
SELECT
  "sex",
  "race",
  "region",
  "purpose",
  CAST("income" AS BIGINT) AS "income",
  "defaulted",
  "denied"
FROM (SELECT * FROM read_csv('loans.csv', auto_detect = false, header = false, skip = 1,
  delim = ',', quote = '"', escape = '"', max_line_size = 2000000, hive_partitioning = false,
  columns = {'sex': 'VARCHAR', 'race': 'VARCHAR', 'region': 'VARCHAR', 'purpose': 'VARCHAR', 'income': 'VARCHAR', 'defaulted': 'VARCHAR', 'denied': 'VARCHAR'}))
)
)
)
WHERE (("prediction" IN ('yes')) OR NOT ("prediction" IN ('yes'))) AND "denied" IS NOT NULL;

CREATE OR REPLACE TEMP TABLE encoded AS
SELECT
  CAST(COALESCE(ENUM_CODE(TRY_CAST("region" AS ENUM('north', 'east', 'south'))), 3) AS TINYINT) AS c0,
  CAST(COALESCE(ENUM_CODE(TRY_CAST("purpose" AS ENUM('study', 'car', 'home'))), 3) AS TINYINT) AS c1,
  CAST(2 * (1 * CAST(CASE WHEN "sex" = 'Female' THEN 0 ELSE 1 + COALESCE(ENUM_CODE(TRY_CAST("sex" AS ENUM('Male'))), 1) END AS INTEGER)) + CASE WHEN ("prediction" IN ('yes')) THEN 1 ELSE 0 END AS TINYINT) AS outcome
FROM records;

WITH cells AS (
  SELECT k // 6 % 3 AS c0, k // 18 % 3 AS c1, k % 6 // 2 AS cell, k % 2 AS adverse, n
  FROM (SELECT 1 * CAST(outcome + 6 * c0 + 18 * c1 AS TINYINT) AS k, COUNT(*) AS n FROM encoded GROUP BY 1) AS packed
), cubed AS MATERIALIZED (
  SELECT CAST(COALESCE(c0 + 1, 0) AS INTEGER) AS i0, CAST(COALESCE(c1 + 1, 0) AS INTEGER) AS i1,
    cell, CAST(SUM(n) AS BIGINT) AS n, CAST(SUM(n * adverse) AS BIGINT) AS a
  FROM cells
  GROUP BY CUBE (c0, c1), cell
  HAVING COALESCE(c0, 0) < 3 AND COALESCE(c1, 0) < 3 AND GROUPING(c0) + GROUPING(c1) >= 1
)
SELECT * FROM cubed
WHERE (i0, i1) IN (SELECT i0, i1 FROM cubed GROUP BY i0, i1 HAVING SUM(n) >= 40 AND SUM(CASE WHEN cell IN (0) THEN n END) >= 20 AND SUM(CASE WHEN cell IN (1) THEN n END) >= 20);

SELECT
  '"sex" = ''Female''' AS protected,
  '"sex" <> ''Female''' AS reference,
  'TRUE' AS context,
  COUNT(CASE WHEN "sex" = 'Female' AND ("prediction" IN ('yes')) THEN 1 END) AS a1,
  COUNT(CASE WHEN "sex" = 'Female' THEN 1 END) AS n1,
  COUNT(CASE WHEN "sex" <> 'Female' AND ("prediction" IN ('yes')) THEN 1 END) AS a2,
  COUNT(CASE WHEN "sex" <> 'Female' THEN 1 END) AS n2
FROM records WHERE TRUE;
