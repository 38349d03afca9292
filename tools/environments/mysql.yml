# The server has an environment of its own, so that its libraries do not pin ours.
channels: [conda-forge]
dependencies:
  - mysql-server=8.4
  - mysql-client=8.4
