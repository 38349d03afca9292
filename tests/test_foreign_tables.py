"""Adding to tables that other tools wrote, and to one partition by its path."""

import datetime
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support.folders import data_files, lines, tree, write
from support.hadoop_files import IO, SequenceFile, text, vint

APPEND = ["--mode", "append"]
OVERWRITE = ["--mode", "overwrite"]
BY_DAY = ["-w", "partition_by=day"]
DAY = "t/day=2026-03-03/"


@pytest.fixture(autouse=True)
def inputs(dray):
    write(
        {
            "p.csv": 'id,name,day\n1,"b,ob",2026-03-01\n2,,2026-03-02\n',
            "q.csv": "name,id,day\ncy,3,2026-03-03\n",
        }
    )


def refusal(dray, *args, status=1):
    before = tree()
    result = dray("copy", *args, status=status)
    assert tree() == before
    return result.stderr


@pytest.mark.parametrize("name", ["000000_0", "part-m-00000"])
def test_an_append_to_hives_text_writes_hives_text(dray, name):
    write({f"t/{name}": "0\x01al\x012026-02-01\n"})
    dray("copy", "p.csv", "t", *APPEND)
    assert sorted(lines("t"))[1:] == ["1\x01b,ob\x012026-03-01", "2\x01\\N\x012026-03-02"]
    dray("verify", "p.csv", "t", *APPEND, "--subset")


@pytest.mark.parametrize("mode", [APPEND, OVERWRITE])
def test_hives_text_with_commas_gets_no_quotes(dray, mode):
    write({"t/day=2026-02-01/000000_0": "0,al\n"})
    assert "delimiter" in refusal(dray, "p.csv", "t", *BY_DAY, *mode)
    args = ["p.csv", "t", *BY_DAY, *mode, "-w", "delimiter=,"]
    assert "b,ob" in refusal(dray, *args)
    dray("copy", *args, "--where", "id = 2")
    assert lines("t/day=2026-03-02") == ["2,\\N"]


def test_text_of_an_unknown_format_must_be_named(dray):
    write({"t/part-m-00000": "al,0,2026-02-01\n"})
    assert "-w format" in refusal(dray, "q.csv", "t", *APPEND)
    dray("copy", "q.csv", "t", *APPEND, "-w", "format=csv")
    assert sorted(lines("t")) == ["al,0,2026-02-01", "cy,3,2026-03-03"]


def test_json_lines_need_no_extension(dray):
    write({"t/000000_0": '{"id":0}\n'})
    dray("copy", "q.csv", "t", *APPEND, "--select", "id")
    assert lines("t") == ['{"id":0}', '{"id":3}']


@pytest.mark.parametrize("mode", [[], APPEND, OVERWRITE])
def test_a_partition_takes_its_tables_format(dray, mode):
    dray("copy", "p.csv", "t", *BY_DAY, "-w", "format=parquet")
    dray("copy", "q.csv", DAY, *mode)
    [part] = data_files(DAY)
    assert pq.ParquetFile(part).read().to_pydict() == {"id": [3], "name": ["cy"]}
    dray("verify", "q.csv", DAY, *mode)


@pytest.mark.parametrize("mode", [APPEND, OVERWRITE])
def test_a_partition_takes_its_tables_layout(dray, mode):
    dray("copy", "p.csv", "t", *BY_DAY, "-w", "delimiter=;")
    dray("copy", "q.csv", DAY, *mode)
    assert lines(DAY) == ["3;cy"]
    dray("verify", "q.csv", DAY, *mode)
    assert "2026-03-01" in refusal(dray, "p.csv", DAY, *mode)


def test_a_table_can_be_built_partition_by_partition(dray):
    dray("copy", "p.csv", "t/day=2026-03-01", "--where", "id = 1")
    dray("copy", "q.csv", DAY)
    assert (lines("t/day=2026-03-01"), lines(DAY)) == (['1,"b,ob"'], ["3,cy"])
    read = dray("copy", "t", "-", "-w", "header=false").text
    assert read == '1,"b,ob",2026-03-01\n3,cy,2026-03-03\n'


def test_a_path_may_name_the_outer_partitions_only(dray):
    write({"m.csv": "month,id,day\n3,1,a\n03,2,b\n"})
    dray("copy", "m.csv", "t/month=03", *BY_DAY)
    assert (lines("t/month=03/day=a"), lines("t/month=03/day=b")) == (["1"], ["2"])


