"""SequenceFiles, against a reader and writer of the tests' own. See test_hadoop_tools.py too."""

import struct
from pathlib import Path

import pyarrow as pa
import pytest
from support.folders import data_files, write
from support.hadoop_files import (
    CODEC_CLASSES,
    IO,
    SYNC,
    SequenceFile,
    compress,
    int32,
    text,
    vint,
)
from support.tables import assert_same, read
from support.tables import write as write_table
from support.text import Table, reading, refusal, rejects, save, writing

PAIRS = [[f"k{number}", "é" * (number % 150)] for number in range(300)]
RECORDS = [(text(key), text(value)) for key, value in PAIRS]
LAYOUTS = [(None, False), *((codec, blocks) for codec in CODEC_CLASSES for blocks in (False, True))]
SOME_LAYOUTS = [(None, False), ("deflate", False), ("snappy", True)]


def options_for(codec, in_blocks):
    kind = "block" if in_blocks else "record"
    return writing([f"compression={codec}", f"compression_type={kind}"] if codec else [])


def written(name="out.seq"):
    return SequenceFile.read(Path(name).read_bytes())


@pytest.mark.parametrize(("codec", "in_blocks"), LAYOUTS)
def test_each_layout_both_ways(dray, codec, in_blocks):
    theirs = SequenceFile(RECORDS, codec=codec, in_blocks=in_blocks)
    save("000000_0", theirs.bytes(metadata=[("made by", "x" * 3000)]))
    assert Table(dray, "000000_0").rows == PAIRS
    dray("copy", "000000_0", "out.seq", *options_for(codec, in_blocks))
    assert written() == theirs


@pytest.mark.parametrize(("codec", "in_blocks"), SOME_LAYOUTS)
@pytest.mark.parametrize("split", [1, 100, 4096, "64MiB"])
def test_any_split_gives_every_row_once(dray, codec, in_blocks, split):
    # A value may hold a whole marker, and what looks like a record after it.
    trap = int32(-1) + SYNC + int32(4) + int32(2) + text("a") + text("b")
    records = [(key, int32(len(trap)) + trap) for key, _ in RECORDS]
    theirs = SequenceFile(records, IO + "Text", IO + "BytesWritable", codec, in_blocks)
    for source in save("in.seq", theirs.bytes()), "-":
        flags = ["--split-size", split, "--mode", "overwrite"]
        dray("copy", source, "out.seq", *flags, stdin=theirs.bytes())
        assert written().records == records


def test_a_large_file_in_large_splits(dray):
    records = [(text(str(number)), text("v" * 9000)) for number in range(4500)]
    dray("copy", save("in.seq", SequenceFile(records).bytes()), "out.seq", "--split-size", "33MiB")
    assert written().records == records


def fixed(code):
    return lambda value: struct.pack(">" + code, value)


LONGS = [0, -1, 127, 128, -112, -113, 255, 256, -(2**63), 2**63 - 1]
WRITABLES = {
    "Text": (pa.string(), text, ["", "a😀", "x" * 70_000]),
    "BytesWritable": (pa.binary(), lambda value: int32(len(value)) + value, [b"", b"\0\xff"]),
    "BooleanWritable": (pa.bool_(), fixed("?"), [True, False]),
    "ByteWritable": (pa.int8(), fixed("b"), [-128, 127]),
    "ShortWritable": (pa.int16(), fixed("h"), [-32768, 258]),
    "IntWritable": (pa.int32(), fixed("i"), [-(2**31), 300]),
    "LongWritable": (pa.int64(), fixed("q"), LONGS),
    "FloatWritable": (pa.float32(), fixed("f"), [-0.0, 1.5, float("inf")]),
    "DoubleWritable": (pa.float64(), fixed("d"), [0.1, 5e-324]),
    "VIntWritable": (pa.int32(), vint, [*LONGS[:-2], -(2**31)]),
    "VLongWritable": (pa.int64(), vint, LONGS),
    "NullWritable": (pa.string(), lambda _: b"", [None, None]),
}


@pytest.mark.parametrize("name", WRITABLES)
def test_standard_writables_are_typed(dray, name):
    kind, serialize, values = WRITABLES[name]
    theirs = SequenceFile([(serialize(value),) * 2 for value in values], IO + name, IO + name)
    dray("copy", save("in.seq", theirs.bytes()), "out.arrow")
    column = pa.array(values, kind)
    assert read("out.arrow").schema.types == [kind, kind]
    assert_same(read("out.arrow"), pa.table({"key": column, "value": column}))
    classes = [f"key_class={name}", f"value_class={IO}{name}"] if name.startswith("V") else []
    dray("copy", "in.seq", "out.seq", *writing(classes))
    assert written() == theirs


