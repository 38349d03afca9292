"""What a run survives by itself: lost connections, deadlocks, lock time-outs and restarts."""

import signal
import threading

import pytest
from support.loads import METHODS, write_csv, written
from support.proxy import Break, Proxy, at_statement

ROWS = [(n, f"new {n}") for n in range(100_000)]
NINE = ROWS[:9]
PLAIN = written(ssl_mode="DISABLED")


def at_batch(wanted, action):
    """Acts once, before that many prepared statements have been sent."""
    waiting = at_statement("EXECUTE", action)
    seen = []

    def hook(number, sql):
        if sql == "EXECUTE":
            seen.append(number)
        return waiting(number, sql) if len(seen) >= wanted else None

    return hook


def copy_through(dray, mysql, hook, *more, rows=ROWS, status=0):
    with Proxy(mysql.server, hook) as proxy:
        url = mysql.url(port=proxy.port)
        return dray("copy", write_csv("id,v", rows), url, *PLAIN, *more, status=status)


@pytest.mark.parametrize("fault", [Break.REPLY, Break.SILENT_REPLY])
@pytest.mark.parametrize("method", METHODS)
def test_a_pipe_is_loaded_again_after_a_lost_connection(dray, mysql, method, fault):
    mysql.sql("create table t (id int, v text)")
    with Proxy(mysql.server, at_batch(3, fault)) as proxy:
        command = ["copy", "-", mysql.url(port=proxy.port), "--json", *written(method=method)]
        done = dray(*command, *PLAIN, stdin=write_csv("id,v", ROWS).read_bytes())
    assert (done.json["rows_read"], done.json["rows_written"]) == (len(ROWS), len(ROWS))
    assert mysql.rows() == ROWS and mysql.tables() == ["t"]


@pytest.mark.parametrize("key", ["primary key", ""])
def test_a_deadlock_in_the_third_batch(dray, mysql, key):
    mysql.sql("create table parent (id int primary key)")
    mysql.sql("insert into parent values (0), (1)")
    mysql.sql(f"create table t (id int {key}, v text)")
    mysql.sql(
        "create trigger t before insert on t for each row if new.id in (0, 4100) then "
        "select id into @id from parent where id = (new.id > 0) for update; end if"
    )
    mysql.sql("create table ballast (id int)")
    with mysql.connect(mysql.name) as rival:
        # The server rolls back the transaction that has written less.
        rival.begin()
        rival.cursor().executemany("insert into ballast values (%s)", zip(range(20_000)))
        rival.query("select * from parent where id = 1 for update")

        def close_the_circle():
            rival.query("select * from parent where id = 0 for update")
            rival.rollback()

        thread = threading.Thread(target=close_the_circle)
        done = copy_through(dray, mysql, at_batch(2, thread.start))
        thread.join()
    assert "tried again after" in done.stderr and "1213" in done.stderr
    assert mysql.rows() == ROWS


def test_a_lock_time_out(dray, mysql):
    mysql.sql("create table t (id int primary key, v text)")
    with mysql.connect(mysql.name) as holder:
        holder.begin()
        holder.query("insert into t values (5, 'held')")
        brief = ["--lock-timeout", "1s"]
        failed = copy_through(
            dray, mysql, lambda *_: None, *brief, "--retries", 0, rows=NINE, status=1
        )
        assert "lock_timeout" in failed.stderr and mysql.rows() == []
        copy_through(dray, mysql, at_statement("ROLLBACK", holder.rollback), *brief, rows=NINE)
    assert mysql.rows() == NINE


@pytest.mark.parametrize("method", METHODS)
def test_the_server_restarts(dray, second_mysql, method):
    mysql = second_mysql
    mysql.sql("create table t (id int primary key, v text)")
    restart = threading.Thread(target=mysql.server.start)

    def crash():
        mysql.server.kill()
        restart.start()

    done = copy_through(dray, mysql, at_batch(20, crash), *written(method=method))
    restart.join()
    mysql.reconnect()
    assert "tried again after" in done.stderr
    assert mysql.rows() == ROWS and mysql.tables() == ["t"]


