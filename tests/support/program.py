"""Runs the dray program as a user would."""

import json
import os
import subprocess
from dataclasses import dataclass


@dataclass
class Result:
    status: int
    stdout: bytes
    stderr: str

    @property
    def text(self):
        return self.stdout.decode()

    @property
    def json(self):
        return json.loads(self.stdout)


class Dray:
    def __init__(self, program, home):
        self.program = program
        self.home = home
        self.env = {"PATH": os.defpath, "HOME": str(home)}
        self.env |= {name: value for name, value in os.environ.items() if "SAN_OPTIONS" in name}

    def start(self, *args, env=None, **popen):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        command = [self.program, *map(str, args)]
        return subprocess.Popen(command, env=self.env | (env or {}), **(pipes | popen))

    def __call__(self, *args, stdin=b"", env=None, status=0, timeout=120):
        """Runs to the end and checks the exit status, unless `status` is None."""
        with self.start(*args, env=env) as process:
            try:
                stdout, stderr = process.communicate(stdin, timeout)
            finally:
                process.kill()
        result = Result(process.returncode, stdout, stderr.decode(errors="replace"))
        assert status in (None, result.status), f"exit {result.status}: {result.stderr}"
        return result
