"""Any table survives each format that can hold it."""

import math
import re
import shutil
from decimal import Decimal
from pathlib import Path

import pyarrow as pa
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from support.hadoop_files import EXTENSIONS
from support.tables import (
    DAY,
    FIRST_SECOND,
    INTEGERS,
    LAST_SECOND,
    assert_same,
    integers,
    read,
    write,
)
from support.text import reading, writing

UNITS = {"s": 0, "ms": 3, "us": 6, "ns": 9}
TEXT = st.text(max_size=12) | st.text('"\\N,\t\r\n\1\2\3 é😀\ufeff', max_size=5)
NAMES = st.lists(
    st.text('ab é金,"`.', min_size=1, max_size=4).filter(lambda name: name == name.strip()),
    min_size=1,
    max_size=4,
    unique=True,
)

# A type is drawn as Arrow's, its SQL name, and a strategy for its values.


def integer(kind):
    name = {8: "tinyint", 16: "smallint", 32: "int", 64: "bigint"}[kind.bit_width]
    low, high, *_ = integers(kind)[1]
    return kind, name + (" unsigned" if low == 0 else ""), st.integers(low, high)


@st.composite
def decimal(draw):
    precision = draw(st.integers(1, 38))
    scale = draw(st.integers(0, precision))
    digits = st.integers(1 - 10**precision, 10**precision - 1)
    values = digits.map(lambda unscaled: Decimal(f"{unscaled}e-{scale}"))
    return pa.decimal128(precision, scale), f"decimal({precision},{scale})", values


def temporal(unit):
    scale = UNITS[unit]
    first, last = (FIRST_SECOND, LAST_SECOND) if unit != "ns" else (-(2**33), 2**33)
    moment = st.integers(first * 10**scale, last * 10**scale)
    time = (pa.time32 if scale <= 3 else pa.time64)(unit)
    return [
        (pa.timestamp(unit), f"datetime({scale})", moment),
        (pa.timestamp(unit, "UTC"), f"timestamptz({scale})", moment),
        (time, f"time({scale})", st.integers(0, DAY * 10**scale - 1)),
        (
            pa.duration(unit),
            f"duration({scale})",
            st.integers(-(10 ** (7 + scale)), 10 ** (7 + scale)),
        ),
    ]


