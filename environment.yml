# For systems other than Debian 12: create and activate this environment, then use ./run or Meson.
name: lanefold
channels: [conda-forge]
dependencies:
  - gcc >=16
  - gxx >=16
  - binutils
  - meson
  - ninja
  - cmake
  - pkg-config
  - xsimd
  - libhwy
  - libboost-headers
  - benchmark
  - doctest
  - icu
  - nlohmann_json
  - re2
  - simdjson
  - tomlplusplus
  - tsl_robin_map
  - xxhash
  - python >=3.15
  - pybind11
  - pip
