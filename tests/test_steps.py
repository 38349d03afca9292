"""where, select, group_by, order_by, limit, sql and with."""

import csv
import io
import random
import sqlite3
import uuid
from collections import Counter
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

# Settings that must never change a job's rows.
SETTINGS = [
    ([], {}),
    (["--threads", 1], {"TZ": "Asia/Shanghai"}),
    (["--threads", 5, "--split-size", 700, "--memory", "16MiB"], {"TZ": "America/St_Johns"}),
]


def rows_of(text):
    return list(csv.reader(io.StringIO(text, newline="")))


@pytest.fixture
def sales(dray):
    """The same rows in sales.csv and in SQLite, which is the independent engine."""
    chance = random.Random(7)
    towns = ["Oslo", "oslo", "北京", "a,b", 'say "hi"', "two\nlines", None]
    rows = [
        (i, chance.choice(towns), chance.choice([None, *range(-5, 20)])) for i in range(1, 3001)
    ]
    with open("sales.csv", "w", newline="") as file:
        csv.writer(file).writerows([("id", "town", "qty"), *rows])
    database = sqlite3.connect(":memory:")
    database.execute("create table input (id int, town text, qty int)")
    database.executemany("insert into input values (?, ?, ?)", rows)
    yield lambda query: [["" if v is None else str(v) for v in r] for r in database.execute(query)]
    database.close()


@pytest.mark.parametrize(
    ("steps", "query"),
    [
        (["--where", "qty > 15 and town <> 'Oslo'"], "* from input where qty>15 and town<>'Oslo'"),
        (["--select", "qty, id as n, qty * 2 twice"], "qty, id, qty * 2 from input"),
        (["--select", "id n, n + 1 as m", "--where", "n < 5"], "id, id+1 from input where id < 5"),
        (["--select", "* exclude (town) replace (-id as id)"], "-id, qty from input"),
        (["--select", "columns('^(id|qty)$')"], "id, qty from input"),
        (["--order-by", "town"], "* from input order by town nulls last, id"),
        (
            ["--order-by", "qty desc nulls first, 2 desc"],
            "* from input order by qty desc nulls first, town desc nulls last, id",
        ),
        (["--select", "id", "--order-by", "id % 7"], "id from input order by id % 7, id"),
        (["--select", "-id as id", "--order-by", "id"], "-id from input order by 1"),
        (["--select", "0 - id id", "--order-by", "id"], "-id from input order by 1"),
        (
            ["--order-by", "qty", "--limit", 200],
            "* from input order by qty nulls last, id limit 200",
        ),
        (["--where", "qty = 3", "--limit", 70], "* from input where qty = 3 limit 70"),
        (["--limit", 0], "* from input limit 0"),
        (["--select", "count(*), max(qty)"], "count(*), max(qty) from input"),
        (["--select", "count(*)"], "count(*) from input"),
        (
            ["--select", "distinct qty", "--order-by", "qty"],
            "distinct qty from input order by 1 nulls last",
        ),
        (
            ["--group-by", "town", "--select", "town, sum(qty) as qty", "--order-by", "qty desc"],
            "town, sum(qty) from input group by 1 order by 2 desc",
        ),
        (
            ["--group-by", "qty", "--select", "qty, first(id)", "--order-by", "1"],
            "qty, min(id) from input group by 1 order by 1 nulls last",
        ),
        (["--select", "id, row_number() over () as n"], "id, id from input"),
        (
            ["--select", "*, count(*) over (partition by qty) as n"],
            "*, count(*) over (partition by qty) from input order by id",
        ),
        (
            ["--select", "town", "--where", "id in (select id from input)", "--order-by", "qty"],
            "town from input order by qty nulls last, id",
        ),
        (
            ["--where", "qty = (select max(qty) from input)", "--order-by", "id"],
            "* from input where qty = 19",
        ),
        (
            ["--sql", "from input limit 5 offset 2000; -- a comment"],
            "* from input limit 5 offset 2000",
        ),
        (
            ["--sql", "select a.id, b.qty from input a join input b on a.id = b.id + 1 order by 1"],
            "a.id, b.qty from input a join input b on a.id = b.id + 1 order by 1",
        ),
    ],
)
def test_steps_agree_with_sqlite_under_any_settings(dray, sales, steps, query):
    expected = sales("select " + query)
    for settings, env in SETTINGS:
        output = dray("copy", "sales.csv", "-", *steps, *settings, env=env).text
        assert [row or [""] for row in rows_of(output)[1:]] == expected


