"""`verify` and `compare` for saved reviews: the same for each of their cases."""

from dataclasses import replace
from functools import partial

import polars as pl

from faircube.engine.case.differences import SCHEMA
from faircube.engine.commands.command import Command
from faircube.engine.commands.results import packaged
from faircube.engine.commands.review import each_of
from faircube.engine.errors import InputError
from faircube.engine.progress import Progress
from faircube.engine.report.labels import kept_heading
from faircube.engine.result.data import ResultData
from faircube.engine.result.review import Review, gathered, is_review
from faircube.engine.settings.settings import Settings
from faircube.engine.settings.support import check_support

_OF_THE_WHOLE = ("output", "format", "save", "force", "title", "fail_on")


def run(command: Command, asked: Settings, progress: Progress) -> ResultData:
    """Run the command as it is on cases, and audit by audit on reviews."""
    places = asked.data if isinstance(asked.data, tuple) else (asked.data,)
    if not any(map(is_review, places)):
        return command.run(asked, progress)
    if not all(map(is_review, places)):
        raise InputError("compare takes two cases or two reviews. Name a case as REVIEW/AUDIT.")
    check_support(asked)
    reviews = list(map(Review, places))
    given = {name: x for name, x in asked.given.items() if name not in _OF_THE_WHOLE}

    def one(name: str, progress: Progress) -> ResultData:
        folders = tuple(str(each.folder / name) for each in reviews)
        data = command.run(
            command.settings(folders if folders[1:] else folders[0], given), progress
        )
        return replace(data, manifest=replace(data.manifest, heading=kept_heading(data.manifest)))

    names = [name for name in reviews[-1].names if name in reviews[0].names]
    done, failed = each_of({name: partial(one, name) for name in names}, progress)
    manifest = packaged(asked, {}, "", guarded=()).manifest
    if command.name == "compare":
        for side, own, other in zip(("old", "new"), reviews, reviews[::-1], strict=True):
            if own.edits():
                raise InputError(f"The review {own.folder} was changed after it was saved.")
            for name in (x for x in (*own.names, *own.failed) if x not in names):
                if name in own.failed:
                    failed[name] = f"It failed in the {side} review."
                elif name not in other.failed:
                    failed[name] = f"It is only in the {side} review."
        if not done:
            said = " ".join(f"{name}: {why}" for name, why in failed.items())
            raise InputError(f"No audit could be compared. {said}")
        return gathered(manifest, done, failed)
    if consent := next(
        (why for why in failed.values() if "--connect" in why or "--run-model" in why), None
    ):
        raise InputError(consent)
    edits = [("case", name, "sha256", "as saved", "changed") for name in reviews[0].edits()]
    is_verified = not (failed or edits) and all(
        x.manifest.figures["verified"] for x in done.values()
    )
    whole = gathered(replace(manifest, figures={"verified": is_verified}), done, failed)
    own_edits = pl.LazyFrame(edits, SCHEMA, orient="row")
    findings = pl.concat([whole.tables["findings"], own_edits], how="diagonal_relaxed")
    return replace(whole, tables={"findings": findings})
