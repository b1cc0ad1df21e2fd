"""Write, into the current folder, Delta tables with features that deltalake cannot write."""

import json
import struct
import zlib
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq


def column(name, kind, mapped_id=None):
    mapping = {"delta.columnMapping.id": mapped_id, "delta.columnMapping.physicalName": f"col-{mapped_id}"}
    return {"name": name, "type": kind, "nullable": True, "metadata": mapping if mapped_id else {}}


def create(name, features, columns, files, configuration=None, **add):
    log = Path(name, "_delta_log")
    log.mkdir(parents=True, exist_ok=True)
    schema = json.dumps({"type": "struct", "fields": columns})
    actions = [
        {"protocol": {"minReaderVersion": 3, "minWriterVersion": 7, "readerFeatures": features}},
        {"metaData": {"id": name, "schemaString": schema, "configuration": configuration or {}}},
    ]
    for number, rows in enumerate(files):
        file = Path(name, f"part-{number}.parquet")
        pq.write_table(rows, file, row_group_size=10_000, max_rows_per_page=1_000, write_page_index=True)
        stats = json.dumps({"numRecords": rows.num_rows})
        actions.append({"add": {"path": file.name, "size": file.stat().st_size, "stats": stats, **add}})
    (log / f"{0:020}.json").write_text("\n".join(map(json.dumps, actions)))


def deletions():
    """Rows 0 to 49,999, less the second row group and a few others."""
    runs = [(3, 3), (10_000, 19_999), (34_567, 34_568), (49_999, 49_999)]
    count = sum(last - first + 1 for first, last in runs)
    bitmap = struct.pack("<IBHHH", 12347, 1, 0, count - 1, len(runs))
    bitmap += b"".join(struct.pack("<HH", first, last - first) for first, last in runs)
    payload = struct.pack("<IQI", 1681511377, 1, 0) + bitmap
    vector = {
        "storageType": "p",
        "pathOrInlineDv": "v.bin",
        "sizeInBytes": len(payload),
        "cardinality": count,
    }
    rows = pa.table({"id": range(50_000)})
    create("deleted", ["deletionVectors"], [column("id", "long")], [rows], deletionVector=vector)
    record = struct.pack(">I", len(payload)) + payload + struct.pack(">I", zlib.crc32(payload))
    Path("deleted/v.bin").write_bytes(b"\x01" + record)


def mapped_by_id():
    """The first file's names contradict its ids, and the second has no ids."""
    named = pa.table({"col-1": [20], "col-2": [10]})
    fields = [f.with_metadata({"PARQUET:field_id": n}) for f, n in zip(named.schema, "21", strict=True)]
    files = [pa.table(named.columns, schema=pa.schema(fields)), named]
    columns = [column("a", "long", 1), column("b", "long", 2), column("added", "long", 3)]
    create("mapped", ["columnMapping"], columns, files, {"delta.columnMapping.mode": "id"})


def shredded():
    rows = pa.table({"id": [1], "v": [{"metadata": b"\x01\x00\x00", "value": b"", "typed_value": 7}]})
    create(
        "shredded",
        ["variantType", "variantShredding"],
        [column("id", "long"), column("v", "variant")],
        [rows],
    )


deletions()
mapped_by_id()
shredded()
