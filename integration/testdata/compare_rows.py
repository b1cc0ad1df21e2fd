"""Compare an output of prunefs with the rows of an expected Parquet file.

Each line of standard input is a JSON pair of paths, [expected, actual]. The answer is a
line with a JSON string: how they differ, or "". The actual file is Parquet, JSON lines or
CSV. Column names and order count; row order, map entry order and physical types do not.

Both sides become plain values: times are nanoseconds, dates are days, strings are bytes,
floats are their repr, and nested values are tuples. Text is read by the expected types,
and only in the spelling that the manual gives.
"""

import json
import re
import sys
from collections import Counter
from collections.abc import Iterable
from decimal import Decimal
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.json
import pyarrow.parquet as pq
from pyarrow import types

NANOSECONDS = {"s": 10**9, "ms": 10**6, "us": 10**3, "ns": 1}
CSV_FIELD = re.compile(r'(?:"((?:[^"]|"")*)"|([^",\r\n]*))([,\n])')
UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")
LARGE_TABLE_ROWS = 100_000
LARGE_PLAIN_TABLE_ROWS = 15_000


class Number(str):
    """A JSON number, as it was written."""


class Object(list[tuple[str, Any]]):
    """A JSON object, with its order and any repeated keys."""


def is_list(kind: pa.DataType) -> bool:
    return bool(types.is_list(kind) or types.is_large_list(kind) or types.is_fixed_size_list(kind))


def map_of(entries: Iterable[tuple[Any, Any]]) -> tuple[Any, ...]:
    return tuple(sorted(entries, key=repr))


def from_arrow(scalar: pa.Scalar) -> Any:
    kind = scalar.type
    if not scalar.is_valid:
        return None
    if types.is_dictionary(kind) or isinstance(kind, pa.BaseExtensionType):
        return from_arrow(scalar.value)
    if types.is_struct(kind):
        return tuple((field.name, from_arrow(scalar[i])) for i, field in enumerate(kind))
    if types.is_map(kind):
        return map_of((from_arrow(entry[0]), from_arrow(entry[1])) for entry in scalar.values)
    if is_list(kind):
        return tuple(from_arrow(item) for item in scalar.values)
    if types.is_date32(kind):
        return scalar.value
    if types.is_temporal(kind):
        return scalar.value * NANOSECONDS[kind.unit]
    value = scalar.as_py()
    if types.is_floating(kind):
        return repr(float(value))
    return value.encode() if isinstance(value, str) else value


def spelled(pattern: str, text: str) -> re.Match[str]:
    match = re.fullmatch(pattern, text)
    if not match:
        raise ValueError(f"{text!r} is not spelled as {pattern}")
    return match


def days(text: str) -> int:
    return int(np.datetime64(spelled(r"[-+]?\d{4,}-\d\d-\d\d", text)[0], "D").astype(np.int64))


def time_of_day(text: str) -> int:
    hours, minutes, seconds = spelled(r"(\d\d):(\d\d):(\d\d(?:\.\d*[1-9])?)Z?", text).groups()
    return (int(hours) * 60 + int(minutes)) * 60 * 10**9 + int(Decimal(seconds) * 10**9)


def from_text(kind: pa.DataType, text: str) -> Any:
    if types.is_nested(kind):
        return from_json(kind, parse_json(text))
    if types.is_boolean(kind):
        return spelled("true|false", text)[0] == "true"
    if types.is_integer(kind):
        return int(spelled(r"-?\d+", text)[0])
    if types.is_floating(kind):
        spelled(r"(?i)-?\d+\.\d+|-?\d(\.\d+)?e[-+]?\d+|nan|-?inf(inity)?", text)
        return repr(float(np.float32(text) if kind.bit_width == 32 else text))
    if types.is_decimal(kind):
        return Decimal(spelled(rf"-?\d+\.\d{{{kind.scale}}}" if kind.scale else r"-?\d+", text)[0])
    if types.is_date(kind):
        return days(text)
    if types.is_time(kind):
        return time_of_day(text)
    if types.is_timestamp(kind):
        day, time = spelled("(.*)T([^Z]*)" + ("Z" if kind.tz else ""), text).groups()
        return days(day) * 86_400 * 10**9 + time_of_day(time)
    if kind == pa.binary(16) and UUID.fullmatch(text):
        return bytes.fromhex(text.replace("-", ""))
    if types.is_binary(kind) or types.is_large_binary(kind) or types.is_fixed_size_binary(kind):
        return (
            spelled(r"(?:[ -\[\]-~]|\\x[0-9A-Fa-f]{2})*", text)[0]
            .encode()
            .decode("unicode_escape")
            .encode("latin-1")
        )
    return text.encode()


def parse_json(text: str) -> Any:
    def refuse(word: str) -> None:
        raise ValueError(f"{word} is not JSON")

    return json.loads(
        text, parse_int=Number, parse_float=Number, parse_constant=refuse, object_pairs_hook=Object
    )


