#!/bin/sh -e
# Takes the table that hdfs_to_mysql makes, and writes a folder of tab-separated parts.
dray copy "${DB:?set it to mysql://user@host/database}/pupils" \
  "${HDFS:?set it to hdfs://host:8020/folder}/pupils/" -w format=tsv --mode overwrite
