"""verify between files. The damage is done without dray."""

import gzip
import json
import os
import random
from collections import Counter
from decimal import Decimal
from pathlib import Path

import pyarrow as pa
import pytest
from pyarrow import orc
from support import folders, tables
from support.loads import write_csv, written
from support.verdicts import copied, counts, differences, verify

FORMATS = ["csv", "tsv", "jsonl", "parquet", "arrow", "orc"]
PEOPLE = "id,name,paid\n1,Ann,1.50\n2,Bo,2.25\n3,Cy,\n"


def save(rows, path):
    """Rows of an integer and two texts, which need no quotes."""
    names = ["id", "a", "b"]
    records = [dict(zip(names, row, strict=True)) for row in rows]
    suffix = Path(path).suffix
    if suffix == ".jsonl":
        Path(path).write_text("".join(json.dumps(record) + "\n" for record in records))
    elif suffix in (".csv", ".tsv"):
        delimiter = "," if suffix == ".csv" else "\t"
        text = [[{None: "", "": '""'}.get(value, str(value)) for value in row] for row in rows]
        Path(path).write_text("".join(delimiter.join(row) + "\n" for row in [names, *text]))
    else:
        schema = pa.schema(zip(names, [pa.int64(), pa.string(), pa.string()], strict=True))
        table = pa.Table.from_pylist(records, schema)
        orc.write_table(table, path) if suffix == ".orc" else tables.write(table, path, 700)
    return path


@pytest.mark.parametrize("target", FORMATS)
@pytest.mark.parametrize("source", FORMATS)
def test_every_pair_of_formats(dray, source, target):
    rows = [(n, f"name{n}", [None, "", "x"][n % 3]) for n in range(50)]
    job = [save(rows, f"in.{source}"), f"out.{target}"]
    assert copied(dray, *job)["rows_found"] == 50

    save([(7, "Name7", ""), *rows[:7], *rows[8:20], *rows[21:], rows[30]], job[1])
    assert differences(dray, *job) == {"missing": 2, "extra": 1, "repeated": 1}


@pytest.mark.parametrize("target", FORMATS)
def test_every_type(dray, target):
    samples = tables.SAMPLES
    if target == "jsonl":  # It has no NaN, and no bytes.
        samples = [each for each in samples if each[0] not in (pa.float32(), pa.float64())]
        samples = [each for each in samples if each[0] != pa.binary()]
    tables.write(tables.table_of(samples, 60), "in.arrow")
    # ORC refuses some moments just before 1970.
    tolerance = ["--rejects", "bad.jsonl", "--max-rejects", 30] if target == "orc" else []
    copied(dray, "in.arrow", f"out.{target}", *tolerance)


def test_every_type_in_hive(dray):
    tables.write(tables.table_of(tables.SAMPLES, 60), "in.arrow")
    job = ["in.arrow", "out/", *written(format="hive", escape="\\"), "--rejects", "bad.jsonl"]
    assert copied(dray, *job, "--max-rejects", 50)["rows_found"] >= 10


@pytest.mark.parametrize("select", ["id, name", "name", "name as value, id as n", "id as key"])
def test_sequence_files(dray, select):
    folders.write({"in.csv": PEOPLE, "other.csv": PEOPLE.replace("2,Bo", "7,Al")})
    copied(dray, "in.csv", "out.seq", "--select", select)
    found = differences(dray, "other.csv", "out.seq", "--select", select)
    assert found == {"missing": 1, "extra": 1}


def test_a_change_in_any_type_is_noticed(dray):
    """Every value of a type differs from every other, and from NULL."""
    ours, theirs = {}, {}
    for number, (kind, values) in enumerate(tables.SAMPLES):
        distinct = list({repr(value): value for value in [*values, None]}.values())
        for shift in range(1, len(distinct)):
            ours[f"c{number}_{shift}"] = (kind, distinct, 0)
            theirs[f"c{number}_{shift}"] = (kind, distinct, shift)

    def table(columns, base):
        """Row n has other values in column n alone."""
        arrays = {"id": pa.array(range(len(columns)))}
        for at, (name, (kind, values, shift)) in enumerate(columns.items()):
            picks = [base + (shift if row == at else 0) for row in range(len(columns))]
            arrays[name] = pa.array([values[pick % len(values)] for pick in picks], kind)
        return pa.table(arrays)

    for base in range(3):
        tables.write(table(ours, base), "in.arrow")
        tables.write(table(theirs, base), "out.arrow")
        found = verify(dray, "in.arrow", "out.arrow", "--key", "id", "--examples", 1000)
        assert [each["columns"] for each in found["differences"]] == [[name] for name in ours]