def from_json(kind: pa.DataType, value: Any) -> Any:
    if value is None or isinstance(value, bool):
        return value
    if types.is_struct(kind):
        return tuple(
            (name, from_json(field.type, item)) for field, (name, item) in zip(kind, value, strict=True)
        )
    if types.is_map(kind) and isinstance(value, Object):
        return map_of((from_text(kind.key_type, key), from_json(kind.item_type, item)) for key, item in value)
    if types.is_map(kind):
        entries = (dict(entry) for entry in value)
        return map_of(
            (from_json(kind.key_type, e["key"]), from_json(kind.item_type, e["value"])) for e in entries
        )
    if is_list(kind):
        return tuple(from_json(kind.value_type, item) for item in value)
    is_number = types.is_integer(kind) or types.is_decimal(kind) or types.is_floating(kind)
    if isinstance(value, Number) != (is_number and value[-1:].isdigit()):
        raise ValueError(f"{value!r} has the wrong JSON type for {kind}")
    return from_text(kind, value)


def read_csv(text: str) -> list[list[str | None]]:
    """Python's own reader cannot tell null from the empty string."""
    rows: list[list[str | None]] = [[]]
    position = 0
    while position < len(text):
        match = CSV_FIELD.match(text, position)
        if not match:
            raise ValueError(f"not CSV at {text[position : position + 40]!r}")
        quoted, bare, end = match.groups()
        rows[-1].append(bare or None if quoted is None else quoted.replace('""', '"'))
        if end == "\n":
            rows.append([])
        position = match.end()
    return rows[:-1]


def rows_of(table: pa.Table) -> list[tuple[Any, ...]]:
    return list(zip(*([from_arrow(value) for value in column] for column in table.columns), strict=True))


def check_names(names: list[Any], schema: pa.Schema) -> None:
    if names != schema.names:
        raise ValueError(f"the columns are {names}, want {schema.names}")


def read_rows(path: Path, schema: pa.Schema) -> list[tuple[Any, ...]]:
    if path.suffix == ".parquet":
        table = pq.ParquetFile(path).read()
        check_names(table.column_names, schema)
        return rows_of(table)
    text = path.read_bytes().decode()
    kinds = schema.types
    if path.suffix == ".jsonl":
        objects = [parse_json(line) for line in text.split("\n")[:-1]]
        for row in objects:
            check_names([name for name, _ in row], schema)
        return [tuple(from_json(k, v) for k, (_, v) in zip(kinds, row, strict=True)) for row in objects]
    header, *rows = read_csv(text)
    check_names(header, schema)
    if len(kinds) == 1:
        rows = [[text or None] for (text,) in rows]
    return [
        tuple(v if v is None else from_text(k, v) for k, v in zip(kinds, row, strict=True)) for row in rows
    ]


def is_plain(schema: pa.Schema) -> bool:
    """Whether Arrow reads the text of these columns just as this program does."""
    tests = (types.is_signed_integer, types.is_decimal128, types.is_date32, types.is_string)
    return len(schema) > 1 and all(any(test(kind) for test in tests) for kind in schema.types)


def large_tables_equal(expected: pa.Table, path: Path) -> bool:
    """Let Arrow compare a table that would take Python minutes."""
    if path.suffix == ".parquet":
        actual = pq.ParquetFile(path).read()
    elif path.suffix == ".csv":
        options = pyarrow.csv.ConvertOptions(
            column_types=expected.schema,
            null_values=[""],
            strings_can_be_null=True,
            quoted_strings_can_be_null=False,
        )
        actual = pyarrow.csv.read_csv(path, convert_options=options)
    else:  # Arrow would take a date for a number
        schema = pa.schema(f.with_type(pa.string()) if types.is_date(f.type) else f for f in expected.schema)
        actual = pyarrow.json.read_json(path, parse_options=pyarrow.json.ParseOptions(schema))
    order = [(name, "ascending") for name in expected.column_names]
    return bool(actual.cast(expected.schema).sort_by(order).equals(expected.sort_by(order)))


def read_expected(path: str) -> pa.Table:
    """Some files give a UUID as binary of no fixed size, so a column of 16-byte values may be one."""
    table = pq.ParquetFile(path).read()
    for i, column in enumerate(table.columns):
        if types.is_binary(column.type) and {len(v) for v in column.drop_null().to_pylist()} == {16}:
            table = table.set_column(i, table.column_names[i], column.cast(pa.binary(16)))
    return table


def difference(expected_path: str, path: Path) -> str:
    expected = read_expected(expected_path)
    if expected.num_rows > (LARGE_PLAIN_TABLE_ROWS if is_plain(expected.schema) else LARGE_TABLE_ROWS):
        return "" if large_tables_equal(expected, path) else "the rows differ"
    wanted = rows_of(expected)
    if path.suffix == ".csv" and expected.num_columns == 1:  # null and "" are written alike
        wanted = [(None,) if row == (b"",) else row for row in wanted]
    want, got = Counter(wanted), Counter(read_rows(path, expected.schema))
    if want == got:
        return ""
    missing, extra = next(iter(want - got), None), next(iter(got - want), None)
    return f"{got.total()} rows, want {want.total()}\nmissing: {missing!r:.600}\n  extra: {extra!r:.600}"


def main() -> None:
    for line in sys.stdin:
        expected, actual = json.loads(line)
        try:
            answer = difference(expected, Path(actual))
        except (ValueError, TypeError, KeyError, OSError, pa.ArrowException) as error:
            answer = f"{type(error).__name__}: {error}"
        print(json.dumps(answer), flush=True)


if __name__ == "__main__":
    main()
