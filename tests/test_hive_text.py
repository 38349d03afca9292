"""Text as Hive's LazySimpleSerDe has it."""

from datetime import UTC, datetime
from pathlib import Path

import pyarrow as pa
import pytest
from support.folders import data_files
from support.tables import assert_same, read, write
from support.text import Table, reading, refusal, rejects, save, writing

ESCAPE = "escape=\\"


def as_hive(dray, table, *options, flags=()):
    write(pa.table(table), "in.arrow")
    return dray("copy", "in.arrow", "-", *writing(["format=hive", *options]), *flags).stdout


def refused_rows(dray, table, *options):
    as_hive(dray, table, *options, flags=["--rejects", "bad.jsonl"])
    return [each["line"] for each in rejects()]


def from_hive(dray, contents, *options):
    flags = reading(["format=hive", *options])
    dray("copy", save("000000_0", contents), "out.arrow", *flags, "--mode", "overwrite")
    return read("out.arrow")


def test_the_defaults(dray):
    contents = b'id\1"name"\1 a, b \n\\N\1\1\\t\2\n\1\1\n'
    table = Table(dray, save("000000_0", contents))
    assert table.rows == [["id", '"name"', " a, b "], [None, "", "\\t\2"], ["", "", ""]]
    assert "the format is hive" in table.notes
    dray("copy", "000000_0", "out/")
    assert [part.read_bytes() for part in data_files("out")] == [contents]
    assert dray("copy", "000000_0", "-").stdout == contents


def test_a_stray_byte_does_not_make_a_file_hives(dray):
    assert Table(dray, save("in.txt", "1\ta\1b\n2\tc\n3\td\n")).rows[0] == ["1", "a\1b"]


def test_only_the_columns_names_make_a_header(dray):
    save("t", "name\1age\nann\x017\nbob\x018\n")
    assert len(Table(dray, "t").rows) == 3
    assert len(Table(dray, "t", "columns=name, age").rows) == 2
    assert Table(dray, "t", "header=true").names == ["name", "age"]


def test_white_space_is_a_value(dray):
    table = {"a": [" ", "", "x"], "b": ["", "", " y"]}
    contents = as_hive(dray, table, "delimiter=tab")
    assert contents == b" \t\n\t\nx\t y\n"
    assert_same(from_hive(dray, contents, "delimiter=tab", "columns=a, b"), pa.table(table))


BREAKING = {"id": [1, 2, 3, 4], "v": ["a\nb", "c\1d", "e\r", "f\\"]}


def test_a_value_that_would_split_its_row_is_rejected(dray):
    assert refused_rows(dray, BREAKING) == [1, 2, 3]
    assert {each["column"] for each in rejects()} == {"v"}
    result = dray("copy", "in.arrow", "out/", "-w", "format=hive", status=1)
    assert "replace_delimiters" in result.stderr
    assert not Path("out").exists()


def test_an_escape_keeps_it(dray):
    contents = as_hive(dray, BREAKING, ESCAPE)
    assert contents == b"1\1a\\nb\n2\1c\\\1d\n3\1e\\r\n4\1f\\\\\n"
    assert_same(from_hive(dray, contents, ESCAPE, "columns=id, v"), pa.table(BREAKING))


def test_an_escape_before_any_other_character_is_dropped(dray):
    table = Table(dray, save("t", "\\t\\\2\\é\1\\N\1\\\\N\n"), ESCAPE)
    assert table.rows == [["t\2é", None, "\\N"]]


@pytest.mark.parametrize(
    ("options", "values", "expected"),
    [
        (["replace_delimiters= "], ["a\r\nb\1c"], b"a  b c\n"),
        (["replace_delimiters="], ["a\nb\1"], b"ab\n"),
        (["replace_delimiters=.", "delimiter=,", "null="], ["a,b", None], b"a.b\n\n"),
        (["replace_delimiters=_", "delimiter=||"], ["a||b|c|"], b"a_b|c_\n"),
        (["replace_delimiters=_", ESCAPE], ["a\n\\"], b"a_\\\\\n"),
    ],
)
def test_replace_delimiters(dray, options, values, expected):
    assert as_hive(dray, {"v": values}, *options) == expected


