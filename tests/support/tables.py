"""Arrow tables of every type, and their files as pyarrow writes and reads them."""

import struct
from decimal import Decimal
from pathlib import Path

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
from pyarrow import orc

DAY = 86_400
FIRST_SECOND, LAST_SECOND = -62_135_596_800, 253_402_300_799  # The years 1 and 9999.


def write(table, path, batch_rows=None, **options):
    """The extension chooses: .parquet, .orc, .arrow for an IPC stream, .feather for an IPC file."""
    if Path(path).suffix == ".parquet":
        pq.write_table(table, path, row_group_size=batch_rows, **options)
        return path
    if Path(path).suffix == ".orc":
        stripes = {"batch_size": batch_rows, "stripe_size": 1} if batch_rows else {}
        orc.write_table(table, str(path), **stripes, **options)
        return path
    new = pa.ipc.new_file if Path(path).suffix == ".feather" else pa.ipc.new_stream
    with new(str(path), table.schema, options=pa.ipc.IpcWriteOptions(**options)) as writer:
        writer.write_table(table, batch_rows)
    return path


def read(path):
    if Path(path).suffix == ".parquet":
        table = pq.ParquetFile(path, page_checksum_verification=True).read()
    elif Path(path).suffix == ".orc":
        table = orc.read_table(str(path))
    else:
        table = pa.ipc.open_stream(Path(path).read_bytes()).read_all()
    table.validate(full=True)
    return table


def exact(value):
    """A scalar as Python values that are equal only if it is: NaN equals NaN, and -0 is not 0."""
    kind = value.type
    if not value.is_valid:
        return None
    if pa.types.is_floating(kind):
        return "NaN" if value.as_py() != value.as_py() else struct.pack("d", value.as_py())
    if pa.types.is_date32(kind):
        return "date", value.value
    if pa.types.is_temporal(kind):
        nanoseconds = value.value * 1000 ** ("ns", "us", "ms", "s").index(kind.unit)
        return str(kind)[:5].rstrip("36"), getattr(kind, "tz", None) is not None, nanoseconds
    if pa.types.is_struct(kind):
        return {field.name: exact(value[i]) for i, field in enumerate(kind)}
    if pa.types.is_map(kind):
        return [(exact(entry[0]), exact(entry[1])) for entry in value.values]
    if pa.types.is_list(kind):
        return [exact(element) for element in value.values]
    return value.as_py()


def assert_same(actual, expected):
    assert actual.column_names == expected.column_names
    for name, ours, theirs in zip(actual.column_names, actual, expected, strict=True):
        assert [exact(value) for value in ours] == [exact(value) for value in theirs], name


def integers(kind):
    low = -(2 ** (kind.bit_width - 1)) if pa.types.is_signed_integer(kind) else 0
    high = low + 2**kind.bit_width - 1
    return kind, [low, high, 0, 1, high // 2 + 1]


def decimals(precision, scale):
    kind = (pa.decimal128 if precision <= 38 else pa.decimal256)(precision, scale)
    digits = ["9" * precision, "-" + "9" * precision, "0", "-1", "1"]
    return kind, [Decimal(f"{each}e-{scale}") for each in digits]


def moments(unit, zone=None):
    ticks = 1000 ** ("s", "ms", "us", "ns").index(unit)
    ends = [FIRST_SECOND * ticks, LAST_SECOND * ticks] if unit != "ns" else [-(2**62), 2**62]
    return pa.timestamp(unit, zone), [*ends, -1, 0, 1_709_251_200 * ticks + 1]


POINT = pa.struct([("x", pa.int32()), ("tags", pa.list_(pa.string()))])
FLOATS = [float("nan"), float("inf"), -float("inf"), -0.0, 0.0, 0.1, 1e-45]
INTEGERS = [
    *(pa.int8(), pa.int16(), pa.int32(), pa.int64()),
    *(pa.uint8(), pa.uint16(), pa.uint32(), pa.uint64()),
]

# Every type that dray writes, with its hardest values.
SAMPLES = [
    (pa.bool_(), [True, False, False]),
    *map(integers, INTEGERS),
    (pa.float32(), FLOATS),
    (pa.float64(), [*FLOATS, 5e-324, 1.7976931348623157e308]),
    *(decimals(*digits) for digits in [(1, 0), (9, 9), (12, 2), (18, 3), (19, 0), (38, 10)]),
    (pa.date32(), [FIRST_SECOND // DAY, LAST_SECOND // DAY, -1, 0]),
    (pa.time32("s"), [0, DAY - 1]),
    (pa.time32("ms"), [0, DAY * 10**3 - 1]),
    (pa.time64("us"), [0, DAY * 10**6 - 1]),
    (pa.time64("ns"), [0, DAY * 10**9 - 1]),
    *((pa.duration(unit), [-3_020_399, 360_000, 0]) for unit in ("s", "ms", "us", "ns")),
    *(moments(unit) for unit in ("s", "ms", "us", "ns")),
    moments("us", "UTC"),
    (pa.string(), ["", " ", "\\N", "NULL", "a😀𠮷", 'q"\r\n,\t\0', "long " * 100]),
    (pa.binary(), [b"", b"\x00\x5c\x0a\xff", b"\xff" * 70]),
    (pa.json_(), ['{"k":"汉\\"😀","n":9007199254740993}', "null", "[]"]),
    (pa.list_(pa.int64()), [[], [None], [1, None, 3], list(range(40))]),
    (pa.list_(pa.list_(pa.bool_())), [[[]], [None, [True, None]], []]),
    (POINT, [{"x": 1, "tags": ["a", None]}, {"x": None, "tags": None}, {"x": 2, "tags": []}]),
    (pa.map_(pa.string(), POINT), [[], [("a", None), ("b", {"x": 7, "tags": ["é"]})]]),
]


def numbered(rows):
    query = """select i as id, md5(i::varchar) as hash, nullif(i % 7, 3) as few, i // 1000 as runs,
        if(i % 11 = 0, null, [i, i + 1][:i % 3]) as list, i % 3 = 0 as flag from range({}) t(i)"""
    return duckdb.sql(query.format(rows)).to_arrow_table()


def table_of(samples, rows, nulls=True):
    """Each sample's values, over and over."""
    columns = {}
    for number, (kind, values) in enumerate(samples):
        cycle = [*values, None] if nulls else values
        columns[f"c{number}"] = pa.array([cycle[row % len(cycle)] for row in range(rows)], kind)
    return pa.table(columns)
