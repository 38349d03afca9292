"""connectorx_peer.py URL FILE PARTITIONS: the table t to Parquet."""

import sys

import connectorx
import pyarrow.parquet

url, path, partitions = sys.argv[1:]
table = connectorx.read_sql(
    url, "select * from t", return_type="arrow", partition_on="id", partition_num=int(partitions)
)
pyarrow.parquet.write_table(table, path, compression="snappy")
