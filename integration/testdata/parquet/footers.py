"""Edits the footer of a Parquet file, to imitate writers that we cannot run.

A thrift struct is a dict from field id to [wire type, value], and a list is
(wire type, items). The constants are field ids of parquet.thrift.
"""

# mypy: allow-untyped-defs

import contextlib
import io
import struct

TRUE, FALSE, BYTE, I16, I32, I64, DOUBLE, BINARY, LIST = range(1, 10)
STRUCT = 12

SCHEMA, NUM_ROWS, ROW_GROUPS, KEY_VALUES, CREATED_BY, COLUMN_ORDERS = range(2, 8)
DATA_OFFSET, DICTIONARY_OFFSET, STATISTICS = 9, 11, 12
LEGACY_MAX, LEGACY_MIN, NULL_COUNT, DISTINCT_COUNT, MAX, MIN, MAX_EXACT, MIN_EXACT = range(1, 9)


def read_varint(stream):
    number = shift = 0
    while True:
        byte = stream.read(1)[0]
        number |= (byte & 0x7F) << shift
        shift += 7
        if byte < 0x80:
            return number


def decode(stream, kind):
    if kind in (I16, I32, I64):
        number = read_varint(stream)
        return (number >> 1) ^ -(number & 1)
    if kind == BINARY:
        return stream.read(read_varint(stream))
    if kind == LIST:
        size, item = divmod(stream.read(1)[0], 16)
        return item, [decode(stream, item) for _ in range(read_varint(stream) if size == 15 else size)]
    if kind == STRUCT:
        fields, last = {}, 0
        while header := stream.read(1)[0]:
            step, kind = divmod(header, 16)
            last = last + step if step else decode(stream, I16)
            fields[last] = [kind, decode(stream, kind)]
        return fields
    return stream.read({TRUE: 0, FALSE: 0, BYTE: 1, DOUBLE: 8}[kind])


def varint(number):
    return bytes([number]) if number < 0x80 else bytes([number & 0x7F | 0x80]) + varint(number >> 7)


def encode(kind, value):
    if kind in (I16, I32, I64):
        return varint((value << 1) ^ (value >> 63))
    if kind == BINARY:
        return varint(len(value)) + value
    if kind == LIST:
        item, items = value
        return bytes([0xF0 | item]) + varint(len(items)) + b"".join(encode(item, each) for each in items)
    if kind == STRUCT:
        fields = sorted(value.items())
        return (
            b"".join(bytes([field[0]]) + encode(I16, number) + encode(*field) for number, field in fields)
            + b"\0"
        )
    return value


def split(content):
    """Returns a file's data and its decoded footer."""
    start = len(content) - 8 - struct.unpack("<I", content[-8:-4])[0]
    return content[:start], decode(io.BytesIO(content[start:]), STRUCT)


@contextlib.contextmanager
def edit(path):
    data, footer = split(path.read_bytes())
    yield footer
    encoded = encode(STRUCT, footer)
    path.write_bytes(data + encoded + struct.pack("<I", len(encoded)) + b"PAR1")


def items(struct_, field):
    return struct_[field][1][1]


def chunks(footer, leaf):
    """Returns the ColumnMetaData of one leaf in every row group."""
    return [items(group, 1)[leaf][3][1] for group in items(footer, ROW_GROUPS)]


def set_statistics(chunk, fields):
    """Replaces a chunk's statistics by the given bounds and counts."""
    chunk[STATISTICS] = [STRUCT, {n: [BINARY if isinstance(v, bytes) else I64, v] for n, v in fields.items()}]
