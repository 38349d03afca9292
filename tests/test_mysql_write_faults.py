"""Upserts, slices, merges and chunks among other clients, lost replies and a changing server."""

import contextlib
import itertools
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pymysql
import pytest
from support.loads import load_with_rejects, write_csv, written
from support.proxy import Break
from support.writing import LEDGER, Runs, account, counts, fill, nth

OLD = [(n, "old", 7) for n in range(0, 40, 2)]
NEW = [(n, f"new {n}") for n in range(20, 60)]
ADDED = [(n, f"new {n}") for n in range(21, 100, 2)]
CHUNKS = {"commit": "chunks", "chunk_rows": 10}


def with_default(rows):
    return [(*row, 0) for row in rows]


UPSERTED = sorted(
    {**{r[0]: r for r in OLD}, **{n: (n, v, 7 * (n < 40 and n % 2 == 0)) for n, v in NEW}}.values()
)

# Options, the input, and the table afterwards.
JOBS = {
    "upsert": ({"mode": "upsert"}, NEW, UPSERTED),
    "upsert with a trigger": ({"mode": "upsert"}, NEW, UPSERTED),
    "slice": ({"mode": "overwrite", "slice": "id >= 20"}, NEW, OLD[:10] + with_default(NEW)),
    "merge": ({"mode": "overwrite"}, NEW, with_default(NEW)),
    "append in chunks": (CHUNKS, ADDED, sorted(OLD + with_default(ADDED))),
    "upsert in chunks": ({"mode": "upsert", **CHUNKS}, NEW, UPSERTED),
}


class Job(Runs):
    def __init__(self, dray, mysql, name):
        options, self.rows, self.after = JOBS[name]
        super().__init__(dray, mysql, write_csv("id,v", self.rows), *written(**options))
        self.name, self.in_chunks = name, "chunks" in name
        self.reset()

    def reset(self):
        self.mysql.sql("drop table if exists child, t, _dray_runs")
        self.mysql.sql("create table t (id int primary key, v varchar(9), n int default 0)")
        self.mysql.sql("create table child (id int, foreign key (id) references t (id))")
        fill(self.mysql, OLD)
        if self.name == "merge":
            self.mysql.sql("insert into child values (30)")
        if "trigger" in self.name:
            self.mysql.sql("create trigger same before insert on t for each row set new.v = new.v")

    def assert_complete(self, summary=None):
        assert self.mysql.rows() == self.after
        assert summary is None or counts(summary) == (len(self.rows), 0, 0)
        self.assert_tidy("child")

    def kill_and_finish(self, hook):
        self.reset()
        self.run(hook=hook, kill=True, status=None)
        assert self.in_chunks or self.mysql.rows() in (OLD, self.after)
        self.run(status=None)
        assert self.status == 0 or "already holds" in self.message
        self.assert_complete()


@pytest.fixture(params=JOBS)
def job(request, dray, mysql):
    with Job(dray, mysql, request.param) as job:
        yield job


def count_commits(job):
    job.run()
    return job.proxy.statements.count("COMMIT")


@pytest.mark.parametrize("fault", [Break.REQUEST, Break.REPLY, Break.SILENT_REQUEST])
def test_a_lost_commit_is_settled_within_the_run(job, fault):
    commits = count_commits(job)
    for number in {commits, max(commits - 2, 1)}:
        job.reset()
        job.assert_complete(job.run(hook=nth(number, "COMMIT", fault)))


def test_a_kill_at_the_first_row_and_at_the_last_commit(job):
    commits = count_commits(job)
    for hook in (nth(1, "EXECUTE", Break.REPLY), nth(commits, "COMMIT", Break.REPLY)):
        job.kill_and_finish(hook)


@pytest.mark.long
@pytest.mark.parametrize("fault", [Break.REQUEST, Break.REPLY])
def test_a_kill_or_a_cut_at_every_statement(job, fault):
    job.run()
    for number in range(1, len(job.proxy.statements) + 1):
        job.kill_and_finish(nth(number, "", fault))
        job.reset()
        job.run(hook=nth(number, "", fault))
        job.assert_complete()


def test_two_jobs_that_start_together(dray, job):
    def run(_):
        return dray("copy", job.source, job.url, *job.options, status=None).status

    with ThreadPoolExecutor() as pool:
        statuses = sorted(pool.map(run, range(2)))
    assert statuses == ([0, 1] if job.name == "append in chunks" else [0, 0])
    job.assert_complete()


@pytest.mark.parametrize("moment", ["EXECUTE", "LOCK TABLES"])
def test_another_client_writes_to_an_empty_table_during_an_upsert(dray, mysql, moment):
    mysql.sql("create table t (id int primary key, v varchar(9))")
    with Runs(dray, mysql, write_csv("id,v", NEW), *written(mode="upsert", method="swap")) as runs:
        other = nth(1, moment, lambda: fill(mysql, [(1, "other"), (20, "other")]))
        runs.run(hook=other, status=None)
        if runs.status != 0:
            assert mysql.rows() == [(1, "other"), (20, "other")]
            dray("copy", runs.source, mysql.url(), "--mode", "upsert")
    assert mysql.rows() == [(1, "other"), *NEW]


