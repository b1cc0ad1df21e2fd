"""The meta/ tables say what DuckDB's parquet_* functions say."""

# mypy: allow-untyped-defs

import checks
import footers
import pyarrow as pa
from checks import MOUNT, db, same, text, write, write_with_duckdb
from samples import flat_values, nested_values, table_of

FUNCTIONS = {
    "schema": "parquet_schema",
    "chunks": "parquet_metadata",
    "files": "parquet_file_metadata",
    "kv": "parquet_kv_metadata",
}
BOUNDS = "stats_min, stats_max, stats_min_value, stats_max_value"


def check_against_duckdb():
    table = table_of(flat_values() | nested_values(), 60)
    db.register("sample", table)
    sources = [
        write("arrow", table, row_group_size=20, write_page_index=True),
        write_with_duckdb("duck", "from sample", "kv_metadata {origin: 'test'}, field_ids 'auto'"),
    ]
    # Bounds are spelled as in data.csv, and DuckDB prints an integer's width as a character.
    without_width = "regexp_replace(logical_type, '(?s)Width=.*,', '') as logical_type"
    select = {
        "schema": f"* exclude (file_name) replace ({without_width})",
        "chunks": f"* exclude (file_name, {BOUNDS})",
        "files": "columns(c -> c not in ('file_name', 'compression'))",
        "kv": "* exclude (file_name)",
    }
    for source in sources:
        for name, function in FUNCTIONS.items():
            ours, theirs = f"'{MOUNT}/{source.stem}/meta/{name}/data.parquet'", f"{function}('{source}')"
            got, want = (db.sql(f"from {each}") for each in (ours, theirs))
            extra = [("compression", "VARCHAR")] * (name == "files")
            same(
                list(zip(got.columns, map(str, got.types), strict=True)),
                list(zip(want.columns, map(str, want.types), strict=True)) + extra,
                name,
            )
            got, want = (db.sql(f"select {select[name]} from {each}").fetchall() for each in (ours, theirs))
            same(got, want, f"{name} of {source.name}")
        simple = "regexp_matches(path_in_schema, '^(u?int|decimal(9|10|19)|bool|date|uuid)')"
        ours, theirs = f"'{MOUNT}/{source.stem}/meta/chunks/data.parquet'", f"parquet_metadata('{source}')"
        same(
            *(db.sql(f"select {BOUNDS} from {each} where {simple}").fetchall() for each in (ours, theirs)),
            "bounds",
        )


def check_steps_on_many_files():
    write("many/day=1/a", pa.table({"n": range(3000)}), row_group_size=1, compression="zstd")
    write("many/day=2/b", pa.table({"n": [1], "s": ["x"]}), compression={"n": "gzip", "s": "snappy"})
    want = "file_name,num_rows,compression\nmany/day=1/a.parquet,3000,ZSTD\n"
    want += 'many/day=2/b.parquet,1,"GZIP, SNAPPY"\n'
    same(text("many/meta/files/select/file_name,num_rows,compression/data.csv"), want, "files")
    same(
        text("many/meta/chunks/group/path_in_schema/agg/count/data.csv"),
        "path_in_schema,count\nn,3001\ns,1\n",
        "chunks",
    )
    same(
        text("many/meta/chunks/where/row_group_id.eq.2999/select/stats_max/data.csv"),
        "stats_max\n2999\n",
        "last",
    )


def check_keys_without_values():
    with footers.edit(write("keyed", pa.table({"n": [1]}))) as footer:
        del footers.items(footer, footers.KEY_VALUES)[0][2]
    same(text("keyed/meta/kv/select/key,value/data.csv"), "key,value\nARROW:schema,\n", "kv")


def check_clustering():
    columns = {
        "ascending": range(8),
        "runs": ["a"] * 5 + ["b"] * 3,
        "scattered": [0, 9] * 4,
        "letters": ["A", "B"] * 4,
        "one_stray": [0, 1, 2, 5, 4, 6, 7, 8],
        "point": [{"x": -i} for i in range(8)],
        "tags": [[1]] * 8,
        "unmeasured": range(8),
    }
    measured = ["ascending", "runs", "scattered", "letters", "one_stray", "point.x"]
    write("layout/day=1/a", pa.table(columns), row_group_size=2, write_statistics=measured)
    want = [
        "name,row_groups,with_bounds,overlap,sorting_helps",
        "ascending,4,4,0.0,false",
        "runs,4,4,0.0,false",
        "scattered,4,4,1.0,true",
        "letters,4,4,1.0,true",
        "one_stray,4,4,0.167,false",
        "point.x,4,4,0.0,false",
        "unmeasured,4,0,,",
        "day,4,4,0.0,false",
    ]
    same(text("layout/meta/clustering/drop/type/data.csv").splitlines(), want, "clustering")


checks.run(globals())
