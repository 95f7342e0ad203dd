# The part of the AVX-512 suite that exactness rests on, which takes minutes even when emulated.
avx512_files='*/primitives_test.cpp,*/row_loops_test.cpp,*/exactness_test.cpp'
. tests/suites/avx512.sh
