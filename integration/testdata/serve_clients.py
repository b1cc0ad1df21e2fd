"""Reads views by URL with DuckDB, Polars and pandas: serve_clients.py URL LAKE FAILING_VIEW."""

import os
import sys
from pathlib import Path

import duckdb
import pandas as pd
import polars as pl

url, lake, failing = sys.argv[1:]
os.environ["POLARS_CLOUD_MAX_RETRIES"] = "0"

# conda-forge builds httpfs itself, so it does not carry DuckDB's signature.
db = duckdb.connect(config={"autoinstall_known_extensions": False, "allow_unsigned_extensions": True})
packaged = Path(sys.prefix).glob(f"duckdb/extensions/v{duckdb.__version__}/*/httpfs.duckdb_extension")
db.load_extension(str(next(packaged, "httpfs")))
db.execute("set http_retries = 0")

readers = {
    "DuckDB parquet": lambda view: db.execute("from read_parquet(?)", [view + "data.parquet"]).df(),
    "DuckDB csv": lambda view: db.execute("from read_csv(?)", [view + "data.csv"]).df(),
    "Polars parquet": lambda view: pl.read_parquet(view + "data.parquet"),
    "Polars lazy": lambda view: pl.scan_parquet(view + "data.parquet").collect(),
    "Polars csv": lambda view: pl.read_csv(view + "data.csv"),
    "pandas parquet": lambda view: pd.read_parquet(view + "data.parquet"),
    "pandas csv": lambda view: pd.read_csv(view + "data.csv"),
    "pandas jsonl": lambda view: pd.read_json(view + "data.jsonl", lines=True),
}
views = {
    "flights/where/dep_delay.gt.60/select/carrier,distance/": "dep_delay > 60",
    "flights/where/carrier.in.AA,D%4C/where/distance%20%25%202%20%3D%200/": (
        "carrier in ('AA', 'DL') and distance % 2 = 0"
    ),
}

problems = []
for name, read in readers.items():
    for view, condition in views.items():
        want = db.sql(
            f"select count(*), sum(distance) from '{lake}/flights.parquet' where {condition}"
        ).fetchone()
        frame = read(url + view)
        if (got := (len(frame), frame["distance"].sum())) != want:
            problems.append(f"{name}: {view}: got {got}, want {want}")
    try:
        problems.append(f"{name} took a failed scan for {len(read(url + failing))} rows")
    except Exception as error:
        print(f"{name}: {type(error).__name__}")
sys.exit("\n".join(problems) or None)
