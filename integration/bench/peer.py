"""Times one peer on one task, given and answered as JSON. Usage: peer.py TASK

It finds the peer's fastest way, and prints a first sample and the peer's answer. Then for
each line of input it prints one more sample, written to the null device. Imports and
connections are not timed.
"""

import gc
import importlib
import json
import os
import re
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from task import Task, Unavailable, Way

Sample = dict[str, float]

# Others have run since the peer's last turn, so a run of fewer seconds is warmed up for again.
SHORT_RUN = 0.15
# Start-up may be much of a first run of fewer seconds.
SHORT_FIRST_RUN = 0.5


def memory(kind: str) -> int:
    return 1024 * int(re.findall(kind + r":\s+(\d+)", Path("/proc/self/status").read_text())[0])


def cpu_time() -> float:
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


class Peer:
    def __init__(self, task: Task) -> None:
        self.task = task
        self.engine = importlib.import_module("peer_" + task.engine.lower())
        self.idle = 0  # the memory of imports and a connection, which is not held against the peer

    def sample(self, way: Way, path: str = os.devnull) -> Sample:
        run = way()
        gc.collect()
        self.idle = self.idle or memory("VmRSS")
        Path("/proc/self/clear_refs").write_text("5")  # forget the peak so far
        with tempfile.TemporaryDirectory(dir=self.task.scratch) as folder:
            wall, cpu = time.perf_counter(), cpu_time()
            if self.task.program:
                run(export := f"{folder}/export.{self.task.format}")
                subprocess.run([*self.task.program, export], stdout=subprocess.DEVNULL, check=True)
            else:
                run(path)
            wall, cpu = time.perf_counter() - wall, cpu_time() - cpu
        return {"wall": wall, "cpu": cpu, "peak": memory("VmHWM") - self.idle}

    def choose(self, folder: Path) -> tuple[Way, Sample, str]:
        """Tries each way once. Returns the fastest, its sample, and the file of its result."""
        tried = []
        for number, way in enumerate(self.engine.ways(self.task)):
            result = os.devnull if self.task.sql else str(folder / f"{number}.{self.task.format}")
            sample = self.sample(way, result)
            # A second run of the join would find a mount's views cached.
            if number == 0 and sample["wall"] < SHORT_FIRST_RUN and self.task.query != "join":
                sample = self.sample(way)
            tried.append((way, sample, result))
        return min(tried, key=lambda attempt: attempt[1]["wall"])

    def answer(self, result: str) -> dict[str, str]:
        task = self.task
        if task.sql:  # DuckDB's rows are what verify.py goes by
            return {"answer": "" if task.engine == "DuckDB" else f"{self.engine.count_rows(task)} rows"}
        if task.query == "files":
            return {"answer": f"files: {Path(result).read_text()}"}
        # In this process, reading the result back would add to the peer's memory. The Python of
        # the Iceberg peers need not have DuckDB.
        command = ["python3", str(Path(__file__).with_name("answer.py")), task.query, result]
        answer = subprocess.check_output(command, text=True).strip()
        return {"answer": answer, "plan": self.engine.join_order(task) if task.query == "join" else ""}


def say(message: object) -> None:
    print(json.dumps(message), flush=True)


def main(task: Task) -> None:
    peer = Peer(task)
    try:
        with tempfile.TemporaryDirectory(dir=task.scratch) as folder:
            way, last, result = peer.choose(Path(folder))
            answer = peer.answer(result)
    except Unavailable as reason:
        return say({"unavailable": str(reason)})
    say({"sample": last, **answer})
    for _ in sys.stdin:
        if last["wall"] < SHORT_RUN:
            peer.sample(way)
        last = peer.sample(way)
        say(last)


if __name__ == "__main__":
    main(Task(**json.loads(sys.argv[1])))
