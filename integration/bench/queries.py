"""The workloads of lake.go that each peer runs in its own way, as SQL."""

SQL = {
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