STRING = (pa.string(), "varchar", TEXT)
SCALARS = decimal() | st.sampled_from(
    [
        STRING,
        (pa.bool_(), "boolean", st.booleans()),
        *map(integer, INTEGERS),
        (pa.float32(), "float", st.floats(width=32)),
        (pa.float64(), "double", st.floats()),
        (pa.date32(), "date", st.integers(FIRST_SECOND // DAY, LAST_SECOND // DAY)),
        *(each for unit in UNITS for each in temporal(unit)),
    ]
)
FLAT = SCALARS | st.just(STRING)
BINARY = st.just((pa.binary(), "blob", st.binary(max_size=12)))


def list_of(element):
    kind, name, values = element
    return pa.list_(kind), f"{name}[]", st.lists(st.none() | values, max_size=3)


def map_of(element):
    kind, name, values = element
    entries = st.dictionaries(TEXT, st.none() | values, max_size=3)
    return pa.map_(pa.string(), kind), f"map(varchar, {name})", entries.map(lambda d: [*d.items()])


def record_of(members):
    named = {f"m{number}": member for number, member in enumerate(members)}
    return (
        pa.struct({key: member[0] for key, member in named.items()}),
        f"struct({', '.join(f'{key} {member[1]}' for key, member in named.items())})",
        st.fixed_dictionaries({key: st.none() | member[2] for key, member in named.items()}),
    )


def nested(leaves):
    def deeper(inner):
        records = st.lists(inner, min_size=1, max_size=2).map(record_of)
        return inner.map(list_of) | inner.map(map_of) | records

    return st.recursive(leaves, deeper, max_leaves=4)


@st.composite
def tables(draw, types, names=NAMES, nulls=True):
    """A table, and its `columns` option. Repeating the rows brings in dictionaries and runs."""
    rows = draw(st.integers(1, 8))
    order = draw(st.sampled_from([[*range(rows)], [*range(rows)] * 9, sorted([*range(rows)] * 27)]))
    columns, declared = {}, []
    for name in draw(names):
        kind, sql, values = draw(types)
        drawn = draw(
            st.lists(values | st.none() if nulls else values, min_size=rows, max_size=rows)
        )
        columns[name] = pa.array([drawn[row] for row in order], kind)
        declared.append('"' + name.replace('"', '""') + f'" {sql}')
    return pa.table(columns), "columns=" + ", ".join(declared)


def only_finite(element):
    """JSON has no NaN or infinity."""
    kind, name, values = element
    return kind, name, values.filter(math.isfinite) if pa.types.is_floating(kind) else values


# Text formats do not store types, so they are declared on the way back.
FORMATS = {
    "parquet": nested(FLAT | BINARY),
    "orc": nested(FLAT | BINARY),
    "arrow": nested(FLAT | BINARY),
    "csv": nested(FLAT),
    "tsv": FLAT,
    "jsonl": nested(FLAT.map(only_finite)),
}


def pyarrow_reads_from_orc(kind):
    """It takes every timestamp in nanoseconds, and ORC has times and durations only as text."""
    return not re.search(r"time(32|64)|duration|timestamp\[[mu]?s", str(kind))


@pytest.mark.parametrize("extension", FORMATS)
@pytest.mark.parametrize("examples", [25, pytest.param(200, marks=pytest.mark.long)])
def test_any_table_survives(dray, extension, examples):
    @settings(
        max_examples=examples,
        derandomize=True,
        database=None,
        deadline=None,
        suppress_health_check=list(HealthCheck),
    )
    @given(tables(FORMATS[extension]), st.integers(1, 50))
    def survives(drawn, batch_rows):
        table, columns = drawn
        shutil.rmtree("case", ignore_errors=True)
        Path("case").mkdir()
        middle = f"case/middle.{extension}"
        dray("copy", write(table, "case/in.arrow", batch_rows), middle, "-w", f"format={extension}")
        typed = extension in ("parquet", "orc", "arrow")
        if extension == "orc":
            names = [field.name for field in table.schema if pyarrow_reads_from_orc(field.type)]
            assert_same(read(middle).select(names), table.select(names))
        elif typed:
            assert_same(read(middle), table)
        dray("copy", middle, "case/out.arrow", *([] if typed else ["-r", columns]))
        assert_same(read("case/out.arrow"), table)

    survives()


def parts_of(value):
    if isinstance(value, dict):
        return list(value.values())
    return value if isinstance(value, list | tuple) else []


def is_blank(value):
    parts = parts_of(value)
    return value in ("", b"", []) or (len(parts) == 1 and is_blank(parts[0]))


def fits_hive(value):
    """Hive's text has no spelling for a lone NULL in a list or struct, or a lone empty item."""
    parts = parts_of(value)
    lone_blank = isinstance(value, list) and len(parts) == 1 and is_blank(value)
    return parts != [None] and not lone_blank and all(map(fits_hive, parts))


HIVE_TYPES = nested(FLAT | BINARY).map(lambda drawn: (*drawn[:2], drawn[2].filter(fits_hive)))
# The tables that each holds, and its options for writing and for reading.
HADOOP_FORMATS = {
    "hive": (tables(HIVE_TYPES), ["escape=\\"], ["escape=\\", "header=false"]),
    "sequencefile": (tables(nested(FLAT) | BINARY, st.just(["k", "v"]), nulls=False), [], []),
}


@pytest.mark.parametrize("name", HADOOP_FORMATS)
@pytest.mark.parametrize("examples", [25, pytest.param(200, marks=pytest.mark.long)])
def test_any_table_survives_hadoops_formats(dray, name, examples):
    drawn_tables, write_options, read_options = HADOOP_FORMATS[name]

    @settings(
        max_examples=examples,
        derandomize=True,
        database=None,
        deadline=None,
        suppress_health_check=list(HealthCheck),
    )
    @given(drawn_tables, st.integers(1, 50), st.sampled_from(["none", *EXTENSIONS]))
    def survives(drawn, batch_rows, codec):
        table, columns = drawn
        shutil.rmtree("case", ignore_errors=True)
        Path("case").mkdir()
        flags = writing([f"format={name}", f"compression={codec}", *write_options])
        dray("copy", write(table, "case/in.arrow", batch_rows), "case/middle/", *flags)
        flags = reading([f"format={name}", columns, *read_options])
        dray("copy", "case/middle/", "case/out.arrow", *flags)
        assert_same(read("case/out.arrow"), table)

    survives()


@pytest.mark.parametrize("chain", [["orc", "parquet", "arrow"], ["parquet", "orc"]])
def test_json_documents_survive_the_typed_formats(dray, chain):
    text = '{"id":1,"doc":{"a":[1,{"b":null}],"c":"é"}}\n{"id":2,"doc":[[],"x"]}\n'
    source = Path("in.jsonl")
    source.write_text(text)
    for extension in [*chain, "jsonl"]:
        dray("copy", source, source := f"out.{extension}")
    assert Path(source).read_text() == text
