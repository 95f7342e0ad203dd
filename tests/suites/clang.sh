# The C++ tests, built by Clang in the GNU dialect, where Int128 counts as arithmetic.
apt_needs clang-22
CXX="clang++-22 $(clang_flags)" build_variant clang -Dcpp_std=gnu++23
build/clang/tests/lanefold-tests
