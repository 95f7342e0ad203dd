# The C++ tests, built by Clang in the GNU dialect, where Int128 counts as arithmetic.
apt_needs clang-16
CXX=clang++-16 build_variant clang -Dcpp_std=gnu++20
build/clang/tests/lanefold-tests
