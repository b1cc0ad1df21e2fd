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
import subprocess
import sys
import time
from pathlib import Path

from task import Task, Unavailable, Way

Sample = dict[str, float]

# Others have run since the peer's last turn, so a run of fewer seconds is warmed up for again.
SHORT_RUN = 0.25


def memory(kind: str) -> int:
    return 1024 * int(re.findall(kind + r":\s+(\d+)", Path("/proc/self/status").read_text())[0])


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
        wall, cpu = time.perf_counter(), time.process_time()
        run(path)
        wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
        return {"wall": wall, "cpu": cpu, "peak": memory("VmHWM") - self.idle}

    def fastest(self) -> tuple[Way, Sample]:
        ways = self.engine.ways(self.task)
        samples = [self.sample(way) for way in ways]
        if samples[0]["wall"] < 4 * SHORT_RUN:  # start-up may have been much of it
            samples[0] = self.sample(ways[0])
        return min(zip(ways, samples, strict=True), key=lambda tried: tried[1]["wall"])

    def answer(self, way: Way) -> dict[str, str]:
        task = self.task
        if task.sql:  # DuckDB's rows are what verify.py goes by
            return {"answer": "" if task.engine == "DuckDB" else f"{self.engine.count_rows(task)} rows"}
        result = Path(task.scratch, "peer." + task.format)
        try:
            way()(str(result))
            if task.query == "files":
                return {"answer": f"files: {result.read_text()}/{self.engine.count_files(task)}"}
            # In this process, reading the result back would add to the peer's memory.
            command = [sys.executable, str(Path(__file__).with_name("answer.py")), task.query, str(result)]
            answer = subprocess.check_output(command, text=True).strip()
            return {"answer": answer, "plan": self.engine.join_order(task) if task.query == "join" else ""}
        finally:
            result.unlink(missing_ok=True)  # before the kernel starts to write it out


def say(message: object) -> None:
    print(json.dumps(message), flush=True)


def main(task: Task) -> None:
    peer = Peer(task)
    try:
        if task.query == "join":  # only a first run counts, since a second finds a mount's views cached
            [way] = peer.engine.ways(task)
            last = peer.sample(way)
        else:
            way, last = peer.fastest()
    except Unavailable as reason:
        return say({"unavailable": str(reason)})
    say({"sample": last, **peer.answer(way)})
    for _ in sys.stdin:
        if last["wall"] < SHORT_RUN:
            peer.sample(way)
        last = peer.sample(way)
        say(last)


if __name__ == "__main__":
    main(Task(**json.loads(sys.argv[1])))
