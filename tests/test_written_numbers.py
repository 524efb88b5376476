"""Numbers as accountants write them, and in the world's currencies."""

import json

import openpyxl
import polars as pl
import pytest
from helpers import as_keywords, one_row_in, slow

import faircube

AMOUNTS = [
    {" $2,000.00 ": 2000, " $-   ": 0, " $(1,234.50)": -1234.5, "$ (12.00)": -12, "-$ 5": -5},
    {"1.234,50 €": 1234.5, "-  €": 0, "(€12)": -12, "- 7,00 €": -7, "3,00- €": -3, "(4) €": -4},
    {"12,50 EUR-": -12.5, "3 EUR": 3},
    {"£ -": 0, "£\u2013": 0, "£ \u2014": 0, "\u2013£3": -3, "£\u22124": -4, "£5-": -5},
    {"1,234.00-": -1234, "12-": -12, "12.50": 12.5, "7 -": -7, "8\u2212": -8, "1e-2": 0.01},
    {" 2,000.50 ": 2000.5, " -   ": 0, " (3.00)": -3},
    {"100.00 CR": -100, "1,200.00CR": -1200, "50.25": 50.25},
    {"100.00 DR": -100, "50": 50},
    {"1.234,-": 1234, "12,--": 12, "-5,-": -5, "1.234,50": 1234.5},
    {"31 500 kr": 31500, "kr. 12": 12, "32\u00a0500 Kr.": 32500, "500:-": 500, "- kr": 0},
    {"4\u2009500,50 zł": 4500.5, "12 zł": 12},
    {"CHF 52\u2019000.\u2013": 52000, "CHF 1'200.50": 1200.5, "CHF \u2013.\u2013": 0},
    {"Rs. 1,23,456": 123456, "Rs.500/-": 500},
    {"Rs.50": 50, "Rs.700": 700, "Rs 20": 20},
    {"INR.500": 500, "INR.1,200.50": 1200.5},
    {"$.50": 0.5, "$1.20": 1.2},
    {"Fr. .50": 0.5, "Fr. 1.20": 1.2},
    {"₹12,34,567.50": 1234567.5, "₹ 5": 5},
    {"R$ 1.234,56": 1234.56, "-R$ 3,00": -3},
    *({f"45 000 {x}": 45000, f"{x}7": 7} for x in ("Kč", "Ft", "lei", "円", "SEK", "US$", "R")),
    {"12.50-": -12.5, "3": 3, "see note 1": None},
    {"31 500 kr": 31500, "ca 30 000 kr": None},
    {"$5": 5, "$ -": 0, "Exempt": None},
]
CODES = [
    ["12-", "12-A", "13-"],
    ["ABC 123", "ABC 124"],
    ["CAD 101", "ENG 101"],
    ["R1", "R2"],
    ["TOP 10", "TOP 100"],
    ["2 DR", "4 DR"],
    ["1.25 Cr", "2.50 Cr"],
    ["A", " -   ", "B"],
]


def saved(folder, columns, form="csv"):
    rows = max(map(len, columns))
    cells = {f"x{n}": [*each, *[None] * (rows - len(each))] for n, each in enumerate(columns)}
    frame = pl.DataFrame({"row": range(rows), "sex": [*"FM" * rows][:rows], **cells})
    path = folder / f"a.{form}"
    if form == "xlsx":
        book = openpyxl.Workbook()
        for row in (frame.columns, *frame.rows()):
            book.active.append(row)
        book.save(path)
    elif form == "json":
        path.write_text(json.dumps(frame.to_dicts()))
    else:
        frame.write_csv(path)
    return path


def read(path, **options):
    return faircube.query(path, "SELECT * FROM records ORDER BY row", **options).findings


@pytest.mark.parametrize("form", ["csv", "json", slow("xlsx")])
def test_amounts_are_read_and_codes_are_not(tmp_path, form):
    found = read(saved(tmp_path, [*map(list, AMOUNTS), *CODES], form))
    for n, column in enumerate(AMOUNTS):
        values = found[f"x{n}"].head(len(column))
        assert values.dtype.is_numeric() == (None not in column.values()), column
        assert values.cast(float, strict=False).to_list() == list(column.values())
    for n, codes in enumerate(CODES, start=len(AMOUNTS)):
        assert found[f"x{n}"].head(len(codes)).to_list() == [each.strip() for each in codes]


def test_zeros_are_found_among_very_many_amounts(tmp_path):
    bonus = [*(f" ${n:,}.25 " for n in range(3000)), " $-   ", "$ \u2013", "$7.00-"]
    plain = [*(f" {n:,}.25 " for n in range(3000)), " -   ", " -   ", " (7.00)"]
    found = read(saved(tmp_path, [bonus, plain]))
    right = [*(n + 0.25 for n in range(3000)), 0, 0, -7]
    assert found["x0"].to_list() == found["x1"].to_list() == right


def test_a_lone_dash_is_not_guessed_at(tmp_path):
    path = saved(tmp_path, [["10", "20", "-", "40"] * 10])

    def means(**options):
        roles = {"outcome": "x0", "worse": "lower", "protected": "sex=F"}
        return faircube.measure(path, **roles, **options).findings["mean1", "mean2"].row(0)

    said = as_keywords("x0 has '-', which may mean zero or unknown.*--dash-is-zero.*x0=-")
    with pytest.raises(faircube.InputError, match=said):
        means()
    assert means(dash_is_zero=True) == (5, 30)
    assert means(missing="x0=-") == means(missing="x0=-", dash_is_zero=True) == (10, 30)


@pytest.mark.parametrize(
    ("values", "form", "said"),
    one_row_in(
        3,
        [
            (["100 kr", "100 zł"], "csv", "mixes the units 'kr', 'zł'"),
            (["USD 100", "PHP 500"], "csv", "mixes the units"),
            *(
                ([f"{x}.50", f"{x}1.20"], "csv", "may be a decimal point")
                for x in ("USD", "R", "kr")
            ),
            (["USD.50", "USD2"], "json", "may be a decimal point"),
            (["kr.05", "kr.50"], "csv", "may be a decimal point"),
            (["10.00 CR", "10.00 DR"], "csv", "does not show which are negative"),
            (["31.500 kr", "32.500 kr"], "csv", "may divide thousands or decimals"),
            (["31.500 kr", "32.500 kr"], "json", "may divide thousands or decimals"),
        ],
    ),
)
def test_doubtful_amounts_are_refused(tmp_path, values, form, said):
    with pytest.raises(faircube.InputError, match=said):
        faircube.measure(
            saved(tmp_path, [values], form), outcome="x0", worse="lower", protected="sex=F"
        )
