"""Tables that hold every type and nesting."""

# mypy: allow-untyped-defs

import datetime
import decimal
import random
import uuid

import pyarrow as pa


def decimals(precision, scale):
    largest = 10**precision - 1
    unscaled = [largest, -largest, 0, -1, 127, 128, -128]
    return [decimal.Decimal(f"{n}e-{scale}") for n in unscaled if abs(n) <= largest]


def flat_values():
    """Maps a column's name to its type and some values of it."""
    floats = [0.5, -0.0, 0.0, float("inf"), float("-inf"), 2.0**100, -3.25]
    columns = {
        "bool": (pa.bool_(), [True, False]),
        "float32": (pa.float32(), floats),
        "float64": (pa.float64(), floats),
        "nan": (pa.float64(), [1.0, float("nan")]),
        "date": (
            pa.date32(),
            [datetime.date(1, 1, 1), datetime.date(1969, 12, 31), datetime.date(2026, 1, 31)],
        ),
        "time_ms": (pa.time32("ms"), [0, 86_399_999]),
        "time_us": (pa.time64("us"), [1, 86_399_999_999]),
        "string": (pa.string(), ["", "a", "é€😀", 'say "x",\n', "z" * 300, "語" * 200]),
        "binary": (pa.binary(), [b"", b"\0", b"\x80a", b"\xfe" + b"\xff" * 300]),
        "fixed": (pa.binary(3), [b"\0\0\0", b"abc", b"\xff\0\1"]),
        "uuid": (pa.uuid(), [uuid.UUID(int=n).bytes for n in (0, 7, 2**127, 2**128 - 1)]),
        "json": (pa.json_(), ['{"a":1}', "[]"]),
    }
    for bits in (8, 16, 32, 64):
        half = 2 ** (bits - 1)
        columns[f"int{bits}"] = (pa.type_for_alias(f"int{bits}"), [-half, half - 1, 0, -1])
        columns[f"uint{bits}"] = (pa.type_for_alias(f"uint{bits}"), [0, half, 2 * half - 1, 1])
    for precision, scale in ((2, 1), (9, 2), (10, 0), (18, 18), (19, 4), (38, 10)):
        columns[f"decimal{precision}"] = (pa.decimal128(precision, scale), decimals(precision, scale))
    for unit in ("ms", "us", "ns"):
        columns[f"local_{unit}"] = (pa.timestamp(unit), [-1000, 0, 1_700_000_000_000])
        columns[f"utc_{unit}"] = (pa.timestamp(unit, "UTC"), [-1000, 0, 1_700_000_000_000])
    return columns


def arrow_values():
    """The types that only ARROW:schema can record."""
    zoned = pa.timestamp("us", "Asia/Tokyo")
    return {
        "zoned": (zoned, [0, -5, 10**15]),
        "duration_ms": (pa.duration("ms"), [0, -1500]),
        "duration_s": (pa.duration("s"), [0, 90]),
        "zoned_inside": (pa.struct({"at": pa.list_(zoned)}), [{"at": [1, None]}, {"at": None}]),
    }


def nested_values():
    point = pa.struct([pa.field("x", pa.int32(), nullable=False), pa.field("label", pa.string())])
    points = [{"x": 1, "label": None}, {"x": -2, "label": "b"}]
    return {
        "list": (pa.list_(pa.int64()), [[], [None], [1, None, 3], list(range(40))]),
        "strict_list": (pa.list_(pa.field("element", pa.bool_(), nullable=False)), [[], [True, False]]),
        "lists": (pa.list_(pa.list_(pa.string())), [[], [[]], [None, ["a", None], []], [["b"]]]),
        "struct": (
            pa.struct({"p": point, "n": pa.decimal128(5, 1)}),
            [{"p": None, "n": 1}, {"p": points[1], "n": None}],
        ),
        "structs": (pa.list_(point), [[], points, [None, points[0]]]),
        "map": (pa.map_(pa.string(), pa.float64()), [[], [("a", 1.5), ("b", None)]]),
        "deep_map": (pa.map_(pa.int32(), pa.list_(point)), [[(1, None), (2, []), (3, points)]]),
    }


def table_of(columns, rows, nulls=True):
    """Returns random rows of the given columns, after an ascending id."""
    pick = random.Random(rows).choices
    fields, arrays = [pa.field("id", pa.int64(), nullable=False)], [pa.array(range(rows))]
    for name, (kind, values) in columns.items():
        fields.append(pa.field(name, kind, nullable=nulls))
        arrays.append(pa.array(pick(values + [None] * nulls, k=rows), kind))
    return pa.table(arrays, schema=pa.schema(fields))
