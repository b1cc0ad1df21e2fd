"""data.parquet copies a source's chunks wherever that is safe, and nowhere else."""

# mypy: allow-untyped-defs

import decimal
import io
import pathlib
import random
import struct

import checks
import footers
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
from checks import MOUNT, db, same, write, write_with_duckdb
from outputs import chunks_of, content, encoded_columns, metadata, reads_as
from samples import decimals, flat_values, nested_values, table_of


def check_only_whole_row_groups_are_copied():
    table = pa.table({"id": range(400), "text": [f"row {i}" for i in range(400)]})
    source = write("cut", table, row_group_size=100, compression="zstd")
    for view, rows in (
        ("where/id.between.50,349", table.slice(50, 300)),
        ("offset/99/limit/202", table.slice(99, 202)),
    ):
        reads_as(f"cut/{view}", rows)
        codecs = [chunk.compression for name, chunk, _ in chunks_of(content(f"cut/{view}")) if name == "id"]
        same(codecs, ["SNAPPY", "ZSTD", "ZSTD", "SNAPPY"], view)
        same(encoded_columns(f"cut/{view}", source), ["id", "text"] * 2, view)


def check_required_is_not_copied_as_optional():
    def table(nullable):
        element = pa.field("element", pa.int32(), nullable)
        schema = pa.schema([pa.field("a", pa.int64(), nullable), ("b", pa.int64()), ("c", pa.list_(element))])
        return pa.table({"a": [1, 2, 3], "b": [4, None, 6], "c": [[7], None, [8, 9]]}, schema)

    for name, order in (("strict_first", (False, True)), ("strict_last", (True, False))):
        sources = [
            write(f"{name}/{i}", table(nullable), compression="gzip") for i, nullable in enumerate(order)
        ]
        reads_as(name, pa.concat_tables([table(True)] * 2))
        same(encoded_columns(name, *sources), ["a", "c"], name)


def check_decimals_follow_the_first_file():
    table = table_of(
        {f"d{digits}": (pa.decimal128(digits, 1), decimals(digits, 1)) for digits in (4, 15, 20)}, 20
    )
    db.register("amounts", table)
    as_bytes = write("forms/1", table, compression="gzip")
    as_integers = write_with_duckdb("forms/2", "from amounts", "compression gzip")
    for name, source in (("forms/1", as_bytes), ("forms/2", as_integers)):
        same(encoded_columns(name, source), [], name)
        reads_as(f"{name}/offset/1", table.slice(1))
    reads_as("forms/drop/id", pa.concat_tables([table] * 2).drop_columns("id"))
    same(encoded_columns("forms/drop/id", as_bytes, as_integers), ["d4", "d15", "d20"], "forms")


def check_other_columns_are_encoded_around_the_copies():
    old = pa.table(
        {"n": pa.array([1, 2], pa.int32()), "s": ["a", "b"], "at": pa.array([0, 10**15], pa.timestamp("us"))}
    )
    new = pa.table({"n": [2**40], "s": ["c"], "half": pa.array([1.5]).cast(pa.float16())})
    sources = [
        write("mixed/day=1/a", old, compression="gzip", use_deprecated_int96_timestamps=True),
        write("mixed/day=2/a", new, compression="gzip"),
    ]
    view = "mixed/select/day,n,s,at,half,file_row_number"
    got = pq.read_table(io.BytesIO(content(view)))
    want = {"day": [1, 1, 2], "n": [1, 2, 2**40], "s": ["a", "b", "c"], "at": old["at"].to_pylist() + [None]}
    same(got.to_pydict(), want | {"half": [None, None, 1.5], "file_row_number": [0, 1, 0]}, view)
    reads_as(view, got)
    rest = ["at", "half", "file_row_number"]
    same(encoded_columns(view, *sources), ["day", "n", *rest, "day", *rest], view)
    # Spark assigns a row group to a task by the offset of its first chunk.
    offsets = [chunk.data_page_offset for _, chunk, _ in chunks_of(content(view))]
    same(offsets, sorted(offsets), "the order of the chunks")


def check_codecs_and_page_versions():
    table = table_of(flat_values() | nested_values(), 40)
    forms = [
        (codec, version) for codec in ("none", "snappy", "gzip", "brotli", "zstd", "lz4") for version in "12"
    ]
    sources = [
        write(f"codecs/{i}", table, compression=c, data_page_version=f"{v}.0")
        for i, (c, v) in enumerate(forms)
    ]
    reads_as("codecs", pa.concat_tables([table] * len(forms)))
    same(encoded_columns("codecs", *sources), [], "codecs")


