"""What jobs share: programs, the MySQL server and a folder for output, each made on first use."""

import contextlib
import importlib.metadata
import os
import shutil
import subprocess
import sys
from functools import cached_property
from pathlib import Path

from mysql_server import MySQLServer

from bench.measure import BenchError

ROOT = Path(__file__).resolve().parent.parent


def tools(variable: str) -> Path:
    """Installs one of the Makefile's environments, and returns its folder."""
    command = ["make", "--silent", "--no-print-directory", f"install-{variable}"]
    return Path(subprocess.check_output(command, cwd=ROOT, text=True).strip())


class Workbench(contextlib.ExitStack):
    def __init__(self, dray: Path, cache: Path) -> None:
        super().__init__()
        self.dray = dray
        self.cache = cache
        self.output = cache / "output"
        self.callback(shutil.rmtree, self.output, ignore_errors=True)

    def clear_output(self) -> None:
        shutil.rmtree(self.output, ignore_errors=True)
        self.output.mkdir(parents=True)

    @cached_property
    def duckdb(self) -> Path:
        """The program itself, without the Python script that the package puts before it."""
        package = importlib.metadata.distribution("duckdb-cli")
        return Path(str(package.locate_file("duckdb_cli/duckdb")))

    @cached_property
    def mawk(self) -> Path:
        if found := shutil.which("mawk"):
            return Path(found)
        raise BenchError("mawk is not on PATH: install the system's package of that name")

    @cached_property
    def mysql(self) -> MySQLServer:
        os.environ["DRAY_MYSQL_BIN"] = str(tools("MYSQL_TOOLS") / "bin")
        server = MySQLServer(
            "--innodb-buffer-pool-size=2G",
            "--innodb-redo-log-capacity=2G",
            "--local-infile=ON",
            # MySQL's own default, which some builds change.
            "--character-set-server=utf8mb4",
            "--collation-server=utf8mb4_0900_ai_ci",
        )
        return self.enter_context(server)

    @cached_property
    def hadoop(self) -> list[str | Path]:
        """The command that runs a class of bench/hadoop on Hadoop's local runner."""
        environment = dict(os.environ)
        if not all(map(shutil.which, ("java", "javac", "mvn"))):
            folder = tools("JAVA_TOOLS")
            environment["PATH"] = f"{folder / 'bin'}:{environment['PATH']}"
            environment["JAVA_HOME"] = str(folder / "lib/jvm")
        source = ROOT / "bench/hadoop"
        built = self.cache / "hadoop"
        built.mkdir(parents=True, exist_ok=True)

        def run(*command: str | Path) -> None:
            subprocess.run(command, env=environment, stdout=sys.stderr, check=True)

        jars = built / "classpath"
        run(
            "mvn",
            "-q",
            "-B",
            "-f",
            source,
            f"-Dmdep.outputFile={jars}",
            "dependency:build-classpath",
        )
        classpath = f"{built}:{jars.read_text()}"
        run("javac", "-cp", classpath, "-d", built, *source.glob("*.java"))
        java = str(shutil.which("java", path=environment["PATH"]))
        return [java, "-cp", classpath, f"-Dscratch={self.output}"]
