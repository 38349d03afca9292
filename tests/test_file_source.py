"""Reading paths, globs, folders, pipes and compressed files."""

import bz2
import csv
import gzip
import io
import json
import os
import resource
import threading
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import zstandard
from support.folders import write

CODECS = {"gz": gzip.compress, "bz2": bz2.compress, "zst": zstandard.compress}
PEOPLE = b"id,name\n1,Ann\n2,Bo\n"
ROWS = [["id", "name"], ["1", "Ann"], ["2", "Bo"]]


def read(dray, source, *args, **run):
    text = dray("copy", source, "-", "-w", "format=csv", *args, **run).text
    return list(csv.reader(io.StringIO(text)))


def ids(dray, source, *args):
    return [int(row[0]) for row in read(dray, source, *args)[1:]]


def refusal(dray, source, *args, status=1):
    messages = dray("copy", source, "refused.csv", *args, status=status).stderr
    assert not Path("refused.csv").exists()
    return messages


def numbered(names):
    write({name: f"id,name\n{number},x\n" for name, number in names.items()})


def parquet(**columns):
    buffer = io.BytesIO()
    pq.write_table(pa.table(columns), buffer)
    return buffer.getvalue()


def many_lines(count):
    return "".join(f"{i},{i * 7919 % 10007:x}\n" for i in range(count)).encode()


def test_file_urls(dray):
    write({"a b.csv": PEOPLE, "c%20d.csv": PEOPLE})
    here = Path.cwd()
    urls = [(here / "a b.csv").as_uri(), f"file://localhost{here}/a b.csv"]
    for url in [*urls, f"FILE://{here}/c%20d.csv"]:
        assert read(dray, url) == ROWS
    assert "three slashes" in refusal(dray, "file://data/a.csv", status=2)


def test_globs(dray):
    numbered({"a/1.csv": 1, "a/2.csv": 2, "a/_3.csv": 3, "b/4.csv": 4, "b/c/5.csv": 5, "6.txt": 6})
    assert ids(dray, "a/*.csv") == [1, 2]
    assert ids(dray, "*/[14].cs?") == [1, 4]
    assert ids(dray, "[ab]") == [1, 2, 4, 5]
    assert ids(dray, "**/*.csv") == [1, 2, 4, 5]
    assert ids(dray, "b/**/*") == [4, 5]
    assert ids(dray, "a/_*") == [3]
    assert ids(dray, Path.cwd() / "b/*.csv") == [4]


def test_a_name_that_holds_glob_characters_is_that_file(dray):
    numbered({"a[1].csv": 1, "a1.csv": 2, "d[x]/3.csv": 3, "dx/4.csv": 4})
    assert ids(dray, "a[1].csv") == [1]
    assert ids(dray, "d[x]/*.csv") == [3]


def test_a_folder_is_read_in_order_without_hidden_names(dray):
    numbered({"d/b.csv": 3, "d/a/z.csv": 2, "d/A.csv": 1, "else/x.csv": 4})
    write({"d/_SUCCESS": "no", "d/.b.csv.crc": "no", "d/_temporary/0/part": "no"})
    os.symlink("../else", "d/link")
    os.symlink("..", "d/a/loop")
    assert ids(dray, "d") == ids(dray, "d/") == [1, 2, 3, 4]


def test_a_hidden_name_is_read_when_it_is_named(dray):
    numbered({"_d/1.csv": 1, ".2.csv": 2})
    assert (ids(dray, "_d"), ids(dray, ".2.csv")) == ([1], [2])


def test_nothing_to_read_is_an_error(dray):
    write({"people.csv": PEOPLE, "d/_hidden": ""})
    assert "did you mean 'people.csv'" in refusal(dray, "poeple.csv")
    assert "no file matches" in refusal(dray, "*.tsv")
    assert "no file matches" in refusal(dray, "missing/*.tsv")
    assert "no file to read" in refusal(dray, "d")


def test_an_entry_that_cannot_be_read_is_never_skipped(dray):
    numbered({"a/1.csv": 1, "b/1.csv": 1})
    os.symlink("gone", "a/2.csv")
    os.mkfifo("b/2.csv")
    assert "a/2.csv: this link leads nowhere" in refusal(dray, "a")
    assert "b/2.csv: a pipe" in refusal(dray, "b/*")


