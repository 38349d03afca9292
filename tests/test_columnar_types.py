"""Every type through Parquet and Arrow, as pyarrow and DuckDB write and read them."""

import datetime
import json
import uuid
from decimal import Decimal
from pathlib import Path

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support.tables import DAY, SAMPLES, assert_same, decimals, read, table_of, write

FORMS = ["in.parquet", "in.arrow", "in.feather"]
TARGETS = ["out.parquet", "out.arrow"]


def rejects():
    lines = map(json.loads, Path("bad.jsonl").read_text().splitlines())
    return [(line["line"], line["column"]) for line in lines]


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("source", FORMS)
@pytest.mark.parametrize(("rows", "nulls"), [(0, True), (9, True), (9, False), (301, True)])
def test_every_type_survives(dray, source, target, rows, nulls):
    table = table_of(SAMPLES, rows, nulls)
    dray("copy", write(table, source, 101), target, env={"TZ": "Asia/Shanghai"})
    assert_same(read(target), table)


@pytest.mark.parametrize("source", FORMS)
def test_arrow_keeps_the_types(dray, source):
    table = table_of([*SAMPLES, decimals(65, 30), decimals(76, 0)], 9)
    dray("copy", write(table, source), "out.arrow")
    assert read("out.arrow").schema == table.schema
    assert_same(read("out.arrow"), table)


@pytest.mark.parametrize("rows", [9, 500])
def test_duckdb_reads_our_parquet_as_it_reads_pyarrows(dray, rows):
    table = table_of([each for each in SAMPLES if not pa.types.is_duration(each[0])], rows)
    dray("copy", write(table, "in.arrow"), "ours.parquet")
    write(table, "theirs.parquet")
    for query in ("select columns(*)::varchar from '{}'", "describe '{}'"):
        ours, theirs = (duckdb.sql(query.format(f"{who}.parquet")) for who in ("ours", "theirs"))
        assert ours.fetchall() == theirs.fetchall()


def test_duckdbs_parquet_is_read(dray):
    duckdb.sql(
        """create or replace table made as select i::tinyint a, i::ubigint + 18446744073709551000 b,
        (i / 8)::decimal(4,3) c, (-i / 8)::decimal(15,3) d, (i * 1e20)::decimal(30,2) e,
        date '1969-12-30' + i::int f, timestamp '1969-12-31 23:59:59.5' + to_seconds(i) g,
        [{'k': i, 'v': [null, 'é' || i]}] h, map {i: i::varchar} m, nullif(i % 2 = 0, false) n,
        '550e8400-e29b-41d4-a716-44665544000f'::uuid u, time '23:59:59.999999' t,
        'b'::enum('a', 'b') w, '{"a": 1}'::json j from range(70) r(i)"""
    )
    for version in ("v1", "v2"):
        duckdb.sql(f"copy made to '{version}.parquet' (parquet_version {version})")
        dray("copy", f"{version}.parquet", f"{version}-out.parquet")
        expected = duckdb.sql("select * replace (u::varchar as u) from made").fetchall()
        assert duckdb.sql(f"from '{version}-out.parquet'").fetchall() == expected


WORDS = ["a", None, "", "more than twelve bytes", "é", "a"]
LISTS = [[1, 2], None, [3, None], [4, 5], [6, 7], None]
CENTS = [Decimal("-1.25"), None, Decimal("999.99")] * 2
ID = uuid.UUID("00112233-4455-6677-8899-aabbccddeeff")
# Another way to hold the values, and what dray makes of it.
OTHER_LAYOUTS = [
    *((pa.array(WORDS, kind), pa.array(WORDS)) for kind in (pa.large_string(), pa.string_view())),
    *(
        (pa.array(WORDS, kind), pa.array(WORDS, pa.binary()))
        for kind in (pa.large_binary(), pa.binary_view())
    ),
    *(
        (pa.array(WORDS, pa.dictionary(index, pa.string())), pa.array(WORDS))
        for index in (pa.int8(), pa.uint16(), pa.int32(), pa.int64())
    ),
    *(
        (pa.array(LISTS, kind(pa.int64())), pa.array(LISTS))
        for kind in (pa.large_list, pa.list_view, pa.large_list_view)
    ),
    (pa.array(LISTS, pa.list_(pa.int64(), 2)), pa.array(LISTS)),
    *(
        (pa.array(CENTS, kind(5, 2)), pa.array(CENTS, pa.decimal128(5, 2)))
        for kind in (pa.decimal32, pa.decimal64, pa.decimal256)
    ),
    (pa.array([b"ab", None, b"cd"] * 2, pa.binary(2)), pa.array([b"ab", None, b"cd"] * 2)),
    (pa.nulls(6), pa.nulls(6, pa.string())),
    (pa.array([-DAY * 1000, None] * 3, pa.date64()), pa.array([-1, None] * 3, pa.date32())),
    (pa.array([ID.bytes, None] * 3, pa.uuid()), pa.array([str(ID), None] * 3)),
    (
        pa.array([0x3C00, 0x8001, 0x7BFF, 0xFC00, 0x7E00, None], pa.uint16()).view(pa.float16()),
        pa.array([1, -(2**-24), 65504, -float("inf"), float("nan"), None], pa.float32()),
    ),
    (
        pa.array([5, None] * 3, pa.timestamp("ms", "Asia/Shanghai")),
        pa.array([5, None] * 3, pa.timestamp("ms", "UTC")),
    ),
]


