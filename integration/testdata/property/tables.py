"""Random tables, and the many ways in which real writers lay them out."""

import datetime as dt
import math
import random
import re
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path
from typing import Any
from urllib.parse import quote

import deltalake
import duckdb
import pyarrow as pa
import pyarrow.parquet as pq

LONG = "p" * 90  # longer than any writer's string statistics
TEXTS = [
    "",
    " ",
    "a",
    "A",
    "ab",
    "a,b",
    "a/b",
    "it's",
    "100%",
    "%2F",
    "null",
    "é",
    "日本",
    "\U0010ffff",
    "z\n",
]
FLOATS = [math.nan, math.inf, -math.inf, 0.0, -0.0]
COMMITS = 3
# Zones, each with the instants of a change of its clocks forward and of one back.
ZONES = {
    "America/New_York": ["2026-03-08T07:00Z", "2026-11-01T06:00Z"],
    "America/Havana": ["2026-03-08T05:00Z", "2026-11-01T05:00Z"],
    "Australia/Lord_Howe": ["2026-10-03T15:30Z", "2026-04-04T15:00Z"],
}
DOCUMENTS = ['{"a": {"b": 1.50}}', '{"a": {"b": "é\\n"}, "c": 2}', '{"a": [1, null]}', '{"a": null}', "[]"]
EPOCH = dt.datetime(1970, 1, 1)


@dataclass(frozen=True)
class Column:
    """A flat column or struct field, or a nested value that is only carried along."""

    name: str
    kind: str  # int, float, decimal, text, bool, date, time, or opaque
    sql: str  # how the oracle refers to it
    values: tuple[Any, ...] = ()  # what predicates compare it with
    virtual: bool = False


