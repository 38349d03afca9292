"""commit=chunks: whatever interrupts it, the same command finishes it with every row once."""

import random
import threading
from pathlib import Path

import pytest
from support.loads import load_with_rejects, write_csv, written
from support.proxy import Break
from support.writing import Runs, counts, fill, nth

ROWS = [(n * 37 % 101, f"v{n % 7}") for n in range(100)]
TABLES = {
    "keyed": "(id int primary key, v varchar(9), key (v))",
    "keyless": "(id int, v varchar(9))",
    "generated ids": "(n int auto_increment primary key, id int, v varchar(9))",
    "collated": "(id int, v varchar(9), primary key (v, id))",
}


def chunks(rows=10, **more):
    return written(commit="chunks", chunk_rows=rows, **more)


def at_commit(number, fault):
    """Two COMMITs come before the first chunk's."""
    return nth(number + 2, "COMMIT", fault)


def stored(mysql):
    return sorted(mysql.rows("t", "id, v"))


@pytest.fixture
def killed(dray, mysql):
    """A job on a keyless table that died after three chunks."""
    mysql.sql(f"create table t {TABLES['keyless']}")
    with Runs(dray, mysql, write_csv("id,v", ROWS), *chunks(connections=1)) as runs:
        runs.run(hook=at_commit(3, Break.REPLY), kill=True)
        assert stored(mysql) == sorted(ROWS[:30])
        yield runs


@pytest.mark.parametrize("table", [*TABLES, "missing"])
def test_kills_and_reruns_with_other_settings(dray, mysql, table):
    if table != "missing":
        mysql.sql(f"create table t {TABLES[table]}")
    rows = ROWS if table in ("keyed", "collated") else ROWS + ROWS[:20]
    generator = random.Random(table)
    with Runs(dray, mysql, write_csv("id,v", rows), "-w", "commit=chunks") as runs:
        for fault in (Break.REPLY, Break.REQUEST, Break.SILENT_REQUEST):
            tuning = written(
                chunk_rows=generator.randint(3, 8), connections=generator.randint(2, 4)
            )
            hook = at_commit(2, fault)
            runs.run(*tuning, "--threads", generator.randint(1, 3), hook=hook, kill=True)
            assert len(stored(mysql)) < len(rows)
            # A connection that holds the run's lock is waited for, like a live run's.
            for (lock,) in mysql.sql("select concat('dray:', session) from _dray_runs"):
                if holder := mysql.sql("select is_used_lock(%s)", lock)[0][0]:
                    mysql.server.sql(f"kill {holder}", "--force")
        summary = runs.run("--memory", "16MiB")
        assert stored(mysql) == sorted(rows) and counts(summary) == (len(rows), 0, 0)
        runs.assert_tidy()
        runs.run(status=1)
        assert "already holds" in runs.message
    if table == "generated ids":
        assert mysql.rows("t", "id, v", "n") == rows


@pytest.mark.parametrize("mode", ["append", "upsert"])
@pytest.mark.parametrize("key", ["id", "v, id"])
def test_rejects_and_counts_are_those_of_an_unbroken_run(dray, mysql, key, mode):
    generator = random.Random(7)
    rows = [
        (generator.choice([*range(40), "x"]), generator.choice("aAb"), generator.randrange(-1, 9))
        for _ in range(150)
    ]
    source = write_csv("id,v,n", rows)

    def outcome(breaks):
        mysql.sql("drop table if exists t, _dray_runs")
        mysql.sql(f"create table t (id int, v char(1), n int check (n >= 0), primary key ({key}))")
        fill(mysql, [(n, "a", 99) for n in range(0, 40, 5)])
        options = ["--rejects", "bad.jsonl", "--max-rejects", 999, *chunks(6, mode=mode)]
        with Runs(dray, mysql, source, *options) as runs:
            for _ in range(breaks):
                runs.run(hook=at_commit(2, Break.REPLY), kill=True)
            summary = runs.run()
        return mysql.rows(order="1, 2"), counts(summary), Path("bad.jsonl").read_text()

    unbroken = outcome(0)
    assert unbroken[1][2] > 5 and sum(unbroken[1]) == len(rows)
    assert outcome(2) == unbroken


