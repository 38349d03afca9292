#!/bin/sh -e
# The prices are read as decimals, so their sums are exact.
dray copy ../csv_to_mysql/orders.csv - --group-by sku --order-by sku \
  --select 'sku, sum(qty) as qty, sum(qty * price) as revenue'
