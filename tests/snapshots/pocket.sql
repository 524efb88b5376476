CREATE OR REPLACE TEMP VIEW records AS
SELECT * FROM (
SELECT * REPLACE (
  NULLIF("group", '') AS "group",
  NULLIF("channel", '') AS "channel",
  NULLIF("purpose", '') AS "purpose",
  NULLIF("dti", 'NaN') AS "dti",
  NULLIF("rate", 'NaN') AS "rate"
) FROM (SELECT * FROM read_parquet('generated_loans.parquet', hive_partitioning = false, can_have_nan = true))
)
WHERE "denied" IS NOT NULL
  AND "group" IS NOT NULL;

SELECT stratum, outcome, COUNT(*) AS n FROM (SELECT
  CAST(2 * (1 * CAST(CASE WHEN "group" = 'B' THEN 0 ELSE 1 + COALESCE(ENUM_CODE(TRY_CAST("group" AS ENUM('A'))), 1) END AS INTEGER)) + CASE WHEN "denied" = 1 THEN 1 ELSE 0 END AS TINYINT) AS outcome,
  1 * CAST(CASE WHEN "score" <= 657 THEN 0 WHEN "score" > 657 AND "score" <= 693 THEN 1 WHEN "score" > 693 AND "score" <= 730 THEN 2 WHEN "score" > 730 THEN 3 ELSE 4 END AS BIGINT) AS stratum
FROM records) AS encoded GROUP BY stratum, outcome LIMIT 20000001;

