"""Commands, flags, output and exit statuses."""

import json
import os
import re
import subprocess
from pathlib import Path

import pytest

PEOPLE = "name,age\nAnn,31\nBo,7\n"
COMMON_FIELDS = {"status", "rows_read", "rows_written", "rows_rejected", "seconds", "error"}
SECRET_URL = "mysql://etl:hunter2@127.0.0.1:1/db/t"


@pytest.fixture(autouse=True)
def people(dray):
    Path("people.csv").write_text(PEOPLE)


def test_version(dray):
    assert re.fullmatch(r"dray \d+\.\d+\.\d+\n", dray("--version").text)


def test_rows_go_to_stdout_and_the_summary_to_stderr(dray):
    result = dray("copy", "people.csv", "-")
    assert result.text == PEOPLE
    closing = r"done in [\d.]+ m?s: 2 rows read, 2 written; the bottleneck was the \w+"
    assert re.fullmatch(closing, result.stderr.splitlines()[-1])


def test_the_summary_counts_every_fate(dray):
    Path("in.csv").write_text("n\n" + "".join(f"{n}\n" for n in range(1500)) + "x\n")
    flags = ["-r", "columns=n int", "--rejects", "bad.jsonl", "--where", "n >= 100"]
    result = dray("copy", "in.csv", "out.csv", *flags, "--json")
    assert "1,501 rows read, 1,400 written, 1 rejected, 100 filtered" in result.stderr
    counts = {"rows_written": 1400, "rows_rejected": 1, "rows_filtered": 100, "rows_superseded": 0}
    assert result.json.items() >= (counts | {"status": "done", "rows_read": 1501}).items()
    (target,) = result.json["targets"]
    assert target.items() >= (counts | {"mode": "create"}).items()
    assert target["name"].endswith("out.csv")


def test_quiet_hides_all_but_errors(dray):
    assert dray("copy", "people.csv", "out.csv", "--quiet").stderr == ""
    assert dray("copy", "people.csv", "out.csv", "-q", status=1).stderr.startswith("error: ")


def test_verbose_says_more(dray):
    plain = dray("copy", "people.csv", "-")
    verbose = dray("copy", "people.csv", "-", "--verbose")
    assert verbose.text == PEOPLE
    assert verbose.stderr.count("\n") > plain.stderr.count("\n")


def test_a_repeated_run_id_is_skipped(dray):
    command = ["copy", "people.csv", "out.csv", "--run-id", "monday", "--json"]
    dray(*command)
    again = dray(*command)
    assert again.json["status"] == "skipped"
    assert "skipped" in again.stderr


def test_a_failure_says_where_what_and_what_to_try(dray):
    Path("out.csv").write_text("old")
    result = dray("copy", "people.csv", "out.csv", "--json", status=1)
    error = result.json["error"]
    assert (result.json["status"], error["code"]) == ("failed", "conflict")
    assert error["where"].endswith("out.csv")
    assert "overwrite" in error["hint"]
    assert result.stderr.endswith("error: {where}: {problem}\n hint: {hint}\n".format(**error))


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ("cpoy a b", "did you mean 'copy'?"),
        ("--quiet copy a b", "flags follow the command"),
        ("copy people.csv", "TO is missing"),
        ("copy a.csv b.csv c.csv", "'c.csv' is one argument too many"),
        ("copy people.csv o.csv --wehre x", "did you mean '--where'?"),
        ("copy people.csv o.csv --dry_run", "did you mean '--dry-run'?"),
        ("copy people.csv o.csv --delimiter ;", "'-r delimiter=...' or '-w delimiter=...'"),
        ("copy people.csv o.csv --limit 1 --limit 2", "--limit is given twice"),
        ("copy people.csv o.csv -r null=a -r null=b", "-r 'null' is given twice"),
        ("copy people.csv o.csv --mode create -w mode=overwrite", "-w 'mode' is given twice"),
        ("copy people.csv o.csv -r header", "-r takes KEY=VALUE"),
        ("copy people.csv o.csv -r delimeter=;", "did you mean 'delimiter'?"),
        ("copy people.csv o.csv --mode overwrit", "did you mean 'overwrite'?"),
        ("copy people.csv o.csv --threads many", "'many' is not a whole number"),
        ("copy people.csv o.csv --quiet=perhaps", "'perhaps' is not true or false"),
        ("copy people.csv o.csv --with prices.csv", "--with takes KEY=VALUE"),
        ("copy people.csv o.csv --set A=1", "dray copy has no flag '--set'"),
        ("copy people.csv -", "cannot both go to stdout"),
        ("show people.csv --rejects bad.jsonl", "dray show has no flag '--rejects'"),
    ],
)
def test_wrong_usage_is_status_2_and_still_json(dray, arguments, expected):
    result = dray(*arguments.split(), "--json", status=2)
    assert expected in result.stderr
    assert result.json.keys() >= COMMON_FIELDS
    assert (result.json["status"], result.json["error"]["code"]) == ("failed", "usage")
    assert os.listdir() == ["people.csv"]