def test_other_classes_pass_as_bytes(dray):
    theirs = SequenceFile([(text("k"), b"\0\1\xff")], value_class="com.example.Point")
    assert "com.example.Point" in dray("copy", save("in.seq", theirs.bytes()), "out.arrow").stderr
    assert read("out.arrow")["value"].to_pylist() == [b"\0\1\xff"]
    dray("copy", "out.arrow", "out.seq", "-w", "value_class=com.example.Point")
    assert written() == theirs


def test_types_without_a_writable_are_widened_or_written_as_text(dray):
    table = pa.table(
        {"a": pa.array([2**32 - 1], pa.uint32()), "b": pa.array([2**64 - 1], pa.uint64())}
    )
    dray("copy", write_table(table, "in.arrow"), "out.seq")
    assert written() == SequenceFile(
        [(fixed("q")(2**32 - 1), text(str(2**64 - 1)))], IO + "LongWritable"
    )


def test_untyped_text_keeps_its_spelling(dray):
    dray("copy", save("in.csv", "value,key\n1.5,31/12/2024\n1.25,1/1/2025\n"), "out.seq")
    assert written().records == [
        (text("31/12/2024"), text("1.5")),
        (text("1/1/2025"), text("1.25")),
    ]


def test_lines_are_values_without_keys(dray):
    save("in.log", b"a\tb\n\n\xff\n")
    dray("copy", "in.log", "out.seq", "-r", "format=lines")
    records = [(b"", text(line)) for line in (b"a\tb", b"", b"\xff")]
    assert written() == SequenceFile(records, IO + "NullWritable")
    assert "value blob" in str(refusal(dray, "out.seq"))
    flags = ["-r", "columns=key, value blob", "--select", "value", "-w", "format=lines"]
    assert dray("copy", "out.seq", "-", *flags).stdout == b"a\tb\n\n\xff\n"


@pytest.mark.parametrize("contents", ["id,name\n1,a\n", "name\na\n"])
def test_appending_goes_by_position(dray, contents):
    for name in "first.csv", "second.csv":
        dray("copy", save(name, contents), "out/", "-w", "format=sequencefile", "--mode", "append")
    first, second = map(written, data_files("out"))
    assert first == second
    assert first.records[0][1] == text("a")


@pytest.mark.parametrize("names", ["a,b", "a", "key", "value,b"])
def test_verify(dray, names):
    rows = [f"{number},x{number}" if "," in names else str(number) for number in range(3)]
    dray("copy", save("in.csv", "\n".join([names, *rows])), "out.seq")
    dray("verify", "in.csv", "out.seq")
    dray("verify", save("less.csv", "\n".join([names, *rows[1:]])), "out.seq", status=3)


def test_rejects_name_their_record(dray):
    records = [(fixed("i")(number), text(str(number))) for number in range(500)]
    records[200] = (b"\0\0", text("200"))
    records[300] = (fixed("i")(300), text("many"))
    records[400] = (fixed("i")(400), b"\x09400")
    save("in.seq", SequenceFile(records, IO + "IntWritable").bytes())
    flags = ["-r", "columns=id, n int", "--rejects", "bad.jsonl", "--split-size", 100]
    assert dray("copy", "in.seq", "out.csv", *flags, "--json").json["rows_written"] == 497
    found = [(each["line"], each["column"]) for each in rejects()]
    assert found == [(201, "id"), (301, "n"), (401, "n")]


def test_a_null_is_rejected(dray):
    save("in.csv", "k,v\na,1\nb,\nc,x\n")
    dray("copy", "in.csv", "out.seq", "-w", "value_class=IntWritable", "--rejects", "bad.jsonl")
    assert [(each["line"], each["column"]) for each in rejects()] == [(3, "v"), (4, "v")]
    assert written().records == [(text("a"), int32(1))]


@pytest.mark.parametrize(
    ("contents", "options", "words"),
    [
        ("a,b,c\n1,2,3\n", [], "3 columns"),
        ("a,b\n1,2\n", ["key_class=Txt"], "did you mean 'Text'"),
        ("a,b\n1,2\n", ["key_class=com.example.Point"], "BLOB"),
        ("a\n1\n", ["key_class=Text"], "no column"),
        ("a,b\n1,2\n", ["compression_type=record"], "without compression"),
    ],
)
def test_wrong_usage(dray, contents, options, words):
    result = dray("copy", save("in.csv", contents), "out.seq", *writing(options), status=2)
    assert words in result.stderr