CREATE OR REPLACE TEMP TABLE encoded AS
SELECT * FROM (SELECT *, FLOOR(r * 1048576 + 5e-1) AS s1, FLOOR(r * (1 - r) * 1048576 + 5e-1) AS s2 FROM (SELECT * FROM (SELECT *, CASE WHEN odds IS NULL THEN y ELSE 1 / (1 + EXP(-LEAST(GREATEST(odds, -30), 30))) END AS r FROM (SELECT * FROM (SELECT *, CASE WHEN TRUE THEN (-9.7135...e-01 + -1.0455...e+00 * z0) END AS odds FROM (SELECT * FROM (SELECT *, 0 AS fit FROM (SELECT * FROM (SELECT *, CAST(CASE WHEN n0 IS NULL THEN 42 ELSE CASE WHEN n0 <= 693 THEN CASE WHEN n0 <= 657 THEN CASE WHEN n0 <= 631 THEN CASE WHEN n0 <= 609 THEN CASE WHEN n0 <= 596 THEN CASE WHEN n0 <= 555 THEN 0 ELSE 1 END ELSE 2 END ELSE CASE WHEN n0 <= 625 THEN CASE WHEN n0 <= 618 THEN 3 ELSE 4 END ELSE 5 END END ELSE CASE WHEN n0 <= 648 THEN CASE WHEN n0 <= 643 THEN CASE WHEN n0 <= 637 THEN 6 ELSE 7 END ELSE 8 END ELSE CASE WHEN n0 <= 653 THEN 9 ELSE 10 END END END ELSE CASE WHEN n0 <= 676 THEN CASE WHEN n0 <= 669 THEN CASE WHEN n0 <= 666 THEN CASE WHEN n0 <= 661 THEN 11 ELSE 12 END ELSE 13 END ELSE CASE WHEN n0 <= 673 THEN 14 ELSE 15 END END ELSE CASE WHEN n0 <= 687 THEN CASE WHEN n0 <= 683 THEN CASE WHEN n0 <= 680 THEN 16 ELSE 17 END ELSE 18 END ELSE CASE WHEN n0 <= 690 THEN 19 ELSE 20 END END END END ELSE CASE WHEN n0 <= 734 THEN CASE WHEN n0 <= 713 THEN CASE WHEN n0 <= 703 THEN CASE WHEN n0 <= 700 THEN CASE WHEN n0 <= 697 THEN 21 ELSE 22 END ELSE 23 END ELSE CASE WHEN n0 <= 710 THEN CASE WHEN n0 <= 707 THEN 24 ELSE 25 END ELSE 26 END END ELSE CASE WHEN n0 <= 725 THEN CASE WHEN n0 <= 721 THEN CASE WHEN n0 <= 717 THEN 27 ELSE 28 END ELSE 29 END ELSE CASE WHEN n0 <= 730 THEN 30 ELSE 31 END END END ELSE CASE WHEN n0 <= 762 THEN CASE WHEN n0 <= 749 THEN CASE WHEN n0 <= 744 THEN CASE WHEN n0 <= 739 THEN 32 ELSE 33 END ELSE 34 END ELSE CASE WHEN n0 <= 755 THEN 35 ELSE 36 END END ELSE CASE WHEN n0 <= 792 THEN CASE WHEN n0 <= 778 THEN CASE WHEN n0 <= 769 THEN 37 ELSE 38 END ELSE 39 END ELSE CASE WHEN n0 <= 858 THEN 40 ELSE 41 END END END END END END AS TINYINT) AS b0, CAST(COALESCE(ENUM_CODE(TRY_CAST(CAST(CAST(n0 AS BIGINT) AS VARCHAR) AS ENUM('555', '557', '558', '559', '560', '561', '562', '563', '564', '565', '566', '567', '568', '569', '570', '571', '572', '573', '574', '575', '576', '577', '578', '579', '580', '581', '582', '583', '584', '585', '586', '587', '588', '589', '590', '591', '592', '593', '594', '595', '596', '597', '598', '599', '600', '601', '602', '603', '604', '605', '606', '607', '608', '609', '610', '611', '612', '613', '614', '615', '616', '617', '618', '619', '620', '621', '622', '623', '624', '625', '626', '627', '628', '629', '630', '631', '632', '633', '634', '635', '636', '637', '638', '639', '640', '641', '642', '643', '644', '645', '646', '647', '648', '649', '650', '651', '652', '653', '654', '655', '656', '657', '658', '659', '660', '661', '662', '663', '664', '665', '666', '667', '668', '669', '670', '671', '672', '673', '674', '675', '676', '677', '678', '679', '680', '681', '682', '683', '684', '685', '686', '687', '688', '689', '690', '691', '692', '693', '694', '695', '696', '697', '698', '699', '700', '701', '702', '703', '704', '705', '706', '707', '708', '709', '710', '711', '712', '713', '714', '715', '716', '717', '718', '719', '720', '721', '722', '723', '724', '725', '726', '727', '728', '729', '730', '731', '732', '733', '734', '735', '736', '737', '738', '739', '740', '741', '742', '743', '744', '745', '746', '747', '748', '749', '750', '751', '752', '753', '754', '755', '756', '757', '758', '759', '760', '761', '762', '763', '764', '765', '766', '767', '768', '769', '770', '771', '772', '773', '774', '775', '776', '777', '778', '779', '780', '781', '782', '783', '784', '785', '786', '787', '788', '789', '790', '791', '792', '793', '794', '795', '796', '797', '798', '799', '800', '801', '802', '803', '804', '805', '806', '807', '808', '809', '810', '811', '812', '813', '814', '815', '816', '817', '818', '819', '820', '821', '824', '825', '826', '827', '828', '829', '831', '832', '833', '834', '835', '836', '837', '838', '839', '840', '841', '843', '845', '847', '852', '853', '854', '856', '858', '861'))), 292) AS SMALLINT) AS c0_ FROM (SELECT
  CAST(COALESCE(ENUM_CODE(TRY_CAST("channel" AS ENUM('retail', 'broker'))), 2) AS TINYINT) AS c0,
  CAST(CASE WHEN "ltv" <= 62 THEN 0 WHEN "ltv" > 62 AND "ltv" <= 75 THEN 1 WHEN "ltv" > 75 AND "ltv" <= 88 THEN 2 WHEN "ltv" > 88 THEN 3 ELSE 4 END AS TINYINT) AS c1,
  CAST(2 * (1 * CAST(CASE WHEN "group" = 'B' THEN 0 ELSE 1 + COALESCE(ENUM_CODE(TRY_CAST("group" AS ENUM('A'))), 1) END AS INTEGER)) + CASE WHEN "denied" = 1 THEN 1 ELSE 0 END AS TINYINT) AS outcome,
  1 * CAST(CASE WHEN "score" <= 657 THEN 0 WHEN "score" > 657 AND "score" <= 693 THEN 1 WHEN "score" > 693 AND "score" <= 730 THEN 2 WHEN "score" > 730 THEN 3 ELSE 4 END AS BIGINT) AS stratum,
  CAST(CASE WHEN "ltv" IS NULL THEN 51 + 0 ELSE CASE WHEN "ltv" <= 75 THEN CASE WHEN "ltv" <= 62 THEN CASE WHEN "ltv" <= 56 THEN CASE WHEN "ltv" <= 53 THEN CASE WHEN "ltv" <= 51 THEN CASE WHEN "ltv" <= 50 THEN 0 ELSE 1 END ELSE CASE WHEN "ltv" <= 52 THEN 2 ELSE 3 END END ELSE CASE WHEN "ltv" <= 55 THEN CASE WHEN "ltv" <= 54 THEN 4 ELSE 5 END ELSE 6 END END ELSE CASE WHEN "ltv" <= 59 THEN CASE WHEN "ltv" <= 58 THEN CASE WHEN "ltv" <= 57 THEN 7 ELSE 8 END ELSE 9 END ELSE CASE WHEN "ltv" <= 61 THEN CASE WHEN "ltv" <= 60 THEN 10 ELSE 11 END ELSE 12 END END END ELSE CASE WHEN "ltv" <= 69 THEN CASE WHEN "ltv" <= 66 THEN CASE WHEN "ltv" <= 64 THEN CASE WHEN "ltv" <= 63 THEN 13 ELSE 14 END ELSE CASE WHEN "ltv" <= 65 THEN 15 ELSE 16 END END ELSE CASE WHEN "ltv" <= 68 THEN CASE WHEN "ltv" <= 67 THEN 17 ELSE 18 END ELSE 19 END END ELSE CASE WHEN "ltv" <= 72 THEN CASE WHEN "ltv" <= 71 THEN CASE WHEN "ltv" <= 70 THEN 20 ELSE 21 END ELSE 22 END ELSE CASE WHEN "ltv" <= 74 THEN CASE WHEN "ltv" <= 73 THEN 23 ELSE 24 END ELSE 25 END END END END ELSE CASE WHEN "ltv" <= 88 THEN CASE WHEN "ltv" <= 82 THEN CASE WHEN "ltv" <= 79 THEN CASE WHEN "ltv" <= 77 THEN CASE WHEN "ltv" <= 76 THEN 26 ELSE 27 END ELSE CASE WHEN "ltv" <= 78 THEN 28 ELSE 29 END END ELSE CASE WHEN "ltv" <= 81 THEN CASE WHEN "ltv" <= 80 THEN 30 ELSE 31 END ELSE 32 END END ELSE CASE WHEN "ltv" <= 85 THEN CASE WHEN "ltv" <= 84 THEN CASE WHEN "ltv" <= 83 THEN 33 ELSE 34 END ELSE 35 END ELSE CASE WHEN "ltv" <= 87 THEN CASE WHEN "ltv" <= 86 THEN 36 ELSE 37 END ELSE 38 END END END ELSE CASE WHEN "ltv" <= 94 THEN CASE WHEN "ltv" <= 91 THEN CASE WHEN "ltv" <= 90 THEN CASE WHEN "ltv" <= 89 THEN 39 ELSE 40 END ELSE 41 END ELSE CASE WHEN "ltv" <= 93 THEN CASE WHEN "ltv" <= 92 THEN 42 ELSE 43 END ELSE 44 END END ELSE CASE WHEN "ltv" <= 97 THEN CASE WHEN "ltv" <= 96 THEN CASE WHEN "ltv" <= 95 THEN 45 ELSE 46 END ELSE 47 END ELSE CASE WHEN "ltv" <= 99 THEN CASE WHEN "ltv" <= 98 THEN 48 ELSE 49 END ELSE 50 END END END END END END AS TINYINT) AS f1,
  CAST(CASE WHEN "denied" = 1 THEN 1 ELSE 0 END AS DOUBLE) AS y,
  (CASE WHEN CAST("score" AS DOUBLE) BETWEEN -1e100 AND 1e100 THEN CAST("score" AS DOUBLE) END - 6.9300...e+02) * 2.0408...e-02 AS z0,
  CASE WHEN CAST("score" AS DOUBLE) BETWEEN -1e100 AND 1e100 THEN CAST("score" AS DOUBLE) END AS n0
FROM records) AS carried) AS extended) AS carried) AS extended) AS carried) AS extended) AS carried) AS extended) AS carried) AS extended;

