"""Writes values.tsv: what DuckDB gives for each constant expression in cases.txt.

A line that starts with "tz " sets the time zone. Each {a|b} gives a case for each choice.
"""

import itertools
import re
from pathlib import Path

import duckdb

HERE = Path(__file__).parent


def expand(line: str) -> list[str]:
    pieces = re.split(r"\{([^{}]*\|[^{}]*)\}", line)
    choices = [piece.split("|") if i % 2 else [piece] for i, piece in enumerate(pieces)]
    return ["".join(choice) for choice in itertools.product(*choices)]


def value(db: duckdb.DuckDBPyConnection, expression: str) -> str:
    try:
        text = db.sql(f"select cast({expression} as text)").fetchall()[0][0]
    except duckdb.Error:
        return "ERROR"
    return "NULL" if text is None else str(text)


def main() -> None:
    db = duckdb.connect(config={"autoinstall_known_extensions": False, "threads": 1})
    zone = "UTC"
    with (HERE / "values.tsv").open("w") as out:
        for line in (HERE / "cases.txt").read_text().splitlines():
            if line.startswith("tz "):
                zone = line.removeprefix("tz ")
                db.execute(f"set timezone = '{zone}'")
            elif line and not line.startswith("#"):
                out.writelines(f"{zone}\t{case}\t{value(db, case)}\n" for case in expand(line))


if __name__ == "__main__":
    main()