def test_a_replacement_cannot_make_a_delimiter_or_a_null(dray):
    values = {"v": ["ok", "a|\n|b", "\\\nN"]}
    assert refused_rows(dray, values, "replace_delimiters=", "delimiter=||") == [2, 3]


def test_replace_delimiters_in_csv(dray):
    save("in.csv", 'a,b\n"x,y\nz",1\n')
    assert dray("copy", "in.csv", "-", "-w", "replace_delimiters= ").text == "a,b\nx y z,1\n"


@pytest.mark.parametrize("escape", ["\\", "^"])
def test_null_and_its_lookalikes_stay_apart(dray, escape):
    table = {"v": [None, "", "\\N", "NULL", " ", "\ufeffx"]}
    assert refused_rows(dray, table) == [3, 6]
    contents = as_hive(dray, table, f"escape={escape}")
    assert_same(from_hive(dray, contents, f"escape={escape}", "columns=v"), pa.table(table))


POINT = pa.struct([("x", pa.int32()), ("tags", pa.list_(pa.string()))])
NESTED = {
    "l": pa.array([[1, None, 3], [], None], pa.list_(pa.int64())),
    "m": pa.array(
        [[("a", [1, 2]), ("", None)], [], None], pa.map_(pa.string(), pa.list_(pa.int8()))
    ),
    "s": pa.array([{"x": 1, "tags": ["p", ""]}, {"x": None, "tags": None}, None], POINT),
}
NESTED_COLUMNS = "columns=l bigint[], m map(varchar, tinyint[]), s struct(x int, tags varchar[])"
NESTED_TEXT = "1<2>\\N<2>3|a<3>1<4>2<2><3>\\N|1<2>p<3>\n||\\N<2>\\N\n\\N|\\N|\\N\n"


@pytest.mark.parametrize("separators", ["\1\2\3", "\t,:"])
def test_each_level_has_its_separator(dray, separators):
    names = ["delimiter", "collection_delimiter", "map_key_delimiter"]
    options = [f"{name}={each}" for name, each in zip(names, separators, strict=True)]
    expected = NESTED_TEXT
    for mark, separator in zip(["|", "<2>", "<3>", "<4>"], separators + "\4", strict=True):
        expected = expected.replace(mark, separator)
    assert as_hive(dray, NESTED, *options).decode() == expected
    assert_same(from_hive(dray, expected, NESTED_COLUMNS, *options), pa.table(NESTED))


def test_hives_own_type_names(dray):
    columns = "columns=l array<bigint>, m map<string,array<tinyint>>, "
    columns += "s struct<x:int,tags:array<string>>"
    assert_same(from_hive(dray, as_hive(dray, NESTED), columns), pa.table(NESTED))


def test_nested_values_that_would_read_as_others_are_rejected(dray):
    lists = [["a"], [""], [None], ["a\2b"], ["\\N", "x"], ["a\3b"], ["", ""], [None, None]]
    assert refused_rows(dray, {"v": lists}) == [2, 3, 4, 5]
    assert refused_rows(dray, {"v": lists}, ESCAPE) == [2, 3]
    assert refused_rows(dray, {"v": [{"a": 1}, {"a": None}]}) == [2]


def test_a_maps_value_may_hold_its_key_delimiter(dray):
    noon = datetime(2024, 3, 1, 12)
    table = {"m": pa.array([[("k", noon)]], pa.map_(pa.string(), pa.timestamp("us")))}
    contents = as_hive(dray, table, "map_key_delimiter=:")
    assert contents == b"k:2024-03-01 12:00:00\n"
    found = from_hive(
        dray, contents + b"j\n", "map_key_delimiter=:", "columns=m map(text, timestamp)"
    )
    assert found["m"].to_pylist() == [[("k", noon)], [("j", None)]]


@pytest.mark.parametrize("option", [ESCAPE, "replace_delimiters=_"])
def test_a_number_is_never_escaped_or_changed(dray, option):
    assert refused_rows(dray, {"a": [1, -1], "b": [2, 2]}, "delimiter=-", option) == [2]


