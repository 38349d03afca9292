"""Times dray against its peers. `make bench` runs it; docs/development.md has its arguments."""
