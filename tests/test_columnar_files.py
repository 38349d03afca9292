"""Parquet, ORC and Arrow as files and streams: splits, codecs, damage, limits and memory."""

import gzip
import io
import random
import subprocess
import sys
from pathlib import Path

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyarrow.parquet import encryption
from support.tables import SAMPLES, numbered, read, table_of, write

FORMS = ["in.parquet", "in.orc", "in.arrow", "in.feather"]


def assert_equal(path, expected):
    assert read(path).equals(expected)


@pytest.mark.parametrize("source", FORMS)
@pytest.mark.parametrize(("batch_rows", "threads"), [(997, 3), (400_000, 1)])
def test_every_row_of_every_split_arrives_in_order(dray, source, batch_rows, threads):
    table = numbered(400_000)
    dray("copy", write(table, source, batch_rows), "out.parquet", "--threads", threads)
    assert_equal("out.parquet", table)
    assert pq.read_metadata("out.parquet").num_row_groups > 1
    assert duckdb.sql("from 'out.parquet'").to_arrow_table().equals(table)
    dray("copy", "out.parquet", "out.arrow")
    assert_equal("out.arrow", table)


def test_a_dictionary_is_used_where_values_repeat(dray):
    table = numbered(50_000)
    half_unique = [i if i % 3 else 0 for i in range(50_000)]
    table = table.append_column("half", pa.array(half_unique))
    dray("copy", write(table, "in.arrow"), "out.parquet")
    assert_equal("out.parquet", table)
    group = pq.read_metadata("out.parquet").row_group(0)
    chunks = [group.column(i) for i in range(group.num_columns)]
    assert [chunk.path_in_schema for chunk in chunks if chunk.has_dictionary_page] == [
        "few",
        "runs",
    ]


@pytest.mark.parametrize(
    ("codec", "stored"),
    [
        (None, "SNAPPY"),
        ("none", "UNCOMPRESSED"),
        ("gzip", "GZIP"),
        ("zstd", "ZSTD"),
        ("lz4", "LZ4_RAW"),
    ],
)
def test_parquet_codecs(dray, codec, stored):
    table = numbered(5000)
    options = ["-w", f"compression={codec}"] if codec else []
    dray("copy", write(table, "in.arrow"), "out.parquet", *options)
    assert_equal("out.parquet", table)
    assert duckdb.sql("from 'out.parquet'").to_arrow_table().equals(table)
    codecs = duckdb.sql("select distinct compression from parquet_metadata('out.parquet')")
    assert codecs.fetchall() == [(stored,)]


@pytest.mark.parametrize("source", FORMS[2:])
@pytest.mark.parametrize("codec", ["zstd", "lz4"])
def test_arrow_codecs(dray, source, codec):
    table = numbered(5000)
    write(table, source, 1000, compression=codec)
    dray("copy", source, "plain.arrow")
    dray("copy", source, "out.arrow", "-w", f"compression={codec}")
    assert_equal("out.arrow", table)
    assert Path("out.arrow").stat().st_size < 0.8 * Path("plain.arrow").stat().st_size


@pytest.mark.parametrize(
    ("target", "codec"), [("out.parquet", "bzip2"), ("out.orc", "bzip2"), ("out.arrow", "gzip")]
)
def test_a_codec_that_the_format_lacks_is_refused(dray, target, codec):
    write(numbered(1), "in.arrow")
    assert "zstd" in dray("copy", "in.arrow", target, "-w", f"compression={codec}", status=2).stderr


@pytest.mark.parametrize("source", FORMS)
def test_pipes_and_files_without_extension_are_known_by_their_first_bytes(dray, source):
    table = numbered(3000)
    data = Path(write(table, source, 100)).read_bytes()
    Path("000000_0").write_bytes(data)
    Path("packed.gz").write_bytes(gzip.compress(data, 1))
    for name in ("-", "000000_0", "packed.gz"):
        output = dray("copy", name, "-", "-w", "format=arrow", stdin=data).stdout
        assert pa.ipc.open_stream(output).read_all().equals(table)
    output = dray("copy", source, "-", "-w", "format=parquet").stdout
    assert pq.read_table(io.BytesIO(output)).equals(table)