def test_empty_and_hidden_files_in_a_folder(dray):
    full, bare = SequenceFile(RECORDS[:3]).bytes(), SequenceFile([]).bytes()
    write({"t/000000_0": b"", "t/000001_0": full, "t/000002_0": bare, "t/_SUCCESS": b""})
    write({"t/.x.crc": b"crc", "t/_temporary/0/part": full, "only/000000_0": b""})
    assert Table(dray, "t").rows == PAIRS[:3]
    assert dray("copy", "only", "out.seq", "--json").json["rows_written"] == 0
    assert written().records == []


def test_a_name_may_end_in_the_codec_inside(dray):
    contents = SequenceFile(RECORDS, codec="snappy", in_blocks=True).bytes()
    assert Table(dray, save("FlumeData.1.snappy", contents)).rows == PAIRS


@pytest.mark.parametrize(("codec", "in_blocks"), SOME_LAYOUTS)
@pytest.mark.parametrize("step", [7, pytest.param(1, marks=pytest.mark.long)])
def test_a_file_cut_within_a_frame_fails(dray, codec, in_blocks, step):
    file = SequenceFile(RECORDS[:4], codec=codec, in_blocks=in_blocks)
    whole, boundaries = file.bytes(2), [len(file.header())]
    for frame in file.frames(2):
        boundaries.append(boundaries[-1] + len(frame))
    for size in sorted({*range(1, len(whole), step), len(whole) - 1} - {*boundaries}):
        assert "cut short" in str(refusal(dray, save("in.seq", whole[:size]))), size


PLAIN = SequenceFile(RECORDS[:9])
BLOCKS = SequenceFile(RECORDS[:9], codec="deflate", in_blocks=True)
MARKER = int32(-1) + SYNC


def block_of(count, *parts):
    packed = b"".join(text(compress("deflate", part)) for part in parts)
    return BLOCKS.bytes() + MARKER + vint(count) + packed


@pytest.mark.parametrize(
    ("contents", "words"),
    [
        (PLAIN.bytes() + int32(2**31 - 1) + int32(1) + b"x", "limit"),
        (PLAIN.bytes() + int32(-7) + int32(1) + b"x", "negative"),
        (PLAIN.bytes() + int32(2) + int32(-1) + b"xx", "key longer"),
        (PLAIN.bytes() + int32(-1) + bytes(16), "sync marker"),
        (BLOCKS.bytes() + MARKER + vint(2**62), "limit"),
        (BLOCKS.bytes() + MARKER + vint(1) + vint(2**40), "limit"),
        (block_of(2_000_000, b"\1", b"\0", b"\1", b"\0"), "lacks some of its lengths"),
        (block_of(1, b"\1\1", b"\0\0", b"\1\1", b"\0\0"), "do not fit"),
        (block_of(1, b"\1", b"\0", vint(2**30), b"\0"), "do not fit"),
        (block_of(1, b"\1", b"\0", b"\1", b"\0")[:-1] + b"?", "checksum"),
        (b"SEQ\6" + vint(2**31), "header"),
        (PLAIN.header()[:-20] + int32(2**31 - 1) + bytes(99), "header"),
        (b"SEQ\4" + PLAIN.bytes()[4:], "version 4"),
        (b"a,b\n", "does not begin as"),
        (BLOCKS.bytes().replace(b"DefaultCodec", b"UnknownCodec"), "UnknownCodec"),
        (SequenceFile([], "org.apache.hadoop.hive.ql.io.RCFile$KeyBuffer").bytes(), "RCFile"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_damaged_file_fails_even_with_rejects(dray, contents, words):
    error = refusal(dray, save("in.seq", contents), flags=["--rejects", "bad.jsonl"])
    assert words in str(error)


def test_a_block_that_unpacks_past_the_limit_fails(dray):
    save("in.seq", block_of(1, b"\1", b"\0", b"\1", bytes(40 << 20)))
    assert "--memory" in str(refusal(dray, "in.seq", flags=["--memory", "64MiB"]))


@pytest.mark.parametrize(("codec", "in_blocks"), SOME_LAYOUTS)
def test_reading_some_columns(dray, codec, in_blocks):
    save("in.seq", SequenceFile(RECORDS, codec=codec, in_blocks=in_blocks).bytes())
    flags = [*reading(["columns=k, v"]), "-w", "format=lines", "--select"]
    for select, expected in ("k", [k for k, _ in PAIRS]), ("v", [v for _, v in PAIRS]):
        assert dray("copy", "in.seq", "-", *flags, select).text.splitlines() == expected
    assert dray("copy", "in.seq", "-", *flags, "count(*)").text == "300\n"
