"""The ways of the package deltalake to run a task: through DataFusion, or through pyarrow."""

import re
from collections.abc import Callable
from functools import partial
from pathlib import Path

import pyarrow as pa
import pyarrow.csv
from deltalake import DeltaTable, QueryBuilder
from queries import SQL
from task import Run, Task, Way


def open_delta(task: Task) -> Callable[[], DeltaTable]:
    options = task.storage_options()
    if not task.loaded:
        return partial(DeltaTable, task.source, storage_options=options)
    table = DeltaTable(task.source, storage_options=options)
    return lambda: table


def with_deltalake(task: Task, datafusion: bool) -> Run:
    delta = open_delta(task)

    def run(path: str) -> None:
        if task.query == "files":
            kept = delta().file_uris([("partition_col", "=", "none")])
            Path(path).write_text(str(len(kept)))
        elif datafusion:
            # DataFusion cuts a mean of decimals short.
            sql = re.sub(r"avg\((\w+)\)", r"avg(\1::double)", SQL[task.query])
            write_csv(pa.table(QueryBuilder().register("t", delta()).execute(sql).read_all()), path)
        else:
            write_csv(delta().to_pyarrow_table(filters=[("id", "<", 100)]), path)

    return run


def write_csv(table: pa.Table, path: str) -> None:
    plain = [(f.name, pa.string() if pa.types.is_string_view(f.type) else f.type) for f in table.schema]
    pyarrow.csv.write_csv(table.cast(pa.schema(plain)), path)


def ways(task: Task) -> list[Way]:
    choices = (True, False) if task.query == "lookup" else (True,)
    return [partial(with_deltalake, task, datafusion) for datafusion in choices]
