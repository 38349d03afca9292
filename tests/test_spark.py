"""Spark reads dray's Parquet and ORC with the same values, and the reverse."""

import datetime
import itertools
import zoneinfo
from decimal import Decimal
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyarrow import orc
from spark_server import SparkError
from support.tables import assert_same, numbered, read, write

FORMATS = ["parquet", "orc"]
TABLES = itertools.count()
UTC = datetime.UTC
POINT = pa.struct([("x", pa.int32()), ("tags", pa.list_(pa.string()))])


def moments(*texts, zone=None):
    return [datetime.datetime.fromisoformat(text).replace(tzinfo=zone) for text in texts]


TIMES = ["0001-01-02 00:00:00", "1969-12-31 23:59:58.5", "9999-12-30 23:59:59.999999"]
DAYS = ["0001-01-01", "1582-10-04", "2024-03-01"]

# A column's type in Spark and in Arrow, its values in Spark's SQL, and its values.
COLUMNS = {
    "flag": ("boolean", pa.bool_(), "true; false; true", [True, False, True]),
    "tiny": ("tinyint", pa.int8(), "-128; 127; 0", [-128, 127, 0]),
    "small": ("smallint", pa.int16(), "-32768; 32767; 0", [-32768, 32767, 0]),
    "big": ("bigint", pa.int64(), f"{-(2**63)}; {2**63 - 1}; 0", [-(2**63), 2**63 - 1, 0]),
    "real": ("float", pa.float32(), "'NaN'; '-Infinity'; 0.1", [float("nan"), -float("inf"), 0.1]),
    "wide": ("double", pa.float64(), "'-0.0'; '4.9E-324'; 0.1", [-0.0, 5e-324, 0.1]),
    "cents": ("decimal(9,2)", pa.decimal128(9, 2), "-0.01; 1.5; 100", ["-0.01", "1.5", "100"]),
    "digits": (
        "decimal(38,10)",
        pa.decimal128(38, 10),
        f"'{'9' * 28}.{'9' * 10}'; '-1e-10'; 0",
        [f"{'9' * 28}.{'9' * 10}", "-1e-10", "0"],
    ),
    "text": ("string", pa.string(), "''; 'a😀𠮷'; 'a\\nb'", ["", "a😀𠮷", "a\nb"]),
    "bytes": ("binary", pa.binary(), "x''; x'005c0aff'; x'00'", [b"", b"\0\\\n\xff", b"\0"]),
    "day": (
        "date",
        pa.date32(),
        "; ".join(map(repr, DAYS)),
        [*map(datetime.date.fromisoformat, DAYS)],
    ),
    "instant": (
        "timestamp",
        pa.timestamp("us", "UTC"),
        "; ".join(map(repr, TIMES)),
        moments(*TIMES, zone=UTC),
    ),
    "wall": ("timestamp_ntz", pa.timestamp("us"), "; ".join(map(repr, TIMES)), moments(*TIMES)),
    "list": (
        "array<array<int>>",
        pa.list_(pa.list_(pa.int32())),
        "array(); array(null, array()); array(array(1, null))",
        [[], [None, []], [[1, None]]],
    ),
    "map": (
        "map<string, struct<x int, tags array<string>>>",
        pa.map_(pa.string(), POINT),
        "map(); map('a', null); map('b', struct(7, array('é')), 'c', struct(null, null))",
        [[], [("a", None)], [("b", {"x": 7, "tags": ["é"]}), ("c", {"x": None, "tags": None})]],
    ),
}
# Each row has a partition of its own. The last row is all NULL.
PARTS = ["a/b=c", "50% é", "x", None]


def array_of(kind, values):
    values = [*map(Decimal, values)] if pa.types.is_decimal(kind) else values
    return pa.array([*values, None], kind)


TABLE = pa.table(
    {"id": pa.array(range(4), pa.int32())}
    | {name: array_of(kind, values) for name, (_, kind, _, values) in COLUMNS.items()}
    | {"part": PARTS}
)


def rows_in_spark():
    columns = {"id": ("int", [*"0123"])}
    columns |= {name: (each[0], [*each[2].split("; "), "null"]) for name, each in COLUMNS.items()}
    columns["part"] = ("string", [*map(repr, PARTS[:3]), "null"])
    rows = (
        ", ".join(f"cast({values[row]} as {kind})" for kind, values in columns.values())
        for row in range(4)
    )
    return f"values ({'), ('.join(rows)}) as t({', '.join(columns)})"


def stored(form, path):
    return f"{form}.`{Path(path).absolute()}`"