@pytest.mark.parametrize(
    "steps",
    [
        ["--where", "qty > 3"],
        ["--where", "qty > 3", "--limit", 10],
        ["--order-by", "qty", "--limit", 10],
        ["--select", "id, sum(qty) over () as s", "--where", "qty < (select max(qty) from input)"],
        ["--sql", "from input where qty > (select 3 from input limit 1)"],
    ],
)
def test_counts_add_up(dray, sales, steps):
    summary = dray("copy", "sales.csv", "out.csv", "--json", *steps).json
    assert summary["rows_written"] == len(rows_of(Path("out.csv").read_text())) - 1
    assert summary["rows_read"] == summary["rows_written"] + summary["rows_filtered"]


def test_with_joins_other_sources_and_stdin(dray, sales):
    query = "select id, label from input join towns using (town) order by id"
    towns = "town,label\n北京,capital\n".encode()
    Path("towns.csv").write_bytes(towns)
    expected = sales("select id, 'capital' from input where town = '北京'")
    by_file = dray("copy", "sales.csv", "-", "--with", "towns=towns.csv", "--sql", query)
    assert rows_of(by_file.text)[1:] == expected
    piped = dray(
        "copy", "-", "-", "--with", "towns=towns.csv", "--sql", query,
        stdin=Path("sales.csv").read_bytes(),
    )  # fmt: skip
    assert rows_of(piped.text)[1:] == expected


def test_columns_that_no_expression_computes_keep_their_spelling(dray):
    lines = ["n,t,b", "1.5,2024-01-02T03:04:05Z,TRUE", "0.10,2024-01-02T04:04:05+08:00,false"]
    Path("in.csv").write_text("\n".join(lines) + "\n")
    steps = ["--where", "n > 0 and year(t) = 2024", "--select", "n, t, b", "--order-by", "t, n, b"]
    assert dray("copy", "in.csv", "-", *steps).text.split() == [lines[0], lines[2], lines[1]]


@pytest.mark.parametrize("late", ["0.5", "18446744073709551615", "007", "x"])
@pytest.mark.parametrize("piped", [False, True])
def test_a_late_value_widens_the_type(dray, late, piped):
    values = [*map(str, range(50000)), late]
    text = ("n\n" + "\n".join(values) + "\n").encode()
    Path("in.csv").write_bytes(text)
    source = ["-", "out.parquet", "-r", "header=true"] if piped else ["in.csv", "out.parquet"]
    summary = dray("copy", *source, "--json", "--split-size", "16KiB", stdin=text).json
    stored = pq.read_table("out.parquet")["n"].to_pylist()
    assert stored == (values if late in ("007", "x") else list(map(Decimal, values)))
    assert summary["rows_read"] == summary["rows_written"] == len(values)


@pytest.mark.parametrize("condition", ["code = 'x1'", "code like 'x%'"])
def test_a_step_that_needs_the_wider_type_gets_it(dray, condition):
    Path("in.csv").write_text("code\n" + "".join(f"{i}\n" for i in range(50000)) + "x1\n")
    dray("copy", "in.csv", "out.csv", "--where", condition)
    assert Path("out.csv").read_text() == "code\nx1\n"


@pytest.mark.parametrize("text", ["a,b\n", "a,b\n,\n1,\n"])
def test_a_column_without_values_fits_any_expression(dray, text):
    Path("in.csv").write_text(text)
    where = "b > 5 or contains(b, 'x')"
    assert dray("copy", "in.csv", "-", "--where", where).text == "a,b\n"
    totals = dray("copy", "in.csv", "-", "--select", "count(b) as n, sum(b) as s")
    assert totals.text == "n,s\n0,\n"


def test_lines_that_are_not_utf8_pass_through_sql_and_sort_as_bytes(dray):
    lines = [b"b\xff", b"caf\xe9", b"", b"\xc3", b"\xa9", "\U0010ff80".encode(), b"\x00z", b"A"]
    Path("in.log").write_bytes(b"".join(line + b"\n" for line in lines))
    read = ["copy", "in.log", "-", "-r", "format=lines"]
    assert dray(*read, "--order-by", "line").stdout.split(b"\n")[:-1] == sorted(lines)
    upper = dray(*read, "--select", "upper(line) as line").stdout.split(b"\n")[:-1]
    assert upper == [line.upper() for line in lines]
    found = dray(*read, "--where", "contains(line, 'af') or starts_with(line, 'b')")
    assert found.stdout == b"b\xff\ncaf\xe9\n"
    assert dray(*read, "--sql", "from input").stdout == Path("in.log").read_bytes()


