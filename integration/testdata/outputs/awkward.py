"""A table of the values that programs tend to load wrongly, and checks of what they loaded.

Usage: awkward.py make FILE, or awkward.py PROGRAM FILE COLUMN...
"""

import json
import math
import sqlite3
import sys
import xml.etree.ElementTree as ET
from datetime import UTC, date, datetime, time
from decimal import Decimal
from pathlib import Path
from zoneinfo import ZoneInfo

TEXT = [
    "007", "", None, "NA", " padded ", "=1+1", 'a,"b";c', "two\nlines",
    "\\.", "é東京🙂", "1,5", "tab\there", "#N/A", "TRUE",
]  # fmt: skip
VALUES: dict[str, list] = {
    "words": TEXT,
    "small": [0, -1, None, 2**31 - 1],
    "id": [2**53 + 1, None, -(2**63), 7],
    "price": [Decimal("1.50"), Decimal("-0.01"), None, Decimal("9999999.99")],
    "ratio": [0.1, None, 1 / 3, -2.5e-7, 1e300, math.inf, -math.inf, math.nan],
    "flag": [True, False, None],
    "day": [date(2026, 3, 8), None, date(1899, 12, 31)],
    "instant": [datetime(2026, 3, 8, tzinfo=UTC), None, datetime(2026, 3, 8, 7, 30, 1, 250000, UTC)],
    "blob": [b"\x00\xff\\", None, b""],
    "tags": [["a", None, 'b"'], [], None],
}
COLUMNS = {name: (values * len(TEXT))[: len(TEXT)] for name, values in VALUES.items()}


def make(path):
    import pyarrow as pa
    import pyarrow.parquet as pq

    pq.write_table(pa.table(COLUMNS), path)


def as_text(value):
    """Spells the values that a program has no type for, as the manual says."""
    if isinstance(value, bytes):
        return "".join(chr(b) if 32 <= b < 127 and b != 92 else f"\\x{b:02X}" for b in value)
    if isinstance(value, list):
        return json.dumps(value, separators=(",", ":"))
    return "NaN" if value != value else str(value)


def from_r(path, name):
    """Each line is a column's name, its class, and a value in hexadecimal or NA."""
    classes = {
        "integer": int,
        "numeric": float,
        "logical": lambda text: text == "1",
        "Date": lambda text: date.fromordinal(719163 + int(text)),
        "POSIXct": lambda text: datetime.fromtimestamp(float(text), UTC),
        "character": str,
    }
    cells = [line.split(" ") for line in Path(path).read_text().splitlines()]
    return [
        None if value == "NA" else classes[kind](bytes.fromhex(value).decode())
        for column, kind, value in cells
        if column == name
    ]


def in_r(name, value):
    return as_text(value) if name in ("id", "blob", "tags") else float(value) if name == "price" else value


def from_postgres(path, name):
    parsers = {
        "price": lambda number: Decimal(f"{number:.2f}"),
        "ratio": float,
        "day": date.fromisoformat,
        "instant": datetime.fromisoformat,
        "blob": lambda text: bytes.fromhex(text[2:]),
    }
    values = [row[name] for row in json.loads(Path(path).read_text())]
    return [parsers[name](value) if name in parsers and value is not None else value for value in values]


def from_sqlite(path, name):
    return [value for (value,) in sqlite3.connect(path).execute(f"select {name} from loaded")]


def in_sqlite(name, value):
    if name == "instant":
        return str(value.astimezone(ZoneInfo("Asia/Kolkata"))).replace("0000+", "+")
    if name in ("day", "blob", "tags") or value != value:
        return as_text(value)
    return {"price": float, "flag": int}.get(name, lambda same: same)(value)


def from_openpyxl(path, name):
    import openpyxl

    sheet = openpyxl.load_workbook(path).active
    assert sheet.freeze_panes == "A2", sheet.freeze_panes
    [cells] = [column[1:] for column in sheet.columns if column[0].value == name]
    assert not any(cell.data_type in "fe" for cell in cells), "text became a formula or an error"
    return [cell.value for cell in cells]


def in_spreadsheet(name, value):
    if name == "instant":
        return value.replace(tzinfo=None)
    if name == "day" and value.year >= 1900:
        return datetime.combine(value, time())
    if name in ("id", "ratio") and not (math.isfinite(value) and (name == "ratio" or abs(value) < 1e15)):
        return as_text(value)
    return as_text(value) if name in ("day", "blob", "tags") else float(value) if name == "price" else value


def from_libreoffice(path, name):
    """Reads the flat XML that LibreOffice converts a spreadsheet to."""

    def local(tag):
        return tag.rpartition("}")[2]

    def text(node):
        if local(node.tag) in ("s", "tab"):
            return "\t" if local(node.tag) == "tab" else " " * int(next(iter(node.attrib.values()), 1))
        return (node.text or "") + "".join(text(child) + (child.tail or "") for child in node)

    def value_of(cell, has):
        match has.get("value-type"):
            case "string":
                return "\n".join(map(text, cell))
            case "float":
                return float(has["value"])
            case "boolean":
                return has["boolean-value"] == "true"
            case "date":
                return datetime.fromisoformat(has["date-value"])
        return None

    def cells(row):
        for cell in row:
            has = {local(key): value for key, value in cell.attrib.items()}
            assert has.get("formula") in (None, "of:=TRUE()", "of:=FALSE()"), has
            yield from [value_of(cell, has)] * min(int(has.get("number-columns-repeated", 1)), len(COLUMNS))

    header, *rows = [list(cells(row)) for row in ET.parse(path).findall(".//{*}table-row")]
    return [row[header.index(name)] for row in rows[: len(TEXT)]]


def in_libreoffice(name, value):
    """Its XML has 15 digits, and it leaves a cell of empty text blank."""
    value = in_spreadsheet(name, value)
    if value == "":
        return None
    return float(f"{value:.15g}") if type(value) in (int, float) else value


PROGRAMS = {
    "r": (from_r, in_r),
    "postgres": (from_postgres, lambda _, value: value),
    "sqlite": (from_sqlite, in_sqlite),
    "openpyxl": (from_openpyxl, in_spreadsheet),
    "libreoffice": (from_libreoffice, in_libreoffice),
}


def check(program, path, names):
    read, held_as = PROGRAMS[program]
    faults = []
    for name in names:
        got = read(path, name)
        want = [None if value is None else held_as(name, value) for value in COLUMNS[name]]
        if repr(got) != repr(want):
            faults.append(f"{name} is\n{got}\nand not\n{want}")
    if faults:
        sys.exit("\n".join(faults))


if __name__ == "__main__":
    if sys.argv[1] == "make":
        make(sys.argv[2])
    else:
        check(sys.argv[1], sys.argv[2], sys.argv[3:])