def test_a_stream_passes_through_without_a_scratch_file(dray):
    table = numbered(100_000)
    data = Path(write(table, "in.arrow", 1000)).read_bytes()
    limited = ["/bin/sh", "-c", 'ulimit -f 0; exec "$0" copy - -', dray.program]
    done = subprocess.run(limited, input=data, env=dray.env, capture_output=True, check=True)
    assert pa.ipc.open_stream(done.stdout).read_all().equals(table)


@pytest.mark.parametrize("piped", [False, True])
@pytest.mark.parametrize("legacy", [False, True])
def test_dictionaries_that_grow_and_are_replaced_hold_across_splits(dray, piped, legacy):
    words = [["a"], ["a", "b"], ["a", "b", "c"], ["x"], ["x", "y"], ["x", "y"], ["z"]]
    constant = pa.DictionaryArray.from_arrays([0] * 50, ["k"])
    batches = [
        pa.record_batch(
            [pa.DictionaryArray.from_arrays([i % len(each) for i in range(50)], each), constant],
            ["word", "constant"],
        )
        for each in words
    ]
    table = pa.Table.from_batches(batches)
    write(table, "in.arrow", emit_dictionary_deltas=True, use_legacy_format=legacy)
    options = ["--split-size", "64", "-r", "format=arrow"]
    data = Path("in.arrow").read_bytes()
    dray("copy", "-" if piped else "in.arrow", "out.arrow", *options, stdin=data)
    assert read("out.arrow").to_pylist() == table.to_pylist()


@pytest.mark.parametrize("source", FORMS)
def test_columns_picks_by_name_and_converts(dray, source):
    table = numbered(20)
    write(table, source)
    dray("copy", source, "a.arrow", "-r", "columns=LIST, few varchar, id smallint")
    few = table["few"].cast(pa.string())
    assert_equal(
        "a.arrow", pa.table({"list": table["list"], "few": few, "id": table["id"].cast("int16")})
    )
    assert dray("copy", source, "-", "-w", "format=csv", "--select", "count(*) n").text == "n\n20\n"
    assert "'hash'" in dray("copy", source, "b.arrow", "-r", "columns=hsah", status=2).stderr
    assert "hash" in dray("copy", source, "b.arrow", "-r", "columns=hash int", status=1).stderr


def test_columns_that_a_job_does_not_use_are_not_read(dray):
    path = Path(write(numbered(1000), "in.parquet"))
    chunk = pq.read_metadata(path).row_group(0).column(1)
    data = bytearray(path.read_bytes())
    data[chunk.dictionary_page_offset : chunk.data_page_offset] = bytes(
        chunk.data_page_offset - chunk.dictionary_page_offset
    )
    path.write_bytes(data)
    assert "damaged" in dray("copy", path, "out.csv", status=1).stderr
    dray("copy", path, "out.csv", "--select", "sum(id) as total")
    assert Path("out.csv").read_text() == "total\n499500\n"


def test_names_that_differ_only_in_case_must_be_picked(dray):
    write(pa.table({"id": [1], "ID": [2]}), "in.parquet")
    assert "more than one column" in dray("copy", "in.parquet", "out.arrow", status=1).stderr
    dray("copy", "in.parquet", "out.arrow", "-r", "columns=ID")
    assert read("out.arrow").to_pydict() == {"ID": [2]}


@pytest.mark.parametrize("source", FORMS[:2])
def test_a_folder_as_hadoop_leaves_it(dray, source):
    Path("in/_temporary/0").mkdir(parents=True)
    table = numbered(3)
    Path(write(table, source)).rename("in/000002_0")
    for name, content in [
        ("000001_0", ""),
        ("_SUCCESS", ""),
        (".x.crc", "x"),
        ("_temporary/0/p", "x"),
    ]:
        Path("in", name).write_text(content)
    dray("copy", "in", "out.parquet")
    assert_equal("out.parquet", table)
    Path("in/000002_0").unlink()
    for target in ("none.parquet", "none.orc", "none.arrow"):
        assert dray("copy", "in", target, "--json").json["rows_written"] == 0
        assert read(target).num_rows == 0
        assert dray("copy", target, f"{target}.csv", "--json").json["rows_read"] == 0
        assert Path(f"{target}.csv").read_text() == ""
    assert duckdb.sql("from 'none.parquet'").fetchall() == []


def assert_refused(dray, source, data, piped=False):
    Path(source).write_bytes(data)
    failure = dray("copy", "-" if piped else source, "out.arrow", stdin=data, status=1).stderr
    assert "is cut, damaged or not" in failure
    assert not Path("out.arrow").exists()
    return failure