@pytest.mark.parametrize(
    "folder", ["base_0000005", "delta_0000001_0000001_0000", "delete_delta_0000002_0000002"]
)
def test_a_hive_acid_table_is_refused(dray, folder):
    numbered({f"t/day=1/{folder}/bucket_00000": 1, "plain/base_20240101/1.csv": 1})
    assert "ACID" in refusal(dray, "t")
    assert "ACID" in refusal(dray, "t/*/*")
    assert "ACID" in refusal(dray, f"t/day=1/{folder}")
    assert "ACID" in refusal(dray, f"t/day=1/{folder}/bucket_00000")
    assert ids(dray, "plain") == [1]


def test_an_acid_table_with_large_write_numbers_is_known_by_its_files(dray):
    numbered({"t/delta_1234567_1234567_0000/bucket_00000": 1})
    assert "ACID" in refusal(dray, "t")


def test_partition_folders_become_columns(dray):
    numbered({"t/day=01/at=a%2Fb%3D%/1.csv": 1, "t/DAY=02/at=__HIVE_DEFAULT_PARTITION__/2.csv": 2})
    dray("copy", "t/", "out.parquet")
    assert pq.read_table("out.parquet").sort_by("id").to_pydict() == {
        "id": [1, 2],
        "name": ["x", "x"],
        "DAY": ["01", "02"],
        "at": ["a/b=%", None],
    }
    assert read(dray, "t/day=01", "--select", "day") == [["day"], ["01"]]
    assert read(dray, "t/day=01/*/1.csv")[0] == ["id", "name", "day", "at"]


def test_only_the_folders_in_the_url_give_columns(dray, monkeypatch):
    numbered({"run=1/x=y.csv": 1, "run=1/a=b/other": 2})
    monkeypatch.chdir("run=1")
    assert read(dray, "x=y.csv")[0] == read(dray, "a=b/../x=y.csv")[0] == ["id", "name"]


def test_a_column_in_the_files_wins_over_its_folder(dray):
    numbered({"t/name=y/1.csv": 1})
    result = dray("copy", "t", "-")
    assert result.text == "id,name\n1,x\n"
    assert "from the files" in result.stderr


def test_files_must_agree_on_their_partitions(dray):
    numbered({"t/day=1/1.csv": 1, "t/stray.csv": 2})
    assert "t/stray.csv: it lacks the partition folder 'day'" in refusal(dray, "t")


@pytest.mark.parametrize("split", ["1MiB", "8"])
def test_files_agree_by_name_in_any_order_and_case(dray, split):
    write({"d/1.csv": "id,name\n1,Ann\n", "d/2.csv": "NAME,Id\nBo,2\n"})
    assert read(dray, "d", "--split-size", split) == ROWS
    assert read(dray, "d", "--split-size", split, "--select", "name") == [row[1:] for row in ROWS]


@pytest.mark.parametrize("split", ["1MiB", "8"])
@pytest.mark.parametrize(
    ("other", "message"),
    [("id,nom\n3,Cy\n", "lacks the column 'name'"), ("id,name,age\n3,Cy,4\n", "column 'age'")],
)
def test_files_with_other_columns_are_refused(dray, other, message, split):
    write({"d/1.csv": PEOPLE, "d/2.csv": other})
    messages = refusal(dray, "d", "--split-size", split)
    assert "d/2.csv" in messages
    assert message in messages


def test_a_later_file_of_another_type_converts_without_loss_or_is_rejected(dray):
    first = parquet(id=pa.array([1], pa.int32()))
    write({"d/1.parquet": first, "d/2.parquet": parquet(id=[2, 2**40, 3])})
    assert ids(dray, "d", "--rejects", "bad.jsonl") == [1, 2, 3]
    reject = json.loads(Path("bad.jsonl").read_text())
    assert (reject["source"], reject["line"], reject["column"]) == ("d/2.parquet", 2, "id")
    assert str(2**40) in reject["reason"]


