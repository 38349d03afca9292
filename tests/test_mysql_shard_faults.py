"""Kills and cut connections on the way to four shards: old or new in each, and one decision."""

import contextlib
import itertools
import signal
import threading

import pytest
from support.loads import load_jobs, write_csv, written
from support.proxy import Break, Proxy, at_number, at_statement

TABLE = "(id int primary key, v varchar(20), key (v))"
OLD = [(n, "old") for n in range(-4, 0)]
NEW = [(n, f"new {n}") for n in range(8)]

JOBS = load_jobs(OLD) | {"chunks": ("append", "auto", OLD)}


class Job:
    def __init__(self, dray, shards, name):
        self.dray, self.shards = dray, shards
        mode, method, self.old = JOBS[name]
        self.before = [None] * 4 if self.old is None else shards.spread(self.old)
        self.after = shards.spread((self.old if mode == "append" else []) + NEW)
        self.source = write_csv("id,v", NEW[::-1])
        self.options = written(mode=mode, method=method, shard_by="id % 4")
        if name == "chunks":
            self.options += written(commit="chunks")
        self.ports = [0] * len(shards.databases)  # Part of the target's name.
        self.reset()

    def reset(self):
        self.shards.reset(self.old is not None and TABLE, self.old or [])

    def run(self, hook=lambda number, sql: None, *more, kill=False, command="copy"):
        """Returns the exit status. Statements are numbered over all servers."""
        self.statements, numbers, started = [], itertools.count(), threading.Event()

        def count(_, sql):
            self.statements.append(sql)
            return hook(next(numbers), sql)

        def on_break():
            if kill:
                started.wait()
                self.process.kill()
                self.process.wait()

        with contextlib.ExitStack() as stack:
            self.ports = [
                stack.enter_context(Proxy(database.server, count, on_break, port)).port
                for database, port in zip(self.shards.databases, self.ports, strict=True)
            ]
            url = [self.shards.url(self.ports), *written(ssl_mode="DISABLED"), *more]
            arguments = [self.source, *url, *self.options] if command == "copy" else url
            self.process = self.dray.start(command, *arguments)
            started.set()
            self.output, self.message = self.process.communicate(timeout=120)
        return self.process.returncode

    def assert_complete(self):
        assert self.shards.rows() == self.after
        self.shards.assert_clean()

    def kill_and_finish(self, hook):
        self.reset()
        assert self.run(hook, kill=True) in (0, -signal.SIGKILL), self.message
        for rows, *allowed in zip(self.shards.rows(), self.before, self.after, strict=True):
            assert rows in allowed
        if set(self.shards.phases()) != {"finished"}:
            assert self.run() == 0, self.message
        self.assert_complete()


def at_decision(fault):
    """The first COMMIT after the first shard's mark is set."""
    seen = []

    def hook(number, sql):
        if "SET phase = 'published'" in sql and sql.endswith("number = 0"):
            seen.append(sql)
        if sql == "COMMIT" and len(seen) == 1:
            seen.append(sql)
            return fault
        return None

    return hook


def needs_marks(job):
    return len(job.ports) > 1 or "method=transaction" not in job.options


def at_the_deciding_commit(job, fault):
    return at_decision(fault) if needs_marks(job) else at_statement("COMMIT", fault)


@pytest.mark.parametrize("fault", [Break.REQUEST, Break.REPLY])
@pytest.mark.parametrize("name", ["append", "overwrite by swap", "create"])
def test_clean_follows_the_decision_without_the_input(dray, shards, name, fault):
    job = Job(dray, shards, name)
    assert job.run(at_the_deciding_commit(job, fault), kill=True) == -signal.SIGKILL
    if needs_marks(job):
        assert job.run(command="status") == 0 and job.output + job.message
        database, table = shards.places[3]
        alone = dray("copy", job.source, database.url(table), status=1)
        assert "dray clean on mysql://" in alone.stderr
    job.source.unlink()
    assert job.run(command="clean") == 0, job.message
    assert shards.rows() == (job.after if fault == Break.REPLY else job.before)
    assert all(database.sql("xa recover") == [] for database in shards.databases)
    assert set(shards.phases()) <= {"finished"}


@pytest.mark.parametrize("fault", [Break.SILENT_REQUEST, Break.REPLY])
@pytest.mark.parametrize("name", ["append", "overwrite by swap", "chunks"])
def test_a_lost_decision_is_settled_within_the_run(dray, shards, name, fault):
    job = Job(dray, shards, name)
    assert job.run(at_the_deciding_commit(job, fault)) == 0, job.message
    assert b"tried again" in job.message
    job.assert_complete()


@pytest.mark.parametrize("fault", Break)
@pytest.mark.parametrize("step", ["XA PREPARE", "XA COMMIT"])
@pytest.mark.parametrize("shards", ["servers"], indirect=True)
def test_a_second_server_is_cut_off(dray, shards, step, fault):
    job = Job(dray, shards, "append")
    assert job.run(at_statement(step, fault)) == 0, job.message
    job.assert_complete()


@pytest.mark.parametrize("shards", ["servers"], indirect=True)
def test_a_prepared_server_crashes_after_the_decision(dray, shards):
    job = Job(dray, shards, "append")
    second = shards.databases[1]
    crash = at_statement("XA COMMIT", second.server.kill)
    try:
        assert job.run(crash, "--retries", 0) == 4
    finally:
        second.server.start()
    assert b"some shards show the new rows" in job.message
    second.reconnect()
    assert shards.rows() == job.after[:2] + job.before[2:]
    assert job.run() == 0, job.message
    job.assert_complete()


def test_rows_written_to_a_staged_empty_shard_stay(dray, shards):
    job = Job(dray, shards, "append by swap")
    database, table = shards.places[3]
    job.run(at_decision(Break.REPLY), kill=True)
    database.sql(f"insert into {table} values (-1, 'other')")
    assert job.run() == 0, job.message
    job.after[3].insert(0, (-1, "other"))
    job.assert_complete()


@pytest.mark.long
@pytest.mark.parametrize("kill", [True, False])
@pytest.mark.parametrize("name", JOBS)
def test_a_fault_at_many_statements(dray, shards, name, kill):
    job = Job(dray, shards, name)
    assert job.run() == 0, job.message
    writes = [n for n, sql in enumerate(job.statements) if not sql.startswith(("SE", "SHOW"))]
    for number, fault in zip(writes[::3], itertools.cycle([Break.REQUEST, Break.REPLY])):
        if kill:
            job.kill_and_finish(at_number(number, fault))
        else:
            job.reset()
            assert job.run(at_number(number, fault)) == 0, job.message
            job.assert_complete()