def check_files_of_other_writers():
    names = (
        "bool",
        "int8",
        "uint32",
        "uint64",
        "date",
        "string",
        "binary",
        "decimal9",
        "decimal38",
    )
    table = table_of({name: flat_values()[name] for name in names} | {"list": nested_values()["list"]}, 900)
    table = table.append_column("unique", pa.array(f"row {i}" for i in range(900)))
    table = table.append_column("ratio", pa.array(i / 7 for i in range(900)))
    db.register("sample", table)
    sources = [write_with_duckdb(f"duck{v}", "from sample", f"parquet_version {v}") for v in ("v1", "v2")]
    sources.append(checks.SOURCE / "polars.parquet")
    pl.DataFrame(table).write_parquet(sources[-1])
    for source in sources:
        reads_as(source.stem, table)
        same(encoded_columns(source.stem, source), [], source.stem)


def check_encodings_that_a_reader_lacks_are_not_copied():
    amount = pa.decimal128(9, 2), decimals(9, 2)
    flat = flat_values()
    columns = {
        "delta": (flat["int64"], "DELTA_BINARY_PACKED"),
        "delta_unsigned": (flat["uint32"], "DELTA_BINARY_PACKED"),
        "lengths": (flat["string"], "DELTA_LENGTH_BYTE_ARRAY"),
        "prefixes": (flat["binary"], "DELTA_BYTE_ARRAY"),
        "split": (flat["float32"], "BYTE_STREAM_SPLIT"),
        "runs": (flat["bool"], "RLE"),
        "split_integer": (flat["int32"], "BYTE_STREAM_SPLIT"),
        "split_decimal": (amount, "BYTE_STREAM_SPLIT"),
        "prefixes_fixed": (flat["fixed"], "DELTA_BYTE_ARRAY"),
    }
    table = table_of({name: values for name, (values, _) in columns.items()}, 500)
    encodings = {name: encoding for name, (_, encoding) in columns.items()}
    source = write("encodings", table, compression="gzip", use_dictionary=False, column_encoding=encodings)
    reads_as("encodings", table)
    same(
        encoded_columns("encodings", source),
        ["split_integer", "split_decimal", "prefixes_fixed"],
        "encodings",
    )


def check_deltas_past_32_bits_are_not_copied():
    draw = random.Random(1).randrange
    table = pa.table(
        {
            "hash": pa.array((draw(-(2**31), 2**31) for _ in range(500)), pa.int32()),
            "address": pa.array((draw(2**31, 2**32) for _ in range(500)), pa.uint32()),
            "positive": pa.array((draw(2**31) for _ in range(500)), pa.int32()),
            "long": pa.array((draw(-(2**63), 2**63) for _ in range(500)), pa.int64()),
        }
    )
    db.register("scattered", table)
    source = write_with_duckdb("deltas", "from scattered", "parquet_version v2, compression gzip")
    reads_as("deltas", table)
    same(encoded_columns("deltas", source), ["hash", "address"], "deltas")


def check_writers_with_workarounds_are_not_copied():
    table = pa.table({"s": ["a", "b"]})
    writers = {
        "parquet-mr version 1.6.0": ["s"],
        "parquet-cpp version 1.5.1": ["s"],
        "parquet-mr version 1.13.1": [],
    }
    for i, (writer, encoded) in enumerate(writers.items()):
        source = write(f"writer{i}", table, compression="gzip")
        with footers.edit(source) as footer:
            footer[footers.CREATED_BY][1] = writer.encode()
        same(encoded_columns(f"writer{i}", source), encoded, writer)


def check_metadata_of_dropped_columns_is_gone():
    table = pa.table(
        {"a": [3, 2, 1], "b": ["x", "y", "z"], "at": pa.array([1, 2, 3], pa.timestamp("ms", "+05:00"))}
    )
    table = table.replace_schema_metadata({"pandas": "{}", "org.apache.spark.sql.parquet.row.metadata": "{}"})
    write("annotated", table, sorting_columns=[pq.SortingColumn(0, descending=True)])
    plain = table.replace_schema_metadata()
    for columns, keys in ((["b"], []), (["at", "b"], [b"ARROW:schema"])):
        view = "annotated/select/" + ",".join(columns)
        reads_as(view, plain.select(columns))
        same(list(metadata(view).metadata or {}), keys, f"keys of {view}")
        same(metadata(view).row_group(0).sorting_columns, (), f"sorting columns of {view}")
        orders = footers.items(footers.split(content(view))[1], footers.COLUMN_ORDERS)
        same(len(orders), len(columns), f"column orders of {view}")


