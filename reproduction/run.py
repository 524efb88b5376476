"""Rerun the German credit experiment, and rewrite the tables and figures of results.md."""

import sys
import time

import design
import experiment
import figures
import page
import polars as pl


def main() -> None:
    started = time.monotonic()
    loans = pl.read_csv(design.DATA)
    audits, splits = [], []
    for coding in design.CODINGS:
        print(f"All loans, with foreign_worker={coding} protected", file=sys.stderr)
        audits.append(experiment.whole_table(loans, coding))
    for seed in design.SEEDS:
        print(f"Split {seed}", file=sys.stderr)
        splits.append(experiment.one_split(loans, seed))
    whole = pl.concat(audits)
    tested, corrections = map(pl.concat, zip(*splits, strict=True))
    figures.draw(whole, tested)
    blocks = page.tables(whole, tested, corrections)
    print(*blocks.values(), sep="\n\n")
    page.write(blocks)
    print(f"That took {(time.monotonic() - started) / 60:.1f} minutes.", file=sys.stderr)


if __name__ == "__main__":
    main()