@pytest.mark.parametrize("source", FORMS)
def test_other_layouts_are_read(dray, source):
    names = [f"c{number}" for number in range(len(OTHER_LAYOUTS))]
    given, expected = (pa.table(list(side), names) for side in zip(*OTHER_LAYOUTS, strict=True))
    dray("copy", write(given, source, 4), "out.arrow")
    assert read("out.arrow").schema == expected.schema
    assert_same(read("out.arrow"), expected)


@pytest.mark.parametrize("target", TARGETS)
def test_runs_and_what_hides_under_nulls(dray, target):
    mask = pa.array([False, True, False])
    table = pa.table(
        {
            "runs": pa.RunEndEncodedArray.from_arrays([2, 3], ["x", None]),
            "record": pa.StructArray.from_arrays([pa.array([1, 2, 3])], ["a"], mask=mask),
            "list": pa.ListArray.from_arrays([0, 1, 3, 4], [1, 2, 3, 4], mask=mask),
            "shared": pa.ListViewArray.from_arrays([1, 0, 0], [2, 0, 2], [7, 8, 9]),
        }
    )
    dray("copy", write(table, "in.arrow"), target)
    assert read(target).to_pylist() == table.to_pylist()


@pytest.mark.parametrize(
    "options",
    [
        {"use_dictionary": False, "data_page_size": 64, "write_batch_size": 7},
        {"data_page_version": "2.0", "compression": "zstd", "store_decimal_as_integer": True},
        {"use_compliant_nested_type": False, "compression": "brotli"},
    ],
)
def test_other_ways_to_write_parquet(dray, options):
    table = table_of(SAMPLES, 200)
    dray("copy", write(table, "in.parquet", **options), "out.arrow")
    assert_same(read("out.arrow"), table)


@pytest.mark.parametrize("source", FORMS)
def test_bad_values_cost_their_rows(dray, source):
    def one_bad(good, bad, row, kind=None):
        return pa.array([bad if i == row else good for i in range(10)], kind)

    nested = one_bad([b"a", b"b"], [b"ok", b"\xc3"], 4).view(pa.list_(pa.string()))
    digits = one_bad(Decimal(99), Decimal(100), 5, pa.decimal128(3)).view(pa.decimal128(2))
    table = pa.table(
        {
            "row": range(10),
            "text": one_bad(b"a", b"\xff", 1).view(pa.string()),
            "json": one_bad("1", "{", 2, pa.json_()),
            "nested": nested,
            "digits": digits,
            "time": one_bad(0, DAY * 10**6, 7).view(pa.time64("us")),
            "far": one_bad(0, 2**62, 8, pa.timestamp("ms")),
        }
    )
    write(table, source, 3)
    assert "text" in dray("copy", source, "out.arrow", status=1).stderr
    assert not Path("out.arrow").exists()
    dray("copy", source, "out.arrow", "--rejects", "bad.jsonl", "--split-size", "64")
    assert read("out.arrow")["row"].to_pylist() == [0, 3, 6, 9]
    expected = [(2, "text"), (3, "json"), (5, "nested"), (6, "digits"), (8, "time"), (9, "far")]
    assert rejects() == expected


@pytest.mark.parametrize(
    "odd",
    [
        pa.array([(1, 2, 3)], pa.month_day_nano_interval()),
        pa.UnionArray.from_sparse(pa.array([0], pa.int8()), [pa.array([1])]),
        pa.array([Decimal(100)], pa.decimal128(3, -2)),
    ],
)
def test_a_type_that_cannot_be_carried_is_refused_by_name(dray, odd):
    write(pa.table({"odd": odd, "fine": [7]}), "in.arrow")
    assert "column 'odd'" in dray("copy", "in.arrow", "out.arrow", status=1).stderr
    dray("copy", "in.arrow", "out.arrow", "-r", "columns=fine")
    assert read("out.arrow").to_pydict() == {"fine": [7]}