@pytest.mark.parametrize("source", FORMS)
def test_a_cut_file_is_refused(dray, source):
    data = Path(write(numbered(300), source, 100)).read_bytes()
    for size in (7, 50, len(data) // 2, len(data) - 8, len(data) - 1):
        assert source in assert_refused(dray, source, data[:size])


@pytest.mark.parametrize("piped", [False, True])
def test_a_stream_must_end_at_its_marker(dray, piped):
    data = Path(write(numbered(300), "in.arrow", 100)).read_bytes()
    assert "without its end marker" in assert_refused(dray, "in.arrow", data[:-8], piped)
    assert "inside a message" in assert_refused(dray, "in.arrow", data[:-100], piped)
    assert "follow" in assert_refused(dray, "in.arrow", data + data, piped)


def test_a_changed_byte_in_our_parquet_is_noticed(dray):
    dray("copy", write(numbered(300), "in.arrow"), "in.parquet", "-w", "compression=none")
    data = bytearray(Path("in.parquet").read_bytes())
    data[500] ^= 1
    assert "checksum" in assert_refused(dray, "in.parquet", data)


@pytest.mark.parametrize("source", FORMS)
@pytest.mark.parametrize("tries", [12, pytest.param(600, marks=pytest.mark.long)])
def test_random_damage_gives_rows_or_an_error_that_names_the_file(dray, source, tries):
    options = {"compression": "none"} if source == "in.parquet" else {}
    if source == "in.orc":  # pyarrow cannot write all of the types.
        dray("copy", write(table_of(SAMPLES, 30), "all.arrow"), source, "-w", "compression=none")
    else:
        write(table_of(SAMPLES, 30), source, 20, **options)
    whole = Path(source).read_bytes()
    chance = random.Random(tries)
    for _ in range(tries):
        data = bytearray(whole)
        for _ in range(3):
            data[chance.randrange(8, len(data))] = chance.choice([0, 1, 0x7F, 0x80, 0xFF])
        Path(source).write_bytes(data)
        result = dray("copy", source, "out.arrow", "--mode", "overwrite", status=None)
        if result.status == 0:
            read("out.arrow")
        else:
            assert (result.status, source in result.stderr) == (1, True), result.stderr


def nested(depth):
    array = pa.array([7, None])
    for _ in range(depth):
        array = pa.StructArray.from_arrays([array], ["a"])
    return pa.table({"deep": array})


def test_nesting_limits(dray):
    dray("copy", write(nested(63), "63.parquet"), "63.arrow")
    assert_equal("63.arrow", nested(63))
    write(nested(64), "64.parquet", store_schema=False)
    assert "63 deep" in dray("copy", "64.parquet", "64.arrow", status=1).stderr
    dray("copy", write(nested(256), "256.parquet", store_schema=False), "out.parquet")
    dray("copy", "out.parquet", "out.orc")
    dray("copy", "out.orc", "out.jsonl")
    assert Path("out.jsonl").read_text().split()[0] == '{"deep":' + '{"a":' * 256 + "7" + "}" * 257
    write(nested(257), "257.parquet", store_schema=False)
    assert "256 deep" in dray("copy", "257.parquet", "257.jsonl", status=1).stderr
    assert "256 deep" in dray("show", write(nested(257), "257.orc"), status=1).stderr


def test_a_schema_too_deep_for_the_stack_is_refused(dray):
    """Written by hand in Thrift: a root, 2^18 - 3 groups and a leaf, as no library can."""
    elements = b"\x48\x01r\x15\x02\0" + b"\x35\x02\x18\x01a\x15\x02\0" * (2**18 - 3)
    elements += b"\x15\x02\x25\x02\x18\x01a\0"
    footer = b"\x15\x02\x19\xfc\xff\xff\x0f" + elements + b"\x16\0\x19\x0c\0"
    Path("in.parquet").write_bytes(b"PAR1" + footer + len(footer).to_bytes(4, "little") + b"PAR1")
    assert "256 deep" in dray("show", "in.parquet", status=1).stderr


@pytest.mark.parametrize("source", ["in.parquet", "in.arrow"])
def test_column_limit(dray, source):
    table = pa.table({f"c{i}": pa.array([i]) for i in range(16385)})
    write(table, source)
    assert "16384" in dray("copy", source, "out.parquet", status=1).stderr
    dray("copy", source, "out.parquet", "-r", "columns=c16384")
    assert read("out.parquet").to_pydict() == {"c16384": [16384]}


def peak_mebibytes(dray, *arguments):
    """From a small process, since a child's peak begins at its parent's."""
    script = (
        "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True);"
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss >> 10)"
    )
    command = [sys.executable, "-c", script, dray.program, *arguments]
    return int(subprocess.check_output(command, env=dray.env))


