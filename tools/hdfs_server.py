"""A throwaway HDFS cluster on the loopback interface, for the tests and the benchmark.

    with HdfsServer(datanodes=3) as server:
        server.dfs("-put", "t.csv", "/t.csv")
        subprocess.run(["dray", "show", f"{server.url}/t.csv"])

It is Hadoop's own NameNode and DataNodes, in one JVM that also runs tools and small programs, so
that those start at once.
"""

import contextlib
import functools
import os
import shutil
import subprocess
import tempfile
import threading
import time
from collections.abc import Mapping
from pathlib import Path
from types import TracebackType
from urllib.parse import quote
from xml.sax.saxutils import escape

from mysql_server import START_SECONDS, free_port

LOGGING = """\
log4j.rootLogger=WARN, err
log4j.logger.org.apache.hadoop.util.NativeCodeLoader=ERROR
log4j.appender.err=org.apache.log4j.ConsoleAppender
log4j.appender.err.target=System.err
log4j.appender.err.layout=org.apache.log4j.PatternLayout
log4j.appender.err.layout.ConversionPattern=%d %p %c{1}: %m%n
"""

# A small heap, and no compiler or collector threads that would cost more than a test's work.
SMALL_JVM = ("-Xmx768m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1")


def site_file(properties: Mapping[str, object]) -> str:
    lines = [
        f"  <property><name>{name}</name><value>{escape(str(value))}</value></property>\n"
        for name, value in properties.items()
    ]
    return f"<configuration>\n{''.join(lines)}</configuration>\n"


@functools.cache
def hadoop_home() -> Path:
    """Installs Java and the jars, if they are missing."""
    command = ["make", "--silent", "--no-print-directory", "install-HADOOP_TOOLS"]
    return Path(subprocess.check_output(command, cwd=Path(__file__).parents[1], text=True).strip())


def java(*classpath: Path, program: str = "java") -> list[str]:
    """The start of a command that has these folders and Hadoop's jars on its class path."""
    home = hadoop_home()
    entries = ":".join(map(str, [*classpath, home / "jars/*"]))
    return [str(home / "jvm/bin" / program), "-cp", entries]