def test_every_type_survives_a_query_and_a_sort(dray):
    nested = pa.list_(pa.struct([("a", pa.int32()), ("s", pa.list_(pa.string()))]))
    columns = {
        "u": (pa.uint64(), [2**64 - 1, 0]),
        "tiny": (pa.int8(), [-128, 127]),
        "f": (pa.float32(), [0.5, float("inf")]),
        "flag": (pa.bool_(), [True, False]),
        "d4": (pa.decimal128(4, 1), [Decimal("-999.9"), Decimal("0.1")]),
        "d9": (pa.decimal128(9, 2), [Decimal("-9999999.99"), Decimal("0.01")]),
        "d38": (pa.decimal128(38, 0), [Decimal(10**38 - 1), Decimal(-1)]),
        "d65": (pa.decimal256(65, 30), [Decimal("9" * 35 + "." + "9" * 30), Decimal("-1e-30")]),
        "day": (pa.date32(), [date(1, 1, 1), date(9999, 12, 31)]),
        "clock": (pa.time64("us"), [time(23, 59, 59, 999999), time()]),
        "span": (pa.duration("us"), [timedelta(hours=-838), timedelta(microseconds=1)]),
        "wall": (pa.timestamp("us"), [-500000, 0]),
        "instant": (pa.timestamp("us", "UTC"), [datetime(1988, 4, 17, 2, 30, tzinfo=UTC), 0]),
        "text": (pa.string(), ["", "a\0😀" * 9]),
        "blob": (pa.binary(), [b"\0\xff", b"thirteen byte"]),
        "nested": (nested, [[{"a": None, "s": ["x" * 20, None]}, None], []]),
        "pairs": (pa.map_(pa.string(), pa.int64()), [[("k", 1), ("n", None)], []]),
    }
    table = pa.table(
        {name: pa.array([*values, None] * 1500, kind) for name, (kind, values) in columns.items()}
    )
    with pa.ipc.new_stream("in.arrow", table.schema) as writer:
        writer.write(table)

    def through(*steps):
        stream = dray("copy", "in.arrow", "-", *steps, env={"TZ": "Asia/Shanghai"}).stdout
        return pa.ipc.open_stream(stream).read_all().to_pylist()

    assert through("--sql", "from input") == table.to_pylist()
    by_size = sorted(table.to_pylist(), key=lambda row: (row["d65"] is None, row["d65"]))
    assert through("--order-by", "d65") == by_size
    assert through("--sql", "from input order by d65") == by_size


def test_expressions_are_in_utc_and_other_types_become_text(dray):
    Path("in.csv").write_text("t\n2024-01-01T01:00:00+08:00\n")
    select = "t::date as day, hour(t) as hour, uuid() as id"
    result = dray("copy", "in.csv", "-", "--select", select, env={"TZ": "Asia/Shanghai"})
    [[day, hour, identifier]] = rows_of(result.text)[1:]
    assert (day, hour, uuid.UUID(identifier).version) == ("2023-12-31", "17", 4)


@pytest.mark.parametrize(
    ("steps", "status", "words"),
    [
        (["--where", "qtty > 1"], 2, ["option where", "qtty", '"qty"']),
        (["--where", "qty >"], 2, ["option where", "syntax error"]),
        (["--where", "town = 'Oslo"], 2, ["never closed"]),
        (["--where", "true) union all (select 1"], 2, ["bracket"]),
        (["--select", "id, qty as ID"], 2, ["two columns", "ID"]),
        (["--select", "town, sum(qty)"], 2, ["GROUP BY"]),
        (["--order-by", "id dsc"], 2, ["syntax error"]),
        (["--sql", "from input; from input"], 2, ["one statement"]),
        (["--sql", "create table t as from input"], 2, ["not a query"]),
        (["--sql", "from read_csv('sales.csv')"], 2, ["disabled"]),
        (["--sql", "from input", "--where", "true"], 2, ["together"]),
        (["--with", "a=sales.csv"], 2, ["only sql"]),
        (["--select", "town::int"], 1, ["option select", "TRY_CAST"]),
        (["--sql", "select if(id < 2999, id, error('late')) from input"], 1, ["late"]),
    ],
)
def test_a_wrong_step_is_named_and_writes_nothing(dray, sales, steps, status, words):
    message = dray("copy", "sales.csv", "out.csv", *steps, status=status).stderr
    assert all(word in message for word in words), message
    assert "dray_rows" not in message and "row number" not in message
    assert [path.name for path in Path().iterdir()] == ["sales.csv"]


def test_several_targets_share_one_read_of_stdin(dray, sales):
    Path("job.yaml").write_text(
        "from: '-'\nwhere: qty > 0\nto:\n"
        "  - {url: big.csv, where: qty > 15}\n"
        "  - {url: all.parquet}\n"
    )
    summary = dray("run", "job.yaml", "--json", stdin=Path("sales.csv").read_bytes()).json
    assert rows_of(Path("big.csv").read_text())[1:] == sales("select * from input where qty > 15")
    stored = Counter(map(str, pq.read_table("all.parquet")["id"].to_pylist()))
    assert stored == Counter(row[0] for row in sales("select id from input where qty > 0"))
    for target in summary["targets"]:
        assert target["rows_written"] + target["rows_filtered"] == summary["rows_read"] == 3000