@pytest.mark.parametrize("seed", range(4))
def test_one_changed_dropped_or_repeated_row_is_always_noticed(dray, seed):
    chance = random.Random(seed)

    def value():
        return chance.choice([None, "", "a", "ab", "a" * chance.randrange(70), "é😀", "0"])

    for _ in range(12):
        rows = [
            (chance.randrange(30), value(), value()) for _ in range(chance.choice([2, 40, 3000]))
        ]
        rows.append((99, "anchor", "anchor"))
        job = [save(rows, f"in.{chance.choice(FORMATS)}"), f"out.{chance.choice(FORMATS)}"]
        flags = ["--split-size", chance.choice([200, 1 << 20]), "--threads", chance.choice([1, 3])]
        held = chance.sample(rows, len(rows))
        save(held, job[1])
        assert differences(dray, *job, *flags) == {}

        (n, a, b), (m, c, d) = held[:2]
        held[:2] = chance.choice(
            [
                [(m, c, d)],
                [(n, a, b), (n, a, b), (m, c, d)],
                [(n, a, b), (n, a, b)],  # The count stays.
                [(n + 1, a, b), (m, c, d)],
                [(n, "" if a is None else None, b), (m, c, d)],
                [(n, (a or "") + "a", (b or "a")[1:]), (m, c, d)],
                [(n, b, a), (m, c, d)],
                [(n, a, d), (m, c, b)],  # Every column keeps its values.
            ]
        )
        save(held, job[1])
        lost, gained = Counter(rows) - Counter(held), Counter(held) - Counter(rows)
        expected = Counter(missing=lost.total())
        for row, surplus in gained.items():
            expected["repeated" if row in rows else "extra"] += surplus
        assert differences(dray, *job, *flags) == +expected
        assert differences(dray, *job, *flags, "--subset") == +Counter(missing=lost.total())


def test_rows_that_cancel_in_a_xor(dray):
    folders.write({"in.csv": "n\n1\n1\n3\n", "out.csv": "n\n2\n2\n3\n"})
    assert differences(dray, "in.csv", "out.csv") == {"missing": 2, "extra": 2}


def test_the_report_names_rows_with_file_and_line(dray):
    held = 'id,name,paid\n3,Cy,\n4,"D\x1bi",0\n1,Ann ,1.5\n3,Cy,\n5,Ed\n'
    folders.write({"in.csv": PEOPLE, "out.csv": held})
    result = dray("verify", "in.csv", "out.csv", "--key", "id", status=3)
    assert result.text.splitlines()[:4] == [
        "missing at in.csv:3: id='2', name='Bo', paid='2.25'",
        "changed at in.csv:2 and out.csv:4: id='1': name is 'Ann ', not 'Ann',"
        " paid is '1.5', not '1.50'",
        "extra at out.csv:3: id='4', name='D\\x1Bi', paid='0'",
        "repeated at out.csv:5: id='3', name='Cy', paid=NULL (1 in the job, 2 in the target)",
    ]
    assert result.text.splitlines()[4].startswith("unreadable at out.csv:6: ")
    counted = "1 missing, 1 changed, 1 extra, 1 repeated, 1 unreadable; 3 rows expected, 5 found"
    assert result.stderr.splitlines()[-1].startswith("different, in ")
    assert result.stderr.endswith(counted + "\n")

    report = dray("verify", "in.csv", "out.csv", "--key", "id", "--json", status=3).json
    assert (report["status"], report["error"], report["rows_read"]) == ("failed", None, 3)
    change = report["targets"][0]["differences"][1]
    assert (change["kind"], change["columns"]) == ("changed", ["name", "paid"])
    assert change["target"] == {
        "source": "out.csv",
        "line": 4,
        "copies": 1,
        "row": {"id": "1", "name": "Ann ", "paid": "1.5"},
    }


def test_an_equal_target_prints_only_its_verdict(dray):
    folders.write({"in.csv": PEOPLE, "out.csv": PEOPLE})
    result = dray("verify", "in.csv", "out.csv")
    assert result.stdout == b""
    assert result.stderr.splitlines()[-1].startswith("equal, in ")
    assert dray("verify", "in.csv", "out.csv", "--quiet").stderr == ""
    assert dray("verify", "in.csv", "out.csv", "--json").json["status"] == "done"