def wait_until_blocked(mysql):
    deadline = time.monotonic() + 60
    while mysql.sql("show status like 'Innodb_row_lock_current_waits'")[0][1] == "0":
        assert time.monotonic() < deadline
        time.sleep(0.01)


@pytest.mark.parametrize("key", ["primary key", ""])
def test_a_deadlock_in_the_third_chunk_repeats_that_chunk_alone(dray, mysql, key):
    """The other client holds a row that the chunk's trigger needs, and wants one that it has."""
    mysql.sql(f"create table t (id int {key}, v int)")
    mysql.sql("create table gate (id int primary key, n int)")
    fill(mysql, [(n, 0) for n in range(300)], "gate")
    mysql.sql(
        "create trigger pass after insert on t for each row"
        " if new.id in (20, 25) then update gate set n = n + 1 where id = new.id; end if"
    )
    rows = [(n, n) for n in range(100)]
    with mysql.connect(mysql.name) as other:
        other.begin()
        other.query("update gate set n = 1 where id >= 25")  # The larger transaction survives.
        source = write_csv("id,v", rows)
        process = dray.start(
            "copy", source, mysql.url(), *written(**CHUNKS), "--verbose", "--retries", 0
        )
        wait_until_blocked(mysql)
        other.query("update gate set n = 1 where id = 20")
        other.rollback()
    message = process.communicate(timeout=60)[1].decode()
    assert process.returncode == 0 and message.count("repeating a chunk: Deadlock") == 1
    assert mysql.rows() == rows and mysql.sql("select sum(n) from gate") == [(2,)]


@pytest.mark.parametrize("key", ["primary key", ""])
def test_100_000_rows_and_a_lock_that_times_out(dray, mysql, key):
    mysql.sql("create table parent (id int primary key)")
    fill(mysql, [(0,), (1,)], "parent")
    mysql.sql(f"create table t (id int {key}, p int, foreign key (p) references parent (id))")
    rows = [(n, int(n == 25_000)) for n in range(100_000)]
    with mysql.connect(mysql.name) as other:
        other.begin()
        other.query("select * from parent where id = 1 for update")
        options = written(commit="chunks", chunk_rows=10_000)
        with Runs(dray, mysql, write_csv("id,p", rows), *options) as runs:
            hook = nth(1, "ROLLBACK", other.rollback)
            summary = runs.run("--lock-timeout", "1s", "--retries", 0, hook=hook)
            assert runs.proxy.statements.count("COMMIT") == 13
    assert counts(summary) == (100_000, 0, 0) and mysql.rows() == rows


def test_a_lock_that_times_out_is_waited_for_again(job, mysql):
    with mysql.connect(mysql.name) as other:
        other.begin()
        other.query("insert into t values (21, 'other', 0)")
        began = itertools.count()

        def let_go(_, sql):
            # A try that has failed ends in ROLLBACK, or in another connection.
            if sql == "ROLLBACK" or (
                sql.startswith("SELECT GET_LOCK") and not job.in_chunks and next(began)
            ):
                with lock:
                    other.rollback()

        lock = threading.Lock()
        job.assert_complete(job.run("--lock-timeout", "1s", hook=let_go))


@pytest.mark.parametrize("name", ["upsert", "append in chunks"])
def test_a_server_that_turns_read_only(dray, mysql, name):
    def set_read_only(value):
        mysql.sql(f"set global read_only = {value}")

    user = account(mysql, "all")
    with Job(dray, mysql, name) as job, contextlib.ExitStack() as stack:
        stack.callback(set_read_only, 0)
        job.url = mysql.url(account=user, port=job.proxy.port)
        set_read_only(1)
        job.run(status=1)
        assert "read-only" in job.message and "tried again" not in job.message
        assert mysql.rows() == OLD and mysql.tables() == ["child", "t"]

        set_read_only(0)
        plans = nth(3, "SELECT GET_LOCK", lambda: set_read_only(0))
        rows = nth(
            2 if job.in_chunks else 1,
            "SELECT 1 FROM _dray_runs" if job.in_chunks else "EXECUTE",
            lambda: set_read_only(1),
        )
        summary = job.run("-w", "connections=1", hook=lambda *sent: plans(*sent) or rows(*sent))
        assert "tried again" in job.message
        job.assert_complete(summary)


@pytest.mark.parametrize("name", ["upsert", "append in chunks"])
def test_a_server_that_restarts(dray, second_mysql, name):
    mysql = second_mysql

    def restart():
        mysql.server.kill()
        mysql.server.start()

    with Job(dray, mysql, name) as job:
        hook = nth(5 if job.in_chunks else 1, "COMMIT", restart)
        summary = job.run("-w", "connections=1", hook=hook)
        mysql.reconnect()
        assert "tried again" in job.message
        job.assert_complete(summary)


