"""Checks a file of ours against DuckDB's result for a task's SQL, and prints how many rows it has.

Usage: verify.py TASK FILE

Rows may come in any order. Values must be equal, but for floats that an aggregate computed,
which must agree to nine digits.
"""

import json
import re
import sys

import duckdb
from peer_duckdb import connect, quoted
from task import Task

COMPUTES_FLOATS = re.compile(r"\b(sum|avg|median|stddev|corr)\(")


def is_nested(kind: str) -> bool:
    return kind.startswith(("STRUCT", "MAP")) or kind.endswith("]")


def read(file: str, types: dict[str, str]) -> str:
    """Returns SQL for the named columns of a file, with their types."""
    if file.endswith(".csv"):
        as_text = {name: "JSON" if is_nested(kind) else kind for name, kind in types.items()}
        options = "header = true, delim = ',', quote = '\"', escape = '\"', allow_quoted_nulls = false"
        source = f"read_csv({quoted(file)}, {options}, types = {as_text}, sample_size = 100)"
    elif file.endswith(".jsonl"):
        source = f"read_json({quoted(file)}, format = 'newline_delimited', columns = {types})"
    else:
        source = f"read_parquet({quoted(file)})"
    columns = ", ".join(f'"{name}"::{kind} as "{name}"' for name, kind in types.items())
    return f"select {columns} from {source}"


def digest(db: duckdb.DuckDBPyConnection, sql: str) -> tuple[int, int]:
    count, total = db.sql(f"select count(*), sum(hash(t)) from ({sql}) t").fetchall()[0]
    return count, total


def differing_rows(db: duckdb.DuckDBPyConnection, ours: str, theirs: str, types: dict[str, str]) -> int:
    order = ", ".join(f'"{name}"' for name in sorted(types, key=lambda name: types[name] == "DOUBLE"))
    same = [
        f'a."{name}" is not distinct from b."{name}"'
        + (f' or abs(a."{name}" - b."{name}") <= 1e-9 * abs(b."{name}") + 1e-12' if kind == "DOUBLE" else "")
        for name, kind in types.items()
    ]
    db.execute("set preserve_insertion_order = true")
    pairs = f"(from ({ours}) order by {order}) a positional join (from ({theirs}) order by {order}) b"
    differing: int = db.sql(
        f"select count(*) from {pairs} where (({') and ('.join(same)})) is not true"
    ).fetchall()[0][0]
    return differing


def verify(task: Task, file: str) -> int:
    db = connect(task)
    expected = db.sql(task.sql)
    types = dict(zip(expected.columns, map(str, expected.types), strict=True))
    ours = read(file, types)
    rows, total = digest(db, ours)
    if "DOUBLE" in types.values() and COMPUTES_FLOATS.search(task.sql):
        if differing := differing_rows(db, ours, task.sql, types):
            sys.exit(f"{differing} of our {rows} rows differ from DuckDB's")
    elif (rows, total) != digest(db, task.sql):
        sys.exit(f"our {rows} rows differ from DuckDB's {len(expected)}")
    return rows


if __name__ == "__main__":
    print(verify(Task(**json.loads(sys.argv[1])), sys.argv[2]), "rows")
