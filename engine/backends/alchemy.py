"""Any database that SQLAlchemy can reach, by a URL, an Engine or a Connection."""

import os
import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from importlib.util import find_spec
from typing import Any

from faircube.engine.backends.aside import awaited, begun
from faircube.engine.backends.runner import Runner
from faircube.engine.errors import InputError
from faircube.engine.extras import optional
from faircube.engine.settings.urls import PASSWORD_VARIABLE, scheme_of, scrubbed, without_secrets
from faircube.sql.dialects import WAREHOUSES, dialect_of

# The packages to install: by a URL's scheme, and by the module that a dialect lacks.
_PACKAGES = {
    "snowflake": "snowflake-sqlalchemy",
    "bigquery": "sqlalchemy-bigquery",
    "databricks": "databricks-sqlalchemy",
}
_DRIVERS = {
    "MySQLdb": "mysqlclient",
    "mysql": "mysql-connector-python",
    **{x: x for x in ("cx_Oracle", "mariadb", "oracledb", "pymssql", "pymysql", "pyodbc")},
}
# With any other @, a piece of the password could be taken for the host, and then be shown.
_PLAIN = re.compile(r"[^/]*//((?![^@]*\?\w+=)[^/@]*@)?[^@]*", re.S)
_OTHER_URLS = (
    "A URL starts postgresql://, trino://, sc://, s3://, gs://, az:// or https://, or names an "
    "installed dialect of SQLAlchemy's. For Parquet in a cluster's own storage, add --spark MASTER."
)


@contextmanager
def alchemy(source: Any, dialect: str | None, *, may_copy: bool) -> Iterator[Runner]:
    """A Connection stays open, in its own transaction. An Engine's goes back to its pool."""
    if hasattr(source, "render_as_string"):
        source = source.render_as_string(hide_password=False)
    engine = _engine_at(source) if isinstance(source, str) else getattr(source, "engine", None)
    if engine is None or engine.dialect.is_async:
        raise InputError("Give SQLAlchemy's URL, Engine or Connection, and not an async one.")
    spoken = dialect_of(dialect or engine.dialect.name)
    if spoken not in WAREHOUSES.values() and not may_copy:
        raise InputError(
            f"faircube cannot count in {spoken.title}, since it does not write that SQL. If the "
            "records may be copied, add --pull."
        )
    url, is_borrowed = (
        engine.url.render_as_string(hide_password=False),
        hasattr(source, "connection"),
    )
    # SQLite has no server to wait for, and its connections belong to one thread.
    is_here = spoken.name == "sqlite"
    with _connecting(url):
        if is_borrowed:
            pooled = source.connection
        else:
            pooled = engine.raw_connection() if is_here else awaited(begun(engine.raw_connection))
    runner = Runner(pooled.dbapi_connection, spoken, url)
    with ExitStack() as closing:
        if not is_borrowed:
            closing.callback(pooled.close)
        with nullcontext() if is_here else runner.held(closing.pop_all().close):
            yield runner


def _engine_at(url: str) -> Any:
    scheme = scheme_of(url)
    if not _PLAIN.fullmatch(url):
        raise InputError(
            "In the URL's user name, password and parameters write @ as %40 and / as %2F, or give "
            f"the password in {PASSWORD_VARIABLE}."
        )
    package = _PACKAGES.get(scheme, "")
    if not find_spec("sqlalchemy"):
        install = f"pip install '.[sqlalchemy]' {package}".strip()
        raise InputError(
            f"If {scheme}:// is a database, it needs the extra `sqlalchemy`. "
            f"{'' if package else _OTHER_URLS + ' '}In faircube's folder, run: {install}"
        )
    library = optional("sqlalchemy", "sqlalchemy")
    try:
        parsed = library.make_url(url)
    except (ValueError, library.exc.ArgumentError):
        raise InputError(
            f"The URL cannot be read. Write it as {scheme}://user@host:port/database."
        ) from None
    if parsed.username and not parsed.password and (password := os.getenv(PASSWORD_VARIABLE)):
        parsed = parsed.set(password=password)

    def made() -> Any:
        try:
            return library.create_engine(parsed, poolclass=library.pool.NullPool)
        except library.exc.NoSuchModuleError:
            problem = f"Cannot read {parsed.drivername}://. {_OTHER_URLS}"
            if package and "+" not in parsed.drivername:
                problem = f"{scheme}:// needs its driver. Run: pip install {package}"
        except ModuleNotFoundError as error:
            lacking = _DRIVERS.get(str(error.name))
            fix = f"Run: pip install {lacking}" if lacking else "Install its package."
            problem = f"{parsed.drivername}:// needs the driver {error.name}. {fix}"
        raise InputError(problem)

    with _connecting(parsed.render_as_string(hide_password=False)):
        # BigQuery's dialect already looks for a login over the network.
        return awaited(begun(made))


@contextmanager
def _connecting(url: str) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        said = " ".join(scrubbed(str(getattr(error, "orig", None) or error), url).split())
        raise InputError(
            f"Cannot connect to {without_secrets(url)}: {said[:400].rstrip('.')}. Check the "
            f"address and the login. A URL's password or token can be in {PASSWORD_VARIABLE}."
        ) from None
