"""Usage: rewrite_lake.py LAKE FOLDER

Write the first ROWS rows of the sample tables in many codecs and encodings.
"""

import sys
from typing import Any

import pyarrow.parquet as pq

ROWS = 200
STYLES: dict[str, dict[str, Any]] = {
    "plain": {"compression": "none", "use_dictionary": False},
    "dictionary": {"compression": "none", "write_page_index": True},
    "snappy": {"compression": "snappy", "write_page_checksum": True},
    "zstd-v2": {"compression": "zstd", "data_page_version": "2.0"},
    "lz4": {"compression": "lz4"},
    "gzip": {"compression": "gzip", "use_deprecated_int96_timestamps": True},
    "delta": {"compression": "none", "data_page_version": "2.0", "use_dictionary": False},
}
DELTA_ENCODINGS = {
    "int32": "DELTA_BINARY_PACKED",
    "int64": "DELTA_BINARY_PACKED",
    "string": "DELTA_BYTE_ARRAY",
    "double": "BYTE_STREAM_SPLIT",
}


def main(lake: str, folder: str) -> None:
    for name in ("flights", "orders", "customers"):
        table = pq.read_table(f"{lake}/{name}.parquet").slice(0, ROWS)
        encodings = {f.name: DELTA_ENCODINGS.get(str(f.type), "PLAIN") for f in table.schema}
        for style, options in STYLES.items():
            pq.write_table(
                table,
                f"{folder}/{name}-{style}.parquet",
                row_group_size=ROWS // 2,
                data_page_size=256,
                write_batch_size=32,
                column_encoding=encodings if style == "delta" else None,
                **options,
            )


if __name__ == "__main__":
    main(*sys.argv[1:])
