# For the benchmark's Hadoop peer, on a machine without Java and Maven.
channels: [conda-forge]
dependencies:
  - openjdk=17
  - maven
