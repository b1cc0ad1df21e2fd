"""Checks that libraries get from views what they get from ordinary files.

Usage: clients.py FOLDER VIEW, where FOLDER holds copies of VIEW's output files.
"""

import itertools
import mmap
import os
import shutil
import sys
import tempfile
from pathlib import Path

import duckdb
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq


def mapped(path, access):
    with open(path, "rb") as file, mmap.mmap(file.fileno(), 0, access=access) as memory:
        return bytes(memory)


def copied(path):
    with tempfile.TemporaryDirectory() as folder:
        return Path(shutil.copyfile(path, f"{folder}/copy")).read_bytes()


def last_bytes(path):
    with open(path, "rb") as file:
        return file.seek(-9, os.SEEK_END), file.read()


def lines(path):
    with open(path, "rb") as file:
        return list(file)


def queried(path):
    with duckdb.connect(config={"autoinstall_known_extensions": False}) as connection:
        return connection.sql(f"from '{path}'").to_arrow_table()


ANY_FILE = {
    "read": lambda path: Path(path).read_bytes(),
    "lines": lines,
    "seek": last_bytes,
    "shared mmap": lambda path: mapped(path, mmap.ACCESS_READ),
    "private mmap": lambda path: mapped(path, mmap.ACCESS_COPY),
    "copyfile": copied,
    "DuckDB": queried,
}
CLIENTS = {
    "data.csv": ANY_FILE
    | {
        "Polars": lambda path: pl.read_csv(path).to_arrow(),
        "lazy Polars": lambda path: pl.scan_csv(path).collect().to_arrow(),
        "pandas": lambda path: pa.Table.from_pandas(pd.read_csv(path)),
        "pyarrow": pyarrow.csv.read_csv,
    },
    "data.parquet": ANY_FILE
    | {
        "Polars": lambda path: pl.read_parquet(path).to_arrow(),
        "lazy Polars": lambda path: pl.scan_parquet(path).filter(pl.col("id") > 100_000).collect().to_arrow(),
        "pandas": lambda path: pa.Table.from_pandas(pd.read_parquet(path)),
        "pyarrow": pq.read_table,
        "mapped pyarrow": lambda path: pq.read_table(path, memory_map=True),
    },
}

folder, view = sys.argv[1:]
fresh = (f"{view}/where/id.gt.-{n}" for n in itertools.count(1000))
for name, clients in CLIENTS.items():
    for client, read in clients.items():
        want, path = read(f"{folder}/{name}"), f"{next(fresh)}/{name}"
        assert len(want) > 0, f"{client} reads nothing from {name}"
        assert read(path) == want, f"{client} misreads a new {name}"
        assert read(path) == want, f"{client} misreads {name} the second time"
