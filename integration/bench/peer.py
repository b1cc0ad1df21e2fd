"""Times one peer on one task, given and answered as JSON. Usage: peer.py TASK

It runs the task once, into the file from which the answer is taken, and prints that. Then
for each line of input it prints one more sample, written to the null device. Imports and
connections are not timed.
"""

import gc
import json
import os
import re
import subprocess
import sys
import time
from pathlib import Path

from deltalake import DeltaTable
from engines import Task, Unavailable, Way, join_order, needed_bytes, ways

Sample = dict[str, float]

# Others have run since the peer's last turn, so a run of fewer seconds is warmed up for again.
SHORT_RUN = 1.0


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


def fastest(task: Task) -> Way:
    choices = ways(task)
    if len(choices) > 1:
        sample(choices[0], os.devnull)  # so that start-up counts against none of them
        choices.sort(key=lambda way: sample(way, os.devnull)["wall"])
    return choices[0]


def describe(task: Task, result: str) -> dict[str, str]:
    if task.query == "files":
        return {"answer": f"files: {Path(result).read_text()}/{len(DeltaTable(task.source).file_uris())}"}
    # In this process, reading the result back would add to the peer's memory.
    command = [sys.executable, str(Path(__file__).with_name("answer.py")), task.query, result]
    answer = subprocess.check_output(command, text=True).strip()
    return {"answer": answer, "plan": join_order(task) if task.query == "join" else ""}


def say(message: object) -> None:
    print(json.dumps(message), flush=True)


def main(task: Task) -> None:
    if task.query == "needed bytes":
        return say({"sample": {"bytes": needed_bytes(task)}})
    result = Path(task.scratch, "peer." + task.format)
    try:
        way = fastest(task)
        last = sample(way, str(result))
    except Unavailable as reason:
        return say({"unavailable": str(reason)})
    description = describe(task, str(result))
    result.unlink()  # before the kernel starts to write it out
    say({"sample": last, **description})
    for _ in sys.stdin:
        if last["wall"] < SHORT_RUN:
            sample(way, os.devnull)
        last = sample(way, os.devnull)
        say(last)


if __name__ == "__main__":
    main(Task(**json.loads(sys.argv[1])))
