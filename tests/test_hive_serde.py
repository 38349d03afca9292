"""Hive's own SerDe, from the jars that Spark ships, reads dray's text, and the reverse."""

import json
import subprocess
from datetime import date, datetime
from decimal import Decimal
from pathlib import Path

import pyarrow as pa
import pytest
from hdfs_server import SMALL_JVM, hadoop_home
from spark_server import spark_python
from support.tables import assert_same, read, write
from support.text import reading, writing

PROGRAM = Path(__file__).parent / "java/HiveText.java"
POINT = pa.struct([("x", pa.int32()), ("tags", pa.list_(pa.string()))])
NOON = datetime(2024, 3, 1, 12, 0, 0, 250_000)
TEXTS = ["a\nb\r", "c\1d\2e\3f\4", "\\N", "g\\", "\t,:", "", " é😀"]

# Hive's type, Arrow's, the values, and the values as Hive prints them in JSON if that differs.
COLUMNS = [
    ("string", pa.string(), TEXTS, None),
    ("bigint", pa.int64(), [-(2**63), 7], None),
    ("boolean", pa.bool_(), [True, False], None),
    ("double", pa.float64(), [1e300, 0.1], None),
    ("decimal(5,2)", pa.decimal128(5, 2), [Decimal("-1.25")], [-1.25]),
    ("date", pa.date32(), [date(1969, 12, 31)], ["1969-12-31"]),
    ("timestamp", pa.timestamp("us"), [NOON], ["2024-03-01 12:00:00.25"]),
    ("binary", pa.binary(), ['"ÿ?>"'.encode()], ["ÿ?>"]),  # Printed as it is.
    ("array<string>", pa.list_(pa.string()), [TEXTS, [], [None, None]], None),
    ("struct<x:int,tags:array<string>>", POINT, [{"x": None, "tags": TEXTS}], None),
    (
        "map<string,array<int>>",
        pa.map_(pa.string(), pa.list_(pa.int32())),
        [{"k:\3,": [1, 2], "j": None}, {}],
        None,
    ),
]
SEPARATORS = {
    "delimiter": ("field.delim", "\t"),
    "collection_delimiter": ("colelction.delim", ","),  # So Hive 2 spells it.
    "map_key_delimiter": ("mapkey.delim", ":"),
}


def padded(values):
    return values + [None] * (len(TEXTS) + 1 - len(values))


def through_hive(source, target, properties):
    script = "import importlib.metadata as m; print(m.distribution('pyspark').locate_file(''))"
    packages = subprocess.check_output([*spark_python(), "-c", script], text=True).strip()
    java = [hadoop_home() / "jvm/bin/java", *SMALL_JVM, "-cp", f"{packages}/pyspark/jars/*"]
    command = [*java, "-Duser.timezone=UTC", PROGRAM, source, target, *properties]
    return [
        list(json.loads(line).values()) for line in subprocess.check_output(command).splitlines()
    ]


@pytest.mark.long
@pytest.mark.parametrize("separators", [{}, SEPARATORS], ids=["default", "own"])
def test_both_ways(dray, separators):
    table = pa.table(
        {f"c{n}": pa.array(padded(each[2]), each[1]) for n, each in enumerate(COLUMNS)}
    )
    options = ["format=hive", "escape=\\", *(f"{k}={v[1]}" for k, v in separators.items())]
    dray("copy", write(table, "in.arrow"), "ours.txt", *writing(options))

    types = [column[0] for column in COLUMNS]
    properties = [f"columns={','.join(table.column_names)}", f"columns.types={':'.join(types)}"]
    properties += ["escape.delim=\\", "serialization.escape.crlf=true"]
    properties += ["=".join(pair) for pair in separators.values()]
    printed = [padded(shown or values) for _, _, values, shown in COLUMNS]
    expected = [list(row) for row in zip(*printed, strict=True)]
    assert through_hive("ours.txt", "theirs.txt", properties) == expected

    columns = ", ".join(map(" ".join, zip(table.column_names, types, strict=True)))
    dray("copy", "theirs.txt", "out.arrow", *reading([*options, f"columns={columns}"]))
    assert_same(read("out.arrow"), table)
