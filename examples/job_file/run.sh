#!/bin/sh -e
dray run job.yaml --set DAY=2026-03-01
