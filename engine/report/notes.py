"""Sorts a result's notes into the routine ones, and those that a reader must see."""

import re

from faircube.engine.report.provenance import without_folders
from faircube.engine.result.manifest import Manifest
from faircube.engine.settings.bundled import bundled_notes

# A case holds its notes as text, so each is known by its opening. Any other note matters.
_ROUTINE = re.compile(
    r"(?:(?:In|For) [^:]+: )*(?:Read as unknown in |Bands \(|Beside its numbers |BISG used the "
    r"|Not searched: .*\((?:an identifier|nested values)\)\.$|Not tried as one more control: "
    r"|Durations are read as hours |Times are read as written|The header comes again "
    r"|A blank on a loan that was made |Purchased loans are set aside|The model's best round "
    r"|In .*, these spellings are read as one value|.* is the model's probability of "
    r"|.* narrow bands as tied\. )"
)
_ADVICE = re.compile(r"^--[a-z-]+: | \(set them with --bins\)|(?<=\. )[A-Z][^.]* --[a-z][^.]*\.$")
_UNUSED_CODE = re.compile(r"(?:In [^:]+: )?--[a-z]+: action_taken is never '\d'\.")
_ON_OPTIONS = re.compile(r"--\S+ has no effect here|A category with under ")
_LONGEST = 600


def is_routine(note: str) -> bool:
    """Say whether a note only records how the records were read, and asks nothing of anyone."""
    return bool(_ROUTINE.match(note) or _UNUSED_CODE.fullmatch(note))


def for_report(manifest: Manifest) -> list[str]:
    """Give every note, less its advice on options, which is no use to a report's reader."""
    return [_plain(note, manifest) for note in manifest.notes]


def cautions(manifest: Manifest) -> list[str]:
    """Give the notes that belong on a first page. One on an idle option is for whoever ran it."""
    invented = bundled_notes(manifest.settings["source"])
    kept = (
        x for x in manifest.notes if not (is_routine(x) or x in invented or _ON_OPTIONS.match(x))
    )
    # Those that put a result in doubt come first.
    return [_plain(x, manifest) for x in sorted(kept, key=lambda x: "overturn" not in x)]


def _plain(note: str, manifest: Manifest) -> str:
    return without_folders(_ADVICE.sub("", note), manifest)[:_LONGEST]