def test_a_parquet_interval_is_refused_by_name(dray):
    duckdb.sql("copy (select interval 1 month as odd) to 'in.parquet'")
    assert "column 'odd'" in dray("copy", "in.parquet", "out.arrow", status=1).stderr


def test_int96_keeps_both_far_dates_and_nanoseconds(dray):
    far = [datetime.datetime(1, 1, 1), datetime.datetime(9999, 12, 31, 23, 59, 59, 999999), None]
    table = pa.table(
        {"far": far * 2, "fine": pa.array([0, -1000, None, 0, 0, -1], "timestamp[ns]")}
    )
    options = {"use_deprecated_int96_timestamps": True, "store_schema": False}
    Path("in").mkdir()
    write(table[:3], "in/a.parquet", **options)
    write(table[3:], "in/b.parquet", 1, **options)
    dray("copy", "in", "out.parquet")
    assert_same(read("out.parquet"), table)
    assert_same(
        pa.ipc.open_stream(dray("copy", "in", "-", "-w", "format=arrow").stdout).read_all(), table
    )


def test_hard_values_from_text_reach_both_readers(dray):
    nines = "9" * 35 + "." + "9" * 30
    Path("in.csv").write_text(
        f"18446744073709551615,4000000000,{nines},90071992547409.93,1969-12-31 23:59:59.5,"
        "2024-03-01,1988-04-17 02:30:00,-838:59:59\n"
    )
    columns = (
        "columns=a bigint unsigned, b int unsigned, c decimal(65,30), d decimal(20,2),"
        " e datetime(1), f date, g datetime(0), h duration"
    )
    dray("copy", "in.csv", "out.parquet", "-r", columns, env={"TZ": "Asia/Shanghai"})
    expected = (
        *(2**64 - 1, 4_000_000_000, nines, Decimal("90071992547409.93")),
        datetime.datetime(1969, 12, 31, 23, 59, 59, 500000),
        datetime.date(2024, 3, 1),
        datetime.datetime(1988, 4, 17, 2, 30),
    )
    duration = -datetime.timedelta(hours=838, minutes=59, seconds=59)
    assert tuple(read("out.parquet").to_pylist()[0].values()) == (*expected, duration)
    assert duckdb.sql("from 'out.parquet'").fetchall() == [(*expected, -3_020_399_000_000)]


@pytest.mark.parametrize("target", [*TARGETS, "out.orc"])
@pytest.mark.parametrize("zero", ["0000-00-00", "2019-00-05"])
def test_zero_dates_are_refused(dray, target, zero):
    Path("in.csv").write_text(f"1,2019-01-05\n2,{zero}\n")
    failure = dray("copy", "in.csv", target, "-r", "columns=id int, born date", status=1).stderr
    assert "born" in failure
    assert zero in failure
    assert not Path(target).exists()


@pytest.mark.parametrize("target", [*TARGETS, "out.orc"])
def test_lines_become_strings_if_they_are_utf8(dray, target):
    Path("in.log").write_bytes("é\n\n".encode() + b"\xff\n")
    dray("copy", "in.log", target, "-r", "format=lines", "--rejects", "bad.jsonl")
    assert read(target).to_pydict() == {"line": ["é", ""]}
    assert rejects() == [(3, "line")]


@pytest.mark.parametrize("rows", [9, 400])
def test_statistics_are_those_of_pyarrow(dray, rows):
    simple = [each for each in SAMPLES if not pa.types.is_duration(each[0])]
    numbers = [(pa.float64(), [0.0, 2.5]), (pa.float32(), [-0.0, -1.5])]
    words = [(pa.string(), ["same prefix b", "same prefix a", "é", "same pre", "z"])]
    table = table_of([*simple, *numbers, *words], rows)
    dray("copy", write(table, "in.arrow"), "ours.parquet")
    write(table, "theirs.parquet")
    ours, theirs = (pq.read_metadata(f"{who}.parquet").row_group(0) for who in ("ours", "theirs"))
    without_bounds = []
    for column in range(theirs.num_columns):
        found, expected = ours.column(column).statistics, theirs.column(column).statistics
        assert (found.null_count, found.num_values) == (expected.null_count, expected.num_values)
        if found.has_min_max:
            assert repr((found.min_raw, found.max_raw)) == repr(
                (expected.min_raw, expected.max_raw)
            )
        else:
            without_bounds.append(found.physical_type)
    assert without_bounds == ["FLOAT", "DOUBLE"]  # They hold NaN.
