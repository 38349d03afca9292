"""An overwrite keeps triggers and foreign keys, and never orphans or changes a child."""

import random

import pytest
from support.loads import load_with_rejects, write_csv, written
from support.writing import LEDGER, account, counts, fill

OVERWRITE = ["--mode", "overwrite"]
MERGE = LEDGER + ", create temporary tables"
RULES = ["restrict", "cascade", "set null"]
OLD = [(1, "one"), (2, "two"), (3, "three")]
CHILDREN = [(10, 1), (11, 2), (12, 2)]


def family(mysql, rule, child="child", parent="id int primary key, v varchar(9)"):
    mysql.sql(f"create table t ({parent})")
    mysql.sql(
        f"create table {child} (id int primary key, parent int, foreign key (parent)"
        f" references {mysql.name}.t (id) on delete {rule} on update cascade)"
    )
    fill(mysql, OLD, columns="id, v")
    fill(mysql, CHILDREN, child)
    return lambda: mysql.sql(f"select * from {child} order by 1")


def hidden(mysql):
    mysql.sql(f"create database hidden_{mysql.name}")
    return f"hidden_{mysql.name}.child"


@pytest.mark.parametrize("who", ["sees every table", "sees the child", "cannot see the child"])
@pytest.mark.parametrize("rule", RULES)
def test_children_keep_their_parents(dray, mysql, rule, who):
    children = family(mysql, rule, hidden(mysql) if who == "cannot see the child" else "child")
    url = mysql.url(account=None if who == "sees every table" else account(mysql, MERGE))
    rows = [(4, "new"), (3, "same"), (2, "changed"), (1, "one")]
    summary = dray("copy", write_csv("id,v", rows), url, *OVERWRITE, "--json").json
    assert (mysql.rows(), children(), counts(summary)) == (sorted(rows), CHILDREN, (4, 0, 0))

    message = dray(
        "copy", write_csv("id,v", [(1, "a"), (5, "b")]), url, *OVERWRITE, status=1
    ).stderr
    assert "would delete" in message
    assert who == "cannot see the child" or "`child` refers to a row, with id = '2'" in message
    assert (mysql.rows(), children()) == (sorted(rows), CHILDREN)

    # MariaDB cannot tell which rows a hidden table refers to.
    unknown = who == "cannot see the child" and mysql.server.is_mariadb and rule != "restrict"
    dray("copy", write_csv("id,v", rows[2:]), url, *OVERWRITE, status=int(unknown))
    assert (mysql.rows(), children()) == (sorted(rows if unknown else rows[2:]), CHILDREN)


@pytest.mark.parametrize("rule", RULES)
@pytest.mark.parametrize("privileges", ["insert, delete", "select, insert, delete"])
def test_a_user_who_cannot_update_deletes_no_hidden_child(dray, mysql, rule, privileges):
    children = family(mysql, rule, hidden(mysql))
    url = mysql.url(account=account(mysql, privileges))
    assert "UPDATE" in dray("copy", write_csv("id,v", OLD), url, *OVERWRITE, status=1).stderr
    assert (mysql.rows(), children()) == (OLD, CHILDREN)


@pytest.mark.parametrize("more", ["", ", unique (v)", ", foreign key (id) references up (id)"])
@pytest.mark.parametrize("privileges", ["insert, delete", "select, insert, delete"])
def test_a_table_without_children_needs_no_more_privileges(dray, mysql, privileges, more):
    mysql.sql("create table up (id int primary key)")
    fill(mysql, [(n,) for n in range(9)], "up")
    mysql.sql(f"create table t (id int primary key, v varchar(9) {more})")
    fill(mysql, OLD)
    dray(
        "copy",
        write_csv("id,v", [(7, "new")]),
        mysql.url(account=account(mysql, privileges)),
        *OVERWRITE,
    )
    assert mysql.rows() == [(7, "new")]


