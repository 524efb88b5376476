"""A result can hold several audits. Each can be read as if it had been run alone."""

from dataclasses import replace

import polars as pl

from faircube.engine.result.data import ResultData
from faircube.engine.result.manifest import Manifest


def sub_audit(data: ResultData, name: str) -> ResultData:
    is_own = pl.col(data.manifest.audit_column) == name
    findings, details = data.tables["findings"], data.tables["details"]
    own = {
        "findings": findings.filter(is_own),
        "details": data.detailed.filter(is_own).select(details.collect_schema().names()),
    }
    if "seen" in data.tables:
        own["seen"] = data.tables["seen"].join(
            own["findings"], on="id", how="semi", maintain_order="left"
        )
    return replace(data, manifest=_manifest(data.manifest, name), tables={**data.tables, **own})


def _manifest(whole: Manifest, name: str) -> Manifest:
    audit, recount = whole.audits[name], whole.recount
    assert recount
    own = {**audit.derived, whole.audit_column: name, "bands": audit.bands}
    return replace(
        whole,
        settings=whole.settings | own,
        bands=audit.bands,
        records=audit.records,
        figures=dict(audit.figures),
        recount=replace(
            recount, kept=[*recount.kept, audit.among], adverse=audit.counted, among=audit.among
        ),
        about=audit.about,
        audits={},
    )