def test_rows_in_another_order_and_new_ones_are_known(mysql, killed):
    rows = [(500, "new"), *ROWS[::-1], ROWS[0]]
    write_csv("id,v", rows, killed.source)
    assert counts(killed.run()) == (102, 0, 0)
    assert stored(mysql) == sorted(rows)
    killed.assert_tidy()


def test_nothing_is_added_if_a_committed_row_has_changed(mysql, killed):
    write_csv("id,v", [*ROWS[:5], (ROWS[5][0], "other"), *ROWS[6:]], killed.source)
    killed.run(status=4)
    assert "lacks 1 row" in killed.message and stored(mysql) == sorted(ROWS[:30])
    write_csv("id,v", ROWS, killed.source)
    killed.run()
    assert stored(mysql) == sorted(ROWS)


def test_an_append_in_one_go_does_not_repeat_the_chunks(dray, mysql, killed):
    plain = [killed.url, "-w", "ssl_mode=DISABLED"]
    assert "commit=chunks" in dray("copy", killed.source, *plain, status=1).stderr
    dray("copy", write_csv("id,v", [(-1, "other")]), *plain)
    killed.run()
    assert stored(mysql) == sorted([*ROWS, (-1, "other")])


@pytest.mark.parametrize("how", ["truncate", "overwrite"])
def test_chunks_that_are_gone_are_not_skipped(dray, mysql, killed, how):
    others = [(-1, "other")] if how == "overwrite" else []
    if how == "truncate":
        mysql.sql("truncate t")
    else:
        dray("copy", write_csv("id,v", others), mysql.url(), "--mode", "overwrite")
        assert mysql.tables() == ["t"]
    killed.run()
    assert stored(mysql) == sorted(ROWS + others)
    killed.assert_tidy()


def test_status_and_clean(dray, mysql, killed):
    assert "dead" in dray("status", mysql.url()).text
    assert len(mysql.tables()) == 2
    assert "1 run" in dray("clean", mysql.url()).stderr
    assert mysql.tables() == ["t"] and dray("status", mysql.url()).text == ""
    killed.run(status=1)
    assert "30 rows" in killed.message and stored(mysql) == sorted(ROWS[:30])
    killed.run("--run-id", "again")
    assert stored(mysql) == sorted(ROWS + ROWS[:30])


def test_a_commit_that_is_still_on_its_way_counts_once(dray, mysql):
    """The COMMIT of another connection than the run's own arrives once the rerun has begun."""
    mysql.sql(f"create table t {TABLES['keyless']}")
    mine = threading.local()
    held, release = threading.Event(), threading.Event()

    def hold(_, sql):
        mine.other = getattr(mine, "other", False) or ":1'" in sql
        if sql == "COMMIT" and mine.other:
            held.set()
            release.wait(20)
        elif sql == "COMMIT" and getattr(mine, "wrote", False):
            held.wait(20)
            return Break.REQUEST
        mine.wrote = getattr(mine, "wrote", False) or "(fate, " in sql
        return None

    for moment in (
        "SELECT IS_USED_LOCK('dray",
        "UPDATE _dray_runs SET writers",
        "SELECT SUM",
        "EXECUTE",
    ):
        mysql.sql("truncate t")
        held.clear()
        release.clear()
        with Runs(dray, mysql, write_csv("id,v", ROWS), *chunks(connections=2)) as runs:
            runs.run(hook=hold, kill=True)
            runs.run(hook=nth(1, moment, release.set))
            assert release.is_set() and stored(mysql) == sorted(ROWS)


