"""Modes, new tables, the mapping of columns, and what an existing table keeps."""

import datetime
from decimal import Decimal
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support.loads import METHODS, load_with_rejects, write_csv, written

ROWS = [(3, "c"), (1, "a"), (2, "b")]


def test_students(dray, mysql):
    mysql.sql("create table student (name varchar(20), age int) charset utf8mb4")
    Path("students.txt").write_text("张三\t 20\n\n  李四 \t21 \n\n王五\t22\n\n")
    dray("copy", "students.txt", mysql.url("student"), "-r", "trim=true")
    assert mysql.rows("student", order="age") == [("张三", 20), ("李四", 21), ("王五", 22)]


@pytest.mark.parametrize("method", METHODS)
def test_modes(dray, mysql, method):
    def copy(rows, mode, *more, status=0):
        arguments = ["--mode", mode, *written(method=method), *more]
        return dray("copy", write_csv("id,v", rows), mysql.url(), *arguments, status=status)

    copy(ROWS, "create")
    assert "exists" in copy([(4, "d")], "create", status=1).stderr
    dray("copy", write_csv("id,v", [(4, "d")]), mysql.url())
    assert mysql.rows() == [*sorted(ROWS), (4, "d")]
    copy([(5, "e")], "overwrite")
    copy([("x", "f")], "overwrite", status=1)
    assert "allow_empty" in copy([], "overwrite", status=1).stderr
    assert mysql.rows() == [(5, "e")]
    copy([], "overwrite", "-w", "allow_empty=true")
    assert mysql.rows() == []
    assert mysql.tables() == ["t"]


def test_a_failed_load_creates_no_table(dray, mysql):
    dray(
        "copy", write_csv("id,v", [*ROWS, (1, "x")]), mysql.url(), "-w", "primary_key=id", status=1
    )
    assert mysql.tables() == []


def test_dry_run_writes_nothing(dray, mysql):
    source = write_csv("id,v", ROWS)
    plan = dray("copy", source, mysql.url(), "--dry-run")
    assert "CREATE TABLE `t`" in plan.text + plan.stderr
    assert mysql.sql("show tables") == []
    mysql.sql("create table t (id int primary key, v char(1), key (v))")
    position = mysql.log_position()
    plan = dray("copy", source, mysql.url(), "--dry-run", "-w", "method=swap")
    assert "RENAME TABLE" in plan.text + plan.stderr
    assert mysql.log_position() == position


def test_a_new_table_loses_nothing_and_takes_later_appends(dray, mysql):
    header = "id,zip,price,ok,day,seen,nanos,note"
    nanos = "2020-01-01 00:00:00.123456789"
    first = (1, "007", "0.10", "true", "2024-03-01", "2050-01-01T10:00:00+02:00", nanos, "a")
    later = (
        2**40,
        "x" * 999,
        "123456.7",
        "false",
        None,
        "1900-01-01T00:00:00Z",
        None,
        "😀" * 70_000,
    )
    dray("copy", write_csv(header, [first]), mysql.url())
    dray("copy", write_csv(header, [later]), mysql.url(), "-r", "time_zone=Asia/Tokyo")
    moment = datetime.datetime
    assert mysql.rows() == [
        (
            1,
            "007",
            Decimal("0.10"),
            1,
            datetime.date(2024, 3, 1),
            moment(2050, 1, 1, 8),
            nanos,
            "a",
        ),
        (2**40, later[1], Decimal("123456.70"), 0, None, moment(1900, 1, 1), None, later[7]),
    ]


def test_nested_values_become_json(dray, mysql):
    fraction = 0.9999999999999999  # A JSON column would change it.
    pq.write_table(pa.table({"tags": [["a", "b"]], "scores": [[fraction]]}), "a.parquet")
    dray("copy", "a.parquet", mysql.url())
    assert mysql.rows("t", "replace(tags, ' ', ''), scores") == [('["a","b"]', f"[{fraction}]")]
    assert "json" in mysql.definition().split("\n")[1]


@pytest.mark.parametrize("method", METHODS)
def test_a_new_key_keeps_distinct_texts_distinct(dray, mysql, method):
    keys = ["a", "A", "a ", "á", "", "😀", "😁", "x" * 300]
    rows = [(key, n % 2, key) for key in keys for n in range(2)]
    options = written(primary_key="K, n,j", method=method)
    dray("copy", write_csv("k,n,j", rows), mysql.url(), *options)
    assert sorted(mysql.rows()) == sorted(rows)
    assert "PRIMARY KEY (`k`,`n`,`j`)" in mysql.definition()


@pytest.mark.parametrize("method", METHODS)
def test_a_new_table_of_500_text_columns(dray, mysql, method):
    rows = [tuple(f"r{row}c{n}" for n in range(500)) for row in range(20)]
    source = write_csv(",".join(f"c{n}" for n in range(500)), [*rows, ["x" * 30] * 500])
    _, rejects = load_with_rejects(dray, source, mysql.url(), *written(method=method))
    assert mysql.rows() == sorted(rows)
    assert list(rejects) == [22] and "Row size" in rejects[22]["reason"]


