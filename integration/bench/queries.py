"""The workloads as the peers run them. workloads.go has the same as paths."""

from collections.abc import Callable
from datetime import date

import polars as pl

SQL = {
    "narrow": "select carrier, dep_delay from t where dep_delay > 60",
    "rare": "select * from t where carrier = 'HA' and origin = 'NLZ'",
    "years": "select * from t where year between 2018 and 2020",
    "late": "select * from t where dep_delay > 60",
    "five": "select flight_date, carrier, origin, dep_delay, fare from t",
    "lookup": "select * from t where id < 100",
    "year": "select carrier, dep_delay from t where year = 2020",
    "top": "select * from t order by dep_delay desc nulls last limit 10",
    "sort": "select flight_date, carrier, dep_delay from t order by dep_delay nulls last",
    "q1": """
        select l_returnflag, l_linestatus, sum(l_quantity) as sum_qty,
            sum(l_extendedprice) as sum_base_price,
            sum(l_extendedprice * (1 - l_discount)) as sum_disc_price,
            sum(l_extendedprice * (1 - l_discount) * (1 + l_tax)) as sum_charge,
            avg(l_quantity) as avg_qty, avg(l_extendedprice) as avg_price,
            avg(l_discount) as avg_disc, count(*) as count_order
        from t where l_shipdate <= date '1998-09-02'
        group by l_returnflag, l_linestatus order by l_returnflag, l_linestatus""",
}

JOIN = """
    select region, alliance, count(*) as flights, sum(dep_delay) as delay
    from {carriers} c join {flights} f on c.code = f.carrier join {airports} a on a.code = f.origin
    where region = 'region-3' group by all"""


def q1(lineitem: pl.LazyFrame) -> pl.LazyFrame:
    # Polars rounds a product of decimals to the scale of its factors, so it needs floats here.
    quantity, price, discount, tax = (
        pl.col(f"l_{name}").cast(pl.Float64) for name in ("quantity", "extendedprice", "discount", "tax")
    )
    return (
        lineitem.filter(pl.col("l_shipdate") <= date(1998, 9, 2))
        .group_by("l_returnflag", "l_linestatus")
        .agg(
            sum_qty=quantity.sum(),
            sum_base_price=price.sum(),
            sum_disc_price=(price * (1 - discount)).sum(),
            sum_charge=(price * (1 - discount) * (1 + tax)).sum(),
            avg_qty=quantity.mean(),
            avg_price=price.mean(),
            avg_disc=discount.mean(),
            count_order=pl.len(),
        )
        .sort("l_returnflag", "l_linestatus")
    )


POLARS: dict[str, Callable[[pl.LazyFrame], pl.LazyFrame]] = {
    "narrow": lambda t: t.filter(pl.col("dep_delay") > 60).select("carrier", "dep_delay"),
    "rare": lambda t: t.filter(carrier="HA", origin="NLZ"),
    "years": lambda t: t.filter(pl.col("year").is_between(2018, 2020)),
    "late": lambda t: t.filter(pl.col("dep_delay") > 60),
    "five": lambda t: t.select("flight_date", "carrier", "origin", "dep_delay", "fare"),
    "lookup": lambda t: t.filter(pl.col("id") < 100),
    "year": lambda t: t.filter(year=2020).select("carrier", "dep_delay"),
    "top": lambda t: t.sort("dep_delay", descending=True, nulls_last=True).head(10),
    "sort": lambda t: t.select("flight_date", "carrier", "dep_delay").sort("dep_delay", nulls_last=True),
    "q1": q1,
}
