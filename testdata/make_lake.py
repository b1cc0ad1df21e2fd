"""Write the Parquet tables of the sample lake. All of the data is synthetic.

Run `python3 testdata/make_lake.py` with numpy and pyarrow installed.
"""

import datetime as dt
import shutil
from decimal import Decimal
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

LAKE = Path(__file__).parent / "lake"
CARRIERS = ["AA", "AS", "B6", "DL", "NK", "UA", "WN"]
AIRPORTS = ["ATL", "BOS", "DEN", "DFW", "JFK", "LAX", "MIA", "ORD", "SEA", "SFO"]
CITIES = ["Berlin", "Lagos", "New York", "Osaka", "São Paulo", "Washington, D.C."]
UTC_MICROSECONDS = pa.timestamp("us", "UTC")


def flights(rng: np.random.Generator) -> pa.Table:
    """Three years of flights in date order. A cancelled flight has no delays."""
    rows = 60_000
    day = np.datetime64("2024-01-01") + np.sort(rng.integers(0, 3 * 365 + 1, rows))
    date = pa.array(day)
    origin = rng.integers(0, len(AIRPORTS), rows)
    dest = (origin + rng.integers(1, len(AIRPORTS), rows)) % len(AIRPORTS)
    distance = 200 + (origin + 1) * (dest + 1) * 97 % 2400
    cancelled = rng.random(rows) < 0.02
    delay = (rng.exponential(22, rows) - 12).astype(np.int32)
    tails = [f"N{n}" for n in rng.integers(100, 500, rows)]
    return pa.table(
        {
            "date": date,
            "year": pc.year(date).cast(pa.int32()),
            "month": pc.month(date).cast(pa.int32()),
            "carrier": rng.choice(CARRIERS, rows),
            "flight": rng.integers(1, 2000, rows, dtype=np.int32),
            "tail": pa.array(tails, mask=rng.random(rows) < 0.01),
            "origin": np.array(AIRPORTS)[origin],
            "dest": np.array(AIRPORTS)[dest],
            "dep_delay": pa.array(delay, mask=cancelled),
            "arr_delay": pa.array(delay + rng.integers(-20, 15, rows, np.int32), mask=cancelled),
            "distance": distance.astype(np.int32),
            "air_hours": pa.array(np.round(distance / 480 + 0.4, 2), mask=cancelled),
            "cancelled": cancelled,
        }
    )


def customers(rng: np.random.Generator) -> pa.Table:
    """A table with a struct and a list."""
    ids = range(1, 201)
    tags = ["newsletter", "trial", "wholesale"]
    return pa.table(
        {
            "id": ids,
            "name": [f"Customer {i:03}" for i in ids],
            "vip": rng.random(len(ids)) < 0.1,
            "addr": [{"city": CITIES[i % len(CITIES)], "zip": f"{i * 487:05}"} for i in ids],
            "tags": [[tag for tag in tags if rng.random() < 0.3] for _ in ids],
        }
    )


def orders(rng: np.random.Generator) -> pa.Table:
    """Orders of the first half of 2026, in time order."""
    rows = 5_000
    seconds = np.sort(rng.integers(0, 181 * 86_400, rows))
    prices = [Decimal(int(cents)) / 100 for cents in rng.integers(99, 20_000, rows)]
    return pa.table(
        {
            "id": range(1, rows + 1),
            "ts": pa.array(np.datetime64("2026-01-01", "us") + seconds * 10**6, UTC_MICROSECONDS),
            "customer": rng.integers(1, 201, rows),
            "quantity": rng.integers(1, 10, rows, dtype=np.int32),
            "price": pa.array(prices, pa.decimal128(9, 2)),
            "status": rng.choice(["open", "returned", "shipped"], rows, p=[0.15, 0.05, 0.8]),
        }
    )


def loads() -> pa.Table:
    """When orders were last exported, for dynamic filters."""
    times = [dt.datetime(2026, month, 28, tzinfo=dt.UTC) for month in range(1, 7)]
    return pa.table({"id": range(1, 7), "ts": pa.array(times, UTC_MICROSECONDS)})


def sales(rng: np.random.Generator, year: int) -> pa.Table:
    """One partition of a key=value folder."""
    rows = 500
    return pa.table(
        {
            "day": np.datetime64(f"{year}-01-01") + np.sort(rng.integers(0, 365, rows)),
            "product": rng.choice(["bolt", "gear", "spring", "valve"], rows),
            "units": rng.integers(1, 50, rows, dtype=np.int32),
            "amount": np.round(rng.uniform(5, 900, rows), 2),
        }
    )


def write(table: pa.Table, name: str, row_group_rows: int = 10_000) -> None:
    path = LAKE / name
    path.parent.mkdir(parents=True, exist_ok=True)
    pq.write_table(table, path, row_group_size=row_group_rows, write_page_index=True)


def main() -> None:
    rng = np.random.default_rng(2026)
    write(flights(rng), "flights.parquet", 5_000)
    write(customers(rng), "customers.parquet")
    write(orders(rng), "orders.parquet", 1_000)
    write(loads(), "loads.parquet")
    shutil.rmtree(LAKE / "sales", ignore_errors=True)
    for year in (2024, 2025, 2026):
        for region in ("east", "west"):
            write(sales(rng, year), f"sales/year={year}/region={region}/part-0.parquet")


if __name__ == "__main__":
    main()
