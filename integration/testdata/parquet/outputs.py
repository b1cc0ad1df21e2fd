"""Reads a view's data.parquet with DuckDB, pyarrow and Polars."""

# mypy: allow-untyped-defs

import io
import warnings

import polars as pl
import pyarrow.parquet as pq
from checks import MOUNT, SOURCE, db, error_of, same

warnings.filterwarnings("ignore", "Extension type")


def content(view):
    try:
        return (MOUNT / view / "data.parquet").read_bytes()
    except OSError as failure:
        raise AssertionError(f"{view}: {error_of(view + '/data.parquet')}") from failure


def metadata(view):
    return pq.read_metadata(io.BytesIO(content(view)))


def row_group_sizes(view):
    footer = metadata(view)
    return [footer.row_group(i).num_rows for i in range(footer.num_row_groups)]


def chunks_of(data):
    """Yields the column, description and bytes of each chunk of a file."""
    footer = pq.read_metadata(io.BytesIO(data))
    for group in map(footer.row_group, range(footer.num_row_groups)):
        for chunk in map(group.column, range(group.num_columns)):
            start = chunk.dictionary_page_offset or chunk.data_page_offset
            yield chunk.path_in_schema.split(".")[0], chunk, data[start : start + chunk.total_compressed_size]


def encoded_columns(view, *sources):
    """Returns the column of every chunk whose bytes are not in one of the source files."""
    originals = [source.read_bytes() for source in sources]
    return [name for name, _, data in chunks_of(content(view)) if not any(data in each for each in originals)]


def reads_as(view, table):
    """Requires that each reader gets from the view what it gets from the table as pyarrow writes it."""
    reference = SOURCE / "_reference.parquet"
    pq.write_table(table, reference)
    content(view)
    path = MOUNT / view / "data.parquet"

    got, want = pq.read_table(path), pq.read_table(reference)
    same(got.schema.names, want.schema.names, f"pyarrow's columns of {view}")
    for name in want.schema.names:
        assert got[name].type == want[name].type, (
            f"pyarrow's type of {view}: {got[name].type}, not {want[name].type}"
        )
        if not got[name].equals(want[name]):
            same(got[name].to_pylist(), want[name].to_pylist(), f"pyarrow's {name} of {view}")

    got, want = pl.read_parquet(path), pl.read_parquet(reference)
    same(got.schema, want.schema, f"Polars' schema of {view}")
    for name in want.columns:
        if not got[name].equals(want[name]):
            same(got[name].to_list(), want[name].to_list(), f"Polars' {name} of {view}")

    for query in (
        "select column_name, column_type from (describe from '{}')",
        "select columns(*)::varchar from '{}'",
    ):
        same(
            db.sql(query.format(path)).fetchall(),
            db.sql(query.format(reference)).fetchall(),
            f"DuckDB's {view}",
        )
