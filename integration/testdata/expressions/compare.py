"""Compares a mount with DuckDB on the lists beside this file, and prints what differs.

Usage: compare.py write SOURCE | variants FOLDER | expressions MOUNT | statements MOUNT

The folder variants/ beside this file is written by the command of that name.
"""

import itertools
import math
import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import quote

import duckdb

HERE = Path(__file__).parent
db = duckdb.connect(config={"autoinstall_known_extensions": False, "threads": 1})
db.execute("set timezone = 'UTC'")
db.execute((HERE / "tables.sql").read_text())


def cases(name: str) -> Iterator[str]:
    """Yields the lines of a list, once for each choice in each {a|b}."""
    for line in (HERE / name).read_text().splitlines():
        if line and not line.startswith("#"):
            pieces = re.split(r"\{(.*?)\}", line)
            choices = [piece.split("|") if i % 2 else [piece] for i, piece in enumerate(pieces)]
            yield from ("".join(choice) for choice in itertools.product(*choices))


def run(query: str) -> tuple[list[str], list[tuple[str | None, ...]]] | None:
    """Returns the types and the rows as text, or None if the query fails."""
    try:
        relation = db.sql(query)
        types = [str(t).replace("HUGEINT", "DECIMAL(38,0)") for t in relation.types]
        return types, relation.project("columns(*)::text").fetchall()
    except duckdb.Error:
        return None


def view(path: str) -> str:
    return f"from read_parquet('{path}/data.parquet', hive_partitioning = false)"


def same_value(kind: str, a: str | None, b: str | None) -> bool:
    if a == b or a is None or b is None or kind not in ("DOUBLE", "FLOAT"):
        return a == b
    # Logarithms and the like may differ in the last digit.
    return math.isclose(float(a), float(b), rel_tol=1e-14) or math.isnan(float(a)) and math.isnan(float(b))


def difference(query: str, path: str) -> str | None:
    want, got = run(query), run(view(path))
    if want is None or got is None:
        if want is None and got is None and Path(path, "error").exists():
            return None
        return f"DuckDB gives {want}, the mount {got or Path(path, 'error').read_text()}"
    if want[0] != got[0] or len(want[1]) != len(got[1]):
        return f"DuckDB gives {len(want[1])} rows of {want[0]}, the mount {len(got[1])} of {got[0]}"
    for number, (a, b) in enumerate(zip(want[1], got[1], strict=True)):
        if not all(map(same_value, want[0], a, b)):
            return f"in row {number} DuckDB gives {a}, the mount {b}"
    return None


def compare_expressions(mount: str) -> None:
    for expression in cases("expressions.txt"):
        select = "select/" + quote(f"{expression} as v", safe="")
        # The ordinary rows are compared apart, since an extreme one may fail both sides.
        for rows in ("ordinary", "not ordinary"):
            found = difference(
                f"select {expression} as v from t where {rows}", f"{mount}/t/where/{quote(rows)}/{select}"
            )
            if found:
                print(f"{expression}, where {rows}: {found}")
                break


def compare_statements(mount: str) -> None:
    for statement in cases("statements.txt"):
        db.sql(statement)
        path = subprocess.check_output(["prunefs", "path", statement], text=True).strip()
        if found := difference(statement, f"{mount}/{path}"):
            print(f"{statement}, as {path}: {found}")


def write_tables(folder: str) -> None:
    for table in ("t", "sales"):
        db.execute(f"copy {table} to '{folder}/{table}.parquet' (row_group_size 2048)")
    write_variants(f"{folder}/docs")


def write_variants(folder: str) -> None:
    """Writes the table docs as three files, of which two are shredded, each in its own way."""
    Path(folder).mkdir(exist_ok=True)
    shredded = ["", "struct(n bigint, owner struct(name text), tags text[])", "bigint"]
    for i, layout in enumerate(shredded):
        options = f"(shredding {{v: '{layout}'}})" if layout else ""
        db.execute(f"copy (from docs where id // 7 = {i}) to '{folder}/{i}.parquet' {options}")


if __name__ == "__main__":
    command, folder = sys.argv[1:]
    {
        "write": write_tables,
        "variants": write_variants,
        "expressions": compare_expressions,
        "statements": compare_statements,
    }[command](folder)