@pytest.mark.parametrize("method", METHODS)
def test_names_are_only_names(dray, mysql, method):
    names = ["order", "a b", "金额", "x`y", "it's", "a\\", "?"]
    table = "group`; drop table t -- '\\"
    source = write_csv(",".join(names), [range(7)])
    for mode in ("create", "overwrite"):
        options = written(primary_key="x`y", method=method, mode=mode)
        dray("copy", source, mysql.url(table), *options, "--run-id", f"'\\{mode}")
    assert mysql.tables() == [table]
    table = table.replace("`", "``")
    assert mysql.rows(table) == [tuple(range(7))]
    assert [row[0] for row in mysql.sql(f"show columns from `{table}`")] == names


@pytest.mark.parametrize("method", METHODS)
def test_generated_invisible_and_defaulted_columns(dray, mysql, method):
    mysql.sql(
        "create table t (id int primary key, ts timestamp default current_timestamp,"
        " g int as (id * 2), third decimal(5,1) as (id / 3) stored, h int invisible,"
        " d varchar(9) not null default 'none')"
    )
    source = write_csv("H,g,TS,Id", [(5, 99, "2011-02-03", 1)])
    dray("copy", source, mysql.url(), *written(method=method))
    assert mysql.rows("t", "*, h") == [
        (1, datetime.datetime(2011, 2, 3), 2, Decimal("0.3"), "none", 5)
    ]


@pytest.mark.parametrize("method", METHODS)
def test_generated_ids_follow_the_input(dray, mysql, method):
    mysql.sql("create table t (id int auto_increment primary key, v int unique) auto_increment=10")
    mysql.sql("alter table t add pad text invisible")
    values = [n * 7919 % 5003 for n in range(5003)]
    source = write_csv("v,pad", [(v, "x" * 1000) for v in values])
    dray("copy", source, mysql.url(), *written(method=method))
    assert mysql.rows() == list(enumerate(values, 10))

    source = write_csv("id,v", [(90_000, 1), (None, 2), (0, 3), (95_000, 4), (None, 5)])
    dray("copy", source, mysql.url(), *written(method=method, mode="overwrite"))
    rows = mysql.rows()
    assert [v for _, v in rows] == [3, 1, 2, 4, 5] and rows[0] == (0, 3)


@pytest.mark.parametrize(
    ("columns", "line", "expected"),
    [
        ("a int, h int invisible, b int", "1,2", (1, 2)),
        ("a int, g int as (a + 1), b int", "1,9,3", (1, 2, 3)),
        ("a int, g int as (a + 1), b int", "1,3", (1, 2, 3)),
        ("a int, b int, c int default 7", "1,2", (1, 2, 7)),
        ("id int auto_increment key, a int, b int", "1,2", "-r columns=a,b"),
        ("a int, b int, c int not null", "1,2", "'c', which is NOT NULL"),
        ("a int", "1,2", "2 columns without names, and the table has 1"),
    ],
)
def test_mapping_by_position(dray, mysql, columns, line, expected):
    mysql.sql(f"create table t ({columns})")
    Path("a.csv").write_text(line + "\n")
    if isinstance(expected, str):
        assert expected in dray("copy", "a.csv", mysql.url(), status=1).stderr
    else:
        dray("copy", "a.csv", mysql.url())
        assert mysql.rows() == [expected]


@pytest.mark.parametrize("columns", ["day text, a int, b int", "a int, day text, b int"])
def test_a_partition_column_maps_by_name_beside_unnamed_fields(dray, mysql, columns):
    mysql.sql(f"create table t ({columns})")
    Path("in/day=7").mkdir(parents=True)
    Path("in/day=7/a.csv").write_text("1,2\n")
    dray("copy", "in", mysql.url())
    assert list(mysql.sql("select day, a, b from t")) == [("7", 1, 2)]
    Path("in/day=7/a.csv").write_text("7,1,2\n")
    assert "has 2 besides day" in dray("copy", "in", mysql.url(), status=1).stderr


@pytest.mark.parametrize(
    ("setup", "options", "status", "words"),
    [
        ("create table t (id int, vv text)", {}, 1, "did you mean 'vv'"),
        ("create table t (id int, v text) engine=MyISAM", {}, 2, "roll back"),
        ("create view t as select 1 id, 'a' v", {}, 2, "view"),
        ("create table t (id int, v text)", {"primary_key": "id"}, 2, "no unique key (id)"),
        ("do 0", {"primary_key": "idd"}, 2, "did you mean 'id'"),
        ("do 0", {"connections": 0}, 2, "at least 1"),
    ],
)
def test_refused_targets(dray, mysql, setup, options, status, words):
    mysql.sql(setup)
    arguments = [write_csv("id,v", ROWS), mysql.url(), "-r", "header=true", *written(**options)]
    assert words in dray("copy", *arguments, status=status).stderr


