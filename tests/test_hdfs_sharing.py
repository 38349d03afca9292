"""Several users write one table: none may block it, and a missing permission changes nothing."""

import os
import time

import pytest
from support.folders import write

APPEND = ["--mode", "append"]
OVERWRITE = ["--mode", "overwrite"]
BY_DAY = ["-w", "partition_by=month,day"]


@pytest.fixture(autouse=True)
def sources(dray):
    write({f"{day}.csv": f"id,month,day\n{day},1,{day}\n" for day in (1, 2, 3)})
    write({"again.csv": "id,month,day\n4,1,1\n", "next.csv": "id,month,day\n5,2,1\n"})


def user(name):
    return {"HADOOP_USER_NAME": name}


def ids(dray, url):
    lines = dray("copy", url, "-", "-w", "format=csv", "-w", "header=false").stdout.split()
    return sorted(int(line.split(b",")[0]) for line in lines)


def refused(dray, hdfs, *args):
    """Runs bob's job, which must change nothing, and returns its message."""
    before = hdfs.names()
    message = dray("copy", *args, env=user("bob"), status=1).stderr
    assert "Permission denied" in message
    assert hdfs.names() == before
    return message


def kill_while_staging(dray, store, target, env):
    with dray.start("copy", "-", store.url(target), *OVERWRITE, env=env) as job:
        job.stdin.write(b"id,month,day\n" + b"9,9,9\n" * 2_000_000)
        job.stdin.flush()
        deadline = time.monotonic() + 20
        while not any(".dray-staged/" in name for name in store.names()):
            assert time.monotonic() < deadline
            time.sleep(0.05)
        job.kill()


def test_users_append_in_turn(dray, hdfs):
    hdfs.dfs("-D", "fs.permissions.umask-mode=000", "-mkdir", hdfs.path("t"))
    for source, name in (("1.csv", "alice"), ("2.csv", "bob"), ("3.csv", "alice")):
        dray("copy", source, hdfs.url("t/"), "-w", "format=orc", *APPEND, env=user(name))
    assert ids(dray, hdfs.url("t")) == [1, 2, 3]
    assert not [name for name in hdfs.names() if name.startswith(".")]


@pytest.mark.parametrize("target", ["t", "one.csv"])
def test_a_dead_run_is_cleared_by_another_user(dray, hdfs, target):
    hdfs.dfs("-D", "fs.permissions.umask-mode=000", "-mkdir", hdfs.path("t"))
    kill_while_staging(dray, hdfs, target, user("alice"))
    dray("copy", "1.csv", hdfs.url(target), *OVERWRITE, env=user("bob"))
    assert ids(dray, hdfs.url(target)) == [1]
    assert not [name for name in hdfs.names() if name.startswith(".")]


def test_users_record_runs_on_one_file(dray, hdfs):
    for source, name in (("1.csv", "alice"), ("2.csv", "bob")):
        dray("copy", source, hdfs.url("one.csv"), *OVERWRITE, "--run-id", name, env=user(name))
    assert ids(dray, hdfs.url("one.csv")) == [2]


def test_a_partition_of_another_user_is_refused_in_time(dray, hdfs):
    table = hdfs.url("t")
    dray("copy", "1.csv", table, *BY_DAY, env=user("alice"))
    hdfs.dfs("-chmod", "777", hdfs.path("t"), hdfs.path("t/_dray"))
    assert "day=1: " in refused(dray, hdfs, "again.csv", table, *BY_DAY, *APPEND)
    assert "month=1: " in refused(dray, hdfs, "2.csv", table, *BY_DAY, *APPEND)
    hdfs.dfs("-chmod", "777", hdfs.path("t/month=1"))
    assert "day=1: " in refused(dray, hdfs, "again.csv", table, *BY_DAY, *OVERWRITE)
    assert "day=1: " in refused(dray, hdfs, "again.csv", table, *OVERWRITE)
    for source in ("2.csv", "next.csv"):
        dray("copy", source, table, *BY_DAY, *APPEND, env=user("bob"))
    assert ids(dray, table) == [1, 2, 5]


def test_a_folder_of_another_user_is_refused_in_time(dray, hdfs):
    table = hdfs.url("t")
    dray("copy", "1.csv", table, *APPEND, env=user("alice"))
    for mode in (OVERWRITE, APPEND):
        refused(dray, hdfs, "2.csv", table, *mode)
    hdfs.dfs("-chmod", "777", hdfs.path("t"))
    assert "_dray: " in refused(dray, hdfs, "2.csv", table, *APPEND)


def test_a_sticky_table(dray, hdfs):
    table = hdfs.url("t")
    hdfs.dfs("-mkdir", hdfs.path("t"))
    hdfs.dfs("-chmod", "1777", hdfs.path("t"))
    dray("copy", "1.csv", table, *APPEND, env=user("alice"))
    for mode in (APPEND, OVERWRITE):
        assert "sticky" in refused(dray, hdfs, "2.csv", table, *mode)
    dray("copy", "2.csv", table, *APPEND, env=user("alice"))
    hdfs.dfs("-chown", "carol", hdfs.path("t"))
    dray("copy", "3.csv", table, *APPEND, env=user(hdfs.server.superuser))
    assert ids(dray, table) == [1, 2, 3]


def test_permission_covers_the_folders_made_above(dray, store):
    job = ["copy", "1.csv", store.url("a/b/t"), "-w", "permission=777"]
    with dray.start(*job, "-D", "fs.permissions.umask-mode=077", umask=0o077) as run:
        run.communicate()
    assert run.returncode == 0
    assert [store.stat(name, "%a") for name in ("a", "a/b", "a/b/t")] == ["777"] * 3


@pytest.mark.parametrize("store", ["local"], indirect=True)
@pytest.mark.parametrize(
    ("folder", "journal"), [(0o777, "666"), (0o775, "664"), (0o755, "644"), (0o1777, "644")]
)
def test_local_records_are_as_open_as_their_folder(dray, store, folder, journal):
    os.makedirs("store/t")
    for path in ("store", "store/t"):
        os.chmod(path, folder)
    before = os.umask(0o022)
    try:
        dray("copy", "1.csv", store.url("t"), *APPEND)
        kill_while_staging(dray, store, "t", None)
    finally:
        os.umask(before)
    assert store.stat(".t.dray", "%a") == journal
    assert store.stat("t/_dray", "%a") == f"{folder:o}"