def test_long_values_show_where_they_differ(dray):
    write_csv("id,text", [(1, "x" * 5000 + "old" + "y" * 5000)], "in.csv")
    write_csv("id,text", [(1, "x" * 5000 + "new" + "y" * 5000)], "out.csv")
    text = dray("verify", "in.csv", "out.csv", "--key", "id", status=3).text
    assert "xxnewyy" in text
    assert "xxoldyy" in text
    assert len(text) < 600


def test_counts_cover_all_rows_and_examples_the_first(dray):
    rows = 60_000
    write_csv("id,n", [(n, n) for n in range(rows)], "in.csv")
    write_csv("id,n", [(n, n + 1) for n in reversed(range(rows))], "out.csv")
    found = verify(dray, "in.csv", "out.csv", "--key", "id", "--examples", 3, "--memory", "16MiB")
    assert counts(found) == {"changed": rows}
    lines = [(each["job"]["line"], each["target"]["line"]) for each in found["differences"]]
    assert lines == [(2, rows + 1), (3, rows), (4, rows - 1)]


@pytest.mark.parametrize(
    ("text", "held", "equal"),
    [
        ("1.5", pa.array([Decimal("1.50")]), True),
        ("1.5", pa.array([Decimal("1.51")]), False),
        ("1.5", pa.array(["1.50"]), False),
        ("007", pa.array([7]), True),
        ("0.1", pa.array([0.1], pa.float32()), True),
        ("2024/3/1", pa.array([19783], pa.date32()), True),
        ("a", pa.array(["A"]), False),
        ("a", pa.array(["a "]), False),
        ("", pa.array([None], pa.string()), False),
        ('{"b":1.0,"a":["\\u00e9"]}', pa.array(['{"a": ["é"], "b": 1}'], pa.json_()), True),
        ("[1e2,0.50,-0,1e-30]", pa.array(["[100,5e-1,0,0.1e-29]"], pa.json_()), True),
        ("[9007199254740993]", pa.array(["[9007199254740992]"], pa.json_()), False),
        ("[10]", pa.array(["[1]"], pa.json_()), False),
        ("[1,2]", pa.array(["[2,1]"], pa.json_()), False),
        ('["1"]', pa.array(["[1]"], pa.json_()), False),
        ('["a b"]', pa.array(['["ab"]'], pa.json_()), False),
        ("null", pa.array([None], pa.json_()), False),
    ],
)
def test_values_compare_as_the_target_holds_them(dray, text, held, equal):
    write_csv("v", [(text,)], "in.csv")
    tables.write(pa.table({"v": held}), "out.parquet")
    assert verify(dray, "in.csv", "out.parquet", "-r", "header=true")["equal"] is equal


def test_a_text_target_is_read_as_the_jobs_types(dray):
    tables.write(pa.table({"v": [Decimal("1.50"), Decimal("2.00")]}), "in.parquet")
    folders.write({"same.csv": "other,v\nx,1.5\ny,2\n", "rounded.csv": "v\n1.501\n2\n"})
    assert differences(dray, "in.parquet", "same.csv") == {}
    assert differences(dray, "in.parquet", "rounded.csv") == {"missing": 1, "unreadable": 1}


def test_a_spelling_that_shows_late(dray):
    write_csv("id,day", [*((n, None) for n in range(3000)), (1, "01/02/2024"), (2, "31/12/2024")])
    copied(dray, next(Path().glob("*.csv")), "out.parquet")


AWKWARD = [
    ("id", "a;b|c", "note"),
    ("# x", " padded ", "NA"),
    (None, None, None),
    ("1", "two\nlines", 'q"é'),
    ("2", "", "\\N"),
]


@pytest.mark.parametrize(
    ("target", "options"),
    [
        ("out.csv", {}),
        ("out.csv", {"header": "false"}),
        ("out.txt", {"delimiter": "||", "null": "NA", "line_end": "crlf"}),
        ("out.csv", {"null": ""}),
        ("out.csv", {"quote": "", "escape": "\\", "null": "\\N"}),
        ("out.csv", {"encoding": "utf-16"}),
        ("out.csv", {"encoding": "utf-8-sig"}),
        ("out.csv", {"encoding": "windows-1252"}),
        ("out.csv", {"replace_delimiters": "_", "delimiter": ";"}),
        ("out/", {"format": "hive", "escape": "\\"}),
        ("out/", {"format": "hive", "delimiter": ";", "replace_delimiters": ".", "null": ""}),
        ("out.txt", {"format": "hive", "escape": "\\", "header": "true"}),
        ("out/", {"compression": "snappy"}),
        ("out.tsv.gz", {}),
        ("out.dat", {"compression": "zstd"}),
        ("out.dat", {"format": "parquet", "compression": "zstd"}),
        ("out[1].csv", {}),
        ("out/", {}),
        ("out/", {"header": "true", "compression": "gzip"}),
        ("out/", {"format": "jsonl"}),
        ("day=1/out/", {"format": "parquet"}),
    ],
)
def test_write_options_say_how_to_read_back(dray, target, options):
    job = [target, "-r", "header=true", *written(**options)]
    copied(dray, write_csv("id,name,note", AWKWARD), *job)
    assert differences(dray, write_csv("id,name,note", AWKWARD[1:]), *job) == {"extra": 1}
    other = write_csv("id,name,note", [*AWKWARD, AWKWARD[2]])
    assert differences(dray, other, *job) == {"missing": 1}


