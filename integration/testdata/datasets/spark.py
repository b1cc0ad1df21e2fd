"""Checks that Spark, with two executor processes, reads a view's parts/ and hive/ as its rows.

Usage: spark.py VIEW_DIRECTORY EXPECTED_PARQUET_FILE SCRATCH_FOLDER
"""

import os
import shutil
import sys
import time
from pathlib import Path

import pyarrow.parquet as pq
import pyspark
from pyspark.sql import SparkSession

view, expected, scratch = sys.argv[1:]
want = pq.read_table(expected)

# A local cluster starts its executors from a Spark home, and works inside it.
home = Path(scratch, "spark")
home.mkdir()
for name in ("bin", "jars"):
    (home / name).symlink_to(Path(pyspark.__file__).parent / name)
(home / "RELEASE").touch()
os.environ |= {
    "SPARK_HOME": str(home),
    "SPARK_LOCAL_IP": "127.0.0.1",
    "SPARK_LOCAL_HOSTNAME": "localhost",
    "SPARK_LOCAL_DIRS": scratch,
    "SPARK_SCALA_VERSION": "2.13",
    "JAVA_TOOL_OPTIONS": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC",
}
os.environ.setdefault("JAVA_HOME", str(Path(shutil.which("java") or "").resolve().parents[1]))
os.chdir(scratch)

spark = (
    SparkSession.builder.master("local-cluster[2,1,1024]")
    .config("spark.ui.enabled", "false")
    .config("spark.driver.host", "127.0.0.1")
    .config("spark.driver.bindAddress", "127.0.0.1")
    .config("spark.sql.files.maxPartitionBytes", "1m")
    .getOrCreate()
)
try:
    executors = spark.sparkContext._jsc.sc().getExecutorIds
    deadline = time.monotonic() + 120
    while executors().size() < 2:
        assert time.monotonic() < deadline, "the two executors did not start"
        time.sleep(0.2)
    for layout in ("parts", "hive"):
        frame = spark.read.parquet(f"file://{view}/{layout}")
        assert sorted(frame.columns) == sorted(want.column_names), (layout, frame.columns)
        got = sorted(map(tuple, frame.select(want.column_names).collect()))
        assert got == sorted(tuple(row.values()) for row in want.to_pylist()), (layout, got)
finally:
    spark.stop()
