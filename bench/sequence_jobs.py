"""Lines into SequenceFiles of snappy blocks, and back, on HDFS."""

import shutil
import subprocess
from pathlib import Path

from bench.file_jobs import multiset
from bench.hdfs_jobs import LINES, Sides, sides
from bench.measure import Command
from bench.shapes import Inputs
from bench.workbench import Workbench


def hadoop(bench: Workbench, *arguments: str | Path) -> Command:
    return [*bench.hadoop_on_hdfs, "SequenceJobs", *arguments]


def rows_in(bench: Workbench, inputs: Inputs, folder: str) -> object:
    return multiset(inputs.shape.duckdb_scan(bench.fetch_hdfs_output() / folder / "part-*"))


def pack(bench: Workbench, inputs: Inputs, source: Path) -> Sides:
    ends = (bench.on_hdfs(source), f"{bench.hdfs_output}/packed")
    options = ("-w", "format=sequencefile", "-w", "compression=snappy")
    ours: Command = [bench.dray, "copy", *ends, *LINES, *options]

    def outcome() -> object:
        """Hadoop reads both sides' files."""
        command = hadoop(bench, "unpack", ends[1], f"{bench.hdfs_output}/lines")
        subprocess.run(command, check=True, capture_output=True)
        return rows_in(bench, inputs, "lines")

    return sides(bench, ours, hadoop(bench, "pack", *ends), outcome)


def packed_by_hadoop(bench: Workbench, source: Path) -> Path:
    """A folder with a SequenceFile for each of the source's files."""
    folder = source.with_name(f"{source.name}-packed")
    if not folder.exists():
        draft = folder.with_name(f"{folder.name}-draft")
        shutil.rmtree(draft, ignore_errors=True)
        draft.mkdir()
        files = sorted(source.iterdir()) if source.is_dir() else [source]
        subprocess.run(hadoop(bench, "pack-each", draft, *files), check=True)
        draft.rename(folder)
    return folder


def unpack(bench: Workbench, inputs: Inputs, source: Path) -> Sides:
    ends = (bench.on_hdfs(packed_by_hadoop(bench, source)), f"{bench.hdfs_output}/lines")
    ours: Command = [bench.dray, "copy", *ends, "--select", "value", "-w", "format=lines"]
    peer = hadoop(bench, "unpack", *ends)
    return sides(bench, ours, peer, lambda: rows_in(bench, inputs, "lines"))