@pytest.mark.parametrize("method", METHODS)
def test_the_server_is_read_only_for_a_while(dray, mysql, method):
    user = f"{mysql.name}_plain"
    mysql.sql(f"create user {user}@'127.0.0.1'")
    mysql.sql(f"grant all on {mysql.name}.* to {user}@'127.0.0.1'")
    mysql.sql("create table t (id int primary key, v text)")
    locks = []

    def hook(number, sql):
        if sql.startswith("SELECT GET_LOCK"):
            locks.append(sql)
        if len(locks) == 1 and sql.endswith("?)"):
            mysql.sql("set global read_only = on")
        if len(locks) == 4:
            mysql.sql("set global read_only = off")

    try:
        with Proxy(mysql.server, hook) as proxy:
            url = mysql.url(account=user, port=proxy.port)
            dray("copy", write_csv("id,v", NINE), url, *PLAIN, *written(method=method))
    finally:
        mysql.sql("set global read_only = off")
    assert len(locks) >= 4 and mysql.rows() == NINE and mysql.tables() == ["t"]


def test_retries_run_out(dray, mysql):
    mysql.sql("create table t (id int, v text)")
    cuts = []

    def cut_every_load(number, sql):
        if sql != "EXECUTE":
            return None
        cuts.append(number)
        return Break.REQUEST

    copy_through(dray, mysql, cut_every_load, "--retries", 2, rows=NINE, status=1)
    assert len(cuts) == 3 and mysql.rows() == []


def test_an_interrupt_ends_the_wait_for_a_server(dray, mysql):
    mysql.sql("create table t (id int, v text)")
    with Proxy(mysql.server, at_statement("EXECUTE", Break.REQUEST)) as proxy:
        proxy.on_break = lambda: setattr(proxy, "refusing", True)
        command = ["copy", write_csv("id,v", NINE), mysql.url(port=proxy.port), *PLAIN]
        with dray.start(*command, "--lock-timeout", "1h", "--verbose") as process:
            next(line for line in process.stderr if b"trying again" in line)
            process.send_signal(signal.SIGINT)
            process.communicate(timeout=60)
    assert process.returncode != 0 and mysql.rows() == []


def test_a_run_that_did_the_job_meanwhile_is_noticed(dray, mysql):
    mysql.sql("create table t (id int, v text)")
    with Proxy(mysql.server) as proxy:
        command = ["copy", write_csv("id,v", NINE), mysql.url(port=proxy.port), *PLAIN]
        cut = at_statement("EXECUTE", Break.REQUEST)
        overtake = at_statement("SELECT IS_USED_LOCK", lambda: dray(*command))
        proxy.hook = lambda number, sql: cut(number, sql) or overtake(number, sql)
        assert "already holds" in dray(*command, status=1).stderr
    assert mysql.rows() == NINE


def test_a_second_target_is_loaded_again_and_the_first_is_not(dray, mysql, tmp_path):
    mysql.sql("create table a (id int, v text)")
    mysql.sql("create table b (id int, v text)")
    with Proxy(mysql.server, at_statement("COMMIT", Break.REQUEST)) as proxy:
        targets = ["out.csv", mysql.url("a"), mysql.url("b", port=proxy.port)]
        (tmp_path / "job.yaml").write_text(
            f"from: {write_csv('id,v', NINE)}\nto:\n  - url: {targets[0]}\n  - url: {targets[1]}\n"
            f"  - {{url: '{targets[2]}', ssl_mode: DISABLED}}\n"
        )
        assert dray("run", "job.yaml", "--json").json["rows_written"] == 27
    assert mysql.rows("a") == mysql.rows("b") == NINE
    assert len((tmp_path / "out.csv").read_text().splitlines()) == 10
