from pathlib import Path

import polars as pl
import pytest
from helpers import decisions
from matplotlib import pyplot
from pages import loaded

import faircube

EXAMPLE = Path(__file__).parent.parent / "examples" / "find_a_pocket.ipynb"
ODD = "$\\frac{$ <img src=x.png>"
ROLES = {"adverse": "denied=yes", "protected": "group"}
TABLE = decisions(a=(40, 100), b=(20, 100), **{ODD: (30, 100)})


@pytest.fixture(autouse=True)
def no_open_figures():
    yield
    pyplot.close("all")


def test_plot_gives_the_reports_charts_with_its_numbers(tmp_path):
    result = faircube.measure(TABLE, **ROLES, reference="group=b")
    rates, gaps = result.plot()
    assert rates.get_suptitle() == "Adverse rates"
    assert [bar.get_width() for bar in rates.axes[0].patches] == pytest.approx([0.4, 0.3, 0.2, 0.2])
    assert list(gaps.axes[0].lines[0].get_xdata()) == pytest.approx([2, 1.5])
    rates.savefig(tmp_path / "rates.png")
    assert f"group is {ODD}" in [text.get_text() for text in rates.axes[0].texts]
    assert faircube.count(TABLE, depth=1).plot() == []


def test_findings_carry_words_beside_their_sql():
    table = pl.concat([TABLE, TABLE]).with_columns(years=pl.int_range(pl.len()) % 2)
    who = {"protected": "group=a", "reference": "rest"}
    for result in (
        faircube.measure(table, adverse="denied=yes", by="years", **who),
        faircube.discover(table, adverse="denied=yes", **who),
        faircube.measure(table, outcome="years", worse="lower", by="denied", **who),
    ):
        words = result.findings.select("protected_words", "reference_words").unique().rows()
        assert words == [("group is a", "group is not a")]
        places = dict(result.findings["context", "context_words"].rows())
        assert places.pop("TRUE") == "everyone"
        assert places in (
            {'"years" = 0': "years is 0", '"years" = 1': "years is 1"},
            {"\"denied\" = 'no'": "denied is no", "\"denied\" = 'yes'": "denied is yes"},
        )


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"adverse": None}, '`adverse` or `favourable`, as in `adverse="deny=yes"`'),
        ({"min_group": -1}, "`min_group` must be"),
        ({"errors": "both"}, "`errors` needs `truth`"),
        ({"adverse": "denied=--truth"}, "`adverse`: denied is never '--truth'"),
        ({"compare": "denied=no"}, "it needs `model`."),
    ],
)
def test_an_error_names_keywords(options, said):
    with pytest.raises(faircube.InputError) as raised:
        faircube.measure(TABLE, **ROLES | options)
    assert said in str(raised.value) and " --" not in str(raised.value)


def test_the_scope_tells_of_a_value_that_may_mean_unknown():
    shown = faircube.measure(decisions(a=(4, 10), Unknown=(2, 10)), **ROLES)._repr_html_()
    assert "counted like any other value" in shown.split("<h2>Summary")[0]


def test_an_error_in_saving_names_a_keyword(tmp_path):
    result = faircube.measure(TABLE, **ROLES, save=tmp_path / "case")
    with pytest.raises(faircube.InputError, match="`force=True`"):
        result.save(tmp_path / "case")


def test_a_result_shows_as_html_and_leaves_the_rest_of_the_page_alone(browser, tmp_path):
    results = (
        faircube.measure(TABLE, **ROLES, fail_on="flagged"),
        faircube.count(TABLE, depth=1),
        faircube.inspect(TABLE),
    )
    own = "<h1 id=own>Mine</h1><table><tr><td id=cell>1</table>"
    styles = []
    for shown in ("", "".join(result._repr_html_() for result in results)):
        (file := tmp_path / "notebook.html").write_text(f"<meta charset=utf-8>{own}{shown}")
        page = loaded(browser, file, 1000)
        read = "all => all.map(x => getComputedStyle(x)).map(x => x.font + x.padding + x.color)"
        styles.append(page.locator("#own, #cell, body").evaluate_all(read))
    assert styles[0] == styles[1]
    assert page.locator("svg:visible").count() >= 1 and page.locator("img, script").count() == 0
    assert f"group is {ODD}" in page.locator(".overview").inner_text()
    assert (
        page.locator(".appendix .card").count() == 3
        and not page.locator(".appendix .card:visible").count()
    )
    assert "--fail-on" not in page.inner_text("body")


@pytest.mark.slow
def test_the_example_notebook_runs_in_a_kernel(tmp_path, monkeypatch):
    import nbclient
    import nbformat

    monkeypatch.setenv("IPYTHONDIR", str(tmp_path / "ipython"))
    notebook = nbformat.read(EXAMPLE, as_version=4)
    nbclient.NotebookClient(notebook, resources={"metadata": {"path": tmp_path}}).execute()
    overall, search, frame, figures, verified = (
        [output.get("data", {}) for output in cell.outputs]
        for cell in notebook.cells
        if cell.cell_type == "code"
    )
    assert "<svg" in overall[-1]["text/html"]
    assert "channel is broker and loan-to-value ratio is over 90" in search[-1]["text/html"]
    assert "context_words" in frame[-1]["text/plain"]
    assert sum("image/png" in each for each in figures) >= 4
    assert "Verified" in verified[-1]["text/html"] and (tmp_path / "gaps.png").is_file()