@pytest.mark.parametrize(
    "definition",
    [
        pytest.param(
            "(id int primary key, v varchar(9), key z (v), key a (id, v(2) desc) invisible,"
            " unique key `u``\n  KEY` (v, id) comment 'x\\n''y') comment 'AUTO_INCREMENT=5'",
            marks=pytest.mark.mysql_only,
        ),
        "(id int auto_increment, v char(1) collate latin1_bin default 'x', key (v), key (id),"
        " key (v, id)) auto_increment=70",
        "(id int not null, v char(1), unique (id), unique (v))",
        "(id int primary key, v text, w text, fulltext (v), fulltext (w))",
        pytest.param(
            "(id int primary key, v text, fulltext (v), key ((id + 1)))",
            marks=pytest.mark.mysql_only,
        ),
        "(id int primary key check (id > 0), v char(1), check (v <> 'é')) charset utf8mb4",
        "(id int primary key, v varchar(9), key (v)) row_format=compressed stats_persistent=1",
    ],
)
def test_a_swap_keeps_the_definition(dray, mysql, definition):
    mysql.sql(f"create table t {definition}")
    mysql.sql("insert into t (id, v) values (9, 'z')")
    before, old_table = mysql.definition(), mysql.table_id()
    dray("copy", write_csv("id,v", ROWS), mysql.url(), *written(mode="overwrite", method="swap"))
    assert mysql.rows("t", "id, v") == sorted(ROWS)
    assert mysql.definition() == before and mysql.table_id() != old_table
    assert mysql.tables() == ["t"]


KEYED = "create table t (id int primary key, v text)"


@pytest.mark.parametrize(
    ("obstacle", "setup"),
    [
        ("trigger", [KEYED, "create trigger up before insert on t for each row set new.v = 'up'"]),
        (
            "refers to it",
            [KEYED, "create table child (id int, foreign key (id) references t (id))"],
        ),
        (
            "has a foreign key",
            [
                KEYED,
                "create table up (id int key)",
                "alter table t add w int, add foreign key (w) references up (id)",
            ],
        ),
        pytest.param(
            "CHECK",
            [KEYED, "alter table t add constraint named check (id >= 0)"],
            marks=pytest.mark.mysql_only,
        ),
        ("partitioned", [KEYED + " partition by hash (id) partitions 2"]),
    ],
)
def test_a_large_overwrite_keeps_what_a_swap_would_lose(dray, mysql, obstacle, setup):
    for statement in setup:
        mysql.sql(statement)
    before, old_table = mysql.definition(), mysql.table_id()
    for first in (0, 1000):
        source = write_csv("id,v", [(first + n, "x" * 11_000) for n in range(100)])
        assert obstacle in dray("copy", source, mysql.url(), "--mode", "overwrite").stderr
    value = "up" if obstacle == "trigger" else "x" * 11_000
    assert mysql.rows("t", "id, v") == [(first + n, value) for n in range(100)]
    assert mysql.definition() == before and mysql.table_id() == old_table


def test_a_large_load_into_an_empty_table_swaps_by_itself(dray, mysql):
    mysql.sql("create table t (id int primary key, v varchar(200), key (v))")
    old_table = mysql.table_id()
    rows = [(n * 7919 % 30_011, f"{n:0150}") for n in range(30_011)]
    # Little memory, so that the sort spills.
    dray("copy", write_csv("id,v", rows), mysql.url(), "--memory", "64MiB", "--threads", 3)
    assert mysql.rows() == sorted(rows)
    assert mysql.table_id() != old_table
    assert mysql.sql("check table t")[0][3] == "OK"


@pytest.mark.mysql_only
def test_the_binary_log_holds_the_rows(dray, mysql):
    mysql.sql(KEYED)
    log, start = mysql.log_position()
    dray("copy", write_csv("id,v", ROWS), mysql.url(), "-w", "method=swap")
    events = mysql.sql(f"show binlog events in '{log}' from {start}")
    staged = [n for n, event in enumerate(events) if event[5].endswith("_new)")]
    assert staged and events[staged[0] + 1][2] == "Write_rows"


def test_inputs_without_rows(dray, mysql):
    Path("empty.csv").touch()
    assert "columns" in dray("copy", "empty.csv", mysql.url(), status=1).stderr
    dray("copy", write_csv("id,v", []), mysql.url())
    dray("copy", "empty.csv", mysql.url())
    assert [row[0] for row in mysql.sql("show columns from t")] == ["id", "v"]
    assert mysql.rows() == [] and mysql.tables() == ["t"]


@pytest.mark.parametrize(
    ("charset", "kept", "lacked"),
    [("utf8mb3", "\uffee", "\U00010000"), ("ascii", "~", "\x80"), ("swe7", "a", "[")],
)
def test_a_lone_character_outside_the_character_set_is_found(dray, mysql, charset, kept, lacked):
    mysql.sql(f"create table t (id int, v varchar(9) charset {charset})")
    Path("a.csv").write_text(f"id,v\n1,{kept}\n2,a{lacked}\n")
    dray("copy", "a.csv", mysql.url(), "--rejects", "bad.jsonl")
    assert mysql.rows() == [(1, kept)]
    assert f"U+{ord(lacked):04X}" in Path("bad.jsonl").read_text()
