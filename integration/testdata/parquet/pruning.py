"""Files whose metadata has misled other readers give the right rows, and good metadata is used."""

# mypy: allow-untyped-defs

import datetime
import decimal
import json
import math
import random
import struct

import checks
import footers
import pyarrow as pa
import pyarrow.parquet as pq
from checks import SOURCE, analyze, db, error_of, kept, same, text, write, write_with_duckdb
from footers import LEGACY_MAX, LEGACY_MIN, MAX, MIN, NULL_COUNT


def rows_of(view):
    return [json.loads(line) for line in text(f"{view}/data.jsonl").splitlines()]


def agrees(name, rows, *predicates):
    """Compares filters with DuckDB's on a table in memory, which no Parquet statistic can mislead."""
    db.register("lent", rows)
    db.sql("create or replace table oracle as from lent")
    for predicate in predicates:
        for sql in (predicate, f"not ({predicate})"):
            want = [n for (n,) in db.sql(f"select id from oracle where {sql} order by id").fetchall()]
            view = f"{name}/where/{sql}"
            same(sorted(row["id"] for row in rows_of(f"{view}/select/id")), want, view)
            same(int(text(f"{view}/count")), len(want), f"count of {view}")


def crafted(name, values, statistics, *, orders=True, **options):
    """Writes columns id and x in one row group, with the given statistics for x."""
    table = pa.table({"id": range(len(values)), "x": values})
    with footers.edit(write(name, table, use_dictionary=False, **options)) as footer:
        footers.set_statistics(footers.chunks(footer, 1)[0], statistics)
        if not orders:
            del footer[footers.COLUMN_ORDERS]
    return table


def extremes(name):
    return list(rows_of(f"{name}/agg/min.x,max.x,count.x")[0].values())


def check_nan_outside_the_bounds():
    table = pa.table({"id": range(8), "x": [1.0, math.nan, 1.0, 1.0, math.nan, math.nan, 0.0, -0.0]})
    pages = {"write_page_index": True, "data_page_size": 1, "write_batch_size": 2, "use_dictionary": False}
    for name, options in (("nan_groups", {"row_group_size": 2}), ("nan_pages", pages)):
        write(name, table, **options)
        agrees(
            name,
            table,
            "x > 5",
            "x == 1",
            "x <= 1",
            "x == 'nan'",
            "x in (0, 7)",
            "x >= 0",
            "x between 1 and 1",
        )
        same(extremes(name)[1:], ["NaN", 8], name)


def check_nan_as_a_bound():
    nan, one, seven = (struct.pack("<d", x) for x in (math.nan, 1, 7))
    for i, bounds in enumerate(({MIN: one, MAX: nan}, {MIN: nan, MAX: seven}, {MIN: nan, MAX: nan})):
        table = crafted(f"nan_bound{i}", [1.0, math.nan, 7.0, -3.0], bounds | {NULL_COUNT: 0})
        agrees(f"nan_bound{i}", table, "x > 5", "x < 0", "x == 7")


def check_deprecated_bounds_in_signed_order():
    amounts = pa.array(map(decimal.Decimal, (1, 100, 200)), pa.decimal128(4, 0))
    cases = {
        "unsigned": (pa.array([1, 5, 2**32 - 1], pa.uint32()), b"\xff" * 4, b"\5\0\0\0", ["x > 9", "x == 1"]),
        "decimal": (amounts, b"\0\xc8", b"\0\x64", ["x == 1", "x > 150"]),
        "text": (["aa", "az", "aé", "b"], "aé".encode(), b"b", ["x == 'aa'", "x < 'az'"]),
    }
    for name, (values, low, high, predicates) in cases.items():
        for orders in (False, True):
            statistics = {LEGACY_MIN: low, LEGACY_MAX: high, NULL_COUNT: 0}
            agrees(
                f"{name}{orders}", crafted(f"{name}{orders}", values, statistics, orders=orders), *predicates
            )
    same(extremes("unsignedFalse"), [1, 2**32 - 1, 3], "unsigned extremes")


def check_int96_bounds():
    days = [
        datetime.datetime.fromisoformat(t)
        for t in ("1999-01-01T05:00", "2020-01-01T01:00", "2030-01-01T03:00")
    ]
    low, high = (struct.pack("<qi", t.hour * 3600 * 10**9, t.toordinal() + 1721425) for t in days[1:])
    table = crafted("int96", days, {MIN: low, MAX: high, NULL_COUNT: 0}, use_deprecated_int96_timestamps=True)
    agrees("int96", table, "x < '2000-01-01 00:00:00'")
    same(extremes("int96")[0], "1999-01-01T05:00:00", "least time")


