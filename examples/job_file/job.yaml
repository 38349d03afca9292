from:
  url: visits-${DAY}.csv
  columns: [visitor varchar, page varchar, ms int]
  null: NA
where: ms > 0
to: # Both are fed by one read.
  - url: out/${DAY}.parquet
    mode: overwrite
  - url: out/${DAY}-slow.jsonl
    where: ms > 1000
    mode: overwrite
