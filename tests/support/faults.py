"""Runs dray with fault_shim.cc preloaded, and reads back what it did to the disk."""

import os
import signal
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path


@dataclass
class Call:
    name: str
    inode: int
    size: int
    paths: list[Path]


class Faults:
    def __init__(self, dray):
        self.dray = dray
        self.log = dray.home.parent / f"{dray.home.name}.calls"
        self.shim = dray.program.resolve().parent.parent / "lib/libfault_shim.so"
        assert self.shim.exists(), "run `make unit`"

    def env(self, **settings):
        self.log.write_bytes(b"")
        sanitizer = self.dray.env.get("ASAN_OPTIONS", "") + ":verify_asan_link_order=0"
        env = {"LD_PRELOAD": str(self.shim), "FAULT_LOG": str(self.log), "ASAN_OPTIONS": sanitizer}
        return env | {f"FAULT_{name.upper()}": str(value) for name, value in settings.items()}

    def run(self, *args, stdin=b"", status=None, **settings):
        """`settings` are the shim's variables, in lower case and without FAULT_."""
        return self.dray(*args, stdin=stdin, env=self.env(**settings), status=status)

    @contextmanager
    def paused(self, *args, at):
        """A job that stands still before its call number `at`, until resume()."""
        with self.dray.start(*args, env=self.env(at=at, action="pause")) as job:
            try:
                assert os.WIFSTOPPED(os.waitpid(job.pid, os.WUNTRACED)[1])
                yield job
            finally:
                job.kill()

    def calls(self):
        """Those of the last run."""
        lines = [line.split("\t") for line in self.log.read_text().splitlines()]
        return [Call(name, int(i), int(size), [*map(Path, rest)]) for name, i, size, *rest in lines]

    def struck(self):
        return any(call.name == "fault" for call in self.calls())

    def drop_unsynced_writes(self, *folders):
        """Cuts each file that the last run wrote back to its last fsync, as a power loss may."""
        durable = {}
        for call in self.calls():
            if call.name in ("created", "fsync"):
                durable[call.inode] = call.size
            elif call.name == "write":
                durable.setdefault(call.inode, call.size)
        for path in (path for folder in folders for path in folder.rglob("*")):
            status = path.stat()
            if path.is_file() and durable.get(status.st_ino, status.st_size) < status.st_size:
                os.truncate(path, durable[status.st_ino])


def resume(job):
    """Lets a paused job end, and returns its exit status and messages."""
    job.send_signal(signal.SIGCONT)
    stderr = job.communicate(timeout=120)[1]
    return job.returncode, stderr.decode()