def check_float16_bounds():
    values = pa.array([1.0, 1.5, -2.0, 1.0009765625], pa.float32())
    halves = sorted(struct.pack("<e", x) for x in values.to_pylist())
    crafted("half", values.cast(pa.float16()), {MIN: halves[0], MAX: halves[-1], NULL_COUNT: 0})
    agrees("half", pa.table({"id": range(4), "x": values}), "x < 0", "x > 1.25")


def check_min_above_max():
    table = crafted(
        "upside", [1, 5, 9], {MIN: struct.pack("<q", 9), MAX: struct.pack("<q", 1), NULL_COUNT: 0}
    )
    agrees("upside", table, "x == 5", "x < 3", "x >= 9")
    same(extremes("upside"), [1, 9, 3], "extremes")


def check_truncated_strings():
    for i, high in enumerate((b"abd", b"abc")):
        table = crafted(f"cut{i}", ["abc1", "abc2"], {MIN: b"abc", MAX: high, NULL_COUNT: 0})
        agrees(f"cut{i}", table, "x == 'abc'", "x == 'abc2'", "x > 'abc1'", "x <= 'abc'", "x like 'abc2%'")
        same(extremes(f"cut{i}"), ["abc1", "abc2", 2], "extremes")
        same([row["x"] for row in rows_of(f"cut{i}/group/x")], ["abc1", "abc2"], "groups")


def check_absent_null_count():
    seven = struct.pack("<q", 7)
    table = crafted("uncounted", [7, None, 7], {MIN: seven, MAX: seven})
    agrees("uncounted", table, "x is null", "x == 7", "x > 0")
    same(extremes("uncounted"), [7, 7, 2], "extremes")


def check_bloom_filters_are_probed_with_stored_bytes():
    cases = {
        "tinyint": ("-128", "-3", "127"),
        "usmallint": ("0", "40000", "65535"),
        "uinteger": ("0", "3000000000", "4294967295"),
        "ubigint": ("0", "9223372036854775809", "18446744073709551615"),
        "float": ("-1", "0.5", "9"),
        "double": ("-1", "-0.0", "nan"),
        "decimal(4,1)": ("-9.5", "-1.5", "9.5"),
        "decimal(15,2)": ("-9.5", "-1.25", "9.5"),
        "date": ("1900-01-01", "1969-12-31", "2020-01-01"),
        "timestamp_ms": ("1900-01-01 00:00:00", "1969-12-31 23:59:59.5", "2020-01-01 00:00:00"),
        "uuid": tuple(f"{digit}0000000-0000-0000-0000-000000000001" for digit in "08f"),
        "varchar": ("", "é", "語"),
    }
    for i, (kind, values) in enumerate(cases.items()):
        query = f"select range as id, {list(values)}[range % 3 + 1]::{kind} as x from range(300)"
        source = write_with_duckdb(f"bloom{i}", query)
        with footers.edit(source) as footer:
            assert 14 in footers.chunks(footer, 1)[0], f"DuckDB wrote no bloom filter for {kind}"
        predicates = [f"x == '{value}'" for value in values] + [f"x in ('{values[1]}', '{values[2]}')"]
        agrees(f"bloom{i}", db.sql(query), *predicates, *["x == 0"] * (kind == "double"))
    same(
        kept(analyze("bloom0/where/x.eq.5"), "rows scanned"), 0, "rows scanned for a value that is not there"
    )


def check_bloom_filters_of_narrower_files():
    for i, (narrow, wide) in enumerate(
        (("integer", "bigint"), ("float", "double"), ("decimal(4,1)", "decimal(20,3)"))
    ):
        query = "select range as id, (range % 3 - 1)::{} as x from range({}, {})"
        write_with_duckdb(f"widened{i}/1", query.format(narrow, 0, 300))
        write_with_duckdb(f"widened{i}/2", query.format(wide, 300, 600))
        agrees(f"widened{i}", db.sql(query.format(wide, 0, 600)), "x == -1", "x in (0, 1)", "x == 4294967297")


def check_empty_row_groups_and_wrong_totals():
    table = pa.table({"id": range(4), "x": [5, 6, None, 8]})
    for total in (0, 4, 3):
        path = SOURCE / f"holes{total}.parquet"
        with pq.ParquetWriter(path, table.schema) as writer:
            for start, rows in ((0, 0), (0, 2), (2, 0), (2, 2), (4, 0)):
                writer.write_table(table.slice(start, rows))
        with footers.edit(path) as footer:
            same(len(footers.items(footer, footers.ROW_GROUPS)), 5, "row groups written")
            footer[footers.NUM_ROWS][1] = total
        agrees(path.stem, table, "x > 5", "x is null", "id >= 0")
        same(text(f"{path.stem}/count"), "4\n", "count")
        same(extremes(path.stem), [5, 8, 3], "extremes")
        same(rows_of(f"{path.stem}/select/file_row_number/offset/3"), [{"file_row_number": 3}], "last row")
        same(
            pq.read_table(checks.MOUNT / path.stem / "data.parquet").to_pydict(),
            table.to_pydict(),
            "the copy",
        )


