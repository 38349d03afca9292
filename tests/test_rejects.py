"""Rejected rows: the error, the file and the limits."""

import base64
import json
import os
import stat
from pathlib import Path

import pytest

READ = ["-r", "columns=id int, name"]


def write_input(rows, bad):
    lines = [f"x{i},n{i}" if i in bad else f"{i},n{i}" for i in range(1, rows + 1)]
    Path("in.csv").write_text("id,name\n" + "".join(line + "\n" for line in lines))


def rejects():
    return [json.loads(line) for line in Path("bad.jsonl").read_text().splitlines()]


@pytest.mark.parametrize("settings", [[], ["--split-size", 64, "--threads", 4]])
def test_the_first_bad_row_fails_the_job(dray, settings):
    write_input(5000, {1841, 1900, 4000})
    result = dray("copy", "in.csv", "out.csv", *READ, *settings, "--json", status=1)
    assert all(word in result.stderr for word in ["in.csv:1842", "id", "'x1841'", "--rejects"])
    assert (result.json["status"], result.json["rows_written"]) == ("failed", 0)
    assert os.listdir() == ["in.csv"]


def test_the_file_is_private_and_holds_each_record(dray):
    Path("in.csv").write_bytes(b'id,name\n1,"a\nb"\n2,x,y\n3,caf\xe9\nfour,d\n5,e\n')
    Path("bad.jsonl").write_text("from another day\n")
    summary = dray("copy", "in.csv", "out.csv", *READ, "--rejects", "bad.jsonl", "--json").json
    assert [summary[f"rows_{name}"] for name in ("read", "written", "rejected")] == [5, 2, 3]
    assert stat.S_IMODE(os.stat("bad.jsonl").st_mode) == 0o600
    extra, binary, typed = rejects()
    assert (extra["line"], extra["record"]) == (4, "2,x,y")
    assert (binary["line"], base64.b64decode(binary["record_base64"])) == (5, b"3,caf\xe9")
    assert (typed["line"], typed["column"], typed["record"]) == (6, "id", "four,d")
    assert typed["source"].endswith("in.csv") and "'four'" in typed["reason"]


@pytest.mark.parametrize(
    ("rows", "bad", "limit", "status"),
    [
        (100, 10, [], 0),
        (100, 11, [], 1),
        (5000, 50, [], 0),
        (5000, 51, [], 1),
        (3, 3, [], 1),
        (3, 3, ["--max-rejects", "100%"], 1),
        (100, 40, ["--max-rejects", 40], 0),
        (100, 1, ["--max-rejects", 0], 1),
        (100, 5, ["--max-rejects", "5%"], 0),
        (100, 6, ["--max-rejects", "5%"], 1),
    ],
)
def test_limits(dray, rows, bad, limit, status):
    write_input(rows, set(range(1, bad + 1)))
    dray("copy", "in.csv", "out.csv", *READ, "--rejects", "bad.jsonl", *limit, status=status)
    assert Path("out.csv").exists() == (status == 0)
    assert [row["line"] for row in rejects()] == list(range(2, bad + 2))


@pytest.mark.parametrize("piped", [False, True])
def test_rows_rejected_after_a_sort_are_traced_to_their_lines(dray, piped):
    write_input(30000, set())
    route = "route=if(id % 3 = 0, '../up', 'fine.csv')"
    dray(
        "copy", "-" if piped else "in.csv", "out/", "--order-by", "id desc", "-w", route,
        "--rejects", "bad.jsonl", "--max-rejects", "50%", "--memory", "16MiB",
        stdin=Path("in.csv").read_bytes(),
    )  # fmt: skip
    found = [(row["line"], row["record"]) for row in rejects()]
    assert found == [(i + 1, f"{i},n{i}") for i in range(3, 30001, 3)]


def test_a_query_that_reads_twice_rejects_once(dray):
    write_input(100, {7})
    query = "from input union all from input"
    summary = dray(
        "copy", "in.csv", "out.csv", *READ, "--sql", query, "--rejects", "bad.jsonl", "--json"
    ).json
    assert (summary["rows_read"], summary["rows_written"]) == (100, 198)
    assert [row["line"] for row in rejects()] == [8]


def test_a_bad_row_past_the_limit_is_not_read(dray):
    write_input(100, {50})
    assert len(dray("copy", "in.csv", "-", *READ, "--limit", 49).text.split()) == 50
    dray("copy", "in.csv", "out.csv", *READ, "--limit", 50, status=1)


@pytest.mark.parametrize(
    "options",
    [["--rejects", "in.csv"], ["--rejects", "./out.csv"], ["--max-rejects", 5], ["--rejects", "."]],
)
def test_options_that_would_lose_rows_are_refused(dray, options):
    write_input(3, {2})
    before = Path("in.csv").read_text()
    dray("copy", "in.csv", "out.csv", *READ, *options, status=2)
    assert os.listdir() == ["in.csv"] and Path("in.csv").read_text() == before


def test_an_aggregate_does_not_hide_that_every_row_was_rejected(dray):
    write_input(3, {1, 2, 3})
    job = ["copy", "in.csv", "out.csv", *READ, "--rejects", "bad.jsonl", "--select", "max(id)"]
    assert "every row" in dray(*job, status=1).stderr
