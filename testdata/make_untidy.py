"""Write testdata/untidy: tiny tables with drifting columns, faulty writers and Spark's habits.

Run `python3 testdata/make_untidy.py` with duckdb, polars, pyarrow and fastparquet installed. All of the
data is synthetic. What each table must read as is in integration/testdata/untidy/.
"""

import datetime as dt
import json
import math
import shutil
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from decimal import Decimal
from pathlib import Path
from typing import Any

import duckdb
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
from fastparquet.cencoding import ThriftObject, from_buffer

ROOT = Path(__file__).parent / "untidy"
NOON = dt.datetime(2025, 6, 1, 12)


def write(name: str, options: dict[str, Any] | None = None, /, **columns: Any) -> Path:
    """Writes one file. The option `keys` is its key-value metadata."""
    settings = {"store_schema": False, "compression": "none"} | (options or {})
    keys, table, path = settings.pop("keys", {}), pa.table(columns), ROOT / f"{name}.parquet"
    path.parent.mkdir(parents=True, exist_ok=True)
    with pq.ParquetWriter(path, table.schema, **settings) as out:
        out.write(table)
        out.add_key_value_metadata(keys)
    return path


@contextmanager
def footer_of(path: Path) -> Iterator[ThriftObject]:
    """Lends a file's footer, and writes it back."""
    content = path.read_bytes()
    (length,) = struct.unpack_from("<I", content, len(content) - 8)
    footer = from_buffer(content[-8 - length : -8], "FileMetaData")
    yield footer
    changed = bytes(footer.to_bytes())
    path.write_bytes(content[: -8 - length] + changed + struct.pack("<I4s", len(changed), b"PAR1"))


def falsify(path: Path, writer: str, **lies: Any) -> None:
    """Gives the file another writer, and its last column other statistics."""
    with footer_of(path) as footer:
        footer.created_by = writer
        for chunk in footer.row_groups[0].columns:
            statistics = chunk.meta_data.statistics
            for newer_field in (7, 8):
                statistics.contents.pop(newer_field, None)
        for field, value in lies.items():
            setattr(statistics, field, value)


def nulls(kind: pa.DataType) -> pa.Array:
    return pa.nulls(1, kind)


def numbers() -> None:
    write("floats/1", id=[1, 2], x=pa.array([7, 2**60], pa.uint64()), deep=[[{"v": 1}], []])
    write("floats/2", id=[3], x=pa.array([0.5], pa.float32()), deep=[[{"v": 2.5}]])
    write("floats/3", id=[4], x=[Decimal("0.10")], deep=[[{"v": Decimal("1234567890123456.5")}]])
    write("inexact/1", id=[1, 2], n=[1, -(2**53) - 1], d=[Decimal(1), Decimal("0.12345678901234567891")])
    write("inexact/2", id=[3], n=[1.5], d=[1.5])

    huge = [-(2**255), 25 * 10**36, 2**255 - 1]
    raw = pa.py_buffer(b"".join(n.to_bytes(32, "little", signed=True) for n in huge))
    wide = pa.Array.from_buffers(pa.decimal256(76, 38), len(huge), [None, raw])
    with footer_of(write("bignumeric", id=[1, 2, 3], n=wide)) as footer:
        footer.schema[-1].precision = 77
        footer.schema[-1].logicalType.DECIMAL.precision = 77


def guessed_types() -> None:
    record = pa.struct({"a": pa.int32()})
    write(
        "guessed/1",
        id=[1],
        big=nulls(pa.float64()),
        tags=nulls(pa.int32()),
        name=nulls(record),
        kept=nulls(pa.float64()),
    )
    write("guessed/2", id=[2], big=[2**60 + 1], tags=[["x"]], name=["n"], kept=pa.array([4], pa.int32()))
    write(
        "guessed/3",
        id=pa.array([], pa.string()),
        big=pa.array([], pa.bool_()),
        kept=pa.array([], pa.string()),
    )
    write("guessed/4", id=[4], tags=pa.array([[]], pa.list_(pa.int32())))

    falsify(
        write("false_nulls/1", x=[1]),
        "a script",
        null_count=1,
        min=None,
        max=None,
        min_value=None,
        max_value=None,
    )
    write("false_nulls/2", x=["one"])

    write("clash/1", id=[1], zip=[1234], s=[{"ok": 1, "bad": True}], shape=[[1]])
    write("clash/2", id=[2], zip=["N1"], s=[{"ok": 2, "bad": "no"}], shape=[{"a": 1}])