def partitioned(name, folders):
    """Returns the type and values of column k in a table with one row in each folder."""
    for i, folder in enumerate(folders):
        write(f"{name}/k={folder}/a", pa.table({"id": [i]}))
    return text(f"{name}/schema.csv").splitlines()[-1].split(",")[1], [
        row["k"] for row in rows_of(f"{name}/order/id")
    ]


def check_folder_values():
    folders = ["a%20b", "a+b", "a%2520b", "__HIVE_DEFAULT_PARTITION__", "NULL", "x%2Fy%3Dz"]
    values = ["a b", "a+b", "a%20b", None, "NULL", "x/y=z"]
    same(partitioned("spelled", folders), ("string", values), "values")
    table = pa.table({"id": range(len(values)), "k": values})
    agrees("spelled", table, "k is null", "k == 'NULL'", "k == 'a b'", "k == 'a+b'", "k == 'a%20b'")


def check_folder_types():
    kind, values = partitioned("numbers", ["4", "-10", "__HIVE_DEFAULT_PARTITION__"])
    same((kind[:3], values), ("int", [4, -10, None]), "numbers")
    same(partitioned("days", ["2026-01-31"]), ("date", ["2026-01-31"]), "days")
    for i, folders in enumerate(
        (["04", "11"], ["+4"], ["-0"], ["1e3"], ["2026-1-31"], ["2026-02-30"], ["9" * 20, "a"])
    ):
        same(partitioned(f"texts{i}", folders), ("string", folders), "text")


def check_files_with_differing_columns():
    first = pa.table({"id": [0], "n": pa.array([-1], pa.int32()), "gone": ["x"], "s": [{"a": 1}]})
    second = pa.table({"s": [{"b": "y", "a": 2}], "added": [1.5], "n": [2**40], "id": [1]})
    write("evolved/1", first)
    write("evolved/2", second)
    united = pa.concat_tables([first, second], promote_options="permissive")
    same(rows_of("evolved"), united.to_pylist(), "rows")
    agrees(
        "evolved",
        united,
        "gone is null",
        "added > 1",
        "n > 2147483647",
        "n == 4294967295",
        "s.b is null",
        "s.a == 2",
    )


def check_columns_that_cannot_be_united():
    for i, values in enumerate((["one"], [0.5], pa.array([0], pa.timestamp("us")))):
        write(f"clash{i}/left", pa.table({"amount": [2**62 + 1]}))
        write(f"clash{i}/right", pa.table({"amount": values}))
        message = error_of(f"clash{i}/data.csv")
        # An integer and a double do unite, so there the fault is the one value's.
        cause = str(2**62 + 1) if values == [0.5] else "right.parquet"
        assert all(word in message for word in ("left.parquet", "amount", cause)), message


def check_sorting_lets_a_filter_skip():
    rows, delay = 100_000, random.Random(1).expovariate
    table = pa.table({"id": range(rows), "dep_delay": [int(delay(1 / 30)) for _ in range(rows)]})
    write("unsorted", table, row_group_size=5000)
    write("sorted", table.sort_by("dep_delay"), row_group_size=5000)
    write(
        "paged",
        table.sort_by("dep_delay"),
        write_page_index=True,
        max_rows_per_page=2000,
        use_dictionary=False,
    )
    (SOURCE / "resorted.parquet").write_bytes(
        (checks.MOUNT / "unsorted/order/dep_delay/rowgroup/5000/data.parquet").read_bytes()
    )
    late = sum(minutes > 100 for minutes in table["dep_delay"].to_pylist())
    for name in ("unsorted", "sorted", "paged", "resorted"):
        report = analyze(f"{name}/where/dep_delay.gt.100")
        same(int(report["rows returned"]), late, f"rows from {name}")
        scanned = kept(report, "rows scanned")
        assert scanned == rows if name == "unsorted" else late <= scanned <= rows / 10, (name, scanned)


def check_two_columns_cost_only_their_chunks():
    number = random.Random(1).randrange
    table = pa.table({f"c{i}": [number(2**60) for _ in range(20_000)] for i in range(30)})
    footer = pq.read_metadata(write("wide", table, row_group_size=10_000))
    needed = sum(footer.row_group(g).column(c).total_compressed_size for g in range(2) for c in (3, 17))
    text("wide/schema.csv")
    report = analyze("wide/select/c3,c17")
    same(report["columns"], "2/30", "columns")
    assert needed <= kept(report, "bytes read") <= 1.01 * needed, (report, needed)


checks.run(globals())
