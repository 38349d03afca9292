"""Every format on HDFS, on blocks so small that records, pages and stripes straddle them."""

import random
from datetime import date, datetime
from decimal import Decimal
from pathlib import Path

import pyarrow as pa
import pyarrow.dataset as ds
import pyarrow.orc as orc
import pyarrow.parquet as pq
import pytest
from support.folders import write

BLOCK = 64 << 10
SMALL_BLOCKS = ["-w", f"block_size={BLOCK}"]
SHANGHAI = {"TZ": "Asia/Shanghai"}
TEXTS = [None, "", "\\N", "NULL", " ", "a\nb", "c\x01d", "e\r", "f\\", 'p"q\r\n2,r', "a😀𠮷"]
COLUMNS = "columns=id bigint, text varchar, amount decimal(20,2), moment datetime(6), day date"
ESCAPED = "escape=\\"
# The options to write each name with, and to read it back.
FORMATS = {
    "a.csv": ([], [COLUMNS]),
    "a.tsv.gz": ([], [COLUMNS]),
    "a.csv.bz2": ([], [COLUMNS]),
    "a.jsonl.zst": ([], [COLUMNS]),
    "a.snappy": (["format=hive", ESCAPED], ["format=hive", ESCAPED, COLUMNS]),
    "a.parquet": ([], []),
    "a.orc": ([], []),
    "a.arrow": ([], []),
}


def flags(letter, options):
    return [word for option in options for word in (letter, option)]


@pytest.fixture
def table(dray):
    rows = range(22_000)
    noise = random.Random(1)
    texts = [TEXTS[i // 2 % len(TEXTS)] if i % 2 else noise.randbytes(30).hex() for i in rows]
    columns = {
        "id": pa.array(rows, pa.int64()),
        "text": pa.array(texts),
        "amount": pa.array([Decimal("90071992547409.93") + i for i in rows], pa.decimal128(20, 2)),
        "moment": pa.array([datetime(1969, 12, 31, 23, 59, 59, 500_000)] * len(rows)),
        "day": pa.array([date(2024, 3, 1), date(1988, 7, 1)] * (len(rows) // 2)),
    }
    pq.write_table(pa.table(columns), "in.parquet", row_group_size=3000)
    return pa.table(columns)


def rows_in(dray, url, *options):
    target = ["back.parquet", "--mode", "overwrite", "--split-size", "20KiB"]
    dray("copy", url, *target, *options, env=SHANGHAI)
    return pq.read_table("back.parquet").to_pylist()


@pytest.mark.parametrize("name", FORMATS)
def test_a_format_has_the_same_bytes_and_rows_as_on_a_disk(dray, hdfs, table, name):
    writing, reading = flags("-w", FORMATS[name][0]), flags("-r", FORMATS[name][1])
    dray("copy", "in.parquet", name, *writing)
    dray("copy", "in.parquet", hdfs.url(name), *writing, *SMALL_BLOCKS, env=SHANGHAI)
    assert Path(name).stat().st_size > 4 * BLOCK
    assert hdfs.stat(name, "%o") == str(BLOCK)
    assert hdfs.read(name) == Path(name).read_bytes()
    assert rows_in(dray, hdfs.url(name), *reading) == table.to_pylist()
    dray("verify", "in.parquet", hdfs.url(name), *writing)


def test_every_stripe_and_row_group_of_other_writers_is_read(dray, hdfs, table):
    orc.write_table(table, "in.orc", stripe_size=BLOCK, batch_size=500)
    assert orc.ORCFile("in.orc").nstripes > 4
    for name in ("in.orc", "in.parquet"):
        hdfs.put(name, block_size=BLOCK)
        assert rows_in(dray, hdfs.url(name)) == table.to_pylist()


@pytest.mark.parametrize("compression", ["none", "lz4"])
def test_hadoop_reads_a_sequencefile_on_small_blocks(dray, hdfs, compression):
    noise = random.Random(2)
    rows = [{"key": i, "value": noise.randbytes(30).hex()} for i in range(20_000)]
    pq.write_table(pa.Table.from_pylist(rows), "in.parquet")
    options = ["-w", "format=sequencefile", "-w", f"compression={compression}", *SMALL_BLOCKS]
    dray("copy", "in.parquet", hdfs.url("a.seq"), *options)
    printed = hdfs.dfs("-text", hdfs.path("a.seq")).decode().splitlines()
    assert printed == [f"{row['key']}\t{row['value']}" for row in rows]
    assert rows_in(dray, hdfs.url("a.seq")) == rows


def test_a_quoted_line_end_may_lie_at_any_offset_from_a_blocks_edge(dray, hdfs):
    record = b'1,"p""q\r\n2,r"\r\n'  # Of a length that shares no factor with the block's.
    hdfs.write({"a.csv": b"\xef\xbb\xbfn,text\r\n" + record * 1100}, block_size=1024)
    assert rows_in(dray, hdfs.url("a.csv")) == [{"n": 1, "text": 'p"q\r\n2,r'}] * 1100


def test_unsigned_integers_keep_their_value(dray, hdfs):
    values = [2**63, 2**64 - 1, 4_000_000_000]
    pq.write_table(pa.table({"n": pa.array(values, pa.uint64())}), "in.parquet")
    for name in ("a.parquet", "a.orc", "a.csv"):
        dray("copy", "in.parquet", hdfs.url(name))
        assert [int(row["n"]) for row in rows_in(dray, hdfs.url(name))] == values


def test_hive_text_without_an_escape_refuses_a_line_end(dray, hdfs, table):
    assert "text" in dray("copy", "in.parquet", hdfs.url("t"), "-w", "format=hive", status=1).stderr
    assert hdfs.names() == []


def test_empty_and_hidden_files_add_no_rows(dray, hdfs):
    orc.write_table(pa.table({"n": [1, 2, 3]}), "three.orc")
    debris = {"t/000001_0": "", "t/_SUCCESS": "", "t/.x.crc": "crc", "t/_temporary/0/part": "x"}
    hdfs.write(debris | {"t/000002_0": Path("three.orc").read_bytes()})
    assert rows_in(dray, hdfs.url("t")) == [{"n": 1}, {"n": 2}, {"n": 3}]
    hdfs.dfs("-rm", hdfs.path("t/000002_0"))
    assert dray("copy", hdfs.url("t"), "none.csv", "--json").json["rows_written"] == 0


def test_partitions_are_written_replaced_and_read(dray, hdfs):
    write({"old.csv": "n,day\n1,12:30\n2,a/b\n3,\n", "new.csv": "n,day\n4,a/b\n5,新\n"})
    options = ["-w", "format=parquet", "-w", "partition_by=day", "-w", "permission=750"]
    dray("copy", "old.csv", hdfs.url("t"), *options)
    dray("copy", "new.csv", hdfs.url("t"), *options, "--mode", "overwrite")
    expected = {(1, "12:30"), (3, None), (4, "a/b"), (5, "新")}
    by_arrow = ds.dataset(hdfs.get("t", "t"), partitioning="hive").to_table().to_pylist()
    for rows in (by_arrow, rows_in(dray, hdfs.url("t"))):
        assert sorted((row["n"], row["day"]) for row in rows) == sorted(expected)
    assert hdfs.stat("t/day=a%2Fb", "%a") == "750"
    assert len(rows_in(dray, hdfs.url("t"), "--where", "day = '12:30'")) == 1
