"""Loads a sample file into a throwaway MySQL server and shows the rows. `make demo` runs this."""

import subprocess
import sys

from mysql_server import MySQLServer

SAMPLE = "examples/csv_to_mysql/orders.csv"


def main(dray: str) -> None:
    print("Starting a throwaway MySQL server ...", flush=True)
    with MySQLServer() as server:
        target = f"mysql://{server.user}@{server.host}:{server.port}/{server.database}/orders"
        for arguments in (["show", SAMPLE], ["copy", SAMPLE, target]):
            print("\n$ dray", *arguments, flush=True)
            subprocess.run([dray, *arguments], env={"MYSQL_PWD": server.password}, check=True)
        for query in ("describe orders;", "select * from orders;"):
            print(f"\nmysql> {query}\n{server.sql(query, '--table')}", end="")
    print(f"\nThe server is gone again. The program is {dray}; try `{dray} help`.")


if __name__ == "__main__":
    main(sys.argv[1])
