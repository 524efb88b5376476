"""The views of `rules train` and `rules show`."""

from collections import Counter

from faircube.engine.models.ruleset import RuleSet
from faircube.engine.report.blocks import Line, Section, Table, View
from faircube.engine.report.closing import records_section
from faircube.engine.report.wording import counted, percent, ratio
from faircube.engine.result.data import ResultData

_RULES = 20


def training_view(data: ResultData, full: bool) -> View:
    ruleset = data.ruleset
    assert ruleset
    figures, sizes = data.manifest.figures, ruleset.training["records"]
    which = "training records (add --holdout for a real test)"
    if ruleset.training["holdout"]:
        which = "held-out records"
    accuracy = (
        f"Accuracy {percent(figures['accuracy'])}; balanced accuracy "
        f"{percent(figures['balanced_accuracy'])}. Always answering {ruleset.classes[0]} is "
        f"right for {percent(sizes[0] / sum(sizes))} of the training records."
    )
    title = f"On {figures['test_records']:,} {which}"
    return _view(data, ruleset, Section(title, [accuracy]))


def listing_view(data: ResultData, full: bool) -> View:
    ruleset = data.ruleset
    assert ruleset
    rules = data.table() if data.manifest.settings["top"] is not None else data.table().head(_RULES)
    header = ["if", "then", "right", "score", "lift", *(["slift"] if "slift" in rules else [])]
    cells = [
        [
            row["premise"],
            row["class"],
            "-" if row["covered"] is None else f"{row['hits']:,} of {row['covered']:,}",
            f"{row['score']:.3f}",
            "-" if row["lift"] is None else ratio(row["lift"]),
            ratio(row["slift"]) if row.get("protected") else "-",
        ][: len(header)]
        for row in rules.iter_rows(named=True)
    ]
    more = len(ruleset.rules) - rules.height
    table = Table(header, cells, caption=f"{more:,} more: raise --top." if more else "")
    return _view(data, ruleset, Section("Rules", [table]))


def _view(data: ResultData, ruleset: RuleSet, body: Section) -> View:
    sizes = Counter(rule.label for rule in ruleset.rules)
    each = ", ".join(f"{sizes[label]:,} for {label}" for label in ruleset.classes)
    score = "Laplace accuracy" if ruleset.score == "laplace" else "confidence"
    deciding = (
        f"A record gets the class whose best {ruleset.best_k} matching rules have the highest "
        f"mean {score}, or {ruleset.classes[0]} if none matches."
    )
    about = Line(f"{counted(len(ruleset.rules), 'rule')}: {each}", "strong"), deciding
    return View("A rule classifier", [Section("", about), body, records_section(data.manifest)])
