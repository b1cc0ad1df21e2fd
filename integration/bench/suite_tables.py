"""The tables of the suites exports, groups, keys, clicks and types. Each is a kind of data and writer."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import duckdb
import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from numpy.typing import NDArray

Numbers = NDArray[Any]
LETTERS = list("etaoinshrdlcumwfgypbvk")


class Draw:
    """Seeded columns of a number of rows."""

    def __init__(self, rows: float) -> None:
        self.rows = max(1, round(rows))
        self.random = np.random.default_rng(self.rows)

    def uniform(self, count: int) -> Numbers:
        return self.random.integers(0, count, self.rows, dtype=np.int32)

    def long_tail(self, count: int) -> Numbers:
        """Integers below count, each about as frequent as one over its rank."""
        return np.exp(self.random.uniform(0, np.log(count + 1), self.rows)).astype(np.int32) - 1

    def normal(self, mean: float, deviation: float) -> Numbers:
        return self.random.normal(mean, deviation, self.rows)

    def chance(self, share: float) -> Numbers:
        return self.random.random(self.rows) < share

    def one_of(self, choices: Sequence[str] | pa.Array) -> pa.Array:
        return pa.array(choices).take(self.long_tail(len(choices)))

    def hex(self, size: int) -> pa.Array:
        digits = pa.py_buffer(self.random.bytes(size * self.rows).hex().encode())
        return pa.Array.from_buffers(pa.binary(2 * size), self.rows, [None, digits]).cast(pa.string())

    def times(self, start: str, unit: str, mean_gap: float) -> pa.Array:
        """Timestamps in order."""
        ticks = self.random.exponential(mean_gap, self.rows).cumsum().astype(f"timedelta64[{unit}]")
        return pa.array(np.datetime64(start, "us") + ticks)

    def offsets(self, lengths: Numbers) -> tuple[pa.Array, "Draw"]:
        """Returns the offsets of lists of these lengths, and a Draw for their elements."""
        return pa.array(np.append(0, lengths.cumsum()), pa.int32()), Draw(lengths.sum())


def words(count: int) -> pa.Array:
    random = np.random.default_rng(count)
    letters = np.array(LETTERS)[(random.random((count, 12)) ** 2 * len(LETTERS)).astype(int)]
    lengths = 2 + np.log2(np.arange(count) + 1) // 3 + random.integers(0, 4, count)
    return pa.array(["".join(word[: int(length)]) for word, length in zip(letters, lengths, strict=True)])


def joined(*pieces: Any) -> pa.Array:
    texts = (piece if isinstance(piece, str) else pa.array(piece).cast(pa.string()) for piece in pieces)
    return pc.binary_join_element_wise(*texts, "")


def money(cents: Numbers) -> pa.Array:
    return pa.array(cents.astype(np.int32)).cast(pa.decimal128(12, 0)).view(pa.decimal128(12, 2))


def by_duckdb(table: pa.Table, out: Path, compression: Any = "snappy") -> None:
    db = duckdb.connect(config={"autoinstall_known_extensions": False})
    db.from_arrow(table).write_parquet(str(out), compression=compression)


def telemetry(out: Path, scale: float) -> None:
    """Floats that need all their digits, some tiny and some null. pyarrow's defaults."""
    d = Draw(1_200_000 * scale)
    columns = {
        "sent": d.times("2026-02-01", "us", 90_000).cast(pa.timestamp("us", "UTC")),
        "vehicle": joined("van-", d.uniform(800)),
        "latitude": d.normal(48, 2),
        "longitude": d.normal(3, 4),
        "altitude": np.exp(d.normal(5, 1)),
        "speed": np.abs(d.normal(50, 30)),
        "heading": d.random.uniform(0, 360, d.rows),
        "soot": np.exp(d.normal(-11, 2)),
        "charge": pa.array(d.random.random(d.rows), mask=d.chance(0.1)),
        "cabin": d.normal(21, 3).astype(np.float32),
    }
    pq.write_table(pa.table(columns), out, row_group_size=200_000)


