"""What was released keeps its name. Run as a script, this prints today's names."""

import inspect
import json
import shutil
from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest
import typer.main
from pinned import FORMAT_2, FORMAT_3, run

import faircube
from faircube.cli.main import app
from faircube.engine.demos import DEMOS

STORED = Path(__file__).parent / "stored"


def calls():
    for module in (faircube, faircube.rules):
        for name in module.__all__:
            member, path = getattr(module, name), f"{module.__name__}.{name}"
            if inspect.isfunction(member):
                yield path, list(inspect.signature(member).parameters)
            else:
                own = [*dir(member), *getattr(member, "__annotations__", ())]
                is_class = inspect.isclass(member) and not issubclass(member, Exception)
                yield path, sorted({x for x in own if is_class and not x.startswith("_")})


def flags(command, path):
    yield path, [flag for each in command.params for flag in each.opts if flag.startswith("-")]
    for name, within in getattr(command, "commands", {}).items():
        yield from flags(within, f"{path} {name}")


def results(folder):
    german, sex, model = DEMOS["german"].source, "personal_status", STORED / "rules_1.json"
    bad, case = {"adverse": "credit=bad"}, folder / "case"
    roles = {"protected": sex, **bad}
    predicted = {"model": model, "adverse": "prediction=bad", "protected": sex}
    (folder / "s.csv").write_text("housing,A\nown,0.1\nrent,0.9\n")
    shares = {"shares": folder / "s.csv", "on": "housing", "share_column": "A"}
    (folder / "b.csv").write_text("group,proxy,context,beta1,beta2\nA,housing=rent,,0.9,0.9\n")
    found = faircube.discover(german, depth=1, **roles)
    found.save(case)
    return {
        "count": faircube.count(german, depth=1, **roles),
        "discover": found,
        "discover --compare": faircube.discover(german, depth=1, compare="credit=bad", **predicted),
        "explain": faircube.explain(case, found.findings["id"][0]),
        "indirect": faircube.indirect(german, background=folder / "b.csv", **bad),
        "indirect --shares": faircube.indirect(german, **shares, **bad),
        "inspect": faircube.inspect(german),
        "ll144": faircube.ll144(german, sex=sex, race="job", score="amount"),
        "measure": faircube.measure(german, **roles),
        "measure --control": faircube.measure(german, control="job", by="housing", **roles),
        "probe": faircube.probe(german, profiles=100, confidence=True, **predicted),
        "proxies": faircube.proxies(german, protected=sex, depth=1),
        "rules correct": faircube.rules.correct(model, german, depth=1, level=0, **roles),
        "rules show": faircube.rules.show(model),
        "rules train": faircube.rules.train(german, target="credit"),
        "verify": faircube.verify(case),
    }


def later_results(folder):
    with chdir(shutil.copytree(STORED / "cases_2", folder / "later")):
        found = {f"{audit[0]} ({name})": run(*audit) for name, audit in FORMAT_2.items()}
    with chdir(shutil.copytree(STORED / "cases_3", folder / "latest")):
        return found | {f"{x[0]} ({k})": run(*x) for k, x in FORMAT_3.items() if k not in FORMAT_2}


def outputs(folder):
    for command, result in (results(folder) | later_results(folder)).items():
        for name, table in result.tables.items():
            yield f"{command}: {name}", table.columns
        yield f"{command}: figures", list(result.figures)
        yield f"{command}: records", list(result.records)


def surface(folder):
    return dict([*calls(), *flags(typer.main.get_command(app), "$ faircube"), *outputs(folder)])


@pytest.mark.slow
def test_no_released_name_is_lost(tmp_path):
    today = surface(tmp_path)
    released = [json.loads(file.read_text()) for file in STORED.glob("surface_*.json")]
    lost = [
        (place, name)
        for release in released
        for place, names in release.items()
        for name in [None, *names]
        if place not in today or (name and name not in today[place])
    ]
    assert released and not lost


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        lines = (f"{json.dumps(k)}: {json.dumps(v)}" for k, v in surface(Path(scratch)).items())
        print("{\n" + ",\n".join(lines) + "\n}")