def spark_writes(spark, form, query, *settings, layout="", path="in", zone="UTC"):
    create = (
        f"create table t{next(TABLES)} using {form} {layout} location '{Path(path).absolute()}'"
    )
    spark.sql(*(f"set spark.sql.{each}" for each in settings), f"{create} as {query}", zone=zone)
    return path


def as_json(spark, rows, *settings, zone="UTC"):
    """JSON has milliseconds only, so timestamps come as text."""
    columns = [
        f"string({name}) as {name}" if name in ("instant", "wall") else name
        for name in TABLE.column_names
    ]
    query = f"select to_json(struct({', '.join(columns)})) from {rows}"
    found = spark.sql(*(f"set spark.sql.{each}" for each in settings), query, zone=zone)
    return sorted(text for [text] in found)


@pytest.mark.parametrize("form", FORMATS)
def test_spark_reads_our_partitions(dray, spark, form):
    options = ["-w", f"format={form}", "-w", "partition_by=part"]
    dray("copy", write(TABLE, "in.arrow"), "out/", *options, env={"TZ": "Asia/Shanghai"})
    expected = as_json(spark, rows_in_spark())
    assert len(expected) == 4
    assert as_json(spark, stored(form, "out")) == expected
    row_by_row = f"{form}.enableVectorizedReader=false"
    assert as_json(spark, stored(form, "out"), row_by_row) == expected


@pytest.mark.parametrize(
    ("form", "settings"),
    [
        ("parquet", []),
        (
            "parquet",
            ["parquet.outputTimestampType=TIMESTAMP_MICROS", "parquet.compression.codec=lz4"],
        ),
        (
            "parquet",
            [
                "parquet.writeLegacyFormat=true",
                "parquet.datetimeRebaseModeInWrite=LEGACY",
                "parquet.int96RebaseModeInWrite=LEGACY",
            ],
        ),
        ("orc", []),
        ("orc", ["orc.compression.codec=lzo"]),
    ],
)
def test_we_read_sparks_partitions(dray, spark, form, settings):
    query = f"select * from {rows_in_spark()}"
    spark_writes(spark, form, query, *settings, layout="partitioned by (part)")
    dray("copy", "in", "out.arrow", "--order-by", "id", env={"TZ": "Asia/Shanghai"})
    expected = TABLE
    if form == "orc":  # Spark stores an instant as the time that its clocks show.
        at = TABLE.column_names.index("instant")
        expected = TABLE.set_column(at, "instant", TABLE["instant"].cast(pa.timestamp("us")))
    assert_same(read("out.arrow"), expected)


def test_legacy_lists_have_two_levels_or_three(dray, spark):
    query = """select array(1, 2) as plain, array(named_struct('a', 1)) as records,
        array(array(1), array(2, 3)) as lists, map(1, array(4)) as map, array(1, null) as holes"""
    spark_writes(spark, "parquet", query, "parquet.writeLegacyFormat=true")
    [path] = Path("in").glob("*.parquet")
    paths = [column.path for column in pq.ParquetFile(path).schema]
    assert {"plain.array", "holes.bag.array"} <= set(paths)
    dray("copy", "in", "out.arrow")
    assert [*read("out.arrow").to_pylist()[0].values()] == [
        *([1, 2], [{"a": 1}], [[1], [2, 3]], [(1, [4])], [1, None])
    ]


WALL_TIMES = [
    *("0001-01-02 03:04:05", "1000-03-01 00:00:00", "1582-10-04 23:59:59.999999"),
    *("1850-07-01 12:00:00", "1899-12-30 00:00:00", "1940-07-01 12:00:00.25"),
    *("1969-12-31 12:00:00.5", "1969-12-31 20:00:00.5", "1970-01-01 04:00:00.5"),
    *("1988-07-01 00:00:00", "2021-11-07 01:30:00", "2100-07-01 12:00:00"),
]
ZONES = ["America/Los_Angeles", "Asia/Shanghai", "GMT+05:30"]


def wall_times_in_spark():
    return f"select timestamp(text) as at from values {', '.join(map(repr, WALL_TIMES))} t(text)"


@pytest.mark.parametrize("zone", ZONES)
def test_orc_keeps_the_time_on_the_clock_between_zones(dray, spark, zone):
    dray("copy", spark_writes(spark, "orc", wall_times_in_spark(), zone=zone), "out.arrow")
    assert read("out.arrow")["at"].to_pylist() == moments(*WALL_TIMES)
    dray("copy", "out.arrow", "out.orc")
    found = spark.sql(f"select string(at) from {stored('orc', 'out.orc')}", zone=zone)
    assert [text for [text] in found] == WALL_TIMES


