#!/bin/sh -e
# First: hdfs dfs -put pupils.txt "$HDFS". The file is tab-separated, and has no header.
dray copy "${HDFS:?set it to hdfs://host:8020/folder}/pupils.txt" \
  "${DB:?set it to mysql://user@host/database}/pupils" \
  -r 'columns=id int, name varchar(20), age int' -w primary_key=id
