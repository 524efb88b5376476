SELECT protected, slift(a1, n1, a2, n2) AS ratio FROM findings ORDER BY ALL;
