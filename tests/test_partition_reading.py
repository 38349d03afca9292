"""Reading folders as Hive keeps them."""

import decimal
import json
import os
import random
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support.folders import write
from support.stores import long_on_hdfs

NULL = "__HIVE_DEFAULT_PARTITION__"
DAYS = ["2026-02-28", "2026-03-01", "2026-03-02", NULL]


def rows(dray, *args):
    result = dray("copy", args[0], "-", *args[1:], "-w", "format=jsonl")
    return [json.loads(line) for line in result.text.splitlines()]


def ids(dray, *args):
    return [int(row["id"]) for row in rows(dray, *args)]


def table(*folders):
    return {f"t/{folder}/x.csv": f"id,qty\n{i},{i % 2}\n" for i, folder in enumerate(folders)}


@pytest.mark.parametrize(
    ("where", "read", "expected"),
    [
        ("day = '2026-03-01'", [1], [1]),
        ("qty = 0 and (DAY between '2026-03-01' and '2026-03-09' and id < 9)", [1, 2], [2]),
        ("day is null or month(day) = 2", [0, 3], [0, 3]),
        ("case when day > '2026-03-01' and true then true end and qty = 0", [2], [2]),
        ("input.day in ('2026-02-28') -- or true", [0], [0]),
    ],
)
@pytest.mark.parametrize("source", ["t", "t/*/*.csv"])
@long_on_hdfs
def test_folders_that_where_rules_out_are_not_listed(dray, store, source, where, read, expected):
    # Whatever lists one of these refuses the job.
    traps = {f"t/day={DAYS[i]}/base_0000001/x.csv": "x" for i in range(4) if i not in read}
    traps |= {name.replace("/x.csv", ".csv/x"): "x" for name in traps}
    store.write(table(*(f"day={day}" for day in DAYS)) | traps)
    assert ids(dray, store.url(source), "--where", where) == expected
    assert "ACID" in dray("copy", store.url(source), "-", status=1).stderr


def test_folders_are_ruled_out_at_each_depth(dray):
    write(table("y=2025/m=3", "y=2026/m=2", "y=2026/m=3", "y=2026/m=10"))
    for folder in ("y=2025", "y=2026/m=2"):
        os.symlink("nowhere", f"t/{folder}/trap")
    result = dray("copy", "t", "-", "--where", "y = 2026 and m > 2", "--select", "id")
    assert result.text == "id\n3\n2\n"
    assert "skipped 2 partition folders" in result.stderr


@pytest.mark.parametrize(
    ("folders", "where", "expected"),
    [
        (["p=10", "p=9"], "p > '9'", [0]),
        (["p=10", "p=9", "p=x"], "p > '9'", [2]),
        (["p=10", "p=9", "p=x"], "p < '9'", [0]),
        (["p=01", "p=10", "p=11"], "p like '1%'", [1, 2]),
        (["p=1.5", "p=2.25"], "p::text = '1.50'", [0]),
        (["p=01%2F02%2F2026", "p=31%2F01%2F2026"], "p = '2026-02-01'", [0]),
        (["a=1/b=10", "a=1/b=9", "a=2/b=x"], "a = 1 and b < '9'", [0]),
        (["a=1/b=10", "a=1/b=9", "a=2/b=8"], "a = 1 and b > '9'", [0]),
        (["p=10", "p=9", "z/p=x"], "p < '9'", [0]),
        (["p=1", "p=2"], "p = 1 or qty = 1", [0, 1]),
        (["p=1", "p=2"], "p = 2 and qty = 0 or p = 1", [0]),
        (["p=1", "p=2"], "p = 1 and (select count(*) from input) = 2", [0]),
        (["qty=0", "qty=7"], "qty = 1", [1]),
        (["qty=1", "qty=7"], "qty = 1", [1]),
        (["p=1", "p=2"], "p = 3", []),
    ],
)
def test_skipping_changes_no_row_whatever_the_types(dray, folders, where, expected):
    write(table(*folders))
    found = rows(dray, "t", "--where", where)
    assert [int(row["id"]) for row in found] == expected
    assert found == rows(dray, "t", "--sql", f"from input where {where} order by id")


def test_a_folder_without_rows_does_not_decide_a_type(dray):
    write(table("p=10", "p=9") | {"t/p=x/empty.csv": ""})
    assert ids(dray, "t", "--where", "p > '9'") == [0]


def test_a_random_condition_is_left_to_the_rows(dray):
    write({f"t/p={p}/x.csv": "id\n" + "1\n" * 200 for p in range(20)})
    found = rows(dray, "t", "--where", "p * 0 + random() < 0.5")
    assert len({row["p"] for row in found}) == 20


def test_with_every_folder_ruled_out_the_columns_remain_and_no_input_is_used_up(dray):
    write(table("p=1", "p=2"))
    assert dray("copy", "t", "-", "--where", "p = 3").text == "id,qty,p\n"
    for where in ("p = 3", "p = 2", "p = 1"):
        dray("copy", "t", "out", "--mode", "append", "--where", where)
    assert dray("copy", "out", "-", "-w", "header=false").text == "1,1,2\n0,0,1\n"


