#!/bin/sh -e
# Creates the table from the file. The postcodes stay text, for their leading zeros.
dray copy orders.csv "${DB:?set it to mysql://user@host/database}/orders" -w primary_key=id
