"""verify against dray's own read of both sides. Other programs write the targets."""

import shlex
import subprocess
from pathlib import Path

from bench.file_jobs import duckdb_copy
from bench.measure import BenchError, Command, Side
from bench.mysql_jobs import create, load_data, settle
from bench.shapes import Inputs
from bench.workbench import Workbench


def sides(
    bench: Workbench, inputs: Inputs, target: str | Path, server: int | None = None
) -> tuple[Side, Side]:
    """The own read is two copies to /dev/null in turn, as Arrow: that takes batches as they are."""
    source = inputs.whole()
    options = inputs.shape.dray_options()
    verify: Command = [bench.dray, "verify", source, target, *options]
    if subprocess.run([*verify, "--limit", "1"], capture_output=True, check=False).returncode != 3:
        raise BenchError("verify does not see the rows that the job lacks")

    def read(*words: str | Path) -> str:
        return shlex.join(map(str, [bench.dray, "copy", *words, "/dev/null", "-w", "format=arrow"]))

    reads: Command = ["/bin/sh", "-c", f"{read(source, *options)} && {read(target)}"]
    files = [source, target] if isinstance(target, Path) else [source]
    # There is no output: a run fails unless verify finds the sides equal.
    ours, peer = (
        Side([each], files, lambda: None, lambda: None, server) for each in (verify, reads)
    )
    return ours, peer


def against_table(bench: Workbench, inputs: Inputs) -> tuple[Side, Side]:
    server, shape = bench.mysql, inputs.shape
    name = server.database
    server.sql(f"drop database {name}; create database {name}; use {name}; {create('t', shape)}")
    subprocess.run(load_data(server, shape, inputs.whole()), check=True)
    settle(server)
    return sides(bench, inputs, f"{server.url}/t", server.pid)


def against_parquet(bench: Workbench, inputs: Inputs) -> tuple[Side, Side]:
    bench.clear_output()
    target = bench.output / "rows.parquet"
    select = f"from {inputs.shape.duckdb_scan(inputs.whole())}"
    subprocess.run(duckdb_copy(bench, select, target, "format parquet"), check=True)
    return sides(bench, inputs, target)