@pytest.mark.parametrize(
    ("field", "kind", "words"),
    [
        ("1\2x", "int[]", "does not fit"),
        ("1", "struct(a int, b int)", "2 members"),
        ("1\x022\x023", "struct(a int, b int)", "2 members"),
        ("\\N\x031", "map(text, int)", "key"),
        ("not base64", "blob", "base64"),
    ],
)
def test_a_field_of_another_shape_is_rejected(dray, field, kind, words):
    error = refusal(dray, save("t", f"7\1{field}\n"), f"columns=id, v {kind}")
    assert words in str(error)
    assert "t:1" in str(error)


def test_a_row_that_a_line_end_has_split_is_rejected(dray):
    save("t", "1\1a\1x\n2\1b\nc\1y\n3\1d\1z\n")
    dray("copy", "t", "out.csv", "-r", "columns=id, v, w", "--rejects", "bad.jsonl")
    assert [each["line"] for each in rejects()] == [2, 3]


def test_binary_is_base64(dray):
    table = {"b": [b"\0\x5c\n\xff", b"", None, b"abc"]}
    assert as_hive(dray, table) == b"AFwK/w==\n\n\\N\nYWJj\n"
    assert_same(from_hive(dray, "AFwK/w\n\n\\N\nYWJj\n", "columns=b blob"), pa.table(table))


def test_instants_have_no_offset(dray):
    table = {"t": [datetime(2024, 10, 27, hour, 30, tzinfo=UTC) for hour in (5, 0)]}
    assert as_hive(dray, table) == b"2024-10-27 05:30:00\n2024-10-27 00:30:00\n"
    zone = "time_zone=Europe/Berlin"
    assert as_hive(dray, table, zone, flags=["--limit", 1]) == b"2024-10-27 06:30:00\n"
    assert refused_rows(dray, table, zone) == [2]


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["collection_delimiter=\\001"], "clashes"),
        (["collection_delimiter=ab"], "one ASCII character"),
        (["quote='"], "not an option"),
        (["delimiter=,", "replace_delimiters=,"], "without delimiter"),
    ],
)
def test_wrong_usage(dray, options, words):
    write(pa.table(NESTED), "in.arrow")
    result = dray("copy", "in.arrow", "-", *writing(["format=hive", *options]), status=2)
    assert words in result.stderr


def test_any_split_gives_the_same_rows(dray):
    table = {"id": list(range(40)), "v": [["\\" * (n % 5), "\1\n\2é"] for n in range(40)]}
    save("t", as_hive(dray, table, ESCAPE))
    for split in 1, 7, 63, 64, 65:
        flags = [*reading([ESCAPE, "columns=id, v text[]"]), "--split-size", split]
        dray("copy", "t", f"{split}.arrow", *flags)
        assert_same(read(f"{split}.arrow"), pa.table(table))


@pytest.mark.parametrize("options", [[], ["delimiter=,", "null="], [ESCAPE]])
@pytest.mark.parametrize(
    "table", [{"v": ['"a"', None, "b;c"]}, {"a": ["x", None], "b": ["y", "z"]}]
)
def test_a_folder_that_dray_wrote_reads_back_without_options(dray, table, options):
    dray("copy", write(pa.table(table), "in.arrow"), "out/", *writing(["format=hive", *options]))
    assert Table(dray, "out/").rows == [list(row) for row in zip(*table.values(), strict=True)]


@pytest.mark.parametrize("target", ["out/", "out.txt"])
@pytest.mark.parametrize("option", [ESCAPE, "replace_delimiters=_"])
def test_verify(dray, target, option):
    noon = datetime(2024, 3, 1, 12, tzinfo=UTC)
    more = {"v": ["a\nb", "", None], "w": [["\2"], [], None], "b": [b"\xff"] * 3, "t": [noon] * 3}
    flags = writing(["format=hive", "time_zone=Asia/Shanghai", option])
    dray("copy", write(pa.table(NESTED | more), "in.arrow"), target, *flags)
    dray("verify", "in.arrow", target, *flags)
    more["w"][0] = ["other"]
    dray("verify", write(pa.table(NESTED | more), "other.arrow"), target, *flags, status=3)


def test_an_empty_number_names_the_option_for_null(dray):
    assert "-r null=" in str(refusal(dray, save("t", "a\1\n"), "columns=v, n int"))