WITH cells AS (
  SELECT k // 4 % 2 AS c0, k // 8 % 4 AS c1, k % 4 // 2 AS cell, k % 2 AS adverse, n, s1, s2
  FROM (SELECT 1 * CAST(outcome + 4 * c0 + 8 * c1 AS TINYINT) AS k, COUNT(*) AS n, SUM(s1) AS s1, SUM(s2) AS s2 FROM encoded GROUP BY 1) AS packed
), cubed AS MATERIALIZED (
  SELECT CAST(COALESCE(c0 + 1, 0) AS INTEGER) AS i0, CAST(COALESCE(c1 + 1, 0) AS INTEGER) AS i1,
    cell, CAST(SUM(n) AS BIGINT) AS n, CAST(SUM(n * adverse) AS BIGINT) AS a, SUM(s1) AS s1, SUM(s2) AS s2
  FROM cells
  GROUP BY CUBE (c0, c1), cell
  HAVING COALESCE(c0, 0) < 2 AND COALESCE(c1, 0) < 4
)
SELECT * FROM cubed
WHERE (i0, i1) IN (SELECT i0, i1 FROM cubed GROUP BY i0, i1 HAVING SUM(n) >= 40 AND SUM(CASE WHEN cell IN (0) THEN n END) >= 20 AND SUM(CASE WHEN cell IN (1) THEN n END) >= 20);