@pytest.mark.parametrize("zone", ZONES[:2])
@pytest.mark.parametrize("kind", ["INT96", "TIMESTAMP_MICROS"])
def test_parquet_in_sparks_old_calendar_keeps_the_instant(dray, spark, zone, kind):
    settings = [f"parquet.{each}RebaseModeInWrite=LEGACY" for each in ("int96", "datetime")]
    settings.append(f"parquet.outputTimestampType={kind}")
    dray(
        "copy",
        spark_writes(spark, "parquet", wall_times_in_spark(), *settings, zone=zone),
        "o.arrow",
    )
    expected = moments(*WALL_TIMES, zone=zoneinfo.ZoneInfo(zone))
    assert read("o.arrow")["at"].to_pylist() == [each.astimezone(UTC) for each in expected]


def test_sparks_int96_to_its_ends(dray, spark):
    ends = [2**63 - 1, 9_089_380_393_200_000_000, -(2**62), -1]
    query = f"select timestamp_micros(n) as at from values {', '.join(map(str, ends))} as t(n)"
    dray("copy", spark_writes(spark, "parquet", query), "out.arrow")
    assert read("out.arrow")["at"].cast(pa.int64()).to_pylist() == ends


@pytest.mark.parametrize("target", ["out.parquet", "int96.parquet"])
def test_spark_reads_the_last_second_of_1969(dray, spark, target):
    micros = [-500_000, -1, -999_999, -1_000_001, 500_000]
    table = pa.table({"at": pa.array(micros, pa.timestamp("us", "UTC"))})
    options = ["-w", "timestamps=int96"] if "int96" in target else []
    dray("copy", write(table, "in.arrow"), target, *options, env={"TZ": "Asia/Shanghai"})
    rows = stored("parquet", target)
    assert spark.sql(f"select unix_micros(at) from {rows}") == [[each] for each in micros]


def test_spark_fails_on_that_second_in_orc_and_shows_no_other(dray, spark):
    table = pa.table({"at": pa.array([-500_000], pa.timestamp("us"))})
    dray("copy", write(table, "in.arrow"), "out.orc")
    with pytest.raises(SparkError, match="nanos"):
        spark.sql(f"select at from {stored('orc', 'out.orc')}")


@pytest.mark.parametrize("codec", ["none", "deflate", "zstd", "lz4"])
def test_java_reads_orcs_codecs(dray, spark, codec):
    dray("copy", write(numbered(5000), "in.arrow"), "out.orc", "-w", f"compression={codec}")
    query = f"select count(*) from {stored('orc', 'out.orc')} where hash = md5(string(id))"
    assert spark.sql(query) == [[5000]]


def test_java_finds_rows_by_the_statistics_of_joined_stripes(dray, spark):
    dray("copy", write(numbered(300_000), "in.arrow", 1000), "out.orc", "--memory", "128MiB")
    assert orc.ORCFile("out.orc").nstripes > 2
    rows = stored("orc", "out.orc")
    found = spark.sql(f"select id, runs from {rows} where id in (3, 150001, 299999)")
    assert sorted(found) == [[3, 0], [150_001, 150], [299_999, 299]]
    from_the_footer = [
        "set spark.sql.orc.aggregatePushdown=true",
        "set spark.sql.sources.useV1SourceList=",
    ]
    view = f"create temporary view v using orc options (path '{Path('out.orc').absolute()}')"
    totals = spark.sql(*from_the_footer, view, "select min(id), max(id), count(few) from v")
    assert totals == [[0, 299_999, 257_143]]


@pytest.mark.parametrize("form", FORMATS)
def test_spark_reads_the_copy_of_an_empty_file(dray, spark, form):
    Path("000000_0").touch()
    assert dray("copy", "000000_0", f"out.{form}", "--json").json["rows_written"] == 0
    view = f"create temporary view v (id int) using {form} options (path '{Path.cwd()}/out.{form}')"
    assert spark.sql(view, "select count(*) from v") == [[0]]


@pytest.mark.parametrize("form", FORMATS)
def test_a_folder_that_began_with_an_empty_input_has_the_columns_of_the_next(dray, spark, form):
    Path("none.csv").touch()
    dray("copy", "none.csv", "out/", "-w", f"format={form}")
    assert dray("copy", "out", "none.arrow", "--json").json["rows_read"] == 0
    append = ["-w", f"format={form}", "--mode", "append"]
    dray("copy", write(pa.table({"id": [7]}), "in.arrow"), "out/", *append)
    assert spark.sql(f"select id from {stored(form, 'out')}") == [[7]]
