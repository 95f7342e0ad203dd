# The C++ and Python tests.
apt_needs cmake
pip_needs -r tests/requirements.txt
ninja -C build -j "$(nproc)" all tests/lanefold-tests
meson test -C build --print-errorlogs
