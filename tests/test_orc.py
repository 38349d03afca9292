"""ORC's types and files, as pyarrow writes and reads them. test_spark.py has Java's side."""

import datetime
import json
import subprocess
from decimal import Decimal
from pathlib import Path

import duckdb
import pyarrow as pa
import pytest
from pyarrow import orc
from support.footers import field, orc_from, orc_note, replaced
from support.tables import SAMPLES, assert_same, moments, numbered, read, table_of, write

SHANGHAI = {"TZ": "Asia/Shanghai"}
# pyarrow reads every timestamp in nanoseconds, and writes no unsigned type.
COMMON = [
    *(
        (kind, values)
        for kind, values in SAMPLES
        if (pa.types.is_date(kind) or not pa.types.is_temporal(kind))
        and not pa.types.is_unsigned_integer(kind)
        and kind != pa.json_()
    ),
    moments("ns"),
    moments("ns", "UTC"),
    (pa.timestamp("ns"), [ms * 10**6 + ns for ms in range(-2001, 1001, 500) for ns in (0, 999)]),
]


def rejects():
    return [json.loads(line) for line in Path("bad.jsonl").read_text().splitlines()]


@pytest.mark.parametrize(("rows", "nulls"), [(0, True), (15, True), (15, False), (1301, True)])
def test_pyarrow_agrees_in_both_directions(dray, rows, nulls):
    table = table_of(COMMON, rows, nulls)
    dray("copy", write(table, "in.arrow", 101), "out.orc", env=SHANGHAI)
    assert_same(read("out.orc"), table)
    dray("copy", write(table, "in.orc", 101), "out.arrow", env=SHANGHAI)
    assert_same(read("out.arrow"), table)


def test_every_type_comes_back_and_only_unsigned_ones_are_widened(dray):
    table = table_of(SAMPLES, 301)
    dray("copy", write(table, "in.arrow", 101), "middle.orc", env=SHANGHAI)
    dray("copy", "middle.orc", "out.arrow", env={"TZ": "America/New_York"})
    found = read("out.arrow")
    assert_same(found, table)
    pairs = zip(table.schema.types, found.schema.types, strict=True)
    assert {str(given): str(kind) for given, kind in pairs if given != kind} == {
        "uint8": "int16",
        "uint16": "int32",
        "uint32": "int64",
        "uint64": "decimal128(20, 0)",
    }


@pytest.mark.parametrize(
    "env", [SHANGHAI, {"TZDIR": "/nowhere"}, {"CONDA_PREFIX": "/nowhere", "TZ": "PST8PDT"}]
)
def test_hard_values_from_text(dray, env):
    nines = "9" * 35 + "." + "9" * 30
    line = (
        f"18446744073709551615,4000000000,{nines},90071992547409.93,1969-12-31 23:59:59.5,"
        "2024-03-01,1988-04-17 02:30:00,-838:59:59\n"
    )
    Path("in.csv").write_text(line)
    columns = (
        "columns=a bigint unsigned, b int unsigned, c decimal(65,30), d decimal(20,2),"
        " e datetime(1), f date, g datetime(0), h duration(0)"
    )
    dray("copy", "in.csv", "out.orc", "-r", columns, env=env)
    assert tuple(read("out.orc").to_pylist()[0].values()) == (
        *(2**64 - 1, 4_000_000_000, nines, Decimal("90071992547409.93")),
        datetime.datetime(1969, 12, 31, 23, 59, 59, 500000),
        datetime.date(2024, 3, 1),
        datetime.datetime(1988, 4, 17, 2, 30),
        "-838:59:59",
    )
    back = dray("copy", "out.orc", "-", "-w", "format=csv", "-w", "header=false", env=env)
    assert back.text == line


@pytest.mark.parametrize(
    ("codec", "stored"),
    [
        (None, "SNAPPY"),
        ("none", "UNCOMPRESSED"),
        ("deflate", "ZLIB"),
        ("gzip", "ZLIB"),
        ("zstd", "ZSTD"),
        ("lz4", "LZ4"),
    ],
)
def test_codecs(dray, codec, stored):
    table = numbered(5000)
    options = ["-w", f"compression={codec}"] if codec else []
    dray("copy", write(table, "in.arrow"), "out.orc", *options)
    assert read("out.orc").equals(table)
    assert orc.ORCFile("out.orc").compression.replace("GZIP", "ZLIB") == stored
    dray("copy", "out.orc", "out.arrow")
    assert read("out.arrow").equals(table)


def test_stripes_from_many_threads_make_one_file(dray):
    table = numbered(400_000)
    dray("copy", write(table, "in.arrow", 997), "out.orc", "--threads", 3, "--memory", "128MiB")
    assert orc.ORCFile("out.orc").nstripes > 3
    assert read("out.orc").equals(table)


def statistics_of(dray, path):
    """The file's, as the tool that comes with the library prints them."""
    module = Path(dray.program).parent.parent / "lib/libdray_orc.so"
    libraries = subprocess.check_output(["ldd", module], text=True).split()
    library = next(Path(word) for word in libraries if word.endswith("/liborc.so"))
    text = subprocess.check_output([library.parent.parent / "bin/orc-statistics", path], text=True)
    lines = text.partition("File " + path)[2].partition("File " + path)[0].splitlines()
    return [line for line in lines if not line.startswith("Sum")]


