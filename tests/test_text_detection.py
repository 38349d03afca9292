"""Files as Windows, spreadsheets and people save them."""

import gzip
import io
import random
import zipfile
from pathlib import Path

import pytest
from support.text import Table, refusal, save

CLEAN = "id,name,city\n1,Zoë,Köln\n2,Bo,Oslo\n"
NAMES = ["id", "name", "city"]
ROWS = [["1", "Zoë", "Köln"], ["2", "Bo", "Oslo"]]
BOM = "\ufeff"

# Each is the clean file, with what the notes must then mention.
SAVED = {
    "clean": (CLEAN, "line 1 is a header"),
    "crlf": (CLEAN.replace("\n", "\r\n"), ""),
    "cr": (CLEAN.replace("\n", "\r"), ""),
    "cr cr lf": (CLEAN.replace("\n", "\r\r\n"), ""),
    "mixed line ends": (CLEAN.replace("\n", "\r\n", 2), ""),
    "no last line end": (CLEAN[:-1], ""),
    "ctrl-z": (CLEAN + "\x1a", ""),
    "utf-8 mark": (BOM + CLEAN, ""),
    "utf-16le": ((BOM + CLEAN.replace(",", "\t")).encode("utf-16-le"), "delimiter is '\\t'"),
    "utf-16be": ((BOM + CLEAN).encode("utf-16-be"), ""),
    "utf-32": (CLEAN.encode("utf-32"), ""),
    "semicolons": (CLEAN.replace(",", ";"), "delimiter is ';'"),
    "pipes": (CLEAN.replace(",", "|"), "delimiter is '|'"),
    "sep line": ("sep=:\r\n" + CLEAN.replace(",", ":"), "names the delimiter"),
    "all quoted": ('"id","name","city"\n"1","Zoë","Köln"\n"2","Bo","Oslo"', ""),
    "spaces after delimiters": ('id, name, city\n1, "Zoë", Köln\n2, Bo, Oslo\n', "space after"),
    "spaces but for quotes": ('id, name, city\n1,"Zoë", Köln\n2, Bo, Oslo\n', "space after"),
    "groups of columns": ("Key,Person,\n" + CLEAN, "left out 1 line"),
    "padded names": (CLEAN.replace("id,name,city", " id ,name\u3000,city "), ""),
    "blank lines": ("\n\n" + CLEAN.replace("\n", "\n \t\u00a0\n\n"), "line 3 is a header"),
    "title": ("Our people\n" + CLEAN, "left out 1 line above the header"),
    "padded title": ("Our people,,\n,,\n" + CLEAN, "left out 2 lines"),
    "comments": ("# made today\n# by: a, b, c\n" + CLEAN, "left out 2 lines"),
    "empty rows above": (",,\n,,\n" + CLEAN, "left out 2 lines"),
    "empty rows below": (BOM + CLEAN + ",,\n,,\n", "only delimiters are left out"),
    "trailing delimiters": (CLEAN.replace("\n", ",,\n"), "at the end of each line"),
    "trailing in rows": (CLEAN.replace("\n", ",\n").replace("city,", "city"), "end of each line"),
    "trailing in header": (CLEAN.replace("city", "city,"), ""),
}


@pytest.mark.parametrize("way", SAVED)
def test_a_saved_file_reads_like_the_clean_one(dray, way):
    content, note = SAVED[way]
    table = Table(dray, save("in.csv", content))
    assert (table.names, table.rows) == (NAMES, ROWS)
    assert note in table.notes

    packed = gzip.compress(Path("in.csv").read_bytes())
    assert dray("copy", "-", "-", "--split-size", 3, stdin=packed).text == CLEAN


