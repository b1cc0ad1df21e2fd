"""DuckDB's way to run a task."""

import json
import os
import sys
from functools import partial
from pathlib import Path
from typing import Any

import duckdb
from queries import JOIN, SQL
from task import Run, Task, Unavailable, Way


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
    db.execute(f"set temp_directory = {quoted(task.scratch)}")
    db.execute("set enable_progress_bar = false")
    db.execute("set TimeZone = 'UTC'")
    for name, files in task.files().items():
        db.execute(f"create view {name} as from read_parquet({quoted(files)})")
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
    if task.sql:
        return partial(copy, db, task.sql, task.format.replace("jsonl", "json"))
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


def ways(task: Task) -> list[Way]:
    return [partial(with_duckdb_join if task.query == "join" else with_duckdb, task)]