def check_absent_dictionary_offsets_stay_absent():
    table = pa.table(
        {"pad": [0] * 4, "plain": [1, 2, 3, 4], "zero": [5, 6, 7, 8], "undeclared": ["a", "b", "a", "b"]}
    )
    source = write("offsets", table, use_dictionary=["undeclared"], compression="gzip")
    with footers.edit(source) as footer:
        footers.chunks(footer, 2)[0][footers.DICTIONARY_OFFSET] = [footers.I64, 0]
        undeclared = footers.chunks(footer, 3)[0]
        undeclared[footers.DATA_OFFSET] = undeclared.pop(footers.DICTIONARY_OFFSET)
    view = "offsets/drop/pad"
    reads_as(view, table.drop_columns("pad"))
    same(encoded_columns(view, source), [], view)
    footer = footers.split(content(view))[1]
    assert not any(footers.DICTIONARY_OFFSET in footers.chunks(footer, leaf)[0] for leaf in range(3))


def check_only_trusted_statistics_are_carried():
    amounts = pa.array([decimal.Decimal(1), decimal.Decimal(200)], pa.decimal128(4, 0))
    table = pa.table({"n": [1, None], "s": ["a", "é"], "d": amounts, "x": [1.0, 7.0], "upside": [1, 9]})
    source = write("untrusted", table, compression="gzip")
    one, nine = struct.pack("<q", 1), struct.pack("<q", 9)
    wrong = [
        {footers.MIN: one, footers.MAX: one},
        {footers.LEGACY_MIN: "é".encode(), footers.LEGACY_MAX: b"a"},
        {footers.LEGACY_MIN: b"\0\xc8", footers.LEGACY_MAX: b"\0\1"},
        {footers.MIN: struct.pack("<d", 1), footers.MAX: struct.pack("<d", float("nan"))},
        {footers.MIN: nine, footers.MAX: one},
    ]
    with footers.edit(source) as footer:
        for leaf, statistics in enumerate(wrong):
            footers.set_statistics(footers.chunks(footer, leaf)[0], statistics)
    same(encoded_columns("untrusted", source), [], "columns that were encoded")
    path = MOUNT / "untrusted/data.parquet"
    written = db.sql(
        f"select stats_min, stats_max_value, stats_null_count from parquet_metadata('{path}')"
    ).fetchall()
    same(written, [("1", "1", None)] + [(None, None, None)] * 4, "statistics")
    same(db.sql(f"select s from '{path}' where n is null").fetchall(), [("é",)], "DuckDB's n IS NULL")
    same(
        pl.scan_parquet(path).filter(pl.col("n").is_null()).collect()["s"].to_list(), ["é"], "Polars' is_null"
    )


def check_row_count_is_the_true_one():
    with footers.edit(write("miscounted", pa.table({"n": [1, 2, 3]}))) as footer:
        footer[footers.NUM_ROWS][1] = 0
    same(metadata("miscounted").num_rows, 3, "rows in the footer")
    reads_as("miscounted", pa.table({"n": [1, 2, 3]}))


def bytes_read_by_daemon():
    return int(pathlib.Path(f"/proc/{checks.DAEMON}/io").read_text().split()[1])


def check_a_client_pays_only_for_what_it_reads():
    rows, noise = 400_000, random.Random(1).randbytes
    columns = {
        f"c{i}": pa.Array.from_buffers(pa.int64(), rows, [None, pa.py_buffer(noise(8 * rows))])
        for i in range(10)
    }
    write("broad/part=1/a", pa.table(columns), use_dictionary=False, row_group_size=rows // 2)
    path, column_bytes = MOUNT / "broad/drop/c0/data.parquet", 8 * rows
    start = bytes_read_by_daemon()
    assert path.stat().st_size > 9 * column_bytes
    assert bytes_read_by_daemon() - start < column_bytes / 10, "the size took more than the footer"
    assert pq.ParquetFile(path).read(["c5"])["c5"].combine_chunks().equals(columns["c5"])
    assert column_bytes <= bytes_read_by_daemon() - start < 2 * column_bytes, bytes_read_by_daemon() - start


checks.run(globals())
