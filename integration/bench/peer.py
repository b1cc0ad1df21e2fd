"""Times one peer on one task, given and answered as JSON. Usage: peer.py TASK

Imports, connections and a first run are not timed. That first run writes the file
from which the answer is taken, and the timed ones write to the null device.
"""

import gc
import json
import os
import re
import sys
import time
from pathlib import Path

from answer import answer
from deltalake import DeltaTable
from engines import Task, Unavailable, Way, join_order, needed_bytes, ways

Sample = dict[str, float]


def memory(kind: str) -> int:
    return 1024 * int(re.findall(kind + r":\s+(\d+)", Path("/proc/self/status").read_text())[0])


IMPORTS = memory("VmRSS")  # of Python and all the peers, which is not held against any one


def sample(way: Way, path: str) -> Sample:
    run = way()
    gc.collect()
    Path("/proc/self/clear_refs").write_text("5")  # forget the peak so far
    wall, cpu = time.perf_counter(), time.process_time()
    run(path)
    wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
    return {"wall": wall, "cpu": cpu, "peak": memory("VmHWM") - IMPORTS}


def measure(task: Task, result: str) -> list[Sample]:
    choices = ways(task)
    if len(choices) > 1:
        sample(choices[0], os.devnull)  # so that start-up counts against none of them
        choices.sort(key=lambda way: sample(way, os.devnull)["wall"])
    first = sample(choices[0], result)
    if first["wall"] > 2 * task.patience:
        return [first]
    samples: list[Sample] = []
    while len(samples) < task.repetitions and sum(s["wall"] for s in samples) < task.patience:
        samples.append(sample(choices[0], os.devnull))
    return samples


def main(task: Task) -> dict[str, object]:
    if task.query == "needed bytes":
        return {"samples": [{"bytes": needed_bytes(task)}]}
    result = os.path.join(task.scratch, "peer." + task.format)
    if task.query == "join":  # once only, since a second run would find a mount's views cached
        samples = [sample(ways(task)[0], result)]
        return {"samples": samples, "answer": answer(task.query, result), "plan": join_order(task)}
    try:
        samples = measure(task, result)
    except Unavailable as reason:
        return {"unavailable": str(reason)}
    if task.query == "files":
        files = len(DeltaTable(task.source).file_uris())
        return {"samples": samples, "answer": f"files: {Path(result).read_text()}/{files}"}
    return {"samples": samples, "answer": answer(task.query, result)}


if __name__ == "__main__":
    print(json.dumps(main(Task(**json.loads(sys.argv[1])))))
