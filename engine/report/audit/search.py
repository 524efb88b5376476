"""What is said of a search, whether its outcome is a decision or a number."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import polars as pl

from faircube.engine import limits
from faircube.engine.report.audit import firmness
from faircube.engine.report.audit.cards import card_of
from faircube.engine.report.audit.narrator import Narrator
from faircube.engine.report.blocks import Block, Charts, Section
from faircube.engine.report.charts import BLUE, ORANGE, Chart, Profile, series_of
from faircube.engine.report.wording import counted, enumerated, hint
from faircube.engine.result.finding import Finding
from faircube.engine.result.findings import AuditFindings
from faircube.engine.search.summary import SearchSummary
from faircube.engine.settings.options import AUTO_DEPTH, Output

_HEADLINES, _CARDS, _LISTED = 5, 20, 100
_ALLOWANCES = {"holm": "Holm", "by": "Benjamini-Yekutieli", "bh": "Benjamini-Hochberg"}
LIMIT = (
    "A headline's boundaries are estimates. It was picked for its gap, so that gap may be somewhat "
    'overstated: its verdict and its "at least" allow for the search. Having no headline does not '
    "prove that a gap is the same everywhere."
)


@dataclass(frozen=True)
class SearchView:
    """A search's sections."""

    narrator: Narrator
    search: SearchSummary
    found: AuditFindings

    @property
    def full(self) -> bool:
        return self.narrator.full

    def contexts(self) -> list[Section]:
        manifest, search, full = self.narrator.manifest, self.search, self.full
        output, others = manifest.section(Output), self.found.headlines
        told, blocks = others[: _CARDS if full else output.top or _HEADLINES], list[Block]()
        for number, headline in enumerate(told, start=1):
            drawn = list(self._surroundings(headline)) if full else []
            blocks += [
                card_of(self.narrator, headline, number=number),
                *[Charts(drawn)] * bool(drawn),
            ]
        # It is of the raw counts, and so is not said beside verdicts that are like for like.
        once = 0 if self._is_like else round(manifest.figures.get("headline_shortfall", 0))
        if search.headlines > 1 and once > 0:
            blocks.append(f"Together: a shortfall of about {once:,}, counting each person once.")
        if search.headlines > len(told):
            more = counted(search.headlines - len(told), "more headline")
            blocks.append(f"{more}{hint(': raise --top', full)}.")
        if output.show in ("flagged", "all"):
            others = self.found.searched(only_judged=search.confirmed is not None)
        elif not full:
            others = told
        others = others[len(told) :]
        listed = others[:_LISTED] if full else others
        table: list[Block] = [self.narrator.table(listed, "context")] if listed else []
        if len(listed) < len(others):
            table.append(f"The first {_LISTED} of {len(others):,}; the findings have all.")
        return [
            Section("Headline contexts", blocks, in_appendix=True),
            # On a screen they were asked for.
            Section("Other contexts", table, in_appendix=full),
        ]

    def _surroundings(self, headline: Finding) -> Iterator[Chart]:
        """Draw a headline against its surroundings, across each of its items."""
        if "surroundings" not in self.found.data.tables:
            return
        narrator, gaps = self.narrator, pl.col("gap", "residual_gap")
        about, labels = narrator.about, narrator.labels
        rows = self.found.data.table("surroundings").filter(id=headline.id)
        if not about.outcome:
            rows = rows.with_columns(gaps * (-100 if narrator.is_favourable else 100))
            rate = narrator.shown if narrator.is_favourable else narrator.measured
            axis = f"gap in the {rate} rate, points"
        else:
            rows = rows.with_columns(gaps.exp() * 100 - 100) if narrator.roles.log else rows
            axis = f"gap in {labels.column(about.outcome)}{', %' if narrator.roles.log else ''}"
        for own in rows.partition_by("item", maintain_order=True):
            column, item = own["column"][0], own["item"][0]
            parts = [labels.bare(labels.phrase(*x), column) for x in own["words", "part"].rows()]
            others = [about.words(x) for x in about.items_of(headline.context) if x != item]
            series = [series_of("raw", ORANGE, own, "gap")]
            caption = "Each mark is the group less its reference. The marks are not tested."
            if own["residual_gap"].count():
                series.append(series_of("after controls", BLUE, own, "residual_gap"))
                caption += " After controls is rough: it uses one fit to all the records."
            title = f"Across {labels.column(column)}"
            title += f", where {' and '.join(others)}" if others else ""
            yield Profile(title, parts, own["inside"].to_list(), series, axis, caption)

    def extent(self, groups: int) -> Section:
        search, judging = self.search, self.narrator.judging
        if not self.narrator.manifest.settings["depth"]:
            return Section("Search", ["At --depth 0 no context is searched."])
        if not (search.columns and search.depth):
            return Section("Search", ["No column was left to make contexts from."])
        allowance = "make no allowance for the search, so some flags will be chance"
        if search.refined_depth:
            allowance = "allow for every context that either step could have found"
        elif judging.level and judging.multiplicity in _ALLOWANCES:
            allowance = f"allow for all of them ({_ALLOWANCES[judging.multiplicity]})"
        whose = f" and for {groups} groups" if groups > 1 else ""
        said = [
            f"Contexts of up to {counted(search.depth, 'item')}, from "
            f"{counted(search.columns, 'column')}{whose}: {search.tested - search.refined:,} "
            f"{'tested' if search.confirmed is None else 'screened'}, and {search.repeats:,} the "
            "same as a wider one. The rest are too small to test, or were planned."
        ]
        if search.refined_depth:
            said.append(
                "Refinement then tried ranges and sets of values, in up to "
                f"{counted(search.refined_depth, 'item')}, and added {search.refined or 'none'}."
            )
        if search.confirmed is not None:
            said.append(f"Tested in full: {search.confirmed or 'none'}. Only those have a verdict.")
        said.append(f"Verdicts {allowance}.")
        return Section("Search", [" ".join(said)])

    def _shallow(self) -> list[str]:
        stored = self.narrator.manifest.settings
        said = f"Depth {self.search.depth} was chosen as a deeper search would be slow"
        is_cut = stored.get("depth_is_auto") and stored["depth"] < AUTO_DEPTH
        return [f"{said}{hint('; --depth overrides it', self.full)}."] * bool(is_cut)

    def outcome(self) -> str:
        """Say what the search found, in one sentence."""
        search = self.search
        noun = "further headline" if self.narrator.about.baseline else "headline"
        found = counted(search.headlines, noun) if search.headlines else f"no {noun}"
        said = f"A search of {counted(search.tested, 'narrower comparison')} found {found}"
        said += " (a part of the records whose gap stands out)" * self.full
        return said + (f", and {counted(search.leads, 'lead')}." if search.leads else ".")

    def method(self) -> list[str]:
        like = ", like for like too," if self.narrator.about.estimator and not self._is_like else ""
        method = [
            f"A context is tested if it has {self.narrator.judging.min_group} records on each "
            f"side. A headline is a flagged context{like} whose gap is larger than in its "
            "surroundings."
        ]
        if self.search.refined_depth:
            method.append(
                "Every context that the search could report has a share of one error budget, fixed "
                "without looking at outcomes. It is flagged only if its p-value is within that. A "
                "set or a range must also show its gap within its own values or bands."
            )
        if self.search.confirmed is not None:
            again = ", with the controls fitted again on its own records" if self._is_like else ""
            method.append(
                "A quick screen ranks the contexts. Only the best are tested in full, each on its "
                f"own{again}, and no other is flagged."
            )
        return method

    @property
    def _is_like(self) -> bool:
        """Are the contexts' verdicts like for like?"""
        return bool(self.narrator.about.controls) and self.search.confirmed is not None

    def others(self) -> list[str]:
        """What there is beyond the headlines, and how to read it."""
        if not self.search.tested:
            is_searched = self.narrator.manifest.settings["depth"]
            return ["No context is large enough to test."] if is_searched else []
        return [
            *self._flags(),
            *self._unconfirmed(),
            *self._leads(),
            *self._unseen(),
            *self._shallow(),
        ]

    def _unseen(self) -> list[str]:
        """Say how wide a pocket's gap had to be, for this search to find it."""
        if (
            "seen" not in self.found.data.tables
            or not (rows := self.found.data.table("seen")).height
        ):
            return []
        whole = next(x for x in self.found.planned if x.id == rows["id"][0])
        # Those sizes take the other records to have no gap.
        if whole.verdict == "flagged":
            advice = "To see what explains the overall gap, use measure with --challenge all."
            return [] if self.full else [advice]
        size = partial(firmness.size, self.narrator, whole)
        each = [f"{size(gap)} in {part:.0%}" for _, part, gap in rows.drop_nulls().rows()]
        who = f" for {self.narrator.about.words(whole.protected)}" * self.narrator.has_many_groups
        if not each:
            return ["These records are too few for a search to flag even a very wide gap reliably."]
        each[0] += " of the records"
        return [f"A pocket's gap{who} could well be missed if it is under {enumerated(each)}."]

    def _flags(self) -> list[str]:
        search, flags = self.search, hint(" (--show flagged)", self.full)
        standing = search.flagged - (search.explained if search.confirmed is None else 0)
        others = standing - search.headlines
        if not search.flagged:
            other = "other " if self.narrator.about.baseline else ""
            return [f"No {other}context is flagged{' like for like' if self._is_like else ''}."]
        if others and not search.headlines:
            return [
                "None stands out from its surroundings. Read the "
                f"{counted(others, 'flagged context')} as the overall gap, seen again{flags}."
            ]
        said = f"{counted(others, 'other flagged context')}, not shown to add to these or to the "
        return [f"{said}overall gap{flags}."] if others else []

    def _unconfirmed(self) -> list[str]:
        search, sentences = self.search, []
        if search.explained and search.confirmed is None:
            sentences.append(
                f"{counted(search.explained, 'flagged context')} not confirmed like for like: the "
                "controls may explain them, so none is a headline."
            )
        elif search.explained:
            design = self.narrator.manifest.allows_for
            how = "like for like" if self._is_like else f"once {design} are allowed for"
            fates = {
                f"not confirmed {how}": search.explained - search.untested,
                "only screened, and so with no verdict": search.untested,
            }
            said = "; ".join(f"{n:,} {fate}" for fate, n in fates.items() if n)
            noun = "more context" if search.flagged else "context"
            sentences.append(
                f"The raw counts would flag {counted(search.explained, noun)}: {said}."
            )
        if search.pooled:
            sentences.append(
                f"{counted(search.pooled, 'context')} would be flagged, but for pooling several "
                "values or bands: within those, the gap is not confirmed."
            )
        if search.left_over:
            sentences.append(
                f"{counted(search.left_over, 'more context')} passed the screen, but went untested "
                f"and so unflagged: full tests stop at {limits.CONFIRMED:,} contexts or "
                f"{limits.CONFIRMED_RECORDS:,} records. The likeliest headlines are tested first."
            )
        return sentences

    def _leads(self) -> list[str]:
        search, sentences, leads = self.search, [], hint(" (--show all)", self.full)
        # An overall gap may be no more than a headline's own, diluted.
        among = "" if search.confirmed is None else " among those tested in full"
        if echoes := 0 if search.headlines else search.echoes or 0:
            sentences.append(
                f"{counted(echoes, 'lead')}{among}: past the threshold taken alone. They "
                f"repeat the overall gap, and are not shown to differ from it{leads}."
            )
        if rest := search.leads - echoes:
            why = "a search this wide finds such contexts by chance"
            if search.echoes is None:
                why = "such contexts can be chance, or repeat an overall gap"
            elif search.headlines:
                also = ", or repeat the overall gap" if search.echoes else ""
                why = f"such contexts can be chance, or overlap a headline{also}"
            which = "other lead" if echoes else "lead"
            sentences.append(
                f"{counted(rest, which)}{among}: past the threshold taken alone, but {why}{leads}."
            )
        elif not (search.flagged or search.leads) and search.confirmed is None:
            sentences.append("No leads either: none is past the threshold even when taken alone.")
        return sentences
