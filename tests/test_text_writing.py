"""Writing csv, tsv and lines."""

import csv
import io
from pathlib import Path

import pyarrow as pa
import pytest
from support.text import Table, reading, rejects, save, writing

AWKWARD = [None, "", "\\N", "NULL", " ", "a\nb", "c\x01d", "e\r", "f\\", 'p"q', "g,h\ti", "a😀𠮷"]


def arrow(**columns):
    table = pa.table(columns)
    with pa.ipc.new_stream("in.arrows", table.schema) as stream:
        stream.write_table(table)
    return "in.arrows"


def written(dray, source, *options):
    return dray("copy", source, "-", *writing(["format=csv", *options])).stdout


@pytest.mark.parametrize(("name", "delimiter"), [("out.csv", ","), ("out.tsv", "\t")])
def test_awkward_values_reach_python_and_come_back(dray, name, delimiter):
    dray("copy", arrow(x=AWKWARD, y=AWKWARD), name)
    with open(name, newline="") as file:
        rows = list(csv.reader(file, delimiter=delimiter, strict=True))
    assert rows == [["x", "y"]] + [[value or ""] * 2 for value in AWKWARD]
    assert Table(dray, name).rows == [[value] * 2 for value in AWKWARD]


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ([], 'x,y\n,""\nNA, a\n"b,c","d""e"\n'),
        (["null=NA"], 'x,y\nNA,""\nNA, a\n"b,c","d""e"\n'),
        (["null="], 'x,y\n,\nNA, a\n"b,c","d""e"\n'),
        (["header=false", "line_end=crlf"], ',""\r\nNA, a\r\n"b,c","d""e"\r\n'),
        (["delimiter=||", "quote='"], "x||y\n||''\nNA|| a\nb,c||d\"e\n"),
        (["escape=\\"], 'x,y\n,""\nNA, a\n"b,c","d\\"e"\n'),
        (["escape=\\", "quote=", "null=\\N"], 'x,y\n\\N,\nNA, a\nb\\,c,d"e\n'),
    ],
)
def test_only_what_needs_it_is_quoted(dray, options, expected):
    source = arrow(x=[None, "NA", "b,c"], y=["", " a", 'd"e'])
    assert written(dray, source, *options).decode() == expected


def test_typed_values_are_quoted_where_they_hold_the_delimiter(dray):
    source = arrow(n=[1.5], items=[[1, 2]])
    assert written(dray, source) == b'n,items\n1.5,"[1,2]"\n'
    assert written(dray, source, "delimiter=.") == b'n.items\n"1.5".[1,2]\n'


def test_without_quotes_a_value_that_needs_them_is_rejected(dray):
    source = arrow(x=["a,b", "fine", "c\n", ""], y=[1, 2, 3, 4])
    dray("copy", source, "out.csv", "-w", "quote=", "--rejects", "bad.jsonl")
    assert Path("out.csv").read_text() == "x,y\nfine,2\n"
    assert [each["line"] for each in rejects()] == [1, 3, 4]


@pytest.mark.parametrize(
    "values", [["a;b", "c;d", "e;f"], [None, "a", None], [None, None], ["\ufeffa", "sep=;"], ["\0"]]
)
@pytest.mark.parametrize("target", ["out.csv", "out/"])
def test_one_column_reads_back(dray, values, target):
    dray("copy", arrow(x=pa.array(values, pa.string())), target, "-w", "format=csv")
    assert Table(dray, target).rows == [[value] for value in values]


def test_parts_have_no_header_unless_asked(dray):
    source = save("in.csv", "x,y\na,b\nc,d\n")
    dray("copy", source, "bare/")
    dray("copy", source, "named/", "-w", "header=true")
    assert [part.read_text() for part in Path("bare").glob("part-*")] == ["a,b\nc,d\n"]
    assert [part.read_text() for part in Path("named").glob("part-*")] == ["x,y\na,b\nc,d\n"]
    assert Table(dray, "bare").rows == [["a", "b"], ["c", "d"]]


def test_awkward_names_read_back(dray):
    names = ["# a", "2024", " b ", "c;d", "sep=;"]
    dray("copy", arrow(**{name: ["v"] for name in names}), "out.csv")
    assert Table(dray, "out.csv").names == names


def test_binary_values_come_back_once_declared(dray):
    blobs = [b"\x00\x5c\x0a\xff", b'\xff\xfe",', b"", None]
    dray("copy", arrow(id=[1, 2, 3, 4], data=blobs), "out.csv")
    assert "blob" in dray("copy", "out.csv", "back.arrows", status=1).stderr
    dray("copy", "out.csv", "back.arrows", *reading(["columns=id int, data blob"]))
    assert pa.ipc.open_stream("back.arrows").read_all()["data"].to_pylist() == blobs


@pytest.mark.parametrize("encoding", ["gbk", "utf-16", "utf-16be", "utf-8-sig", "iso-2022-jp"])
def test_an_encoding_is_written(dray, encoding):
    text = "号,名\n" + "".join(f"{n},山田\n" for n in range(500))
    flags = ["-w", f"encoding={encoding}", "--split-size", 100]
    assert dray("copy", save("in.csv", text), "-", *flags).stdout.decode(encoding) == text


@pytest.mark.parametrize(
    ("encoding", "value"),
    [("gbk", "a😀"), ("latin1", "€"), ("cp932", "¥"), ("ascii", "\U000e0041")],
)
def test_a_character_that_the_encoding_lacks_is_rejected(dray, encoding, value):
    flags = ["-w", f"encoding={encoding}", "--rejects", "bad.jsonl"]
    dray("copy", save("in.csv", f"x,y\n1,{value}\n2,b\n"), "out.csv", *flags)
    assert Path("out.csv").read_bytes() == b"x,y\n2,b\n"
    assert [(each["line"], each["column"]) for each in rejects()] == [(2, "y")]


def test_a_name_that_the_encoding_lacks_is_refused(dray):
    result = dray(
        "copy", save("in.csv", "名,y\n1,2\n"), "out.csv", "-w", "encoding=latin1", status=2
    )
    assert "名" in result.stderr
    assert not Path("out.csv").exists()


def test_instants_are_written_in_the_time_zone(dray):
    source = arrow(at=pa.array([0], pa.timestamp("us", "UTC")))
    (_, (at,)) = csv.reader(io.StringIO(written(dray, source, "time_zone=Asia/Shanghai").decode()))
    assert at.startswith("1970-01-01 08:00:00")


def test_lines_takes_one_column_of_whole_lines(dray):
    source = arrow(x=["a,b", None, "c\nd", "", "e\r"], n=[1, 2, 3, 4, 5])
    command = ["copy", source, "-", "-w", "format=lines"]
    assert "one column" in dray(*command, status=2).stderr
    assert dray(*command, "--select", "n").text == "1\n2\n3\n4\n5\n"
    assert dray(*command, "--select", "x", "--rejects", "bad.jsonl").text == "a,b\n\n"
    assert [each["line"] for each in rejects()] == [2, 3, 5]