def vectors(out: Path, scale: float) -> None:
    """Lists of 256 float32 values. pyarrow, without dictionaries."""
    d = Draw(30_000 * scale)
    offsets, elements = d.offsets(np.full(d.rows, 256))
    embedding = pa.ListArray.from_arrays(offsets, elements.normal(0, 1 / 16).astype(np.float32))
    columns = {"key": d.hex(8), "model": d.one_of(["base", "small", "large"]), "embedding": embedding}
    pq.write_table(pa.table(columns), out, row_group_size=4_000, use_dictionary=False)


def reviews(out: Path, scale: float) -> None:
    """Prose of up to many kilobytes, with quotes, line breaks and other scripts. Polars' defaults (zstd)."""
    d = Draw(70_000 * scale)
    vocabulary = words(40_000).to_pylist()
    marks = {9: "it,", 14: "too.", 60: '"fine"', 75: "again.\n", 110: "naïve", 170: "хорошо", 240: "美味"}
    for rank, word in marks.items():
        vocabulary[rank] = word
    offsets, elements = d.offsets(10 + np.exp(d.normal(5.2, 0.9)).astype(np.int32))
    text = pc.binary_join(pa.ListArray.from_arrays(offsets, elements.one_of(vocabulary)), " ")
    columns = {
        "id": np.arange(d.rows),
        "stars": 5 - d.long_tail(5),
        "product": d.one_of(words(5_000)),
        "text": text,
    }
    pl.DataFrame(pa.table(columns)).write_parquet(out, row_group_size=10_000)


def logs(out: Path, scale: float) -> None:
    """Short text that no dictionary holds: hashes and log lines. DuckDB's defaults."""
    d = Draw(800_000 * scale)
    nouns = words(2_000)
    action = d.one_of(["GET", "POST", "retrying", 'cache "miss" for'])
    end = d.one_of([" ms", " ms, upstream closed", " ms\n\tat handler"])
    line = joined(action, " /v2/", d.one_of(nouns), "/", d.uniform(10**7), " took ", d.long_tail(9_000), end)
    columns = {
        "logged": d.times("2026-07-01", "ms", 40),
        "level": d.one_of(["INFO", "DEBUG", "WARN", "ERROR"]),
        "trace": d.hex(16),
        "span": d.hex(8),
        "line": line,
    }
    by_duckdb(pa.table(columns), out)


def baskets(out: Path, scale: float) -> None:
    """Structs, a list of structs and a map. DuckDB's defaults."""
    d = Draw(500_000 * scale)
    place = pa.StructArray.from_arrays([d.one_of(words(3_000)), d.uniform(99_999)], ["town", "postcode"])
    buyer = pa.StructArray.from_arrays(
        [d.long_tail(400_000), d.chance(0.3), place], ["id", "member", "place"]
    )
    offsets, item = d.offsets(d.long_tail(7))
    line = [joined("A", item.long_tail(60_000)), 1 + item.long_tail(6), item.uniform(9_000) / 100]
    lines = pa.StructArray.from_arrays(line, ["article", "count", "price"])
    counts = d.uniform(4)
    tag_offsets, tag = d.offsets(counts)
    keys = np.array(["coupon", "till", "clerk"])[
        np.arange(counts.sum()) - np.repeat(counts.cumsum() - counts, counts)
    ]
    columns = {
        "paid": d.times("2026-01-01", "s", 9),
        "channel": d.one_of(["web", "store", "app", "phone"]),
        "buyer": buyer,
        "lines": pa.ListArray.from_arrays(offsets, lines, mask=pa.array(d.chance(0.05))),
        "tags": pa.MapArray.from_arrays(tag_offsets, pa.array(keys), tag.one_of(words(500))),
    }
    by_duckdb(pa.table(columns), out)


def survey(out: Path, scale: float) -> None:
    """240 columns of eight kinds. pyarrow, with version 2 pages and a page index."""
    d = Draw(60_000 * scale)
    answers = words(10_000)
    kinds: dict[str, Callable[[], Any]] = {
        "choice": lambda: d.one_of(["neutral", "agree", "disagree", "strongly agree", "no answer"]),
        "rating": lambda: pa.array(d.uniform(11).astype(np.int8), mask=d.chance(0.25)),
        "ticked": lambda: d.chance(0.4),
        "weight": lambda: np.exp(d.normal(0, 0.5)),
        "income": lambda: money(d.uniform(9_000_000)),
        "since": lambda: pa.array(14_000 + d.uniform(6_000)).cast(pa.date32()),
        "remark": lambda: d.one_of(answers),
        "serial": lambda: d.random.integers(0, 10**11, d.rows),
    }
    columns = {f"{name}_{number}": make() for number in range(30) for name, make in kinds.items()}
    pq.write_table(
        pa.table(columns), out, row_group_size=15_000, data_page_version="2.0", write_page_index=True
    )


