"""`rules train`: learn a CPAR classifier, and test it."""

from dataclasses import replace

from faircube.engine.commands.command import Implementation
from faircube.engine.commands.results import finish
from faircube.engine.commands.source import open_locally
from faircube.engine.progress import Progress
from faircube.engine.records.records import Population
from faircube.engine.report.views import rules
from faircube.engine.result.data import ResultData
from faircube.engine.rules.labels import accuracy, labelled, predicted
from faircube.engine.rules.learner import mined
from faircube.engine.rules.rule_list import rule_table
from faircube.engine.rules.split import divided
from faircube.engine.settings.settings import Settings


def run(settings: Settings, progress: Progress) -> ResultData:
    with open_locally(settings, progress) as schema:
        target = schema.column(settings.training.target or "", "--target")
        held_out = settings.training.holdout
        tested = Population.of(schema, settings)
        learned = whole = labelled(tested, target)
        if held_out:
            division = divided(whole, held_out, settings.running.seed)
            learned, tested = labelled(division.learning, target, "learning"), division.testing
        ruleset = mined(learned, target, settings, progress)
        if held_out:
            ruleset = replace(ruleset, training={**ruleset.training, "split": division.split})
        prediction = predicted(ruleset, tested.schema, "prediction", settings, progress)
        test = labelled(tested, target, "tested")
        scores = accuracy(test, target, prediction, ruleset)
        figures = dict(zip(("accuracy", "balanced_accuracy"), scores, strict=True))
        figures |= {"training_records": learned.ledger.used, "test_records": test.ledger.used}
        records, tables = replace(whole, binner=learned.binner), {"findings": rule_table(ruleset)}
        return replace(finish(settings, records, tables, figures=figures), ruleset=ruleset)


IMPLEMENTATION = Implementation(run, rules.training_view)