def test_a_run_that_has_lost_its_lock_commits_no_more(dray, mysql):
    mysql.sql(f"create table t {TABLES['keyless']}")
    source = write_csv("id,v", ROWS)
    with Runs(dray, mysql, source, *chunks(connections=2)) as runs:
        taken = []

        def take_over(_, sql):
            """Before the second connection can be found, another run does the whole job."""
            if ":1'" in sql and sql.startswith("DO") and not taken:
                taken.append(
                    mysql.sql("select is_used_lock(concat('dray:', session)) from _dray_runs")
                )
                mysql.sql(f"kill {taken[0][0][0]}")
                taken.append(dray("copy", source, runs.url, *runs.options).status)

        runs.run(hook=take_over, status=None)
    assert taken[1] == 0 and stored(mysql) == sorted(ROWS)


def test_a_rejected_row_leaves_a_part_and_can_be_mended(dray, mysql):
    mysql.sql("create table t (id int primary key, v varchar(9), check (v <> 'bad'))")
    rows = [(n, "bad" if n == 55 else "good") for n in range(100)]
    source = write_csv("id,v", rows)
    result = dray("copy", source, mysql.url(), *chunks(connections=1), "--json", status=4)
    assert result.json["status"] == "partial" and f"{source}:57" in result.stderr
    assert mysql.rows() == rows[:50]
    rows[55] = (55, "mended")
    write_csv("id,v", rows, source)
    dray("copy", source, mysql.url(), *chunks())
    assert mysql.rows() == rows and mysql.tables() == ["t"]


def test_a_failure_before_the_first_commit_leaves_nothing(dray, mysql):
    source = write_csv("id,v", [(1, "a"), (1, "b")])
    dray("copy", source, mysql.url(), *chunks(primary_key="id"), status=1)
    assert mysql.tables() == [] and mysql.rows("_dray_runs") == []


@pytest.mark.parametrize("on_duplicate", ["reject", "first", "last"])
def test_duplicates_mean_what_they_do_in_one_transaction(dray, mysql, on_duplicate):
    generator = random.Random(3)
    source = write_csv("id,n", [(generator.randrange(70), n) for n in range(200)])
    outcomes = []
    for table, method in (("a", []), ("b", chunks())):
        mysql.sql(f"create table {table} (id int primary key, n int)")
        fill(mysql, [(n, -1) for n in range(100, 110)], table)
        options = [*method, *written(on_duplicate=on_duplicate)]
        summary, rejects = load_with_rejects(dray, source, mysql.url(table), *options)
        outcomes.append((mysql.rows(table), counts(summary), list(rejects)))
    assert outcomes[0] == outcomes[1]


def test_null_ids_come_after_the_given_ones(dray, mysql):
    mysql.sql("create table t (id int auto_increment primary key, n int)")
    rows = [(None if n % 2 else n + 1, n) for n in range(100)]
    dray("copy", write_csv("id,n", rows), mysql.url(), *chunks(7))
    assert mysql.rows("t", "n", "id") == [(n,) for n in [*range(0, 100, 2), *range(1, 100, 2)]]


def test_an_alter_between_chunks_rounds_nothing(dray, mysql):
    mysql.sql("create table t (id int primary key, at time(1))")
    source = write_csv("id,at", [(n, "00:00:01.5" if n >= 20 else "00:00:01") for n in range(30)])
    with Runs(dray, mysql, source, *chunks(connections=1)) as runs:
        alter = nth(
            2, "SELECT 1 FROM _dray_runs", lambda: mysql.sql("alter table t modify at time")
        )
        runs.run(hook=alter, status=4)
    assert len(mysql.rows()) <= 20


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (chunks(mode="overwrite"), "only append and upsert"),
        (chunks(method="swap"), "method"),
        (chunks(0), "more than 0"),
        (written(chunk_rows=5), "commit=chunks"),
        (chunks(on_duplicate="last"), "--mode upsert"),
    ],
)
def test_wrong_usage(dray, mysql, options, words):
    mysql.sql(f"create table t {TABLES['collated']}")
    assert words in dray("copy", write_csv("id,v", ROWS), mysql.url(), *options, status=2).stderr
