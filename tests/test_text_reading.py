"""Reading csv, tsv and lines: options, rejects and limits."""

import base64
import csv
import io
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from support.text import Table, reading, refusal, rejects, save

VALUES = st.text(st.sampled_from(list('ab1 ,;\t"\\\r\n汉😀')), min_size=1, max_size=8)


@settings(derandomize=True, deadline=None, max_examples=60, suppress_health_check=list(HealthCheck))
@given(
    rows=st.lists(st.tuples(st.just("k"), VALUES, VALUES).map(list), max_size=12),
    delimiter=st.sampled_from(",;\t|"),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    split_size=st.integers(1, 80),
)
def test_what_python_writes_arrives_under_any_split(dray, rows, delimiter, quoting, split_size):
    rows = [["x", "y", "z"], *rows]
    written = io.StringIO()
    csv.writer(written, delimiter=delimiter, quoting=quoting).writerows(rows)
    copied = dray("copy", save("in.csv", written.getvalue()), "-", "--split-size", split_size)
    assert list(csv.reader(io.StringIO(copied.text, newline=""), strict=True)) == rows


@pytest.mark.parametrize(
    ("options", "content", "row"),
    [
        ([], ',"", ,\\N,NULL', [None, "", " ", "\\N", "NULL"]),
        ([], '5" disk,a""b', ['5" disk', 'a""b']),
        (["null=NA"], 'NA,"NA",,NAN', [None, "NA", "", "NAN"]),
        (["delimiter=tab"], "a,b\tc", ["a,b", "c"]),
        (["delimiter=\\t"], "a,b\tc", ["a,b", "c"]),
        (["delimiter=\\x01"], "a,b\x01c", ["a,b", "c"]),
        (["delimiter=||"], 'a|b|||c||"d||"', ["a|b", "|c", "d||"]),
        (["delimiter=，"], "甲，乙！", ["甲", "乙！"]),
        (["quote='"], "'a,''b',\"c", ["a,'b", '"c']),
        (["quote="], '"a,b"', ['"a', 'b"']),
        (["escape=\\"], '"a\\"b\\\\",c\\,d,C:\\new', ['a"b\\', "c,d", "C:\\new"]),
        (["escape=\\", "quote=", "null=\\N"], "\\N,\\\\N,a\\nb\\\nc", [None, "\\N", "a\nb\nc"]),
        (["trim=true"], ' a ,\u3000b\u00a0, " c," , ,d', ["a", "b", " c,", None, "d"]),
    ],
)
def test_dialects(dray, options, content, row):
    assert Table(dray, save("in.csv", content + "\n"), "header=false", *options).rows == [row]


@pytest.mark.parametrize(
    "option",
    [
        "delimiter=",
        "delimiter=\\n",
        'delimiter="',
        "quote=ab",
        "null=a,b",
        "encoding=klingon",
        "encoding=ascii//TRANSLIT",
        "time_zone=Mars/Base",
        "decimal_separator=x",
        "columns=a nope",
    ],
)
def test_a_wrong_option_is_wrong_usage(dray, option):
    assert refusal(dray, save("in.csv", "x,y\n"), option, status=2)["code"] == "usage"


def test_blank_lines_are_rows_only_in_one_column(dray):
    assert Table(dray, save("one.csv", "x\na\n\n \n\n")).rows == [["a"], [None], [" "], [None]]
    assert Table(dray, save("two.csv", "x,y\na,b\n\n \n\n")).rows == [["a", "b"]]


@pytest.mark.parametrize("split_size", [1, 20, "1MiB"])
@pytest.mark.parametrize("select", ["*", "id"])
def test_a_malformed_record_is_rejected_with_its_line(dray, split_size, select):
    lines = [b"id,note", b'1,"two', b'lines"', b"2", b"", b"3,a,b", b'4,"ab"cd', b"5,caf\xe9"]
    source = save("in.csv", b"\r\n".join([*lines, b"x,y", b"6,fine", b'7,"open']))
    flags = ["--rejects", "bad.jsonl", "--split-size", split_size, "--select", select]
    summary = dray("copy", source, "out.csv", "-r", "columns=id int, note", *flags, "--json").json
    assert (summary["rows_read"], summary["rows_written"]) == (8, 2)
    assert [row[0] for row in csv.reader(io.StringIO(Path("out.csv").read_text()))] == [
        "id",
        "1",
        "6",
    ]
    found = rejects()
    assert [(each["line"], each["column"] or None, each.get("record")) for each in found] == [
        (4, None, "2"),
        (6, None, "3,a,b"),
        (7, "note", '4,"ab"cd'),
        (8, "note", None),
        (9, "id", "x,y"),
        (11, "note", '7,"open'),
    ]
    assert base64.b64decode(found[3]["record_base64"]) == b"5,caf\xe9"