def integers(rng: random.Random, low: int, high: int) -> list[Any]:
    near = [rng.randint(max(low, -60), 60) for _ in range(40)]
    return [low, high, high // 2 + 1, *near, *(rng.randint(low, high) for _ in range(20))]


def decimals(rng: random.Random, digits: int, scale: int) -> list[Any]:
    return [Decimal(f"{n}e-{scale}") for n in integers(rng, 1 - 10**digits, 10**digits - 1)]


def floats(rng: random.Random) -> list[Any]:
    """Quarters, whose sums are exact in any order."""
    return [rng.randint(-400, 400) / 4 for _ in range(60)] + rng.sample(FLOATS, rng.randint(0, 5))


def times(rng: random.Random, micros: int, zone: dt.tzinfo | None = None) -> list[Any]:
    ticks = [rng.randint(-(10**n), 10**n) for n in (3, 11, 15) for _ in range(20)]
    return [(EPOCH + dt.timedelta(microseconds=t // micros * micros)).replace(tzinfo=zone) for t in ticks]


def around_changes(rng: random.Random) -> list[Any]:
    """Instants at and near the changes of clocks, and a day before and after them."""
    changes = [dt.datetime.fromisoformat(change) for both in ZONES.values() for change in both]
    return [
        change + dt.timedelta(days=rng.choice([0, 0, -1, 1]), minutes=15 * rng.randint(-8, 8))
        for change in changes * 12
    ]


def pools(rng: random.Random, for_delta: bool) -> dict[str, tuple[str, pa.DataType, list[Any]]]:
    words = ["".join(rng.choices("abcXYZ", k=rng.randint(1, 6))) for _ in range(200)]
    common = {
        "i8": ("int", pa.int8(), integers(rng, -128, 127)),
        "i32": ("int", pa.int32(), integers(rng, -(2**31), 2**31 - 1)),
        "i64": ("int", pa.int64(), integers(rng, -(2**63), 2**63 - 1)),
        "f32": ("float", pa.float32(), floats(rng)),
        "f64": ("float", pa.float64(), floats(rng)),
        "d9": ("decimal", pa.decimal128(9, 2), decimals(rng, 9, 2)),
        "d30": ("decimal", pa.decimal128(30, 4), decimals(rng, 30, 4)),
        "odd": ("text", pa.string(), TEXTS),
        "word": ("text", pa.string(), words),
        "long": ("text", pa.string(), [LONG + w for w in TEXTS + words[:20]]),
        "flag": ("bool", pa.bool_(), [False, True]),
        "dy": ("date", pa.date32(), [t.date() for t in times(rng, 1)]),
        "tz": ("time", pa.timestamp("us", "UTC"), times(rng, 1, dt.UTC)),
        "ts": ("time", pa.timestamp("us"), times(rng, 1)),
    }
    if for_delta:
        return common
    return common | {
        "u8": ("int", pa.uint8(), integers(rng, 0, 255)),
        "u32": ("int", pa.uint32(), integers(rng, 0, 2**32 - 1)),
        "u64": ("int", pa.uint64(), integers(rng, 0, 2**64 - 1)),
        "ms": ("time", pa.timestamp("ms"), times(rng, 1000)),
    }


def fill(rng: random.Random, pool: list[Any], rows: int) -> list[Any]:
    """Draws a column that is shuffled, sorted or in runs, so that statistics sometimes decide."""
    values = rng.choices(pool, k=rows)
    shape = rng.choice(["shuffled", "sorted", "sorted", "runs"])
    if shape == "sorted":
        values.sort(key=lambda v: (v != v, v if v == v else 0))
    elif shape == "runs":
        run = rng.randint(20, 400)
        values = [values[i - i % run] for i in range(rows)]
    share = rng.choice([0, 0, 0.002, 0.2])
    gap = rng.choice([range(0), range(rows // 3, rows // 2)])
    return [None if i in gap or rng.random() < share else v for i, v in enumerate(values)]


def make_rows(rng: random.Random, rows: int, for_delta: bool) -> tuple[pa.Table, list[Column]]:
    arrays = {"id": pa.array(range(rows), pa.int64())}
    columns = [Column("id", "int", "id", tuple(range(rows)))]
    available = pools(rng, for_delta)
    for name in rng.sample(sorted(available), 9):
        kind, arrow_type, pool = available[name]
        arrays[name] = pa.array(fill(rng, pool, rows), arrow_type)
        columns.append(Column(name, kind, f'"{name}"', tuple(pool)))

    instants = around_changes(rng)
    arrays["seen"] = pa.array(fill(rng, instants, rows), pa.timestamp("us", "UTC"))
    arrays["doc"] = pa.array(fill(rng, DOCUMENTS, rows), pa.string())
    columns += [
        Column("seen", "time", '"seen"', tuple(instants)),
        Column("doc", "text", '"doc"', tuple(DOCUMENTS)),
    ]

    fields = {name: available[name] for name in ("i32", "f64", "word")}
    children = [pa.array(fill(rng, pool, rows), arrow_type) for _, arrow_type, pool in fields.values()]
    absent = pa.array([v is None for v in fill(rng, [1], rows)])
    arrays["rec"] = pa.StructArray.from_arrays(children, list(fields), mask=absent)
    lists = [None if n is None else rng.choices([None, 1, 2, 3], k=n) for n in fill(rng, [0, 1, 4], rows)]
    arrays["items"] = pa.array(lists, pa.list_(pa.int64()))
    entries = [("color", "red"), ("size", None), ("tone", "é")]
    maps = [None if n is None else rng.sample(entries, n) for n in fill(rng, [0, 1, 3], rows)]
    arrays["attrs"] = pa.array(maps, pa.map_(pa.string(), pa.string()))
    columns += [Column(name, "opaque", name) for name in ("rec", "items", "attrs")]
    columns += [Column(f"rec.{n}", kind, f"rec.{n}", tuple(pool)) for n, (kind, _, pool) in fields.items()]
    return pa.table(arrays), columns


def write_with_pyarrow(rng: random.Random, table: pa.Table, path: Path) -> None:
    flat = [f.name for f in table.schema if not pa.types.is_nested(f.type) and f.type != pa.bool_()]
    blooms = {name: {"ndv": 200, "fpp": 0.05} for name in rng.sample(flat, rng.choice([0, 4, len(flat)]))}
    pq.write_table(
        table,
        path,
        row_group_size=rng.choice([97, 500, 2500, 10**6]),
        max_rows_per_page=rng.choice([13, 100, 20000]),
        write_page_index=rng.random() < 0.8,
        write_statistics=rng.random() < 0.9,
        use_dictionary=rng.random() < 0.6,
        dictionary_pagesize_limit=rng.choice([200, 1 << 20]),
        data_page_version=rng.choice(["1.0", "2.0"]),
        compression=rng.choice(["none", "snappy", "zstd"]),
        store_decimal_as_integer=rng.random() < 0.5,
        bloom_filter_options=blooms or None,
    )


def write_with_duckdb(_: random.Random, table: pa.Table, path: Path) -> None:
    duckdb.from_arrow(table).write_parquet(str(path), row_group_size=2048)


def add_partitions(rng: random.Random, table: pa.Table, columns: list[Column]) -> pa.Table:
    years, places = [9, 10, 2026], ["east", "a b", "x=y/z"]
    columns += [Column("yr", "int", "yr", (*years, 11)), Column("place", "text", "place", (*places, "f"))]
    table = table.append_column("yr", pa.array(sorted(rng.choices(years, k=len(table))), pa.int64()))
    return table.append_column("place", pa.array(fill(rng, places, len(table)), pa.string()))


def write_folder(rng: random.Random, table: pa.Table, folder: Path) -> None:
    groups: dict[str, list[int]] = {}
    for i, row in enumerate(table.select(["yr", "place"]).to_pylist()):
        place = "__HIVE_DEFAULT_PARTITION__" if row["place"] is None else quote(row["place"], safe="")
        groups.setdefault(f"yr={row['yr']}/place={place}/{i * 12 // len(table)}.parquet", []).append(i)
    for name, rows in groups.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        write = rng.choice([write_with_pyarrow, write_with_pyarrow, write_with_duckdb])
        write(rng, table.take(rows).drop_columns(["yr", "place"]), folder / name)


def commit_rows(rows: int) -> int:
    return rows // COMMITS + 1


def locate(table: pa.Table, files: list[Path], base: Path) -> pa.Table:
    """Returns the rows in the order of their files, with where each is stored."""

    def natural(path: Path) -> list[Any]:
        return [(ord("0"), int(s)) if s.isdigit() else (ord(s), 0) for s in re.findall(r"\d+|.", str(path))]

    stored = [
        (row, str(path.relative_to(base)), number)
        for path in sorted(files, key=natural)
        for number, row in enumerate(pq.ParquetFile(path).read(["id"])["id"].to_pylist())
    ]
    rows, names, numbers = zip(*stored, strict=True)
    table = table.take(list(rows)).append_column("filename", pa.array(names))
    return table.append_column("file_row_number", pa.array(numbers))


def write_table(rng: random.Random, source: Path, name: str, layout: str) -> tuple[pa.Table, list[Column]]:
    """Writes a random table below source, and returns its rows in order and its columns."""
    table, columns = make_rows(rng, rng.choice([700, 3000, 5000]), layout == "delta")
    if layout in ("pyarrow", "duckdb"):
        files = [source / f"{name}.parquet"]
        (write_with_pyarrow if layout == "pyarrow" else write_with_duckdb)(rng, table, files[0])
    else:
        table = add_partitions(rng, table, columns)
        if layout == "folder":
            write_folder(rng, table, source / name)
        else:
            for batch in table.to_batches(commit_rows(len(table))):
                deltalake.write_deltalake(source / name, batch, mode="append", partition_by=["yr", "place"])
        files = list((source / name).rglob("*.parquet"))
    table = locate(table, files, source)
    for virtual, kind in (("filename", "text"), ("file_row_number", "int")):
        values = tuple(table[virtual].unique().to_pylist())
        columns.append(Column(virtual, kind, virtual, values, virtual=True))
    return table, columns
