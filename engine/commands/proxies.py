"""`proxies`: the columns that give a protected column away."""

from faircube.engine.commands.command import Implementation
from faircube.engine.commands.results import finish
from faircube.engine.commands.source import open_schema
from faircube.engine.progress import Progress
from faircube.engine.records.records import records_of
from faircube.engine.report.views import proxies
from faircube.engine.result.data import ResultData
from faircube.engine.result.manifest import About
from faircube.engine.search.proxies import find_proxies
from faircube.engine.settings.settings import Settings


def run(settings: Settings, progress: Progress) -> ResultData:
    with open_schema(settings, progress, narrow=True) as schema:
        records = records_of(schema, settings, apart=False)
        top, seed = settings.output.top, settings.running.seed
        rows = find_proxies(records, settings.search, top, seed, progress)
        about = About(phrases=dict(rows["proxy", "proxy_words"].rows()))
        return finish(settings, records, {"findings": rows.drop("proxy_words")}, about)


IMPLEMENTATION = Implementation(run, proxies.view)