class HdfsServer:
    host = "127.0.0.1"
    superuser = "hdfs"

    def __init__(
        self,
        datanodes: int = 1,
        properties: Mapping[str, object] | None = None,
        jvm: tuple[str, ...] = SMALL_JVM,
    ) -> None:
        """`properties` go into hdfs-site.xml, and `jvm` holds the options of the servers' JVM."""
        self.port = free_port()
        self.datanode_ports = [free_port() for _ in range(datanodes)]
        self.properties = properties or {}
        self.jvm = jvm
        self.folder = Path()
        self._lock = threading.Lock()
        self._cleanup = contextlib.ExitStack()

    @property
    def url(self) -> str:
        """Add "/path". Any user may write in the root."""
        return f"hdfs://{self.host}:{self.port}"

    @property
    def conf(self) -> Path:
        """The folder of the site files, for HADOOP_CONF_DIR or a class path."""
        return self.folder / "conf"

    @property
    def pid(self) -> int:
        return self._process.pid

    def dfs(self, *arguments: object) -> bytes:
        """Runs `hdfs dfs` as the superuser, and returns what it prints."""
        return self.tool("org.apache.hadoop.fs.FsShell", *arguments)

    def admin(self, *arguments: object) -> bytes:
        return self.tool("org.apache.hadoop.hdfs.tools.DFSAdmin", *arguments)

    def tool(self, name: str, *arguments: object) -> bytes:
        """Runs a class that implements Hadoop's Tool."""
        return self._request("tool", name, *arguments)

    def program(self, source: Path, *arguments: object) -> bytes:
        """Compiles a .java file once, runs its main(), and returns what it prints.

        It shares the servers' JVM, so it must not call System.exit().
        """
        return self._request("program", source.absolute(), *arguments)

    def set_lease_limits(self, soft_seconds: float = 60, hard_seconds: float = 1200) -> None:
        self._request("lease-limits", round(soft_seconds * 1000), round(hard_seconds * 1000))

    def data_of(self, datanode: int) -> Path:
        return self.folder / f"data{datanode}"

    def start_datanode(self, number: int) -> None:
        self._request("start-datanode", self.data_of(number).name, self.datanode_ports[number])

    def stop_datanode(self, number: int) -> None:
        """Cuts its connections. The NameNode goes on offering it, as after a crash."""
        self._request("stop-datanode", self.data_of(number).name)

    def start_namenode(self) -> None:
        self._request("start-namenode")
        with contextlib.suppress(RuntimeError):  # After a restart, this meets the dead connection.
            self.dfs("-ls", "/")

    def stop_namenode(self) -> None:
        self._request("stop-namenode")

    def restart_namenode(self) -> None:
        self.stop_namenode()
        self.start_namenode()
        self.await_ready()

    def await_ready(self) -> None:
        deadline = time.monotonic() + START_SECONDS
        while self._ask("is-ready") != 0:
            if time.monotonic() > deadline:
                raise self._failure("HDFS did not become ready", "log")
            time.sleep(0.1)

    def __enter__(self) -> "HdfsServer":
        with contextlib.ExitStack() as cleanup:
            self.folder = Path(tempfile.mkdtemp(prefix="dray-hdfs-"))
            cleanup.callback(shutil.rmtree, self.folder, ignore_errors=True)
            self._configure()
            self._spawn(cleanup)
            self._request("format")
            self.start_namenode()
            for number in range(len(self.datanode_ports)):
                self.start_datanode(number)
            self.await_ready()
            self.dfs("-chmod", "1777", "/")
            self._cleanup = cleanup.pop_all()
        return self

    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        traceback: TracebackType | None,
    ) -> None:
        self._cleanup.close()

    def _configure(self) -> None:
        for name in ("hdfs", "datanode", "static"):  # They must exist, and the jars lack them.
            (self.conf / "webapps" / name).mkdir(parents=True)
        core = {
            "fs.defaultFS": self.url,
            "hadoop.tmp.dir": self.folder / "hadoop",
            "hadoop.user.group.static.mapping.overrides": f"{self.superuser}=supergroup",
        }
        any_port = f"{self.host}:0"
        hdfs = {
            "dfs.replication": 1,
            "dfs.namenode.http-address": any_port,
            "dfs.datanode.hostname": "localhost",
            "dfs.datanode.http.address": any_port,
            "dfs.datanode.ipc.address": any_port,
            "dfs.heartbeat.interval": "1s",
            "dfs.namenode.fs-limits.min-block-size": 1024,
            "dfs.namenode.safemode.extension": 0,
            "dfs.namenode.redundancy.considerLoad": "false",
        }
        (self.conf / "core-site.xml").write_text(site_file(core))
        (self.conf / "hdfs-site.xml").write_text(site_file({**hdfs, **self.properties}))
        (self.conf / "log4j.properties").write_text(LOGGING)

    def _spawn(self, cleanup: contextlib.ExitStack) -> None:
        source = Path(__file__).with_name("hadoop") / "Cluster.java"
        with (self.folder / "log").open("ab") as log:
            self._process = subprocess.Popen(
                [
                    *java(self.conf),
                    *self.jvm,
                    "-Djava.net.preferIPv4Stack=true",
                    source,
                    self.folder,
                ],
                env=os.environ | {"HADOOP_USER_NAME": self.superuser, "LC_ALL": "C.UTF-8"},
                cwd=self.folder,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                start_new_session=True,
            )
        cleanup.enter_context(self._process)
        cleanup.callback(self._process.kill)

    def _ask(self, *words: object) -> int:
        assert self._process.stdin and self._process.stdout
        line = " ".join(quote(str(word), safe="") for word in words)
        self._process.stdin.write(line.encode() + b"\n")
        self._process.stdin.flush()
        if reply := self._process.stdout.readline():
            return int(reply)
        raise self._failure("the cluster's JVM ended", "log")

    def _request(self, *words: object) -> bytes:
        with self._lock:
            if self._ask(*words) != 0:
                raise self._failure(f"{' '.join(map(str, words))} failed", "err")
            return (self.folder / "out").read_bytes()

    def _failure(self, what: str, file: str) -> RuntimeError:
        return RuntimeError(f"{what}:\n{(self.folder / file).read_text(errors='replace')[-6000:]}")
