"""Runs the commands given as JSON on stdin, all at once, and prints what they took.

Linux counts a parent's memory in its child's peak, so this small process stands between the
benchmark and what it measures.
"""

import json
import os
import sys
import time


def main() -> None:
    commands = json.load(sys.stdin)
    output_to_stderr = [(os.POSIX_SPAWN_DUP2, 2, 1)]
    started = time.perf_counter()
    children = [
        os.posix_spawn(command[0], command, os.environ, file_actions=output_to_stderr)
        for command in commands
    ]
    ends = [os.wait4(child, 0) for child in children]
    seconds = time.perf_counter() - started
    if any(status != 0 for _, status, _ in ends):
        sys.exit(1)
    cpu = sum(usage.ru_utime + usage.ru_stime for _, _, usage in ends)
    peak = sum(usage.ru_maxrss for _, _, usage in ends) * 1024
    json.dump({"seconds": seconds, "cpu": cpu, "peak": peak}, sys.stdout)


if __name__ == "__main__":
    main()