@pytest.mark.parametrize(
    ("name", "content", "options", "names", "rows"),
    [
        ("a.csv", "x,y\na,b\n", [], ["x", "y"], 1),
        ("A.TSV", "x\ty\na\tb\n", [], ["x", "y"], 1),
        ("a.csv", "x,y\n", [], ["x", "y"], 0),
        ("a.csv", "x,007\na,b\n", [], ["column1", "column2"], 2),
        ("a.csv", "x,31/12/2024\na,b\n", [], ["column1", "column2"], 2),
        ("a.csv", '"x","1"\n"a","2"\n', [], ["column1", "column2"], 2),
        ("a.csv", '"x","2024"\n"a",2\n', [], ["x", "2024"], 1),
        ("a.txt", "x,y\na,b\n", [], ["column1", "column2"], 2),
        ("a.txt", "x,y\na,2\n", [], ["x", "y"], 1),
        ("a.txt", "x,NA\na,2\n", [], ["column1", "column2"], 2),
        ("part-00000.csv", "x,y\na,b\n", [], ["column1", "column2"], 2),
        ("part-numbers.csv", "x,y\na,b\n", [], ["x", "y"], 1),
        ("a.txt", "X,Y\na,b\n", ["columns=x,y"], ["x", "y"], 1),
        ("a.csv", "p,q\na,b\n", ["columns=x,y"], ["x", "y"], 2),
        ("a.csv", "y,x\na,b\n", ["columns=x,y", "header=true"], ["x", "y"], 1),
        ("a.csv", "x,y\na,b\n", ["header=false"], ["column1", "column2"], 2),
        ("a.txt", "1,2\n3,4\n", ["header=true"], ["1", "2"], 1),
        ("a.txt", "1|a|\n2|b|\n", ["columns=x,y"], ["x", "y"], 2),
        ("a.txt", "1|a|\n2|b|\n", [], ["column1", "column2", "column3"], 2),
        ("a.csv", 'an "open\n\nx,y\na,b\n', ["skip=2"], ["x", "y"], 1),
        ("a.csv", "Title\n\nx,y\na,b\n", [], ["x", "y"], 1),
        ("a.csv", ",x\n0,a\n", [], ["column1", "x"], 1),
        ("a.csv", "#x,y\n0,a\n", [], ["#x", "y"], 1),
        ("a.csv", "a,A,a_2,,a\n1,2,3,4,5\n", [], ["a", "A_3", "a_2", "column4", "a_4"], 1),
        ("a.csv", "tags\na;b\nc\nd\n", [], ["tags"], 3),
        ("a.csv", "", [], [], 0),
        ("a.csv", BOM + "\r\n\r\n", [], [], 0),
        ("a.csv", "", ["columns=x,y"], ["x", "y"], 0),
    ],
)
def test_header_rules(dray, name, content, options, names, rows):
    table = Table(dray, save(name, content), *options)
    assert (table.names, len(table.rows)) == (names, rows)


@pytest.mark.parametrize(
    ("content", "options", "hint"),
    [
        ("Title\nx,y\na,b\n", [], "skip=1"),
        ("Title,,\n1,2,3\n4,5,6\n", [], "skip=1"),
        ("x,q\na,b\n", ["columns=x,y"], "header=true"),
        ("y,x\na,b\n", ["columns=x,y"], "file's order"),
        ("1,2,3\n", ["columns=x,y"], "every field"),
        ("naïve,x\n1,2\n".encode("cp1252"), [], "-r encoding="),
        ("x,y\r1,2\r3,4\n", [], "one kind of line end"),
    ],
)
def test_an_ambiguous_file_gets_a_message(dray, content, options, hint):
    error = refusal(dray, save("in.csv", content), *options)
    assert error["where"].endswith("in.csv:1")
    assert hint in error["hint"]


def test_decimal_commas_do_not_pass_for_delimiters(dray):
    table = Table(dray, save("in.csv", "1,5;2,25\n3,5;4,0\n"))
    assert table.rows == [["1,5", "2,25"], ["3,5", "4,0"]]
    assert "',' fits too" in table.notes


def test_lines_inside_a_value_do_not_decide_the_delimiter(dray):
    style = "margin: 0; padding: 0;\n" * 50
    assert Table(dray, save("in.csv", f'id,style\n1,"{style}"\n')).rows == [["1", style]]


def test_the_delimiter_is_found_after_a_huge_first_value(dray):
    table = Table(dray, save("in.txt", "a" * (5 << 20) + "\t1\nb\t2\n"))
    assert [row[1] for row in table.rows] == ["1", "2"]


def test_a_tsv_file_is_not_guessed_at(dray):
    table = Table(dray, save("in.tsv", "x,y\na,b\n"))
    assert table.rows == [["a,b"]]
    assert "delimiter=','" in table.notes


