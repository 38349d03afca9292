"""For tests that read MySQL."""

import json

# Small enough that a few thousand rows make many ranges, read on several connections.
IN_RANGES = ("--split-size", "1KiB", "--threads", 4)


def read_options(**options):
    return [word for name, value in options.items() for word in ("-r", f"{name}={value}")]


def read(dray, url, *arguments, **options):
    """The rows as tuples of JSON values."""
    result = dray("copy", url, "-", "-w", "format=jsonl", *read_options(**options), *arguments)
    return [tuple(json.loads(line).values()) for line in result.stdout.splitlines()]


def numbers(count):
    """A derived table of n from 0, in both servers' SQL."""
    digit = " union all ".join(f"select {d} d" for d in range(10))
    places = range(len(str(count - 1)))
    total = " + ".join(f"d{p}.d * {10**p}" for p in places)
    digits = ", ".join(f"({digit}) d{p}" for p in places)
    return f"(select n from (select {total} n from {digits}) every where n < {count}) numbers"


def fill(mysql, definition, values, count, table="t"):
    mysql.sql(f"create table {table} ({definition}) default charset utf8mb4")
    mysql.sql(f"insert into {table} select {values} from {numbers(count)} order by n")


def grant(mysql, *privileges):
    """Makes a user with privileges such as "select on *", and returns its part of a URL."""
    mysql.sql(f"create user {mysql.name} identified by 'secret'")
    for privilege in privileges:
        mysql.sql(f"grant {privilege} to {mysql.name}")
    return f"{mysql.name}:secret"


def database_url(mysql, **url):
    return mysql.url(**url).removesuffix("/t")


def ranges_in(result):
    """The statements that read rows, from the output of --verbose."""
    return [line for line in result.stderr.splitlines() if "SELECT ... " in line]
