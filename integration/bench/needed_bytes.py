"""Prints the size of the footer and of the chunks that the query "year" cannot do without.

Usage: needed_bytes.py FILE
"""

import sys

import pyarrow.parquet as pq


def needed_bytes(path: str) -> int:
    file = pq.ParquetFile(path)
    footer, names = file.metadata, file.schema_arrow.names
    total: int = footer.serialized_size + 8
    for group in map(footer.row_group, range(footer.num_row_groups)):
        year = group.column(names.index("year")).statistics
        if year.min <= 2020 <= year.max:
            read = ["carrier", "dep_delay"] + (["year"] if year.min < year.max else [])
            total += sum(group.column(names.index(name)).total_compressed_size for name in read)
    return total


if __name__ == "__main__":
    print(needed_bytes(sys.argv[1]))