SELECT context, outcome, COUNT(*) AS n, SUM(s1) AS s1, SUM(s2) AS s2 FROM (SELECT 2 AS context, outcome, s1, s2 FROM encoded WHERE c0 = 1) AS members GROUP BY context, outcome
UNION ALL SELECT context, outcome, COUNT(*) AS n, SUM(s1) AS s1, SUM(s2) AS s2 FROM (SELECT 16 AS context, outcome, s1, s2 FROM encoded WHERE c0 = 1 AND f1 BETWEEN 41 AND 50) AS members GROUP BY context, outcome
UNION ALL SELECT context, outcome, COUNT(*) AS n, SUM(s1) AS s1, SUM(s2) AS s2 FROM (SELECT 7 AS context, outcome, s1, s2 FROM encoded WHERE f1 BETWEEN 41 AND 50) AS members GROUP BY context, outcome;

SELECT
  CASE WHEN f1 BETWEEN 41 AND 50 THEN 1 ELSE 0 END AS meets7,
  CASE WHEN c0 IN (1) THEN c0 ELSE -1 END AS held0,
  CASE WHEN c1 IN (3) THEN c1 ELSE -1 END AS held1,
  outcome,
  COUNT(*) AS n,
  SUM(s1) AS s1,
  SUM(s2) AS s2
FROM encoded GROUP BY 1, 2, 3, 4;

SELECT context_row, stratum, outcome, CAST(n AS BIGINT) AS n
FROM (SELECT c0, stratum, outcome, COUNT(*) AS n FROM encoded GROUP BY c0, stratum, outcome) AS counted
JOIN (VALUES (1, 0), (2, 1)) AS wanted(context_row, c0) USING (c0);

