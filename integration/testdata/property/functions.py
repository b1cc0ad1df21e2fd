"""Calls of functions and aggregates that DuckDB and a path spell alike, with {} for a column."""

import datetime as dt

from tables import Column

# For each kind of column: a call, and the kind of its result.
TEXT = [
    ("strlen({})", "int"),
    ("md5({})", "text"),
    ("sha256({})", "text"),
    ("lpad({}, 4, 'é-')", "text"),
    ("rpad({}, 2, ' ')", "text"),
    ("regexp_replace({}, '([a-c])(.*)', '\\2\\1')", "text"),
    ("regexp_replace({}, '[xp]+', '-', 'gi')", "text"),
    ("concat_ws('-', {0}, null, {0})", "text"),
    ("string_split({}, 'a')[-1]", "text"),
    ("try_strptime({}, '%Y')", "time"),
]
DATE = [
    ("date({})", "date"),
    ("year({})", "int"),
    ("dayofweek({})", "int"),
    ("last_day({})", "date"),
    ("date_trunc('week', {})", "time"),
    ("date_trunc('month', {})", "time"),
    ("{} + interval 1 day", "time"),
    ("{} - interval 1 month", "time"),
    ("strptime(strftime({}, '%d %b %Y %I:%M %p'), '%d %b %Y %I:%M %p')", "time"),
]
TIME = [
    *DATE,
    ("date({})", "date"),
    ("hour({})", "int"),
    ("date_trunc('day', {})", "time"),
    ("date_trunc('hour', {})", "time"),
    ("date_trunc('minute', {})", "time"),
    ("time_bucket(interval 15 minute, {})", "time"),
    ("{}::timestamp", "time"),
    ("{}::timestamp::timestamptz", "time"),
    ("strftime({}, '%x %X')", "text"),
    ("date_diff('day', {}, timestamp '2026-03-08 12:00')", "int"),
]
INSTANT = [*TIME, ("{}::text", "text"), ("{} at time zone 'Asia/Kathmandu'", "time")]
BY_NAME = {
    "doc": [(f"json_extract_string({{}}, '{path}')", "text") for path in ("$.a", "$.a.b", "$.a[0]", "c")],
    "items": [("list_extract({}, 2)", "int"), ("{}[-1]", "int")],
    "attrs": [("{}.color", "text"), ("{}['size']", "text"), ("map_keys({})[1]", "text")],
}


def is_instant(column: Column) -> bool:
    return (
        column.kind == "time" and isinstance(column.values[0], dt.datetime) and bool(column.values[0].tzinfo)
    )


def functions_of(column: Column) -> list[tuple[str, str]]:
    if column.name in BY_NAME and (column.name == "doc" or not column.values):
        return BY_NAME[column.name]
    return INSTANT if is_instant(column) else {"text": TEXT, "date": DATE, "time": TIME}.get(column.kind, [])


# An aggregate as a path spells it and as SQL, with {0} and {1} for columns. Where the order
# of rows matters, the SQL states it.
OF_ANY_KIND = [
    ("first({0})", "first({0} order by seq)"),
    ("last({0})", "last({0} order by seq)"),
    ("last({0}) filter (where {1} is not null)", "last({0} order by seq) filter (where {1} is not null)"),
    ("any_value({0})", "any_value({0} order by seq)"),
    ("quantile_disc({0}, 0.3)", "quantile_disc({0}, 0.3)"),
    ("arg_min({0}, {1})", "first({0} order by {1}, seq) filter (where {0} is not null and {1} is not null)"),
    (
        "arg_max({0}, {1})",
        "first({0} order by {1} desc, seq) filter (where {0} is not null and {1} is not null)",
    ),
]
OF_TEXT = [("string_agg({0}, '; ')", "string_agg({0}, '; ' order by seq)")]
OF_BOOLEANS = [(f"{name}({{0}})",) * 2 for name in ("bool_and", "bool_or")]
# The results of these are rounded.
OF_NUMBERS = [
    *((f"{name}({{0}})",) * 2 for name in ("median", "stddev", "stddev_pop", "var_pop")),
    ("var({0})", "var_samp({0})"),
    ("quantile_cont({0}, 0.9)",) * 2,
    ("corr({0}, {1})",) * 2,
]
