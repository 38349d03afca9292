"""kill -9 at random moments, over every mode and method, on one table and on four shards."""

import itertools
import random
import signal
import time

import pytest
from support.loads import write_csv, written
from support.shards import Shards

TABLE = "(id int primary key, day int, v varchar(200), key (v))"
COUNT = 6007
OLD = [(n, n % 3, "old") for n in range(-400, 0)]
NEW = [(n * 7919 % COUNT, 1, f"{n:0150}") for n in range(COUNT)]
CHANGED = [(n, 2, "old") for n in range(0, COUNT, 2)]

# Options, the rows before (None for no table), and the rows after.
JOBS = {
    "create": ({"mode": "create", "primary_key": "id"}, None, NEW),
    "append": ({}, OLD, OLD + NEW),
    "append by swap": ({"method": "swap"}, [], NEW),
    "append in chunks": ({"commit": "chunks", "chunk_rows": 200}, OLD, OLD + NEW),
    "create in chunks": ({"commit": "chunks", "chunk_rows": 200, "primary_key": "id"}, None, NEW),
    "upsert": ({"mode": "upsert"}, OLD + CHANGED, OLD + NEW),
    "upsert by swap": ({"mode": "upsert", "method": "swap"}, [], NEW),
    "upsert in chunks": (
        {"mode": "upsert", "commit": "chunks", "chunk_rows": 200},
        OLD + CHANGED,
        OLD + NEW,
    ),
    "overwrite": ({"mode": "overwrite", "method": "transaction"}, OLD, NEW),
    "overwrite by swap": ({"mode": "overwrite", "method": "swap"}, OLD, NEW),
    "overwrite a slice": (
        {"mode": "overwrite", "slice": "day = 1"},
        OLD,
        [row for row in OLD if row[1] != 1] + NEW,
    ),
}
LAYOUTS = ["one table", "four tables", "two servers"]


class Job:
    def __init__(self, dray, databases, name, layout):
        self.dray, self.name = dray, name
        options, self.old, new = JOBS[name]
        count = 1 if layout == "one table" else 4
        self.target = Shards(databases if layout == "two servers" else databases[:1], count)
        self.before = [None] * count if self.old is None else self.target.spread(self.old)
        self.after = self.target.spread(new)
        source = write_csv("id,day,v", NEW, "new.csv")
        self.command = ["copy", source, self.target.url(), *written(**options)]
        self.command += ["-r", "columns=id int, day int, v varchar"]
        if count > 1:
            self.command += written(shard_by="id % 4")

    def reset(self):
        self.target.reset(self.old is not None and TABLE, self.old or [])

    def seconds(self):
        self.reset()
        start = time.monotonic()
        self.dray(*self.command)
        return time.monotonic() - start

    def kill_and_finish(self, seconds, more):
        """Returns whether the kill came in time."""
        self.reset()
        with self.dray.start(*self.command, *more) as process:
            time.sleep(seconds)
            process.kill()
        assert process.returncode in (0, -signal.SIGKILL)
        for rows, before, after in zip(self.target.rows(), self.before, self.after, strict=True):
            if "chunks" in self.name:
                old, new = set(before or []), set(after)
                assert old & new <= set(rows or []) <= old | new
            else:
                assert rows in (before, after)
        # A run that had cleaned up when it was killed is finished, and a rerun is a repeat.
        again = self.dray(*self.command, *more, status=None)
        refusals = ("already holds", "exists", "it has rows")
        repeat = not more and any(words in again.stderr for words in refusals)
        assert again.status == (1 if repeat else 0), again.stderr
        assert self.target.rows() == self.after
        self.target.assert_clean()
        return process.returncode != 0


def kill(dray, databases, name, layout, times, seed):
    generator = random.Random(f"{seed} {name} {layout}")
    job = Job(dray, databases, name, layout)
    seconds = job.seconds()
    while times > 0:
        more = generator.choice([[], ["--run-id", "a"]])
        if job.kill_and_finish(generator.random() * seconds, more):
            times -= 1
        else:
            seconds *= 0.9


@pytest.mark.parametrize(("name", "layout"), list(zip(JOBS, itertools.cycle(LAYOUTS[::-1]))))
def test_a_kill(dray, mysql, second_mysql, name, layout):
    kill(dray, [mysql, second_mysql], name, layout, times=1, seed=1)


@pytest.mark.long
@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("name", JOBS)
def test_many_kills(dray, mysql, second_mysql, name, layout):
    """231 in all."""
    kill(dray, [mysql, second_mysql], name, layout, times=7, seed=2)
