"""JSON Lines through the command, with Python's json as the independent reader."""

import gzip
import json
import random
from decimal import Decimal
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from support.text import reading, refusal, rejects, save

FILLER = '{"a":1}\n' * 40_000  # More than the sample.


def exact(value):
    """Tells true from 1, which Python's == does not."""
    if isinstance(value, dict):
        return {key: exact(member) for key, member in value.items()}
    if isinstance(value, list):
        return [exact(element) for element in value]
    return ("boolean", value) if isinstance(value, bool) else value


def records(text):
    lines = [line for line in text.split("\n") if line.strip()]
    return [json.loads(line, parse_float=Decimal) for line in lines]


def present(text):
    return [{k: exact(v) for k, v in row.items() if v is not None} for row in records(text)]


def types(dray, source, *options):
    shown = dray("show", source, "--json", *reading(options)).json
    return {column["name"]: column["type"] for column in shown["columns"]}


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        (["1", "-9007199254740993", "null"], "BIGINT"),
        (["1", "18446744073709551615"], "BIGINT UNSIGNED"),
        (["0.10", "90071992547409.93"], "DECIMAL(18,2)"),
        (["9" * 35 + "." + "9" * 30], "DECIMAL(65,30)"),
        (["1e-7", "0.30000000000000004"], "DOUBLE"),
        (["1e999", "0.5"], "JSON"),
        (["9" * 80], "JSON"),
        (["true", "false"], "BOOLEAN"),
        (['"007"', '"12"', '"2024-03-01"', '""'], "VARCHAR"),
        (["1", '"1"', "true"], "JSON"),
        (['{"k":"汉\\"😀","n":9007199254740993}', "[1, [2.50]]", "{}"], "JSON"),
    ],
)
def test_values_keep_their_kind_and_digits(dray, values, expected):
    text = "".join(f'{{"v":{value}}}\n' for value in values)
    assert types(dray, save("in.jsonl", text)) == {"v": expected}
    assert present(dray("copy", "in.jsonl", "-").text) == present(text)


def test_json_null_and_sql_null_stay_apart(dray):
    text = '{"id":1,"j":{"a":1}}\n{"id":2,"j":null}\n{"id":3}\n'
    assert dray("copy", save("in.jsonl", text), "-").text == text
    assert records(dray("copy", "in.jsonl", "-", "--where", "j is null").text) == [{"id": 3}]


@pytest.mark.parametrize(
    "late", ['{"b":"new"}', '{"a":0.25}', '{"a":"x"}', '{"a":18446744073709551615}', '{"a":[]}']
)
def test_a_late_key_or_kind_is_kept(dray, late):
    text = FILLER + late + "\n"
    dray("copy", save("in.jsonl", text), "out.jsonl")
    assert present(Path("out.jsonl").read_text()) == present(text)
    piped = dray("copy", "-", "-", "-r", "format=jsonl", stdin=text.encode())
    assert piped.stdout == Path("out.jsonl").read_bytes()


def test_keys_unite_over_files(dray):
    Path("in").mkdir()
    save("in/0.jsonl", "\n")
    save("in/1.jsonl", '{"a":1}\n')
    save("in/2.jsonl.gz", gzip.compress(b'{"b":"x","a":-0.5}\n'))
    save("in/3.ndjson", '{"c":true}')
    dray("copy", "in/", "out.parquet")
    assert pq.read_table("out.parquet").to_pydict() == {
        "a": [1, Decimal("-0.5"), None],
        "b": [None, "x", None],
        "c": [None, None, True],
    }


def test_columns_picks_and_types_keys(dray):
    save(
        "in.jsonl",
        '{"x":0,"ID":"7","at":"01/02/2024 09:00","tags":[1,2],"n":1.5}\n'
        '{"id":1.5,"at":"never"}\n{"id":8,"n":"a"}\n',
    )
    columns = "columns=id int, at timestamptz, tags int[], n varchar"
    options = reading([columns, "date_format=%d/%m/%Y", "time_zone=Asia/Tokyo"])
    result = dray("copy", "in.jsonl", "-", *options, "--rejects", "bad.jsonl")
    assert records(result.text) == [
        {"id": 7, "at": "2024-02-01 00:00:00+00:00", "tags": [1, 2], "n": "1.5"},
        {"id": 8, "at": None, "tags": None, "n": "a"},
    ]
    assert [(bad["line"], bad["column"]) for bad in rejects()] == [(2, "id")]


