"""Checks that random views of random tables are the same with pruning, without it, and in DuckDB.

Usage: check.py SOURCE PRUNED_MOUNT UNPRUNED_MOUNT SEED VIEWS_PER_TABLE
"""

import datetime as dt
import math
import os
import random
import sys
from pathlib import Path
from typing import Any

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
from chains import View, chain
from tables import write_table

LAYOUTS = ["pyarrow", "pyarrow", "duckdb", "folder", "delta"]
MAX_SEGMENT_BYTES = 1024


def same(got: Any, want: Any, rounded: bool) -> bool:
    if isinstance(got, dict) and isinstance(want, dict):
        return got.keys() == want.keys() and all(same(got[k], want[k], rounded) for k in got)
    if isinstance(want, dt.datetime) and want.tzinfo:
        want = want.astimezone(dt.UTC)  # in an hour that its zone repeats, it equals no time of another
    if got != got and want != want:
        return True
    if rounded and got is not None and want is not None:
        return math.isclose(got, want, rel_tol=1e-9, abs_tol=1e-9)
    return bool(got == want)


def difference(got: pa.Table, want: pa.Table) -> str | None:
    if got.column_names != want.column_names:
        return f"columns {got.column_names}, want {want.column_names}"
    if len(got) != len(want):
        return f"{len(got)} rows, want {len(want)}"
    for name in want.column_names:
        if got[name].equals(want[name]):
            continue
        for row, (a, b) in enumerate(zip(got[name].to_pylist(), want[name].to_pylist(), strict=True)):
            if not same(a, b, name.startswith(("avg_", "rounded_"))):
                return f"row {row} of {name} is {a!r}, want {b!r}"
    return None


def read(path: Path) -> pa.Table:
    return pq.ParquetFile(pa.BufferReader(path.read_bytes())).read()


def check_sample(rng: random.Random, view: View, pruned: Path, unpruned: Path) -> str | None:
    """No other engine draws the same rows, so they are checked against the whole view."""
    size = rng.choice([0, 1, 20, 1000, 10**6])
    name = f"{view.path}/sample/{size},{rng.randrange(9)}/data.jsonl"
    rows = (pruned / view.path / "data.jsonl").read_bytes().splitlines()
    sample = (pruned / name).read_bytes().splitlines()
    remaining = iter(rows)
    if len(sample) != min(size, len(rows)) or not all(row in remaining for row in sample):
        return f"{name} has {len(sample)} rows, which are not {size} of the view's {len(rows)} in order"
    if (unpruned / name).read_bytes().splitlines() != sample:
        return f"{name} differs without pruning"
    return None


def check(rng: random.Random, view: View, want: pa.Table, pruned: Path, unpruned: Path) -> str | None:
    if problem := difference(read(pruned / view.path / "data.parquet"), want):
        return f"data.parquet: {problem}"
    if (count := int((pruned / view.path / "count").read_text())) != len(want):
        return f"count is {count}, want {len(want)}"
    text = rng.choice(["data.csv", "data.jsonl"])
    if (pruned / view.path / text).read_bytes() != (unpruned / view.path / text).read_bytes():
        return f"{text} differs without pruning"
    if rng.random() < 0.15:
        parts = pa.concat_tables(read(part) for part in sorted((pruned / view.path / "parts").iterdir()))
        if problem := difference(parts, want):
            return f"parts: {problem}"
    if rng.random() < 0.2 and (problem := check_sample(rng, view, pruned, unpruned)):
        return problem
    if rng.random() < 0.15 and (keys := [c.name for c in view.output() if c.kind not in ("opaque", "float")]):
        key = rng.choice(keys)
        names = sorted(os.listdir(pruned / view.path / "by" / key))
        if len(names) != len(want[key].unique()):
            return f"by/{key} lists {len(names)} values, want {len(want[key].unique())}"
        for name in rng.sample(names, min(len(names), 3)):
            if int((pruned / view.path / "by" / key / name / "count").read_text()) == 0:
                return f"by/{key}/{name} is empty"
    return None


def message(directory: Path) -> str:
    error = directory / "error"
    return error.read_text() if error.exists() else ""


def main(source: Path, pruned: Path, unpruned: Path, seed: int, views: int) -> int:
    oracle = duckdb.connect(config={"autoinstall_known_extensions": False, "threads": 1})
    # The optimizer answers from statistics too, and the oracle should only look at rows.
    oracle.execute("pragma disable_optimizer")
    failures = with_rows = 0
    for number, layout in enumerate(LAYOUTS):
        name = f"t{seed}_{number}"
        rng = random.Random(name)
        rows, columns = write_table(rng, source, name, layout)
        oracle.from_arrow(rows.append_column("seq", pa.array(range(len(rows))))).create(name)
        for _ in range(views):
            try:
                view = chain(rng, View(name, f"from {name}", columns, oracle), layout)
                sql = f"select {', '.join(c.sql for c in view.output())} from ({view.sql}) order by seq"
                want = oracle.sql(sql).to_arrow_table()
            except duckdb.OutOfRangeException:  # the spread of infinities
                continue
            if any(len(segment.encode()) > MAX_SEGMENT_BYTES for segment in view.path.split("/")):
                continue
            with_rows += len(want) > 0
            try:
                problem = check(rng, view, want, pruned, unpruned)
            except (OSError, pa.ArrowException) as error:
                problem = f"{error}\n{message(pruned / view.path)}{message(unpruned / view.path)}"
            if problem:
                failures += 1
                print(f"FAIL ({layout}) {view.path!r}\n  {problem}\n  {sql}")
    print(f"seed {seed}: {failures} failures; {with_rows} of {views * len(LAYOUTS)} views had rows")
    return int(failures > 0 or with_rows < views * len(LAYOUTS) / 3)


if __name__ == "__main__":
    sys.exit(
        main(Path(sys.argv[1]), Path(sys.argv[2]), Path(sys.argv[3]), int(sys.argv[4]), int(sys.argv[5]))
    )
