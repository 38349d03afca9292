"""A folder on each file system, behind the methods that HdfsFolder has."""

import itertools
import os
import stat
from pathlib import Path

import pytest

from support.folders import tree, write

COPIES = itertools.count()


class LocalFolder:
    def url(self, name=""):
        return f"store/{name}"

    def write(self, files):
        write({self.url(name): contents for name, contents in files.items()})

    def get(self, name, _local):
        return Path(self.url(name))

    def names(self, folder=""):
        return tree(self.url(folder))

    def stat(self, name, layout):
        assert layout == "%a"
        return f"{stat.S_IMODE(os.stat(self.url(name)).st_mode):o}"


@pytest.fixture(params=["local", "hdfs"])
def store(request, dray):
    return LocalFolder() if request.param == "local" else request.getfixturevalue("hdfs")


# For a test that Hadoop's shell makes slow there.
long_on_hdfs = pytest.mark.parametrize(
    "store", ["local", pytest.param("hdfs", marks=pytest.mark.long)], indirect=True
)


def fetched(store, name):
    """The path of a local folder that holds what this one holds now."""
    return store.get(name, f"copy{next(COPIES)}")


def parts(folder):
    """The visible files below a local folder, in order, by the folder that each lies in."""
    found = {}
    for name in tree(folder):
        path = Path(folder, name)
        if path.is_file() and not any(part[0] in "._" for part in Path(name).parts):
            found.setdefault(os.path.dirname(name), []).append(path)
    return found


def partition_lines(store, name):
    return {
        partition: [line for part in files for line in part.read_text().splitlines()]
        for partition, files in parts(fetched(store, name)).items()
    }
