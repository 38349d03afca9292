"""Files as writers that cannot be installed leave them: pyarrow's, with changed footers."""

from pathlib import Path

import pyarrow.parquet as pq

from support.tables import write


def varint(number):
    return bytes([number]) if number < 0x80 else bytes([number & 0x7F | 0x80]) + varint(number >> 7)


def replaced(data, old, new):
    assert data.count(old) == 1
    return data.replace(old, new)


def parquet_from(table, path, notes=None, root="schema", writer=None, **options):
    """With those key-value notes, that name for the schema's root and that `created_by`."""
    options |= {"use_deprecated_int96_timestamps": True, "store_schema": False}
    with pq.ParquetWriter(path, table.schema, **options) as out:
        out.write_table(table)
        out.add_key_value_metadata(notes or {})
    data = Path(path).read_bytes()
    start = len(data) - 8 - int.from_bytes(data[-8:-4], "little")
    footer = data[start:-8]
    created_by = pq.read_metadata(path).created_by
    for old, new in [("schema", root), (created_by, writer or created_by)]:
        footer = replaced(footer, varint(len(old)) + old.encode(), varint(len(new)) + new.encode())
    Path(path).write_bytes(data[:start] + footer + len(footer).to_bytes(4, "little") + b"PAR1")
    return path


def field(number, value):
    """In Protocol Buffers."""
    if isinstance(value, int):
        return varint(number << 3) + varint(value)
    return varint(number << 3 | 2) + varint(len(value)) + value


def orc_from(table, path, footer=b"", zone="GMT"):
    """With more fields in the footer, which override its own. `zone` is three letters, or None."""
    data = Path(write(table, path)).read_bytes()
    # Field 15 of a stripe's footer means nothing.
    data = replaced(data, field(3, b"GMT"), field(3, zone.encode()) if zone else field(15, b"GMT"))
    start = len(data) - 1 - data[-1]
    old_size = next(size for size in range(start) if data.startswith(field(1, size), start))
    postscript = field(1, old_size + len(footer)) + data[start + len(field(1, old_size)) : -1]
    Path(path).write_bytes(data[:start] + footer + postscript + bytes([len(postscript)]))
    return path


FROM_JAVA = field(9, 0)
JULIAN, PROLEPTIC = field(11, 1), field(11, 2)


def orc_note(key, value):
    return field(5, field(1, key.encode()) + field(2, value.encode()))
