# CI's suites, and then ThreadSanitizer, the packages and the other compilers and CPUs.
.ci/run
for suite in avx512 threads package clang conda debug arm; do ./run test $suite; done