def test_other_wrong_usage_leaves_stdout_empty(dray):
    for arguments, expected in [
        ([], "Usage: dray COMMAND"),
        (["copy", "people.csv", "o.csv", "--where"], "'--where' needs a value"),
        (["copy", "people.csv", ""], "TO is empty"),
    ]:
        result = dray(*arguments, status=2)
        assert expected in result.stderr
        assert result.stdout == b""


def test_flags_may_come_anywhere_and_in_any_form(dray):
    Path("in.txt").write_text("1;2\n-3;4\n")
    flags = ["--read=columns=a int,b int", "-rdelimiter=;", "--where", "-a > 0"]
    assert dray("copy", *flags, "in.txt", "--write", "delimiter==", "-").text == "a=b\n-3=4\n"


def test_an_empty_value_does_not_swallow_the_next_flag(dray):
    result = dray("copy", "people.csv", "out.csv", "--run-id=", "--dry-run", status=None)
    assert os.listdir() == ["people.csv"], result.stderr


@pytest.mark.parametrize("name", ["show", "--json.csv", "-x.csv", "[a,b]", "{}", "++"])
def test_any_name_can_be_an_operand(dray, name):
    assert dray("copy", "--", "people.csv", name).stdout == b""
    assert sorted(n for n in os.listdir() if n[0] not in "._") == sorted([name, "people.csv"])


def test_json_is_valid_where_names_are_not_utf8(dray):
    result = dray("copy", os.fsdecode(b"caf\xe9.csv"), "out.csv", "--json", status=1)
    assert "caf" in json.loads(result.stdout.decode("utf-8"))["error"]["where"]


def test_dry_run_prints_the_plan_and_writes_nothing(dray, mysql):
    command = ["copy", "people.csv", mysql.url("people"), "--dry-run"]
    text = dray(*command).text
    plan = dray(*command, "--json").json
    assert mysql.sql("show tables") == []
    (target,) = plan["targets"]
    assert [column["name"] for column in plan["columns"]] == ["name", "age"]
    assert [(c["from"], c["name"]) for c in target["columns"]] == [("name", "name"), ("age", "age")]
    assert re.search(r"age +-> age +\w*INT", text)
    assert "CREATE TABLE" in text.upper()
    assert "CREATE TABLE" in " ".join(target["statements"]).upper()
    assert f"method: {target['method']}" in text
    assert f"guarantee: {target['guarantee']}" in text
    assert mysql.server.password not in text + json.dumps(plan)


def test_only_a_finished_run_says_that_it_created_a_table(dray, mysql):
    command = ["copy", "people.csv", mysql.url("people")]
    assert "would report: created the table" in dray(*command, "--dry-run").stderr
    assert "created" not in dray(*command, "-r", "columns=name int,age", status=1).stderr
    assert "note: created the table" in dray(*command).stderr


def test_dry_run_writes_nothing_to_a_stdout_target(dray):
    result = dray("copy", "people.csv", "-", "--dry-run")
    assert result.stdout == b""
    assert "source columns:" in result.stderr


