# The C++ tests, built by Clang.
apt_needs clang-16
CXX=clang++-16 build_variant clang
build/clang/tests/lanefold-tests