def test_joined_statistics_are_those_of_one_writer(dray):
    query = """select i * (i % 5 - 2) as n, (i % 70_001) / 8 - 9 as f, md5(i::varchar) as s,
        i % 3 = 0 as b, ((i - 99_999) / 100)::decimal(12,2) as d, (i * 1e15)::decimal(38,9) as w,
        date '1960-01-01' + (i % 77_777)::int as day, md5(i::varchar)::blob as bytes,
        make_timestamp_ns((i * 7 % 250_001 + 1) * 1_000_000_007) as t,
        if(i > 200_000, i, null) as late, if(i < 1000, i, null) as early, null::int as never,
        range(i % 4) as list from range(250_000) t(i)"""
    table = duckdb.sql(query).to_arrow_table()
    dray("copy", write(table, "in.arrow", 1000), "ours.orc", "--memory", "128MiB")
    assert orc.ORCFile("ours.orc").nstripes > 3
    theirs = statistics_of(dray, write(table, "theirs.orc"))
    assert "Minimum: -999.99" in theirs
    assert statistics_of(dray, "ours.orc") == theirs


def test_long_text_stays_out_of_the_footer(dray):
    table = pa.table({"text": ["a" * 10**5, "b" * 10**5]})
    dray("copy", write(table, "in.arrow"), "out.orc")
    assert orc.ORCFile("out.orc").file_footer_length < 1000
    assert read("out.orc").equals(table)


def test_a_wide_table_has_a_footer_of_many_blocks(dray):
    table = pa.table({f"column_{i}": [i, None, -i] for i in range(3000)})
    dray("copy", write(table, "in.arrow"), "out.orc")
    assert read("out.orc").equals(table)
    dray("copy", "out.orc", "out.arrow")
    assert read("out.arrow").equals(table)


def test_columns_that_a_job_does_not_use_are_not_read(dray):
    texts = [f"unused {i}" for i in range(1000)]
    path = Path(write(pa.table({"text": texts, "id": range(1000)}), "in.orc", compression="zlib"))
    data = bytearray(path.read_bytes())
    data[300:600] = b"\xff" * 300
    path.write_bytes(data)
    assert "damaged" in dray("copy", path, "out.csv", status=1).stderr
    dray("copy", path, "out.csv", "--select", "sum(id) as total")
    assert Path("out.csv").read_text() == "total\n499500\n"


def test_text_that_begins_like_orc_is_text(dray):
    text = "ORCID,name\n0000-0002,Ann\n"
    assert dray("copy", "-", "-", "-r", "header=true", stdin=text.encode()).text == text


def test_a_union_is_a_record_with_a_tag(dray):
    tags, offsets = pa.array([0, 1, 1, 0], pa.int8()), pa.array([0, 0, 1, 1], pa.int32())
    union = pa.UnionArray.from_dense(tags, offsets, [pa.array([5, None]), pa.array(["a", "b"])])
    dray("copy", write(pa.table({"u": union}), "in.orc"), "out.arrow")
    assert [tuple(row.values()) for row in read("out.arrow")["u"].to_pylist()] == [
        (0, 5, None),
        (1, None, "a"),
        (1, None, "b"),
        (0, None, None),
    ]


def test_the_numbered_columns_of_old_hive_are_named_by_position(dray):
    write(pa.table({"_col0": [1], "_col1": ["Ann"]}), "in.orc")
    copy = ["copy", "in.orc", "-", "-w", "format=csv", "-r"]
    assert dray(*copy, "columns=id smallint, name").text == "id,name\n1,Ann\n"
    assert dray(*copy, "columns=_col1").text == "_col1\nAnn\n"


def test_numbered_columns_go_into_a_table_by_position(dray, mysql):
    mysql.sql("create table t (id int, name text)")
    dray("copy", write(pa.table({"_col0": [1], "_col1": ["Ann"]}), "in.orc"), mysql.url())
    assert mysql.rows() == [(1, "Ann")]


def test_values_that_break_their_type_reject_their_rows(dray):
    texts = pa.array([b"good", b"b\xffd", b"fine"]).view(pa.string())
    lists = pa.ListArray.from_arrays([0, 0, 0, 3], texts)
    write(pa.table({"text": texts, "list": lists}), "in.orc", 1)
    dray("copy", "in.orc", "out.arrow", "--rejects", "bad.jsonl")
    assert read("out.arrow").to_pylist() == [{"text": "good", "list": []}]
    assert [(each["line"], each["column"]) for each in rejects()] == [(2, "text"), (3, "list")]


def test_a_decimal_is_not_cut_to_the_scale_of_its_column(dray):
    table = pa.table({"n": pa.array([Decimal("1.2345")], pa.decimal128(9, 4))})
    path = Path(write(table, "in.orc"))
    precision = field(5, 9)
    path.write_bytes(replaced(path.read_bytes(), precision + field(6, 4), precision + field(6, 2)))
    assert "too many digits" in dray("copy", path, "out.csv", status=1).stderr


def test_an_encrypted_column_is_refused_by_name(dray):
    orc_from(pa.table({"id": [1], "secret": ["*"]}), "in.orc", field(10, field(3, field(1, 2))))
    assert "column 'secret': is encrypted" in dray("show", "in.orc", status=1).stderr
    dray("copy", "in.orc", "out.arrow", "-r", "columns=id")
    assert read("out.arrow").to_pydict() == {"id": [1]}


def test_a_file_of_an_acid_table_is_refused(dray):
    orc_from(pa.table({"operation": [2]}), "in.orc", orc_note("hive.acid.key.index", "1,0,0;"))
    assert "ACID" in dray("show", "in.orc", status=1).stderr


def test_a_later_version_of_the_format_is_refused(dray):
    path = Path(write(pa.table({"id": [1]}), "in.orc"))
    path.write_bytes(replaced(path.read_bytes(), field(4, b"\0\x0c"), field(4, b"\x07\0")))
    assert "version 7.0" in dray("show", path, status=1).stderr
