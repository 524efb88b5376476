"""The words of `measure --peers-of`: of a lender among its peers."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from faircube.engine.limits import FEWEST_PEERS
from faircube.engine.report.audit.presence import Presence
from faircube.engine.report.blocks import Block, Bullets, Line, Table
from faircube.engine.report.charts import Chart, Curve, Lines
from faircube.engine.report.wording import counted, p_phrase
from faircube.engine.result.finding import Finding
from faircube.engine.result.findings import AuditFindings, Findings

_PLOTS, _NAMED = 3, 10
_CAVEAT = "Peers are picked by volume alone. They may differ in products, channels and branches."


@dataclass(frozen=True)
class AmongPeers(Presence):
    """Tells of a lender's share of a group, against the spread of its peers' shares."""

    ranked_by = "the test against the pool"

    @property
    def title(self) -> str:
        return "A lender against its peers"

    @property
    def why_unjudged(self) -> str:
        return f"Not judged, with under {FEWEST_PEERS} peers or {self.judging.min_group} records"

    def unjudged_strata(self, rows: Findings) -> list[Block]:
        peers = {x.context: x.presence.peer_lenders or 0 for x in rows}
        names = [
            f"{self.about.words(market)} ({counted(n, 'peer')})"
            for market, n in peers.items()
            if n < FEWEST_PEERS
        ]
        if not (self.full or self.manifest.settings["show"] == "all") and names[_NAMED:]:
            names[_NAMED:] = [f"and {len(names) - _NAMED:,} more (--show all)"]
        listed: list[Block] = ["These have too few peers:", Bullets(names)] if names else []
        return super().unjudged_strata(rows) + listed

    def terms(self) -> list[str]:
        least, most = self.roles.peer_volume.split(",")
        peers = f"those with {least}% to {most}% of its volume" + " in a market" * bool(
            self.roles.by
        )
        return [f"Lender: {self.about.favourable}. Peers: {peers}", super().terms()[-1]]

    def method(self) -> list[str]:
        lines = [
            "Lenders differ by more than chance. So a share is flagged only if it stands out from "
            "the spread of the peers' own shares (Student's t, on the arcsine scale), and also "
            "from their pool (Fisher's exact test). Both tests are two-sided.",
            "The total weighs each market by the lender's volume there, and allows for how far a "
            "lender's shares go together from one market to the next.",
        ]
        return lines[: 1 + bool(self.roles.by)] if self.judging.level else super().method()

    def caveats(self) -> list[Block]:
        return [Line(_CAVEAT, "warning")]

    def _not_counted(self, finding: Finding) -> list[Block]:
        left = finding.presence.left_out
        said = f"It leaves out {counted(left, 'record')} with no market, or too few peers there."
        return [said] * bool(left)

    def _rank(self, finding: Finding) -> str:
        rank, peers = finding.presence.peer_rank, finding.presence.peer_lenders or 0
        return f"{rank:,} of {peers + 1:,}" if rank else "-"

    def _facts(self, finding: Finding) -> list[tuple[str, str]]:
        *entries, (_, test) = super()._facts(finding)
        end, z = "highest" if self.roles.worse == "higher" else "lowest", finding.presence.z
        return [
            *(x for x in entries if x[0] != "z"),
            *[("rank", f"{self._rank(finding)}, from the {end}")]
            * bool(finding.presence.peer_rank),
            ("against the pool", test if np.isnan(z) else f"z = {z:+.2f}; {test}"),
        ]

    def _reading(self, finding: Finding) -> str:
        if finding.caution or not self.judging.level:
            return super()._reading(finding)
        p = f"two-sided {p_phrase(finding.raw.p)}"
        return {
            "flagged": f"It stands out from the spread of its peers' shares ({p}).",
            "lead": f"It stands out taken alone ({p}), but not once the other comparisons are "
            "allowed for.",
            "within": f"The gap runs the other way ({p}).",
        }.get(str(finding.verdict), f"It is not shown to stand out from its peers ({p}).")

    def figures(self, finding: Finding) -> dict[str, str]:
        cells = super().figures(finding)
        cells["pool z"] = cells.pop("z")
        return cells | {"rank": self._rank(finding)}

    def table(self, rows: Findings, subject: str) -> Table:
        plain = super().table(rows, subject)
        cells = [
            [*own[:2], f"{x.raw.shortfall:z,.1f}", self._rank(x), *own[3:]]
            for own, x in zip(plain.rows, rows, strict=True)
        ]
        return Table(["group", "v peers", "shortfall", "rank", "pool z", "verdict"], cells)

    def charts(self, found: AuditFindings, planned: Findings) -> list[Chart]:
        rows = found.planned.overall.judged + found.planned.judged.worst_first()
        peers, drawn = found.data.table("peers"), list[Chart]()
        for row in [x for x in rows[: 2 * _PLOTS] if x.presence.peer_rank][:_PLOTS]:
            theirs = peers.filter(pl.col("id") == row.id)["ratio"].drop_nulls().to_numpy()
            own, sign = row.presence.ratio, -1 if self.roles.worse == "higher" else 1
            theirs, places = sign * np.sort(sign * theirs), np.arange(1.0, len(theirs) + 1)
            rank = float(row.presence.peer_rank or 0)
            curves = [
                Curve("its peers", places + (places >= rank), theirs),
                Curve("the lender", np.array([rank]), np.array([own])),
            ]
            drawn.append(Lines(self.subject(row), curves, "rank", "observed over expected"))
        return drawn or super().charts(found, planned)
