#!/bin/sh -e
# `input` is the job's source. The teapot has no product, so its title is NULL.
dray copy ../csv_to_mysql/orders.csv - --with products=products.jsonl \
  --sql 'select id, title, qty from input left join products using (sku) order by id'
