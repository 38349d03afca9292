"""Accounts with few privileges, and privileges that come through roles and patterns."""

import pytest
from support.loads import write_csv, written
from support.proxy import Proxy

ROWS = [(1, "a"), (2, "b")]
TABLE = "create table t (id int primary key, v text)"
ALL_BUT_TRIGGER = "select, insert, update, delete, create, alter, drop, lock tables"


@pytest.mark.parametrize("on", ["*", "t"])
def test_a_user_who_may_only_select(dray, mysql, user, on):
    mysql.sql(TABLE)
    mysql.sql("insert into t values (1, 'a'), (2, 'b')")
    url = mysql.url(account=user("select", on=on))
    assert dray("copy", url, "-").text == "id,v\n1,a\n2,b\n"
    assert "INSERT" in dray("copy", write_csv("id,v", [(3, "c")]), url, status=1).stderr
    assert mysql.sql("show tables") == [("t",)]


def test_privileges_on_columns_alone(dray, mysql, user):
    mysql.sql("create table t (id int primary key, v text, secret int default 7)")
    url = mysql.url(account=user("select (id, v), insert (id, v)", on="t"))
    dray("copy", write_csv("id,v", [*ROWS, (1, "again")]), url, "-w", "on_duplicate=first")
    assert mysql.rows() == [(*row, 7) for row in ROWS]
    assert dray("copy", url, "-", "-r", "columns=id,v").text == "id,v\n1,a\n2,b\n"


def test_a_user_who_may_only_insert_into_one_table(dray, mysql, user):
    mysql.sql(TABLE)
    url = mysql.url(account=user("insert", on="t"))
    dray("copy", write_csv("id,v", ROWS), url)
    assert mysql.rows() == ROWS
    assert "SELECT" in dray("copy", url, "-", status=1).stderr


def give_role(mysql, privileges, on):
    name = mysql.name
    mysql.sql(f"create role inner_{name}, outer_{name}")
    mysql.sql(f"grant {privileges} on {on} to inner_{name}")
    mysql.sql(f"grant inner_{name} to outer_{name}")
    mysql.sql(f"grant outer_{name} to {name}")
    mysql.sql(f"set default role outer_{name} {'for' if mysql.server.is_mariadb else 'to'} {name}")


@pytest.mark.parametrize("way", ["role", "global role", "pattern", "closer pattern"])
def test_privileges_for_a_swap_may_come_indirectly(dray, mysql, user, way):
    mysql.sql(TABLE)
    account, name = user("usage"), mysql.name
    if way.endswith("role"):
        give_role(mysql, ALL_BUT_TRIGGER + ", trigger", "*.*" if "global" in way else f"{name}.*")
    else:
        mysql.sql(f"grant all on `d_{name[2:]}%`.* to {name}")
    if way == "closer pattern":
        mysql.sql(f"grant select on `%`.* to {name}")
    before = mysql.table_id()
    dray("copy", write_csv("id,v", ROWS), mysql.url(account=account), "-w", "method=swap")
    assert mysql.rows() == ROWS and mysql.table_id() != before


@pytest.mark.parametrize(
    "way",
    ["shadowed pattern", "inactive role", pytest.param("revoked", marks=pytest.mark.mysql_only)],
)
def test_a_privilege_that_only_seems_granted_hides_no_trigger(dray, mysql, user, way):
    mysql.sql(TABLE)
    mysql.sql("create trigger kept after delete on t for each row set @gone = 1")
    account, name = user(ALL_BUT_TRIGGER), mysql.name
    command = ["copy", write_csv("id,v", ROWS), mysql.url(account=account), "-w", "method=swap"]
    if way == "shadowed pattern":
        mysql.sql(f"grant all on `db%`.* to {name}")
    elif way == "inactive role":
        mysql.sql(f"create role role_{name}")
        mysql.sql(f"grant trigger on {name}.* to role_{name}")
        mysql.sql(f"grant role_{name} to {name}")
    else:
        mysql.sql("set global partial_revokes = on")
        mysql.sql(f"grant trigger on *.* to {name}")
        mysql.sql(f"revoke trigger on {name}.* from {name}")
    try:
        assert "TRIGGER" in dray(*command, status=1).stderr
    finally:
        mysql.sql(f"drop user {name}")
        if way == "revoked":
            mysql.sql("set global partial_revokes = off")


@pytest.mark.parametrize(
    ("options", "missing"),
    [
        ({}, "insert"),
        ({"mode": "overwrite"}, "delete"),
        ({"mode": "overwrite", "slice": "id > 0"}, "delete"),
        ({"mode": "overwrite", "slice": "id > 0"}, "select"),
        ({"mode": "upsert"}, "update"),
        ({"mode": "upsert"}, "insert"),
        ({"commit": "chunks"}, "create"),
        *(({"method": "swap"}, name) for name in ["alter", "drop", "lock tables", "trigger"]),
        *(({"table": "fresh"}, name) for name in ["create", "alter", "drop"]),
    ],
)
def test_a_missing_privilege_is_named_before_any_work(dray, mysql, user, options, missing):
    mysql.sql(TABLE)
    account = user()
    mysql.sql(f"revoke {missing} on {mysql.name}.* from {mysql.name}")
    options = written(**{"table": "t", "ssl_mode": "DISABLED"} | options)
    with Proxy(mysql.server) as proxy:
        url = mysql.url("", account=account, port=proxy.port)
        for dry_run in (["--dry-run"], []):
            result = dray("copy", write_csv("id,v", ROWS), url, *options, *dry_run, status=1)
            assert missing.upper() in result.stderr
    assert "EXECUTE" not in proxy.statements and mysql.sql("show tables") == [("t",)]
