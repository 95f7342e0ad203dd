# The C++ and Python tests.
pip_needs -r tests/requirements.txt
build all tests/lanefold-tests
build/tests/lanefold-tests --version | grep ISAs
meson test -C build --print-errorlogs
