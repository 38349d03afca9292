"""Hadoop's snappy, lz4 and deflate framings, against other implementations."""

import random
import struct
import zlib
from pathlib import Path

import pyarrow as pa
import pytest
from support.folders import data_files
from support.hadoop_files import EXTENSIONS, block, compress, decompress, int32
from support.text import refusal, save

CODECS = ["snappy", "lz4", "deflate"]
LINES = ["-r", "format=lines"]
SHORT = b"".join(b"line %d\n" % number for number in range(12))


def noise(size):
    """Half of it does not compress."""
    half = random.Random(1).randbytes(size // 2).replace(b"\r", b"\n")
    return b"x" + half + b"\n" + b"the same again\n" * (size // 30)


def read(dray, name, *flags):
    return dray("copy", name, "-", *LINES, *flags).stdout


@pytest.mark.parametrize("codec", CODECS)
@pytest.mark.parametrize("plain", [b"", SHORT, noise(3_000_000)], ids=["empty", "short", "long"])
def test_both_ways(dray, codec, plain):
    dray("copy", save("in.txt", plain), f"out.txt.{codec}", *LINES)
    assert decompress(codec, Path(f"out.txt.{codec}").read_bytes()) == plain
    assert read(dray, f"out.txt.{codec}") == plain
    assert read(dray, save(f"theirs.{codec}", compress(codec, plain))) == plain


@pytest.mark.parametrize("codec", EXTENSIONS)
def test_parts_have_hadoops_extensions(dray, codec):
    dray("copy", save("in.txt", SHORT), "out/", *LINES, "-w", f"compression={codec}")
    assert [part.name for part in data_files("out")] == [f"part-00000.{EXTENSIONS[codec]}"]
    assert read(dray, "out/") == SHORT


@pytest.mark.parametrize("codec", CODECS)
def test_a_pipe_is_known_by_its_first_bytes(dray, codec):
    packed = dray("copy", "-", "-", *LINES, "-w", f"compression={codec}", stdin=SHORT).stdout
    assert decompress(codec, packed) == SHORT
    assert dray("copy", "-", "-", *LINES, stdin=packed).stdout == SHORT


def test_the_extension_decides_between_snappy_and_lz4(dray):
    plain = b"abcd\n" * 4 + b"a line that makes it 92 bytes long".ljust(71, b".") + b"\n"
    packed = compress("lz4", plain)
    assert packed[8] == len(plain)  # As a chunk of snappy would begin.
    assert read(dray, save("in.lz4", packed)) == plain


@pytest.mark.parametrize("encoding", ["utf-16-be", "utf-32-be"])
@pytest.mark.parametrize("mark", ["", "\ufeff"])
def test_wide_text_is_not_taken_for_blocks(dray, encoding, mark):
    save("in.txt", (mark + "za\n" * 9).encode(encoding))
    assert read(dray, "in.txt", "-r", f"encoding={encoding[:6]}be") == b"za\n" * 9


@pytest.mark.parametrize("codec", CODECS)
def test_joined_files(dray, codec):
    """An empty one among them is where Hadoop would stop."""
    pieces = [b"%d\n" % number * (number % 40) for number in range(30_000, 36_000)]
    joined = b"".join(compress(codec, piece) for piece in pieces)
    assert read(dray, save(f"in.{codec}", joined)) == b"".join(pieces)


@pytest.mark.parametrize("codec", CODECS)
@pytest.mark.parametrize("step", [5, pytest.param(1, marks=pytest.mark.long)])
def test_a_cut_file_fails(dray, codec, step):
    whole = block(codec, SHORT[:40], SHORT[40:]) if codec != "deflate" else compress(codec, SHORT)
    for size in [*range(1, len(whole), step), len(whole) - 1]:
        error = refusal(dray, save(f"in.{codec}", whole[:size]), "format=lines")
        assert "cut short" in str(error), size


@pytest.mark.parametrize("codec", ["snappy", "lz4"])
@pytest.mark.parametrize("offset", [0, 4])
@pytest.mark.parametrize("length", [-5, 1, 2**31 - 1])
def test_a_wrong_length_fails(dray, codec, offset, length):
    whole = compress(codec, SHORT)
    damaged = whole + whole[:offset] + int32(length) + whole[offset + 4 :]
    error = refusal(dray, save(f"in.{codec}", damaged), "format=lines")
    assert f"cannot read the {codec} data" in str(error)


def test_a_wrong_deflate_sum_fails(dray):
    damaged = zlib.compress(SHORT)[:-4] + int32(7)
    assert "checksum" in str(refusal(dray, save("in.deflate", damaged), "format=lines"))


@pytest.mark.parametrize("name", ["in.lz4", "in.txt"])
def test_lz4_frames_are_read(dray, name):
    plain = noise(500_000)
    frame = pa.compress(plain, "lz4", asbytes=True)
    assert read(dray, save(name, frame * 2)) == plain * 2
    assert "cut short" in str(refusal(dray, save(name, frame[:-3]), "format=lines"))


RAW_SNAPPY = pa.compress(SHORT, "snappy", asbytes=True)
RAW_LZ4 = pa.compress(SHORT, "lz4_raw", asbytes=True)


@pytest.mark.parametrize(
    ("name", "contents", "words"),
    [
        ("in.snappy", b"\xff\6\0\0sNaPpY\0" + RAW_SNAPPY, "snappy's own framing"),
        ("in.sz", b"\xff\6\0\0sNaPpY\0" + RAW_SNAPPY, "snappy's own framing"),
        ("in.snappy", b"\x82SNAPPY\0" + int32(1) * 2 + RAW_SNAPPY, "snappy-java"),
        ("in.snappy", RAW_SNAPPY, "not in Hadoop's framing"),
        ("in.snappy", SHORT, "compression=none"),
        ("in.lz4", b"\2\x21\x4c\x18" + struct.pack("<i", len(RAW_LZ4)) + RAW_LZ4, "legacy"),
        ("in.lz4", b"LZ4Block\x25" + RAW_LZ4, "lz4-java"),
        ("in.lz4", RAW_LZ4, "not in Hadoop's framing"),
        ("in.deflate", zlib.compress(SHORT, wbits=-15), "bare deflate"),
    ],
    ids=range(9),
)
def test_other_framings_are_refused_by_name(dray, name, contents, words):
    assert words in str(refusal(dray, save(name, contents), "format=lines"))
