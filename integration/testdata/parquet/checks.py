"""What the checks in this folder share. Each is run as: SCRIPT SOURCE MOUNT DAEMON_PID."""

# mypy: allow-untyped-defs

import pathlib
import sys
import traceback

import duckdb
import pyarrow.parquet as pq

SOURCE, MOUNT = pathlib.Path(sys.argv[1]), pathlib.Path(sys.argv[2])
DAEMON = int(sys.argv[3])

db = duckdb.connect(config={"autoinstall_known_extensions": False})
db.sql("set TimeZone = 'UTC'")


def write(name, table, **options):
    """Writes the table `name` of the mount with pyarrow."""
    path = SOURCE / f"{name}.parquet"
    path.parent.mkdir(parents=True, exist_ok=True)
    pq.write_table(table, path, **options)
    return path


def write_with_duckdb(name, query, options="format parquet"):
    path = SOURCE / f"{name}.parquet"
    path.parent.mkdir(parents=True, exist_ok=True)
    db.sql(f"copy ({query}) to '{path}' ({options})")
    return path


def text(path):
    try:
        return (MOUNT / path).read_text()
    except OSError as failure:
        raise AssertionError(f"{path}: {error_of(path)}") from failure


def error_of(path):
    """Returns the message that reading an output file leaves beside it. The read must fail."""
    try:
        (MOUNT / path).read_bytes()
    except OSError:
        return (MOUNT / path).with_name("error").read_text()
    raise AssertionError(f"{path} was read without an error")


def analyze(view):
    return dict(line.split(": ", 1) for line in text(f"{view}/analyze").splitlines())


def kept(report, key):
    """Returns the first number of a `kept/total` line."""
    return int(report[key].split("/")[0])


def same(got, want, what):
    """Compares by spelling, so that NaN equals NaN and 0.0 differs from -0.0."""
    if repr(got) != repr(want):
        if isinstance(got, list) and len(got) == len(want):
            got, want = next((g, w) for g, w in zip(got, want, strict=True) if repr(g) != repr(w))
        raise AssertionError(f"{what}: got {got!r:.500}, want {want!r:.500}")


def run(namespace):
    """Runs every function named check_*, and reports all that fail."""
    failed = False
    for name, check in list(namespace.items()):
        if name.startswith("check_"):
            try:
                check()
            except BaseException:  # noqa: BLE001 (a panic in Polars is not an Exception)
                failed = True
                print(f"{name} failed\n{traceback.format_exc()}", file=sys.stderr)
    sys.exit(failed)
