"""Polars' ways to run a task: streamed or collected, and for a Delta table with or without its log."""

from collections.abc import Callable
from datetime import date
from functools import partial

import polars as pl
from task import Run, Task, Way


def q1(lineitem: pl.LazyFrame) -> pl.LazyFrame:
    # Polars rounds a product of decimals to the scale of its factors, so it needs floats here.
    quantity, price, discount, tax = (
        pl.col(f"l_{name}").cast(pl.Float64) for name in ("quantity", "extendedprice", "discount", "tax")
    )
    return (
        lineitem.filter(pl.col("l_shipdate") <= date(1998, 9, 2))
        .group_by("l_returnflag", "l_linestatus")
        .agg(
            sum_qty=quantity.sum(),
            sum_base_price=price.sum(),
            sum_disc_price=(price * (1 - discount)).sum(),
            sum_charge=(price * (1 - discount) * (1 + tax)).sum(),
            avg_qty=quantity.mean(),
            avg_price=price.mean(),
            avg_disc=discount.mean(),
            count_order=pl.len(),
        )
        .sort("l_returnflag", "l_linestatus")
    )


QUERIES: dict[str, Callable[[pl.LazyFrame], pl.LazyFrame]] = {
    "lookup": lambda t: t.filter(pl.col("id") < 100),
    "iceberg-lookup": lambda t: t.filter(pl.col("id") < 100).select("id", "name"),
    "year": lambda t: t.filter(year=2020).select("carrier", "dep_delay"),
    "top": lambda t: t.sort("dep_delay", descending=True, nulls_last=True).head(10),
    "sort": lambda t: t.select("flight_date", "carrier", "dep_delay").sort("dep_delay", nulls_last=True),
    "q1": q1,
}


def from_sql(task: Task) -> pl.LazyFrame:
    tables = {name: pl.scan_parquet(files) for name, files in task.files().items()}
    return pl.SQLContext(tables).execute(task.sql, eager=False)


def planner(task: Task, raw_files: bool) -> Callable[[], pl.LazyFrame]:
    if task.sql:
        return partial(from_sql, task)
    query = QUERIES[task.query]
    if raw_files:
        return lambda: query(pl.scan_parquet(task.source + "/**/*.parquet", hive_partitioning=True))
    if task.source.endswith(".metadata.json"):
        from peer_pyiceberg import open_iceberg

        return lambda: query(pl.scan_iceberg(open_iceberg(task), storage_options=task.storage_options()))
    if not task.is_delta:
        return lambda: query(pl.scan_parquet(task.source, storage_options=task.storage_options()))
    from peer_deltalake import open_delta  # which is slow to import

    delta = open_delta(task)
    return lambda: query(pl.scan_delta(delta()))


def with_polars(task: Task, streaming: bool, raw_files: bool) -> Run:
    plan = planner(task, raw_files)
    file_format = task.format.replace("jsonl", "ndjson")
    # Snappy is what the others write, and is quicker than its default.
    options = {"compression": "snappy"} if file_format == "parquet" else {}

    def run(path: str) -> None:
        if streaming:
            getattr(plan(), "sink_" + file_format)(path, **options)
        else:
            getattr(plan().collect(), "write_" + file_format)(path, **options)

    return run


def ways(task: Task) -> list[Way]:
    sources = (False, True) if task.query == "q1" else (False,)
    return [partial(with_polars, task, streaming, raw) for streaming in (True, False) for raw in sources]


def count_rows(task: Task) -> int:
    rows: int = from_sql(task).select(pl.len()).collect().item()
    return rows
