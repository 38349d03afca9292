"""Every value arrives in MySQL unchanged, or its row is rejected."""

import datetime
import json
import random
import struct
from decimal import Decimal
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from support.loads import METHODS, load_with_rejects, write_csv, written

NINES = "9" * 35 + "." + "9" * 30
TINY = "-0." + "0" * 29 + "1"
ONLY_MYSQL_CHANGES = ['{"a": 1, "a": 2}', "[18446744073709551616]", "0." + "1" * 25]

# A type, texts that it keeps as they are, and texts that it must refuse.
TYPES = [
    ("tinyint(1)", ["0", "1", "7", "-3"], ["128", "1.5"]),
    ("tinyint unsigned", ["0", "255"], ["-1", "256"]),
    ("smallint", ["-32768", "32767"], ["32768"]),
    ("mediumint", ["-8388608", "8388607"], ["8388608", "-8388609"]),
    ("mediumint unsigned", ["16777215"], ["16777216"]),
    ("int unsigned", ["4000000000"], ["4294967296", "12abc"]),
    ("bigint", [str(-(2**63)), str(2**63 - 1)], [str(2**63)]),
    ("bigint unsigned", [str(2**63), str(2**64 - 1)], [str(2**64), "-1"]),
    ("bit(5)", ["0", "31"], ["32", "-1"]),
    ("bit(64)", [str(2**64 - 1)], [str(2**64)]),
    ("year", ["0000", "1901", "2155"], ["24", "1900", "2156"]),
    ("decimal(65,30)", [NINES, TINY], ["1" + NINES, TINY + "1"]),
    ("decimal(20,2)", ["90071992547409.93", "-0.01"], ["0.001"]),
    ("decimal(5,2) unsigned", ["999.99", "0.00"], ["-0.01", "1000"]),
    ("float", ["0.1", "-1.5", "1e38"], ["16777217", "1e39", "NaN"]),
    ("float(5,2)", ["999.99", "-0.10"], ["0.125", "1000"]),
    ("double", ["0.1", "1.7976931348623157e308", "5e-324", "-0"], ["inf", "0.1" + "1" * 20]),
    ("double(10,3) unsigned", ["1234567.891"], ["-1", "0.0005"]),
    ("date", ["0000-00-00", "2019-00-05", "1988-07-01", "0001-01-01"], ["2023-02-29"]),
    (
        "datetime",
        ["1988-04-17 02:30:00", "9999-12-31 23:59:59", "0000-00-00 00:00:00"],
        ["2020-01-01 00:00:00.5"],
    ),
    ("datetime(6)", ["1969-12-31 23:59:59.500000", "2019-05-00 01:02:03.000004"], ["x"]),
    (
        "timestamp(3)",
        ["1970-01-01 00:00:01.000", "2038-01-19 03:14:07.999", "0000-00-00 00:00:00.000"],
        ["1970-01-01 00:00:00", "2038-01-19 03:14:08", "2019-00-05 00:00:00"],
    ),
    ("time", ["838:59:59", "00:00:00"], ["839:00:00", "00:00:00.5"]),
    ("time(6)", ["-00:00:00.250000", "100:00:00.000000", "-838:59:59.000000"], ["838:59:59.5"]),
    ("char(3)", ["", " a", "汉字😀"], ["a ", "abcd"]),
    ("varchar(4)", ["", "\\N", "NULL", " ", "a😀𠮷", "a\0'\\"], ["abcde", "abcd "]),
    ("varchar(9) charset utf8mb3", ["汉字"], ["a😀𠮷"]),
    ("varchar(9) charset gbk", ["汉字", "?"], ["a😀𠮷", "한"]),
    ("varchar(9) charset latin1", ["Zoë€"], ["汉", "Ā"]),
    ("varchar(9) charset ascii", ["a~"], ["é"]),
    ("varchar(9) charset utf16", ["a😀𠮷"], ["0123456789"]),
    ("varchar(9) charset sjis", ["日本"], ["é"]),
    ("tinytext", ["é" * 127], ["é" * 128, "a" * 255 + " "]),
    ("tinytext charset gbk", ["汉" * 127], ["汉" * 128, "a" * 255 + " "]),
    ("mediumtext", ["x" * 70_000], []),
    ("binary(3)", ["abc", "汉"], ["ab", "abcd"]),
    ("varbinary(3)", ["", "a "], ["abcd"]),
    ("tinyblob", ["x" * 255], ["x" * 256]),
    (
        "enum('a''b','c\\\\d','2','1','😀','x,y')",
        ["a'b", "c\\d", "1", "2", "😀", "x,y"],
        ["A'B", "3", "", "1 "],
    ),
    ("enum('é','b') charset binary", ["é"], ["B"]),
    ("set('a','b','c')", ["", "a", "a,c"], ["c,a", "a,a", "A", "5", "a,"]),
    (
        "json",
        ['{"k": "汉\\"😀", "n": 9007199254740993}', "null", "[0.1, 1e300, 18446744073709551615]"],
        ["{", *ONLY_MYSQL_CHANGES, "[" * 101 + "]" * 101],
    ),
]


