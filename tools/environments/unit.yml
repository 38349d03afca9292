# What the C++ tests add.
channels: [conda-forge]
dependencies:
  - gtest
  - rapidcheck
