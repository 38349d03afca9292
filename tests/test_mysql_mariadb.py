"""What is particular to MariaDB: its types, its tables and its swap."""

import contextlib
import itertools
import threading
from pathlib import Path

import pytest
from support.loads import METHODS, load_with_rejects, write_csv, written
from support.proxy import Break, Proxy

pytestmark = pytest.mark.mariadb_only

ROWS = [(1, "a"), (2, "b")]
TABLE = "create table t (id int primary key, v text)"
UUID = "123e4567-e89b-12d3-a456-426614174000"


@pytest.mark.parametrize("method", METHODS)
def test_uuids_and_addresses(dray, mysql, method):
    mysql.sql("create table t (u uuid primary key, a inet6, b inet4)")
    good = (UUID, "2001:db8::1", "10.0.0.1")
    other = UUID.replace("0", "1")
    rows = [good, (UUID.upper(), None, None), ("x", None, None), (other, "1.2.3", None)]
    source = write_csv("u,a,b", rows)
    _, rejects = load_with_rejects(dray, source, mysql.url(), *written(method=method))
    assert {line: reject["column"] for line, reject in rejects.items()} == {3: "u", 4: "u", 5: "a"}
    dray("copy", mysql.url(), mysql.url("copy"))
    assert mysql.rows() == mysql.rows("copy") == [good]
    assert mysql.definition("copy").split("\n")[1:-1] == mysql.definition().split("\n")[1:-1]


def test_json_is_kept_as_it_is_written(dray, mysql):
    mysql.sql("create table t (id int, doc json)")
    kept = ['{"b": 1,  "a": 2, "a": 0.99999999999999999999}', '"123"']
    source = write_csv("id,doc", enumerate([*kept, "{"]))
    _, rejects = load_with_rejects(dray, source, mysql.url())
    assert mysql.rows() == list(enumerate(kept)) and rejects[4]["column"] == "doc"

    mysql.sql("update t set doc = '[1]' where id = 0")
    dray("copy", mysql.url(), "out.jsonl")
    assert Path("out.jsonl").read_text() == '{"id":0,"doc":[1]}\n{"id":1,"doc":"123"}\n'
    dray("copy", "out.jsonl", mysql.url(), "--mode", "overwrite")
    dray("copy", mysql.url(), mysql.url("copy"))
    assert mysql.rows() == mysql.rows("copy") == [(0, "[1]"), (1, '"123"')]
    assert "json_valid" in mysql.definition("copy")


def test_what_only_mariadb_calls_json_is_not_passed_on_as_json(dray, mysql):
    mysql.sql("create table t (doc json)")
    mysql.sql("insert into t values ('[1.]')")
    assert "doc" in dray("copy", mysql.url(), "out.jsonl", status=1).stderr


@pytest.mark.parametrize(
    "period",
    [
        "",
        ", s timestamp(6) as row start, e timestamp(6) as row end, period for system_time (s, e)",
    ],
)
def test_a_system_versioned_table_keeps_its_history(dray, mysql, period):
    mysql.sql(f"create table t (id int primary key, v text{period}) with system versioning")
    dray("copy", write_csv("id,v", [(1, "old")]), mysql.url(), "-w", "primary_key=id")
    dray("copy", write_csv("id,v", [(1, "newer")]), mysql.url(), "--mode", "upsert")
    command = ["copy", write_csv("id,v", ROWS), mysql.url(), "--mode", "overwrite"]
    assert "history" in dray(*command, "-w", "method=swap", status=1).stderr
    dray(*command)
    assert dray("copy", mysql.url(), "-", "-r", "columns=id,v").text == "id,v\n1,a\n2,b\n"
    history = mysql.sql("select distinct v from t for system_time all order by v")
    assert history == [("a",), ("b",), ("newer",), ("old",)]


def test_a_duplicate_that_a_trigger_meets_is_not_the_row_s(dray, mysql):
    mysql.sql(TABLE)
    mysql.sql("create table seen (id int primary key)")
    mysql.sql("create trigger once before insert on t for each row insert into seen values (1)")
    source = write_csv("id,v", ROWS)
    summary, rejects = load_with_rejects(dray, source, mysql.url(), "-w", "on_duplicate=first")
    assert list(rejects) == [3] and summary["rows_superseded"] == 0