SELECT context_row, stratum, outcome, CAST(n AS BIGINT) AS n
FROM (SELECT c1, stratum, outcome, COUNT(*) AS n FROM encoded GROUP BY c1, stratum, outcome) AS counted
JOIN (VALUES (3, 0), (4, 1), (5, 2), (6, 3)) AS wanted(context_row, c1) USING (c1);

SELECT context_row, stratum, outcome, CAST(n AS BIGINT) AS n
FROM (SELECT c0, c1, stratum, outcome, COUNT(*) AS n FROM encoded GROUP BY c0, c1, stratum, outcome) AS counted
JOIN (VALUES (8, 0, 0), (9, 0, 1), (10, 0, 2), (11, 0, 3), (12, 1, 0), (13, 1, 1), (14, 1, 2), (15, 1, 3)) AS wanted(context_row, c0, c1) USING (c0, c1);

SELECT context, stratum, outcome, COUNT(*) AS n FROM (SELECT 7 AS context, outcome, stratum AS stratum FROM encoded WHERE f1 BETWEEN 41 AND 50) AS members GROUP BY context, stratum, outcome
UNION ALL SELECT context, stratum, outcome, COUNT(*) AS n FROM (SELECT 16 AS context, outcome, stratum AS stratum FROM encoded WHERE c0 = 1 AND f1 BETWEEN 41 AND 50) AS members GROUP BY context, stratum, outcome;

SELECT context, stratum, outcome, COUNT(*) AS n FROM (SELECT 16 AS context, outcome, (0 * 10 + CASE WHEN f1 < 46 THEN CASE WHEN f1 < 44 THEN CASE WHEN f1 < 43 THEN CASE WHEN f1 < 42 THEN 0 ELSE 1 END ELSE 2 END ELSE CASE WHEN f1 < 45 THEN 3 ELSE 4 END END ELSE CASE WHEN f1 < 49 THEN CASE WHEN f1 < 48 THEN CASE WHEN f1 < 47 THEN 5 ELSE 6 END ELSE 7 END ELSE CASE WHEN f1 < 50 THEN 8 ELSE 9 END END END) AS stratum FROM encoded WHERE c0 = 1 AND f1 BETWEEN 41 AND 50) AS members GROUP BY context, stratum, outcome;

SELECT
  CASE WHEN f1 BETWEEN 41 AND 50 THEN 1 ELSE 0 END AS meets7,
  CASE WHEN c0 IN (1) THEN c0 ELSE -1 END AS held0,
  CASE WHEN c1 IN (3) THEN c1 ELSE -1 END AS held1,
  outcome,
  COUNT(*) AS n,
  SUM(s1) AS s1,
  SUM(s2) AS s2
FROM encoded GROUP BY 1, 2, 3, 4;

SELECT
  '"group" = ''B''' AS protected,
  '"group" <> ''B''' AS reference,
  'TRUE' AS context,
  COUNT(CASE WHEN "group" = 'B' AND "denied" = 1 THEN 1 END) AS a1,
  COUNT(CASE WHEN "group" = 'B' THEN 1 END) AS n1,
  COUNT(CASE WHEN "group" <> 'B' AND "denied" = 1 THEN 1 END) AS a2,
  COUNT(CASE WHEN "group" <> 'B' THEN 1 END) AS n2
FROM records WHERE TRUE
UNION ALL
SELECT
  '"group" = ''B''' AS protected,
  '"group" <> ''B''' AS reference,
  '"channel" = ''broker'' AND "ltv" > 90' AS context,
  COUNT(CASE WHEN "group" = 'B' AND "denied" = 1 THEN 1 END) AS a1,
  COUNT(CASE WHEN "group" = 'B' THEN 1 END) AS n1,
  COUNT(CASE WHEN "group" <> 'B' AND "denied" = 1 THEN 1 END) AS a2,
  COUNT(CASE WHEN "group" <> 'B' THEN 1 END) AS n2
FROM records WHERE "channel" = 'broker' AND "ltv" > 90;