@pytest.mark.memory
@pytest.mark.parametrize("source", FORMS[:3])
@pytest.mark.parametrize("in_lists", [False, True])
def test_memory_holds_where_a_small_file_stands_for_huge_values(dray, source, in_lists):
    indices = pa.array([0] * 100_000 + [1] * 1000, pa.int32())
    text = pa.DictionaryArray.from_arrays(indices, ["", "x" * 500_000])
    column = pa.ListArray.from_arrays(range(len(text) + 1), text) if in_lists else text
    options = {"store_schema": False} if source == "in.parquet" else {}
    table = pa.table({"id": range(len(text)), "text": column})
    if source == "in.orc":  # pyarrow cannot write it from a dictionary.
        copy = ["copy", write(table, "in.arrow"), source, "--memory", "256MiB"]
        assert peak_mebibytes(dray, *copy) <= 256
    else:
        write(table, source, **options)
    assert peak_mebibytes(dray, "copy", source, "out.parquet", "--memory", "256MiB") <= 256
    length = "strlen(text[1])" if in_lists else "strlen(text)"
    found = duckdb.sql(f"select count(distinct id), sum({length}) from 'out.parquet'").fetchall()
    assert found == [(101_000, 500_000_000)]


@pytest.mark.memory
def test_memory_holds_where_many_columns_grow_at_once(dray):
    indices = pa.array([0] * 2000 + [1] * 100, pa.int32())
    text = pa.DictionaryArray.from_arrays(indices, ["", "x" * 10_000])
    write(pa.table({f"c{i}": text for i in range(400)}), "in.parquet", store_schema=False)
    assert peak_mebibytes(dray, "copy", "in.parquet", "out.parquet", "--memory", "256MiB") <= 256
    found = duckdb.sql("select count(*), sum(strlen(c399)) from 'out.parquet'").fetchall()
    assert found == [(2100, 1_000_000)]


@pytest.mark.parametrize("source", FORMS)
@pytest.mark.parametrize("in_a_list", [False, True])
def test_what_memory_cannot_hold_is_refused(dray, source, in_a_list):
    if in_a_list:
        texts = pa.DictionaryArray.from_arrays([0] * 50, ["x" * 10**6])
        column = pa.ListArray.from_arrays([0, 50], texts)
    else:
        column = pa.array(["x" * 50 * 10**6])
    if source == "in.orc":
        dray("copy", write(pa.table({"text": column}), "in.arrow"), source, "--memory", "2GiB")
    else:
        write(pa.table({"text": column}), source, compression="lz4")
    failure = dray("copy", source, "out.arrow", "--memory", "128MiB", status=1).stderr
    assert "raise --memory" in failure
    assert ("a row of" if in_a_list else "a block") in failure
    dray("copy", source, "out.arrow", "--memory", "2GiB")
    assert read("out.arrow")["text"].to_pylist() == column.to_pylist()


@pytest.mark.parametrize("plain_footer", [False, True])
def test_encrypted_parquet_is_refused(dray, plain_footer):
    class Keys(encryption.KmsClient):
        def wrap_key(self, key, _master):
            return key.hex()

    wanted = encryption.EncryptionConfiguration(
        "footer", column_keys={"key": ["hash"]}, plaintext_footer=plain_footer
    )
    factory = encryption.CryptoFactory(lambda _settings: Keys())
    properties = factory.file_encryption_properties(encryption.KmsConnectionConfig(), wanted)
    Path(write(numbered(3), "in.parquet", encryption_properties=properties)).rename("000000_0")
    assert "is encrypted" in dray("copy", "000000_0", "out.csv", status=1).stderr
    if plain_footer:
        dray("copy", "000000_0", "out.csv", "-r", "columns=id")
        assert Path("out.csv").read_text() == "id\n0\n1\n2\n"