BAD_LINES = {
    '{"a":1': "not JSON",
    '{"a":1,}': "not JSON",
    '{"a":[1,}': "not JSON",
    '{"a":NaN}': "no number",
    '{"a":01}': "no number",
    '{"a":"\\ud800"}': "surrogate",
    '{"a":1} {"a":2}': "more follows",
    "[1]": "not a JSON object",
    '{"a":1,"\\u0061":2}': "repeated",
    '{"z":1,"z":2}': "repeated",
}


@pytest.mark.parametrize("split", [1, 7, 50, "1MiB"])
def test_bad_lines_are_rejected_with_line_and_record_at_any_split_size(dray, split):
    save("in.jsonl", "\ufeff" + "".join(f'{{"a":5}}\r\n \r\n{bad}\r\n' for bad in BAD_LINES))
    dray("copy", "in.jsonl", "out.jsonl", "--rejects", "bad.jsonl", "--split-size", split)
    assert records(Path("out.jsonl").read_text()) == [{"a": 5}] * len(BAD_LINES)
    assert [(bad["line"], bad["record"]) for bad in rejects()] == [
        (3 * i + 3, line) for i, line in enumerate(BAD_LINES)
    ]
    for bad in rejects():
        assert BAD_LINES[bad["record"]] in bad["reason"]


def is_record(line):
    def refuse(word):
        raise ValueError(word)

    try:
        return isinstance(json.loads(line, parse_constant=refuse), dict)
    except ValueError:
        return False


def test_damaged_lines_are_judged_as_python_judges_them(dray):
    whole = '{"a":[-10.5e+3,{"b":[true,null,[]],"c":{}},"x\\n\\"y"],"d":0}'
    chance = random.Random(1)
    lines = [whole]
    for _ in range(20_000):
        line = list(whole)
        for _ in range(chance.randint(1, 3)):
            at = chance.randrange(len(line))
            line[at : at + chance.randint(0, 2)] = chance.choice(["", *'{}[]",:\\ \t0-.eu\0'])
        lines.append("".join(line))
    flags = ["--rejects", "bad.jsonl", "--max-rejects", len(lines)]
    result = dray("copy", save("in.jsonl", "\n".join(lines)), "-", *flags)
    assert [bad["record"] for bad in rejects()] == [line for line in lines if not is_record(line)]
    assert present(result.text) == present("\n".join(filter(is_record, lines)))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ('[{"a":1},{"a":2}]', "one JSON array"),
        ('[\n{"a":1},\n{"a":2}\n]\n', "one JSON array"),
        ('{\n  "a": 1\n}\n', "pretty-printed"),
        ("a,b\n1,2\n", "not a JSON object"),
        ('{"a":1}\r{"a":2}\r', "CR alone"),
        ("{}\n{}\n", "no keys"),
        (b'{"a":"caf\xe9"}\n', "encoding"),
        ('{"a":' + "[" * 100_000 + "]" * 100_000 + "}", "limit of 256"),
        (json.dumps({f"k{i}": 0 for i in range(16_385)}), "more keys"),
        ("".join(f'{{"k{i}":0}}\n' for i in range(50_000)), "more keys"),
    ],
    ids=lambda value: repr(value[:20]),
)
def test_refusals_name_the_cause(dray, content, cause):
    assert cause in json.dumps(refusal(dray, save("in.json", content)))


def test_a_record_past_the_limit_is_refused(dray):
    save("in.jsonl", '{"a":"' + "x" * (40 << 20) + '"}\n')
    assert refusal(dray, "in.jsonl", flags=["--memory", "64MiB"])["code"] == "limit"


@pytest.mark.parametrize(
    ("encoding", "options"), [("utf-16", []), ("cp1252", ["encoding=windows-1252"])]
)
def test_encodings(dray, encoding, options):
    save("in.jsonl", '{"é":"€"}\n'.encode(encoding))
    assert dray("copy", "in.jsonl", "-", *reading(options)).text == '{"é":"€"}\n'


def test_the_writer_refuses_what_json_cannot_hold(dray):
    table = {
        "x": [1.5, float("nan"), 0.0, 0.0],
        "b": [b"\0\\\n", b"", b"\xff", None],
        "l": [[{"f": 1.0}], None, [], [{"f": float("inf")}]],
    }
    pq.write_table(pa.table(table), "in.parquet")
    dray("copy", "in.parquet", "out.jsonl", "--rejects", "bad.jsonl")
    assert records(Path("out.jsonl").read_text()) == [{"x": 1.5, "b": "\0\\\n", "l": [{"f": 1}]}]
    assert [(bad["line"], bad["column"]) for bad in rejects()] == [(2, "x"), (3, "b"), (4, "l")]


def test_a_document_of_several_lines_is_written_on_one(dray):
    save("in.csv", 'j\n"[1,\r\n 2]"\n')
    result = dray("copy", "in.csv", "-", "-r", "columns=j json", "-w", "format=jsonl")
    assert records(result.text) == [{"j": [1, 2]}]


