"""--fail-on: one answer, for the exit code and for Python alike."""

from dataclasses import dataclass

from faircube.engine.errors import InputError
from faircube.engine.report.wording import counted
from faircube.engine.result.manifest import Manifest

_TOLD = 20


@dataclass(frozen=True, kw_only=True)
class Gate:
    """What `fail_on` found. A gate that did not fail is not a clearance.

    Attributes:
        fail_on: The words that were asked for.
        reasons: Why it failed: a sentence for each word that was met.
        unjudged: Each planned comparison that was not judged, and why.
        caveats: What else it leaves open. These never fail it.
    """

    fail_on: tuple[str, ...]
    reasons: tuple[str, ...]
    unjudged: tuple[str, ...]
    caveats: tuple[str, ...]

    @property
    def failed(self) -> bool:
        """The command would exit 1."""
        return bool(self.reasons)

    def __str__(self) -> str:
        return "\n".join(told(self))


def gate_of(manifest: Manifest) -> Gate | None:
    """None without --fail-on."""
    about, words = manifest.about, tuple(dict.fromkeys(manifest.fail_on))
    if not words:
        return None
    if about.worst is None and {"flagged", "lead"} & set(words):
        raise InputError(
            f"--fail-on flagged and lead need verdicts, and this {manifest.command} gives none."
        )
    met = {}
    if about.worst == "flagged":
        met["flagged"] = met["lead"] = "A comparison is flagged."
    elif about.worst == "lead":
        met["lead"] = "A comparison is a lead."
    if about.significant:
        met["significant"] = (
            f"There is a significant gap in {counted(about.significant, 'planned comparison')}."
        )
    if about.widened:
        met["widened"] = f"A gap against a group widened in {counted(about.widened, 'comparison')}."
    if about.unjudged:
        met["unjudged"] = "Not everything was judged."
    return Gate(
        fail_on=words,
        reasons=tuple(dict.fromkeys(met[word] for word in words if word in met)),
        unjudged=tuple(about.unjudged),
        caveats=tuple(about.caveats),
    )


def told(gate: Gate) -> list[str]:
    """Its outcome and, whatever that is, what it did not judge."""
    asked = f"The gate (--fail-on {', '.join(gate.fail_on)})"
    lines = [
        f"{asked} failed. {' '.join(gate.reasons)}"
        if gate.failed
        else f"{asked} was not triggered. That is not a clearance."
    ]
    lines += [
        f"Not judged: {each}" + "." * (each[-1] not in ".?") for each in gate.unjudged[:_TOLD]
    ]
    if (more := len(gate.unjudged) - _TOLD) > 0:
        lines.append(f"Not judged: {more:,} more. A saved case lists all in manifest.json.")
    return [*lines, *(f"Left open: {each}." for each in gate.caveats)]
