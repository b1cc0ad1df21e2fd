"""Random chains of steps, each spelled as a path and as SQL for DuckDB.

The SQL carries a column `seq` that holds the row order which the path promises.
"""

import datetime as dt
import random
from dataclasses import dataclass, replace
from decimal import Decimal
from typing import Any
from urllib.parse import quote
from zoneinfo import ZoneInfo

import duckdb
from functions import OF_ANY_KIND, OF_BOOLEANS, OF_NUMBERS, OF_TEXT, functions_of, is_instant
from tables import COMMITS, ZONES, Column, commit_rows

OPERATORS = {"eq": "==", "ne": "<>", "lt": "<", "le": "<=", "gt": ">", "ge": ">="}
PATTERNS = {"starts": "starts_with", "ends": "ends_with", "contains": "contains"}
NUMBERS = ("int", "float", "decimal")


@dataclass(frozen=True)
class View:
    path: str
    sql: str
    columns: list[Column]
    oracle: duckdb.DuckDBPyConnection
    last: str = ""  # the last step's word
    zone: str = "UTC"

    def output(self) -> list[Column]:
        return [c for c in self.columns if not c.virtual and not is_field(c)]

    def flat(self) -> list[Column]:
        return [c for c in self.columns if c.kind != "opaque"]

    def then(self, word: str, argument: str, sql: str, columns: list[Column] | None = None) -> "View":
        columns = self.columns if columns is None else columns
        return replace(self, path=f"{self.path}/{word}/{argument}", sql=sql, columns=columns, last=word)

    def real(self) -> list[Column]:
        return [c for c in self.columns if not c.virtual]


def is_field(column: Column) -> bool:
    return column.sql.startswith("rec.")


def as_output(column: Column, name: str | None = None) -> Column:
    name = name or column.name
    return replace(column, name=name, sql=f'"{name}"', virtual=False)


def plain(value: Any) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, dt.date):
        return value.isoformat().replace("+00:00", "Z")
    return format(value, "f") if isinstance(value, Decimal) else str(value)


def quoted(value: Any) -> str:
    return "'" + plain(value).replace("'", "''") + "'"


def word(value: Any) -> str:
    return "'null'" if value == "null" else quote(plain(value), safe="")


