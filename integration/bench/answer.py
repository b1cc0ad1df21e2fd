"""Boils a result file down to a text that is the same whoever wrote it.

Usage: answer.py QUERY FILE
"""

import hashlib
import sys

import duckdb

FEW_ROWS = 1000
NUMBERS = ("INTEGER", "BIGINT", "HUGEINT", "DOUBLE", "DECIMAL")
# Engines break ties differently, so only the key must be in the same order, and of
# the top rows nothing else need be the same.
SORT_KEY = {"top": "dep_delay", "sort": "dep_delay"}


def answer(query: str, file: str) -> str:
    db = duckdb.connect(config={"autoinstall_known_extensions": False})
    rows = db.read_csv(file, header=True) if file.endswith(".csv") else db.read_parquet(file)
    facts = [",".join(rows.columns)]
    if key := SORT_KEY.get(query):
        keys = rows.select(f"coalesce({key}::bigint, -1 - 2 ** 40)::bigint as key").fetchnumpy()["key"]
        facts.append("order " + hashlib.sha256(keys.tobytes()).hexdigest()[:16])
    if query == "top":
        return "; ".join(facts)
    numeric = [str(kind).startswith(NUMBERS) for kind in rows.types]
    values = [
        f'"{name}"::double' if number else f'"{name}"'
        for name, number in zip(rows.columns, numeric, strict=True)
    ]
    if len(rows.limit(FEW_ROWS + 1)) <= FEW_ROWS:
        # Polars computes with floats where others use decimals, so nine digits are compared.
        values = [f"printf('%.9g', {v})" if number else v for v, number in zip(values, numeric, strict=True)]
    count, digest = rows.aggregate(f"count(*), sum(hash({', '.join(values)}))").fetchall()[0]
    return "; ".join([*facts, f"{count} rows", f"hash {digest}"])


if __name__ == "__main__":
    print(answer(sys.argv[1], sys.argv[2]))
