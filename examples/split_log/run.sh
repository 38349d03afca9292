#!/bin/sh -e
# One pass, two sorted files with Windows line ends.
dray copy access.log out/ -r format=lines --order-by line --mode overwrite -w line_end=crlf \
  -w "route=if(contains(line, 'example.org'), 'ours.log', 'other.log')"