@pytest.mark.parametrize(
    "options", [{"mode": "upsert"}, CHUNKS, {"mode": "overwrite", "slice": "id"}]
)
@pytest.mark.parametrize("more", ["", "not null"])
def test_a_row_skipped_with_only_a_warning_is_rejected(dray, mysql, options, more):
    """The proxy makes the server lax, which it then admits only by a warning."""

    def lax(_, sql):
        if sql.startswith(("INSERT INTO `t`", "UPDATE `t`")) and "?" in sql:
            return sql.replace(" ", " IGNORE ", 1)
        return None

    upserts = options.get("mode") == "upsert"
    last = f"more int {more if upserts else ''}"
    mysql.sql(f"create table t (id int primary key, n int check (n > 0), {last})")
    before = [(n, 9, 0) for n in range(1, 5)] if upserts else []
    if before:
        fill(mysql, before)
    source = write_csv("id,n", [(1, 1), (2, -1), (3, 1), (4, 1)])
    with Runs(dray, mysql, source, *written(**options)) as runs:
        runs.run(hook=lax, status=1)
        assert f"{source}:3" in runs.message and mysql.rows() == before
        assert counts(runs.run("--rejects", "bad.jsonl", hook=lax)) == (3, 0, 1)
    assert mysql.rows("t", "id, n") == [(1, 1), *[(2, 9)] * upserts, (3, 1), (4, 1)]


def test_readers_never_wait(job, mysql):
    """Before each of dray's statements, a reader gets its answer without waiting for a lock."""
    seen, failures, lock = [], [], threading.Lock()

    def read(*_):
        with lock, reader.cursor() as cursor:
            try:
                cursor.execute("select * from t order by id")
                seen.append(list(cursor.fetchall()))
            except pymysql.Error as error:
                failures.append(error)

    with mysql.connect(mysql.name) as reader, mysql.connect(mysql.name) as old:
        reader.query("set lock_wait_timeout = 1, innodb_lock_wait_timeout = 1")
        old.begin()
        old.query("select * from t")
        job.run(hook=read)
    assert not failures and seen[0] == OLD and seen[-1] == job.after
    assert job.in_chunks or all(rows in (OLD, job.after) for rows in seen)


@pytest.mark.parametrize(
    ("options", "privileges", "words"),
    [
        ({}, "select", "append needs the INSERT privilege"),
        ({"mode": "upsert"}, "insert", "upsert needs the SELECT and UPDATE privileges"),
        ({"mode": "upsert"}, "select, insert", "upsert needs the UPDATE privilege"),
        ({"mode": "overwrite"}, "select, insert", "overwrite needs the DELETE privilege"),
        ({"mode": "overwrite", "slice": "id > 0"}, "insert, delete", "slice needs the SELECT"),
        (CHUNKS, "insert", "commit=chunks needs the table _dray_runs"),
        (CHUNKS, LEDGER, "commit=chunks needs the DROP privilege"),
    ],
)
def test_a_missing_privilege_is_named_in_the_plan(dray, mysql, options, privileges, words):
    mysql.sql("create table t (id int primary key, v varchar(9))")
    command = ["copy", write_csv("id,v", NEW), mysql.url(account=account(mysql, privileges))]
    for more in ([], ["--dry-run"]):
        assert words in dray(*command, *written(**options), *more, status=1).stderr
    assert mysql.sql("show tables") == [("t",)] and mysql.rows() == []


@pytest.mark.parametrize(
    ("name", "privileges"),
    [
        ("upsert", "select, insert, update"),
        ("slice", "select, insert, delete"),
        ("merge", "select, insert, update, delete, create temporary tables"),
        ("append in chunks", LEDGER + ", drop"),
        ("upsert in chunks", LEDGER + ", drop"),
    ],
)
def test_the_documented_privileges_suffice(dray, mysql, name, privileges):
    with Job(dray, mysql, name) as job:
        job.url = mysql.url(account=account(mysql, privileges))
        job.run()
    assert mysql.rows() == job.after


@pytest.mark.parametrize("rate", ["400", "400/s", "0.4k rows/s", "40KB/s"])
@pytest.mark.parametrize(
    "options", [{"method": "transaction"}, {"method": "swap"}, {"commit": "chunks"}]
)
def test_max_rate_holds_the_rows_back(dray, mysql, rate, options):
    """Only that it is not faster is checked, which no load on the machine can upset."""
    mysql.sql("create table t (id int primary key, v text)")
    rows = [(n, "x" * 100) for n in range(210)]
    summary, _ = load_with_rejects(
        dray, write_csv("id,v", rows), mysql.url(), *written(max_rate=rate, **options)
    )
    assert summary["seconds"] >= 0.25 and mysql.rows() == rows


@pytest.mark.parametrize("rate", ["0", "-5", "fast", "10M", "5/min", "nan", "0MB"])
def test_a_wrong_rate(dray, mysql, rate):
    source = write_csv("id,v", NEW)
    assert (
        "max_rate" in dray("copy", source, mysql.url(), "-w", f"max_rate={rate}", status=2).stderr
    )