def spellings() -> None:
    write("case/1", Fee=[1], s=[{"Größe": 1}])
    write("case/2", S=[{"GRÖßE": 2}], FEE=[2.5])
    write("twins/1", v=[1], s=[{"k": 1}])
    write("twins/2", V=[2], s=[{"k": 2, "K": 3}])
    write("twins/3", v=[3], V=[4], s=[{"K": 4}])


def times() -> None:
    int96 = {"use_deprecated_int96_timestamps": True}
    write("int96/1", int96, at=[[NOON]])
    write(
        "int96/2", {"store_schema": True}, at=pa.array([[NOON]], pa.list_(pa.timestamp("ns", "Asia/Tokyo")))
    )

    nanos = pa.timestamp("ns")
    write(
        "far/1",
        id=[1, 2],
        ends=pa.array([NOON, NOON], nanos),
        fine=pa.array([0, 1001], nanos),
        near=pa.array([1, 2], nanos),
    )
    write("far/2", id=[3], ends=[dt.date(9999, 12, 31)], fine=[dt.datetime(1, 1, 1)], near=[NOON])


def spark_keys(version: str, **flags: str) -> dict[str, Any]:
    return {
        "keys": {f"org.apache.spark.{key}": value for key, value in (flags | {"version": version}).items()}
    }


def legacy_calendar() -> None:
    # The Julian 0001-01-01, 1000-02-29, 1000-03-01 and 1582-10-04, and the Gregorian 1850-01-01.
    days = [-719164, -354221, -354220, -141428, -43829]
    hours = [23, 23, 1, 12, 0]
    millis = [(24 * day + hour) * 3_600_000 for day, hour in zip(days, hours, strict=True)]
    columns = {
        "day": pa.array(days, pa.date32()),
        "at": pa.array(millis, pa.timestamp("ms", "UTC")),
        "local": pa.array(millis, pa.timestamp("ms")),
    }
    write("julian/spark2", spark_keys("2.4.8"), **columns)
    write("julian/zoned", spark_keys("3.5.0", legacyDateTime="", timeZone="Europe/Oslo"), **columns)
    write("julian/leap", spark_keys("2.4.8"), at=columns["at"][1:3])
    write(
        "julian/nested",
        spark_keys("3.3.0", legacyDateTime=""),
        days=pa.array([days[:1]], pa.list_(pa.date32())),
    )
    int96 = {"use_deprecated_int96_timestamps": True}
    for name, keys in (
        ("3_0", spark_keys("3.0.3")),
        ("flagged", spark_keys("4.0.0", legacyINT96="")),
        ("3_1", spark_keys("3.1.0")),
    ):
        write(f"julian/int96_{name}", int96 | keys, day=columns["day"][:1], at=columns["local"][:1])


