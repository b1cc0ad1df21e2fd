"""The tables of the suite shapes, which are small on disk or in rows, and large once decoded."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

MIB = 1 << 20
Writer = Callable[[Path, float], None]


def scaled(rows: int, scale: float) -> int:
    return max(1, round(rows * scale))


def write_texts(out: Path, sizes: list[int], group_rows: int) -> None:
    """Texts that compress well. A page ends after each large one."""
    random = np.random.default_rng(1)
    texts = [random.bytes(min(size, 4096) // 2).hex() * max(size // 4096, 1) for size in sizes]
    table = pa.table({"id": np.arange(len(texts)), "text": pa.array(texts, pa.large_string())})
    pq.write_table(
        table,
        out,
        row_group_size=group_rows,
        write_batch_size=1,
        use_dictionary=False,
        write_statistics=False,
        compression="zstd",
    )


def repeated_string(out: Path, scale: float) -> None:
    rows, text = scaled(700, scale), np.random.default_rng(1).bytes(450_000).hex()
    body = pa.DictionaryArray.from_arrays(np.zeros(rows, "int32"), [text])
    table = pa.table({"id": np.arange(rows), "doc": pa.StructArray.from_arrays([body], ["body"])})
    pq.write_table(table, out, store_schema=False, write_statistics=False)


def huge_values(out: Path, scale: float) -> None:
    write_texts(out, [16 * MIB] * scaled(24, scale), group_rows=4)


def uneven_values(out: Path, scale: float) -> None:
    sizes = [2] * 1000 + [2 * MIB] * scaled(100, scale) + [2] * scaled(200_000, scale)
    write_texts(out, sizes, group_rows=len(sizes))


def large_values(out: Path, scale: float) -> None:
    write_texts(out, [MIB] * scaled(200, scale), group_rows=100)


def wide(out: Path, scale: float) -> None:
    random, rows = np.random.default_rng(1), scaled(4000, scale)
    pq.write_table(pa.table({f"c{n}": random.integers(0, 1000, rows) for n in range(3000)}), out)


def one_row_group(out: Path, scale: float) -> None:
    """DuckDB writes a page for each column, or for each 100 MB of one."""
    rows = scaled(5_000_000, scale)
    name = "repeat('name-', 12) || range % 1000"
    query = f"select range as id, hash(range) as h, {name} as name from range({rows})"
    with duckdb.connect(config={"autoinstall_known_extensions": False}) as connection:
        connection.sql(query).write_parquet(str(out), compression="zstd", row_group_size=rows)


def once_and_tenfold(write: Writer, out: Path, scale: float) -> None:
    """A folder with two tables: one file, and a folder of ten links to it."""
    (out / "tenfold").mkdir(parents=True)
    write(out / "once.parquet", scale)
    for copy in range(10):
        (out / "tenfold" / f"{copy}.parquet").hardlink_to(out / "once.parquet")


TABLES: dict[str, Writer] = {
    write.__name__: partial(once_and_tenfold, write)
    for write in (repeated_string, huge_values, uneven_values, large_values, wide, one_row_group)
}