@pytest.mark.long
def test_random_conditions_give_the_rows_of_a_full_reading(dray):
    choose = random.Random(5)
    pools = [["1", "2", "10"], ["01", "2", "10"], ["9", "10", "x"], ["1.5", "2", NULL], DAYS]
    for number in range(150):
        outer, inner = choose.choice(pools), choose.choice(pools)
        folders = {f"{number}/a={choose.choice(outer)}/b={choose.choice(inner)}" for _ in range(5)}
        write(table(*sorted(folders)))
        terms = [
            f"{name} {choose.choice(['=', '<', '>=', '<>'])} '{choose.choice(pool[:2])}'"
            for name, pool in (("a", outer), ("b", inner), ("qty", ["0", "1"]))
        ]
        where = choose.choice([" and ", " and not ", " or "]).join(choose.sample(terms, 2))
        query = ["--sql", f"select id from input where {where} order by id"]
        full = dray("copy", f"t/{number}", "-", *query, status=None)
        if full.status == 0:
            clauses = ["--where", where, "--select", "id", "--order-by", "id"]
            assert dray("copy", f"t/{number}", "-", *clauses).text == full.text, (folders, where)


@pytest.mark.parametrize(
    ("marks", "source", "missing"),
    [
        (["t"], "t", None),
        (["t"], "t/p=1", None),
        (["t"], "t/*/x.csv", None),
        (["t/p=1", "t/p=2"], "t", None),
        (["t/p=1"], "t/p=1/x.csv", None),
        (["t/p=1"], "t", "p=2/x.csv"),
        (["t/p=2"], "t/*/*", "p=1/x.csv"),
        (["."], "t", "p=1/x.csv"),
    ],
)
def test_require_success_wants_a_mark_over_every_file(dray, store, marks, source, missing):
    store.write(table("p=1", "p=2") | {f"{folder}/_SUCCESS": "" for folder in marks})
    args = ["copy", store.url(source), "-", "-r", "require_success=true"]
    result = dray(*args, status=1 if missing else 0)
    assert (f"{missing}: its folder has no _SUCCESS" in result.stderr) == bool(missing)


@pytest.mark.parametrize("split", ["1MiB", "4"])
def test_union_by_name_fills_the_gaps_with_null(dray, store, split):
    store.write(
        {"t/a.csv": "id,x\n1,a\n", "t/p=1/b.csv": "y,ID\nb,2\n", "t/q/c.csv": "id,p\n3,7\n"}
    )
    assert "union_by_name" in dray("copy", store.url("t"), "out.csv", status=1).stderr
    result = dray("copy", store.url("t"), "-", "-r", "union_by_name=true", "--split-size", split)
    assert result.text == "id,x,y,p\n1,a,,\n2,,b,1\n3,,,7\n"


def test_a_union_widens_types_and_keeps_the_columns_of_skipped_folders(dray):
    for folder in ("t/p=1", "t/p=2"):
        Path(folder).mkdir(parents=True)
    old = {"id": pa.array([1], pa.int8()), "n": [decimal.Decimal("0.25")], "tags": [["a"]]}
    pq.write_table(pa.table(old), "t/p=1/x.parquet")
    pq.write_table(pa.table({"n": [decimal.Decimal(1000)], "id": [2**40]}), "t/p=2/x.parquet")
    expected = [
        {"id": 1, "n": decimal.Decimal("0.25"), "tags": ["a"], "p": 1},
        {"id": 2**40, "n": 1000, "tags": None, "p": 2},
    ]
    for first in (0, 1):
        args = ["-r", "union_by_name=true", "--where", f"p > {first}"]
        result = dray("copy", "t", f"{first}.parquet", *args, "--json")
        assert pq.read_table(f"{first}.parquet").to_pylist() == expected[first:]
        assert result.json["rows_read"] == 2 - first


@pytest.mark.parametrize("source", ["t", "t/k=a", "t/k=a/part-00000.csv", "t/*/part-*"])
def test_parts_without_header_read_back_whole(dray, store, source):
    write({"in.csv": "word,k\nx;y,a\nu;v,a\n"})
    dray("copy", "in.csv", store.url("t"), "-w", "partition_by=k")
    result = dray("copy", store.url(source), "-", "-w", "header=false", "-w", "format=tsv")
    assert result.text == "x;y\ta\nu;v\ta\n"


def test_a_layout_speaks_only_of_the_files_that_dray_wrote(dray):
    write({"in.csv": "a,b\nx,y\n"})
    dray("copy", "in.csv", "t")
    write({"t/mine.csv": "a,b\nx,y\n"})
    assert rows(dray, "t/mine.csv") == [{"a": "x", "b": "y"}]
    assert rows(dray, "t/part-00000.csv", "-r", "header=true") == []
    write({"t/_dray/layout": '{"version": 2}'})
    assert "newer dray" in dray("copy", "t", "-", status=1).stderr


def test_many_small_files_arrive_in_order(dray, store):
    store.write({f"t/p={i // 10:02}/{i:03}.csv": f"id\n{i}\n" for i in range(50)})
    assert ids(dray, store.url("t"), "--threads", "3") == [*range(50)]
    dray("copy", store.url("t"), "out.parquet", "--memory", "64MiB")
    assert pq.read_table("out.parquet")["id"].to_pylist() == [*range(50)]
