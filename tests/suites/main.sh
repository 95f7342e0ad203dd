# The C++ and Python tests.
apt_needs cmake
pip_needs -r tests/requirements.txt
build all tests/lanefold-tests
meson test -C build --print-errorlogs
