"""Hadoop reads dray's text and SequenceFiles, and the reverse, on blocks of 64 KiB.

Its jars have no zstd, which test_codecs.py and test_sequencefile.py check with another library.
"""

import random
from pathlib import Path

import pytest
from support.hadoop_files import EXTENSIONS
from support.text import save, writing

PROGRAM = Path(__file__).parent / "java/HadoopFiles.java"
CODECS = ["gzip", "bzip2", "snappy", "lz4", "deflate"]
LAYOUTS = [("none", "deflate"), *((kind, name) for name in CODECS for kind in ("record", "block"))]


def rows_for(count):
    """Over a block of any codec. One value is longer than the buffers of snappy and lz4."""
    chance = random.Random(1)
    values = [
        f"é{chance.randbytes(chance.randrange(1_000_000 // count)).hex()}" for _ in range(count)
    ]
    values[5:7] = ["", chance.randbytes(150_000).hex()]
    return "".join(f"{number - 3}\t{value}\n" for number, value in enumerate(values)).encode()


ROWS = rows_for(400)


def put(dray, hdfs, name, *flags):
    dray("copy", save("in.txt", ROWS), name, *flags)
    hdfs.put(name, block_size=64 << 10)


def get(dray, hdfs, name, *flags):
    return dray("copy", hdfs.get(name, name), "-", "--split-size", "10KiB", *flags).stdout


@pytest.mark.parametrize("codec", CODECS)
def test_text(dray, hdfs, codec):
    ours, theirs = f"ours.txt.{EXTENSIONS[codec]}", f"theirs.{EXTENSIONS[codec]}"
    put(dray, hdfs, ours, "-r", "format=lines")
    assert hdfs.dfs("-text", hdfs.path(ours)) == ROWS
    hdfs.program(PROGRAM, "compress", hdfs.path(theirs), Path("in.txt").absolute())
    assert get(dray, hdfs, theirs, "-r", "format=lines") == ROWS


@pytest.mark.parametrize(("kind", "codec"), LAYOUTS)
def test_sequence_files(dray, hdfs, kind, codec):
    options = [f"compression={codec}", f"compression_type={kind}"] if kind != "none" else []
    columns = ["-r", "columns=id bigint, note", "-r", "null=NULL"]
    put(dray, hdfs, "ours.seq", *columns, *writing(options))
    rows, _, busy_tasks = hdfs.program(PROGRAM, "read", hdfs.path("ours.seq"), 30).rpartition(b"\n")
    assert rows + b"\n" == ROWS
    assert int(busy_tasks) >= (2 if kind == "block" else 5)
    hdfs.program(PROGRAM, "write", hdfs.path("theirs"), Path("in.txt").absolute(), kind, codec)
    assert get(dray, hdfs, "theirs", "-w", "format=hive", "-w", "delimiter=tab") == ROWS


@pytest.mark.parametrize(("kind", "codec"), LAYOUTS[1:])
def test_a_null_writable_in_each_codec(dray, hdfs, kind, codec):
    options = writing([f"compression={codec}", f"compression_type={kind}"])
    dray("copy", save("in.csv", "key\na\nb\n"), "ours.seq", *options)
    hdfs.put("ours.seq")
    assert hdfs.dfs("-text", hdfs.path("ours.seq")) == b"a\t(null)\nb\t(null)\n"


@pytest.mark.parametrize("codec", CODECS)
def test_empty_text(dray, hdfs, codec):
    ours, theirs = f"ours.txt.{EXTENSIONS[codec]}", f"theirs.{EXTENSIONS[codec]}"
    dray("copy", save("in.txt", ""), ours, "-r", "format=lines")
    hdfs.put(ours)
    assert hdfs.dfs("-text", hdfs.path(ours)) == b""
    hdfs.program(PROGRAM, "compress", hdfs.path(theirs), Path("in.txt").absolute())
    assert get(dray, hdfs, theirs, "-r", "format=lines") == b""