def test_spelling_options_reach_declared_and_inferred_columns(dray):
    source = save("in.csv", "n;at\n12,50;31.12.2024 08:00\n")
    spelling = ["decimal_separator=,", "date_format=%d.%m.%Y %H:%M"]
    for columns in ("columns=n decimal(4,2), at datetime", "columns=n, at"):
        select = ["--select", 'n * 2 as n, hour("at") as h']
        assert dray("copy", source, "-", *reading([*spelling, columns]), *select).text == (
            "n,h\n25.00,8\n"
        )


@pytest.mark.parametrize(
    ("encoding", "word"),
    [("gbk", "张三"), ("shift_jis", "表ソ"), ("windows-1252", "Zoë€"), ("utf-16be", "😀上")],
)
def test_an_encoding_is_read_across_every_buffer(dray, encoding, word):
    text = "id,name\n" + "".join(f"{n},{word * (n % 7 + 1)}\n" for n in range(20000))
    source = save("in.csv", text.encode(encoding))
    assert dray("copy", source, "-", "-r", f"encoding={encoding}", "--split-size", 999).text == text


def test_another_encoding_is_not_guessed(dray):
    error = refusal(dray, save("in.csv", "id,name\n1,张三\n".encode("gbk")))
    assert "in.csv:2" in error["where"]
    assert "-r encoding=" in error["hint"]


@pytest.mark.parametrize(
    ("form", "written"), [("csv", "id,name\n2,张\n"), ("lines", "id,name\n2,张\n")]
)
def test_bytes_outside_the_encoding_reject_only_their_row(dray, form, written):
    source = save("in.csv", b"id,name\n1,\x81\n2,\xd5\xc5\n3,\xd5")
    flags = [*reading(["encoding=gbk", f"format={form}"]), "--rejects", "bad.jsonl"]
    assert dray("copy", source, "-", *flags).text == written
    assert [each["line"] for each in rejects()] == [2, 4]


def test_an_unclosed_quote_fails_the_job_even_with_rejects(dray):
    source = save("in.csv", 'x,y\n1,a\n2,"b\n' + "3,c\n" * 100)
    error = refusal(dray, source, flags=["--rejects", "bad.jsonl"])
    assert error["where"].endswith("in.csv:3")
    assert "never closed" in error["problem"]


@pytest.mark.parametrize(
    ("start", "filler", "line", "problem"),
    [
        ('x,y\n1,"b\n', "3,c\n", 2, "quote"),
        ('"x,y\n', "3,c\n", 1, "quote"),
        ("x,y\n1,", "long", 2, "longer than"),
        ("", "long", 1, "longer than"),
        ("x,y\n1,2\n", ",,,,", 3, "limit"),
        ("," * 20000, "\n", 1, "16,384 fields"),
    ],
)
def test_a_record_past_a_limit_is_refused(dray, start, filler, line, problem):
    source = save("in.csv", start + filler * (2 << 20))
    error = refusal(dray, source, flags=["--memory", "64MiB", "--rejects", "bad.jsonl"])
    assert error["code"] == "limit"
    assert error["where"].endswith(f"in.csv:{line}")
    assert problem in error["problem"]


def test_the_widest_table_and_a_large_value_arrive(dray):
    def table(width):
        return ",".join(f"c{n}" for n in range(width)) + "\n" + ("a," * (width - 1) + "b\n") * 3

    assert dray("copy", save("wide.csv", table(16384)), "-").text == table(16384)
    assert refusal(dray, save("wider.csv", table(16385)))["code"] == "limit"
    large = 'x,y\n1,"' + 'a;b""\n' * (1 << 20) + '"\n2,c\n'
    assert dray("copy", save("large.csv", large), "-").text == large


@pytest.mark.parametrize("split_size", [1, 7, "1MiB"])
def test_lines_pass_through(dray, split_size):
    content = b'\xff\xfe bad\n\n "open, \t\n\x01\x1a\n50%\r100%\n\xef\xbb\xbfmarked\n\n'
    flags = ["-r", "format=lines", "--split-size", split_size]
    assert dray("copy", save("in.log", content), "-", *flags).stdout == content
    crlf = dray("copy", "-", "-", *flags, "-w", "line_end=crlf", stdin=content).stdout
    assert crlf == content.replace(b"\n", b"\r\n")
    assert dray("copy", "-", "-", *flags, stdin=crlf).stdout == content


@pytest.mark.parametrize("content", ["a\nb", "a\r\nb\r\n", "a\rb\r", "a\nb\n".encode("utf-16")])
def test_lines_lose_their_line_ends(dray, content):
    assert Table(dray, save("in.txt", content), "format=lines").rows == [["a"], ["b"]]
    assert Table(dray, "in.txt", "format=lines", "skip=1").rows == [["b"]]
    assert Table(dray, "in.txt", "format=lines", "skip=3").rows == []
