"""Makes the benchmark's tables. Usage: make_data.py FOLDER SCALE TABLE...

Values are hashes of row numbers, or seeded, so each machine gets the same rows. A table
is made under a temporary name and then renamed, so one that exists is complete.
There is no TPC generator among the peers: lineitem follows the value ranges of the
TPC-H specification, and is not dbgen's output.
"""

import json
import os
import shutil
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

import duckdb
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import shape_tables
import suite_tables
from deltalake import DeltaTable, write_deltalake
from deltalake.transaction import AddAction

FLIGHTS_ROWS = 10_000_000
IDS_FILES = 2_000
IDS_ROWS_PER_FILE = 50_000
FILES_PER_COMMIT = 16
LINEITEM_ROWS = 6_000_000
LOG_FILES = 300_000
AIRPORTS = 350
CARRIERS = "['AA','DL','UA','WN','B6','AS','NK','F9','G4','OO','MQ','YX','9E','OH','HA']"

MACROS = f"""
create macro pick(i, salt, n) as (hash(i * 64 + salt) % n::ubigint)::integer;
create macro unit(i, salt) as (pick(i, salt, 1000000) + 1) / 1000001.0;
create macro skewed(i, salt, n) as floor(n * unit(i, salt) ** 2)::integer;
create macro airport(n) as chr(65 + n // 26 % 26) || chr(65 + n % 26) || chr(65 + n * 7 % 26);
create macro carrier(n) as {CARRIERS}[n + 1];
"""

FLIGHTS = f"""
with drawn as (
    select i, date '2015-01-01' + (i * 3653 // $rows)::integer as flown,
        skewed(i, 1, {AIRPORTS}) as origin_id, skewed(i, 2, {AIRPORTS}) as dest_id,
        300 + pick(i, 3, 1080) as minute, pick(i, 4, 50) = 0 as cancelled,
        case when not cancelled then floor(-25 * ln(unit(i, 5)))::integer - 9 end as delay,
        80 + skewed(i, 6, 2700) as distance
    from range($rows) t(i))
select i as flight_id, flown as flight_date, year(flown)::integer as year,
    month(flown)::integer as month, day(flown)::integer as day,
    isodow(flown)::integer as day_of_week, carrier(skewed(i, 7, 15)) as carrier,
    1 + pick(i, 8, 7000) as flight_number, 'N' || (10000 + pick(i, 9, 6000)) as tail_number,
    airport(origin_id) as origin, 'City of ' || airport(origin_id) as origin_city,
    airport(dest_id) as dest, 'City of ' || airport(dest_id) as dest_city,
    flown + to_minutes(minute) as scheduled_departure,
    (minute + delay) // 60 * 100 + (minute + delay) % 60 as dep_time, delay as dep_delay,
    case when not cancelled then 5 + skewed(i, 10, 50) end as taxi_out,
    case when not cancelled then 2 + skewed(i, 11, 25) end as taxi_in,
    case when not cancelled then pick(i, 12, 2400) end as arr_time,
    delay + pick(i, 13, 41) - 25 as arr_delay, cancelled,
    case when cancelled then ['carrier', 'weather', 'airspace'][1 + pick(i, 14, 3)] end as cancel_reason,
    case when not cancelled then 20 + distance // 8 + pick(i, 15, 15) end as air_time, distance,
    case when delay > 15 then pick(i, 16, 60) end as weather_delay,
    20 + pick(i, 17, 280) as passengers,
    ['A319', 'A320', 'A321', 'B737', 'B738', 'B752', 'E175', 'CRJ9'][1 + pick(i, 18, 8)] as aircraft,
    round(distance * (2 + unit(i, 19)), 3)::double as fuel_gallons,
    ((4900 + pick(i, 20, 85000)) * 0.01)::decimal(10, 2) as fare,
    upper(left(md5(i::varchar), 10)) as booking
from drawn
"""

