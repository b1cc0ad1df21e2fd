"""DuckDB, pyarrow and Polars read every public file through the mount, even if not directly."""

# mypy: allow-untyped-defs

import csv

import checks
import polars as pl
import polars.testing
import pyarrow.parquet as pq
from checks import MOUNT, SOURCE, db, same


def read_alike(path, expected):
    got, want = pq.ParquetFile(path).read(), pq.read_table(expected)
    for name in want.schema.names:
        column = got[name].cast(want[name].type)
        if not column.equals(want[name]):
            same(column.to_pylist(), want[name].to_pylist(), f"pyarrow's {name}")
    frames = pl.read_parquet(path), pl.read_parquet(expected)
    polars.testing.assert_frame_equal(*frames, check_exact=True, check_dtypes=False)
    same(
        *(
            db.sql(f"select replace(columns(*)::varchar, '-nan', 'nan') from '{each}'").fetchall()
            for each in (path, expected)
        ),
        "DuckDB",
    )


def add_checks(case):
    # A filter that no statistic can answer makes every row group be decoded.
    for how, steps in (("copied", ""), ("decoded", "where/abs(file_row_number) > -1")):
        path = MOUNT / case["path"] / steps / "data.parquet"
        globals()[f"check_{case['name']}_{how}"] = lambda path=path: read_alike(
            path, SOURCE / case["expected"]
        )


with open(SOURCE / "cases.tsv") as listing:
    cases = [
        case
        for case in csv.DictReader(listing, delimiter="\t")
        if case["kind"] == "parquet" and case["expected"]
    ]
assert cases, "the corpus has no Parquet cases"
for case in cases:
    add_checks(case)

checks.run(globals())