def as_text(mysql, column, declared):
    printed = f"cast({column} as unsigned)" if declared.startswith("bit") else column
    rows = mysql.rows("t", f"convert(concat({printed}) using utf8mb4)", order="id")
    return [text for (text,) in rows]


def write_parquet(header, rows):
    pq.write_table(pa.table(list(zip(*rows, strict=True)), header.split(",")), "input.parquet")
    return "input.parquet"


@pytest.mark.parametrize(
    ("write", "first_line", "method"),
    [(write_csv, 2, "transaction"), (write_csv, 2, "swap"), (write_parquet, 1, "auto")],
)
def test_each_type_keeps_or_refuses(dray, mysql, write, first_line, method):
    """One table with a column of each type. Each row has one value, and NULL elsewhere."""
    columns = ", ".join(f"c{n} {declared} null" for n, (declared, _, _) in enumerate(TYPES))
    mysql.sql(f"create table t (id int primary key, {columns}) charset utf8mb4")
    cases = [
        (n, text, text in kept)
        for n, (_, kept, refused) in enumerate(TYPES)
        for text in kept + refused
        # MariaDB keeps -0, but prints it as 0.
        if not (mysql.server.is_mariadb and text in [*ONLY_MYSQL_CHANGES, "-0"])
    ]
    header = ",".join(["id", *(f"c{n}" for n in range(len(TYPES)))])
    rows = [
        [id, *(text if column == n else None for column in range(len(TYPES)))]
        for id, (n, text, _) in enumerate(cases)
    ]
    dray.env["TZ"] = "Asia/Shanghai"
    _, rejects = load_with_rejects(dray, write(header, rows), mysql.url(), *written(method=method))

    found = {cases[line - first_line][:2]: reject["column"] for line, reject in rejects.items()}
    assert found == {(n, text): f"c{n}" for n, text, keeps in cases if not keeps}
    for n, (declared, _, _) in enumerate(TYPES):
        expected = [text if column == n else None for column, text, keeps in cases if keeps]
        assert as_text(mysql, f"c{n}", declared) == expected, declared


def test_json_lines(dray, mysql):
    mysql.sql("create table t (id bigint unsigned, d decimal(20,2), doc json, day date)")
    Path("a.jsonl").write_text(
        '{"id": 18446744073709551615, "d": 90071992547409.93, "doc": {"k": "汉\\"😀", '
        '"n": 9007199254740993}, "day": "0000-00-00"}\n{"id": 1, "day": "1988-07-01"}\n'
    )
    dray("copy", "a.jsonl", mysql.url(), env={"TZ": "Asia/Shanghai"})
    assert mysql.rows() == [
        (1, None, None, datetime.date(1988, 7, 1)),
        (
            2**64 - 1,
            Decimal("90071992547409.93"),
            '{"k": "汉\\"😀", "n": 9007199254740993}',
            "0000-00-00",
        ),
    ]


@pytest.mark.mysql_only
def test_json_numbers_are_refused_exactly_where_the_server_changes_them(dray, mysql):
    generator = random.Random(1)
    numbers = [repr(generator.random() * 10.0 ** generator.randint(-320, 300)) for _ in range(900)]
    numbers += [f"{generator.uniform(-1e6, 1e6):.{n % 20}f}" for n in range(900)]
    numbers += [f"{generator.randrange(10**n)}.{generator.randrange(99)}e3" for n in range(25)]
    numbers += [repr(generator.uniform(9.1, 10) * 10.0 ** (n % 30 - 12)) for n in range(600)]
    stored = mysql.sql("select cast(%s as json)", f"[{','.join(numbers)}]")[0][0]
    pairs = zip(numbers, json.loads(stored, parse_float=Decimal), strict=True)
    changed = {n for n, (text, number) in enumerate(pairs) if Decimal(text) != number}
    assert 100 < len(changed) < 1500

    mysql.sql("create table t (id int, doc json)")
    _, rejects = load_with_rejects(dray, write_csv("id,doc", enumerate(numbers)), mysql.url())
    assert {line - 2 for line in rejects} == changed


@pytest.mark.parametrize("method", METHODS)
def test_geometry_and_bytes(dray, mysql, method):
    srid = "check (st_srid(p) = 4326)" if mysql.server.is_mariadb else "srid 4326"
    mysql.sql(f"create table t (id int primary key, p point {srid}, b varbinary(4), j json)")
    point = struct.pack("<IBIdd", 4326, 1, 1, 10, 20)
    other_srid = struct.pack("<IBIdd", 0, 1, 1, 10, 20)
    rows = [
        (1, point, b"\x00\x5c\x0a\xff", "null"),
        (2, other_srid, b"", None),
        (3, point[:-1], b"", None),
        (4, None, None, None),
    ]
    source = write_parquet("id,p,b,j", rows)
    _, rejects = load_with_rejects(dray, source, mysql.url(), *written(method=method))
    assert mysql.rows() == [rows[0], rows[3]]
    assert {line: reject["column"] for line, reject in rejects.items()} == {2: "p", 3: "p"}


