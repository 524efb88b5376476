"""Builders of small tables, and the recount that any reader of a finding could do."""

import inspect
import json
import os
import re

import duckdb
import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings

from faircube.engine.commands.output import view_of
from faircube.engine.report.terminal import screen_of

COUNTS = ["a1", "n1", "a2", "n2"]


def lacking(reason):
    """CI installs everything, so there a test that cannot run has failed."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


def as_keywords(pattern):
    """A pattern for the command line's message, as a pattern for Python's."""

    def keyword(found):
        name, after = found[1].replace("-", "_"), found[2]
        bare = f"`{name}(=[^`]+)?`"
        return f'(`{name}="?{after}"?`|{bare} {after})' if after else bare

    return re.sub(r"--([a-z]+(?:-[a-z]+)*)(?: ([\w=]+))?", keyword, pattern)


def slow(*values):
    """A case of a parametrized test that only the slow tier runs."""
    return pytest.param(*values, marks=pytest.mark.slow)


def one_in(step, cases):
    """Cases of one parameter, of which the quick tier runs every `step`th."""
    return [slow(case) if index % step else case for index, case in enumerate(cases)]


def one_row_in(step, rows):
    """The same for cases of several parameters."""
    return [slow(*row) if index % step else row for index, row in enumerate(rows)]


def given_in_tiers(quick, full, **strategies):
    """Like `given`, with `quick` examples in the quick tier and `full` in the slow one."""

    def decorate(test):
        def run(examples, **others):
            settings(max_examples=examples)(given(**strategies)(test))(**others)

        others = [name for name in inspect.signature(test).parameters if name not in strategies]
        run.__signature__ = inspect.Signature(
            inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY)
            for name in ("examples", *others)
        )
        return pytest.mark.parametrize("examples", [quick, slow(full)])(run)

    return decorate


def decisions(**groups):
    """A table of `group` and `denied`, from group=(denied, total)."""
    rows = [
        (name, "yes" if index < denied else "no")
        for name, (denied, total) in groups.items()
        for index in range(total)
    ]
    return pl.DataFrame(rows, schema=["group", "denied"], orient="row")


def simulated(seed, rows, rate, columns=6, values=3):
    """Independent columns x0, x1..., `female`, and `denied` at rate(columns, female)."""
    rng = np.random.default_rng(seed)
    x = rng.integers(0, values, (columns, rows))
    female = rng.random(rows) < 0.5
    denied = rng.random(rows) < rate(x, female)
    return pl.DataFrame(
        {**{f"x{i}": x[i] for i in range(columns)}, "female": female, "denied": denied}
    )


def audit_toml(file, audits, **top):
    """Write a review's file, from the options of each audit and those at its top."""
    tables = {"": top} | {f"[audits.{json.dumps(name)}]": own for name, own in audits.items()}
    keys = {k: (f"{x} = {json.dumps(y)}" for x, y in own.items()) for k, own in tables.items()}
    file.write_text("\n".join(line for k, own in keys.items() for line in (k, *own)))
    return file


def counts_of(result, index=0):
    return result.findings.select(COUNTS).row(index)


def squeezed(text):
    """Text with its line breaks undone."""
    return " ".join(str(text).split())


def in_full(result):
    """A screen with its detail, as --show all adds it, and with its line breaks undone."""
    return squeezed(screen_of(view_of(result._data, full=False), whole=True))


def recount(result, adverse, weight="1", rows=None):
    """Each finding's four counts, from its three predicates, in a DuckDB without faircube."""
    with duckdb.connect() as plain:
        for statement in duckdb.extract_statements(result.sql):
            plain.execute(statement)
            if "VIEW records" in statement.query:
                break
        plain.execute("CREATE TABLE kept AS FROM records")
        findings = result.findings if rows is None else rows
        return [
            plain.execute(
                "SELECT "
                + ", ".join(
                    f"(SELECT COALESCE(SUM({weight}), 0)::BIGINT FROM kept "
                    f"WHERE {row['context']} AND {row[side]} AND {decision})"
                    for side in ("protected", "reference")
                    for decision in (adverse, "TRUE")
                )
            ).fetchall()[0]
            for row in findings.iter_rows(named=True)
        ]


def assert_recounts(result, adverse, weight="1", most=60, rows=None):
    rows = result.findings if rows is None else rows
    rows = rows.sample(min(most, rows.height), seed=0)
    assert rows.height
    assert recount(result, adverse, weight, rows) == rows.select(COUNTS).rows()


def design_of(result, frame, id):
    """A finding's fitted terms, and their columns by the SQL that it prints. `g` comes first."""
    terms = result.tables["coefficients"].filter(id=id).drop_nulls("estimate")
    columns = (f"COALESCE(CAST({sql or 'g'} AS DOUBLE), 0)" for sql in terms["sql"])
    with duckdb.connect() as plain:
        plain.register("own", frame)
        return terms, np.array(plain.execute(f"SELECT {', '.join(columns)} FROM own").fetchall())
