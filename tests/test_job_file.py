"""dray run."""

import os
from pathlib import Path

import pytest


@pytest.fixture
def run(dray):
    Path("in.csv").write_text("id,name\n1,Ann\n2,NA\n3,Cy\n")

    def run_job(text, *flags, **keywords):
        Path("job.yaml").write_bytes(text.encode())
        return dray("run", "job.yaml", *flags, **keywords)

    return run_job


def test_null_is_a_key_and_lists_are_values(run):
    job = """
        from: {url: in.csv, null: NA, columns: ["id decimal(5,1)", name]}
        select: [name, "coalesce(name, '?') as shown", id]
        order_by:
          - id desc
        to: {url: "-", null: "NULL", header: no}
    """
    assert run(job).text == "Cy,Cy,3.0\nNULL,?,2.0\nAnn,Ann,1.0\n"


def test_a_file_saved_on_windows(run):
    assert run("\ufefffrom: in.csv\r\nto: '-'\r\nlimit: 1\r\n").text == "id,name\n1,Ann\n"


def test_variables_come_from_set_and_then_the_environment(run):
    run("from: in.csv\nto: ${A}-${B}.csv\n", "--set", "A=set", env={"A": "env", "B": "env"})
    assert Path("set-env.csv").exists()


def test_a_value_is_never_parsed_or_filled_again(run):
    name = "a: [b] #c ${B} '\".csv"
    run("from: in.csv\nto: $${A}$A${A}\n# ${UNSET}\n", "--set", f"A={name}")
    assert Path("${A}$A" + name).exists()


def test_an_unused_variable_is_pointed_out(run):
    result = run("from: in.csv\nto: ${DAY}.csv\n", "--set", "DYA=1", env={"DAY": "2"})
    assert "does not use the variable 'DYA'" in result.stderr


def test_flags_override_the_file(run):
    job = """
        from: {url: in.csv, null: Ann}
        to: [{url: a.csv, delimiter: ";"}, b.csv]
        limit: 1
        dry_run: true
    """
    run(job)
    assert not Path("a.csv").exists()
    run(job, "--limit", 2, "-r", "null=NA", "-w", "delimiter=|", "--dry-run=false")
    assert Path("a.csv").read_text() == Path("b.csv").read_text() == "id|name\n1|Ann\n2|\n"


def test_each_target_has_its_own_counts(run):
    result = run("from: in.csv\nto: [a.csv, {url: b.csv, where: id > 2}]\njson: true\n")
    counts = [(t["rows_written"], t["rows_filtered"]) for t in result.json["targets"]]
    assert counts == [(3, 0), (1, 2)]
    assert "b.csv: 1 written, 2 filtered" in result.stderr


def test_with_names_more_sources(run):
    Path("ages.txt").write_text("1;30\n")
    Path("other.txt").write_text("3;50\n")
    Path("towns.csv").write_text("id,town\n1,Aa\n3,Bb\n")
    job = """
        from: in.csv
        with:
          ages: {url: ages.txt, columns: [id, age], delimiter: ";"}
          towns: towns.csv
        sql: select name, age, town from input join ages using (id) join towns using (id)
        to: "-"
    """
    assert run(job).text == "name,age,town\nAnn,30,Aa\n"
    assert run(job, "--with", "ages=other.txt").text == "name,age,town\nCy,50,Bb\n"


START = "from: in.csv\nto: out.csv\n"


@pytest.mark.parametrize(
    ("job", "line", "expected"),
    [
        ("", 1, "this is not a job"),
        ("- a\n", 1, "this is not a job"),
        ("from: in.csv\n", 1, "no 'to'"),
        ("from: in.csv\nto: []\n", 1, "no 'to'"),
        ("to: out.csv\n", 1, "no 'from'"),
        ("form: in.csv\n", 1, "did you mean 'from'?"),
        (START + "group-by: id\n", 3, "did you mean 'group_by'?"),
        (START + "to: b.csv\n", 3, "'to' is given twice"),
        (START + "threads: many\n", 3, "'many' is not a whole number"),
        (START + "json: maybe\n", 3, "'maybe' is not true or false"),
        (START + "where:\n\nlimit: 1\n", 3, "'where' has no value"),
        (START + "where: [a, b]\n", 3, "'where' takes one value"),
        (START + "where: !env W\n", 3, "YAML tag"),
        (START + "where: ${UNSET}\n", 3, "the variable 'UNSET' is not set"),
        (START + "where: ${A:-1}\n", 3, "does not begin a variable"),
        (START + "with: a.csv\n", 3, "'with' is not a map"),
        (START + "---\n" + START, 4, "a second YAML document"),
        (START + "limit: 1: 2\n", 3, "not valid YAML"),
        ("from: {url: ${A}.csv}\n", 1, "single quotes around values that hold ${...}"),
        ("from:\n  url: in.csv\n  null: NULL\n", 3, "put text in quotes"),
        ("from:\n  url: in.csv\n  null: a\n  'null': b\n", 4, "'null' is given twice"),
        ("from:\n  url: in.csv\n  null: [a, b]\n", 3, "'null' takes one value"),
        ("from:\n  url: in.csv\n  delimeter: ;\n", 3, "did you mean 'delimiter'?"),
        ("from: in.csv\nto:\n  - a.csv\n  - mode: create\n", 4, "'to' has no url"),
        ("from: in.csv\nto:\n", 2, "'to' has no url"),
        ("from: in.csv\nto: mysqll://u:hunter2@db/d/t\n", 2, "did you mean 'mysql://'?"),
        (START + "threads: mysql://u:hunter2@db/d/t\n", 3, "is not a whole number"),
        pytest.param("from: " + "[" * 100_000, 1, "not valid YAML", id="deep"),
        ("from: &a {url: *a}\n", 1, "'url' takes one value"),
    ],
)
def test_errors_name_the_file_and_line(run, job, line, expected):
    result = run(job, status=2)
    assert result.stderr.startswith(f"error: job.yaml:{line}: ")
    assert expected in result.stderr
    assert "hunter2" not in result.stderr
    assert sorted(os.listdir()) == ["in.csv", "job.yaml"]


def test_a_missing_or_endless_job_file(dray):
    assert "job.yaml: cannot open" in dray("run", "job.yaml", status=1).stderr
    assert "at most 4 MiB" in dray("run", "/dev/zero", status=2).stderr
