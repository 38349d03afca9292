"""Hadoop's codecs and SequenceFiles, written and read without dray or Java."""

import bz2
import gzip
import io
import struct
import zlib
from dataclasses import dataclass

import pyarrow as pa
import zstandard

EXTENSIONS = {
    "gzip": "gz",
    "bzip2": "bz2",
    "zstd": "zst",
    "snappy": "snappy",
    "lz4": "lz4",
    "deflate": "deflate",
}
CODEC_CLASSES = {
    "gzip": "GzipCodec",
    "bzip2": "BZip2Codec",
    "zstd": "ZStandardCodec",
    "snappy": "SnappyCodec",
    "lz4": "Lz4Codec",
    "deflate": "DefaultCodec",
}
CHUNK_CODECS = {"snappy": "snappy", "lz4": "lz4_raw"}
IO = "org.apache.hadoop.io."
SYNC = bytes(range(16, 32))


def int32(number):
    return struct.pack(">i", number)


def block(codec, *chunks):
    packed = [pa.compress(chunk, CHUNK_CODECS[codec], asbytes=True) for chunk in chunks]
    return int32(sum(map(len, chunks))) + b"".join(int32(len(each)) + each for each in packed)


def compress(codec, plain):
    if codec in CHUNK_CODECS:
        return block(codec, *(plain[at : at + 70_000] for at in range(0, len(plain), 70_000)))
    return {"gzip": gzip, "bzip2": bz2, "zstd": zstandard, "deflate": zlib}[codec].compress(plain)


def decompress(codec, packed):
    """Takes only a chunk to a block, which is all that dray writes."""
    if codec == "zstd":
        return zstandard.ZstdDecompressor().stream_reader(packed, read_across_frames=True).read()
    if codec not in CHUNK_CODECS:
        return {"gzip": gzip, "bzip2": bz2, "deflate": zlib}[codec].decompress(packed)
    stream, plain = io.BytesIO(packed), b""
    while (head := stream.read(4)) and (size := int.from_bytes(head)):
        chunk = stream.read(int.from_bytes(stream.read(4)))
        plain += pa.decompress(chunk, size, CHUNK_CODECS[codec], asbytes=True)
    return plain


def vint(number):
    if -112 <= number <= 127:
        return struct.pack("b", number)
    bits = ~number if number < 0 else number
    size = (bits.bit_length() + 7) // 8
    return struct.pack("b", (-120 if number < 0 else -112) - size) + bits.to_bytes(size)


def read_vint(stream):
    (first,) = struct.unpack("b", stream.read(1))
    if first >= -112:
        return first
    bits = int.from_bytes(stream.read((-120 if first < -120 else -112) - first))
    return ~bits if first < -120 else bits


def text(value):
    value = value if isinstance(value, bytes) else value.encode()
    return vint(len(value)) + value


def read_text(stream):
    return stream.read(read_vint(stream))


@dataclass
class SequenceFile:
    """Keys and values are as they are serialized."""

    records: list
    key_class: str = IO + "Text"
    value_class: str = IO + "Text"
    codec: str | None = None
    in_blocks: bool = False

    def header(self, metadata=()):
        head = b"SEQ\6" + text(self.key_class) + text(self.value_class)
        head += bytes([bool(self.codec), self.in_blocks])
        if self.codec:
            head += text(f"{IO}compress.{CODEC_CLASSES[self.codec]}")
        pairs = b"".join(text(name) + text(value) for name, value in metadata)
        return head + int32(len(metadata)) + pairs + SYNC

    def frames(self, between_markers=7):
        for at in range(0, len(self.records), between_markers):
            records = self.records[at : at + between_markers]
            if self.in_blocks:
                yield int32(-1) + SYNC + vint(len(records)) + self.block(records)
                continue
            for key, plain in records:
                value = compress(self.codec, plain) if self.codec else plain
                yield int32(len(key) + len(value)) + int32(len(key)) + key + value
            yield int32(-1) + SYNC

    def block(self, records):
        parts = []
        for cells in zip(*records, strict=True):
            parts += [b"".join(vint(len(cell)) for cell in cells), b"".join(cells)]
        return b"".join(text(compress(self.codec, part)) for part in parts)

    def bytes(self, between_markers=7, metadata=()):
        return self.header(metadata) + b"".join(self.frames(between_markers))

    @classmethod
    def read(cls, contents):
        stream = io.BytesIO(contents)
        assert stream.read(4) == b"SEQ\6"
        file = cls([], read_text(stream).decode(), read_text(stream).decode())
        compressed, file.in_blocks = map(bool, stream.read(2))
        if compressed:
            codecs = {f"{IO}compress.{name}": codec for codec, name in CODEC_CLASSES.items()}
            file.codec = codecs[read_text(stream).decode()]
        assert stream.read(4) == int32(0)
        sync = stream.read(16)
        while length := stream.read(4):
            if length != int32(-1):
                key = stream.read(int.from_bytes(stream.read(4)))
                value = stream.read(int.from_bytes(length) - len(key))
                file.records.append((key, decompress(file.codec, value) if compressed else value))
                continue
            assert stream.read(16) == sync
            if file.in_blocks:
                file.read_block(stream)
        return file

    def read_block(self, stream):
        count = read_vint(stream)
        key_sizes, keys, value_sizes, values = [
            io.BytesIO(decompress(self.codec, read_text(stream))) for _ in range(4)
        ]
        for _ in range(count):
            self.records.append(
                (keys.read(read_vint(key_sizes)), values.read(read_vint(value_sizes)))
            )
