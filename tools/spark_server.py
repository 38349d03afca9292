"""One local Spark session on the loopback interface, in a process and an environment of its own.

with SparkServer() as spark:
    rows = spark.sql("select count(*) from parquet.`/tmp/orders`")
"""

import contextlib
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from hdfs_server import SMALL_JVM, hadoop_home

SETTINGS = {
    "spark.driver.host": "127.0.0.1",
    "spark.driver.bindAddress": "127.0.0.1",
    "spark.ui.enabled": "false",
    "spark.ui.showConsoleProgress": "false",
    "spark.log.level": "ERROR",
}
# For a few rows, compiling a query takes longer than running it.
SMALL = {
    "spark.master": "local[1]",
    "spark.driver.extraJavaOptions": " ".join(SMALL_JVM[1:]),
    "spark.sql.shuffle.partitions": "1",
    "spark.sql.adaptive.enabled": "false",
    "spark.sql.codegen.wholeStage": "false",
    "spark.sql.codegen.factoryMode": "NO_CODEGEN",
}


class SparkError(Exception):
    pass


def spark_python() -> list[str]:
    """The command of a Python that has pyspark. Installs that and Java, if they are missing."""
    command = ["make", "--silent", "--no-print-directory", "install-SPARK_TOOLS"]
    home = subprocess.check_output(command, cwd=Path(__file__).parents[1], text=True).strip()
    return [
        *("/usr/bin/env", "-u", "SPARK_HOME", "-u", "HADOOP_CONF_DIR", "SPARK_LOCAL_IP=127.0.0.1"),
        *(f"JAVA_HOME={hadoop_home() / 'jvm'}", f"PYSPARK_PYTHON={home}/bin/python"),
        f"{home}/bin/python",
    ]


class SparkServer(contextlib.ExitStack):
    def __enter__(self) -> "SparkServer":
        folder = self.enter_context(tempfile.TemporaryDirectory(prefix="dray-spark-"))
        self._log = Path(folder, "log")
        # The session ends with its stdin, and its JVM with the session.
        self._process = self.enter_context(
            subprocess.Popen(
                [*spark_python(), __file__],
                cwd=folder,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=self.enter_context(self._log.open("w")),
                text=True,
            )
        )
        return self

    def sql(self, *statements: str, zone: str = "UTC") -> list[list[Any]]:
        """Runs them on a machine in that time zone, and returns the rows of the last.

        Values that JSON lacks come as Python prints them. Settings last for this call only.
        """
        assert self._process.stdin and self._process.stdout
        print(json.dumps([statements, zone]), file=self._process.stdin, flush=True)
        reply = json.loads(self._process.stdout.readline() or "null")
        if not isinstance(reply, list):
            raise SparkError(reply or self._log.read_text())
        return reply


def serve() -> None:
    from pyspark.sql import SparkSession

    replies = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    root = SparkSession.builder.config(map=SETTINGS | SMALL).getOrCreate()
    zones = root.sparkContext._jvm.java.util.TimeZone
    for line in sys.stdin:
        statements, zone = json.loads(line)
        zones.setDefault(zones.getTimeZone(zone))
        session = root.newSession()
        session.conf.set("spark.sql.session.timeZone", zone)
        try:
            reply: object = [session.sql(statement).collect() for statement in statements][-1]
        except Exception as error:
            reply = str(error)
        print(json.dumps(reply, default=str), file=replies, flush=True)
    root.stop()


if __name__ == "__main__":
    serve()