def test_overwrite_spares_a_folder_that_holds_another_source(dray, sales):
    Path("out").mkdir()
    Path("out/towns.csv").write_text("town\nOslo\n")
    query = ["--with", "towns=out/towns.csv", "--sql", "from input join towns using (town)"]
    dray("copy", "sales.csv", "out/", "--mode", "overwrite", *query, status=1)
    assert Path("out/towns.csv").exists()


@pytest.mark.parametrize(
    "steps",
    [
        ["--sql", "from input"],
        ["--sql", "select i.v, i.b, d, n from input i where n > 0 order by n"],
        ["--where", "n in (select n from input)"],
    ],
)
def test_a_query_keeps_the_spelling_of_columns_that_it_only_passes_on(dray, steps):
    text = "v,b,d,n\n1.1,TRUE,2024/3/1,1\n1.10,false,2024/3/2,2\n2,True,2024/3/3,3\n"
    Path("in.csv").write_text(text)
    assert dray("copy", "in.csv", "-", *steps).text == text
    dray("copy", "in.csv", "out.parquet", *steps)
    first = {"v": Decimal("1.1"), "b": True, "d": date(2024, 3, 1), "n": 1}
    assert pq.read_table("out.parquet").to_pylist()[0] == first


@pytest.mark.parametrize(
    "query",
    [
        "from input order by v",
        "from input order by 1",
        "from input order by all",
        "select a as v from input t(a) order by a",
        "select x from (select v as x from input) order by x",
    ],
)
def test_a_query_sorts_numbers_as_numbers_however_it_names_them(dray, query):
    Path("in.csv").write_text("v\n10\n9\n")
    assert dray("copy", "in.csv", "-", "--sql", query).text.split()[1:] == ["9", "10"]


def test_keys_take_the_type_of_an_existing_table(dray, mysql):
    mysql.sql("create table t (ver varchar(9), seen timestamp, n int)")
    Path("in.csv").write_text("ver,seen,n\n1.1,2024-03-01 10:00,1\n1.10,2024-03-01 10:00,2\n")
    steps = ["--group-by", "ver, seen", "--select", "ver, seen, sum(n) as n"]
    dray("copy", "in.csv", mysql.url(), "-r", "time_zone=Asia/Shanghai", *steps)
    utc = datetime(2024, 3, 1, 2)
    assert mysql.rows() == [("1.1", utc, 1), ("1.10", utc, 2)]


def test_a_header_is_known_by_the_names_that_select_uses(dray, mysql):
    mysql.sql("create table t (a text, b text)")
    Path("in.csv").write_text("foo,bar\nx,y\n")
    dray("copy", "in.csv", mysql.url(), "--select", "foo as a, bar as b")
    assert mysql.rows() == [("x", "y")]


def test_a_late_date_settles_day_and_month_for_an_existing_table(dray, mysql):
    mysql.sql("create table t (d date)")
    Path("in.csv").write_text("d\n" + "01/02/2024\n" * 5000 + "13/02/2024\n")
    dray("copy", "in.csv", mysql.url())
    assert mysql.rows(columns="distinct d") == [(date(2024, 2, 1),), (date(2024, 2, 13),)]


@pytest.mark.parametrize(
    "select", ["x::varchar", "concat('', x, '')", "'' || x", "length(x || '')"]
)
def test_a_decimal_too_wide_for_sql_is_not_computed_with(dray, select):
    Path("in.csv").write_text("x\n1.123456789012345678901234567890\n123456789012.5\n")
    assert "DECIMAL(65,30)" in dray("copy", "in.csv", "-", "--select", select, status=2).stderr


def test_a_file_of_no_bytes_gives_no_rows_but_cannot_answer_a_query(dray):
    Path("in.csv").touch()
    assert dray("copy", "in.csv", "-", "--where", "a > 1", "--order-by", "b").stdout == b""
    for steps in (["--select", "count(*) as n"], ["--sql", "select count(*) as n from input"]):
        assert "columns" in dray("copy", "in.csv", "-", *steps, status=1).stderr
        assert dray("copy", "in.csv", "-", "-r", "columns=a", *steps).text == "n\n0\n"


def test_a_mistyped_url_is_no_folder(dray, sales):
    result = dray("copy", "sales.csv", "mysql:/etl:secret@db/shop/t", "--verbose", status=2)
    assert "secret" not in result.stderr
    assert [path.name for path in Path().iterdir()] == ["sales.csv"]
