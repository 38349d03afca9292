"""Reading MySQL while rows move, tables change and connections break."""

import random
import signal
import threading
import time
from pathlib import Path

import pymysql
import pytest
from support.proxy import Break, CutAfter, Proxy
from support.reads import IN_RANGES, database_url, fill, grant, read

PLAIN = ("-r", "ssl_mode=DISABLED")
ACCOUNTS = 3000


def ids_in(path):
    return [int(line.partition(",")[0]) for line in Path(path).read_text().splitlines()[1:]]


def before_execute(count, action):
    """A hook that acts before the statement that reads the range of that number, from 1."""
    seen = []

    def hook(number, sql):
        if sql == "EXECUTE":
            seen.append(number)
            if len(seen) == count:
                return action()
        return None

    return hook


@pytest.fixture
def accounts(mysql):
    fill(mysql, "id int primary key, balance int", "n, 100", ACCOUNTS)


def transfer(mysql, seed, done, counts):
    """Moves money between accounts, and accounts between ranges of the key."""
    pick = random.Random(seed)
    with mysql.connect(mysql.name) as connection, connection.cursor() as cursor:
        while not done.is_set():
            low, high = sorted(pick.sample(range(ACCOUNTS), 2))
            connection.begin()
            paid = cursor.execute(
                "update t set balance = balance - 7, id = -id where id in (%s, %s)", (low, -low)
            )
            paid += cursor.execute(
                "update t set balance = balance + 7 where id in (%s, %s)", (high, -high)
            )
            assert paid == 2
            connection.commit()
            counts.append(1)


@pytest.mark.parametrize("privileges", ["select, lock tables", "select"])
def test_total_is_the_same_during_transfers(dray, mysql, accounts, privileges):
    url = mysql.url(account=grant(mysql, f"{privileges} on *"))
    done, counts = threading.Event(), []
    writer = threading.Thread(target=transfer, args=(mysql, 1, done, counts))
    writer.start()
    notes = []
    try:
        for _ in range(12):
            result = dray("copy", url, "-", "--split-size", "256", "--threads", 4)
            rows = [tuple(map(int, line.split(","))) for line in result.text.splitlines()[1:]]
            assert sum(balance for _, balance in rows) == 100 * ACCOUNTS
            assert sorted(abs(number) for number, _ in rows) == list(range(ACCOUNTS))
            notes.append("on one connection" in result.stderr)
    finally:
        done.set()
        writer.join()
    assert len(counts) > 12
    assert all(notes) == (privileges == "select")


@pytest.mark.parametrize("snapshot", ["consistent", "none"])
def test_rows_that_change_during_the_read(dray, mysql, accounts, snapshot):
    hook = before_execute(2, lambda: mysql.sql("update t set balance = 0") or None)
    with Proxy(mysql.server, hook) as proxy:
        url = mysql.url(port=proxy.port)
        rows = read(dray, url, "--split-size", "256", "--threads", 2, *PLAIN, snapshot=snapshot)
    assert [number for number, _ in rows] == list(range(ACCOUNTS))
    assert rows[-1][1] == (100 if snapshot == "consistent" else 0)


@pytest.mark.parametrize(
    "change", ["alter table t drop balance", "rename table t to u", "truncate t"]
)
def test_table_cannot_change_under_a_snapshot(dray, mysql, accounts, change):
    errors = []

    def try_to_change():
        mysql.sql("set lock_wait_timeout = 1")
        with pytest.raises(pymysql.OperationalError) as refused:
            mysql.sql(change)
        errors.append(refused.value.args[0])

    with Proxy(mysql.server, before_execute(1, try_to_change)) as proxy:
        rows = read(dray, mysql.url(port=proxy.port), *IN_RANGES, *PLAIN)
    assert rows == [(number, 100) for number in range(ACCOUNTS)]
    assert errors == [1205]


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ("modify balance bigint", None),
        ("add extra int first", None),
        ("modify balance decimal(9,1)", "column balance: '100.5'"),
        ("drop balance", "Unknown column"),
    ],
)
def test_table_that_changes_without_a_snapshot(dray, mysql, accounts, change, words):
    def alter():
        mysql.sql(f"alter table t {change}")
        if "decimal" in change:
            mysql.sql("update t set balance = 100.5")

    with Proxy(mysql.server, before_execute(2, alter)) as proxy:
        arguments = ("-r", "snapshot=none", "--split-size", "1KiB", "--threads", 1, *PLAIN)
        result = dray(
            "copy", mysql.url(port=proxy.port), "t.csv", *arguments, status=int(bool(words))
        )
    if words:
        assert words in result.stderr
        assert not Path("t.csv").exists()
    else:
        assert Path("t.csv").read_text().split()[1:] == [f"{n},100" for n in range(ACCOUNTS)]


def test_filter_that_reads_another_table_keeps_one_snapshot(dray, mysql, accounts):
    mysql.sql("create table switch as select 1 lit")
    mysql.sql("create function lit() returns int reads sql data return (select lit from switch)")
    result = dray("copy", mysql.url(), "t.csv", "-r", "filter=id * 0 < lit()", *IN_RANGES)
    assert "the filter reads other tables" in result.stderr
    assert ids_in("t.csv") == list(range(ACCOUNTS))


def test_open_transaction_costs_only_the_parallelism(dray, mysql, accounts):
    with mysql.connect(mysql.name) as other, other.cursor() as cursor:
        other.begin()
        cursor.execute("update t set balance = 0")
        result = dray("copy", mysql.url(), "t.csv", *IN_RANGES)
    assert "a transaction was writing the table" in result.stderr
    assert Path("t.csv").read_text().split()[1:] == [f"{n},100" for n in range(ACCOUNTS)]