def faulty_writers() -> None:
    """In each, `x` has wrong statistics, and the other columns have right ones."""
    words, low = ["b", "y"], {"max_value": b"c", "max": None}
    categories = pa.array(words).dictionary_encode()
    falsify(
        write("writers/arrow_11", {"store_schema": True}, plain=words, x=categories),
        "parquet-cpp-arrow version 11.0.0",
        **low,
    )
    falsify(write("writers/arrow_no_schema", x=categories), "parquet-cpp version 1.5.1-SNAPSHOT", **low)
    falsify(write("writers/arrow_5", x=["b", None]), "parquet-cpp-arrow version 5.0.0", null_count=0)
    falsify(write("writers/xitongsys", x=["b", None]), "parquet-go version latest", null_count=0)
    falsify(
        write("writers/unknown", x=[1, 900, None]), "a script", null_count=0, max_value=struct.pack("<q", 2)
    )

    path = write("writers/julia", {"write_page_checksum": True, "use_dictionary": False}, x=[5])
    content = path.read_bytes()
    page = from_buffer(content[4:], "PageHeader")
    header = bytes(page.to_bytes())
    page.crc = 0
    shorter = bytes(page.to_bytes())
    path.write_bytes(content.replace(header, shorter, 1))
    with footer_of(path) as footer:
        footer.created_by = "Parquet.jl 0.8.4"
        footer.row_groups[0].columns[0].meta_data.total_compressed_size -= len(header) - len(shorter)


def polars_pages() -> None:
    """Polars 1.44 itself, which misstates both columns when it merges the statistics of their pages."""
    rows = range(16)
    columns = {
        "score": [math.nan, 100.5] + [n / 4 for n in rows[2:]],
        "tag": [None if n % 4 == 0 else "a" for n in rows],
    }
    pl.DataFrame(columns).write_parquet(ROOT / "writers/polars.parquet", data_page_size=64)


def delta_table(name: str, types: dict[str, Any], partitions: dict[Path, dict[str, str | None]]) -> None:
    """Writes a log. A column whose name ends in `_nn` is NOT NULL."""
    fields = [
        {"name": key, "type": kind, "nullable": not key.endswith("_nn"), "metadata": {}}
        for key, kind in types.items()
    ]
    features = ["variantType", "variantShredding"]
    keys = sorted({key for values in partitions.values() for key in values})
    lines = [
        {
            "protocol": {
                "minReaderVersion": 3,
                "minWriterVersion": 7,
                "readerFeatures": features,
                "writerFeatures": features,
            }
        },
        {
            "metaData": {
                "id": name,
                "schemaString": json.dumps({"type": "struct", "fields": fields}),
                "partitionColumns": keys,
            }
        },
        *(
            {"add": {"path": p.name, "size": p.stat().st_size, "modificationTime": 1, "partitionValues": v}}
            for p, v in partitions.items()
        ),
    ]
    log = ROOT / name / "_delta_log"
    log.mkdir()
    (log / f"{0:020}.json").write_text("\n".join(map(json.dumps, lines)) + "\n")


def delta_tables() -> None:
    file = write("delta_intervals/1", months=pa.array([-3], pa.int32()), waits=[[1_500_000]])
    waits = {"type": "array", "elementType": "interval second", "containsNull": True}
    types = {
        "months": "interval month",
        "waits": waits,
        "term": "interval year to month",
        "lag": "interval hour to second",
    }
    values = {"term": "INTERVAL '1-2' YEAR TO MONTH", "lag": "INTERVAL '-25:00:01.5' HOUR TO SECOND"}
    delta_table("delta_intervals", types, {file: dict(values)})

    hive_null = "__HIVE_DEFAULT_PARTITION__"
    files: dict[Path, dict[str, str | None]] = {
        write("delta_partitions/1", id=[1]): {"n": hive_null, "s": hive_null, "n_nn": "", "s_nn": ""},
        write("delta_partitions/2", id=[2]): {"n": "5", "s": "", "n_nn": "6", "s_nn": "x"},
    }
    delta_table(
        "delta_partitions",
        {"id": "long", "n": "long", "s": "string", "n_nn": "long", "s_nn": "string"},
        files,
    )