SCALARS = [
    st.booleans(),
    st.integers(),
    st.floats(allow_nan=False, allow_infinity=False),
    st.text(),
]
DOCUMENTS = st.recursive(
    st.one_of(st.none(), *SCALARS),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(), inner, max_size=3),
    max_leaves=6,
)
KEYS = dict(zip(["a", "A", 'q"\n', "汉", ""], [*SCALARS, DOCUMENTS], strict=True))
RECORDS = st.lists(st.fixed_dictionaries({"id": st.integers()}, optional=KEYS), min_size=1)


@settings(derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
@given(RECORDS, st.booleans(), st.integers(1, 300))
def test_any_records_survive_any_split(dray, rows, escaped, split):
    text = "\n".join(json.dumps(row, ensure_ascii=escaped) for row in rows)
    result = dray("copy", save("in.jsonl", text), "-", "--split-size", split)
    assert present(result.text) == present(text)


MIXED = '{"id":1,"v":"abc"}\n{"id":2,"v":7}\n{"id":3,"v":null}\n{"id":4,"v":["x"]}\n'


@pytest.mark.parametrize(
    ("column", "expected"),
    [
        ("varchar(20)", ["abc", "7", None, '["x"]']),
        ("blob", [b"abc", b"7", None, b'["x"]']),
        ("json", ['"abc"', "7", "null", '["x"]']),
    ],
)
def test_a_mixed_key_is_plain_text_unless_its_target_is_json(dray, mysql, column, expected):
    mysql.sql(f"create table t (id int primary key, V {column})")
    dray("copy", save("in.jsonl", MIXED), mysql.url())
    assert [row[1] for row in mysql.rows()] == expected


@pytest.mark.parametrize(("usual", "late"), [("abc", 7), (7, "abc")])
def test_a_late_value_of_another_kind_leaves_earlier_text_alone(dray, mysql, usual, late):
    mysql.sql("create table t (v varchar(20))")
    lines = [json.dumps({"v": value}) + "\n" for value in [usual] * 30_000 + [late]]
    dray("copy", save("in.jsonl", "".join(lines)), mysql.url())
    counts = mysql.sql("select v, count(*) from t group by v")
    assert dict(counts) == {str(usual): 30_000, str(late): 1}


STEPS = [[], ["--select", "id, v as w"], ["--sql", "select id, v as w from input order by id"]]


@pytest.mark.parametrize("steps", STEPS)
def test_a_mixed_key_is_plain_text_in_a_text_file(dray, steps):
    dray("copy", save("in.jsonl", MIXED), "out.csv", "-w", "header=false", *steps)
    assert Path("out.csv").read_text() == '1,abc\n2,7\n3,\n4,"[""x""]"\n'


def test_each_target_takes_a_mixed_key_in_its_own_way(dray):
    save("in.jsonl", MIXED)
    dray("run", save("job.yaml", "from: in.jsonl\nto: [out.jsonl, out.tsv]"))
    assert Path("out.jsonl").read_text() == MIXED
    assert Path("out.tsv").read_text().splitlines()[1:4] == ["1\tabc", "2\t7", "3\t"]


@pytest.mark.parametrize(
    "numbers", [["1.50", "1.5", "2"], ["1.50", "1e3"], ["1"] * 40_000 + ["1.0"]]
)
def test_numbers_keep_their_spelling_as_text(dray, mysql, numbers):
    save("in.jsonl", "".join(f'{{"v":{number}}}\n' for number in numbers))
    mysql.sql("create table t (id serial, v varchar(20))")
    dray("copy", "in.jsonl", mysql.url())
    assert [row[0] for row in mysql.sql("select v from t order by id")] == numbers
    dray("copy", "in.jsonl", "out.csv", "--where", "v > 0")
    assert Path("out.csv").read_text().split() == ["v", *numbers]


@pytest.mark.parametrize("source", ["-", "events.log"])
def test_it_is_known_by_its_first_bytes(dray, source):
    content = b'{"a":1}\n{"a":2}\n'
    save("events.log", content)
    dray("copy", source, "out.parquet", stdin=content)
    assert pq.read_table("out.parquet").to_pydict() == {"a": [1, 2]}


@pytest.mark.parametrize("content", ['{ "a": 1 }\n', '\ufeff{"a":1}\n', '\n{"a":1}\n', '[{"a":1}]'])
def test_other_json_is_not_taken_for_delimited_text(dray, content):
    source = save("events", content)
    assert "-r format=jsonl" in str(refusal(dray, source))
    assert list(types(dray, source, "format=csv")) == ["column1"]