def payments(out: Path, scale: float) -> None:
    """Decimals, timestamps and floats of two digits, in a folder of 40 files. DuckDB with zstd."""
    d = Draw(1_500_000 * scale)
    cents, made = np.exp(d.normal(8, 1)), d.times("2026-03-01", "s", 3)
    columns = {
        "made": made,
        "settled": pc.add(made, pa.array(d.long_tail(200_000).astype("timedelta64[s]"))),
        "merchant": d.long_tail(3_000),
        "method": d.one_of(["debit", "credit", "wallet", "transfer"]),
        "amount": money(cents),
        "fee": money(20 + cents * 0.014),
        "tip": np.where(d.chance(0.3), np.round(cents / 1_000, 2), 0),
        "rate": np.round(d.normal(1.08, 0.01), 4),
        "instalments": pa.array(1 + d.long_tail(12), mask=d.chance(0.8)),
    }
    table = pa.table(columns)
    out.mkdir()
    for number, rows in enumerate(np.array_split(np.arange(d.rows), min(40, d.rows))):
        by_duckdb(table.slice(rows[0], len(rows)), out / f"{number:02}.parquet", "zstd")


def subscribers() -> pa.Table:
    """The phone numbers and device ids that calls are drawn from."""
    d = Draw(300_000)
    return pa.table(
        {
            "caller": joined("+", Draw(d.rows).random.integers(10**10, 10**11, d.rows)),
            "device": Draw(d.rows).random.integers(0, 10**14, d.rows),
            "name": joined(d.one_of(words(5_000)), " ", d.one_of(words(40_000))),
            "county": d.one_of(words(60)),
        }
    )


def customers(out: Path, _scale: float) -> None:
    """A large table to join calls to. DuckDB's defaults."""
    by_duckdb(subscribers(), out)


def calls(out: Path, scale: float) -> None:
    """Keys of 12, 3,000 and 300,000 values, as text and as integers, in no order. DuckDB's defaults."""
    d, known = Draw(6_000_000 * scale), subscribers()
    seconds = 1 + d.long_tail(3_600)
    columns = {
        "plan": joined("plan ", words(12)).take(d.uniform(12)),
        "tower": joined("tower-", np.arange(3_000)).take(d.uniform(3_000)),
        "caller": known["caller"].take(d.uniform(len(known))),
        "month": 1 + d.uniform(12),
        "cell": d.uniform(3_000),
        "device": known["device"].take(d.uniform(len(known))),
        "seconds": seconds,
        "charge": money(seconds * d.uniform(9)),
        "signal": np.exp(d.normal(1, 0.7)) + seconds / 900,
    }
    by_duckdb(pa.table(columns), out)


def sales(out: Path, scale: float) -> None:
    """Keys that are sorted, that come in turn, that have a long tail, or that are mostly zero. By pyarrow."""
    d = Draw(6_000_000 * scale)
    price = np.exp(d.normal(3, 1))
    columns = {
        "sold": d.times("2026-01-01", "ms", 900),
        "basket": d.chance(0.2).cumsum(),
        "till": np.arange(d.rows) % 250_000,
        "article": d.long_tail(500_000),
        "voucher": np.where(d.chance(0.8), 0, d.random.integers(1, 1 << 60, d.rows)),
        "chain": d.uniform(10),
        "price": price,
        "weight": price * np.exp(d.normal(0, 0.5)),
        "risk": np.exp(d.normal(-25, 8)),
    }
    pq.write_table(pa.table(columns), out, row_group_size=500_000)


