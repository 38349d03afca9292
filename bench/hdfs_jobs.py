"""Jobs on HDFS, from one file or from the same rows in many. Hadoop's shell fetches the outputs."""

import hashlib
from collections.abc import Callable
from pathlib import Path

from bench.file_jobs import multiset
from bench.measure import BenchError, Command, Side
from bench.shapes import Inputs, literal
from bench.workbench import Workbench

Sides = tuple[Side, Side]
HdfsJob = Callable[[Workbench, Inputs, Path], Sides]

SHELL = "org.apache.hadoop.fs.FsShell"
LINES = ("-r", "format=lines")


def on_one_file(job: HdfsJob) -> Callable[[Workbench, Inputs], Sides]:
    return lambda bench, inputs: job(bench, inputs, inputs.whole())


def on_small_files(job: HdfsJob) -> Callable[[Workbench, Inputs], Sides]:
    return lambda bench, inputs: job(bench, inputs, inputs.small_files())


def sides(
    bench: Workbench, ours: Command, peer: Command, outcome: Callable[[], object], *inputs: Path
) -> Sides:
    return (
        Side([ours], inputs, bench.clear_hdfs_output, outcome, bench.hdfs.pid),
        Side([peer], inputs, bench.clear_hdfs_output, outcome, bench.hdfs.pid),
    )


def check_is_copy(copy: Path, inputs: Inputs) -> None:
    with copy.open("rb") as one, inputs.whole().open("rb") as other:
        if len({hashlib.file_digest(file, "sha256").digest() for file in (one, other)}) != 1:
            raise BenchError("the copy differs from its source")


def copy_in(bench: Workbench, inputs: Inputs, source: Path) -> Sides:
    """Both sides join small files into one."""
    target = f"{bench.hdfs_output}/copy.txt"
    files = sorted(source.iterdir()) if source.is_dir() else [source]
    ours: Command = [bench.dray, "copy", source, target, *LINES]
    verb = "-appendToFile" if source.is_dir() else "-put"
    peer: Command = [*bench.hadoop_on_hdfs, SHELL, verb, *files, target]

    def outcome() -> None:
        check_is_copy(bench.fetch_hdfs_output() / "copy.txt", inputs)

    return sides(bench, ours, peer, outcome, *files)


def copy_out(bench: Workbench, inputs: Inputs, source: Path) -> Sides:
    target = bench.output / "copy.txt"
    ours: Command = [bench.dray, "copy", bench.on_hdfs(source), target, *LINES]
    verb = "-getmerge" if source.is_dir() else "-get"
    peer: Command = [*bench.hadoop_on_hdfs, SHELL, verb, bench.on_hdfs(source), target]
    return sides(bench, ours, peer, lambda: check_is_copy(target, inputs))


def route(bench: Workbench, inputs: Inputs, source: Path) -> Sides:
    ends = (bench.on_hdfs(source), f"{bench.hdfs_output}/routed")
    choice = "route=if(contains(line, 'Priya'), 'priya.txt', 'other.txt')"
    ours: Command = [bench.dray, "copy", *ends, *LINES, "-w", choice]

    def outcome() -> object:
        """Hadoop writes two files for each task."""
        folder = bench.fetch_hdfs_output() / "routed"
        return [multiset(inputs.shape.duckdb_scan(folder / name)) for name in ("priya*", "other*")]

    return sides(bench, ours, [*bench.hadoop_on_hdfs, "TextJobs", "route", *ends], outcome)


def sum_by_customer(bench: Workbench, inputs: Inputs, source: Path) -> Sides:
    ends = (bench.on_hdfs(source), f"{bench.hdfs_output}/sums")
    steps = ("--group-by", "customer_id", "--select", "customer_id, sum(qty) as qty")
    ours: Command = [bench.dray, "copy", *ends, *inputs.shape.dray_options(), *steps]

    def outcome() -> object:
        parts = literal(bench.fetch_hdfs_output() / "sums/part-*")
        return multiset(f"read_csv({parts}, delim = '\t', header = false, all_varchar = true)")

    return sides(bench, ours, [*bench.hadoop_on_hdfs, "TextJobs", "sum", *ends], outcome)
