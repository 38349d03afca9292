#!/bin/sh -e
# Create the table from student.sql first. The file has no header, blank lines and padding.
dray copy students.txt "${DB:?set it to mysql://user@host/database}/student" \
  -r columns=name,age -r trim=true
