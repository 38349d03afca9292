"""Helpers for the tests of delimited text."""

import json
from pathlib import Path


def save(name, content):
    Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return name


def reading(options):
    return [word for option in options for word in ("-r", option)]


def writing(options):
    return [word for option in options for word in ("-w", option)]


class Table:
    """A source as dray reads it: names, rows of text and None, and notes."""

    def __init__(self, dray, source, *options, stdin=b""):
        flags = ["--json", "--limit", 100000, *reading(options)]
        shown = dray("show", source, *flags, stdin=stdin).json
        self.names = [column["name"] for column in shown["columns"]]
        self.rows = shown["rows"]
        self.notes = "\n".join(shown["notes"])


def refusal(dray, source, *options, flags=(), status=1):
    """The error of a copy that must fail and leave no target."""
    command = ["copy", source, "refused.csv", "--json", *reading(options), *flags]
    error = dray(*command, status=status).json["error"]
    assert not Path("refused.csv").exists()
    return error


def rejects(name="bad.jsonl"):
    return [json.loads(line) for line in Path(name).read_text().splitlines()]