def test_times_in_a_zone_and_bytes(dray):
    seen = pa.array([0, 10**15], pa.timestamp("us", "UTC"))
    tables.write(pa.table({"seen": seen, "data": [b"\xff\x00", b"\n"]}), "in.parquet")
    copied(dray, "in.parquet", "out.csv", "-w", "time_zone=Asia/Shanghai")
    copied(dray, "in.parquet", "parts/", "-w", "format=tsv")


def test_lines(dray):
    folders.write({"in.log": b"a\n\n\xff\n"})
    job = ["in.log", "out.log.gz", "-r", "format=lines"]
    copied(dray, *job)
    Path("out.log.gz").write_bytes(gzip.compress(b"a\n\xff\n"))
    assert differences(dray, *job) == {"missing": 1}


def test_a_row_in_the_wrong_routed_file(dray):
    folders.write({"in.csv": PEOPLE})
    job = ["in.csv", "out/", "-w", "route=if(id = 1, 'one.csv', 'other.csv')"]
    copied(dray, *job)
    folders.write({"out/one.csv": "1,Ann,1.50\n2,Bo,2.25\n", "out/other.csv": "3,Cy,\n"})
    [moved] = verify(dray, *job, "--key", "id")["differences"]
    assert (moved["columns"], moved["target"]["row"]["route"]) == (["route"], "one.csv")


@pytest.mark.parametrize("kind", ["csv", "hive", "jsonl", "parquet"])
def test_partitions(dray, kind):
    def job(rows, *more):
        options = written(format=kind, partition_by="day,shop")
        return [write_csv("day,n,shop", rows), "out/", *options, *more]

    rows = [("2024/3/1", 1, "a/b"), ("2024/3/1", 2, None), ("2024/3/2", 3, "c")]
    copied(dray, *job(rows))
    assert differences(dray, *job(rows[:2])) == {"extra": 1}
    assert differences(dray, *job([*rows[:2], ("2024/3/1", 3, "c")])) == {"missing": 1, "extra": 1}

    # Only the partitions that an overwrite replaces are read.
    [other] = Path("out").glob("*/shop=c/part*")
    other.write_bytes(other.read_bytes() + b"\xff")
    assert verify(dray, *job(rows[:2], "--mode", "overwrite"))["rows_found"] == 2
    wrong = job([("2024/3/1", 7, "a/b"), ("2025/1/1", 8, "new")], "--mode", "overwrite")
    assert differences(dray, *wrong) == {"missing": 2, "extra": 1}
    assert differences(dray, *job([("2025/1/1", 8, "new")], "--mode", "overwrite")) == {
        "missing": 1
    }
    copied(dray, *wrong)


def test_appends_need_subset(dray):
    folders.write({"in.csv": PEOPLE, "more.csv": "paid,name,id\n9,Di,4\n"})
    copied(dray, "in.csv", "out/", "--mode", "append")
    job = ["more.csv", "out/", "--mode", "append"]
    dray("copy", *job)
    assert differences(dray, *job) == {"extra": 3}
    assert "--subset" in dray("verify", *job, status=3).stderr
    assert "1 row among the target's 4" in dray("verify", *job, "--subset").stderr


@pytest.mark.parametrize(
    "steps",
    [
        ["--where", "id > 1", "--select", "name, paid * 2 as twice"],
        ["--order-by", "name desc", "--limit", "2"],
        ["--group-by", "1", "--select", "id % 2 as odd, count(*) as n"],
        ["--sql", "from input join other using (id)", "--with", "other=other.csv"],
        ["-w", "where=id <> 2"],
    ],
)
def test_steps(dray, steps):
    folders.write({"in.csv": PEOPLE, "other.csv": "id,city\n1,Oslo\n3,Rome\n"})
    assert copied(dray, "in.csv", "out.csv", *steps)["rows_expected"] == 2
    Path("out.csv").write_text("".join(Path("out.csv").read_text().splitlines(True)[:-1]))
    assert differences(dray, "in.csv", "out.csv", *steps) == {"missing": 1}