@pytest.mark.parametrize("rule", RULES)
def test_cascade_lets_the_rule_take_its_course(dray, mysql, rule):
    children = family(mysql, rule)
    source = write_csv("id,v", [(1, "kept")])
    dray(
        "copy",
        source,
        mysql.url(),
        *OVERWRITE,
        "-w",
        "cascade=true",
        status=int(rule == "restrict"),
    )
    after = {
        "restrict": CHILDREN,
        "cascade": [(10, 1)],
        "set null": [(10, 1), (11, None), (12, None)],
    }
    assert children() == after[rule]


def test_columns_left_out_take_their_defaults_and_ids_stay(dray, mysql):
    columns = "id int auto_increment primary key, v varchar(9) unique, n int default 5, m int"
    children = family(mysql, "cascade", parent=columns)
    mysql.sql("update t set n = 0, m = 0")
    source = write_csv("v,m", [("TWO", 1), (None, 2), ("one", 3), ("four", 4), (None, 5)])
    for _ in range(2):
        dray("copy", source, mysql.url(), *OVERWRITE)
        assert mysql.rows("t", "v, n, m", "m") == [
            (v, 5, m) for m, v in enumerate(["TWO", None, "one", "four", None], 1)
        ]
        assert mysql.rows("t", "id, v")[:2] == [(1, "one"), (2, "TWO")] and children() == CHILDREN


def test_a_null_id_asks_for_a_new_one(dray, mysql):
    family(mysql, "cascade", parent="id int auto_increment primary key, v varchar(9)")
    dray("copy", write_csv("id,v", [(None, "new"), *OLD[:2]]), mysql.url(), *OVERWRITE)
    assert mysql.rows("t", "v", "id") == [("one",), ("two",), ("new",)]


def test_a_unique_value_may_move_to_another_row(dray, mysql):
    children = family(mysql, "cascade", parent="id int primary key, v varchar(9) unique")
    rows = [(4, "one"), (1, "two"), (2, "three")]
    dray("copy", write_csv("id,v", rows), mysql.url(), *OVERWRITE)
    assert (mysql.rows(), children()) == (sorted(rows), CHILDREN)


def test_the_old_row_of_a_rejected_one_goes(dray, mysql):
    family(mysql, "cascade", parent="id int primary key, v varchar(9) unique check (v <> 'bad')")
    source = write_csv("id,v", [*OLD[:2], (3, "one"), (4, "bad")])
    assert list(load_with_rejects(dray, source, mysql.url(), *OVERWRITE)[1]) == [4, 5]
    assert mysql.rows() == OLD[:2]


@pytest.mark.parametrize("on_duplicate", ["reject", "first", "last"])
def test_duplicates_in_a_parent(dray, mysql, on_duplicate):
    family(mysql, "restrict")
    source = write_csv("id,v", [(1, "a"), (2, "b"), (1, "c")])
    options = [*OVERWRITE, *written(on_duplicate=on_duplicate)]
    summary, _ = load_with_rejects(dray, source, mysql.url(), *options)
    assert mysql.rows() == [(1, "c" if on_duplicate == "last" else "a"), (2, "b")]
    assert counts(summary) == ((2, 0, 1) if on_duplicate == "reject" else (2, 1, 0))


def test_a_slice_of_a_parent(dray, mysql):
    children = family(mysql, "cascade")
    source = write_csv("id,v", [(2, "too"), (1, "taken"), (5, "five"), (6, "ten")])
    options = written(mode="overwrite", slice="v like 't%'")
    assert list(load_with_rejects(dray, source, mysql.url(), *options)[1]) == [3, 4]
    assert (mysql.rows(), children()) == ([(1, "one"), (2, "too"), (6, "ten")], CHILDREN)


def test_no_rows_do_not_empty_a_tree(dray, mysql):
    mysql.sql("create table t (id int primary key, up int, foreign key (up) references t (id))")
    fill(mysql, [(1, None), (2, 1)])
    command = ["copy", write_csv("id,up", []), mysql.url(), *OVERWRITE]
    assert "allow_empty" in dray(*command, status=1).stderr and len(mysql.rows()) == 2
    dray(*command, "-w", "allow_empty=true")
    assert mysql.rows() == []


