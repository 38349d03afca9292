"""Jobs from files to files. DuckDB's Python package reads the outputs back."""

import hashlib
from collections.abc import Callable
from pathlib import Path

import duckdb

from bench.measure import BenchError, Command, Side
from bench.shapes import Inputs, literal
from bench.workbench import Workbench

SORT_MEMORY_MIB = 512


def query(sql: str) -> list[tuple[object, ...]]:
    with duckdb.connect() as database:
        database.execute("set enable_progress_bar = false")
        return list(database.execute(sql).fetchall())


def multiset(rows: str) -> object:
    """The types, the count and a sum of hashes, which a lost row beside a repeated one changes."""
    types = [column[:2] for column in query(f"describe from {rows}")]
    [(count, digest)] = query(f"select count(*), sum(hash(t)) from {rows} t")
    if count == 0:
        raise BenchError(f"{rows} has no rows")
    return count, digest, types


def side(bench: Workbench, inputs: Inputs, command: Command, outcome: Callable[[], object]) -> Side:
    return Side([command], [inputs.whole()], bench.clear_output, outcome)


def dray_copy(bench: Workbench, inputs: Inputs, target: Path, *options: str) -> Command:
    return [bench.dray, "copy", inputs.whole(), target, *inputs.shape.dray_options(), *options]


def duckdb_copy(bench: Workbench, select: str, target: Path, options: str) -> Command:
    return [bench.duckdb, "-no-init", "-c", f"copy ({select}) to {literal(target)} ({options})"]


def to_parquet(bench: Workbench, inputs: Inputs) -> tuple[Side, Side]:
    target = bench.output / "rows.parquet"
    select = f"from {inputs.shape.duckdb_scan(inputs.whole())}"
    ours = dray_copy(bench, inputs, target, "-w", "compression=snappy")
    peer = duckdb_copy(bench, select, target, "format parquet, compression snappy")

    def outcome() -> object:
        return multiset(f"read_parquet({literal(target)})")

    return side(bench, inputs, ours, outcome), side(bench, inputs, peer, outcome)


def sum_by_customer(bench: Workbench, inputs: Inputs) -> tuple[Side, Side]:
    target = bench.output / "sums.csv"
    columns = "customer_id, sum(qty) as qty"
    select = f"select {columns} from {inputs.shape.duckdb_scan(inputs.whole())} group by 1"
    ours = dray_copy(bench, inputs, target, "--group-by", "customer_id", "--select", columns)
    peer = duckdb_copy(bench, select, target, "format csv")

    def outcome() -> object:
        return multiset(f"read_csv({literal(target)}, header = true, all_varchar = true)")

    return side(bench, inputs, ours, outcome), side(bench, inputs, peer, outcome)


def route(bench: Workbench, inputs: Inputs) -> tuple[Side, Side]:
    ours: Command = [
        *(bench.dray, "copy", inputs.whole(), bench.output / "routed", "-r", "format=lines"),
        *("-w", "route=if(contains(line, 'Priya'), 'priya.txt', 'other.txt')"),
    ]
    program = "/Priya/ { print > a; next } { print > b }"
    files = ("-v", f"a={bench.output / 'priya.txt'}", "-v", f"b={bench.output / 'other.txt'}")
    peer: Command = [bench.mawk, *files, program, inputs.whole()]

    def outcome() -> object:
        """Byte for byte, and so in order."""
        digests = []
        for name in ("priya.txt", "other.txt"):
            [path] = bench.output.rglob(name)
            with path.open("rb") as file:
                digests.append(hashlib.file_digest(file, "sha256").hexdigest())
        return digests

    return side(bench, inputs, ours, outcome), side(bench, inputs, peer, outcome)


def sorting(bench: Workbench, inputs: Inputs) -> Side:
    shape = inputs.shape
    target = bench.output / f"sorted.{shape.extension}"
    options = ["--order-by", "customer_id", "--memory", f"{SORT_MEMORY_MIB}MiB"]
    options += ["--temp-dir", str(bench.output), "-w", "header=false"]
    expected = multiset(shape.duckdb_scan(inputs.whole()))

    def check() -> None:
        rows = shape.duckdb_scan(target, null="")
        falls = f"select customer_id < lag(customer_id) over () as falls from {rows}"
        if query(f"select bool_or(falls) from ({falls})") != [(False,)]:
            raise BenchError("the sorted file is out of order")
        if multiset(rows) != expected:
            raise BenchError("the sorted file holds other rows than its input")

    return side(bench, inputs, dray_copy(bench, inputs, target, *options), check)


def sort_ten_times(bench: Workbench, inputs: Inputs) -> tuple[Side, Side]:
    larger = Inputs(inputs.shape, 10 * inputs.rows, bench.cache)
    return sorting(bench, larger), sorting(bench, inputs)