def test_show_prints_an_aligned_table(dray):
    Path("in.csv").write_text('name,n,note\n张三丰,1,\nBo,250,""\nNULL,3,"a\tb\nc"\n x,4,\x1b[2J\n')
    assert dray("show", "in.csv", "-r", "columns=name varchar,n int,note varchar").text == (
        "name       n  note\n"
        "VARCHAR  INT  VARCHAR\n"
        "-------  ---  -------\n"
        "张三丰     1  NULL\n"
        'Bo       250  ""\n'
        '"NULL"     3  a\\tb\\nc\n'
        '" x"       4  \\x1B[2J\n'
    )


def test_show_takes_steps_and_a_limit(dray):
    Path("in.csv").write_text("n\n" + "".join(f"{n}\n" for n in range(100)))
    first = dray("show", "in.csv")
    assert first.text.split()[3:] == [str(n) for n in range(20)]
    assert "--limit N shows more" in first.stderr
    assert len(dray("show", "in.csv", "--limit", 70).text.split()[3:]) == 70
    assert dray("show", "in.csv", "--order-by", "n desc", "--limit", 2).text.split()[3:] == [
        "99",
        "98",
    ]


def test_show_as_json_keeps_every_digit(dray):
    Path("in.csv").write_text("n,t\n123456789012345678901234567890,\n")
    shown = dray("show", "in.csv", "-r", "columns=n decimal(30,0),t varchar", "--json").json
    assert shown.keys() >= COMMON_FIELDS
    assert [column["type"] for column in shown["columns"]] == ["DECIMAL(30,0)", "VARCHAR"]
    assert (shown["rows"], shown["more"]) == ([[123456789012345678901234567890, None]], False)


@pytest.mark.parametrize(
    "arguments",
    [
        [SECRET_URL],
        ["help", SECRET_URL],
        ["completion", SECRET_URL],
        ["run", SECRET_URL],
        ["copy", "people.csv", "out.csv", SECRET_URL],
        ["copy", "people.csv", SECRET_URL.replace("mysql", "mysqll")],
        ["copy", "people.csv", "out.csv", "-r", SECRET_URL],
        ["copy", "people.csv", "out.csv", "-r", SECRET_URL + "?a=b"],
        ["copy", "people.csv", "out.csv", "--with", SECRET_URL],
        ["copy", "people.csv", "out.csv", "--threads", SECRET_URL],
        ["copy", "people.csv", "out.csv", "--threads", SECRET_URL.replace("@", "x" * 90 + "@")],
        ["copy", "people.csv", "out.csv", "--mode", SECRET_URL],
        ["copy", "people.csv", "out.csv", f"--to={SECRET_URL}"],
        ["copy", "people.csv", "out.csv", "--password=hunter2"],
        ["copy", "people.csv", "out.csv", "--password", "hunter2"],
        ["copy", "people.csv", "out.csv", "-phunter2"],
        ["copy", "people.csv", "out.csv", "-w", "password=hunter2"],
        ["copy", "people.csv", "out.csv", "jdbc:mysql://db/d?user=u&password=hunter2"],
    ],
)
def test_a_misplaced_password_is_not_echoed(dray, arguments):
    for flags in (["--verbose"], ["--json"]):
        result = dray(*arguments, *flags, status=None)
        assert result.status in (1, 2)
        assert "hunter2" not in result.text + result.stderr


def test_a_full_stdout_fails_show_but_does_not_misreport_a_finished_job(dray):
    def status_of(*arguments):
        with open("/dev/full", "wb") as full, dray.start(*arguments, stdout=full) as process:
            assert b"No space left" in process.communicate()[1]
        return process.returncode

    assert status_of("show", "people.csv") == 1
    assert status_of("copy", "people.csv", "out.csv", "--json") == 0
    assert Path("out.csv").read_text() == PEOPLE


def test_a_closed_pipe_does_not_kill_the_program(dray):
    reader, writer = os.pipe()
    os.close(reader)
    with dray.start("show", "people.csv", stdout=writer) as process:
        os.close(writer)
        process.communicate()
    assert process.returncode == 0


def test_messages_do_not_land_in_a_file_when_stderr_is_closed(dray):
    script = '"$0" copy people.csv out.csv --verbose <&- >&- 2>&-'
    subprocess.run(["sh", "-c", script, dray.program], env=dray.env, check=True)
    assert Path("out.csv").read_text() == PEOPLE