@pytest.mark.parametrize("rule", RULES)
def test_a_table_that_refers_to_itself_takes_any_tree_in_any_order(dray, mysql, rule):
    mysql.sql(
        "create table t (id int primary key, up int,"
        f" foreign key (up) references t (id) on delete {rule})"
    )
    generator = random.Random(rule)
    for shape in ("bush", "chain", "bush", "none", "chain", "bush"):
        ids = generator.sample(range(120), 60) if shape != "none" else [500]
        rows = [(ids[0], generator.choice([None, ids[0]]))]
        for at, own in enumerate(ids[1:]):
            rows.append((own, ids[at] if shape == "chain" else generator.choice(ids[: at + 1])))
        generator.shuffle(rows)
        dray("copy", write_csv("id,up", rows), mysql.url(), *OVERWRITE)
        assert mysql.rows() == sorted(rows)
    before = mysql.rows()
    for orphan in (999, before[0][0]):
        dray("copy", write_csv("id,up", [(998, orphan)]), mysql.url(), *OVERWRITE, status=1)
        assert mysql.rows() == before


def test_a_cycle_can_stay_or_go(dray, mysql):
    mysql.sql("create table t (id int primary key, up int, foreign key (up) references t (id))")
    fill(mysql, [(1, None), (2, 1)])
    mysql.sql("update t set up = 2 where id = 1")
    for rows in ([(1, 2), (2, 1), (3, 1)], [(4, None)]):
        dray("copy", write_csv("id,up", rows), mysql.url(), *OVERWRITE)
        assert mysql.rows() == rows


def test_a_child_is_overwritten_with_its_triggers_and_checks(dray, mysql):
    family(mysql, "cascade")
    mysql.sql("create table log (event char(6), id int)")
    for event, row in (("insert", "new"), ("delete", "old")):
        mysql.sql(
            f"create trigger on_{event} after {event} on child for each row"
            f" insert into log values ('{event}', {row}.id)"
        )
    definition = mysql.definition("child")
    source = write_csv("id,parent", [(10, 3), (20, 9)])
    assert list(load_with_rejects(dray, source, mysql.url("child"), *OVERWRITE)[1]) == [3]
    assert mysql.rows("child") == [(10, 3)] and mysql.definition("child") == definition
    deleted = [("delete", id) for id, _ in CHILDREN]
    assert mysql.rows("log", order="1, 2") == [*deleted, ("insert", 10)]


@pytest.mark.parametrize(
    ("privileges", "header", "words"),
    [(LEDGER, "id,v", "CREATE TEMPORARY TABLES"), (MERGE, "v", "lacks a column of (id)")],
)
def test_what_a_parent_needs_is_named_in_the_plan(dray, mysql, privileges, header, words):
    family(mysql, "cascade", parent="id int auto_increment primary key, v varchar(9)")
    source = write_csv(header, [row[-header.count(",") - 1 :] for row in OLD])
    url = mysql.url(account=account(mysql, privileges))
    assert words in dray("copy", source, url, *OVERWRITE, "--dry-run", status=1).stderr


def test_a_merge_loses_no_row_whose_key_a_trigger_changes(dray, mysql):
    mysql.sql("create table t (code varchar(9) primary key, v int)")
    mysql.sql("create trigger tidy before insert on t for each row set new.code = trim(new.code)")
    mysql.sql("insert into t values ('a', 1)")
    mysql.sql("create table child (code varchar(9), foreign key (code) references t (code))")
    mysql.sql("insert into child values ('a')")
    source = write_csv("code,v", [("a", 2), (" b", 3)])
    command = ["copy", source, mysql.url(), "--mode", "overwrite"]
    assert "trigger" in dray(*command, status=1).stderr
    assert mysql.rows() == [("a", 1)]
    dray(*command, "--select", "trim(code) as code, v")
    assert mysql.rows() == [("a", 2), ("b", 3)]