def variants() -> None:
    queries = [
        "select 1 as id, {'a': 1, 'list': [1.5::double, 2.5::double], 'o': {'s': 'x'}}::variant as v"
        " union all select 2, 'text'::variant",
        "select 3 as id, {'a': 'one', 'day': date '2025-06-01'}::variant as v",
    ]
    (ROOT / "variants").mkdir()
    for number, query in enumerate(queries, 1):
        connection = duckdb.connect(config={"autoinstall_known_extensions": False})
        connection.sql(query + " order by id").write_parquet(str(ROOT / f"variants/{number}.parquet"))

    # Spark 4.0 writes no annotation. The names are "a" and "b", and the rest is {"b": true}.
    names, rest = b"\x01\x02\x00\x01\x02ab", b"\x02\x01\x01\x00\x01\x04"
    member = pa.struct({"value": pa.binary(), "typed_value": pa.int8()})
    layout = pa.struct(
        {"metadata": pa.binary(), "value": pa.binary(), "typed_value": pa.struct({"a": member})}
    )
    rows = [
        {"metadata": names, "value": rest, "typed_value": {"a": {"typed_value": 7}}},
        {"metadata": names, "typed_value": {"a": {}}},
        {"metadata": names},
        None,
        {"metadata": names, "value": b"\x04", "typed_value": {"a": {}}},
    ]
    file = write("delta_variants/1", id=[1, 2, 3, 4, 5], v=pa.array(rows, layout))
    delta_table("delta_variants", {"id": "long", "v": "variant"}, {file: {}})


def geometry() -> None:
    def keys(kind: str, route_crs: int) -> dict[str, Any]:
        covering = {"bbox": {edge: ["box", edge] for edge in ("xmin", "ymin", "xmax", "ymax")}}
        spot = {"encoding": "WKB", "geometry_types": [kind], "bbox": [0, 0, 1, 1], "covering": covering}
        route = {
            "encoding": "WKB",
            "geometry_types": [],
            "crs": {"id": {"authority": "EPSG", "code": route_crs}},
        }
        return {
            "keys": {
                "geo": json.dumps(
                    {"version": "1.1.0", "primary_column": "spot", "columns": {"spot": spot, "route": route}}
                )
            }
        }

    point = [struct.pack("<bidd", 1, 1, 1.0, 1.0)]
    box = [dict.fromkeys(("xmin", "ymin", "xmax", "ymax"), 1.0)]
    write("geo/1", keys("Point", 25832), id=[1], route=point, spot=point, box=box)
    write("geo/2", keys("Point Z", 2154), id=[2], route=point, spot=point, box=box)


def misleading_metadata() -> None:
    """Right statistics that a careless reader would draw wrong conclusions from."""
    pages = {"write_page_index": True, "data_page_size": 1, "write_batch_size": 2, "use_dictionary": False}
    write("traps/nan", pages, x=[1.0, math.nan, 2.0, 3.0], zero=[0.0, 0.0, 1.0, 1.0])
    write("traps/pages", pages, x=[1, 2, None, None, 5, 6], s=[{"v": n} for n in range(6)])
    write(
        "traps/fallback",
        {"dictionary_pagesize_limit": 1, "data_page_size": 1, "write_batch_size": 2},
        x=[1, 9, 2, 3, 5, 7],
    )
    write("traps/no_counts", {"write_statistics": False}, x=[1, None])
    bloom = {"bloom_filter_options": {"x": {"ndv": 4}, "f": {"ndv": 4}}, "use_dictionary": False}
    write("traps/bloom/1", bloom, x=pa.array([1, 5, 9], pa.int32()), f=[-0.0, -1.0, 1.0])
    write("traps/bloom/2", x=[Decimal("20.5")], f=[2.0])
    write("traps/units/1", at=pa.array([5, 7], pa.timestamp("ms")))
    write("traps/units/2", at=pa.array([6000], pa.timestamp("us")))


if __name__ == "__main__":
    shutil.rmtree(ROOT, ignore_errors=True)
    for part in (
        numbers,
        guessed_types,
        spellings,
        times,
        legacy_calendar,
        faulty_writers,
        polars_pages,
        delta_tables,
        variants,
        geometry,
        misleading_metadata,
    ):
        part()
