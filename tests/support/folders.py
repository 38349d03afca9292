"""Makes and reads folders without dray."""

import os
from pathlib import Path


def write(files):
    for name, contents in files.items():
        path = Path(name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(contents.encode() if isinstance(contents, str) else contents)


def tree(folder="."):
    """Every file and folder below, hidden ones too."""
    return sorted(str(path.relative_to(folder)) for path in Path(folder).rglob("*"))


def data_files(folder):
    """Those that Hadoop would read, in order."""
    return [Path(folder, name) for name in sorted(os.listdir(folder)) if name[0] not in "._"]


def lines(target):
    """The lines of a file or of a folder's data files; None if the target is missing."""
    path = Path(target)
    if not path.exists():
        return None
    files = data_files(path) if path.is_dir() else [path]
    return [line for file in files for line in file.read_text().splitlines()]
