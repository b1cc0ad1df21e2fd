"""Write the Delta table `events` of the sample lake. All of the data is synthetic.

Run `python3 testdata/make_events.py` with numpy, pyarrow and deltalake installed.
The rows of each version are the same on every run; file names and times are not.

    versions 0 to 11   a day of 100 events each, with a checkpoint at version 10
    version 12         deletes the events of user 7
    version 13         turns event 1150 into a refund
"""

import datetime as dt
import shutil
from pathlib import Path

import numpy as np
import pyarrow as pa
from deltalake import DeltaTable, write_deltalake

EVENTS = Path(__file__).parent / "lake" / "events"
FIRST_DAY = dt.datetime(2026, 3, 1, tzinfo=dt.UTC)
DAYS = 12
ROWS_PER_DAY = 100
CHECKPOINT_VERSION = 10


def events_of_day(rng: np.random.Generator, day: int) -> pa.Table:
    """One day of events in time order. A view has no amount."""
    midnight = FIRST_DAY + dt.timedelta(days=day)
    seconds = np.sort(rng.integers(0, 24 * 60 * 60, ROWS_PER_DAY))
    kind = rng.choice(["view", "buy", "sell"], ROWS_PER_DAY, p=[0.6, 0.25, 0.15])
    return pa.table(
        {
            "id": np.arange(day * ROWS_PER_DAY, (day + 1) * ROWS_PER_DAY),
            "ts": [midnight + dt.timedelta(seconds=int(s)) for s in seconds],
            "kind": kind,
            "user": rng.integers(1, 201, ROWS_PER_DAY),
            "country": rng.choice(["BR", "DE", "JP", "NG", "US"], ROWS_PER_DAY),
            "amount": pa.array(np.round(rng.uniform(1, 200, ROWS_PER_DAY), 2), mask=kind == "view"),
            "day": [midnight.date()] * ROWS_PER_DAY,
        }
    )


def main() -> None:
    rng = np.random.default_rng(4)
    shutil.rmtree(EVENTS, ignore_errors=True)
    for day in range(DAYS):
        write_deltalake(EVENTS, events_of_day(rng, day), mode="append", partition_by=["day"])
        if day == CHECKPOINT_VERSION:
            DeltaTable(EVENTS).create_checkpoint()
    DeltaTable(EVENTS).delete('"user" = 7')
    DeltaTable(EVENTS).update(new_values={"kind": "refund"}, predicate="id = 1150")


if __name__ == "__main__":
    main()