def test_mariadb_s_own_defaults_change_nothing(dray, mysql):
    mysql.sql("create table t (id int check (id > 0), v text)")
    defaults = {
        "sql_mode": "'ORACLE,EMPTY_STRING_IS_NULL'",
        "check_constraint_checks": 0,
        "max_statement_time": 0.000001,
        "tx_isolation": "'READ-UNCOMMITTED'",
    }
    try:
        for name, value in defaults.items():
            mysql.sql(f"set global {name} = {value}")
        _, rejects = load_with_rejects(dray, write_csv("id,v", [(1, ""), (0, "")]), mysql.url())
    finally:
        for name in defaults:
            mysql.sql(f"set global {name} = default")
    assert mysql.rows() == [(1, "")] and rejects[3]["column"] == "id"


@pytest.mark.parametrize("table", ["t", "z" * 64, "a" * 33 + "金" * 9])
def test_a_swap_keeps_the_definition_and_its_names_sort_last(dray, mysql, table):
    mysql.sql(
        f"create table {table} (id int primary key, v text compressed, j json, w text,"
        " constraint named check (id > 0), key (id) ignored, unique (w))"
    )
    before, old_table, seen = mysql.definition(table), mysql.table_id(table), set()

    def look(number, sql):
        if sql.startswith("RENAME"):
            seen.update(mysql.tables())

    with Proxy(mysql.server, look) as proxy:
        options = written(method="swap", mode="overwrite", ssl_mode="DISABLED", connections=2)
        dray("copy", write_csv("id,v", ROWS), mysql.url(table, port=proxy.port), *options)
    assert mysql.rows(table, "id, v") == ROWS and mysql.tables() == [table]
    assert mysql.definition(table) == before and proxy.connections <= 3
    assert len(seen) == 4 and min(seen) == table
    assert not table.isascii() or mysql.table_id(table) != old_table


def test_one_connection_is_too_few_for_a_swap(dray, mysql):
    mysql.sql(TABLE)
    rows = [(n, "x" * 11_000) for n in range(100)]
    with Proxy(mysql.server) as proxy:
        options = written(connections=1, ssl_mode="DISABLED")
        result = dray("copy", write_csv("id,v", rows), mysql.url(port=proxy.port), *options)
    assert "two connections" in result.stderr
    assert mysql.rows() == rows and proxy.connections == 1


def test_a_sentry_that_loses_its_lock_stops_the_rename(dray, mysql):
    mysql.sql(TABLE)
    cut = threading.Event()

    def hook(number, sql):
        if "information_schema.processlist" in sql and not cut.is_set():
            cut.set()
            return Break.REQUEST
        if sql.startswith("RENAME") and cut.wait(60):
            mysql.sql("insert ignore into t values (0, 'other')")
        return None

    with Proxy(mysql.server, hook) as proxy:
        options = written(method="swap", ssl_mode="DISABLED")
        dray("copy", write_csv("id,v", ROWS), mysql.url(port=proxy.port), *options, status=None)
    assert mysql.rows()[0] == (0, "other") and mysql.tables() == ["t"]


@pytest.mark.parametrize("rounds", [10, pytest.param(300, marks=pytest.mark.long)])
def test_a_swap_loses_no_row_of_writers_that_race_with_it(dray, mysql, rounds):
    """The writers queue behind the sentry's lock, so each of them could overtake the RENAME."""
    mysql.sql(TABLE)
    ids = itertools.count(100)

    def write(connection, go, done, kept):
        go.wait()
        while not done.is_set():
            id = next(ids)
            connection.query(f"insert into t values ({id}, 'other')")
            kept.append(id)

    with contextlib.ExitStack() as stack:
        connections = [stack.enter_context(mysql.connect(mysql.name)) for _ in range(3)]
        for round in range(rounds):
            mysql.sql("truncate t")
            before, kept = mysql.table_id(), []
            go, done = threading.Event(), threading.Event()
            writers = [
                threading.Thread(target=write, args=[c, go, done, kept]) for c in connections
            ]
            for writer in writers:
                writer.start()

            def hook(number, sql, go=go):
                if any(earlier.startswith("LOCK TABLES") for earlier in proxy.statements[:number]):
                    go.set()

            try:
                with Proxy(mysql.server, hook) as proxy:
                    options = [*written(method="swap", ssl_mode="DISABLED"), "--run-id", round]
                    dray("copy", write_csv("id,v", ROWS), mysql.url(port=proxy.port), *options)
            finally:
                done.set()
                go.set()
                for writer in writers:
                    writer.join()
            assert kept and mysql.table_id() != before
            assert mysql.rows() == ROWS + [(id, "other") for id in sorted(kept)]
