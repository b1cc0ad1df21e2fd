"""data.parquet keeps every type and value, and describes them truly."""

# mypy: allow-untyped-defs

import io
import math
import random
import subprocess

import checks
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from checks import MOUNT, db, same, write, write_with_duckdb
from outputs import chunks_of, content, encoded_columns, metadata, reads_as, row_group_sizes
from samples import arrow_values, decimals, flat_values, nested_values, table_of


def round_trip(name, table, uncopied=(), **options):
    """Checks the table copied, partly copied, encoded from the source's pages, sorted and empty."""
    source = write(name, table, row_group_size=table.num_rows // 3, compression="zstd", **options)
    reads_as(name, table)
    same(encoded_columns(name, source), list(uncopied) * 3, f"columns of {name} that were not copied")
    reads_as(f"{name}/where/id.ge.7", table.slice(7))
    reads_as(f"{name}/order/id.desc", table.take(list(reversed(range(table.num_rows)))))
    reads_as(f"{name}/where/id.lt.0", table.slice(0, 0))


def check_flat_types():
    round_trip("flat", table_of(flat_values(), 300))
    round_trip("required", table_of(flat_values(), 300, nulls=False), use_dictionary=False)


def check_nested_types():
    round_trip("nested", table_of(nested_values(), 6600))


def check_zones_and_durations():
    round_trip("zoned", table_of(flat_values() | nested_values() | arrow_values(), 90))


def check_zones_that_polars_refuses_become_utc():
    write("india", pa.table({"at": pa.array([5], pa.timestamp("ms", "+05:30"))}))
    reads_as("india", pa.table({"at": pa.array([5], pa.timestamp("ms", "UTC"))}))


def check_columns_of_only_nulls():
    columns = {"typed": (pa.int32(), []), "text": (pa.string(), []), "untyped": (pa.null(), [])}
    columns["list"] = pa.list_(pa.null()), [[], [None]]
    round_trip("nothing", table_of(columns, 30), uncopied=["untyped", "list"])


def check_decimals_of_76_digits():
    table = table_of({"huge": (pa.decimal256(76, 5), decimals(76, 5))}, 50)
    write("huge", table)
    assert pq.read_table(io.BytesIO(content("huge/offset/1"))).equals(table.slice(1))


def check_intervals():
    gap = "to_months(range::int) + to_days(2) + to_milliseconds(range)"
    query = f"select range as id, {gap} as gap from range(9)"
    write_with_duckdb("gaps", query)
    for view, first in (("gaps", 0), ("gaps/offset/1", 1)):
        path = MOUNT / view / "data.parquet"
        same(db.sql(f"from '{path}'").fetchall(), db.sql(query).fetchall()[first:], view)
        same(pl.read_parquet(path)["gap"].to_list(), pq.read_table(path)["gap"].to_pylist(), view)


def check_statistics_equal_pyarrows():
    columns = {
        name: column for name, column in flat_values().items() if name not in ("nan", "string", "binary")
    }
    table = table_of(columns | nested_values(), 400)
    write("described", table, row_group_size=100)
    for view, rows in (("described", table), ("described/offset/1/rowgroup/100", table.slice(1))):
        reference = write("_described", rows, row_group_size=100).read_bytes()
        for (name, got, _), (_, want, _) in zip(chunks_of(content(view)), chunks_of(reference), strict=True):
            got, want = got.statistics, want.statistics
            same((got.min_raw, got.max_raw), (want.min_raw, want.max_raw), f"bounds of {name} in {view}")
            # For a required field inside a list, pyarrow counts only some of the absent values.
            if name not in ("strict_list", "structs", "map", "deep_map"):
                same(got.null_count, want.null_count, f"nulls of {name} in {view}")


def check_long_bounds_are_cut_outwards():
    texts = {
        "ascii": ["b" * 999, "y" * 999],
        "wide": ["語" * 999] * 2,
        "last": ["a", "b" + "\U0010ffff" * 99],
    }
    write("long", pa.table({"id": [0, 1]} | texts | {"bytes": [b"\0" * 999, b"\1" + b"\xff" * 999]}))
    view = "long/order/id.desc"
    rows = pq.read_table(io.BytesIO(content(view)))
    for name, chunk, _ in list(chunks_of(content(view)))[1:]:
        values = rows[name].to_pylist()
        assert chunk.statistics.min <= min(values) and max(values) < chunk.statistics.max, name
        assert len(chunk.statistics.max_raw) <= 260, name
    exact = db.sql(f"select max_is_exact from parquet_metadata('{MOUNT / view}/data.parquet')").fetchall()
    same(exact, [(True,)] + [(False,)] * 4, "which maxima are exact")


def check_nan_is_not_hidden_behind_bounds():
    write("with_nan", pa.table({"x": [0.0, 1.0, math.nan, 2.0]}))
    same(
        db.sql(f"from '{MOUNT}/with_nan/offset/1/data.parquet' where x > 5").fetchall(),
        [(math.nan,)],
        "x > 5",
    )


def check_distinct_counts():
    write_with_duckdb("keys", "select range % 7 as k, 'v' || range % 3 as v from range(5000)")
    for view, want in (("keys", [7, 3]), ("keys/where/k.lt.4", [4, 3]), ("keys/order/k", [7, 3])):
        counts = db.sql(f"select stats_distinct_count from parquet_metadata('{MOUNT / view}/data.parquet')")
        same([count for (count,) in counts.fetchall()], want, view)


def check_dictionaries_come_and_go():
    rows, pick = 200_000, random.Random(1).randrange
    table = pa.table(
        {
            "id": range(rows),
            "few": [f"city {pick(300)}" for _ in range(rows)],
            "unique": [f"{pick(2**60):x}" for _ in range(rows)],
            "few_at_first": [f"{pick(9 if i < 70_000 else 2**90):030x}" for i in range(rows)],
            "null_at_first": [None if i < 70_000 else pick(5) for i in range(rows)],
            "long_then_many": [
                f"{pick(2 if i < 9000 else 2**90):0300x}" if i < 15_000 else None for i in range(rows)
            ],
        }
    )
    source = write("varied", table, row_group_size=50_000)
    view = f"varied/order/id/rowgroup/{rows}"
    path = MOUNT / view / "data.parquet"
    assert pq.read_table(path).equals(table)
    assert pl.read_parquet(path).equals(pl.from_arrow(table))
    assert pq.read_table(MOUNT / "varied/offset/1/rowgroup/150000/data.parquet").equals(table.slice(1))
    same(db.sql(f"from '{path}' except from '{source}'").fetchall(), [], "rows that only the copy has")
    has_dictionary = {name: chunk.has_dictionary_page for name, chunk, _ in chunks_of(content(view))}
    assert has_dictionary["few"] and has_dictionary["few_at_first"] and not has_dictionary["unique"]
    assert len(content(view)) < 1.05 * source.stat().st_size


def check_regrouping():
    table = table_of({"n": (pa.int32(), [1, 2, 3])} | nested_values(), 1000)
    source = write("grouped", table, row_group_size=300, compression="zstd")
    odd = table.filter(pc.field("n") != 2)
    for size in (7, 300, 450, 1000, 5000):
        for view, rows in (("grouped", table), ("grouped/where/n.ne.2", odd)):
            view += f"/rowgroup/{size}"
            full, rest = divmod(rows.num_rows, size)
            same(row_group_sizes(view), [size] * full + [rest] * (rest > 0), view)
            assert pq.read_table(io.BytesIO(content(view))).equals(rows), view
    same(encoded_columns("grouped/rowgroup/300", source), [], "columns that were encoded")


def check_row_groups_with_no_match_are_left_out():
    write("sparse", pa.table({"n": [1, 9, 1, 5, 1, 9]}), row_group_size=2, use_dictionary=False)
    same(row_group_sizes("sparse/where/n.eq.5"), [1], "row groups")
    same(metadata("sparse/where/n.eq.4").num_rows, 0, "rows")


def check_too_many_row_groups_are_refused():
    write_with_duckdb("tall", "select 1 as a, 2 as b, 3 as c from range(1500000)", "row_group_size 1500000")
    assert "rowgroup/N" in checks.error_of("tall/rowgroup/1/data.parquet")


def check_bytes_do_not_depend_on_the_mount():
    write("steady", table_of(flat_values() | nested_values(), 5000), row_group_size=700)
    for view in ("steady/where/int8.ne.0", "steady/where/bool.eq.true/rowgroup/999"):
        command = ["prunefs", "cat", "--threads=1", checks.SOURCE, f"{view}/data.parquet"]
        assert subprocess.run(command, capture_output=True, check=True).stdout == content(view), view


checks.run(globals())