def test_an_error_names_line_column_and_value(dray, mysql):
    mysql.sql("create table t (id int, name varchar(3) not null)")
    for row, words in [((2, "abcd"), "'abcd' has 4 characters"), ((2, None), "NULL")]:
        source = write_csv("id,name", [(1, "abc"), row])
        message = dray("copy", source, mysql.url(), status=1).stderr
        assert f"{source}:3" in message and "name" in message and words in message
        assert mysql.rows() == []


def test_text_time_zone_moves_timestamps_only(dray, mysql):
    mysql.sql("create table t (wall datetime, moment timestamp)")
    source = write_csv("wall,moment", [("2024-03-01 08:00:00",) * 2])
    dray("copy", source, mysql.url(), "-r", "time_zone=Asia/Shanghai", env={"TZ": "America/Lima"})
    assert mysql.rows() == [(datetime.datetime(2024, 3, 1, 8), datetime.datetime(2024, 3, 1))]


def test_rows_up_to_max_allowed_packet(dray, mysql):
    mysql.sql("create table t (id int, body longtext)")
    rows = [(1, "x" * 17_000_000), (2, "y" * 18_000_000), (3, "z" * 17_000_000)]
    mysql.sql("set global max_allowed_packet = 17 << 20")
    try:
        _, rejects = load_with_rejects(dray, write_csv("id,body", rows), mysql.url())
    finally:
        mysql.sql("set global max_allowed_packet = default")
    assert mysql.rows() == [rows[0], rows[2]]
    assert list(rejects) == [3] and "max_allowed_packet" in rejects[3]["reason"]


def decimals(precision, scale):
    digits = st.integers(-(10**precision) + 1, 10**precision - 1)
    return digits.map(lambda number: Decimal(f"{number}e-{scale}"))


LONGEST_TIME = datetime.timedelta(hours=838, minutes=59, seconds=59)
COLUMNS = [
    (pa.bool_(), st.booleans()),
    (pa.int8(), st.integers(-128, 127)),
    (pa.uint32(), st.integers(0, 2**32 - 1)),
    (pa.int64(), st.integers(-(2**63), 2**63 - 1)),
    (pa.uint64(), st.integers(0, 2**64 - 1)),
    (pa.float32(), st.floats(allow_nan=False, allow_infinity=False, width=32)),
    (pa.float64(), st.floats(allow_nan=False, allow_infinity=False)),
    (pa.decimal128(18, 4), decimals(18, 4)),
    (pa.decimal128(38, 0), decimals(38, 0)),
    (pa.decimal256(65, 30), decimals(65, 30)),
    (pa.date32(), st.dates()),
    (pa.timestamp("us"), st.datetimes()),
    (pa.duration("us"), st.timedeltas(-LONGEST_TIME, LONGEST_TIME)),
    (pa.string(), st.text()),
    (pa.binary(), st.binary()),
]


@st.composite
def tables(draw):
    columns = draw(st.lists(st.sampled_from(COLUMNS), min_size=1, max_size=8))
    rows = draw(st.lists(st.tuples(*(st.none() | values for _, values in columns)), max_size=20))
    ids = draw(st.permutations(range(len(rows))))
    arrays = {
        f"c{n}": pa.array([row[n] for row in rows], type) for n, (type, _) in enumerate(columns)
    }
    return pa.table({"id": pa.array(ids, pa.int32())} | arrays)


@settings(
    derandomize=True,
    database=None,
    max_examples=30,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
@given(table=tables(), method=st.sampled_from(METHODS))
def test_any_table_arrives_unchanged(dray, mysql, table, method):
    mysql.sql("drop table if exists t")
    pq.write_table(table, "any.parquet")
    dray("copy", "any.parquet", mysql.url(), *written(primary_key="id", method=method))
    # As text, a FLOAT has only six digits.
    columns = [f"{f.name} + 0e0" if f.type == pa.float32() else f.name for f in table.schema]
    expected = [tuple(row.values()) for row in table.sort_by("id").to_pylist()]
    assert mysql.rows("t", ", ".join(columns)) == expected


@pytest.mark.parametrize(
    ("header", "options"), [(b"id,B\n", []), (b"", []), (b"", ["-r", "columns=id,b"])]
)
def test_text_takes_a_binary_column_s_type(dray, mysql, header, options):
    mysql.sql("create table t (id int primary key, b blob)")
    Path("in.csv").write_bytes(header + b"1,\xff\xfe\x00\x01\n2,\n3,007\n")
    dray("copy", "in.csv", mysql.url(), *options)
    assert list(mysql.rows()) == [(1, b"\xff\xfe\x00\x01"), (2, None), (3, b"007")]


def test_json_lines_values_reach_a_json_column_as_written(dray, mysql, tmp_path):
    mysql.sql("create table t (id int, doc json)")
    (tmp_path / "a.jsonl").write_text('{"id":1,"doc":"123"}\n{"id":2,"doc":"a"}\n{"id":3}\n')
    dray("copy", "a.jsonl", mysql.url())
    assert mysql.rows() == [(1, '"123"'), (2, '"a"'), (3, None)]