LINEITEM = """
with drawn as (
    select i, 1 + pick(i, 1, 50) as quantity, 1 + pick(i, 2, $parts) as part,
        date '1992-01-01' + pick(i, 3, 2406) + 1 + pick(i, 4, 121) as shipped
    from range($rows) t(i))
select quantity::decimal(15, 2) as l_quantity,
    (quantity * (90000 + part // 10 % 20001 + 100 * (part % 1000)) * 0.01)::decimal(15, 2) as l_extendedprice,
    (pick(i, 5, 11) * 0.01)::decimal(15, 2) as l_discount,
    (pick(i, 6, 9) * 0.01)::decimal(15, 2) as l_tax,
    case when shipped + 1 + pick(i, 7, 30) > date '1995-06-17' then 'N'
        when pick(i, 8, 2) = 0 then 'R' else 'A' end as l_returnflag,
    case when shipped > date '1995-06-17' then 'O' else 'F' end as l_linestatus,
    shipped as l_shipdate
from drawn
"""

IDS_SCHEMA = pa.schema([("id", pa.int64()), ("value", pa.string())])


def connect() -> duckdb.DuckDBPyConnection:
    db = duckdb.connect(config={"autoinstall_known_extensions": False})
    db.execute(MACROS)
    return db


def scaled(count: int, scale: float) -> int:
    return max(1, round(count * scale))


def flights(out: Path, scale: float) -> None:
    query = FLIGHTS.replace("$rows", str(scaled(FLIGHTS_ROWS, scale)))
    connect().sql(query).write_parquet(str(out))


def flights_zstd(out: Path, scale: float) -> None:
    source = pq.ParquetFile(make(out.parent, scale, "flights.parquet"))
    with pq.ParquetWriter(out, source.schema_arrow, compression="zstd", write_page_index=True) as writer:
        for batch in source.iter_batches(batch_size=1 << 20):  # pyarrow's own row group size
            writer.write_batch(batch)


def flights_tenfold(out: Path, scale: float) -> None:
    source = make(out.parent, scale, "flights.parquet")
    out.mkdir()
    for copy in range(10):
        os.link(source, out / f"{copy}.parquet")


def airports(out: Path, _scale: float) -> None:
    connect().sql(
        f"select airport(i::integer) as code, 'region-' || i % 12 as region from range({AIRPORTS}) t(i)"
    ).write_parquet(str(out))


def carriers(out: Path, _scale: float) -> None:
    connect().sql(
        "select carrier(i) as code, 'alliance-' || i % 3 as alliance from range(15) t(i)"
    ).write_parquet(str(out))


def ids_action(number: int, size: int) -> AddAction:
    first, last = number * IDS_ROWS_PER_FILE, (number + 1) * IDS_ROWS_PER_FILE - 1
    stats = {
        "numRecords": IDS_ROWS_PER_FILE,
        "minValues": {"id": first},
        "maxValues": {"id": last},
        "nullCount": {"id": 0, "value": 0},
    }
    return AddAction(f"part-{number:06}.parquet", size, {}, 0, True, json.dumps(stats))


def ids(out: Path, scale: float) -> None:
    db = connect()
    table = DeltaTable.create(out, IDS_SCHEMA)
    files = scaled(IDS_FILES, scale)
    for start in range(0, files, FILES_PER_COMMIT):
        actions = []
        for number in range(start, min(start + FILES_PER_COMMIT, files)):
            path = out / f"part-{number:06}.parquet"
            rows = f"range({number * IDS_ROWS_PER_FILE}, {(number + 1) * IDS_ROWS_PER_FILE})"
            db.sql(f"select i as id, 'val-' || i as value from {rows} t(i)").write_parquet(str(path))
            actions.append(ids_action(number, path.stat().st_size))
        table.create_write_transaction(actions, "append", IDS_SCHEMA)
        table.update_incremental()


