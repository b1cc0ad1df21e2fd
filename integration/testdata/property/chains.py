"""Random chains of steps, each spelled as a path and as SQL for DuckDB.

The SQL carries a column `seq` that holds the row order which the path promises.
"""

import datetime as dt
import random
from dataclasses import dataclass, replace
from decimal import Decimal
from typing import Any
from urllib.parse import quote

from tables import COMMITS, Column, commit_rows

OPERATORS = {"eq": "==", "ne": "<>", "lt": "<", "le": "<=", "gt": ">", "ge": ">="}
PATTERNS = {"starts": "starts_with", "ends": "ends_with", "contains": "contains"}
NUMBERS = ("int", "float", "decimal")


@dataclass(frozen=True)
class View:
    path: str
    sql: str
    columns: list[Column]
    last: str = ""  # the last step's word

    def output(self) -> list[Column]:
        return [c for c in self.columns if not c.virtual and not is_field(c)]

    def flat(self) -> list[Column]:
        return [c for c in self.columns if c.kind != "opaque"]

    def then(self, word: str, argument: str, sql: str, columns: list[Column] | None = None) -> "View":
        return View(f"{self.path}/{word}/{argument}", sql, self.columns if columns is None else columns, word)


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


def aggregate(rng: random.Random, view: View) -> tuple[str, str, Column]:
    """Returns a call as a path spells it, as SQL, and its column."""
    c = rng.choice([c for c in view.flat() if "." not in c.name] or view.flat())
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
]


def chain(rng: random.Random, table: View, layout: str) -> View:
    view = first_step(rng, table, layout) if rng.random() < 0.2 else table
    for _ in range(rng.choice([1, 1, 2, 3, 4, 5])):
        view = rng.choice(STEPS)(rng, table, view)
    return view
