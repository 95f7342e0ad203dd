# The C++ and Python tests.
pip_needs -r tests/requirements.txt
build all tests/lanefold-tests
build/tests/lanefold-tests --version | grep ISAs
meson test -C build --print-errorlogs
# Each set of benchmarks is planned whole, from the catalog, and one function is run.
build bench/lanefold-bench
for workloads in --full --sweep --operators; do build/bench/lanefold-bench $workloads --only row_number >/dev/null; done