def visits(out: Path, scale: float) -> None:
    """A web log in time order, with long tails of visitors and pages. pyarrow's defaults."""
    d, person, page = Draw(2_000_000 * scale), Draw(400_000), Draw(1_500_000)
    terms, host = words(30_000), page.long_tail(2_000)
    session = pc.if_else(page.chance(0.3), joined("?session=", page.hex(8)), "")
    folder = page.one_of(["/", "/news/", "/amp/", "/shop/category/"])
    address = joined(
        "https://",
        words(2_000).take(host),
        ".example",
        folder,
        page.one_of(terms),
        "-",
        page.uniform(10**6),
        session,
    )
    heading = joined(
        page.one_of(terms), " ", page.one_of(terms), page.one_of([" | Recipes", " | Погода", " | Café"])
    )
    ids = person.random.integers(0, 2**62, person.rows)
    ids[50] = 4242424242424242
    # Most rows come in runs of five by one visitor.
    who = np.where(d.chance(0.3), d.long_tail(person.rows), d.uniform(person.rows)[np.arange(d.rows) // 5])
    what, seen = d.long_tail(page.rows), d.times("2026-04-01", "s", 30 * 86_400 / d.rows)
    columns = {
        "id": d.random.integers(0, 2**62, d.rows),
        "seen": seen,
        "day": seen.cast(pa.date32()),
        "host": host[what],
        "visitor": ids[who],
        "town": person.long_tail(1_500)[who],
        "phone": pc.if_else(person.chance(0.1), person.one_of(words(120)), "").take(who),
        "page": address.take(what),
        "heading": heading.take(what),
        "origin": pc.if_else(d.chance(0.7), address.take(d.long_tail(page.rows)), ""),
        "search": pc.if_else(d.chance(0.12), joined(d.one_of(terms), " ", d.one_of(terms)), ""),
        "advert": np.where(d.chance(0.02), 1 + d.long_tail(25), 0).astype(np.int16),
        "millis": d.long_tail(20_000),
        **{f"flag_{n}": person.long_tail(2 + n**2 // 3).astype(np.int16)[who] for n in range(24)},
    }
    pq.write_table(pa.table(columns), out, row_group_size=200_000)


def ledger(out: Path, scale: float) -> None:
    """Decimals as Spark makes them, unsigned hashes, and numbers and times as text. pyarrow's defaults."""
    d = Draw(2_000_000 * scale)
    price, booked = money(np.exp(d.normal(9, 1.5))), d.times("2026-01-01", "s", 10)
    offsets, line = d.offsets(d.uniform(4))
    columns = {
        "branch": d.long_tail(200),
        "account": d.random.integers(0, 1 << 64, d.rows, dtype=np.uint64),
        "amount": pa.array(np.exp(d.normal(4, 2))).cast(pa.decimal128(38, 18)),
        "cleared": d.chance(0.6),
        "booked": booked,
        "price_text": price.cast(pa.string()),
        "booked_text": booked.cast(pa.timestamp("s")).cast(pa.string()),
        "lines": pa.ListArray.from_arrays(
            offsets,
            pa.StructArray.from_arrays([line.uniform(5_000), 1 + line.long_tail(9)], ["item", "units"]),
        ),
    }
    pq.write_table(pa.table(columns), out)


def activity(out: Path, scale: float) -> None:
    """A struct for each kind of event, which is null for the other kinds. pyarrow's defaults."""
    d = Draw(400_000 * scale)
    kind = d.uniform(8)
    columns = {"kind": kind, "at": d.times("2026-02-01", "ms", 700)}
    for number in range(8):
        user = pa.StructArray.from_arrays([d.long_tail(50_000), d.one_of(words(9_000))], ["id", "login"])
        fields = [d.uniform(10_000_000), d.one_of(words(30_000)), d.normal(5, 2), d.chance(0.3), user]
        names = ["id", "title", "score", "public", "user"]
        columns[f"event_{number}"] = pa.StructArray.from_arrays(fields, names, mask=pa.array(kind != number))
    pq.write_table(pa.table(columns), out)


def features(out: Path, scale: float) -> None:
    """An id and 48 booleans. pyarrow's defaults."""
    d = Draw(1_500_000 * scale)
    flags = {f"has_{number}": d.chance(1 / (2 + number % 7)) for number in range(48)}
    pq.write_table(pa.table({"id": np.arange(d.rows), **flags}), out)


TABLES: dict[str, Callable[[Path, float], None]] = {
    "payments": payments,
    **{
        table.__name__ + ".parquet": table
        for table in (
            telemetry, vectors, reviews, logs, baskets, survey,
            calls, customers, sales, visits, ledger, activity, features,
        )
    },
}