def test_zero_byte_files_hold_no_rows_and_break_no_detection(dray):
    noise = {"t/_SUCCESS": "", "t/.x.crc": "no", "t/_temporary/0/part": "no", "t/000001_0": ""}
    write(noise | {"t/000002_0": parquet(id=[1, 2, 3]), "t/9.csv.gz": "", "t/9.parquet": ""})
    assert ids(dray, "t") == [1, 2, 3]
    os.remove("t/000002_0")
    for number, source in enumerate(["t", "t/9.parquet", "t/9.csv.gz", "-"]):
        for target in (f"{number}.csv", f"{number}.parquet", f"{number}.jsonl", f"{number}/"):
            assert dray("copy", source, target, "--json").json["rows_read"] == 0
        assert Path(f"{number}.csv").read_bytes() == b""
        assert pq.read_table(f"{number}.parquet").num_rows == 0


def test_a_compressed_empty_file_says_nothing_of_the_others(dray):
    write({"d/0.csv.gz": gzip.compress(b""), "d/1.csv": PEOPLE, "d/2.csv.gz": gzip.compress(b"")})
    assert read(dray, "d") == read(dray, "d", "-r", "columns=id,name") == ROWS


def test_the_format_comes_from_the_option_the_extension_or_the_magic(dray):
    table = parquet(id=[1, 2], name=["Ann", "Bo"])
    write(
        {"A.TSV": PEOPLE.replace(b",", b"\t"), "data": table, "b.parquet.gz": gzip.compress(table)}
    )
    write({"c.csv": '{"id":1,"name":"Ann"}\n{"id":2,"name":"Bo"}\n', "d.dat": PEOPLE})
    for source in ("A.TSV", "data", "b.parquet.gz", "d.dat"):
        assert read(dray, source) == ROWS
    assert read(dray, "c.csv", "-r", "format=jsonl") == ROWS
    assert read(dray, "-", stdin=table) == ROWS
    assert "did you mean 'parquet'" in refusal(dray, "data", "-r", "format=parqet", status=2)
    assert "format parquet" in refusal(dray, "data", "-r", "delimiter=;", status=2)


@pytest.mark.parametrize("split", ["1MiB", "8"])
def test_a_field_that_only_a_later_file_has_is_kept(dray, split):
    write({"d/1.jsonl": '{"a":1}\n', "d/2.jsonl.gz": gzip.compress(b'{"b":"x"}\n')})
    write({"d/3.jsonl": '{"a":2.5,"c":true}\n'})
    dray("copy", "d", "out.parquet", "--split-size", split)
    assert pq.read_table("out.parquet").to_pydict() == {
        "a": [1, None, 2.5],
        "b": [None, "x", None],
        "c": [None, None, True],
    }


@pytest.mark.parametrize("codec", CODECS)
def test_compressed_input_is_known_by_its_bytes_and_may_be_joined(dray, codec):
    text = many_lines(100_000)
    packed = b"".join(CODECS[codec](part) for part in (text[:777], b"", text[777:]))
    write({f"a.csv.{codec}": packed, "bare": packed + bytes(100)})
    for source in (f"a.csv.{codec}", "bare", "-"):
        stdin = packed if source == "-" else b""
        assert dray("copy", source, "-", "-w", "header=false", stdin=stdin).stdout == text


def test_gzip_headers_may_lie_across_reads(dray):
    buffer = io.BytesIO()
    for _ in range(700):
        with gzip.GzipFile("n" * 250, "wb", fileobj=buffer) as member:
            member.write(b"line\n")
    write({"a.gz": buffer.getvalue()})
    assert dray("copy", "a.gz", "-", "-r", "format=lines").stdout == b"line\n" * 700


