"""The rows of the table. A new row is an entry here and a function that gives its two sides."""

from collections.abc import Callable
from dataclasses import dataclass

from bench import file_jobs, mysql_jobs, mysql_read_jobs, verify_jobs
from bench.measure import Figures, Side
from bench.shapes import Inputs
from bench.workbench import Workbench


@dataclass(frozen=True)
class Verdict:
    ratio: str
    target: str
    met: bool


Target = Callable[[Figures, Figures], Verdict]


def faster(times: float) -> Target:
    def judge(ours: Figures, peer: Figures) -> Verdict:
        ratio = peer.seconds / ours.seconds
        return Verdict(f"{ratio:.2f}x", f"{times:g}x", ratio >= times)

    return judge


def faster_in_half_the_memory(times: float) -> Target:
    def judge(ours: Figures, peer: Figures) -> Verdict:
        speed = faster(times)(ours, peer)
        met = speed.met and 2 * ours.peak <= peer.peak
        return Verdict(speed.ratio, f"{speed.target}, in half its memory", met)

    return judge


def within(times: float, mebibytes: int) -> Target:
    def judge(ours: Figures, peer: Figures) -> Verdict:
        ratio = ours.seconds / peer.seconds
        met = ratio <= times and max(ours.peak, peer.peak) <= mebibytes << 20
        return Verdict(f"{ratio:.1f} times as long", f"at most {times:g}, in {mebibytes} MiB", met)

    return judge


def at_most(times: float) -> Target:
    def judge(ours: Figures, peer: Figures) -> Verdict:
        ratio = ours.seconds / peer.seconds
        return Verdict(f"{ratio:.2f} times as long", f"at most {times:g}", ratio <= times)

    return judge


@dataclass(frozen=True)
class Job:
    name: str
    title: str
    peer: str
    sides: Callable[[Workbench, Inputs], tuple[Side, Side]]  # dray's, then the peer's.
    target: Target


JOBS = (
    Job(
        "indexed",
        "into an empty table with three indexes",
        "LOAD DATA, four connections",
        mysql_jobs.into_empty_table(indexed=True),
        faster(2),
    ),
    Job(
        "key-only",
        "into an empty table, primary key only",
        "LOAD DATA, four connections",
        mysql_jobs.into_empty_table(indexed=False),
        faster(1.5),
    ),
    Job(
        "append",
        "append to a filled table, all or nothing",
        "LOAD DATA, one connection",
        mysql_jobs.append,
        faster(1.25),
    ),
    Job(
        "ten-rows", "ten rows into MySQL", "Hadoop DBOutputFormat", mysql_jobs.ten_rows, faster(25)
    ),
    Job(
        "table-parquet",
        "table to Parquet",
        "ConnectorX with pyarrow",
        mysql_read_jobs.to_parquet,
        faster_in_half_the_memory(2),
    ),
    Job("table-text", "table to text", "mydumper", mysql_read_jobs.to_text, faster(1.3)),
    Job("parquet", "text to Parquet, snappy", "DuckDB", file_jobs.to_parquet, faster(1.5)),
    Job("sum", "sum by customer", "DuckDB", file_jobs.sum_by_customer, faster(1.5)),
    Job("route", "route lines into two files", "mawk", file_jobs.route, faster(2)),
    Job(
        "verify",
        "verify text against a table",
        "dray reading both, in turn",
        verify_jobs.against_table,
        at_most(1.5),
    ),
    Job(
        "verify-parquet",
        "verify text against Parquet",
        "dray reading both, in turn",
        verify_jobs.against_parquet,
        at_most(1.5),
    ),
    Job(
        "sort",
        "sort ten times the input",
        "dray on the input once",
        file_jobs.sort_ten_times,
        within(13, file_jobs.SORT_MEMORY_MIB),
    ),
)
