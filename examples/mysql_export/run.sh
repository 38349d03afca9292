#!/bin/sh -e
# The server applies the filter and sends only these columns.
dray copy "${DB:?set it to mysql://user@host/database}/orders" out/2026-03-02.parquet \
  -r columns=id,sku,price -r "filter=date(placed) = '2026-03-02'" --mode overwrite

# With a query, the URL ends in the database.
dray copy "$DB" - -r 'query=select sku, sum(qty) as qty from orders group by sku order by sku'
