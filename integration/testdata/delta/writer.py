"""Change a Delta table with deltalake, one step for each line read from standard input.

After each step it prints the version, and the rows that the table must
now have. Those come from a dict kept beside the table, not from reading it back.
"""

import json
import shutil
import sys

import pyarrow as pa
from deltalake import DeltaTable, write_deltalake

path = sys.argv[1]
rows = {}
step = 0


def write(mode):
    ids = range(step * 100, step * 100 + 30)
    if mode == "overwrite":
        rows.clear()
    rows.update(dict.fromkeys(ids, step))
    table = pa.table({"id": ids, "step": [step] * len(ids), "part": [i % 3 for i in ids]})
    write_deltalake(path, table, mode=mode, partition_by=["part"])


def append():
    write("append")


def overwrite():
    write("overwrite")


def delete():
    DeltaTable(path).delete(f"id % 7 = {step % 7}")
    for gone in [i for i in rows if i % 7 == step % 7]:
        del rows[gone]


def update():
    DeltaTable(path).update(new_values={"step": step}, predicate="id % 3 = 1")
    rows.update({i: step for i in rows if i % 3 == 1})


def optimize():
    DeltaTable(path).optimize.compact()


def checkpoint():
    DeltaTable(path).create_checkpoint()


def compact_log():
    table = DeltaTable(path)
    table.compact_logs(table.version() - 2, table.version())


def recreate():
    shutil.rmtree(path)
    write("overwrite")


for line in sys.stdin:
    globals()[line.strip()]()
    csv = "id,step,part\n" + "".join(f"{i},{rows[i]},{i % 3}\n" for i in sorted(rows))
    print(json.dumps({"Version": DeltaTable(path).version(), "Rows": csv}), flush=True)
    step += 1
