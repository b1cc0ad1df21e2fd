"""pyiceberg's way to look rows up, and the opening of a table that Polars shares."""

import os
from functools import partial
from importlib.util import find_spec
from typing import Any

import pyarrow.csv
from task import Run, Task, Unavailable, Way


def open_iceberg(task: Task) -> Any:
    if not find_spec("pyiceberg"):
        raise Unavailable("this Python has no pyiceberg; name one that has with -iceberg-python")
    from pyiceberg.manifest import _manifest_cache
    from pyiceberg.table import StaticTable

    _manifest_cache.clear()  # a cold run must not find the last one's manifests
    return StaticTable.from_metadata(task.source, properties(task))


def properties(task: Task) -> dict[str, str]:
    if not task.endpoint:
        return {}
    return {
        "s3.endpoint": task.endpoint,
        "s3.region": os.environ["AWS_REGION"],
        "s3.access-key-id": os.environ["AWS_ACCESS_KEY_ID"],
        "s3.secret-access-key": os.environ["AWS_SECRET_ACCESS_KEY"],
    }


def with_pyiceberg(task: Task) -> Run:
    def run(path: str) -> None:
        rows = open_iceberg(task).scan(row_filter="id < 100", selected_fields=("id", "name")).to_arrow()
        pyarrow.csv.write_csv(rows, path)

    return run


def ways(task: Task) -> list[Way]:
    return [partial(with_pyiceberg, task)]