def long_log(out: Path, scale: float) -> None:
    """Three huge commits to a table of 100 columns. Its data files do not exist."""
    columns = [("partition_col", pa.string()), *((f"col_{i}", pa.int64()) for i in range(99))]
    DeltaTable.create(out, pa.schema(columns), partition_by=["partition_col"])
    files = scaled(LOG_FILES // 3, scale)
    for commit in range(3):
        with open(out / "_delta_log" / f"{commit + 1:020}.json", "w") as log:
            for number in range(commit * files, (commit + 1) * files):
                add = {
                    "path": f"part_{number}/file_{number}.parquet",
                    "partitionValues": {"partition_col": f"part_{number}"},
                    "size": 1 << 20,
                    "modificationTime": number,
                    "dataChange": True,
                }
                print(json.dumps({"add": add}, separators=(",", ":")), file=log)


def lineitem(factor: int, out: Path, scale: float) -> None:
    query = LINEITEM.replace("$rows", str(scaled(LINEITEM_ROWS * factor, scale)))
    rows = connect().sql(query.replace("$parts", str(200_000 * factor))).to_arrow_reader()
    write_deltalake(out, rows, partition_by=["l_returnflag", "l_linestatus"])


DUCKDB_OPTIONS = {
    "duckdb_v2": "parquet_version v2",
    "duckdb_v2_zstd": "parquet_version v2, compression zstd",
    "duckdb_lz4": "compression lz4",
}

PYARROW_OPTIONS: dict[str, dict[str, int]] = {
    "pyarrow": {},
    "tiny_groups": {"row_group_size": 1000},
    # fastparquet's layout: one plain page to a column.
    "huge_pages": {
        "use_dictionary": False,
        "row_group_size": 1 << 26,
        "max_rows_per_page": 1 << 26,
        "data_page_size": 1 << 30,
    },
}

CODECS = ("gzip", "brotli", "lz4", "none")


def rewritten(table: str, writer: str, out: Path, scale: float) -> None:
    """One of the other tables, from another writer, or with another codec or layout."""
    rows = pq.read_table(make(out.parent, scale, f"{table}.parquet"))
    if writer in DUCKDB_OPTIONS:
        options = f"format parquet, {DUCKDB_OPTIONS[writer]}"
        connect().from_arrow(rows).query("rows", f"copy rows to '{out}' ({options})")
    elif writer == "polars":
        pl.DataFrame(rows.combine_chunks()).write_parquet(out)
    elif writer in PYARROW_OPTIONS:
        pq.write_table(rows, out, **PYARROW_OPTIONS[writer])
    else:
        pq.write_table(rows, out, compression=writer, row_group_size=min(200_000, rows.num_rows // 4 + 1))


def small_files(table: str, out: Path, scale: float) -> None:
    """One of the other tables in 200 files, as a program that appends every few minutes leaves it."""
    rows = pq.read_table(make(out.parent, scale, f"{table}.parquet"))
    out.mkdir()
    step = -(-rows.num_rows // 200)
    for first in range(0, rows.num_rows, step):
        pq.write_table(rows.slice(first, step), out / f"part-{first:09}.parquet")


TABLES: dict[str, Callable[[Path, float], None]] = {
    "flights.parquet": flights,
    "flights_zstd.parquet": flights_zstd,
    "flights_tenfold": flights_tenfold,
    "airports.parquet": airports,
    "carriers.parquet": carriers,
    "ids": ids,
    "long_log": long_log,
    "lineitem_1": partial(lineitem, 1),
    "lineitem_10": partial(lineitem, 10),
    **suite_tables.TABLES,
    **shape_tables.TABLES,
    **{
        f"{table}_{writer}.parquet": partial(rewritten, table, writer)
        for table in ("logs", "telemetry", "survey", "baskets", "reviews", "vectors")
        for writer in (*DUCKDB_OPTIONS, *PYARROW_OPTIONS, *CODECS, "polars")
    },
    **{f"{table}_small_files": partial(small_files, table) for table in ("telemetry", "survey")},
}


def make(folder: Path, scale: float, name: str) -> Path:
    """Returns the path of a table, after making it if it is missing."""
    path, unfinished = folder / name, folder / f".{name}.unfinished"
    if not path.exists():
        print(f"making {path}", file=sys.stderr, flush=True)
        folder.mkdir(parents=True, exist_ok=True)
        shutil.rmtree(unfinished, ignore_errors=True)
        TABLES[name](unfinished, scale)
        unfinished.rename(path)
    return path


if __name__ == "__main__":
    for table_name in sys.argv[3:]:
        make(Path(sys.argv[1]), float(sys.argv[2]), table_name)