def test_a_row_is_traced_through_a_sort(dray):
    folders.write({"in.csv": PEOPLE, "out.csv": PEOPLE.replace("1,Ann,1.50\n", "")})
    [lost] = verify(dray, "in.csv", "out.csv", "--order-by", "name desc")["differences"]
    assert (lost["job"]["source"], lost["job"]["line"]) == ("in.csv", 2)


def test_a_job_whose_rows_vary_is_judged_on_one_reading(dray):
    folders.write({"in.csv": PEOPLE})
    job = ["in.csv", "out.csv", "--select", "id, uuid()::varchar as token"]
    dray("copy", *job)
    assert differences(dray, *job, "--key", "id") == {"changed": 3}


def test_a_job_file_with_several_targets(dray):
    job = "from: ${IN}\nto: [all.parquet, {url: few.csv, where: id > 1}]\nrun_id: nightly\n"
    folders.write({"in.csv": PEOPLE, "job.yaml": job})
    words = ["job.yaml", "--set", "IN=in.csv"]
    dray("run", *words)
    before = folders.tree()
    dray("verify", *words)
    folders.write({"few.csv": PEOPLE})
    report = dray("verify", *words, "--json", status=3).json
    assert [counts(target) for target in report["targets"]] == [{}, {"extra": 1}]
    assert dray("verify", *words, status=3).text.startswith(os.path.abspath("few.csv: extra at"))
    assert folders.tree() == before


def test_stdin(dray):
    folders.write({"out.csv": PEOPLE})
    assert differences(dray, "-", "out.csv", "-r", "header=true", stdin=PEOPLE.encode()) == {}
    more = (PEOPLE + "4,Di,\n").encode()
    assert differences(dray, "-", "out.csv", "-r", "header=true", stdin=more) == {"missing": 1}


def test_rejected_rows_differ_unless_the_job_tolerates_them(dray):
    folders.write({"in.csv": PEOPLE + "4,Di\n5,Ed😀,1\n"})
    job = ["in.csv", "out.csv", "-w", "encoding=latin1"]
    tolerant = [*job, "--rejects", "bad.jsonl"]
    assert counts(copied(dray, *tolerant)) == {"rejected": 2}
    rejects = Path("bad.jsonl").stat()
    assert "apart from 2 rejected" in dray("verify", *tolerant).stderr
    assert Path("bad.jsonl").stat().st_mtime_ns == rejects.st_mtime_ns

    assert differences(dray, *tolerant, "--max-rejects", 1) == {"rejected": 2}
    found = verify(dray, *job)["differences"]
    assert [(each["job"]["line"], each["columns"]) for each in found] == [(5, []), (6, ["name"])]


def test_empty_sides(dray):
    folders.write({"in.csv": PEOPLE, "none.csv": "", "head.csv": "id,name,paid\n"})
    for target in ("a.csv", "b.parquet", "c.jsonl", "d/"):
        copied(dray, "head.csv", target)
        assert differences(dray, "in.csv", target) == {"missing": 3}
    assert differences(dray, "none.csv", "a.csv") == {}
    assert sum(differences(dray, "none.csv", "in.csv").values()) == 3


@pytest.mark.parametrize(
    ("words", "status", "message"),
    [
        (["in.csv"], 2, "TO is missing"),
        (["in.csv", "-"], 2, "a stream cannot be read back"),
        (["in.csv", "in.csv", "--key", "idd"], 2, "did you mean 'id'?"),
        (["in.csv", "in.csv", "-w", "delimeter=;"], 2, "did you mean 'delimiter'?"),
        (["in.csv", "in.csv", "--examples", "1001"], 2, "at most 1000"),
        (["in.csv", "gone.csv"], 1, "the target does not exist"),
        (["in.csv", "narrow.csv"], 1, "the target has no column 'paid'"),
        (["in.csv", "cut.csv.gz"], 1, "cut.csv.gz"),
    ],
)
def test_what_cannot_be_compared(dray, words, status, message):
    cut = gzip.compress(PEOPLE.encode())[:-6]
    folders.write({"in.csv": PEOPLE, "narrow.csv": "id,name\n1,Ann\n", "cut.csv.gz": cut})
    result = dray("verify", *words, "--json", status=status)
    assert message in result.stderr
    assert result.json["status"] == "failed"
    assert result.json.get("equal") is None