@pytest.mark.parametrize("rows", [2, 20000])
def test_rows_of_only_delimiters_are_nulls_in_a_programs_file(dray, rows):
    source = save("in.csv", "x,y\n" + "1,a\n" * rows + ",\n")
    table = Table(dray, source)
    assert table.rows[rows:] == [[None, None]]
    assert "trim=true" in table.notes
    assert len(Table(dray, source, "trim=true").rows) == rows


def test_a_late_value_after_a_trailing_delimiter_is_not_lost(dray):
    error = refusal(dray, save("in.csv", "x,y,\n" + "1,a,\n" * 20000 + "2,b,late\n"))
    assert "in.csv:20002" in error["where"]
    assert "past its 2 columns" in error["problem"]


def test_the_first_file_decides_for_the_others(dray):
    Path("in").mkdir()
    save("in/a.txt", "")
    save("in/b.txt", "id;name\n1;a,b\n")
    save("in/c.txt", BOM + "Title\r\nNAME;ID\r\nc,d;\r\n")
    assert Table(dray, "in").rows == [["1", "a,b"], [None, "c,d"]]


def zipped():
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w", zipfile.ZIP_DEFLATED) as file:
        file.writestr("xl/workbook.xml", CLEAN * 50)
    return archive.getvalue()


@pytest.mark.parametrize(
    ("content", "hint"),
    [
        (random.Random(1).randbytes(50000), "format="),
        (bytes(5000), "format="),
        (zipped(), "spreadsheet"),
        (CLEAN.encode("utf-16-le"), "encoding=utf-16le"),
    ],
    ids=["random", "zeros", "zip", "unmarked utf-16"],
)
def test_binary_data_is_refused(dray, content, hint):
    error = refusal(dray, save("in.csv", content))
    assert "binary data" in error["problem"]
    assert hint in error["hint"]


@pytest.mark.parametrize("header", ["", "NAME\tAge\n"])
@pytest.mark.parametrize(("flags", "name"), [([], "李四\u3000"), (["-r", "trim=true"], "李四")])
def test_chinese_names_with_blank_lines_and_padding(dray, mysql, header, flags, name):
    mysql.sql("create table t (name varchar(20), age int)")
    content = f"\n{header}张三\t 20 \n\n李四\u3000\t21\r\n \u3000\n\t\n王五\t22  \n\n"
    dray("copy", save("students.txt", content), mysql.url(), *flags)
    assert list(mysql.rows(order="age")) == [("张三", 20), (name, 21), ("王五", 22)]


def test_a_header_with_one_wrong_name_is_not_loaded_as_a_row(dray, mysql):
    mysql.sql("create table t (name text, city text)")
    result = dray("copy", save("in.csv", "name,ctiy\nBo,Oslo\n"), mysql.url(), status=None)
    assert result.status != 0
    assert "ctiy" in result.stderr
    assert not mysql.rows()


@pytest.mark.parametrize("content", ["name,age\nAnn,3\n", "Ann,3\nBo,4\n", "Ann;3\nBo;4\n"])
def test_one_name_in_columns_does_not_hide_a_csv_file_s_fields(dray, content):
    assert "the file has 2 fields" in str(refusal(dray, save("in.csv", content), "columns=name"))


def test_one_name_in_columns_reads_values_that_hold_other_delimiters(dray):
    source = save("in.csv", "name\na;b\nc;d\n")
    assert Table(dray, source, "columns=name").rows == [["a;b"], ["c;d"]]


@pytest.mark.parametrize("options", [[], ["columns=id,v"]])
@pytest.mark.parametrize("headed", ["1.csv", "2.csv"])
def test_files_must_agree_on_having_a_header(dray, headed, options):
    Path("in").mkdir()
    for name in ["1.csv", "2.csv"]:
        save(f"in/{name}", ("id,v\n" if name == headed else "") + "1,2\n3,4\n")
    assert "the files disagree" in str(refusal(dray, "in", *options))
    assert len(Table(dray, "in", "header=false", *options).rows) == 5


@pytest.mark.parametrize("options", [[], ["-w", "route=if(a = 'x', 'ours.csv', 'other.csv')"]])
@pytest.mark.parametrize("rows", ["x,y\nx,z\nu,v\n", "x,word\nx,1\nx,2\n"])
def test_a_folder_of_words_loses_no_row_as_a_header(dray, options, rows):
    dray("copy", save("in.csv", "a,b\n" + rows), "out/", *options)
    assert sorted(map(",".join, Table(dray, "out/").rows)) == sorted(rows.split())
