"""Each peer's ways to run a task. The fastest of them is the one that is timed."""

import json
import os
import re
import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import duckdb
import polars as pl
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq
from deltalake import DeltaTable, QueryBuilder
from queries import JOIN, POLARS, SQL


@dataclass
class Task:
    """What the Go side asks for; see peer.go."""

    engine: str
    query: str
    source: str
    format: str
    loaded: bool
    endpoint: str
    mount: str
    scratch: str

    @property
    def is_delta(self) -> bool:
        return not self.source.endswith(".parquet")


# A way does whatever is not to be timed, and returns what is: writing the result to a path.
Run = Callable[[str], object]
Way = Callable[[], Run]


class Unavailable(Exception):
    """The peer cannot take part on this machine."""


def load_httpfs(db: duckdb.DuckDBPyConnection) -> None:
    """Loads the extension that the user installed, or else the one packaged beside Python."""
    packaged = Path(sys.prefix).glob(f"duckdb/extensions/v{duckdb.__version__}/*/httpfs.duckdb_extension")
    for extension in ("httpfs", *map(str, packaged)):
        try:
            return db.load_extension(extension)
        except duckdb.IOException as error:
            refusal = str(error)
    raise Unavailable(refusal)


def connect(task: Task) -> duckdb.DuckDBPyConnection:
    db = duckdb.connect(
        config={
            "autoinstall_known_extensions": False,
            "preserve_insertion_order": False,
            # conda-forge builds httpfs itself, so it does not carry DuckDB's signature.
            "allow_unsigned_extensions": bool(task.endpoint),
        }
    )
    db.execute("set temp_directory = ?", [task.scratch])
    db.execute("set enable_progress_bar = false")
    if task.endpoint:
        load_httpfs(db)
        db.execute(
            "create secret (type s3, key_id ?, secret ?, endpoint ?, url_style 'path', use_ssl false)",
            [
                os.environ["AWS_ACCESS_KEY_ID"],
                os.environ["AWS_SECRET_ACCESS_KEY"],
                task.endpoint.split("//")[1],
            ],
        )
    return db


def quoted(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def copy(db: duckdb.DuckDBPyConnection, sql: str, file_format: str, path: str) -> None:
    db.execute(f"copy ({sql}) to {quoted(path)} (format {file_format}, use_tmp_file false)")


def with_duckdb(task: Task) -> Run:
    db = connect(task)
    # Its Delta extension is not among the peers. No table here has dead files.
    files = task.source + {"lookup": "/*.parquet", "q1": "/*/*/*.parquet"}.get(task.query, "")
    table = f"with t as (from read_parquet({quoted(files)})) "
    if task.loaded:
        db.execute("set parquet_metadata_cache = true")
        db.execute(table + "select count(*) from t where id < 0")
    return partial(copy, db, table + SQL[task.query], task.format)


def join_sql(task: Task) -> str:
    pattern = task.mount + "/{}/data.parquet" if task.mount else task.source + "/{}.parquet"
    return JOIN.format(**{name: quoted(pattern.format(name)) for name in ("flights", "airports", "carriers")})


def with_duckdb_join(task: Task) -> Run:
    db = connect(task)
    db.execute(f"from {quoted(task.source + '/carriers.parquet')} join range(3) on true limit 1")  # start-up
    return partial(copy, db, join_sql(task), task.format)


def join_order(task: Task) -> str:
    """Spells DuckDB's tree of joins, with the columns that each scan reads for its table."""

    def spell(node: dict[str, Any]) -> str:
        children = [spell(child) for child in node["children"]]
        if not children:
            return str(node["extra_info"]["Projections"])
        return children[0] if len(children) == 1 else f"({' join '.join(children)})"

    plan = connect(task).execute("explain (format json) " + join_sql(task)).fetchall()[0][1]
    return spell(json.loads(plan)[0])


def storage_options(task: Task) -> dict[str, str] | None:
    if not task.endpoint:
        return None
    names = ("aws_access_key_id", "aws_secret_access_key", "aws_region")
    credentials = {name: os.environ[name.upper()] for name in names}
    return {"aws_endpoint_url": task.endpoint, "aws_allow_http": "true", **credentials}


def open_delta(task: Task) -> Callable[[], DeltaTable]:
    options = storage_options(task)
    if not task.loaded:
        return partial(DeltaTable, task.source, storage_options=options)
    table = DeltaTable(task.source, storage_options=options)
    return lambda: table


def with_polars(task: Task, streaming: bool, raw_files: bool) -> Run:
    delta = open_delta(task)

    def run(path: str) -> None:
        if raw_files:
            table = pl.scan_parquet(task.source + "/**/*.parquet", hive_partitioning=task.query == "q1")
        elif task.is_delta:
            table = pl.scan_delta(delta())
        else:
            table = pl.scan_parquet(task.source, storage_options=storage_options(task))
        result = POLARS[task.query](table)
        # Snappy is what the others write, and is quicker than its default.
        if task.format == "csv":
            result.sink_csv(path) if streaming else result.collect().write_csv(path)
        elif streaming:
            result.sink_parquet(path, compression="snappy")
        else:
            result.collect().write_parquet(path, compression="snappy")

    return run


def with_deltalake(task: Task, datafusion: bool) -> Run:
    delta = open_delta(task)

    def run(path: str) -> None:
        if task.query == "files":
            kept = delta().file_uris([("partition_col", "=", "none")])
            Path(path).write_text(str(len(kept)))
        elif datafusion:
            # DataFusion cuts a mean of decimals short.
            sql = re.sub(r"avg\((\w+)\)", r"avg(\1::double)", SQL[task.query])
            write_csv(pa.table(QueryBuilder().register("t", delta()).execute(sql).read_all()), path)
        else:
            write_csv(delta().to_pyarrow_table(filters=[("id", "<", 100)]), path)

    return run


def write_csv(table: pa.Table, path: str) -> None:
    plain = [(f.name, pa.string() if pa.types.is_string_view(f.type) else f.type) for f in table.schema]
    pyarrow.csv.write_csv(table.cast(pa.schema(plain)), path)


def ways(task: Task) -> list[Way]:
    if task.engine == "DuckDB":
        return [partial(with_duckdb_join if task.query == "join" else with_duckdb, task)]
    if task.engine == "Polars":
        sources = (False, True) if task.query == "q1" else (False,)
        return [partial(with_polars, task, streaming, raw) for streaming in (True, False) for raw in sources]
    choices = (True, False) if task.query == "lookup" else (True,)
    return [partial(with_deltalake, task, datafusion) for datafusion in choices]


def needed_bytes(task: Task) -> int:
    """Returns the size of the footer and of the chunks that the query "year" cannot do without."""
    file = pq.ParquetFile(task.source)
    footer, names = file.metadata, file.schema_arrow.names
    total: int = footer.serialized_size + 8
    for group in map(footer.row_group, range(footer.num_row_groups)):
        year = group.column(names.index("year")).statistics
        if year.min <= 2020 <= year.max:
            read = ["carrier", "dep_delay"] + (["year"] if year.min < year.max else [])
            total += sum(group.column(names.index(name)).total_compressed_size for name in read)
    return total