def test_lock_is_over_before_any_row_is_read(dray, mysql, accounts):
    with Proxy(mysql.server) as proxy:
        read(dray, mysql.url(port=proxy.port), *IN_RANGES, *PLAIN)
    statements = proxy.statements
    first = next(at for at, sql in enumerate(statements) if sql.startswith("LOCK"))
    held = statements[first + 1 : statements.index("UNLOCK TABLES")]
    assert held
    assert all(sql.startswith(("START", "KILL")) or sql.endswith("LIMIT 0)") for sql in held)


@pytest.mark.parametrize("method", ["swap", "transaction"])
def test_table_onto_itself(dray, mysql, accounts, method):
    arguments = ("--mode", "overwrite", "-w", f"method={method}", "--lock-timeout", "5s")
    select = ("--select", "id, balance + 1 as balance")
    dray("copy", mysql.url(), mysql.url(), *select, *arguments, *IN_RANGES)
    assert mysql.rows() == [(number, 101) for number in range(ACCOUNTS)]
    dray(
        "copy", mysql.url(), mysql.url(), "--select", f"id + {ACCOUNTS} as id, balance", *IN_RANGES
    )
    assert mysql.rows() == [(number, 101) for number in range(2 * ACCOUNTS)]


def test_table_onto_itself_with_a_restart(dray, mysql):
    fill(mysql, "id int primary key, v int unique", "n, n", 3000)
    arguments = ("--mode", "overwrite", "-w", "method=swap", "-w", "on_duplicate=first")
    select = ("--select", "id, v // 2 as v", "--lock-timeout", "5s", "--verbose")
    result = dray("copy", mysql.url(), mysql.url(), *select, *arguments, *IN_RANGES)
    assert "starting again" in result.stderr
    assert mysql.rows() == [(number, number // 2) for number in range(0, 3000, 2)]


# A row of two ints is 14 bytes long, so these cuts fall between two rows and at each byte of one.
@pytest.mark.parametrize("size", [0, 3, *range(2000, 2014)])
def test_cut_stream_is_never_a_short_success(dray, mysql, accounts, size):
    with Proxy(mysql.server, before_execute(2, lambda: CutAfter(size))) as proxy:
        url = mysql.url(port=proxy.port)
        result = dray("copy", url, "-", "--threads", 1, *PLAIN, status=None)
    assert result.status in (1, 4)
    assert "connection" in result.stderr


@pytest.mark.parametrize("source", ["t", "query"])
@pytest.mark.parametrize("target", ["file", "table"])
def test_cut_stream_is_read_again(dray, mysql, accounts, source, target):
    cuts = []
    hook = before_execute(1, lambda: CutAfter(5000))
    with Proxy(mysql.server, hook, on_break=lambda: cuts.append(1)) as proxy:
        query = ["-r", "query=select * from t order by id"] if source == "query" else []
        to = "t.csv" if target == "file" else mysql.url("copy")
        dray("copy", mysql.url(port=proxy.port), to, *query, *IN_RANGES, *PLAIN)
    assert cuts
    found = ids_in("t.csv") if target == "file" else [row[0] for row in mysql.rows("copy")]
    assert found == list(range(ACCOUNTS))


@pytest.mark.long
def test_connection_lost_at_every_statement(dray, mysql, accounts):
    arguments = ("t.csv", "--mode", "overwrite", *IN_RANGES, *PLAIN)
    with Proxy(mysql.server) as proxy:
        dray("copy", mysql.url(port=proxy.port), *arguments)
    for lost in range(len(proxy.statements)):
        Path("t.csv").unlink()
        with Proxy(
            mysql.server, lambda n, sql, lost=lost: Break.REPLY if n == lost else None
        ) as cut:
            dray("copy", mysql.url(port=cut.port), *arguments)
        assert ids_in("t.csv") == list(range(ACCOUNTS))


def test_error_after_the_first_rows(dray, mysql, accounts):
    query = "select id, (select 1 union select 2 from dual where id > 2900) n from t"
    result = dray("copy", database_url(mysql), "t.csv", "-r", f"query={query}", status=1)
    assert "more than 1 row" in result.stderr
    assert not Path("t.csv").exists()


def test_stalled_consumer_outlasts_the_servers_patience(dray, mysql):
    fill(mysql, "id int, v text", "n, repeat('x', 1000)", 40000)
    mysql.sql("set global net_write_timeout = 1")
    try:
        with dray.start("copy", mysql.url(), "-", "--memory", "32MiB") as process:
            process.stdout.readline()
            time.sleep(3)
            assert len(process.stdout.read().splitlines()) == 40000
    finally:
        mysql.sql("set global net_write_timeout = default")
    assert process.returncode == 0


def test_interrupt_ends_a_wait_for_rows(dray, mysql):
    fill(mysql, "id int primary key", "n", 100)
    query = "select repeat('x', 9000) v, sleep(if(id = 99, 1000, 0)) s from t"
    waiting = (
        "select id from information_schema.processlist where state = 'User sleep' and time > 0"
    )
    with dray.start("copy", database_url(mysql), "t.csv", "-r", f"query={query}") as process:
        try:
            while not mysql.sql(waiting):
                assert process.poll() is None
                time.sleep(0.05)
            process.send_signal(signal.SIGINT)
            process.communicate(timeout=60)
        finally:
            process.kill()
    assert process.returncode != 0
    assert list(Path().iterdir()) == []
