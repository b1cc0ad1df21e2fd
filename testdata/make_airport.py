"""Write `airport`, the small lake of the manual's recipes. All of the data is synthetic.

Run `python3 testdata/make_airport.py` with numpy, pyarrow and deltalake installed. The rows
are the same on every run.

    flights.parquet   a week of departures, across the night when New York's clocks change
    airlines.csv      a name for each carrier
    orders.parquet    sales in the terminal's shop
    ids.txt           some of their ids, as Notepad saves them
    events.parquet    a list of tags and some JSON text in each row
    stock             a Delta table with its change feed on
"""

import datetime as dt
import json
import shutil
from decimal import Decimal
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from deltalake import DeltaTable, write_deltalake

LAKE = Path(__file__).parent / "airport"
START = dt.datetime(2026, 3, 5, 5, tzinfo=dt.UTC)
AIRLINES = {"AL": "Albatross Air", "HE": "Heron, Inc.", "KE": "Kestrel Express", "TE": "Tern Airways"}


def times(rng: np.random.Generator, rows: int) -> list[dt.datetime]:
    minutes = np.sort(rng.integers(0, (7 * 24 - 1) * 60, rows))
    return [START + dt.timedelta(minutes=int(minute)) for minute in minutes]


def flights(rng: np.random.Generator, rows: int = 2000) -> pa.Table:
    """A cancelled flight has no delay."""
    delays = (rng.exponential(18, rows) - 8).astype(np.int32)
    return pa.table(
        {
            "ts": times(rng, rows),
            "carrier": rng.choice(list(AIRLINES), rows),
            "flight": rng.integers(1, 1000, rows).astype(np.int32),
            "dest": rng.choice(["BOS", "DEN", "MIA", "ORD", "SEA"], rows),
            "dep_delay": pa.array(delays, mask=rng.random(rows) < 0.02),
        }
    )


def orders(rng: np.random.Generator, rows: int = 500) -> pa.Table:
    prices = [Decimal(int(cents)) / 100 for cents in rng.integers(100, 9000, rows)]
    return pa.table(
        {
            "id": np.arange(1, rows + 1),
            "zip": [f"{code:05}" for code in rng.integers(500, 20000, rows)],
            "price": pa.array(prices, pa.decimal128(9, 2)),
        }
    )


def events(rng: np.random.Generator, rows: int = 300) -> pa.Table:
    tags = ["bag", "gate", "seat", "weather"]
    return pa.table(
        {
            "id": np.arange(1, rows + 1),
            "tags": [sorted(rng.choice(tags, count, replace=False)) for count in rng.integers(0, 4, rows)],
            "payload": [
                json.dumps({"device": {"kind": kind}}) for kind in rng.choice(["kiosk", "phone"], rows)
            ],
        }
    )


def write_stock(path: Path) -> None:
    """Version 0 has three items, 1 updates one, 2 deletes one and 3 adds one."""
    first = pa.table({"item": ["map", "mug", "pillow"], "units": [40, 12, 7]})
    write_deltalake(path, first, configuration={"delta.enableChangeDataFeed": "true"})
    DeltaTable(path).update({"units": "11"}, predicate="item = 'mug'")
    DeltaTable(path).delete("item = 'map'")
    write_deltalake(path, pa.table({"item": ["adapter"], "units": [25]}), mode="append")


def main() -> None:
    shutil.rmtree(LAKE, ignore_errors=True)
    LAKE.mkdir()
    rng = np.random.default_rng(1)
    for make in (flights, orders, events):
        pq.write_table(make(rng), LAKE / f"{make.__name__}.parquet", compression="zstd", row_group_size=500)
    names = "".join(f'{code},"{name}"\n' for code, name in AIRLINES.items())
    (LAKE / "airlines.csv").write_text("carrier,name\n" + names)
    (LAKE / "ids.txt").write_bytes("17\r\n204\r\n\r\n391".encode("utf-8-sig"))
    write_stock(LAKE / "stock")


if __name__ == "__main__":
    main()
