# What `make lint` and `make format` need for C++.
channels: [conda-forge]
dependencies:
  - clang-tools=22
  - clang-22 # For the compiler's own headers, such as immintrin.h.
