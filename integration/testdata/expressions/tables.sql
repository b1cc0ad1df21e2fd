create table t (
    ordinary boolean, tiny tinyint, i integer, big bigint, u uinteger, ubig ubigint, f float, x double,
    price decimal(9, 2), wide decimal(30, 5), s text, digits text, ok boolean,
    d date, ts timestamp, tz timestamptz, clock time, tags text[]
);
insert into t values
    (true, 1, 7, 12, 3, 5, 0.1, 2.5, 9.99, 1234567890123.45678, 'Hello, wörld', '12', true,
     '2024-01-31', '2024-01-31 23:59:59.75', '2024-02-29 10:00:00+02', '23:30:00', ['a', 'b']),
    (true, -3, -7, -1000, 10, 100, -1.5, -0.5, -0.05, -2.5, '  ÉA_b%  ', ' -3 ', false,
     '1969-12-31', '1969-12-31 23:59:59.5', '1900-03-01 00:00:00+00', '00:00:00.25', []),
    (true, 0, 0, 0, 0, 0, 0, 0, 0, 0, '', '2.5', false,
     '2021-01-03', '2021-01-03 00:00:00', '2021-01-03 00:00:00+00', '12:00:00', ['b', null]),
    (true, 5, 25, 3, 2, 1, 3.5, 1234.5678, 2.50, 0.00005, 'a,b,,c', '1e2', true,
     '2000-02-29', '2026-10-04 07:08:09.123456', '2026-12-31 23:59:59+00', '07:08:09', ['c']),
    (true, null, null, null, null, null, null, null, null, null, null, null, null, null, null, null, null, null),
    (false, 127, 2147483647, 9223372036854775807, 4294967295, 18446744073709551615, 'inf', 'nan',
     9999999.99, 9999999999999999999999999.99999, 'ß', 'x', true,
     '9999-12-31', '9999-12-31 23:59:59.999999', '9999-12-31 00:00:00+00', '23:59:59.999999', ['']),
    (false, -127, -2147483647, -9223372036854775807, 1, 9223372036854775808, -3e38, -1e308,
     -9999999.99, -9999999999999999999999999.99999, '%', '99999999999', false,
     '0002-01-01', '0002-01-01 00:00:00', '0002-01-01 00:00:00+00', '00:00:00', null);

create table sales as select
    n as id,
    ['north', 'south', 'New York', 'a/b=c', null][1 + n * 7 % 5] as region,
    (n * 37 % 1000 / 10)::decimal(15, 2) as price,
    (n % 11 / 100)::decimal(15, 2) as discount,
    nullif(n % 13, 0)::integer as quantity,
    timestamp '2025-11-01' + interval (n * 30) minute as ts,
    {'city': 'c' || n % 3} as addr
from range(5000) as numbers(n);

create table docs as select
    n as id,
    case n % 7
        when 0 then null
        when 1 then '{"n": "many", "extra": [1, {"x": 2}]}'::json::variant
        when 2 then n::variant
        else {'n': n % 20, 'owner': {'name': 'é' || n % 3}, 'tags': ['a', 'b' || n % 2]}::variant
    end as v
from range(21) as numbers(n);
