"""Four shards, on one server or on two."""

from collections import Counter

import pytest
from mysql_server import MySQLServer

from support.mysql import Database

LAYOUTS = ["tables", "servers"]


class Shards:
    """The tables t0, t1 and so on of each database, `count` in all."""

    def __init__(self, databases, count=4):
        self.databases = databases
        per_server = count // len(databases)
        self.places = [(db, f"t{n}") for db in self.databases for n in range(per_server)]
        self.ports = [db.server.port for db in self.databases]

    def url(self, ports=None):
        ports = ports or self.ports
        first = self.databases[0]
        port = ports[0] if len(ports) == 1 else "{" + ",".join(map(str, ports)) + "}"
        return first.url(port=port) + f"{{0..{len(self.places) // len(ports) - 1}}}"

    def each(self, statement):
        for database, table in self.places:
            database.sql(statement.format(table))

    def reset(self, definition, rows=()):
        """Without a definition, the tables are missing."""
        self.each("drop table if exists {}, _dray_runs")
        if definition:
            self.each("create table {} " + definition)
        for (database, table), own in zip(self.places, self.spread(rows), strict=True):
            if own:
                marks = ", ".join(["%s"] * len(own[0]))
                with database.connection.cursor() as cursor:
                    cursor.executemany(f"insert into {table} values ({marks})", own)

    def spread(self, rows):
        count = len(self.places)
        return [sorted(row for row in rows if row[0] % count == shard) for shard in range(count)]

    def rows(self):
        """Each shard's rows, or None for a missing table."""
        return [
            sorted(database.rows(table)) if table in database.tables() else None
            for database, table in self.places
        ]

    def phases(self):
        return Counter(
            phase
            for database in self.databases
            if database.sql("show tables like '\\_dray\\_runs'")
            for (phase,) in database.rows("_dray_runs", "phase")
        )

    def assert_clean(self):
        for database in self.databases:
            assert database.tables() == [table for db, table in self.places if db is database]
            assert database.sql("xa recover") == []
        assert set(self.phases()) <= {"finished"}


@pytest.fixture(scope="session")
def second_mysql_server():
    """Tests may kill it, and must start it again."""
    with MySQLServer() as server:
        yield server


@pytest.fixture
def second_mysql(second_mysql_server, mysql):
    """A database of the same name on another server."""
    database = Database(second_mysql_server, mysql.name)
    yield database
    database.connection.close()


@pytest.fixture(params=LAYOUTS)
def shards(request, mysql):
    others = [request.getfixturevalue("second_mysql")] if request.param == "servers" else []
    return Shards([mysql, *others])