def test_a_column_that_the_parts_hold_stays(dray):
    write({"t/day=2026-03-01/a.csv": "id,name,day\n1,al,2026-03-01\n"})
    dray("copy", "q.csv", DAY, "-w", "header=true")
    assert lines(DAY) == ["id,name,day", "3,cy,2026-03-03"]


def test_a_dot_in_a_partitions_value_is_no_extension(dray):
    for name in "v=1.5", "v=1.csv":
        dray("copy", "q.csv", name)
    assert lines("v=1.5") == ["cy,3,2026-03-03"]
    assert Path("v=1.csv").is_file()


def added_sequence_file():
    return SequenceFile.read(data_files("t")[-1].read_bytes())


def test_an_append_keeps_a_sequence_files_classes(dray):
    classes = IO + "Text", IO + "VLongWritable"
    write({"t/000000_0": SequenceFile([(text("al"), vint(0))], *classes).bytes()})
    args = ["q.csv", "t", *APPEND, "--select"]
    assert "2 columns" in refusal(dray, *args, "id")
    assert "VLongWritable" in refusal(dray, *args, "name, id", "-w", "value_class=LongWritable")
    dray("copy", *args, "name, id", "-w", "key_class=Text")
    assert added_sequence_file() == SequenceFile([(text("cy"), vint(3))], *classes)


def test_an_append_keeps_a_custom_class(dray):
    points = SequenceFile([(text("al"), b"\1\2")], value_class="com.example.Point")
    write({"t/000000_0": points.bytes(), "more.seq": points.bytes()})
    assert "BLOB" in refusal(dray, "q.csv", "t", *APPEND, "--select", "id, name", status=2)
    dray("copy", "more.seq", "t", *APPEND)
    assert len(data_files("t")) == 2
    assert added_sequence_file() == points


@pytest.mark.parametrize(("kind", "other"), [("int96", "int64"), ("int64", "int96")])
def test_an_append_keeps_parquets_kind_of_timestamps(dray, kind, other):
    write({"at.csv": "at\n2026-03-02 10:00:00\n"})
    Path("t").mkdir()
    old = pa.table({"at": [datetime.datetime.fromisoformat("2026-03-01")]})
    pq.write_table(old, "t/000000_0", use_deprecated_int96_timestamps=kind == "int96")
    assert kind in refusal(dray, "at.csv", "t", *APPEND, "-w", f"timestamps={other}")
    dray("copy", "at.csv", "t", *APPEND)
    stored = [pq.ParquetFile(part).schema.column(0).physical_type for part in data_files("t")]
    assert stored == [kind.upper()] * 2


@pytest.mark.parametrize(
    ("old", "new", "flags"),
    [("01", "1", []), ("1.50", "1.5", []), ("2026-03-01", "01.03.2026", ["date_format=%d.%m.%Y"])],
)
def test_a_partition_is_not_overwritten_under_another_spelling(dray, old, new, flags):
    write({f"t/day={old}/a.csv": "0\n", "new.csv": f"id,day\n1,{new}\n"})
    reading = [word for flag in flags for word in ("-r", flag)]
    assert f"day={old}" in refusal(dray, "new.csv", "t", *BY_DAY, *OVERWRITE, *reading)
    dray("copy", "new.csv", f"t/day={old}", *OVERWRITE, *reading)
    assert lines(f"t/day={old}") == ["1"]


def test_empty_parts_keep_their_layout(dray):
    dray("copy", "p.csv", "t", "--where", "id < 0", "-w", "format=tsv")
    dray("copy", "q.csv", "t", *APPEND)
    assert lines("t") == ["3\tcy\t2026-03-03"]


def test_empty_parts_keep_their_format(dray):
    write({"t/a.jsonl": ""})
    dray("copy", "q.csv", "t", *APPEND, "--select", "id")
    assert lines("t") == ['{"id":3}']


@pytest.mark.parametrize("new", ["3,cy\n", "number,who\n3,cy\n"])
def test_text_without_a_header_does_not_join_text_with_one(dray, new):
    write({"t/a.csv": "id,name\n1,al\n", "new.csv": new})
    assert "header" in refusal(dray, "new.csv", "t", *APPEND)
