# One Python for the demo, tests and linters, whatever the machine's own is or lacks.
channels: [conda-forge]
dependencies:
  - python=3.11