@pytest.mark.parametrize("codec", CODECS)
def test_cut_or_damaged_compressed_input_is_refused(dray, codec):
    checked = CODECS | {"zst": zstandard.ZstdCompressor(write_checksum=True).compress}
    packed = checked[codec](many_lines(20_000))
    flipped = bytearray(packed)
    flipped[len(packed) // 2] ^= 1
    cuts = [packed[:size] for size in (3, 12, len(packed) // 2, len(packed) - 1)]
    for bad in [*cuts, flipped, packed + b"more", packed + packed[:1], b"1,plain\n"]:
        write({f"a.{codec}": bad})
        assert f"a.{codec}: cannot read the" in refusal(dray, f"a.{codec}", "-r", "format=lines")


def test_the_compression_option_overrules_the_name(dray):
    write({"a.csv.gz": PEOPLE, "b.csv": "BZh9,name\n"})
    assert read(dray, "a.csv.gz", "-r", "compression=none") == ROWS
    assert read(dray, "b.csv") == [["BZh9", "name"]]


def test_pipes_are_read_by_any_name(dray):
    assert read(dray, "-", stdin=PEOPLE) == read(dray, "/dev/stdin", stdin=PEOPLE) == ROWS
    reader, writer = os.pipe()
    with dray.start("copy", f"/dev/fd/{reader}", "-", pass_fds=[reader]) as job:
        os.close(reader)
        with open(writer, "wb") as pipe:
            pipe.write(PEOPLE)
        assert job.communicate()[0] == PEOPLE
    os.mkfifo("fifo.csv.gz")
    feeder = threading.Thread(
        target=write, args=[{"fifo.csv.gz": gzip.compress(PEOPLE)}], daemon=True
    )
    feeder.start()
    assert read(dray, "fifo.csv.gz") == ROWS


def test_a_pipe_is_streamed_without_scratch_space(dray):
    text = many_lines(400_000)
    args = ["copy", "-", "-", "-w", "header=false"]
    limit = (0, 0)  # No file may grow.
    with dray.start(
        *args, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, limit)
    ) as job:
        assert job.communicate(text)[0] == text


def test_a_file_that_claims_to_be_empty_is_read_all_the_same(dray):
    assert os.path.getsize("/proc/self/comm") == 0
    assert dray("copy", "/proc/self/comm", "-", "-r", "format=lines").text == "dray\n"


def test_a_rejected_row_is_found_in_its_own_file(dray):
    rows = many_lines(5000).splitlines(keepends=True)
    bad = b"".join([*rows[:4000], b"oops,x\n", *rows[4000:]])
    write({"d/1.txt": many_lines(10), "d/2.txt.gz": gzip.compress(bad), "d/3.txt": bad})
    args = ["-r", "columns=id int, name", "--split-size", "4096", "--rejects", "bad.jsonl"]
    assert ids(dray, "d", *args) == [*range(10), *range(5000), *range(5000)]
    rejects = map(json.loads, Path("bad.jsonl").read_text().splitlines())
    assert [(reject["source"], reject["line"], reject["record"]) for reject in rejects] == [
        ("d/2.txt.gz", 4001, "oops,x"),
        ("d/3.txt", 4001, "oops,x"),
    ]


@pytest.mark.parametrize("count", [1000, pytest.param(50_000, marks=pytest.mark.long)])
def test_many_files_need_few_descriptors(dray, count):
    for i in range(count):
        name, text = f"d/{i // 100:03}/{i:05}.csv", f"id,name\n{i},x\n".encode()
        write({name: text} if i % 2 else {f"{name}.gz": gzip.compress(text)})

    def limit():
        resource.setrlimit(resource.RLIMIT_NOFILE, (32, 32))

    with dray.start("copy", "d", "-", "--threads", "4", preexec_fn=limit) as job:
        assert job.communicate()[0].decode().split()[1:] == [f"{i},x" for i in range(count)]


@pytest.mark.parametrize(
    ("source", "rejects"),
    [
        ("g*.csv", "g2.csv"),
        ("g*.csv", "soft"),
        ("g*.csv", "hard"),
        ("d", "g2.csv"),
        ("-", "g2.csv"),
    ],
)
def test_rejects_never_replace_a_file_of_the_input(dray, source, rejects):
    write({"g1.csv": "id\n1\n", "g2.csv": "id\n2\n", "d/a.csv": "id\n3\n"})
    Path("soft").symlink_to("g2.csv")
    Path("hard").hardlink_to("g2.csv")
    Path("d/b.csv").symlink_to("../g2.csv")
    with (
        Path("g2.csv").open() as stdin,
        dray.start("copy", source, "o.csv", "--rejects", rejects, stdin=stdin) as process,
    ):
        assert b"is part of the input" in process.communicate()[1]
    assert process.returncode == 2
    assert Path("g2.csv").read_text() == "id\n2\n"
