#!/bin/sh -e
# Create the table from report.sql first. Running this again gives the same rows.
daily="${DB:?set it to mysql://user@host/database}/daily"

# Replace one day's sums, and leave the other days alone.
dray copy ../csv_to_mysql/orders.csv "$daily" --where "placed::date = '2026-03-01'" \
  --select 'placed::date as day, sku, sum(qty) as qty' --group-by 'day, sku' \
  --mode overwrite -w "slice=day = '2026-03-01'"

# Change one column of some of its rows.
dray copy checked.csv "$daily" --mode upsert