def pick(rng: random.Random, column: Column) -> Any:
    """Returns a value of the column or, for text, sometimes one just beside it."""
    value = rng.choice(column.values)
    if column.kind == "text" and rng.random() < 0.3:
        return rng.choice([value[:-1], value + "a", value[: len(value) // 2]])
    return value


def word_predicate(rng: random.Random, c: Column) -> tuple[str, str]:
    choices = [
        *OPERATORS,
        "in",
        "notin",
        "between",
        "null",
        "notnull",
        *(PATTERNS if c.kind == "text" else []),
    ]
    op, value = rng.choice(choices), pick(rng, c)
    if op in ("null", "notnull"):
        return f"{c.name}.{op}", f"{c.sql} is {'not ' * (op == 'notnull')}null"
    if op in PATTERNS:
        return f"{c.name}.{op}.{word(value)}", f"{PATTERNS[op]}({c.sql}, {quoted(value)})"
    if op in OPERATORS:
        if c.kind == "int" and abs(value) < 1000 and rng.random() < 0.2:
            return f"{c.name}.{op}.{value}.5", f"{c.sql} {OPERATORS[op]} {value}.5"
        return f"{c.name}.{op}.{word(value)}", f"{c.sql} {OPERATORS[op]} {quoted(value)}"
    values = [value] + [pick(rng, c) for _ in range(1 if op == "between" else rng.randint(0, 5))]
    path = f"{c.name}.{op}.{','.join(map(word, values))}"
    if op == "between":
        return path, f"{c.sql} between {quoted(values[0])} and {quoted(values[1])}"
    return path, f"{c.sql} {'not ' * (op == 'notin')}in ({', '.join(map(quoted, values))})"


def sql_predicate(rng: random.Random, columns: list[Column], depth: int) -> str:
    """Returns SQL that both engines read alike."""
    if depth > 0:
        left, right = (sql_predicate(rng, columns, rng.randint(0, depth - 1)) for _ in range(2))
        return rng.choice([f"({left} and {right})", f"({left} or {right})", f"(not ({left} and {right}))"])
    c = rng.choice(columns)
    a, b = (quoted(v if "%" not in plain(v := pick(rng, c)) else "q") for _ in range(2))
    compare = rng.choice(list(OPERATORS.values()))
    forms = [f"{c.sql} {compare} {a}"] * 4 + [f"{c.sql} is null", f"{c.sql} not between {a} and {b}"]
    forms += [
        f"{c.sql} in ({a}, {b})",
        f"{c.sql} not in ({a}, null)",
        f"coalesce({c.sql}, {a}) {compare} {b}",
    ]
    if c.kind == "text":
        forms += [f"{c.sql} like {a[:-1]}%'", f"length({c.sql}) > 2"]
    return rng.choice(forms)


def dynamic_predicate(rng: random.Random, table: View, c: Column) -> tuple[str, str]:
    inner = filter_step(rng, table, table)
    source = next(t for t in table.columns if t.name == c.name)
    if rng.random() < 0.5:
        op = rng.choice(["in", "notin"])
        path = f"{c.name}.{op}/from/{inner.path}/limit/9/select/{c.name}/end"
        rows = f"select {source.sql} from ({inner.sql}) order by seq limit 9"
        return path, f"{c.sql} {'not ' * (op == 'notin')}in ({rows})"
    op, function = rng.choice(list(OPERATORS)), rng.choice(["min", "max"])
    path = f"{c.name}.{op}/from/{inner.path}/agg/{function}.{c.name}/end"
    return path, f"{c.sql} {OPERATORS[op]} (select {function}({source.sql}) from ({inner.sql}))"


def predicate(rng: random.Random, table: View, view: View) -> tuple[str, str]:
    c, form = rng.choice(view.flat()), rng.random()
    if form < 0.12 and any(t.name == c.name for t in table.columns):
        return dynamic_predicate(rng, table, c)
    if is_instant(c) and view.zone != "UTC" and form < 0.8:
        # Readings of the clock, some of them in the hour that it skips.
        local = [v.astimezone(ZoneInfo(view.zone)).replace(tzinfo=None) for v in c.values]
        return word_predicate(rng, replace(c, values=(*local, *(v + dt.timedelta(hours=1) for v in local))))
    if form < 0.4:
        sql = sql_predicate(rng, view.flat(), rng.randint(0, 2))
        return f"({sql})".replace("/", "%2F"), sql
    return word_predicate(rng, c)


def filter_step(rng: random.Random, table: View, view: View) -> View:
    paths, sqls = zip(*(predicate(rng, table, view) for _ in range(rng.choice([1, 1, 1, 2, 3]))), strict=True)
    return view.then("where", "/or/".join(paths), f"select * from ({view.sql}) where ({') or ('.join(sqls)})")


def project(view: View, step: str, argument: str, items: list[tuple[str, Column]]) -> View:
    """Applies a step whose output is items: SQL, and the column that it gives."""
    names = [c.name for _, c in items]
    hidden = [c for c in view.columns if c.virtual and c.name not in names]
    fields = [c for c in view.columns if is_field(c) and "rec" in names and c.name not in names]
    select = [f"{sql} as {c.sql}" for sql, c in items] + [c.sql for c in hidden]
    columns = [c for _, c in items] + fields + hidden
    return view.then(step, argument, f"select {', '.join(select)}, seq from ({view.sql})", columns)


def select_step(rng: random.Random, _: View, view: View) -> View:
    chosen = [rng.choice(view.flat()), *rng.sample(view.columns, min(len(view.columns), rng.randint(0, 5)))]
    chosen = list({c.name: c for c in chosen}.values())
    return project(view, "select", ",".join(c.name for c in chosen), [(c.sql, as_output(c)) for c in chosen])


def drop_step(rng: random.Random, _: View, view: View) -> View:
    dropped = rng.choice(view.output())
    kept = [c for c in view.output() if c is not dropped]
    if dropped.name in ("filename", "file_row_number") or all(c.kind == "opaque" for c in kept):
        return view
    return project(view, "drop", dropped.name, [(c.sql, c) for c in kept])


def with_step(rng: random.Random, _: View, view: View) -> View:
    c, kept = rng.choice(view.flat()), [(c.sql, c) for c in view.output()]
    if c.virtual or is_field(c):
        return project(view, "with", c.name, [*kept, (c.sql, as_output(c))])
    name = f"w{len(view.path)}"
    sql = f"case when {sql_predicate(rng, view.flat(), 0)} then {c.sql} end"
    return project(view, "with", f"{sql} as {name}".replace("/", "%2F"), [*kept, (sql, as_output(c, name))])


def function_step(rng: random.Random, table: View, view: View) -> View:
    """Adds the result of a function, and often filters on it."""
    choices = [c for c in view.output() if functions_of(c)]
    if not choices:
        return view
    instants = [c for c in choices if is_instant(c) and view.zone != "UTC"]
    c = rng.choice(instants if instants and rng.random() < 0.7 else choices)
    call, kind = rng.choice(functions_of(c))
    sql, name = call.format(c.sql), f"fn{len(view.path)}"
    results = view.oracle.sql(f"select distinct {sql} as v from ({view.sql}) where v is not null order by v")
    values = tuple(results.to_arrow_table()["v"].to_pylist())
    column = Column(name, kind if values else "opaque", f'"{name}"', values)
    view = project(
        view,
        "with",
        f"{sql} as {name}".replace("/", "%2F"),
        [*((c.sql, c) for c in view.output()), (sql, column)],
    )
    if not values or rng.random() < 0.4:
        return view
    path, condition = predicate(rng, table, replace(view, columns=[column]))
    return view.then("where", path, f"select * from ({view.sql}) where {condition}")


def join_step(rng: random.Random, table: View, view: View) -> View:
    """Joins a few rows of the table itself, on one or two columns."""
    shared = [c for c in view.output() if c in table.output() and c.kind != "opaque"]
    if not shared or "/from/" in view.path:
        return view
    keys = rng.sample(shared, min(len(shared), rng.choice([1, 1, 2])))
    theirs = [rng.choice([k.name, f"key_{k.name}"]) for k in keys]
    added = rng.choice([c for c in table.output() if c not in keys and c.name != "rec"])
    inner = filter_step(rng, table, table)
    items = [f"{k.name} as {name}" for k, name in zip(keys, theirs, strict=True)]
    right = f"{inner.path}/limit/12/select/{','.join(items)},{added.name}"
    spelled = [
        k.name if k.name == name else f"{k.name}.eq.{name}" for k, name in zip(keys, theirs, strict=True)
    ]

    word, join = rng.choice([("join", "join"), ("leftjoin", "left join")])
    result = as_output(added, added.name + "_right" * any(c.name == added.name for c in view.output()))
    sql = f"""select {", ".join(f"l.{c.sql}" for c in view.output())}, r.{added.sql} as {result.sql},
        row_number() over (order by l.seq, r.seq) as seq
        from ({view.sql}) l {join} (from ({inner.sql}) order by seq limit 12) r
        on {" and ".join(f"l.{k.sql} = r.{k.sql}" for k in keys)}"""
    return view.then(word, f"{','.join(spelled)}/from/{right}/end", sql, [*view.real(), result])


def per_step(rng: random.Random, table: View, view: View) -> View:
    if rng.random() < 0.6:
        view = order_step(rng, table, view)
    keys = rng.sample(view.flat(), min(len(view.flat()), rng.randint(1, 2)))
    limit, offset = rng.choice([0, 1, 3, 3, 50]), rng.choice([0, 0, 2])
    number = f"row_number() over (partition by {', '.join(k.sql for k in keys)} order by seq)"
    sql = f"select * from ({view.sql}) qualify {number} between {offset + 1} and {offset + limit}"
    view = view.then("per", ",".join(k.name for k in keys), sql).then("limit", str(limit), sql)
    return view.then("offset", str(offset), sql) if offset else view


def unnest_step(rng: random.Random, _: View, view: View) -> View:
    nested = [
        c for c in view.output() if c.name in ("items", "attrs") and c.kind == "opaque" and not c.values
    ]
    if not nested:
        return view
    c = rng.choice(nested)
    if c.name == "items":
        elements, result = c.sql, replace(c, kind="int", values=(1, 2, 3))
    else:  # a nested column that has values is no longer a map or a list
        elements, result = f"map_entries({c.sql})", replace(c, values=(None,))
    rows = f"select * replace (unnest({elements}) as {c.sql}), generate_subscripts({elements}, 1) as nth"
    sql = f"""select * exclude (nth) replace (row_number() over (order by seq, nth) as seq)
        from ({rows} from ({view.sql}))"""
    return view.then("unnest", c.name, sql, [result if other is c else other for other in view.real()])


def order_step(rng: random.Random, _: View, view: View) -> View:
    keys = [
        (c, rng.random() < 0.5) for c in rng.sample(view.flat(), min(len(view.flat()), rng.randint(1, 3)))
    ]
    order = ", ".join(f"{c.sql} {'desc' * down} nulls last" for c, down in keys)
    sql = f"select * replace (row_number() over (order by {order}, seq) as seq) from ({view.sql})"
    return view.then("order", ",".join(c.name + ".desc" * down for c, down in keys), sql)


def slice_step(rng: random.Random, _: View, view: View) -> View:
    if view.last in ("limit", "offset"):
        return view
    limit, offset = rng.choice([0, 1, 7, 100, 2049, 9999]), rng.choice([0, 1, 5, 97, 600])
    steps = rng.sample([("limit", limit), ("offset", offset)], rng.randint(1, 2))
    clauses = " ".join(f"{step} {n}" for step, n in sorted(steps))
    sql = f"select * from ({view.sql}) order by seq {clauses}"
    for step, n in steps:
        view = view.then(step, str(n), sql)
    return view


def sql_aggregate(rng: random.Random, view: View, c: Column) -> tuple[str, str, Column]:
    name, others = f"a{rng.getrandbits(24)}", view.flat()
    calls = {"text": OF_TEXT, "bool": OF_BOOLEANS}.get(c.kind, []) * 4 + OF_ANY_KIND
    result = as_output(c, name)
    if c.kind in NUMBERS and rng.random() < 0.6:
        calls, others = OF_NUMBERS, [other for other in others if other.kind in NUMBERS]
        result = replace(as_output(c, f"rounded_{name}"), kind="opaque")
    other = rng.choice(others)
    path, sql = (call.format(c.sql, other.sql) for call in rng.choice(calls))
    return f"{path} as {result.name}", sql, result


def aggregate(rng: random.Random, view: View) -> tuple[str, str, Column]:
    """Returns a call as a path spells it, as SQL, and its column."""
    c = rng.choice([c for c in view.flat() if "." not in c.name] or view.flat())
    if rng.random() < 0.5:
        return sql_aggregate(rng, view, c)
    function = rng.choice(["count", "distinct", "min", "max", *(["sum", "avg"] * (c.kind in NUMBERS))])
    name = f"{function}_{c.name}"
    if "." in c.name or rng.random() < 0.2:
        return "count", "count(*)", Column("count", "int", '"count"', (0, 1, 5, 50))
    result = as_output(c, name)
    if function in ("count", "distinct"):
        result = replace(result, kind="int", values=(0, 1, 5, 50))
    elif function == "avg":
        result = replace(result, kind="opaque")  # rounded, so no later step may depend on it
    sql = f"count(distinct {c.sql})" if function == "distinct" else f"{function}({c.sql})"
    return f"{function}.{c.name}", sql, result


def group_step(rng: random.Random, _: View, view: View) -> View:
    if view.last == "group":
        return view
    partitions = [c for c in view.flat() if c.name in ("yr", "place")]
    choices = partitions if partitions and rng.random() < 0.5 else view.flat()
    keys = rng.sample(choices, min(len(choices), rng.randint(0, 2)))
    calls = {call[2].name: call for call in (aggregate(rng, view) for _ in range(rng.randint(not keys, 3)))}
    calls = {name: call for name, call in calls.items() if all(name != k.name for k in keys)}
    columns = [as_output(k) for k in keys] + [c for _, _, c in calls.values()]
    if all(c.kind == "opaque" for c in columns):
        return view
    select = [f'{k.sql} as "{k.name}"' for k in keys] + [f"{sql} as {c.sql}" for _, sql, c in calls.values()]
    order = ", ".join(f'"{k.name}" nulls last' for k in keys) or "1"
    groups = f"select {', '.join(select)} from ({view.sql}) group by all"
    sql = f"select *, row_number() over (order by {order}) as seq from ({groups})"
    if keys:
        view = view.then("group", ",".join(k.name for k in keys), sql, columns)
    return view.then("agg", ",".join(path for path, _, _ in calls.values()), sql, columns) if calls else view


def by_step(rng: random.Random, _: View, view: View) -> View:
    c = rng.choice(view.flat())
    value = rng.choice(c.values)
    sql = f"select * from ({view.sql}) where {c.sql} = {quoted(value)}"
    return view.then("by", f"{c.name}/{c.name}.eq.{word(value)}", sql)


def rowgroup_step(rng: random.Random, _: View, view: View) -> View:
    return view.then("rowgroup", str(rng.choice([50, 333, 2048, 4000])), view.sql)


def first_step(rng: random.Random, table: View, layout: str) -> View:
    """Chooses some of a folder's files, or a version of a Delta table."""
    if layout == "folder":
        sql = f"{table.sql} where regexp_matches(filename, '/([0-5]|1.)[.]parquet')"
        return table.then("files", "**%2F[0-5].parquet,**%2F1?.parquet", sql)
    if layout == "delta":
        version = rng.randrange(COMMITS)
        rows = (version + 1) * commit_rows(len(table.columns[0].values))
        return table.then("version", str(version), f"{table.sql} where id < {rows}")
    return table


STEPS = [filter_step] * 5 + [
    select_step,
    select_step,
    drop_step,
    with_step,
    order_step,
    slice_step,
    group_step,
    group_step,
    by_step,
    rowgroup_step,
    *[function_step] * 5,
    *[join_step, per_step, unnest_step] * 2,
]


def chain(rng: random.Random, table: View, layout: str) -> View:
    view = first_step(rng, table, layout) if rng.random() < 0.2 else table
    if rng.random() < 0.35:
        zone = rng.choice(sorted(ZONES))
        view = replace(view.then("tz", zone, view.sql), zone=zone)
    view.oracle.execute(f"set timezone = '{view.zone}'")
    for _ in range(rng.choice([1, 1, 2, 3, 4, 5])):
        view = rng.choice(STEPS)(rng, table, view)
    return view
