"""Checks that DuckDB, pyarrow and Polars read a view's parts/ and hive/ as its rows.

Usage: readers.py [VIEW_DIRECTORY SQL_FOR_ITS_ROWS]...
"""

import re
import sys

import duckdb
import polars as pl
import pyarrow as pa
import pyarrow.dataset as ds

db = duckdb.connect(config={"autoinstall_known_extensions": False})


def rows(table: pa.Table) -> list[str]:
    return sorted(map(repr, table.select(sorted(table.column_names)).to_pylist()))


def check(view: str, want: pa.Table) -> None:
    tables = {
        "DuckDB parts": db.sql(f"from '{view}/parts/*.parquet'").to_arrow_table(),
        "DuckDB hive": db.sql(f"from '{view}/hive/**/*.parquet'").to_arrow_table(),
        "pyarrow parts": ds.dataset(f"{view}/parts").to_table(),
        "pyarrow hive": ds.dataset(f"{view}/hive", partitioning="hive").to_table(),
        "Polars parts": pl.scan_parquet(f"{view}/parts/").collect().to_arrow(),
        "Polars hive": pl.scan_parquet(f"{view}/hive/").collect().to_arrow(),
    }
    for reader, got in tables.items():
        assert sorted(got.column_names) == sorted(want.column_names), (view, reader, got.column_names)
        assert rows(got) == rows(want), (view, reader, rows(got)[:5], rows(want)[:5])

    plan = db.sql(f"explain from '{view}/data.parquet'").fetchall()[0][1]
    estimates = [int(n.replace(",", "")) for n in re.findall(r"~([\d,]+) rows?", plan, re.IGNORECASE)]
    assert estimates[-1] == len(want), plan


for directory, sql in zip(sys.argv[1::2], sys.argv[2::2], strict=True):
    check(directory, db.sql(sql).to_arrow_table())
